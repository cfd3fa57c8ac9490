// Package runner runs a session's commands and checks in sandboxed environments, and merges what they change into the
// draft. It asks nobody's permission: its caller has.
package runner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"emend/sandbox"
	"emend/sandbox/auto"
	"emend/workspace"
	"emend/workspace/shadow"
	"emend/workspace/text"
	"emend/workspace/tree"
)

// Options configure a Runner.
type Options struct {
	Session string
	// Cache is the workspace's own cache folder. Caches, if set, holds that of every workspace, and old shadows are
	// reclaimed throughout it.
	Cache, Caches string
	// Hide lists Emend's own folders, which sandboxed commands must not see.
	Hide []string
	// Sandbox names a back end, unless Backend is one. Settings.Drop must name the variables that hold Emend's keys.
	Sandbox  string
	Backend  sandbox.Backend
	Settings sandbox.Settings
	// Exclude names further variables to keep from commands in the shadow. Host commands still get them.
	Exclude []string
	// Expose holds the paths that commands see although they look secret or lie outside the project.
	Expose []string
	// Scripts are folders of the user's scripts, such as skills, that commands may run.
	Scripts []string
	// Timeout applies unless the model asks for another, up to MaxTimeout. They default to 60 s and 600 s.
	Timeout, MaxTimeout time.Duration
	// Notify, if set, is told of slow work and of warnings.
	Notify func(string)

	origin *Options // of the Runner that this one is a fork of
	forked time.Time
	rival  string // the name of the attempt in a race that it works for
	// These are shared by all the Runners that come of this one.
	installs string
	losses   *atomic.Int64
}

func (o Options) scratch() string {
	return filepath.Join(shadow.Scratch(o.first().Cache, o.first().Session), o.rival)
}

// A Runner runs one session's commands. It is safe for concurrent use, and runs one foreground command at a time.
type Runner struct {
	Jobs Jobs

	workspace *workspace.Workspace
	view      *workspace.View
	options   Options
	life      context.Context
	end       context.CancelFunc
	chores    sync.WaitGroup
	warm      sync.Once

	// rules is shared with the runners in others. An unruled one holds to none of them.
	rules   *atomic.Pointer[Rules]
	unruled bool
	// forChecks marks those runners, where no agent's command runs.
	forChecks bool
	// used says that a model's command or a hook has run in the shadow.
	used atomic.Bool

	mu     sync.Mutex
	others map[string]*Runner // by the folder of their pool

	// busy is held to use the fields below it. It is a channel so that waiting for it can be cancelled.
	busy    chan struct{}
	env     *environment
	hostBox sandbox.Box
	merger  merger
	// trail holds the commands that may have left a daemon in the sandbox, oldest first.
	trail []footprint
	// setAside holds what background processes wrote before a check, until a call can report it.
	setAside []shadow.Report
	// unswept says that a background process may have written since the shadow was last looked at.
	unswept    bool
	unreported merge
	// notes wait for the model's next result, and pythons are those that it has had of Python environments.
	notes, pythons []string
}

// New returns a Runner, which starts nothing until it is needed.
func New(w *workspace.Workspace, v *workspace.View, o Options) *Runner {
	if o.installs == "" {
		o.installs, o.losses = shadow.Setup(o.Cache), new(atomic.Int64)
	}
	o.MaxTimeout = cmp.Or(o.MaxTimeout, max(600*time.Second, o.Timeout))
	o.Timeout = min(cmp.Or(o.Timeout, 60*time.Second), o.MaxTimeout)
	if o.Notify == nil {
		o.Notify = func(string) {}
	}
	if resolved, err := filepath.EvalSymlinks(o.Cache); err == nil {
		o.Cache = resolved
	}
	r := &Runner{workspace: w, view: v, options: o, busy: make(chan struct{}, 1), others: map[string]*Runner{}, rules: new(atomic.Pointer[Rules])}
	r.merger = merger{Leftovers: r.Leftovers(), notify: o.Notify, loose: newLooseEnds()}
	r.See(Rules{})
	r.life, r.end = context.WithCancel(context.Background())
	return r
}

// ScratchVariable names the scratch folder to commands, and at the start of a path to the file tools.
const ScratchVariable = "SCRATCH"

// Scratch returns the session's folder for work that is no part of the project. The first command creates it.
func (r *Runner) Scratch() string { return r.options.scratch() }

// Runs returns the folder in which the workspace's results of checks may be kept.
func (r *Runner) Runs() string { return shadow.Runs(r.options.first().Cache) }

// Timeouts returns how long a command may take unless it asks, and if it does.
func (r *Runner) Timeouts() (usual, most time.Duration) {
	return r.options.Timeout, r.options.MaxTimeout
}

// Info says which sandbox is in force.
func (r *Runner) Info(ctx context.Context) (sandbox.Info, error) {
	backend, err := r.backend(ctx)
	if err != nil {
		return sandbox.Info{}, err
	}
	return backend.Info(), nil
}

