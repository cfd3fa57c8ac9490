package event

// RaceTool is the Tool of the Call under which an attempt's events are folded.
const RaceTool = "attempt"

// A Race is several attempts at one task. Each event that holds one replaces the last.
type Race struct {
	Entries []Entry `json:"attempts"`
	// Tests are those that the attempts added or edited.
	Tests []RaceTest `json:"tests,omitempty"`
	// Decided means that the attempts have ended and are ranked. Winner is 0 if none passed, or Reason says why.
	Decided bool `json:"decided"`
	Winner  int  `json:"winner,omitempty"`
	// Reason is Emend's own, and Opinion that of the model which broke a tie.
	Reason  string `json:"reason,omitempty"`
	Opinion string `json:"opinion,omitempty"`
	// Taken is the attempt whose change is in the session's draft.
	Taken int `json:"taken,omitempty"`
	// Resume is the hash of the stored task, until the race is decided.
	Resume string `json:"resume,omitempty"`
}

// An Entry is one attempt of a Race.
type Entry struct {
	Number int `json:"number"` // from 1
	// Name is the Attempt of its events.
	Name  string `json:"name"`
	Model string `json:"model"`
	// Status is "" while it runs.
	Status Status `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`
	Answer string `json:"answer,omitempty"`
	// Verdict is its verdict's status, and Flags the kinds of that verdict's flags.
	Verdict string   `json:"verdict,omitempty"`
	Summary string   `json:"summary,omitempty"`
	Flags   []string `json:"flags,omitempty"`
	// Proven means that a test fails without its change, and TestsOnly that it changes no other code.
	Proven    bool `json:"proven,omitempty"`
	TestsOnly bool `json:"testsOnly,omitempty"`
	// Untested counts the hunks that no test holds. Only a tie has them tried.
	Untested *int `json:"untested,omitempty"`
	Rank     int  `json:"rank,omitempty"` // from 1

	Files   []string `json:"files,omitempty"`
	Added   int      `json:"added"`
	Removed int      `json:"removed"`
	// NotKept names the paths whose change by a command is missing from its draft.
	NotKept []string `json:"notKept,omitempty"`
	// Clashes names the files in which a part of its change is left out, since the user has changed the same lines.
	Clashes []string `json:"clashes,omitempty"`
	// Work is the hash of its stored change.
	Work string   `json:"work,omitempty"`
	Cost *float64 `json:"cost,omitempty"`
}

// A RaceTest is a test that passes on the draft of its Author.
type RaceTest struct {
	Name   string `json:"name"`
	Author int    `json:"author"`
	// Results holds what it did on each draft, in the attempts' order.
	Results []TestResult `json:"results"`
}

// A TestResult says what one attempt's test did on a draft. Only TestFailed counts.
type TestResult string

// The results.
const (
	TestPassed     TestResult = "passed"
	TestFailed     TestResult = "failed"
	TestUnloadable TestResult = "unloadable" // it names what only its author's draft has
	TestUnknown    TestResult = "unknown"    // it was not run there, or is flaky
)

// Drafted reports whether any attempt changed a file.
func (r Race) Drafted() bool {
	for _, e := range r.Entries {
		if len(e.Files)+len(e.Clashes) > 0 {
			return true
		}
	}
	return false
}
