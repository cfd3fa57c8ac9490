//go:build unix

// Package relocated is what the back ends share that confine commands without mounting anything. Commands run at the
// shadow's own path, under rules on the machine's real paths, which deny the project's.
package relocated

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"emend/sandbox"
	"emend/sandbox/internal/layout"
	"emend/sandbox/internal/mounts"
	"emend/sandbox/internal/supervised"
)

// A Place is the folders of one Box.
type Place struct {
	Rules []mounts.Rule

	layout *layout.Layout
	stores *stores
	env    map[bool][]string // by whether a command has the network
}

// Open readies the folders, and has launch start a supervisor whose commands are held to them.
func Open(ctx context.Context, spec sandbox.Spec, o layout.Options, launch func(*Place) (*supervised.Box, error)) (*Box, error) {
	release, err := mounts.Lock(ctx, spec)
	if err != nil {
		return nil, err
	}
	p, tmp, err := prepare(ctx, spec, o)
	var inner *supervised.Box
	if err == nil {
		inner, err = launch(p)
	}
	if err != nil {
		_ = sandbox.RemoveAll(tmp)
		release()
		return nil, err
	}
	go func() {
		<-inner.Gone()
		release()
	}()
	return &Box{inner, p, tmp}, nil
}

func prepare(ctx context.Context, spec sandbox.Spec, o layout.Options) (p *Place, tmp string, err error) {
	_, link := sandbox.Private(spec.Layers, o.Name)
	if err := sandbox.RemoveAll(link); err != nil { // of an Emend that was killed
		return nil, "", err
	}
	spec.Attachments, spec.ReadOnly, spec.Writable = nil, inPlace(spec.ReadOnly), inPlace(spec.Writable)
	o.Overlay, o.Unmounted = func(string) bool { return false }, true
	l, err := layout.New(ctx, spec, o)
	if err != nil {
		return nil, "", err
	}
	// It is apart from the layers, since a socket's path may have only about 100 bytes. macOS's TMPDIR takes half of them.
	if runtime.GOOS == "darwin" {
		tmp = "/tmp"
	}
	if tmp, err = os.MkdirTemp(tmp, "emend-"); err != nil {
		return nil, "", err
	}
	resolved, err := filepath.EvalSymlinks(tmp)
	if _, link = sandbox.Private(spec.Layers, o.Name); err != nil {
		return nil, tmp, err
	}
	p = &Place{layout: l, stores: newStores(l, spec.Shadow), env: map[bool][]string{}}
	standIns := l.Plan.StandIns(resolved)
	p.stores.find(l.Home, standIns)
	var lending, lent []string
	if p.stores.needs("go.mod") {
		lending, lent = lendGoBuilds(l, standIns.Path(l.Home.Path("$GOCACHE")))
	}
	for _, network := range []bool{false, true} {
		p.env[network] = append(variables(l, standIns, spec, resolved, network), lending...)
	}
	root, err := standIns.Finish()
	inherited, failure := inherit(l, spec)
	for _, path := range slices.Concat(inherited, sought(spec), lent, []string{root}) {
		l.Plan.Add(mounts.Mount{Source: path, Target: path})
	}
	p.Rules = l.Plan.Rules(append(slices.Clone(spec.Hide), spec.Layers)...)
	return p, tmp, errors.Join(err, failure, os.Symlink(resolved, link))
}

func inPlace(all []sandbox.Mount) (moved []sandbox.Mount) {
	for _, m := range all {
		moved = append(moved, sandbox.Mount{Source: m.Source, Target: m.Source})
	}
	return moved
}

// Has reports whether the project has a file of this name near its top.
func (p *Place) Has(name string) bool { return p.stores.needs(name) }

// Environ returns a command's variables.
func (p *Place) Environ(network bool) []string {
	return slices.Concat(p.env[network], p.stores.environ(network))
}

// Box implements sandbox.Box.
type Box struct {
	*supervised.Box
	place *Place
	tmp   string
}

// Hides implements sandbox.Box.
func (b *Box) Hides(path string) bool { return b.place.layout.Plan.Hides(path, "/proc", "/dev") }

// Start implements sandbox.Box.
func (b *Box) Start(ctx context.Context, c sandbox.Command) (sandbox.Process, error) {
	if b.place.layout.Guard.Outdated() {
		return nil, errors.Join(sandbox.ErrClosed, b.Close()) // only new rules can deny it
	}
	return b.Box.Start(ctx, c)
}

// Close implements sandbox.Box.
func (b *Box) Close() error { return errors.Join(b.Box.Close(), sandbox.RemoveAll(b.tmp)) }
