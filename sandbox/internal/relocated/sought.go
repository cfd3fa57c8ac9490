//go:build unix

package relocated

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"emend/sandbox"
	"emend/sandbox/internal/credentials"
	"emend/sandbox/internal/home"
	"emend/sandbox/internal/mounts"
)

// soughtNames are the settings that build tools look for in every folder above their own.
var soughtNames = strings.Fields(`
	.editorconfig .clang-format .clang-tidy .clangd go.work Cargo.toml rustfmt.toml .rustfmt.toml clippy.toml .clippy.toml .golangci.*
	pyproject.toml setup.cfg tox.ini pytest.ini .pytest.ini uv.toml ruff.toml .ruff.toml mypy.ini .mypy.ini .flake8 .isort.cfg .pylintrc pyrightconfig.json
	package.json tsconfig.json jsconfig.json pnpm-workspace.yaml .yarnrc .yarnrc.yml .browserslistrc .babelrc .mocharc.* .prettierrc .prettierrc.*
	.eslintrc .eslintrc.* biome.json .rubocop.yml global.json Directory.*.props Directory.*.targets`)

// sought returns such settings above the shadow, as in HOME, unless they hold a login. A sandbox that mounts nothing
// cannot hide that they exist, and a tool that finds one and may not read it gives up.
func sought(spec sandbox.Spec) (readable []string) {
	for _, path := range aboveShadow(spec, soughtNames) {
		end, original, ok := settingsAt(spec, path)
		if ok && !mounts.Within(end, spec.Workspace) && (spec.Secret == nil || !spec.Secret(end)) && slices.Equal(credentials.WithoutLogins(original), original) {
			readable = append(readable, end)
		}
	}
	return readable
}

// ceilings returns the variables that end a search at the shadow, for the tools that would fail above it all the same.
// env holds those that commands have so far.
func ceilings(spec sandbox.Spec, env []string) []string {
	// A repository above the shadow is none of the project's. Cargo would go on to the user's own settings, and stop if
	// a token there has closed them. It has no documented ceiling.
	found := []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(spec.Shadow), "__CARGO_TEST_ROOT=" + filepath.Dir(spec.Shadow)}
	// Pytest takes the folder of such a file for its root, and lists every folder from there down.
	if len(aboveShadow(spec, strings.Fields(`pyproject.toml pytest.ini .pytest.ini tox.ini setup.cfg setup.py`))) == 0 {
		return found
	}
	options := "PYTEST_ADDOPTS=--confcutdir=" + optionQuote(spec.Shadow)
	for _, entry := range env {
		if own, ok := strings.CutPrefix(entry, "PYTEST_ADDOPTS="); ok {
			options += " " + own
		}
	}
	return append(found, options)
}

// aboveShadow returns what matches the patterns in the folders above the shadow's own.
func aboveShadow(spec sandbox.Spec, patterns []string) (paths []string) {
	for dir := filepath.Dir(spec.Shadow); dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		for _, pattern := range patterns {
			paths = append(paths, home.Glob(dir, pattern)...)
		}
	}
	return paths
}

// settingsAt reads the file that a path leads to, unless that is kept from commands.
func settingsAt(spec sandbox.Spec, path string) (end string, content []byte, ok bool) {
	end, _ = filepath.EvalSymlinks(path)
	if info, err := os.Stat(end); err != nil || !info.Mode().IsRegular() || slices.ContainsFunc(spec.Hide, func(hidden string) bool { return mounts.Within(end, hidden) }) {
		return "", nil, false
	}
	content, err := os.ReadFile(end)
	return end, content, err == nil
}
