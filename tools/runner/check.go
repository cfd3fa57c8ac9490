package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"emend/sandbox"
	"emend/workspace/shadow"
	"emend/workspace/tree"
)

// A Check is a command that Emend itself runs: a verification check or a hook.
type Check struct {
	Command, Directory string
	// Timeout of zero means the longest that the settings allow.
	Timeout time.Duration
	// On, if not nil, is the snapshot to run it on, in place of the view.
	On    *tree.Tree
	Where Where
	// Lane, from 1, chooses a further environment in place of that. Spread, if set, runs the command in several.
	Lane   int
	Spread Spread
	// Jobs, if set, has it wait until fewer than that many such checks are running in the process.
	Jobs int
	// Tidy first takes back what earlier commands there left at ignored paths, but for caches and installs.
	Tidy bool
	// Watch has Exit.Left say whether it left any such thing itself.
	Watch bool
	// Low runs it at a low priority, where the shell can ask for that.
	Low bool
	// Terse leaves out its stderr unless it fails. It needs a POSIX shell.
	Terse bool
	// Own marks a check that the user wrote. It sees the files that rules keep from the agent.
	Own      bool
	Stdin    []byte
	Reporter Reporter // may be nil
	// Keep makes the command's changes join the draft. Otherwise they are gone before the next command.
	Keep bool
	// Host runs it in the user's folder with no sandbox and no undo, as befits the user's own hooks.
	Host bool
}

// Where chooses a check's environment. The agent's commands go on beside one that is not theirs.
type Where uint8

// The choices. Clean and Aside give way to WithAgent once that has packages which exist nowhere else.
const (
	WithAgent Where = iota
	Clean           // where no agent's command has run
	Aside           // a second such place, so that what is built of one version cannot affect another
	Apart           // the same, whatever the agent has installed
)

const outputWithheld = "[Its output is withheld, since it can read files that a rule keeps from the agent. `emend log --json` has it.]"

// Check runs a check, and passes its live output to progress.
func (r *Runner) Check(ctx context.Context, check Check, progress func(string)) (Result, error) {
	if check.Keep && (check.On != nil || check.Where != WithAgent) {
		return Result{}, errors.New("a command that does not run on the view cannot change the draft")
	}
	if check.Spread != nil {
		return r.spread(ctx, check, progress)
	}
	r, err := r.other(ctx, r.Pool(ctx, check))
	if err != nil {
		return Result{}, err
	}
	c := sandbox.Command{Line: check.Command, Directory: check.Directory, Stdin: check.Stdin, Timeout: cmp.Or(check.Timeout, r.options.MaxTimeout)}
	if check.Terse {
		c.Line = `f=$(mktemp) && exec 8>"$f" 9<"$f" && rm "$f"; (` + c.Line + "\n" + `) 2>&8 8>&- 9<&- || { code=$?; cat <&9; exit $code; }`
	}
	result, err := r.exclusively(ctx, func(ctx context.Context) (Result, error) {
		leave, err := places.enter(ctx, check.Jobs)
		if err != nil {
			return Result{}, err
		}
		defer leave()
		switch {
		case check.Host:
			return r.checkOnHost(ctx, c, check.Reporter, progress)
		case check.Keep:
			return r.runOnView(ctx, c, progress)
		}
		return r.outlast(ctx, progress, func() (Result, error) { return r.runCheck(ctx, c, check, progress) })
	})
	if r.unruled && result.Exit != nil {
		result.Text, result.Exit.Output, result.Exit.Withheld = outputWithheld, outputWithheld, true
	}
	return result, err
}

// Pool names the environment that a check would run in. That of the agent's commands is "".
func (r *Runner) Pool(ctx context.Context, check Check) (pool string) {
	switch {
	case check.Lane > 0:
		pool = filepath.Join(shadow.LanePools, strconv.Itoa(check.Lane))
	case check.Where == Apart:
		pool = shadow.ApartPool
	case check.Where == WithAgent || r.supplied(ctx):
	case check.Where == Clean:
		pool = shadow.CleanPool
	default:
		pool = shadow.ApartPool
	}
	if check.Own && r.rulesOutFiles() {
		return filepath.Join(shadow.UnruledPool, pool)
	}
	return pool
}

