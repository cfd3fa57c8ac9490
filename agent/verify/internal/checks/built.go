package checks

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"emend/agent/verify/internal/kind"
)

// imported captures what a line of JavaScript imports by a relative path, or the package that a line of Python does.
var imported = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)\b(?:from|import|require)[ (]+['"](\.\.?/[^'"]*)['"]|^(?:from|import) (\w+)`)
})

// MayBuild reports whether a command could make build output. Whatever it does not know could.
func MayBuild(files Files, command, dir string) bool {
	return slices.ContainsFunc(*follow(files, command, dir).steps, step.mayBuild)
}

// Unbuilt returns the ignored folder of build output that a command runs code from with no step before that could
// build it, or "". tests are files that it is said to run.
func Unbuilt(files Files, command, dir string, tests []string, ignored func(folder string) bool) string {
	for _, s := range *follow(files, command, dir).steps {
		for _, rel := range s.loads(files, tests) {
			if folder := outputFolder(rel); folder != "" && ignored(folder) {
				return folder
			}
		}
		if s.mayBuild() {
			break
		}
	}
	return ""
}

func (s step) mayBuild() bool {
	switch {
	case mentions(s.words[:1], "cp mv tee cat"): // enough to fill a folder
		return true
	case checksNothing(s.words), runsTests(s.words):
		return false
	case s.script() > 0:
		return !kind.Test(s.words[s.script()])
	}
	return !mentions(s.words, "ctest eslint ruff mypy golangci-lint vet --noEmit") && !mentions(s.words[:1], "grep test [ diff")
}

// script returns the position of the word that an interpreter is to run, or 0.
func (s step) script() int {
	if !mentions(s.words[:1], "node python python3 java") {
		return 0
	}
	return 1 + slices.IndexFunc(s.words[1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
}

// loads returns the files that a step runs, and what the tests among them import.
func (s step) loads(files Files, tests []string) []string {
	var loaded []string
	for i, word := range s.words {
		code := slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".py", ".jar"}, path.Ext(word))
		named := i > 0 && (s.words[i-1] == "--test" || s.words[i-1] == "--test-dir")
		if !strings.HasPrefix(word, "-") && (i == 0 && strings.Contains(word, "/") || named || code && (runsTests(s.words) || i == s.script())) {
			loaded = append(loaded, path.Join(s.dir, word))
		}
	}
	if runsTests(s.words) {
		loaded = append(loaded, tests...)
	}
	for _, rel := range slices.Clone(loaded) {
		for _, m := range imported().FindAllStringSubmatch(files.Text(rel), -1) {
			if m[1] != "" {
				loaded = append(loaded, path.Join(path.Dir(rel), m[1]))
			} else if path.Ext(rel) == ".py" && len(files.List(path.Join(s.dir, m[2]))) > 0 {
				loaded = append(loaded, path.Join(s.dir, m[2]))
			}
		}
	}
	return loaded
}

// outputFolder returns the start of rel that is named as build output is, unless that is part of a dependency.
func outputFolder(rel string) string {
	names := strings.Split(path.Clean(rel), "/")
	for i, name := range names {
		switch name {
		case "", "..", "node_modules", "site-packages", "vendor":
			return ""
		case "dist", "build", "out", "target":
			return path.Join(names[:i+1]...)
		}
	}
	return ""
}
