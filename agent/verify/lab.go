package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"emend/agent/verdict"
	"emend/agent/verify/report"
	"emend/tools/runner"
	"emend/workspace/text"
)

// A lab runs commands on snapshots, and remembers how each ended. It runs one at a time.
type lab struct {
	host Host
	job  Job
	// setting names the state of the dependencies, and builds are the steps that the others may need.
	setting string
	builds  []step
	// inner are builds inside the suite's steps, which only the other checks need to have run for them.
	inner []step
	// round and viewHash label the results.
	round    int
	viewHash string

	runs   map[runKey][]run // oldest first
	places map[string]*place
	clock  clock
	// where, if set, is the one environment that it uses, or else the lane inLane. refusal is the gate's last.
	where   runner.Where
	inLane  int
	refusal error
	// lanesWork is whether tests have passed in lanes.
	lanesWork bool
	losses    int64 // the Runner's, when places was last known to hold
}

type runKey struct {
	commandKey
	snapshot, setting string
}

// A place is what a lab knows of one environment: the snapshot that it was tidied for, and what has run there since.
type place struct {
	snapshot string
	ran      map[commandKey]bool
	// untidy means that nothing has run there yet.
	untidy bool
	// owed are the steps that were split, and so did not leave here what they left in their lanes.
	owed []step
}

func newLab(host Host, job Job) *lab {
	return &lab{host: host, job: job, runs: map[runKey][]run{}, places: map[string]*place{}, clock: clock{Limits: job.Limits}}
}

// forks returns labs that know what this one does, can run side by side, and have no total time.
func (l *lab) forks(ctx context.Context, hosts []Host) (labs []*lab) {
	var pools []string
	for i, host := range hosts {
		check := runner.Check{Where: runner.Aside, Lane: max(0, i-1)}
		if i == 1 {
			check.Where = runner.Clean
		} else if i > 1 && (!l.lanesWork && len(pools) < 2 || !l.job.Runner.HasLanes()) {
			break // the checks may need what only the agent's environment has
		}
		if pool := l.job.Runner.Pool(ctx, check); !slices.Contains(pools, pool) {
			fork := *l
			fork.host, fork.where, fork.inLane, fork.runs, fork.places = host, check.Where, check.Lane, map[runKey][]run{}, map[string]*place{}
			for key, runs := range l.runs {
				fork.runs[key] = slices.Clip(runs)
			}
			fork.clock.spent, fork.clock.TotalTime = 0, forever
			labs, pools = append(labs, &fork), append(pools, pool)
		}
	}
	return labs
}

func (l *lab) key(s step, on version) runKey { return runKey{s.key(), on.tree.Hash(), l.setting} }

// run returns how a step ends on a version, and runs it only if that is not known.
func (l *lab) run(ctx context.Context, s step, on version) run { return l.nth(ctx, s, on, 1) }

// nth is run for a step that is to have run n times.
func (l *lab) nth(ctx context.Context, s step, on version, n int) run {
	s.On, s.Round = on.name, l.round
	key := l.key(s, on)
	for len(l.runs[key]) < n {
		if r := l.perform(ctx, s, on); !r.ended() {
			return r
		}
	}
	r := l.runs[key][n-1]
	r.Check = s.Check
	return r
}

// recall returns a run of this verification or of an earlier one, and runs nothing.
func (l *lab) recall(s step, on version) (r run, ok bool) {
	key := l.key(s, on)
	if runs := l.runs[key]; len(runs) > 0 {
		r, ok = runs[0], true
	} else if r, ok = memoryOf(l.job).load(key); ok {
		r.Reused = true
	}
	r.Check, r.On = s.Check, on.name
	return r, ok
}

func (l *lab) perform(ctx context.Context, s step, on version) run {
	check := runner.Check{On: &on.tree, Where: cmp.Or(l.where, runner.Aside), Lane: l.inLane, Own: s.usersOwn(), Jobs: l.job.Limits.Jobs}
	l.lost()
	switch on.name {
	case "", verdict.OldTests, verdict.OldChecks:
		check.Where = runner.Clean
	case verdict.Baseline: // beside what was installed for the change, the old code could fail just as the new does
		check.Where = runner.Apart
	}
	r := l.built(ctx, s, on, check)
	for try := 0; l.lost() && r.ended() && r.Outcome != verdict.Passed && len(l.builds)+len(l.inner) > 0; try++ {
		if try == maxRebuilds {
			return notRun(s.Check, verdict.Unavailable, "the sandbox was lost again and again, with what was built in it")
		}
		r = l.built(ctx, s, on, check)
	}
	if check.Where == runner.Apart && r.idle() && len(l.job.Runner.Installed()) > 0 {
		check.Where = runner.Aside
		r = l.built(ctx, s, on, check)
		r.borrowed = true
	}
	l.keep(s, on, r)
	l.learnFrom(s, on, r)
	return r
}

const maxRebuilds = 2

// lost reports whether a remote sandbox has gone since it last asked. If so, the builds must run again.
func (l *lab) lost() bool {
	before := l.losses
	if l.losses = l.job.Runner.Losses(); l.losses != before {
		clear(l.places)
	}
	return l.losses != before
}

func (l *lab) keep(s step, on version, r run) {
	if key := l.key(s, on); r.ended() {
		l.runs[key] = append(l.runs[key], r)
		if s.ofSuite && !r.borrowed && (on.name == "" || on.name == verdict.Baseline || on.name == verdict.OldCode) {
			memoryOf(l.job).save(key, r)
		}
	}
}

