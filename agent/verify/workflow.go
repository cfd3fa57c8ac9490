package verify

import (
	"context"
	"fmt"
	"slices"

	"emend/agent/verdict"
	"emend/agent/verify/internal/kind"
	"emend/workspace/text"
	"emend/workspace/tree"
)

// A workflow is one verification in progress: rounds of experiments, with the debugging agent between them.
type workflow struct {
	host    Host
	job     Job
	lab     *lab
	verdict verdict.Verdict
	checks
	// last is the newest round, which may not have run yet.
	last *round
	// first is the view on which a quick fix began.
	first tree.Tree
	// obstacle, if set, is why the verification cannot pass whatever the checks say. remark goes with a pass.
	obstacle, remark string

	debugger
}

func start(host Host, job Job) *workflow {
	job.Limits = job.Limits.withDefaults()
	dir := string(job.Here)
	if f := job.Finding; f != nil && f.Confirmed {
		job.Command, dir = f.Test.Command, f.Test.Directory
	}
	w := &workflow{host: host, job: job, lab: newLab(host, job), verdict: verdict.Verdict{Subset: job.Subset}}
	if job.Command != "" {
		w.required = append(w.required, given(verdict.Check{Name: fixName, Command: job.Command, Directory: dir, Source: verdict.Required}))
	}
	for _, command := range job.Required {
		w.required = append(w.required, given(verdict.Check{Name: command, Command: command, Directory: string(job.RequiredIn), Source: verdict.Required}))
	}
	for _, c := range memoryOf(job).suite() {
		w.named = append(w.named, namedStep(c))
	}
	return w
}

// Run verifies the session's change, or makes and verifies a quick fix. The verdict is always worth recording. The
// error is that of ctx: whatever else goes wrong is in the verdict.
func Run(ctx context.Context, host Host, job Job) (Result, error) {
	w := start(host, job)
	w.verdict.TestChanges = job.Unreviewed
	if !w.look(ctx) {
		return w.conclude(ctx)
	}
	if job.Frozen != nil {
		job.Frozen <- w.last.viewHash
	}
	why := w.whySkip()
	switch previous := job.Previous; {
	case job.fixing():
		w.fix(ctx)
	case why != "" && len(w.required) == 0:
		return Result{Verdict: verdict.Verdict{Status: verdict.Skipped, Reason: why, ViewHash: w.last.viewHash}}, nil
	case why != "":
		w.check(ctx)
	case previous != nil && previous.Status == verdict.Passed && previous.ViewHash == w.last.viewHash && len(w.required) == 0 && previous.Proof != nil && !job.Accepting:
		standing := *previous // the turn ended where the last pass began
		standing.Stale, standing.Repairs, standing.Steps = false, 0, 0
		return Result{Verdict: standing}, nil
	default:
		w.whole, w.thorough, w.tried = true, job.NoModel, job.Tried
		if w.check(ctx); !job.NoModel && host.Ready(ctx) == nil {
			w.settle(ctx)
		}
	}
	return w.conclude(ctx)
}

// Again runs the checks of job.Previous, or else the project's own, on the view as it is now. It calls no model.
func Again(ctx context.Context, host Host, job Job) (Result, error) {
	w := start(host, job)
	w.whole, w.thorough = true, true
	if previous := job.Previous; previous != nil {
		w.verdict.Coverage, w.testFiles, w.verdict.TestChanges = previous.Coverage, previous.TestFiles, previous.TestChanges
		w.whole = len(previous.Checks) == 0 || len(previous.Coverage) > 0 || previous.Proof != nil || previous.Whole
		w.quickFix = previous.Proof != nil && slices.ContainsFunc(previous.Proof.Checks, func(r verdict.Result) bool { return r.Kind == verdict.Static || r.Kind == verdict.Build })
		all := slices.Clone(previous.Unrun)
		for _, r := range previous.Checks {
			all = append(all, r.Check)
		}
		for _, c := range all {
			switch s := given(c); {
			case c.On != "" || holds(w.required, s):
			case c.Source == verdict.Required:
				w.required = append(w.required, s)
			case c.Source == verdict.Agent:
				s.optional = job.Partial && !slices.ContainsFunc(previous.Checks, func(r verdict.Result) bool { return r.Check == c && r.Outcome != verdict.Passed })
				w.submitted = append(w.submitted, s)
			case c.Source == verdict.Coder:
				w.tried = append(w.tried, Tried{Command: c.Command, Directory: c.Directory})
			}
			w.whole = w.whole || c.Source != verdict.Required
		}
	}
	if w.look(ctx) {
		w.check(ctx)
	}
	return w.conclude(ctx)
}

// look begins a round on the view as it is now, and reports whether it could.
func (w *workflow) look(ctx context.Context) bool {
	c, err := freeze(ctx, w.job)
	if err != nil {
		w.last, w.obstacle = &round{}, "the files could not be read: "+err.Error()
		return false
	}
	w.last = &round{change: c, lab: w.lab}
	w.lab.setting, w.lab.round, w.lab.viewHash = w.job.Runner.Setting(ctx, c.after), w.verdict.Repairs, c.viewHash
	w.lab.forget()
	return true
}

// check runs the round that look began.
func (w *workflow) check(ctx context.Context) {
	r := w.last
	r.checks, w.verdict.Whole = w.checks, w.whole
	if w.whole {
		var err error
		if r.plan, err = learn(ctx, r.change, w.job); err != nil && len(r.unparsed()) == 0 {
			w.obstacle = err.Error()
			return
		}
	}
	r.run(ctx)
}

func (w *workflow) whySkip() string {
	switch c := w.last.change; {
	case !w.job.Agent:
		return "verification is off"
	case c.empty():
		return "nothing changed"
	case c.lost == nil && !slices.ContainsFunc(c.files, func(rel string) bool { return !kind.Doc(rel) }):
		return "only documentation changed"
	}
	return ""
}

func (w *workflow) fix(ctx context.Context) {
	r := w.last
	w.first = r.after
	var failing *run
	if w.job.Command != "" {
		first := w.lab.run(ctx, w.required[0], r.view())
		if first.Outcome == verdict.Passed {
			w.remark, w.whole = "the command already passes", !r.empty()
			w.check(ctx)
			return
		}
		if r.add(w.required[0], first); first.Outcome != verdict.Failed {
			return
		}
		failing = &first
	}
	w.whole, w.verdict.Whole, w.quickFix = true, true, !w.job.Testing
	plan, err := learn(ctx, r.change, w.job)
	if err != nil {
		r.steps, r.runs, w.obstacle = nil, nil, err.Error()
		return
	}
	w.consultFirst(ctx, w.fixBrief(plan, failing))
	if !w.look(ctx) {
		return
	}
	w.check(ctx)
	w.settle(ctx)
	if w.last.viewHash == r.viewHash && !w.handedOver && !w.job.Begun && w.obstacle == "" && !w.last.failed() {
		w.obstacle = "the debugging agent changed nothing"
	}
	if rel := w.alteredTest(w.last.change); rel != "" && w.last.viewHash != "" {
		w.obstacle = "the fix changed the finding's test, in " + rel
	}
}

func (w *workflow) note(format string, args ...any) {
	w.host.Note(text.Line(fmt.Sprintf(format, args...), verdict.MaxLine))
}
