package verify

import (
	"context"
	"path"
	"slices"
	"time"

	"emend/agent/verdict"
	"emend/agent/verify/internal/kind"
	"emend/agent/verify/report"
	"emend/agent/verify/suite"
)

// A round is the experiments on one snapshot of the change.
type round struct {
	change
	plan
	lab *lab
	checks

	// steps are those that were tried, and runs what became of each. The dropped ones are in both.
	steps []step
	runs  []run
	// gaps are the runs that stand for a project which the change reaches, and none of whose tests could run.
	gaps  []run
	flags []verdict.Flag
	proof *verdict.Proof
	// unnoticed are the changed files that the checks never load, and untested those of which that cannot be known.
	unnoticed, untested []string
}

// checks are what a round runs besides the project's suite.
type checks struct {
	required, submitted []step
	tried               []Tried
	// named is the suite that an agent gave, and testFiles what it says are tests.
	named     []step
	testFiles []string
	// whole is false to run the required ones alone.
	whole bool
	// quickFix means that the change is to mend a diagnostic or a command.
	quickFix bool
	// thorough goes on after a narrow check has failed.
	thorough bool
}

// run goes from the narrowest checks to the widest, and then asks what their passing shows.
func (r *round) run(ctx context.Context) {
	r.runs = r.unparsed()
	for _, failed := range r.runs {
		r.steps = append(r.steps, step{Check: failed.Check})
	}
	all := stepsOf(r.projects...)
	r.lab.builds = slices.DeleteFunc(slices.Clone(all), func(s step) bool { return !s.prepares })
	r.lab.inner = innerBuilds(all)
	first, later, spare := triedTests(r.tried, r.quick(all))
	given := slices.Concat(r.submitted, r.required)
	for _, s := range slices.Concat(r.lab.builds, given[:len(r.submitted)], first) {
		// The user or the agent may have asked for the same, and then it has no excuse.
		if s = s.among(given); s.binding() || s.prepares || !holds(all, s) {
			r.try(ctx, s)
		}
	}
	for _, s := range all {
		if narrow, ok := s.only(r.unreached(r.runs...)); ok && !holds(given, narrow) && !holds(all, narrow) {
			r.try(ctx, narrow)
		}
	}
	for _, s := range r.required {
		r.try(ctx, s)
	}
	if r.halted() {
		return
	}
	r.thorough = true
	r.runSuite(ctx)
	for _, s := range later {
		r.try(ctx, s)
	}
	if r.allClear() && !r.empty() {
		r.askOldTests(ctx)
		r.askOldRunner(ctx)
	}
	if r.allClear() && !r.empty() && r.whole {
		r.prove(ctx, spare)
	}
}

// quick is how long a command may take and still add little to the suite's time.
func (r *round) quick(all []step) time.Duration {
	var total time.Duration
	for _, s := range all {
		if base, known := r.lab.recall(s, r.base()); known {
			total += base.effort()
		}
	}
	return max(time.Second, total/10)
}

// unreached returns the changed test files of which none of the runs reports a test.
func (r *round) unreached(runs ...run) []string {
	reached := map[string]bool{}
	for _, run := range runs {
		for _, t := range run.Report.Tests {
			reached[t.File] = reached[t.File] || run.Outcome != dropped
		}
	}
	return slices.DeleteFunc(r.changedTests(), func(rel string) bool { return reached[rel] || reached[path.Dir(rel)] })
}

// halted reports whether a failure is known, so that a repair need not wait for the suite.
func (r *round) halted() bool { return !r.thorough && r.failed() }

func (r *round) failed() bool {
	return slices.ContainsFunc(r.runs, func(run run) bool { return run.Outcome == verdict.Failed })
}

func (r *round) allClear() bool {
	return !slices.ContainsFunc(r.runs, func(run run) bool { return !run.clear() && run.Outcome != dropped })
}

// try adds a step to the round, unless it is there, and returns the runs that stand for it.
func (r *round) try(ctx context.Context, s step) (runs []run) {
	if i := slices.IndexFunc(r.steps, func(other step) bool { return other.key() == s.key() }); i >= 0 {
		r.steps[i].ofSuite = r.steps[i].ofSuite || s.ofSuite
		return r.runs[i : i+1]
	}
	if r.halted() {
		return nil
	}
	judged := r.weigh(ctx, s)
	if len(s.parts) > 0 && (judged.Outcome == verdict.AlreadyFailing || judged.useless()) {
		// An old failure must not keep the commands after it from running.
		for _, p := range s.parts {
			part := suiteStep(p)
			part.part, part.Configured = true, s.Configured
			runs = append(runs, r.try(ctx, part)...)
		}
		return runs
	}
	if judged = r.allowForClosed(ctx, judged); judged.Outcome == dropped || judged.stopped() {
		r.lab.skip(s)
	}
	r.steps, r.runs = append(r.steps, s), append(r.runs, judged)
	return []run{judged}
}

