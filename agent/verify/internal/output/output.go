// Package output reads what test runners and compilers print: which failures they name, where, and whether the
// list can be trusted to be whole.
package output

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"emend/workspace/text"
)

// A Failure is one failed test or one error.
type Failure struct {
	// Name holds no line number or time, so that it is the same before and after an unrelated edit.
	Name string
	// Path is relative to the workspace, or "" when the output places the failure in no project file.
	Path         string
	Line, Column int
	Message      string
	// Gist is all that a test complained of, less what differs from one run to the next.
	Gist string
	// Unloaded is the project file, and UnbuiltPackage the Go package, whose tests this failure kept from running.
	Unloaded, UnbuiltPackage string
}

// A Report is what one command's output says.
type Report struct {
	Failures []Failure
	// Doubt, if set, is why there may be more failures than those named.
	Doubt string
	// Runner is whether a known test runner spoke, and Tested whether it executed any test.
	Runner, Tested bool
	// TestsFailed is whether a runner's own summary reports a failure.
	TestsFailed bool
	// Unbuilt is whether some code failed to compile or to load.
	Unbuilt bool
	// Missing is the line that says a program or a dependency is absent.
	Missing string
}

// NoTests reports whether a test runner ran and found nothing to execute.
func (r Report) NoTests() bool {
	return r.Runner && !r.Tested && !r.TestsFailed && len(r.Failures) == 0 && r.Doubt == ""
}

// A Place is where a command ran, which gives its paths their meaning.
type Place struct {
	Root      string // absolute
	Directory string // relative to Root
	Exists    func(rel string) bool
}

// The doubts that several formats share.
const (
	stoppedEarly = "it stopped before running every test"
	miscounted   = "its output does not name every failure that it counts"
)

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	cutMark  = pattern(`\b(bytes|characters|lines) omitted\b`)
	failFast = pattern(`\s(--?failfast|--bail)\b`)
	missing  = pattern(`^(\S*sh|env|pyenv)(\.exe)?: .*: (command )?not found$|^zsh:.*command not found` +
		`|^g?make(\[\d+\])?: \*\*\* .* Error 127$|is not recognized as an internal or external command` +
		`|^.*python[\d.]*(\.exe)?: No module named |^error: (no such command|rustup could not|toolchain .* is not installed)` +
		`|^npm (error|ERR!) (code (ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED)|npx canceled due to missing packages)` +
		`|^(go: |\S+\.go:\d+:\d+: ).*(dial tcp|GOPROXY=off|toolchain not available)` +
		`|^error: failed to (download|get .* as a dependency)`)
)

type parser struct {
	Report
	place Place
	lines []string
	// moved means that the command saw the project at some other path than Root.
	moved bool
}

// Parse reads the output of a command. One command may run several tools, so every format is tried.
func Parse(command, output string, place Place) Report {
	output = text.Printable(strings.ReplaceAll(output, "\r\n", "\n"))
	place.Root = strings.TrimSuffix(slashed(place.Root), "/")
	p := &parser{place: place, lines: unwrapGoJSON(strings.Split(output, "\n"))}
	p.moved = !strings.Contains(slashed(output), place.Root+"/")
	for _, read := range []func(){p.goTest, p.pytest, p.unittest, p.vitest, p.jest, p.nodeTest, p.mocha, p.cargoTest} {
		read()
	}
	testsNamed := slices.ContainsFunc(p.Failures, func(f Failure) bool { return !strings.HasSuffix(f.Name, " [setup failed]") })
	p.compilers()
	p.rustc()
	p.eslint()
	for _, line := range p.lines {
		switch {
		case cutMark().MatchString(line):
			p.Doubt = "its output was too long to keep whole"
		case !missing().MatchString(line):
		case testsNamed:
			p.doubt("part of it could not start")
		case p.Missing == "":
			p.Missing = line
		}
	}
	if p.TestsFailed && failFast().MatchString(command) {
		p.doubt(stoppedEarly)
	}
	return p.Report
}

func (p *parser) doubt(why string) {
	if p.Doubt == "" {
		p.Doubt = why
	}
}

