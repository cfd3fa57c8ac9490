package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/client"

	"emend/sandbox"
	"emend/sandbox/internal/credentials"
	"emend/sandbox/internal/mounts"
	"emend/sandbox/internal/scripts"
)

type box struct {
	scripts.Cells[*cell]
	backend *backend
	engine  *client.Client
	info    sandbox.Info
	root    string
	layout  *mounts.Plan
	guard   *credentials.Guard
	plan    blueprint
	release func()
}

func (b *backend) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	if b.distant.Load() == nil {
		box, err := b.openLocal(ctx, spec)
		if err == nil {
			return box, nil
		}
		if err := b.goRemote(ctx, err); err != nil {
			return nil, err
		}
		if spec.Progress != nil {
			spec.Progress(remoteCaveat)
		}
	}
	return b.openRemote(ctx, spec)
}

func (b *backend) openLocal(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	engine, err := b.endpoint.connect()
	if err != nil {
		return nil, err
	}
	x := &box{backend: b, engine: engine, info: b.info, root: inside(spec.Workspace)}
	if x.release, err = mounts.Lock(ctx, spec); err == nil {
		if err = x.open(ctx, spec); err != nil {
			x.release()
		}
	}
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return x, nil
}

func (x *box) open(ctx context.Context, spec sandbox.Spec) error {
	if err := x.backend.ensureImage(ctx, x.engine, spec.Progress); err != nil {
		return err
	}
	reap(ctx, x.engine, mounts.LockFile(spec.Layers))
	var err error
	if x.info, err = x.backend.trusted(ctx, x.engine, spec.Layers); err != nil {
		return err
	}
	err = x.startMain(ctx, spec)
	if err != nil && ctx.Err() == nil && x.info.Overlay && len(spec.Attachments) > 0 {
		x.info.Overlay = false
		x.info.Caveats = append(slices.Clone(x.info.Caveats), noOverlayCaveat)
		err = x.startMain(ctx, spec)
	}
	return err
}

func (x *box) startMain(ctx context.Context, spec sandbox.Spec) error {
	plan, guard, err := x.backend.layout(ctx, spec, x.info.Overlay)
	if err != nil {
		return err
	}
	x.layout, x.guard = plan, guard
	x.plan = blueprint{network: cmp.Or(x.backend.settings.Network, network.NetworkNone), labels: labels(mounts.LockFile(spec.Layers))}
	for _, m := range plan.Mounts {
		next := translate(m, x.plan.labels)
		next.ReadOnly = next.ReadOnly || m.Kind == mounts.Empty && plan.Sealed(m)
		// The engine refuses two mounts on one target.
		x.plan.mounts = append(slices.DeleteFunc(x.plan.mounts, func(o mount.Mount) bool { return o.Target == next.Target }), next)
	}
	x.Main, err = x.backend.start(ctx, x.engine, x.plan)
	return err
}

func translate(m mounts.Mount, labels map[string]string) mount.Mount {
	target := inside(m.Target)
	switch m.Kind {
	case mounts.Empty:
		return mount.Mount{Type: mount.TypeTmpfs, Target: target}
	case mounts.Overlay:
		escape := strings.NewReplacer(`\`, `\\`, ",", `\,`, ":", `\:`).Replace
		options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", escape(m.Source), escape(m.Upper()), escape(m.Work()))
		// A volume with no name is removed with its container.
		return mount.Mount{Type: mount.TypeVolume, Target: target, VolumeOptions: &mount.VolumeOptions{
			NoCopy: true, Labels: labels,
			DriverConfig: &mount.Driver{Name: "local", Options: map[string]string{"type": "overlay", "device": "overlay", "o": options}},
		}}
	}
	// A mount inside a read-only folder would otherwise come along, and be writable.
	return mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: target, ReadOnly: m.Kind == mounts.ReadOnly, BindOptions: &mount.BindOptions{NonRecursive: true}}
}

// inside is a path as a container sees it: the same, except that C:\a becomes /c/a.
func inside(path string) string {
	drive := filepath.VolumeName(path)
	if drive == "" {
		return filepath.ToSlash(path)
	}
	return "/" + strings.ToLower(strings.Trim(filepath.ToSlash(drive), "/:")) + filepath.ToSlash(path[len(drive):])
}

func (x *box) Info() sandbox.Info { return x.info }
func (x *box) Root() string       { return x.root }

func (x *box) Hides(path string) bool { return x.layout.Hides(path, mounts.ImageFolders...) }

// startOnline starts the container with the network. It mounts the main one's volumes by name, so that each overlay is
// still mounted only once.
func (x *box) startOnline(ctx context.Context) (*cell, error) {
	main, err := x.engine.ContainerInspect(ctx, x.Main.id)
	if err != nil {
		return nil, err
	}
	plan := blueprint{network: network.NetworkBridge, labels: x.plan.labels, mounts: slices.Clone(x.plan.mounts)}
	for _, point := range main.Mounts {
		if i := slices.IndexFunc(plan.mounts, func(m mount.Mount) bool { return m.Target == point.Destination }); i >= 0 && point.Type == mount.TypeVolume {
			plan.mounts[i].Source = point.Name
		}
	}
	c, err := x.backend.start(ctx, x.engine, plan)
	if err != nil {
		return nil, err
	}
	if name := x.plan.network; name != network.NetworkNone && name != plan.network {
		if err := x.engine.NetworkConnect(ctx, name, c.id, nil); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot join the Docker network %q: %w", name, err), c.Remove())
		}
	}
	return c, nil
}

func (x *box) Close() error {
	return x.Remove(func() error {
		defer x.release()
		return x.engine.Close()
	})
}
