package verify

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"emend/agent/verdict"
	"emend/agent/verify/report"
	"emend/sandbox/facts"
	"emend/tools/runner"
	"emend/workspace/text"
)

// What a Result keeps of a check's output.
const (
	keptOutput   = 12_000
	keptFailures = 50
)

// A run is one command on one snapshot: how it ended, and each test's outcome.
type run struct {
	verdict.Result
	Report report.Report
	// Serial is the time of its shards together, if it had any.
	Serial time.Duration `json:",omitempty"`
	// blamed are the failures that matter.
	blamed []report.Test
	// partlyOld is whether some of its failures were there before.
	partlyOld bool
	// borrowed is whether a run without the change had to use what was installed for the change.
	borrowed bool
}

func notRun(c verdict.Check, outcome, reason string) run {
	return run{Result: verdict.Result{Check: c, Outcome: outcome, Reason: reason}}
}

// as returns the run with what a comparison has made of it.
func (r run) as(outcome, reason string) run {
	r.Outcome, r.Reason = outcome, reason
	return r
}

// ended reports whether the command reached an exit code of its own.
func (r run) ended() bool { return r.Exit != nil && r.Exit.Code != nil }

// effort is how long a run that ended takes when it is not split.
func (r run) effort() time.Duration {
	return cmp.Or(r.Serial, time.Duration(r.Exit.Millis)*time.Millisecond)
}

// stopped reports whether something other than the code kept the check from an answer.
func (r run) stopped() bool {
	return r.Outcome == verdict.Denied || r.Outcome == verdict.TimedOut || r.Outcome == verdict.Cancelled || r.Outcome == verdict.Unavailable
}

// clear reports whether the run holds nothing against the change.
func (r run) clear() bool { return r.Outcome == verdict.Passed || r.Outcome == verdict.AlreadyFailing }

func (r run) executed() int {
	counts := r.Report.Counts()
	return counts.Passed + counts.Failed
}

// complete reports whether its runner executed tests, and got to its end.
func (r run) complete() bool { return r.ended() && r.executed() > 0 && r.Report.Partial == "" }

// idle reports whether it could not start, or its test runner executed nothing.
func (r run) idle() bool {
	return r.ended() && (r.Outcome == verdict.Unavailable || r.Kind == verdict.Tests && r.Report.Runner && r.executed() == 0)
}

// useless reports whether it was dropped because it fails, and not for having nothing to run.
func (r run) useless() bool { return r.Outcome == dropped && (!r.ended() || *r.Exit.Code != 0) }

// misses reports whether it is idle for no reason that lies in the project's code, as with a typing mistake.
func (r run) misses() bool {
	return r.idle() && !slices.ContainsFunc(r.failures(), func(t report.Test) bool { return t.Path != "" })
}

// tested reports whether tests passed in it. One with no report may have had some.
func (r run) tested() bool {
	return r.Kind == verdict.Tests && (r.clear() && r.Report.Counts().Passed > 0 || r.Outcome == verdict.Passed && !r.Report.Runner)
}

func (r run) with(outcome report.Outcome) []report.Test {
	return slices.DeleteFunc(slices.Clone(r.Report.Tests), func(t report.Test) bool { return t.Outcome != outcome })
}

// failures are the tests that failed, and the errors of compilers and linters.
func (r run) failures() []report.Test { return append(r.with(report.Failed), r.Report.Errors...) }

// executedOf returns those of some failures that are tests which it executed, and not errors of a build.
func (r run) executedOf(failures []report.Test) []report.Test {
	all := outcomes(r)
	return slices.DeleteFunc(slices.Clone(failures), func(t report.Test) bool { return t.Unbuilt || all[t.ID] == "" })
}

// outcomes returns each test's by its id.
func outcomes(runs ...run) map[string]report.Outcome {
	all := map[string]report.Outcome{}
	for _, r := range runs {
		for _, t := range r.Report.Tests {
			if all[t.ID] != report.Passed {
				all[t.ID] = t.Outcome
			}
		}
	}
	return all
}

func (r run) why() string { return cmp.Or(r.Reason, strings.ReplaceAll(r.Outcome, "_", " ")) }

// account is the run as the reason for a verdict.
func (r run) account() string {
	label := "`" + text.Clip(r.Label(), 160) + "`"
	switch r.Outcome {
	case verdict.Failed:
		return label + " did not pass"
	case verdict.Inconclusive:
		return label + ": " + r.Reason
	case verdict.TimedOut:
		return label + " timed out (" + r.Reason + ")"
	case verdict.Unavailable:
		return label + " was unavailable (" + r.Reason + ")"
	}
	return label + " was " + r.Outcome
}

