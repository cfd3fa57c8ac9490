package checks

import (
	"path"
	"slices"
	"strings"
)

// MayStopShort reports whether a command that failed may have left some of its steps unrun, as `a && b` does when a
// fails. testsFailed is whether the failure was a test runner's.
func MayStopShort(files Files, command, dir string, testsFailed bool) bool {
	var steps [][]string
	for _, s := range *follow(files, command, dir).steps {
		if !checksNothing(s.words) {
			steps = append(steps, s.words)
		}
	}
	if slices.ContainsFunc(steps, fansOut) {
		return true
	}
	// Where only the last step runs tests, failed tests show that it was reached.
	return len(steps) > 1 && (!testsFailed || slices.IndexFunc(steps, runsTests) != len(steps)-1)
}

// checksNothing reports whether a command only prepares for others, or tidies up after them.
func checksNothing(words []string) bool {
	const programs = "cd pushd popd pwd dirname set . source exit true : echo printf cat tee mkdir rm cp touch sleep"
	return slices.Contains(strings.Fields(programs), words[0])
}

// fansOut reports whether a command runs the scripts of many packages, and stops at the first that fails.
func fansOut(words []string) bool {
	return mentions(words, "turbo nx lerna") || mentions(words, "pnpm") && mentions(words, "-r --recursive") ||
		mentions(words, "yarn") && mentions(words, "workspaces")
}

func runsTests(words []string) bool {
	return mentions(words, "pytest unittest vitest jest mocha --test") || mentions(words, "go $(GO) cargo $(CARGO)") && mentions(words, "test")
}

func mentions(words []string, names string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(strings.Fields(names), path.Base(word)) })
}
