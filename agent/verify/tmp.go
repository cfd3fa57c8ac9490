package verify

import (
	"context"
	"slices"
	"strings"

	"emend/agent/verdict"
	"emend/agent/verify/report"
	"emend/tools/runner"
)

// allowForTmp makes a run inconclusive if the sandbox's closed /tmp accounts for all that it holds against the change.
// Nor is such a failure an old one: the test passes for the user, and here it could not notice what the change breaks.
func (r *round) allowForTmp(ctx context.Context, judged run) run {
	if !judged.ended() || *judged.Exit.Code == 0 || judged.Outcome == dropped && judged.Kind != verdict.Tests {
		return judged
	}
	if info, _ := r.lab.job.Runner.Info(ctx); !info.ClosesTmp() {
		return judged
	}
	root := r.lab.job.Root
	said := runner.RefusedTmp(judged.Exit.Output, root)
	// Rust's and SQLite's errors do not name the file, so the code that failed has to.
	refused := func(t report.Test) bool {
		return t.Denied && (said || runner.NamesTmp(t.Message+"\n"+r.after.Text(t.Path)+"\n"+r.after.Text(t.File), root))
	}
	failures := judged.failures()
	shut := slices.DeleteFunc(slices.Clone(failures), func(t report.Test) bool { return !refused(t) })
	// Go fails a test, with no complaint of its own, when a subtest fails.
	explained := func(t report.Test) bool {
		return slices.ContainsFunc(shut, func(s report.Test) bool { return s.ID == t.ID || t.Path == "" && strings.HasPrefix(s.Name, t.Name+"/") })
	}
	switch {
	case len(failures) == 0 && said:
		return judged.as(verdict.Inconclusive, "it fails because "+runner.TmpClosed)
	case len(shut) == 0, judged.Outcome == verdict.Failed && slices.ContainsFunc(judged.blamed, func(t report.Test) bool { return !explained(t) }):
		return judged
	}
	judged.blame(shut)
	return judged.as(verdict.Inconclusive, names(shut)+" cannot run, because "+runner.TmpClosed)
}
