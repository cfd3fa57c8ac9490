// Package race ranks the drafts of several attempts at one task, and words the result.
package race

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"emend/agent/event"
	"emend/agent/verdict"
	"emend/workspace/text"
)

// A standing is what an attempt's own verdict says of it, best first. A draft that edits or drops a test would have
// failed that test, so it stands below one that did not.
type standing int

const (
	passed standing = iota
	changedTests
	droppedTests
	nothingToTest
	inconclusive
	blocked
	failed
	unfinished
	unchanged
)

func standingOf(e event.Entry) standing {
	drops := func(kind string) bool { return kind != verdict.ChangedExpectation && kind != verdict.ChangedAssertion }
	switch {
	case len(e.Files) == 0:
		return unchanged
	case e.Status != event.StatusDone:
		return unfinished
	case e.Verdict == verdict.Passed && slices.ContainsFunc(e.Flags, drops):
		return droppedTests
	case e.Verdict == verdict.Passed && len(e.Flags) > 0:
		return changedTests
	}
	known := map[string]standing{verdict.Passed: passed, verdict.Skipped: nothingToTest, verdict.Inconclusive: inconclusive, verdict.Blocked: blocked}
	if s, ok := known[e.Verdict]; ok {
		return s
	}
	return failed
}

// refuters returns the rivals that have a test which a draft fails. Each counts once, however many tests it wrote.
func refuters(r *event.Race, e event.Entry) (authors []int) {
	for _, t := range r.Tests {
		if t.Results[e.Number-1] == event.TestFailed && !slices.Contains(authors, t.Author) {
			authors = append(authors, t.Author)
		}
	}
	return authors
}

// A criterion scores a draft, lowest first, and says why the best is ahead of the next.
type criterion struct {
	score func(r *event.Race, e event.Entry) int
	why   func(r *event.Race, best, next event.Entry) string
}

var criteria = []criterion{
	{func(_ *event.Race, e event.Entry) int { return int(standingOf(e)) }, func(_ *event.Race, _, next event.Entry) string {
		if standingOf(next) <= droppedTests {
			return "the others that passed did more to the project's own tests"
		}
		return "it alone passed"
	}},
	{func(r *event.Race, e event.Entry) int { return len(refuters(r, e)) }, func(r *event.Race, best, next event.Entry) string {
		return fmt.Sprintf("it fails the tests of %s, and attempt %d fails those of %s", numbered(refuters(r, best)), next.Number, numbered(refuters(r, next)))
	}},
	{func(_ *event.Race, e event.Entry) int { return min(len(e.Clashes), 1) }, func(_ *event.Race, _, next event.Entry) string {
		return fmt.Sprintf("a part of attempt %d clashes with your own change", next.Number)
	}},
	{func(_ *event.Race, e event.Entry) int { return *cmp.Or(e.Untested, new(0)) }, func(_ *event.Race, best, next event.Entry) string {
		return fmt.Sprintf("it has %s, and attempt %d has %d", text.Count(*best.Untested, "untested hunk"), next.Number, *next.Untested)
	}},
}

func numbered(attempts []int) string {
	var list []string
	for _, n := range attempts {
		list = append(list, strconv.Itoa(n))
	}
	if len(list) < 2 {
		return cmp.Or(strings.TrimSuffix("attempt "+strings.Join(list, ""), "attempt "), "no rival")
	}
	return "attempts " + strings.Join(list, ", ")
}

func compare(r *event.Race, a, b event.Entry) (order int, by criterion) {
	for _, by = range criteria {
		if order = cmp.Compare(by.score(r, a), by.score(r, b)); order != 0 {
			break
		}
	}
	return order, by
}

func sorted(r *event.Race) []event.Entry {
	return slices.SortedStableFunc(slices.Values(r.Entries), func(a, b event.Entry) int {
		order, _ := compare(r, a, b)
		return cmp.Or(order, cmp.Compare(sparesCode(a), sparesCode(b)), cmp.Compare(a.Added+a.Removed, b.Added+b.Removed))
	})
}

// sparesCode goes before size in a tie that no model breaks, since a trivial test is small too.
func sparesCode(e event.Entry) int {
	if e.TestsOnly {
		return 1
	}
	return 0
}

// tied returns the first of some sorted attempts, and those that tie with it.
func tied(r *event.Race, sorted []event.Entry) []event.Entry {
	return slices.DeleteFunc(slices.Clone(sorted), func(e event.Entry) bool {
		order, _ := compare(r, sorted[0], e)
		return order != 0
	})
}

// Leaders returns the attempts that may still win, the smallest change first. Where no draft has anything to test, as
// with documentation, all may.
func Leaders(r *event.Race) (numbers []int) {
	all := sorted(r)
	tested := slices.ContainsFunc(all, func(e event.Entry) bool { return standingOf(e) > nothingToTest && standingOf(e) < unchanged })
	top := standingOf(all[0])
	if top > nothingToTest || top == nothingToTest && tested {
		return nil
	}
	leaders := tied(r, all)
	// Unless a test shows that the task can be done with the tests as they are, only its words say whether one must change.
	if top == passed && !slices.ContainsFunc(leaders, func(e event.Entry) bool { return e.Proven }) {
		changers := slices.DeleteFunc(all, func(e event.Entry) bool { return standingOf(e) != changedTests || !e.Proven })
		leaders = append(leaders, tied(r, changers)...)
	}
	for _, e := range leaders {
		numbers = append(numbers, e.Number)
	}
	return numbers
}

// Decide ranks the attempts and names the winner, if there is one. chosen is the leader that a model picked, or 0.
func Decide(r *event.Race, chosen int) {
	all, leaders := sorted(r), Leaders(r)
	if i := slices.IndexFunc(all, func(e event.Entry) bool { return e.Number == chosen }); i > 0 {
		all = slices.Concat(all[i:i+1], all[:i], all[i+1:])
	}
	for i, e := range all {
		r.Entries[e.Number-1].Rank = i + 1
	}
	if r.Decided, r.Resume = true, ""; len(leaders) == 0 {
		return
	}
	// A trivial test must not beat a proven fix, nor a changed expectation the tests that the task asked for.
	if chosen == 0 && all[0].TestsOnly && len(leaders) > len(tied(r, all)) {
		r.Reason = "Only the task can say whether an expectation may change, and no model chose among " + numbered(slices.Sorted(slices.Values(leaders)))
		return
	}
	switch r.Winner = all[0].Number; {
	case chosen != 0:
		r.Reason = "the tests cannot tell " + numbered(slices.Sorted(slices.Values(leaders))) + " apart, so a model chose"
	case len(tied(r, all)) > 1:
		r.Reason = "the tests cannot tell " + numbered(slices.Sorted(slices.Values(leaders))) + " apart, and none of them is a smaller fix"
	case standingOf(all[0]) == nothingToTest:
		r.Reason = "it alone changed anything"
	default:
		_, by := compare(r, all[0], all[1])
		r.Reason = by.why(r, all[0], all[1])
	}
}
