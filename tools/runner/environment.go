package runner

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"time"

	"emend/sandbox"
	"emend/workspace"
	"emend/workspace/shadow"
	"emend/workspace/tree"
	"emend/workspace/workdir"
)

// An environment is a place where commands run on a snapshot: a shadow, and a sandbox around it. It syncs a snapshot
// in, starts a command, collects changes and names the root. It is not safe for concurrent use.
type environment struct {
	*shadow.Shadow
	options Options
	root    string
	secret  func(string) bool
	backend sandbox.Backend
	kind    shadow.Kind
	// box is nil while the sandbox is not running. stopping is told before it is closed.
	box      sandbox.Box
	stopping func(reason string)

	snapshot tree.Tree // the last one synced in
	sight    sight
	sightKey string
	// copying says that the sandbox has no overlays for attachments.
	copying bool
	// placed says that the shadow knows the system that commands run on.
	placed bool
	warned []string
	python python

	// These are for a remote sandbox. installer is a background process whose packages have yet to be kept, and strays
	// are as of the last command's start.
	installer *job
	strays    []string
	notes     []string
}

func newEnvironment(w *workspace.Workspace, o Options, backend sandbox.Backend, stopping func(string)) (*environment, error) {
	info := backend.Info()
	e := &environment{options: o, root: w.Root(), secret: w.Secret, backend: backend, stopping: stopping, copying: !info.Overlay}
	switch {
	case !info.Can.Mount:
		return e, e.lease(shadow.Unmounted)
	case info.Can.Layer:
		return e, e.lease(shadow.Layered)
	}
	return e, e.lease(shadow.Copied)
}

func (e *environment) lease(kind shadow.Kind) (err error) {
	e.kind = kind
	e.Shadow, err = shadow.Lease(shadow.Options{
		Root: e.root, Cache: e.options.Cache, Session: e.options.Session, Kind: kind, At: e.backend.Info().Can.Root,
		Guarded: e.backend.Info().Confined && runtime.GOOS != "windows", Detach: e.stop, Outside: e.outside,
		Mount: func(ctx context.Context) (*os.Root, error) {
			if err := e.open(ctx); err != nil {
				return nil, err
			}
			return e.box.(sandbox.Layered).Files()
		},
	})
	// A container's back end knows its shell once it has started one.
	if info := e.backend.Info(); err == nil && (info.System == "" || info.Shell != "" || info.Can.Foreign) {
		e.place(info)
	}
	return err
}

// outside returns where the writes of commands go that are not to the project.
func (e *environment) outside(layers string) map[string]string {
	places := map[string]string{"$" + ScratchVariable: e.options.scratch()}
	if e.backend.Info().HoldsWrites() {
		places["~"], places["/tmp"] = sandbox.Private(layers, e.backend.Info().Name)
	}
	return places
}

// sync makes commands see a snapshot, under the user's rules.
func (e *environment) sync(ctx context.Context, snapshot tree.Tree, s sight, inUse bool) error {
	if key := s.outsideKey(); key != e.sightKey {
		e.stop("what commands may see has changed")
		e.sightKey = key
	}
	e.snapshot, e.sight = snapshot, s
	e.See(s.forShadow())
	err := e.SyncIn(ctx, snapshot, inUse)
	if errors.Is(err, sandbox.ErrNoLayers) && e.kind == shadow.Layered {
		if err := errors.Join(e.Close(), e.lease(shadow.Copied)); err != nil {
			return err
		}
		return e.sync(ctx, snapshot, s, inUse)
	}
	if err != nil || e.placed {
		return err
	}
	// Only a container can say what its image is, and it needs the shadow to start.
	if err := e.open(ctx); err != nil {
		return err
	}
	if e.place(e.box.Info()); !e.box.Info().Can.Foreign {
		return nil
	}
	e.stop("")
	return e.sync(ctx, snapshot, s, inUse)
}

// place tells the shadow what system commands run on.
func (e *environment) place(info sandbox.Info) {
	if e.placed = true; info.Can.Foreign {
		e.RunOn(info.System)
	}
}

// open starts the sandbox around the shadow, unless it is running.
func (e *environment) open(ctx context.Context) error {
	if e.box != nil {
		return nil
	}
	now := time.Now()
	if err := errors.Join(os.MkdirAll(e.options.scratch(), 0o700), os.Chtimes(e.options.scratch(), now, now)); err != nil {
		return err
	}
	box, err := e.openBox(ctx)
	if err == nil && !e.copying && !box.Info().Overlay { // the kernel refused one
		if e.copying, err = true, box.Close(); err == nil {
			box, err = e.openBox(ctx)
		}
	}
	if err != nil {
		return err
	}
	e.box = box
	for _, caveat := range box.Info().Caveats {
		if !slices.Contains(e.backend.Info().Caveats, caveat) && !slices.Contains(e.warned, caveat) {
			e.warned = append(e.warned, caveat)
			e.options.Notify(caveat)
		}
	}
	return nil
}