// summary takes a runner's own totals. named is how many failures were found in its output.
func (p *parser) summary(passed, failed, named int) {
	p.Runner = true
	p.Tested = p.Tested || passed+failed > 0
	p.TestsFailed = p.TestsFailed || failed > 0
	if failed != named {
		p.doubt(miscounted)
	}
}

// locate places f if file is in the project, and reports whether it is.
func (p *parser) locate(f *Failure, file, line, column string) bool {
	rel := p.resolve(file)
	if rel == "" {
		return false
	}
	f.Path, f.Line, f.Column = rel, max(number(line), 1), number(column)
	return true
}

var foreign = pattern(`(^|/)(node_modules|site-packages|dist-packages|\.cargo|rustc|pkg/mod|lib/python[\d.]*|go/src/(testing|runtime|reflect))/`)

// resolve turns a path as a tool printed it into a project file, or "".
func (p *parser) resolve(file string) string {
	file = slashed(file)
	if foreign().MatchString(strings.TrimPrefix(file, p.place.Root)) {
		return ""
	}
	if rel, ok := strings.CutPrefix(file, p.place.Root+"/"); ok {
		return p.existing(path.Clean(rel))
	}
	if path.IsAbs(file) || len(file) > 2 && file[1] == ':' {
		for rest := file; p.moved && rest != ""; {
			_, rest, _ = strings.Cut(rest, "/")
			if rel := p.existing(rest); rel != "" {
				return rel
			}
		}
		return ""
	}
	// Cargo and others print paths from the root of their own workspace, which may be further up.
	for dir := path.Clean(p.place.Directory); ; dir = path.Dir(dir) {
		if rel := p.existing(path.Join(dir, file)); rel != "" || dir == path.Dir(dir) {
			return rel
		}
	}
}

func (p *parser) existing(rel string) string {
	if rel == "" || rel == ".." || strings.HasPrefix(rel, "../") || !p.place.Exists(rel) {
		return ""
	}
	return rel
}

// block returns the lines after line i, up to the first that end matches.
func (p *parser) block(i int, end *regexp.Regexp) []string {
	rest := p.lines[i+1:]
	for n, line := range rest {
		if end.MatchString(line) {
			return rest[:n]
		}
	}
	return rest
}

var (
	// trace matches where a stack or an excerpt of the source begins.
	trace = pattern(`^\s*(at \S|❯ |stack:|stack backtrace:|note: run with |>? *\d+ ?\|)`)
	// incidental matches addresses, ids, times, ports, temporary paths and line numbers.
	incidental = pattern(`0x[0-9a-fA-F]+|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\d\d:\d\d:\d\d[.\d]*|m=\+[\d.]+|\b\d{10,}\b` +
		`|\b[\d.]+ ?[nµm]?s\b|duration_ms: [\d.]+|(\.\w+|localhost|\])(:\d+)+|\bline \d+|(/tmp|/var/folders|\\Temp)[/\\][^\s'"]*|\S*[/\\]shadows[/\\][^\s'"]*`)
)

// gist reduces a test's complaint to what two runs share if it fails for the same reason.
func gist(lines ...string) string {
	if end := slices.IndexFunc(lines, trace().MatchString); end >= 0 {
		lines = lines[:end]
	}
	return strings.Join(strings.Fields(incidental().ReplaceAllString(strings.Join(lines, "\n"), "")), " ")
}

func firstText(lines []string) string {
	for _, line := range lines {
		if line = strings.TrimSpace(line); line != "" {
			return line
		}
	}
	return ""
}

// tally sums the numbers that come before any of the words in a line such as "3 failed, 1 passed".
func tally(line string, words ...string) int {
	total := 0
	fields := strings.Fields(line)
	for i := 1; i < len(fields); i++ {
		for _, word := range words {
			if strings.TrimRight(fields[i], ",;") == word {
				total += number(fields[i-1])
			}
		}
	}
	return total
}

func number(s string) int {
	n, _ := strconv.Atoi(s) // an absent group is 0
	return n
}

func slashed(s string) string { return strings.ReplaceAll(s, `\`, "/") }