// runSuite tries each project's ways to run its tests, until one executes some.
func (r *round) runSuite(ctx context.Context) {
	for _, project := range r.projects {
		var tests []run
		for way := &project; way != nil && !slices.ContainsFunc(tests, speaks); way = way.Else {
			for _, s := range stepsOf(*way) {
				if s.prepares && !holds(r.lab.builds, s) && !holds(r.steps, s) {
					r.lab.builds = append(r.lab.builds, s)
				}
				tests = append(tests, testsAmong(r.try(ctx, s))...)
			}
		}
		touched := r.empty() || slices.ContainsFunc(r.files, project.Owns)
		// The change may break a dependent whose tests cannot start. One that only has none to run is no gap.
		exposed := project.Uses != nil && slices.ContainsFunc(r.code(), project.Uses) && slices.ContainsFunc(tests, run.useless)
		if len(tests) > 0 && !slices.ContainsFunc(tests, speaks) && (touched || exposed) && r.hasOtherTests(project.Owns) {
			r.gaps = append(r.gaps, tests[0])
		}
	}
	if r.whole && len(r.gaps) == 0 && !slices.ContainsFunc(r.runs, func(run run) bool { return speaks(run) && r.isOfSuite(run) }) &&
		len(r.required) == 0 && !r.configured() && r.hasOtherTests(nil) {
		r.gaps = []run{{}}
	}
	if len(r.gaps) == 0 {
		return
	}
	for _, s := range r.named {
		if slices.ContainsFunc(r.try(ctx, s), speaks) {
			r.gaps = nil
		}
	}
}

// testsAmong returns the runs of one step that stand for its tests. Where a part is a test runner that cannot start,
// another that gives no report, such as a linter that Emend does not know, is no stand-in.
func testsAmong(runs []run) []run {
	lacking := slices.ContainsFunc(runs, func(run run) bool {
		k, known := suite.Classify(run.Command)
		return run.useless() && known && k == suite.Tests
	})
	return slices.DeleteFunc(slices.Clone(runs), func(run run) bool {
		return run.Kind != verdict.Tests || lacking && run.tested() && !run.Report.Runner
	})
}

// speaks reports whether a run of tests says anything about the change, for or against.
func speaks(r run) bool {
	return r.tested() || r.Kind == verdict.Tests && !r.clear() && r.Outcome != dropped
}

func (r *round) isOfSuite(run run) bool {
	return slices.ContainsFunc(r.steps, func(s step) bool { return s.ofSuite && s.key() == keyOf(run.Check) })
}

// configured reports whether the user has said what the suite is, though that may be nothing.
func (r *round) configured() bool {
	return slices.ContainsFunc(r.steps, func(s step) bool { return s.Configured }) || suite.Configured(r.after)
}

func (r *round) hasOtherWay(s step) bool {
	return slices.ContainsFunc(r.projects, func(p suite.Project) bool { return p.Else != nil && holds(stepsOf(p), s) })
}

// hasOtherTests reports whether the project had tests that no check of an agent's stands for. owns may be nil.
func (r *round) hasOtherTests(owns func(string) bool) bool {
	covered := map[string]bool{}
	for _, run := range r.runs {
		for _, t := range run.Report.Tests {
			covered[t.File] = covered[t.File] || run.clear() && !t.Unbuilt && t.Outcome != report.Skipped
		}
	}
	for rel, f := range r.before.Base().Below(".") {
		if !f.Ignored && kind.Test(rel) && !kind.Fixture(rel) && spoil(rel, nil) != nil && (owns == nil || owns(rel)) && r.after.Exists(rel) && !kind.Support(rel) &&
			!covered[rel] && (len(covered) > 0 || !slices.Contains(r.testFiles, rel)) && !slices.ContainsFunc(r.steps, func(s step) bool { return s.binding() && s.names(rel) }) {
			return true
		}
	}
	return false
}

// shownLine is where the user finds a line of the text without the change.
func (r *round) shownLine(rel string, line int) int {
	shift := 0
	if r.lab.job.Applied {
		for _, h := range hunksBetween(rel, r.before.Text(rel), r.after.Text(rel), false) {
			if h.Line < line && h.Line+len(h.Old) <= line {
				shift += len(h.New) - len(h.Old)
			}
		}
	}
	return line + shift
}