func (e *environment) openBox(ctx context.Context) (_ sandbox.Box, err error) {
	mounts := e.Mounts()
	if e.copying {
		if mounts, err = e.CopiedMounts(ctx, e.options.Notify); err != nil {
			return nil, err
		}
	}
	linked, secrets := e.LinkedPackages()
	spec := sandbox.Spec{
		Workspace: e.root, Shadow: e.Dir(), Lower: mounts.Lower, Scratch: e.options.scratch(), Layers: e.Layers(),
		ReadOnly: mounts.ReadOnly, Writable: mounts.Writable, Removable: mounts.Removable,
		Hide: slices.Concat(e.options.Hide, e.sight.deniedOutside()), Expose: e.sight.outside, Progress: e.options.Notify,
		Stays: e.stays, Installs: e.options.installs,
		Environments: e.findPythons(), Secret: e.secret, OwnLink: e.OwnLink, Scripts: slices.DeleteFunc(slices.Clone(e.options.Scripts), e.sight.denies),
	}
	for _, dir := range linked {
		if _, err := sandbox.Exposable(dir); err == nil && !slices.ContainsFunc(spec.Hide, func(hidden string) bool { return workdir.Within(hidden, dir) }) {
			spec.Expose = append(slices.Clip(spec.Expose), dir)
		}
	}
	spec.Hide = append(spec.Hide, secrets...)
	for _, a := range mounts.Attachments {
		spec.Attachments = append(spec.Attachments, sandbox.Attachment{Source: a.Source, Target: a.Target, Upper: a.Upper})
	}
	return e.backend.Open(ctx, spec)
}

// stop closes the sandbox, and with it everything that runs there.
func (e *environment) stop(reason string) {
	if e.box == nil {
		return
	}
	e.stopping(reason)
	if err := e.box.Close(); err != nil {
		e.options.Notify("The sandbox did not close cleanly: " + err.Error())
	}
	e.box = nil
}

// start runs a command on what was last synced in. The process lives as long as life.
func (e *environment) start(ctx, life context.Context, c sandbox.Command) (sandbox.Process, error) {
	c.Line = e.movedLine(c.Line)
	return e.startMoved(ctx, life, c)
}

// startMoved is start for a line that has been through movedLine. Once it is wrapped in quotes, its words cannot be told apart.
func (e *environment) startMoved(ctx, life context.Context, c sandbox.Command) (sandbox.Process, error) {
	c.Env = append(slices.Clip(c.Env), ScratchVariable+"="+e.options.scratch())
	if e.kind != shadow.Unmounted { // a mount must not end git's search for the repository
		c.Env = append(c.Env, "GIT_DISCOVERY_ACROSS_FILESYSTEM=1")
	}
	for attempt := 0; ; attempt++ {
		err := e.open(ctx)
		// With caches of its own, the sandbox starts with nothing, so what it fetches is worth keeping.
		if err == nil && c.Network && !e.backend.Info().Can.OwnTools {
			err = e.NoteFetch()
		}
		if err == nil {
			err = e.send(ctx, c)
		}
		var process sandbox.Process
		if err == nil {
			process, err = e.box.Start(life, e.moved(e.withPython(ctx, c)))
		}
		if !errors.Is(err, sandbox.ErrClosed) || attempt > 0 {
			return process, err
		}
		if e.backend.Info().Can.Remote {
			e.options.losses.Add(1)
		}
		e.stop("the sandbox had stopped, or had to cover a new credential file")
	}
}

// collect returns what commands have changed.
func (e *environment) collect() shadow.Report {
	var report shadow.Report
	err := e.pull()
	if err == nil {
		report, err = e.SyncOut()
	}
	if err != nil {
		return shadow.Report{Refused: []string{"everything (" + err.Error() + ")"}, Lost: []string{"the project"}}
	}
	e.noteStrays(&report)
	return report
}

// discard has the next sync revert what commands have changed.
func (e *environment) discard() (shadow.Discarded, error) {
	if err := e.pull(); err != nil {
		return shadow.Discarded{}, err
	}
	return e.Discard()
}

func (e *environment) pull() error {
	if remote, ok := e.box.(sandbox.Remote); ok {
		return remote.Pull(context.Background()) // also after a cancel, so that both sides agree
	}
	return nil
}