// built runs a step after the builds before it, in a place that holds nothing of another version.
func (l *lab) built(ctx context.Context, s step, on version, check runner.Check) run {
	pool := l.job.Runner.Pool(ctx, check)
	var p *place
	p, check.Tidy = l.placeFor(pool, on)
	builds := l.builds
	if !s.ofSuite {
		builds = slices.Concat(builds, l.inner)
	}
	if i := slices.IndexFunc(builds, func(build step) bool { return build.key() == s.key() }); i >= 0 {
		builds = builds[:i]
	}
	for _, build := range builds {
		if !p.ran[build.key()] {
			r := l.execute(ctx, build, on, check, nil)
			if l.keep(build, on, r); r.Outcome == verdict.Denied || r.Outcome == verdict.Cancelled {
				delete(l.places, pool)
				return notRun(s.Check, r.Outcome, "not run, because "+r.account())
			}
			p.ran[build.key()], check.Tidy = true, false
		}
	}
	// What an agent's command leaves behind must not help the next check.
	check.Watch = s.Source == verdict.Agent || s.Source == verdict.Coder
	f := l.split(ctx, s, on, check, builds)
	r := l.execute(ctx, s, on, check, f)
	if f != nil {
		l.afterSplit(s, f, p, r)
	}
	if f != nil && f.stands {
		p.untidy = check.Tidy
		return r
	}
	if r.ended() && r.Outcome != verdict.Passed && len(p.owed) > 0 { // it may need what they leave, such as a coverage file
		check.Tidy = false
		for _, earlier := range p.owed {
			as := check
			as.Own, as.Watch = earlier.usersOwn(), false
			l.learnFrom(earlier, on, l.execute(ctx, earlier, on, as, nil))
		}
		r, p.owed = l.execute(ctx, s, on, check, nil), nil
	}
	if p.ran[s.key()] = true; r.Exit == nil || r.Exit.Left {
		delete(l.places, pool)
	}
	return r
}

// placeFor returns what is known of a pool, and whether the next command there must first tidy it for the version.
func (l *lab) placeFor(pool string, on version) (p *place, tidy bool) {
	if p = l.places[pool]; p == nil || p.snapshot != on.tree.Hash() {
		p = &place{snapshot: on.tree.Hash(), ran: map[commandKey]bool{}, untidy: true}
		l.places[pool] = p
	}
	tidy, p.untidy = p.untidy, false
	return p, tidy
}

// execute runs a step once, as one check. f, if not nil, spreads it over lanes.
func (l *lab) execute(ctx context.Context, s step, on version, check runner.Check, f *fan) run {
	s.On, s.Round, s.Again = on.name, l.round, len(l.runs[l.key(s, on)]) > 0
	limit := l.clock.limit(s)
	switch {
	case ctx.Err() != nil:
		return notRun(s.Check, verdict.Cancelled, "not run")
	case limit <= 0:
		return notRun(s.Check, verdict.TimedOut, fmt.Sprintf("not run, because the checks had used their %s", l.clock.TotalTime))
	}
	l.host.Started(s.Check)
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := &watch{lab: l, step: s, limit: limit, stop: stop, deciding: make(chan struct{}, 1), counts: map[*follower]report.Counts{}}
	w.place = report.Place{Root: l.job.Root, Directory: s.Directory, Exists: on.tree.Exists}
	whole := w.follow(running, stop)
	check.Command, check.Directory, check.Reporter, check.Timeout = s.Command, s.Directory, whole, forever
	if f != nil {
		check.Spread = f.spread(w)
	}
	result, err := l.host.Run(running, check)
	var r run
	switch {
	case err == nil && result.Exit != nil:
		// The time that a person takes to approve a check is not the check's.
		l.clock.spent += max(w.took, time.Duration(result.Exit.Millis)*time.Millisecond)
		if result.Exit.Code == nil && errors.Is(context.Cause(running), errLate) {
			result.Exit.Ended = "timeout"
		}
		found := whole.Report()
		if f != nil && f.stands {
			found = f.report
		}
		if r = judge(s, *result.Exit, censor(found, l.job.Redact, result.Exit.Withheld)); f != nil && f.stands && f.sharded {
			r.Shards, r.Serial = len(f.lanes), f.serial
		}
	case errors.Is(context.Cause(running), errLate):
		r = notRun(s.Check, verdict.TimedOut, "")
	case ctx.Err() != nil:
		r = notRun(s.Check, verdict.Cancelled, "")
	case errors.Is(err, ErrDenied):
		r = notRun(s.Check, verdict.Denied, strings.TrimPrefix(err.Error(), ErrDenied.Error()+": "))
		l.refusal = errors.New(r.account() + ": " + r.Reason)
	case err != nil:
		r = notRun(s.Check, verdict.Unavailable, err.Error())
	default:
		r = notRun(s.Check, verdict.Unavailable, text.Clip(result.Text, 300))
	}
	if r.Outcome == verdict.TimedOut {
		r.Reason = fmt.Sprintf("stopped after %s", cmp.Or(w.took, limit).Round(time.Millisecond))
		if r.executed() > 0 {
			r.Reason += ", having run " + r.Tests.String()
		}
	}
	if on.name == "" {
		r.ViewHash = l.viewHash
	}
	l.host.Finished(r.Result)
	return r
}

// forget has the next check start from a tidy place, since an agent's commands may have run there.
func (l *lab) forget() { delete(l.places, "") }

// skip stops a build that does not work, or may not run, from running again.
func (l *lab) skip(s step) {
	l.builds = slices.DeleteFunc(l.builds, func(build step) bool { return build.key() == s.key() })
}
