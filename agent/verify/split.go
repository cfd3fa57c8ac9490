package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sourcegraph/conc"

	"emend/agent/verdict"
	"emend/agent/verify/report"
	"emend/agent/verify/suite"
	"emend/sandbox/facts"
	"emend/tools/runner"
	"emend/workspace/text"
)

const (
	// leastShard is the running time below which a shard does not repay its environment.
	leastShard = 2 * time.Second
	// wholeFor is how long a command that could not be split is not tried so again.
	wholeFor = 7 * 24 * time.Hour
)

// A habit is what is remembered of a command, whatever it ran on.
type habit struct {
	// Took is how long it last took to pass, with its shards one after another.
	Took time.Duration
	// Failing lasts until it passes whole, since a split could hide the failure.
	Failing bool
	// Unsplit is when a split last failed where the whole run did not.
	Unsplit time.Time
}

// shards says into how many to split a step with that habit. A split can only pass a step, so the rest is not tried.
func (h habit) shards(s step, jobs int) int {
	took := cmp.Or(h.Took, s.took)
	switch {
	case s.Kind != verdict.Tests || s.prepares || h.Failing || time.Since(h.Unsplit) < wholeFor:
		return 1
	case took > 0:
		return min(jobs, max(1, int(took/leastShard)))
	case s.ofSuite || s.part || s.usersOwn():
		return jobs
	}
	return 1
}

// learnFrom notes what a run on the view, or without the change, shows of a command.
func (l *lab) learnFrom(s step, on version, r run) {
	if s.Kind != verdict.Tests || !r.ended() || on.name != "" && on.name != verdict.Baseline {
		return
	}
	memoryOf(l.job).changeHabit(s.key(), func(h *habit) {
		if h.Failing = r.Outcome != verdict.Passed || h.Failing && on.name != ""; r.Outcome == verdict.Passed {
			h.Took = r.effort()
		}
	})
}

// needsWhole reports whether a failure that shows only in a whole run must not be risked: the pass would be accepted
// unseen, or something is known to fail.
func (j Job) needsWhole() bool {
	return j.Accepting || j.fixing() && !j.Testing || slices.ContainsFunc(j.Tried, func(t Tried) bool {
		k, known := suite.Classify(t.Command)
		return t.Current && !t.Passed && known && k == suite.Tests
	})
}

// split returns the fan that runs a step in shards, with the builds done in each lane, or nil to run it whole.
func (l *lab) split(ctx context.Context, s step, on version, check runner.Check, builds []step) *fan {
	// Only a first run that is meant to pass is split.
	if l.job.Limits.Jobs < 2 || check.Where != runner.Clean || l.where != 0 || len(l.runs[l.key(s, on)]) > 0 || l.job.needsWhole() {
		return nil
	}
	known := memoryOf(l.job).habit(s.key())
	count := known.shards(s, l.job.Limits.Jobs)
	if count < 2 || !suite.Splits(on.tree, s.Directory, s.Command) || !l.job.Runner.HasLanes() {
		return nil
	}
	f := &fan{sharded: true, usual: known.Took}
	for check.Lane = 1; check.Lane <= count; check.Lane++ {
		f.lanes = append(f.lanes, l.lane(ctx, on, check))
	}
	check.Lane, check.Watch = 0, false
	for _, build := range builds {
		lacking := &fan{lanes: slices.DeleteFunc(slices.Clone(f.lanes), func(in *lane) bool { return in.ran[build.key()] })}
		if len(lacking.lanes) > 0 && l.execute(ctx, build, on, check, lacking).Outcome != verdict.Passed {
			l.vacate(f.lanes)
			return nil
		}
		for _, in := range lacking.lanes {
			in.ran[build.key()] = true
		}
	}
	return f
}

// A lane is a place beside the lab's usual ones.
type lane struct {
	*place
	number int
	pool   string
	tidy   bool // the next command must
}

func (l *lab) lane(ctx context.Context, on version, check runner.Check) *lane {
	in := &lane{number: check.Lane, pool: l.job.Runner.Pool(ctx, check)}
	in.place, in.tidy = l.placeFor(in.pool, on)
	return in
}

func (l *lab) vacate(lanes []*lane) {
	for _, in := range lanes {
		delete(l.places, in.pool)
	}
}

