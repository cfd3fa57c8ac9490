#!/bin/sh
# Makes docs/images/nvim-dark.png and nvim-light.png from a real Neovim. It needs Linux, and what `make setup` installs.
set -eu
cd "$(dirname "$0")/../../.."
PATH=${EMEND_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/emend-dev}/bin:$PATH
EMEND_TEST_STRICT=1 EMEND_TEST_PICTURES=$PWD/docs/images go test -count=1 -run TestNvimLooksRight ./test/editors
