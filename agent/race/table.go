package race

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"emend/agent/event"
	"emend/agent/verdict"
	"emend/workspace/text"
)

// Outcome says who won and why, in sentences that are safe to print.
func Outcome(r event.Race) string {
	switch {
	case !r.Decided:
		return "The attempts have not all ended, so none has won."
	case !r.Drafted():
		return "No attempt changed a file."
	case r.Winner == 0:
		return cmp.Or(r.Reason, "No attempt passed") + ", so there is no winner."
	}
	said := fmt.Sprintf("Attempt %d of %d wins: %s.", r.Winner, len(r.Entries), r.Reason)
	if r.Opinion != "" {
		said += "\nThe model's own words: “" + text.Line(r.Opinion, 600) + "”"
	}
	return said
}

// Standing says how an attempt ended, in one line that is safe to print.
func Standing(e event.Entry) string {
	switch {
	case e.Status == "":
		return "running"
	case e.Status != event.StatusDone:
		return text.Line("unfinished: "+cmp.Or(e.Error, string(e.Status)), 160)
	case len(e.Clashes) > 0:
		clash := "clashes with your change to " + text.Some(e.Clashes, 3)
		if len(e.Files) > 0 {
			clash = "a part " + clash + "; the rest: " + e.Summary
		}
		return text.Line(clash, 160)
	case len(e.Files) == 0:
		return "changed nothing"
	}
	return text.Line(e.Summary, 160)
}

var cells = map[event.TestResult]string{event.TestPassed: "pass", event.TestFailed: "FAIL", event.TestUnloadable: "n/a", event.TestUnknown: "-"}

// Table shows the attempts, and then each test against each draft. It is safe to print.
func Table(r event.Race) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "attempt\trank\tmodel\tchange\tcost\tverdict")
	for _, e := range r.Entries {
		name, rank, cost, standing := fmt.Sprint(e.Number), "-", "-", Standing(e)
		if e.Number == r.Taken {
			name += " (taken)"
		}
		if e.Rank > 0 {
			rank = fmt.Sprint(e.Rank)
		}
		if e.Cost != nil {
			cost = fmt.Sprintf("$%.4f", *e.Cost)
		}
		if e.Untested != nil && e.Verdict == verdict.Passed {
			standing += "; " + text.Count(*e.Untested, "untested hunk")
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s +%d -%d\t%s\t%s\n", name, rank, text.Line(e.Model, 40), text.Count(len(e.Files), "file"), e.Added, e.Removed, cost, standing)
	}
	w.Flush()
	return text.Paragraphs(strings.TrimSpace(out.String()), tests(r))
}

// tests puts first those that tell drafts apart.
func tests(r event.Race) string {
	const most = 30
	if len(r.Tests) == 0 {
		return ""
	}
	var telling, others []event.RaceTest
	for _, t := range r.Tests {
		if slices.Contains(t.Results, event.TestFailed) {
			telling = append(telling, t)
		} else {
			others = append(others, t)
		}
	}
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "test\tby")
	for _, e := range r.Entries {
		fmt.Fprint(w, "\ton ", e.Number)
	}
	legend := ""
	for _, t := range append(telling, others...)[:min(most, len(r.Tests))] {
		fmt.Fprintf(w, "\n%s\t%d", text.Line(t.Name, 60), t.Author)
		for _, result := range t.Results {
			if fmt.Fprint(w, "\t", cells[result]); result == event.TestUnloadable {
				legend = "n/a: the test cannot load on that draft, and counts for nothing."
			}
		}
	}
	if more := len(r.Tests) - most; more > 0 {
		legend = text.Lines(fmt.Sprintf("and %d more", more), legend)
	}
	w.Flush()
	return text.Lines(out.String(), legend)
}
