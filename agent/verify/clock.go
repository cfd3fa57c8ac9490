package verify

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sourcegraph/conc"

	"emend/agent/verdict"
	"emend/agent/verify/report"
	"emend/sandbox"
	"emend/workspace/text"
	"emend/workspace/tick"
)

// forever is the runner's time limit for a check, whose real one a watch keeps.
const forever = 24 * time.Hour

var errLate = errors.New("the check used its time")

// A clock shares out the time of one verification.
type clock struct {
	Limits
	spent time.Duration
	// waived means that the user has chosen to wait.
	waived bool
}

func (c *clock) limit(s step) time.Duration {
	limit := min(c.CheckTime, c.TotalTime-c.spent)
	if c.waived && (s.Source == verdict.Project || s.Source == verdict.Required) {
		limit = forever
	} else if c.waived {
		limit = c.CheckTime
	}
	if s.TimeoutMillis > 0 {
		limit = min(limit, time.Duration(s.TimeoutMillis)*time.Millisecond)
	}
	return limit
}

// A watch follows one running check: it shows how far it is, and ends it when its time is up.
type watch struct {
	lab   *lab
	step  step
	place report.Place
	limit time.Duration
	stop  context.CancelCauseFunc

	// deciding is held to use the two fields below it, so that several shards bring one question.
	deciding chan struct{}
	// took is how long it had run when it was ended, and granted says that it may go on.
	took    time.Duration
	granted bool

	mu     sync.Mutex
	counts map[*follower]report.Counts
	shown  verdict.Counts
}

// A follower reads the reports of one of a check's commands, and keeps its time.
type follower struct {
	*report.Reader
	watch *watch
	ctx   context.Context
	stop  context.CancelCauseFunc

	ended  context.CancelFunc
	timing conc.WaitGroup
}

func (w *watch) follow(ctx context.Context, stop context.CancelCauseFunc) *follower {
	f := &follower{watch: w, ctx: ctx, stop: stop}
	f.readAfresh(report.Shard{})
	return f
}

func (f *follower) readAfresh(shard report.Shard) {
	f.Reader = report.New(f.watch.place, f.count)
	f.Shard = shard
}

func (f *follower) count(c report.Counts) {
	f.watch.mu.Lock()
	defer f.watch.mu.Unlock()
	f.watch.counts[f] = c
}

// restart forgets the commands so far, which have all ended.
func (w *watch) restart() {
	clear(w.counts)
	w.took = 0
}

func (w *watch) soFar() (sum verdict.Counts) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.counts {
		sum.Passed, sum.Failed, sum.Skipped = sum.Passed+c.Passed, sum.Failed+c.Failed, sum.Skipped+c.Skipped
	}
	return sum
}

// Prepare starts the time, since the command has its place and is about to run.
func (f *follower) Prepare(c sandbox.Command, dir, root, shell string) (sandbox.Command, error) {
	if f.ended != nil { // it is run again, and its last run says nothing
		f.readAfresh(f.Shard)
		f.count(report.Counts{})
	}
	ctx, ended := context.WithCancel(f.ctx)
	f.ended = ended
	f.timing.Go(func() { f.watch.showProgress(ctx) })
	f.timing.Go(func() { f.watch.keepTime(ctx, f.stop) })
	return f.Reader.Prepare(c, dir, root, shell)
}

func (f *follower) Finish() {
	if f.ended != nil {
		f.ended()
		f.timing.Wait()
		f.Reader.Finish()
	}
}

func (w *watch) showProgress(ctx context.Context) {
	for tick.Sleep(ctx, 2*time.Second) {
		now := w.soFar()
		w.mu.Lock()
		if now != w.shown {
			w.shown = now
			w.lab.host.Progress(now)
		}
		w.mu.Unlock()
	}
}

func (w *watch) keepTime(ctx context.Context, stop context.CancelCauseFunc) {
	began := time.Now()
	if !tick.Sleep(ctx, w.limit) {
		return
	}
	select {
	case w.deciding <- struct{}{}:
		defer func() { <-w.deciding }()
	case <-ctx.Done():
		return
	}
	if w.granted || ctx.Err() != nil {
		return
	}
	question := fmt.Sprintf("`%s` is still running after %s", text.Clip(w.step.Label(), 160), w.limit.Round(time.Millisecond))
	if counts := w.soFar(); counts != (verdict.Counts{}) {
		question += ", with " + counts.String() + " so far"
	}
	if w.step.mayRunLong() && w.lab.host.Wait(ctx, question+". Keep waiting for the checks?") {
		w.granted, w.lab.clock.waived = true, true
	} else if ctx.Err() == nil {
		w.took = time.Since(began)
		stop(errLate)
	}
}
