package verify

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"emend/agent/verdict"
	"emend/agent/verify/report"
	"emend/tools/runner"
)

// allowForClosed makes a run inconclusive if the places that the sandbox closes account for all that it holds against
// the change. Nor is such a failure an old one: the test passes for the user, and here it could notice nothing.
func (r *round) allowForClosed(ctx context.Context, judged run) run {
	if !judged.ended() || *judged.Exit.Code == 0 || judged.Outcome == dropped && judged.Kind != verdict.Tests {
		return judged
	}
	info, _ := r.lab.job.Runner.Info(ctx)
	failures := judged.failures()
	var shut []report.Test
	var why string
	for _, place := range runner.ClosedPlaces(info, r.lab.job.Root) {
		said := strings.Contains(judged.Exit.Output, place.Why)
		if said && len(failures) == 0 {
			return judged.as(verdict.Inconclusive, "it fails because "+place.Why)
		}
		for _, t := range failures {
			// Rust's and SQLite's errors do not name the file, so the code that failed has to.
			if t.Denied && !slices.Contains(shut, t) && (said || place.NamedIn(t.Message+"\n"+r.after.Text(t.Path)+"\n"+r.after.Text(t.File))) {
				shut, why = append(shut, t), cmp.Or(why, place.Why)
			}
		}
	}
	// Go fails a test, with no complaint of its own, when a subtest fails.
	unexplained := func(t report.Test) bool {
		return !slices.ContainsFunc(shut, func(s report.Test) bool { return s.ID == t.ID || t.Path == "" && strings.HasPrefix(s.Name, t.Name+"/") })
	}
	if len(shut) == 0 || judged.Outcome == verdict.Failed && slices.ContainsFunc(judged.blamed, unexplained) {
		return judged
	}
	judged.blame(shut)
	return judged.as(verdict.Inconclusive, names(shut)+" cannot run, because "+why)
}
