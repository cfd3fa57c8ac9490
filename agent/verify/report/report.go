// Package report switches on test runners' own reports from outside a project, and reads them test by test.
// Hooks, which a command finds through its environment, leave each runner's results in a folder. The command's
// output is read too, for compilers and for the runners that have no report.
package report

// An Outcome is how a test ended. Expected failures and tests that are still to do count as Skipped.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// A Test is one test's result, or one error.
type Test struct {
	// ID is unique in a run. It is the same however the runner was started, and after edits that move lines.
	ID string `json:"id"`
	// Name is short, for people.
	Name string `json:"name,omitempty"`
	// Declared is the word or title by which its source declares it, with no subtest or parameters.
	Declared string `json:"declared,omitempty"`
	// File declares it, and is relative to the workspace. For Go it is the package's folder. It is "" if unknown.
	File    string  `json:"file,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Unbuilt marks a failure that is no executed test, but a file or package that did not compile or load.
	Unbuilt bool `json:"unbuilt,omitempty"`
	// Denied marks a failure whose complaint is that a file was refused. It outlasts the censoring of that.
	Denied bool `json:"denied,omitempty"`
	// Path, Line and Column place the failure in the project, if anywhere.
	Path   string `json:"path,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// Message is one line, which begins with the test's name.
	Message string `json:"message,omitempty"`
	// Gist is the whole complaint, less what differs from one run to the next.
	Gist string `json:"gist,omitempty"`
}

// Counts leaves out Unbuilt entries.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// A Report is what one command showed.
type Report struct {
	// Runner is whether a known test runner started, even if it found no test or refused its arguments.
	Runner bool   `json:"runner,omitempty"`
	Tests  []Test `json:"tests,omitempty"`
	// Errors are those of compilers, type checkers and linters. Their IDs may repeat.
	Errors []Test `json:"errors,omitempty"`
	// Partial, if set, is why tests may be missing.
	Partial string `json:"partial,omitempty"`
	// Missing is the line that says that a program, script, target or toolchain is absent.
	Missing string `json:"missing,omitempty"`
	// Network is the line that says that a tool needed the network.
	Network string `json:"network,omitempty"`
	// Digest is a hash of the output's lines, in any order and less what differs from one run to the next.
	Digest string `json:"digest,omitempty"`
	// Share is set for a shard.
	Share Share `json:"-"`
}

// Counts counts the tests by outcome.
func (r Report) Counts() (c Counts) {
	for _, t := range r.Tests {
		switch {
		case t.Unbuilt:
		case t.Outcome == Passed:
			c.Passed++
		case t.Outcome == Failed:
			c.Failed++
		default:
			c.Skipped++
		}
	}
	return c
}