// supplied reports whether the agent's environment may have packages that no other has.
func (r *Runner) supplied(ctx context.Context) bool {
	info, _ := r.Info(ctx) // the check reports that
	return info.Can.OwnTools || shadow.Fetched(r.options.Cache, r.options.Session) || len(r.installedIn("")) > 0
}

// Setting names all that a check's result is known to depend on, besides its snapshot.
func (r *Runner) Setting(ctx context.Context, snapshot tree.Tree) string {
	info, _ := r.Info(ctx) // the check reports that
	return fmt.Sprint(info.Name, info.Detail, info.Openings, r.options.Settings.Setup, os.Getenv("PATH"), r.Exposed(), r.installedIn(""), shadow.Packages(snapshot))
}

func (r *Runner) checkOnHost(ctx context.Context, c sandbox.Command, reporter Reporter, progress func(string)) (Result, error) {
	run, err := r.awaitReported(ctx, c, reporter, nil, progress, r.startOnHost)
	if err != nil {
		return Result{}, err
	}
	return run.result(nil), nil
}

// rulesOutFiles reports whether the user's own checks see more of the project than the agent's commands. They do not
// once a command has installed packages, which exist only beside those commands.
func (r *Runner) rulesOutFiles() bool {
	s := r.sight()
	if len(s.Globs) == 0 || len(r.installedIn("")) > 0 {
		return false
	}
	view, err := r.view.Snapshot(r.life)
	return err == nil && shadow.RulesOut(view, s.forShadow())
}

// other returns the Runner of a pool, with the same sandbox.
func (r *Runner) other(ctx context.Context, pool string) (*Runner, error) {
	if pool == "" {
		return r, nil
	}
	if _, err := r.backend(ctx); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return nil, errClosed
	}
	if r.others[pool] == nil {
		options := r.options
		options.Cache, options.Caches = filepath.Join(options.Cache, pool), ""
		options.origin = nil // a check sees nothing of an agent's scratch folder
		other := New(r.workspace, r.view, options)
		other.forChecks, other.rules, other.unruled = true, r.rules, strings.HasPrefix(pool, shadow.UnruledPool)
		r.others[pool] = other
	}
	return r.others[pool], nil
}

// runCheck runs a command whose result must depend on the files alone.
func (r *Runner) runCheck(ctx context.Context, c sandbox.Command, check Check, progress func(string)) (Result, error) {
	view, err := r.currentView(ctx)
	if err != nil {
		return Result{}, err
	}
	for {
		err := r.isolate(ctx, *cmp.Or(check.On, &view))
		if err == nil && check.Tidy {
			err = r.tidy(ctx, *cmp.Or(check.On, &view))
		}
		if err == nil {
			err = r.env.open(ctx)
		}
		if err != nil {
			return Result{}, err
		}
		alone := r.Jobs.none()
		run, err := r.awaitReported(ctx, c, check.Reporter, r.env, progress, func(ctx, life context.Context, c sandbox.Command) (sandbox.Process, error) {
			if check.Low && r.env.box.Info().Confined {
				c.Line = "renice -n 10 -p $$ >/dev/null 2>&1; " + c.Line
			}
			return r.env.startMoved(ctx, life, c)
		})
		if err != nil {
			return Result{}, err
		}
		run.process.Kill()
		installed := len(installCommands(c)) > 0 && run.exit.OK()
		if installed {
			if _, err := r.env.keepPackages(); err != nil {
				return Result{}, err
			}
		}
		left := false
		if check.Watch && r.env.pull() == nil {
			here, _ := r.env.Tidy(true) // discard fails if either does
			there, _ := r.env.tidyThere()
			if left = here || there; !installed {
				patched, err := r.env.Unpatch(true)
				if left = left || patched; err != nil {
					return Result{}, err
				}
			}
		}
		discarded, err := r.env.discard()
		if err != nil {
			return Result{}, err
		}
		if discarded.Touched && !alone && ctx.Err() == nil {
			// There is no telling the check's own writes from those of a process beside it.
			r.env.stop("project files changed while a check ran beside it")
			progress("\n[project files changed meanwhile; running it again with background processes stopped]\n")
			continue
		}
		if installed {
			if err := r.env.AddInstalls(view, installCommands(c)...); err != nil {
				return Result{}, err
			}
		}
		result := run.result(r.env)
		result.Exit.Rewrote, result.Exit.Left = discarded.Rewrote, left
		return result, nil
	}
}

