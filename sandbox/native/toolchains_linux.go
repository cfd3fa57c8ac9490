package native

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"emend/sandbox/internal/mounts"
)

// In these lists a path starts at HOME, or at a variable.

// toolchains hold programs and downloaded packages.
var toolchains = strings.Fields(`
	$GOROOT $GOBIN $GOMODCACHE $GOPATH/bin $GOPATH/pkg/mod $GOPATH/pkg/sumdb
	$CARGO_HOME $RUSTUP_HOME
	.nvm $NVM_DIR .fnm $FNM_DIR $XDG_DATA_HOME/fnm .volta $VOLTA_HOME .nodenv .bun $BUN_INSTALL .deno $DENO_DIR
	$PNPM_HOME $XDG_DATA_HOME/pnpm .pnpm-store .yarn $XDG_CACHE_HOME/node $COREPACK_HOME $XDG_CACHE_HOME/deno
	$XDG_CACHE_HOME/ms-playwright $PLAYWRIGHT_BROWSERS_PATH $XDG_CACHE_HOME/puppeteer $XDG_CACHE_HOME/Cypress
	.pyenv $PYENV_ROOT $VIRTUAL_ENV $CONDA_PREFIX .conda/envs miniconda3 anaconda3 miniforge3 $MAMBA_ROOT_PREFIX .local/lib
	$XDG_DATA_HOME/uv $UV_PYTHON_INSTALL_DIR $XDG_DATA_HOME/pipx .local/pipx $PIPX_HOME $XDG_DATA_HOME/pypoetry
	$XDG_CACHE_HOME/pypoetry $XDG_DATA_HOME/virtualenvs .virtualenvs $XDG_DATA_HOME/hatch
	$JAVA_HOME .jdks .sdkman $SDKMAN_DIR .m2 $GRADLE_USER_HOME .ivy2/cache $XDG_CACHE_HOME/coursier $ANDROID_HOME
	.rbenv $RBENV_ROOT .rvm .gem $GEM_HOME $XDG_DATA_HOME/gem
	.dotnet/tools $DOTNET_ROOT .nuget/packages $NUGET_PACKAGES
	.ghcup .cabal/store .cabal/packages .stack/programs .stack/snapshots .opam .pub-cache .mix/archives .hex/packages
	.asdf $ASDF_DATA_DIR $XDG_DATA_HOME/mise $MISE_DATA_DIR $HOMEBREW_PREFIX`)

// caches can be refilled, and must be writable.
var caches = strings.Fields(`
	$GOCACHE .npm/_cacache .npm/_npx $NPM_CONFIG_CACHE $XDG_CACHE_HOME/pnpm $XDG_CACHE_HOME/yarn $XDG_CACHE_HOME/node-gyp
	$XDG_CACHE_HOME/pip $PIP_CACHE_DIR $XDG_CACHE_HOME/uv $UV_CACHE_DIR $CARGO_TARGET_DIR
	$XDG_CACHE_HOME/ccache $CCACHE_DIR $XDG_CACHE_HOME/composer $XDG_CACHE_HOME/zig`)

// expand returns the absolute form of a listed path, or "" if its variable is not set.
func (l *layout) expand(path string) string {
	name, rest, _ := strings.Cut(path, "/")
	name, variable := strings.CutPrefix(name, "$")
	switch {
	case filepath.IsAbs(path):
		return path
	case !variable:
		return filepath.Join(l.home, path)
	}
	base := cmp.Or(os.Getenv(name), os.Getenv(strings.ToLower(name)), l.goSetting(name))
	if name == "GOPATH" {
		base, _, _ = strings.Cut(base, ":")
	}
	if fallback := defaults[name]; base == "" && fallback != "" {
		base = l.expand(fallback)
	}
	if !filepath.IsAbs(base) {
		return ""
	}
	return filepath.Join(base, rest)
}

var defaults = map[string]string{
	"XDG_CACHE_HOME": ".cache", "XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share",
	"GOPATH": "go", "GOCACHE": "$XDG_CACHE_HOME/go-build", "GOENV": "$XDG_CONFIG_HOME/go/env",
	"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup", "GRADLE_USER_HOME": ".gradle",
}

// goSetting reads what `go env -w` stored.
func (l *layout) goSetting(name string) string {
	if !strings.HasPrefix(name, "GO") || name == "GOENV" {
		return ""
	}
	data, _ := os.ReadFile(l.expand("$GOENV"))
	for line := range strings.Lines(string(data)) {
		if value, ok := strings.CutPrefix(line, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (l *layout) addToolchains() {
	folders := map[string]bool{} // true for a cache
	for i, path := range slices.Concat(toolchains, caches) {
		folders[l.expand(path)] = i >= len(toolchains)
	}
	var bins []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if source, ok := l.admit(dir); ok && !onWindowsDrive(source) {
			bins = append(bins, source)
			if !packaged(source) {
				folders[dir] = false
				folders[l.installation(source)] = false
			} else {
				l.show(dir, mounts.ReadOnly, false) // a profile of links into a store
			}
		}
	}
	var outermost []string
	for path := range folders {
		if source, ok := l.admit(path); ok && !slices.Contains(programFolders, source) {
			outermost = append(outermost, path)
		}
	}
	slices.Sort(outermost)
	for _, path := range outermost {
		l.show(path, mounts.Overlay, folders[path])
	}
	for _, bin := range bins {
		l.followLinks(bin)
	}
}

// packaged reports whether a folder is the system's own.
func packaged(dir string) bool {
	return slices.ContainsFunc(programFolders, func(system string) bool { return mounts.Within(dir, system) })
}

// onWindowsDrive spots the folders that WSL adds to PATH, whose programs cannot run in a sandbox.
func onWindowsDrive(dir string) bool {
	match, _ := filepath.Match("/mnt/[a-z]/", dir[:min(len(dir), len("/mnt/c/"))])
	return match
}

// installation returns the folder above bin if that is laid out like an installed program, with
// its libraries beside bin, and is not a project with a version history. Otherwise it is "".
func (l *layout) installation(bin string) string {
	parent := filepath.Dir(bin)
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(parent, name))
		return err == nil
	}
	project := has(".git") && !has("shims") // version managers such as pyenv are installed by git clone
	if _, ok := l.admit(parent); ok && slices.Contains([]string{"bin", "sbin", "shims"}, filepath.Base(bin)) && (has("lib") || has("lib64") || has("libexec")) && !project {
		return parent
	}
	return ""
}

// followLinks shows the programs that the links in a folder of PATH lead to.
func (l *layout) followLinks(bin string) {
	if packaged(bin) && !mounts.Within(bin, "/usr/local") {
		return
	}
	entries, _ := os.ReadDir(bin)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		program, ok := l.admit(filepath.Join(bin, entry.Name()))
		if !ok || l.plan.Shared(program) {
			continue
		}
		if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			l.show(cmp.Or(l.installation(filepath.Dir(program)), program), mounts.Overlay, false)
		}
	}
}
