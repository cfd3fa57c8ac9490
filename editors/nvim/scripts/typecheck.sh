#!/bin/sh
# Checks the LuaCATS annotations against Neovim's runtime. A warning fails.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
runtime=$(nvim --clean --headless -c 'lua io.write(vim.env.VIMRUNTIME)' -c quit)
cat >"$work/luarc.json" <<EOF
{
  "runtime.version": "LuaJIT",
  "runtime.path": ["lua/?.lua", "lua/?/init.lua"],
  "workspace.library": ["$runtime/lua"],
  "workspace.checkThirdParty": false,
  "diagnostics.neededFileStatus": { "incomplete-signature-doc": "Any!" }
}
EOF
lua-language-server --check . --checklevel Warning --configpath "$work/luarc.json" \
	--logpath "$work/log" --metapath "$work/meta" >"$work/out" 2>&1 || true
# Some versions exit with 0 whatever they find.
grep -q 'no problems found' "$work/out" || { cat "$work/out"; exit 1; }
