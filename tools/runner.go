package tools

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"emend/sandbox"
	"emend/sandbox/auto"
	"emend/sandbox/host"
	"emend/workspace"
	"emend/workspace/search"
	"emend/workspace/shadow"
)

// RunnerOptions configure a Runner.
type RunnerOptions struct {
	Session string
	// Cache is the workspace's own cache folder. Caches, if set, holds that of every workspace, and old shadows are
	// reclaimed throughout it.
	Cache, Caches string
	// Hide lists Emend's own folders, which sandboxed commands must not see.
	Hide []string
	// Sandbox is auto, native, docker or none. Settings.Drop must name the variables that hold Emend's keys.
	Sandbox  string
	Settings sandbox.Settings
	// Exclude names further variables to keep from commands in the shadow. Host commands still get them.
	Exclude []string
	// Timeout applies unless the model asks for another, up to MaxTimeout. They default to 60 s and 600 s.
	Timeout, MaxTimeout time.Duration
	// Notify, if set, is told of slow work and of warnings.
	Notify func(string)
}

// A Runner runs one session's commands. It is safe for concurrent use, and runs one foreground command at a time.
type Runner struct {
	workspace *workspace.Workspace
	view      *workspace.View
	options   RunnerOptions
	life      context.Context
	end       context.CancelFunc
	chores    sync.WaitGroup
	warm      sync.Once

	choosing sync.Mutex
	chosen   sandbox.Backend

	// turn is held to use the fields below it.
	turn         chan struct{}
	shadow       *shadow.Shadow
	unmounted    bool
	box, hostBox sandbox.Box
	// used says that the box has run a command that may have left a daemon behind.
	used bool
	// setAside holds what background processes wrote before a check, until a call can report it.
	setAside []shadow.Report
	// unswept says that a background process may have written since the shadow was last looked at.
	unswept       bool
	unreported    merge
	notes, warned []string

	mu      sync.Mutex
	jobs    []*job
	lastJob int
	apart   *Runner
}

// NewRunner returns a Runner, which starts nothing until it is needed.
func NewRunner(w *workspace.Workspace, v *workspace.View, o RunnerOptions) *Runner {
	o.MaxTimeout = cmp.Or(o.MaxTimeout, max(600*time.Second, o.Timeout))
	o.Timeout = min(cmp.Or(o.Timeout, 60*time.Second), o.MaxTimeout)
	if o.Notify == nil {
		o.Notify = func(string) {}
	}
	if resolved, err := filepath.EvalSymlinks(o.Cache); err == nil {
		o.Cache = resolved
	}
	r := &Runner{workspace: w, view: v, options: o, turn: make(chan struct{}, 1)}
	r.life, r.end = context.WithCancel(context.Background())
	return r
}

// Tools returns run_command and process.
func (r *Runner) Tools() []Tool { return []Tool{r.commandTool(), r.processTool()} }

// Scratch returns the session's folder for work that is no part of the project. The first command creates it.
func (r *Runner) Scratch() string { return shadow.Scratch(r.options.Cache, r.options.Session) }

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
	r.choosing.Lock()
	defer r.choosing.Unlock()
	if r.chosen == nil {
		settings := r.options.Settings
		settings.Drop = slices.Concat(settings.Drop, r.options.Exclude)
		chosen, err := auto.Choose(ctx, r.options.Sandbox, settings)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		r.chosen = chosen
	}
	return r.chosen, nil
}

// Warm builds the shadow and starts the sandbox in the background. The first command reports any failure.
func (r *Runner) Warm() {
	r.warm.Do(func() {
		r.chores.Go(func() {
			if ctx, release, err := r.acquire(r.life); err == nil {
				defer release()
				if r.shadow == nil && r.syncView(ctx) == nil {
					_ = r.open(ctx)
				}
			}
		})
	})
}

// Installed returns the install commands whose dependencies exist only in the sandbox.
func (r *Runner) Installed() []string {
	overlay, err := r.view.Overlay()
	if err != nil {
		return nil // and no command can run on this view either
	}
	return shadow.Installed(r.shadowOptions(), overlay)
}

// Close ends every process, and gives the shadow back to the pool.
func (r *Runner) Close() error {
	r.end()
	r.warm.Do(func() {})
	r.turn <- struct{}{}
	var errs []error
	r.mu.Lock()
	apart := r.apart
	r.mu.Unlock()
	if apart != nil {
		errs = append(errs, apart.Close())
	}
	for _, box := range []sandbox.Box{r.box, r.hostBox} {
		if box != nil {
			errs = append(errs, box.Close())
		}
	}
	if r.shadow != nil {
		errs = append(errs, r.shadow.Close())
	}
	r.box, r.hostBox, r.shadow = nil, nil, nil
	<-r.turn
	r.chores.Wait()
	return errors.Join(errs...)
}

var errRunnerClosed = errors.New("the session is closed")