// tidy takes back what commands left at ignored paths, and ends what they left running.
func (r *Runner) tidy(ctx context.Context, snapshot tree.Tree) error {
	if r.env.installer != nil {
		if _, err := r.env.keepPackages(); err != nil {
			return err
		}
	}
	if !r.Jobs.none() {
		r.env.stop("a check must not depend on it")
		r.setWritesAside()
	}
	found, err := r.env.Tidy(false)
	if err == nil && !r.forChecks {
		var patched bool
		patched, err = r.env.Unpatch(false)
		found = found || patched
	}
	if err == nil {
		var there bool
		there, err = r.env.tidyThere()
		found = found || there
	}
	if found && r.used.Load() && !slices.Contains(r.notes, tidiedNote) {
		r.notes = append(r.notes, tidiedNote)
	}
	if err == nil {
		err = r.isolate(ctx, snapshot)
	}
	return err
}

const tidiedNote = "What commands had written to ignored paths was taken back before the checks ran, since the user will not have it."

// isolate syncs a snapshot in for a check, and stops whatever could answer for other files than these.
func (r *Runner) isolate(ctx context.Context, snapshot tree.Tree) error {
	const why = "a check had to run on files that changed after it started"
	r.setWritesAside()
	if len(r.trail) > 0 && r.Jobs.none() {
		if r.env.box.KillAll() != nil {
			r.env.stop(why)
		}
		r.forgetTrail()
		r.setWritesAside()
	}
	if err := r.env.sync(ctx, snapshot, r.sight(), false); err != nil {
		return err
	}
	version := r.env.Version()
	if r.stopJobs(why, func(j *job) bool { return j.version != version }) > 0 || r.stopDaemons(why, version) {
		return r.isolate(ctx, snapshot)
	}
	return nil
}

// stopping is told before the sandbox is closed.
func (r *Runner) stopping(reason string) {
	r.stopJobs(reason, func(*job) bool { return true })
	r.forgetTrail()
}

// A footprint is a command that ran in the sandbox, with the shadow's version when it started.
type footprint struct {
	version int
	process sandbox.Process // nil for all those that were too old to keep
}

// maxTrail bounds the commands that are held on to, and so the time that a check spends on them.
const maxTrail = 64

func (r *Runner) track(process sandbox.Process) {
	if r.trail = append(r.trail, footprint{r.env.Version(), process}); len(r.trail) > maxTrail {
		r.trail[0].process = nil
		r.trail = slices.Delete(r.trail, 1, 2)
	}
}

// forgetTrail is for when every process in the sandbox has ended. What they wrote last is still to be looked at.
func (r *Runner) forgetTrail() {
	r.trail, r.unswept = nil, r.unswept || len(r.trail) > 0
}

// stopDaemons ends what the commands that started on another version left running, and reports whether there were any.
func (r *Runner) stopDaemons(why string, version int) (found bool) {
	for len(r.trail) > 0 && r.trail[0].version != version {
		if found = true; r.trail[0].process == nil {
			r.env.stop(why)
			break
		}
		r.trail[0].process.Kill()
		r.trail = slices.Delete(r.trail, 0, 1)
	}
	return found
}