// backend keeps its first choice for the Runner's life, so that a command runs where it was approved to.
func (r *Runner) backend(ctx context.Context) (sandbox.Backend, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.options.Backend == nil {
		settings := r.options.Settings
		settings.Drop = slices.Concat(settings.Drop, r.options.Exclude)
		chosen, err := auto.Choose(ctx, r.options.Sandbox, settings)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		r.options.Backend = chosen
	}
	return r.options.Backend, nil
}

// Warm is for before an edit. It notes which hunks are older than the turn, and builds the shadow and starts the
// sandbox in the background. The first command reports any failure.
func (r *Runner) Warm() {
	_, _ = r.merger.watch()
	r.warm.Do(func() {
		r.chores.Go(func() {
			if ctx, release, err := r.acquire(r.life); err == nil {
				defer release()
				if r.env == nil && r.syncView(ctx) == nil {
					_ = r.env.open(ctx)
				}
			}
		})
	})
}

// syncView makes the environment hold the view.
func (r *Runner) syncView(ctx context.Context) error {
	view, err := r.currentView(ctx)
	if err != nil {
		return err
	}
	return r.env.sync(ctx, view, r.sight(), !r.Jobs.none())
}

// currentView returns a snapshot of the view, having dropped the dependencies that it no longer asks for.
func (r *Runner) currentView(ctx context.Context) (view tree.Tree, err error) {
	if r.env == nil {
		backend, err := r.backend(ctx)
		if err != nil {
			return view, err
		}
		env, err := newEnvironment(r.workspace, r.options, backend, r.stopping)
		if err != nil {
			return view, err
		}
		r.env = env
		r.chores.Go(r.reclaim)
	}
	if view, err = r.view.Snapshot(ctx); err != nil {
		return view, err
	}
	return view, r.env.DropRejected(view)
}

// reclaim leaves whatever it cannot delete for the next time.
func (r *Runner) reclaim() {
	caches := []string{r.options.Cache}
	entries, _ := os.ReadDir(r.options.Caches)
	for _, entry := range entries {
		caches = append(caches, filepath.Join(r.options.Caches, entry.Name()))
	}
	for i, cache := range caches {
		if i == 0 || r.life.Err() == nil {
			_ = shadow.Reclaim(cache)
		}
	}
}

// Installed returns the install commands whose dependencies exist only in the sandbox.
func (r *Runner) Installed() []string {
	return append(r.installedIn(""), r.installedIn(shadow.CleanPool)...)
}

func (r *Runner) installedIn(pool string) []string {
	view, err := r.view.Tree()
	if err != nil {
		return nil // and no command can run on this view either
	}
	return shadow.Installed(filepath.Join(r.options.Cache, pool), r.options.Session, view)
}

// Close ends every process, and gives the shadow back to the pool.
func (r *Runner) Close() error {
	r.end()
	r.warm.Do(func() {})
	r.busy <- struct{}{}
	r.mu.Lock()
	others := slices.Collect(maps.Values(r.others))
	r.mu.Unlock()
	var errs []error
	for _, other := range others {
		errs = append(errs, other.Close())
	}
	if r.hostBox != nil {
		errs = append(errs, r.hostBox.Close())
	}
	if e := r.env; e != nil {
		if e.box != nil {
			_ = e.box.KillAll() // it fails only if they are dead
		}
		var last merge
		if r.gather(&last); len(last.joined) > 0 {
			r.options.Notify(listed("What background processes wrote last joined the draft", last.joined))
		}
		r.merger.tellDropped()
		r.merger.forgetDeleted(e)
		if e.box != nil {
			errs = append(errs, e.box.Close())
		}
		errs = append(errs, e.Close())
	}
	r.env, r.hostBox = nil, nil
	<-r.busy
	r.chores.Wait()
	if origin := r.options.origin; origin != nil {
		errs = append(errs, shadow.ReclaimForks(origin.Cache))
	}
	return errors.Join(errs...)
}

var errClosed = errors.New("the session is closed")

// acquire waits for the commands before it. The context that it returns also ends when the Runner is closed.
func (r *Runner) acquire(ctx context.Context) (context.Context, func(), error) {
	select {
	case r.busy <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	if r.life.Err() != nil {
		<-r.busy
		return nil, nil, errClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(r.life, cancel)
	return ctx, func() { stop(); cancel(); <-r.busy }, nil
}

func (r *Runner) exclusively(ctx context.Context, run func(context.Context) (Result, error)) (Result, error) {
	ctx, release, err := r.acquire(ctx)
	if err != nil {
		return Result{}, err
	}
	defer release()
	return run(ctx)
}

// forModel is exclusively for a call whose result the model reads, and so learns what has happened in between.
func (r *Runner) forModel(ctx context.Context, run func(context.Context) (Result, error)) (Result, error) {
	return r.exclusively(ctx, func(ctx context.Context) (Result, error) {
		result, err := run(ctx)
		if err == nil {
			if r.env != nil {
				r.notes, r.env.notes = slices.Concat(r.notes, r.env.Notes(), r.env.notes), nil
			}
			result.Text, r.notes = text.Lines(result.Text, text.Lines(r.notes...)), nil
		}
		return result, err
	})
}
