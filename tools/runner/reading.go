package runner

import (
	"cmp"
	"context"
	"slices"

	"emend/sandbox"
	"emend/workspace/shadow"
	"emend/workspace/text"
)

// Read runs the command of an agent that only reads, and throws away what it writes to the project. It runs in an environment that
// no other agent's command and no check uses.
func (r *Runner) Read(ctx context.Context, command Command, progress func(string)) (Result, error) {
	r, err := r.other(ctx, shadow.ReadingPool)
	if err != nil {
		return Result{}, err
	}
	c := sandbox.Command{Line: command.Line, Directory: command.Directory, Timeout: cmp.Or(command.Timeout, r.options.Timeout), Env: r.variables(command)}
	return r.exclusively(ctx, func(ctx context.Context) (Result, error) {
		view, err := r.currentView(ctx)
		if err == nil {
			err = r.isolate(ctx, view)
		}
		if err != nil {
			return Result{}, err
		}
		run, err := await(ctx, c, r.env.Move(), progress, r.env.start)
		if err != nil {
			return Result{}, err
		}
		run.process.Kill()
		result, report := run.result(r.env), r.env.collect()
		r.env.ExpireCommits()
		if _, err := r.env.Tidy(false); err != nil {
			return Result{}, err
		}
		ignored := slices.ContainsFunc(report.Left, func(l shadow.Leftover) bool { return l.Mode != 0 }) // the rest are outside the project
		there, _ := r.env.tidyThere()
		if there || report.Committed || ignored || len(report.Changes)+len(report.Refused)+len(report.Spared) > 0 {
			result.Text = text.Lines(result.Text, "What it changed in the project was thrown away, since you may only read.")
		}
		return result, nil
	})
}
