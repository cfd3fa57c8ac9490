// Package remote is the Box of a back end whose containers cannot see this machine's files. The project has its own
// path there, and travels through package mirror.
package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"emend/sandbox"
	"emend/sandbox/internal/mirror"
	"emend/sandbox/internal/mounts"
	"emend/sandbox/internal/scripts"
)

// A Backend opens Boxes in the containers that Start makes.
type Backend struct {
	Info     sandbox.Info
	Settings sandbox.Settings
	Image    string
	Limits   sandbox.Limits // those in force
	// Start returns a container in which these folders, and Control, are empty and writable.
	Start func(ctx context.Context, folders []string, online bool) (Host, error)
}

type box struct {
	scripts.Cells[*cell]
	backend Backend
	spec    sandbox.Spec
	// unsent holds the paths in the project at which a local Box would have mounts.
	unsent map[string]bool

	moving           sync.Mutex
	shell            *mirror.Shell
	project, reports *mirror.Mirror
	kept             packages
	keptAt           string // the file to which Keep saves them
}

// Open returns a Box that is a sandbox.Remote, and already holds the shadow.
func (b Backend) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	archive, keptAt, err := b.installed(ctx, spec)
	if err != nil {
		return nil, err
	}
	kept := packages{archive: archive}
	x, err := b.open(ctx, spec, false)
	if err != nil {
		kept.close()
		return nil, err
	}
	x.kept, x.keptAt = kept, keptAt
	err = x.move(func() (err error) {
		if err = x.unpack(ctx); err == nil {
			kept, err = x.survey(ctx)
		}
		if err == nil {
			x.kept = kept
		}
		return err
	})
	if err == nil {
		err = x.Push(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, x.Close())
	}
	return x, nil
}

func (b Backend) open(ctx context.Context, spec sandbox.Spec, online bool) (*box, error) {
	folders := slices.DeleteFunc([]string{home, "/tmp", "/var/tmp", spec.Workspace, spec.Scratch}, func(dir string) bool { return dir == "" })
	slices.Sort(folders)
	host, err := b.Start(ctx, slices.Compact(folders), online)
	if err != nil {
		return nil, err
	}
	x := &box{backend: b, spec: spec, unsent: unsent(spec)}
	if x.Main, err = keep(ctx, host); err != nil {
		return nil, err
	}
	if x.shell, err = mirror.Connect(ctx, host.Dial); err != nil {
		return nil, errors.Join(err, x.Main.Remove())
	}
	x.backend.Info.Shell = x.Main.shell
	x.project = mirror.New(x.shell, spec.Shadow, spec.Workspace, x.stays)
	x.reports = mirror.New(x.shell, spec.Scratch, spec.Scratch, func(rel string, _ bool) bool {
		return rel != sandbox.Reports && !strings.HasPrefix(rel, sandbox.Reports+"/")
	})
	go func() {
		<-x.Main.Dead
		x.shell.Close()
	}()
	return x, nil
}

func unsent(spec sandbox.Spec) map[string]bool {
	paths, found := slices.Clone(spec.Hide), map[string]bool{}
	for _, a := range spec.Attachments {
		paths = append(paths, a.Target)
	}
	for _, m := range slices.Concat(spec.ReadOnly, spec.Writable) {
		paths = append(paths, m.Target)
	}
	for _, name := range paths {
		if rel, inside := strings.CutPrefix(name, spec.Workspace+"/"); inside {
			found[rel] = true
		}
	}
	return found
}

// stays picks what each side keeps to itself.
func (x *box) stays(rel string, folder bool) bool {
	return ownToEachSide(rel) || x.unsent[rel] || x.spec.Stays != nil && x.spec.Stays(rel, folder)
}

// ownToEachSide picks history, which may hold any file that ever was, and Python's caches, which go by files' times.
func ownToEachSide(rel string) bool {
	return strings.EqualFold(path.Base(rel), ".git") || path.Base(rel) == "__pycache__"
}

func (x *box) Info() sandbox.Info { return x.backend.Info }
func (x *box) Root() string       { return x.spec.Workspace }

func (x *box) Hides(name string) bool {
	if _, err := os.Stat(name); err != nil || !filepath.IsAbs(name) {
		return false
	}
	rel, inside := strings.CutPrefix(name, x.spec.Workspace+"/")
	if !inside {
		return !mounts.Within(x.spec.Workspace, name) && !mounts.Within(x.spec.Scratch, name) && !mounts.Within(name, x.spec.Scratch) &&
			!slices.ContainsFunc(mounts.ImageFolders, func(dir string) bool { return mounts.Within(name, dir) })
	}
	info, err := os.Lstat(filepath.Join(x.spec.Shadow, rel))
	return err != nil || x.stays(rel, info.IsDir())
}

func (x *box) Push(ctx context.Context) error {
	return x.move(func() error {
		if err := x.project.Push(ctx); err != nil || !x.hasScratch() {
			return err
		}
		return x.reports.Push(ctx)
	})
}

func (x *box) Pull(ctx context.Context) error {
	return x.move(func() error { return x.project.Pull(ctx) })
}

func (x *box) hasScratch() bool {
	_, err := os.Stat(x.spec.Scratch)
	return err == nil
}

// pullReports brings back the reports, if somebody here is waiting for any.
func (x *box) pullReports() error {
	if _, err := os.Stat(filepath.Join(x.spec.Scratch, sandbox.Reports)); err != nil || x.spec.Scratch == "" {
		return nil
	}
	return x.move(func() error { return x.reports.Pull(context.Background()) })
}

// move runs a transfer. If that fails, nobody knows what the far side holds, so the container is given up.
func (x *box) move(transfer func() error) error {
	x.moving.Lock()
	defer x.moving.Unlock()
	if !x.Open() {
		return sandbox.ErrClosed
	}
	if err := transfer(); err != nil {
		x.Main.hangUp()
		return fmt.Errorf("%w: %w", sandbox.ErrClosed, err)
	}
	return nil
}

func (x *box) Close() error {
	return x.Remove(func() error {
		x.moving.Lock()
		defer x.moving.Unlock()
		x.kept.close()
		return nil
	})
}