// whyIdle says what kept a run from executing a test.
func (r run) whyIdle() string {
	switch failures := r.failures(); {
	case r.Outcome == verdict.Unavailable:
		return r.Reason
	case len(failures) > 0:
		return "no test loads: " + text.Clip(failures[0].Message, 200)
	case r.Report.Counts().Skipped > 0:
		return "it skips every test"
	}
	return "it runs no test"
}

// judge turns the end of a command into an outcome. A report can only ever count against an exit code.
func judge(s step, exit facts.Exit, found report.Report) run {
	r := run{Result: verdict.Result{Check: s.Check, Exit: &exit}, Report: found}
	if found.Runner {
		r.Tests = new(verdict.Counts(found.Counts()))
	}
	succeeded := exit.Code != nil && *exit.Code == 0
	if succeeded && !s.part { // a part may be told to go on after errors
		r.Report.Errors = nil
	}
	cause := cmp.Or(found.Missing, found.Network)
	switch {
	case exit.Code == nil && exit.Ended == "timeout":
		r.Outcome = verdict.TimedOut
	case exit.Code == nil && (exit.Ended == "cancelled" || exit.Ended == "stopped"):
		r.Outcome = verdict.Cancelled
	case exit.Code == nil && exit.Ended == "signal":
		r.Outcome, r.Reason = verdict.Inconclusive, "a signal ended it, so it has no exit code"
	case exit.Code == nil:
		r.Outcome, r.Reason = verdict.Unavailable, "it reached a limit of the sandbox"
	case succeeded && len(r.failures()) > 0 && s.Source != verdict.Required:
		r.Outcome, r.Reason = verdict.Failed, "it exits with 0, but it reports failures"
	case succeeded:
		r.Outcome = verdict.Passed
	case r.executed() > 0:
		r.Outcome = verdict.Failed
	case found.Missing == "" && found.Network != "":
		r.Outcome, r.Reason = verdict.Unavailable, "it needs the network: "+text.Clip(cause, 300)
	case cause != "":
		r.Outcome, r.Reason = verdict.Unavailable, text.Clip(cause, 300)
	case (*exit.Code == 126 || *exit.Code == 127) && len(r.failures()) == 0:
		r.Outcome, r.Reason = verdict.Unavailable, "a program that it needs is missing or cannot be run"
	default:
		r.Outcome = verdict.Failed
	}
	if r.Outcome != verdict.Passed {
		r.Output = ends(text.Printable(exit.Output), keptOutput)
		r.blame(r.failures())
	}
	return r
}

// blame names and places the failures that matter.
func (r *run) blame(failures []report.Test) {
	r.blamed, r.Failing, r.Failures = failures, nil, nil
	for _, f := range failures[:min(keptFailures, len(failures))] {
		r.Failing = append(r.Failing, text.Clip(f.Name, 300))
		if at := (verdict.Location{Path: f.Path, Line: f.Line, Column: f.Column, Message: text.Clip(f.Message, 300)}); f.Path != "" && !slices.Contains(r.Failures, at) {
			r.Failures = append(r.Failures, at)
		}
	}
}

// censor keeps secrets out of a report. With withheld, all that a test could have put into words goes.
func censor(found report.Report, redact func(path, text string) string, withheld bool) report.Report {
	digest := func(s string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(s))) }
	for _, list := range [][]report.Test{found.Tests, found.Errors} {
		for i := range list {
			t := &list[i]
			t.Denied = t.Outcome == report.Failed && runner.SaysDenied(t.Message+"\n"+t.Gist)
			if t.ID, t.Gist = digest(t.ID), digest(t.Gist); withheld {
				t.Name, t.Message = "a test", "its message is withheld"
			} else if t.Outcome == report.Failed {
				t.Name, t.Message = redact("", t.Name), redact("", t.Message)
			}
		}
	}
	for _, line := range []*string{&found.Missing, &found.Network} {
		if *line = redact("", *line); withheld && *line != "" {
			*line = "the cause is withheld"
		}
	}
	return found
}

func names(tests []report.Test) string {
	var list []string
	for _, t := range tests {
		list = append(list, text.Clip(t.Name, 120))
	}
	return text.Some(list, 3)
}

// filesOf returns the files that declare the first few tests.
func filesOf(tests []report.Test) (files []string) {
	for _, t := range tests {
		if t.File != "" && !slices.Contains(files, t.File) && len(files) < 10 {
			files = append(files, t.File)
		}
	}
	return files
}