// acquire waits for the turn. The context that it returns also ends when the Runner is closed.
func (r *Runner) acquire(ctx context.Context) (context.Context, func(), error) {
	select {
	case r.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	if r.life.Err() != nil {
		<-r.turn
		return nil, nil, errRunnerClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(r.life, cancel)
	return ctx, func() { stop(); cancel(); <-r.turn }, nil
}

func (r *Runner) shadowOptions() shadow.Options {
	return shadow.Options{
		Root: r.workspace.Root(), Cache: r.options.Cache, Session: r.options.Session,
		Secret: r.workspace.Secret, Detach: r.detach,
	}
}

func (r *Runner) lease(ctx context.Context) (err error) {
	if r.shadow != nil {
		return nil
	}
	options := r.shadowOptions()
	// A host command needs a shadow, for undo, even where the sandbox that was asked for cannot start.
	if info, err := r.Info(ctx); err == nil {
		options.Unmounted = info.Name == sandbox.None
	}
	if r.shadow, err = shadow.Lease(options); err != nil {
		return err
	}
	r.unmounted = options.Unmounted
	r.chores.Go(r.reclaim)
	return nil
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
			_ = shadow.Reclaim(filepath.Join(cache, apartFolder))
		}
	}
}

// syncView makes the shadow hold the view.
func (r *Runner) syncView(ctx context.Context) error {
	overlay, err := r.currentView(ctx)
	if err != nil {
		return err
	}
	return r.shadow.SyncIn(ctx, overlay, !r.Alone())
}

// currentView returns the view's overlay, having dropped the dependencies that it no longer asks for.
func (r *Runner) currentView(ctx context.Context) (search.Overlay, error) {
	if err := r.lease(ctx); err != nil {
		return nil, err
	}
	overlay, err := r.view.Overlay()
	if err != nil {
		return nil, err
	}
	return overlay, r.shadow.DropRejected(overlay)
}

// open starts the sandbox around the shadow, unless it is running.
func (r *Runner) open(ctx context.Context) error {
	if r.box != nil {
		return nil
	}
	backend, err := r.backend(ctx)
	if err != nil {
		return err
	}
	if r.unmounted != (backend.Info().Name == sandbox.None) {
		// The shadow was leased for a host command, before any sandbox could be chosen.
		err, r.shadow = r.shadow.Close(), nil
		if err := cmp.Or(err, r.syncView(ctx)); err != nil {
			return err
		}
	}
	now := time.Now()
	if err := errors.Join(os.MkdirAll(r.Scratch(), 0o700), os.Chtimes(r.Scratch(), now, now)); err != nil {
		return err
	}
	spec := sandbox.Spec{
		Workspace: r.workspace.Root(), Shadow: r.shadow.Dir(), Scratch: r.Scratch(), Layers: r.shadow.Layers(),
		Hide: r.options.Hide, Progress: r.options.Notify,
	}
	mounts := r.shadow.Mounts()
	for _, a := range mounts.Attachments {
		spec.Attachments = append(spec.Attachments, sandbox.Attachment{Source: a.Path, Target: a.Path, Upper: a.Upper})
	}
	for _, m := range mounts.ReadOnly {
		spec.ReadOnly = append(spec.ReadOnly, sandbox.Mount(m))
	}
	box, err := backend.Open(ctx, spec)
	if err != nil {
		return err
	}
	r.box = box
	for _, caveat := range box.Info().Caveats {
		if !slices.Contains(backend.Info().Caveats, caveat) && !slices.Contains(r.warned, caveat) {
			r.warned = append(r.warned, caveat)
			r.options.Notify(caveat)
		}
	}
	return nil
}

// detach closes the sandbox, and with it everything that runs there.
func (r *Runner) detach(reason string) {
	if r.box == nil {
		return
	}
	r.stopJobs(reason, func(*job) bool { return true })
	if err := r.box.Close(); err != nil {
		r.options.Notify("The sandbox did not close cleanly: " + err.Error())
	}
	r.box, r.used = nil, false
}

// start runs a command in the shadow as it is. The process lives as long as life.
func (r *Runner) start(ctx, life context.Context, c sandbox.Command) (sandbox.Process, error) {
	for attempt := 0; ; attempt++ {
		if err := r.open(ctx); err != nil {
			return nil, err
		}
		// A container has none of the user's package caches, so what it fetches is worth keeping.
		if c.Network && r.chosen.Info().Name != sandbox.Docker {
			if err := r.shadow.NoteFetch(); err != nil {
				return nil, err
			}
		}
		process, err := r.box.Start(life, c)
		if !errors.Is(err, sandbox.ErrClosed) || attempt > 0 {
			return process, err
		}
		r.detach("the sandbox had stopped")
	}
}

// startOnHost runs a command in the user's own folder.
func (r *Runner) startOnHost(ctx, life context.Context, c sandbox.Command) (process sandbox.Process, err error) {
	for attempt := 0; ; attempt++ {
		if r.hostBox == nil {
			root := r.workspace.Root()
			box, err := host.New(sandbox.Settings{Drop: r.options.Settings.Drop}).Open(ctx, sandbox.Spec{Workspace: root, Shadow: root})
			if err != nil {
				return nil, err
			}
			r.hostBox = box
		}
		if process, err = r.hostBox.Start(life, c); !errors.Is(err, sandbox.ErrClosed) || attempt > 0 {
			return process, err
		}
		_ = r.hostBox.Close() // it has already died
		r.hostBox = nil
	}
}
