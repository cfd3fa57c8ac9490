package verify

import (
	"context"
	"slices"
	"strings"

	"emend/agent/event"
	"emend/agent/verdict"
	"emend/agent/verify/internal/kind"
	"emend/agent/verify/report"
	"emend/tools/runner"
	"emend/workspace/text"
	"emend/workspace/tree"
)

// OwnTests are the tests that a change adds or edits, and that pass with it. Where it changes more of a file than
// that, such as a table of cases, any test there may be new.
type OwnTests struct {
	// Names has one for each test, and Edited says whether the change is in that test's own lines.
	Names  []string
	Edited []bool

	round *round
	sets  []testSet
}

// A testSet is a step, and the tests to read from its report. Where it gives none, the step itself is the one test.
type testSet struct {
	step step
	ids  []string
}

// OwnTests takes each test from the narrowest check that ran it.
func (r Result) OwnTests() (own OwnTests) {
	if own.round = r.round; r.round == nil {
		return own
	}
	seen, reworked := map[string]bool{}, r.round.reworked()
	for i, run := range r.round.runs {
		set := testSet{step: r.round.steps[i]}
		for _, t := range run.with(report.Passed) {
			if run.On != "" || seen[t.ID] {
				continue
			}
			if edited := r.round.edits(t); edited || slices.ContainsFunc(r.round.holding(t), func(rel string) bool { return reworked[rel] }) {
				seen[t.ID], set.ids = true, append(set.ids, t.ID)
				own.Names, own.Edited = append(own.Names, t.Name), append(own.Edited, edited)
			}
		}
		if len(set.ids) > 0 {
			own.sets = append(own.sets, set)
		}
	}
	silent := slices.IndexFunc(r.round.runs, func(run run) bool { return run.On == "" && run.tested() && !run.Report.Runner })
	if len(own.sets) == 0 && silent >= 0 && len(r.round.changedTests()) > 0 {
		own.sets, own.Names, own.Edited = []testSet{{step: r.round.steps[silent]}}, []string{r.round.steps[silent].Label()}, []bool{true}
	}
	return own
}

// TestsOnly reports whether the change has tests, and no code that they could test.
func (r Result) TestsOnly() bool {
	return r.round != nil && len(r.round.code()) == 0 && len(r.round.changedTests()) > 0
}

// reworked returns the test files to which the change does more than add tests.
func (r *round) reworked() map[string]bool {
	var edited []report.Test
	for _, run := range r.runs {
		edited = append(edited, slices.DeleteFunc(slices.Clone(run.with(report.Passed)), func(t report.Test) bool { return !r.edits(t) })...)
	}
	files := map[string]bool{}
	for _, rel := range r.where(kind.Test) {
		files[rel] = r.before.Exists(rel) && !r.onlyAdds(rel, edited)
	}
	return files
}

// Try runs another draft's tests on the code of this one, and returns a result for each of their names.
func (r Result) Try(ctx context.Context, host Host, theirs OwnTests) (results []event.TestResult) {
	if r.round == nil || r.round.lab == nil || len(theirs.sets) == 0 {
		return slices.Repeat([]event.TestResult{event.TestUnknown}, len(theirs.Names))
	}
	lab := r.round.lab.forks(ctx, []Host{host})[0]
	lab.where = runner.Clean // which has built this code already
	on := r.round.withTestsOf(theirs.round)
	for _, set := range theirs.sets {
		read := func(n int) []event.TestResult {
			return set.read(lab.nth(ctx, set.step, on, n), theirs.round.change, r.round.after)
		}
		found := read(1)
		if slices.Contains(found, event.TestFailed) {
			for i, again := range read(2) {
				if again != found[i] {
					found[i] = event.TestUnknown
				}
			}
		}
		results = append(results, found...)
	}
	return results
}

// withTestsOf is this draft's code, with the project's tests as the other draft has them.
func (r *round) withTestsOf(other *round) version {
	code, _ := r.oldTests(r.testFiles)
	overlay := other.testsOf(other.after, code.tree, other.testFiles)
	for _, rel := range other.where(kind.Runner) { // a build may have to be told of a new test
		if !slices.Contains(r.files, rel) {
			overlay[rel] = other.after.Entry(rel)
		}
	}
	return version{verdict.Rival, code.tree.With(overlay)}
}

func (set testSet) read(found run, author change, code tree.Tree) (results []event.TestResult) {
	unbuilt := len(found.executedOf(found.failures())) < len(found.failures())
	judge := func(outcome report.Outcome, complaint string) event.TestResult {
		switch {
		case !found.ended():
			return event.TestUnknown
		case outcome == report.Passed:
			return event.TestPassed
		case outcome == report.Failed && !author.aloneHas(complaint, code):
			return event.TestFailed
		case outcome == report.Failed || unbuilt:
			return event.TestUnloadable
		}
		return event.TestUnknown
	}
	if len(set.ids) == 0 {
		ends := map[string]report.Outcome{verdict.Passed: report.Passed}
		if !unbuilt {
			ends[verdict.Failed] = report.Failed
		}
		return []event.TestResult{judge(ends[found.Outcome], found.Output)}
	}
	all, complaints := outcomes(found), map[string]string{}
	for _, t := range found.with(report.Failed) {
		complaints[t.ID] = strings.TrimPrefix(t.Message, t.Name)
	}
	for _, id := range set.ids {
		results = append(results, judge(all[id], complaints[id]))
	}
	return results
}

var (
	// undefined matches how the languages that load names late complain of one that is missing.
	undefined = text.Pattern(`(?im)^.*(has no attribute|does not have the attribute|cannot import name|no module named|unexpected keyword argument|` +
		`is not (a function|a constructor|defined)|cannot find module|does not provide an export|` +
		`undefined (local variable or )?(method|function)|uninitialized constant|(class|command) .*not found).*$`)
	identifier = text.Pattern(`[A-Za-z_]\w*`)
)

// aloneHas reports whether a complaint is of a missing name that this change brings, and that the other code lacks.
func (c change) aloneHas(complaint string, other tree.Tree) bool {
	words := func(files tree.Tree) (all []string) {
		for _, rel := range c.where(func(rel string) bool { return !kind.Test(rel) && !kind.Doc(rel) && files.Exists(rel) }) {
			all = append(all, identifier().FindAllString(rel+" "+files.Text(rel), -1)...)
		}
		return all
	}
	named := identifier().FindAllString(undefined().FindString(complaint), -1)
	if len(named) == 0 {
		return false
	}
	own, theirs := words(c.after), words(other)
	return slices.ContainsFunc(named, func(name string) bool { return slices.Contains(own, name) && !slices.Contains(theirs, name) })
}
