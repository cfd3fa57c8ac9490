package runner

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// matchers are the programs that take a pattern or a script first, with those of their options that take a value.
var matchers = map[string]string{
	"grep": grepValues, "egrep": grepValues, "fgrep": grepValues,
	"rg":  grepValues + " -g -t -T -j -M -E -r --glob --iglob --type --type-not --max-depth --replace",
	"sed": "-l", "awk": "-F -v", "perl": "-I",
}

const grepValues = "-A -B -C -m -d -D --include --exclude --exclude-dir --max-count --context"

// filePatterns returns the words of a line that are patterns for the text of files, which names the user's folder even
// in a shadow. What comes down a pipe may be a program's output, which names the shadow. Scripts count only where
// writes are held, since one may also name a file to write to.
func filePatterns(line string, scripts bool) (patterns []*syntax.Word) {
	piped := map[syntax.Node]bool{}
	eachNode(line, func(node syntax.Node) {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
				syntax.Walk(node.Y, func(inner syntax.Node) bool { piped[inner] = true; return true })
			}
		case *syntax.CallExpr:
			at := matcherIn(node.Args)
			if (at > 0 || at == 0 && !piped[node]) && (scripts || strings.HasPrefix(matchers[path.Base(node.Args[at].Lit())], grepValues)) {
				patterns = append(patterns, patternsOf(node.Args[at:])...)
			}
		}
	})
	return slices.DeleteFunc(patterns, runsCommand)
}

func runsCommand(w *syntax.Word) (found bool) {
	syntax.Walk(w, func(node syntax.Node) bool {
		switch node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			found = true
		}
		return !found
	})
	return found
}

// matcherIn returns where a matcher's name stands, by itself or after a program that gives it files, or -1.
func matcherIn(words []*syntax.Word) int {
	at := slices.IndexFunc(words, func(w *syntax.Word) bool { return matchers[path.Base(w.Lit())] != "" })
	if at > 0 && !slices.Contains([]string{"git", "xargs", "find"}, words[0].Lit()) {
		return -1
	}
	return at
}

// patternsOf returns the values of -e or, with neither that nor -f, the first operand.
func patternsOf(call []*syntax.Word) (patterns []*syntax.Word) {
	program := path.Base(call[0].Lit())
	first, given := -1, program == "perl" // its operand is a file
	for i := 1; i < len(call); i++ {
		word := call[i].Lit()
		short := len(word) > 1 && word[0] == '-' && word[1] != '-'
		switch {
		case i+1 < len(call) && (short && strings.HasSuffix(word, "e") || word == "--regexp" || word == "--expression"):
			i++
			// Perl's script is about files' text only under -p or -n.
			if given = true; program != "perl" || slices.ContainsFunc(call[1:i], func(w *syntax.Word) bool { return strings.HasPrefix(w.Lit(), "-p") || strings.HasPrefix(w.Lit(), "-n") }) {
				patterns = append(patterns, call[i])
			}
		case short && strings.HasSuffix(word, "f"), strings.HasPrefix(word, "--file"):
			given = true
		case slices.Contains(strings.Fields(matchers[program]), word):
			i++
		case first < 0 && !isOption(call[i]) && !isEmpty(call[i]):
			first = i
		}
	}
	if !given && first > 0 {
		return call[first : first+1]
	}
	return patterns
}

func isOption(w *syntax.Word) bool {
	start, ok := w.Parts[0].(*syntax.Lit)
	return ok && strings.HasPrefix(start.Value, "-")
}

// isEmpty is true of the suffix that macOS's sed takes after -i.
func isEmpty(w *syntax.Word) bool {
	_, quoted := w.Parts[0].(*syntax.SglQuoted)
	return quoted && w.End().Offset()-w.Pos().Offset() == 2
}
