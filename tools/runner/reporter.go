package runner

import (
	"context"
	"os"
	"path/filepath"

	"emend/sandbox"
	"emend/workspace/shadow"
	"emend/workspace/space"
)

// A Reporter switches on the reports of the test runners that a check starts, and reads them.
type Reporter interface {
	// Prepare returns the command to run in place of c. dir is an empty folder that it sees at the same path, root is
	// the workspace as it sees that, and shell is the one that will run it.
	Prepare(c sandbox.Command, dir, root, shell string) (sandbox.Command, error)
	// Finish is called once the command has ended.
	Finish()
}

// awaitReported runs a command in e, or on the host if that is nil. start gets a line that is already moved.
func (r *Runner) awaitReported(ctx context.Context, c sandbox.Command, reporter Reporter, e *environment, progress func(string), start starter) (finished, error) {
	root, move := r.workspace.Root(), shadow.Move{}
	if e != nil {
		root, move, c.Line = e.box.Root(), e.Move(), e.movedLine(c.Line)
	}
	if reporter == nil {
		return await(ctx, c, move, progress, start)
	}
	info, err := r.Info(ctx)
	// The name is fixed, since caches such as Go's go by the variables that hold it.
	dir := filepath.Join(r.Scratch(), sandbox.Reports)
	if err == nil {
		err = sandbox.RemoveAll(dir)
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return finished{}, space.Explain(dir, err)
	}
	defer sandbox.RemoveAll(dir) //nolint:errcheck // or the next time
	defer reporter.Finish()
	return await(ctx, c, move, progress, func(ctx, life context.Context, c sandbox.Command) (sandbox.Process, error) {
		c, err := reporter.Prepare(c, dir, root, info.Shell)
		if err != nil {
			return nil, space.Explain(dir, err)
		}
		return start(ctx, life, c)
	})
}