// afterSplit takes in how a split went. r is the run that stands for the step.
func (l *lab) afterSplit(s step, f *fan, p *place, r run) {
	switch passed := r.Outcome == verdict.Passed; {
	case passed && f.stands:
		if l.lanesWork = true; f.left {
			p.owed = append(p.owed, s)
		}
	case passed && f.fault != nil && l.losses == l.job.Runner.Losses(): // or a shard may have lacked its build
		memoryOf(l.job).changeHabit(s.key(), func(h *habit) { h.Unsplit = time.Now() })
		l.host.Note(fmt.Sprintf("`%s` is run whole for a week, since %s.", text.Clip(s.Label(), 160), f.fault))
	}
	if !f.stands || f.left || !r.ended() {
		l.vacate(f.lanes)
	}
}

// A fan runs one check in several lanes at once: a build in each, or a shard of the tests in each.
type fan struct {
	lanes   []*lane
	sharded bool
	// usual is how long the command is known to take whole, if it is.
	usual time.Duration

	// stands means that the lanes' result is the check's, which report and serial then describe.
	stands bool
	report report.Report
	serial time.Duration
	// left is whether a shard wrote to ignored paths, and fault is what the command itself has against being split.
	left  bool
	fault error
}

// A leg is how one lane's run went.
type leg struct {
	runner.Result
	err    error
	report report.Report
}

func (g leg) ended() bool { return g.err == nil && g.Exit != nil && g.Exit.Code != nil }

func (g leg) passed() bool {
	return g.ended() && *g.Exit.Code == 0 && !slices.ContainsFunc(g.report.Tests, func(t report.Test) bool { return t.Outcome == report.Failed })
}

var errSettled = errors.New("another lane did not pass")

// spread lets shards stand only for a pass. Anything else, a failure or a lost shard, is for a whole run to judge.
func (f *fan) spread(w *watch) runner.Spread {
	return func(ctx context.Context, in func(context.Context, runner.Lane) (runner.Result, error)) (runner.Result, error) {
		running, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		legs, first := f.run(running, stop, w, in)
		reports := make([]report.Report, len(legs))
		for i, g := range legs {
			reports[i] = g.report
		}
		merged, unsound := report.Merge(reports)
		late := errors.Is(context.Cause(running), errLate)
		switch {
		case late && (!f.sharded || f.usual == 0 || f.usual >= w.limit): // the whole would be later still
			f.stands, f.report = true, merged
			w.stop(errLate)
			return f.joined(legs, nil), nil
		case first == nil && (!f.sharded || unsound == nil):
			f.stands, f.report = true, merged
			return f.joined(legs, new(0)), nil
		case !f.sharded || ctx.Err() != nil:
			g := cmp.Or(first, &legs[0])
			f.stands, f.report = true, g.report
			return g.Result, g.err
		case late:
			f.fault = errors.New("a shard ran out of time")
		case first == nil:
			f.fault = unsound
		case first.ended() && first.report.Shared():
			f.fault = errors.New("it fails when it is split, and passes whole")
		case first.ended():
			f.fault = errors.New("its runner cannot take a share of the tests")
		}
		w.restart()
		return in(ctx, runner.Lane{})
	}
}

// run ends every lane as soon as one does not pass, and returns that one as first.
func (f *fan) run(ctx context.Context, stop context.CancelCauseFunc, w *watch, in func(context.Context, runner.Lane) (runner.Result, error)) (legs []leg, first *leg) {
	legs = make([]leg, len(f.lanes))
	bad := make(chan *leg, len(legs)+1)
	var running conc.WaitGroup
	for i, lane := range f.lanes {
		follower, g := w.follow(ctx, stop), &legs[i]
		if f.sharded {
			follower.Shard = report.Shard{Index: i, Count: len(legs)}
		}
		where := runner.Lane{Number: lane.number, Tidy: lane.tidy, Watch: f.sharded, Reporter: follower}
		lane.tidy = false
		running.Go(func() {
			g.Result, g.err = in(ctx, where)
			if g.report = follower.Report(); !g.passed() {
				bad <- g
				stop(errSettled)
			}
		})
	}
	running.Wait()
	bad <- nil
	return legs, <-bad
}

// joined is the one result of all the lanes, which took as long as the slowest.
func (f *fan) joined(legs []leg, code *int) runner.Result {
	all := &facts.Exit{Code: code}
	for _, g := range legs {
		if e := g.Exit; e != nil {
			all.Sandbox, all.Millis, all.Withheld = e.Sandbox, max(all.Millis, e.Millis), all.Withheld || e.Withheld
			all.Rewrote = append(all.Rewrote, e.Rewrote...)
			f.serial, f.left = f.serial+time.Duration(e.Millis)*time.Millisecond, f.left || e.Left
			if e.Code == nil {
				all.Output = text.Lines(all.Output, e.Output)
			}
		}
	}
	slices.Sort(all.Rewrote)
	all.Rewrote = slices.Compact(all.Rewrote)
	return runner.Result{Exit: all}
}
