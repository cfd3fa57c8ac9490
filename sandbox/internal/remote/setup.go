package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"emend/sandbox"
)

// manifestNames match the files that say which packages a project needs.
var manifestNames = strings.Fields(`package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml bun.lock bun.lockb
	go.mod go.sum go.work go.work.sum Cargo.toml Cargo.lock pyproject.toml uv.lock poetry.lock Pipfile Pipfile.lock requirements*.txt constraints*.txt
	Gemfile Gemfile.lock composer.json composer.lock pom.xml *.gradle *.gradle.kts gradle.lockfile *.csproj packages.lock.json mix.exs mix.lock`)

const setupTimeout = 30 * time.Minute

// installed returns the archive that a new container starts from, if any: the one at keptAt, to which a Box on these
// Layers saves its packages, or else the set-up command's. That runs once for each state of the manifests.
func (b Backend) installed(ctx context.Context, spec sandbox.Spec) (archive *os.File, keptAt string, err error) {
	dir := cmp.Or(spec.Installs, filepath.Join(spec.Layers, "installs"))
	var manifests []byte
	if b.Settings.Setup != "" {
		if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
			return nil, "", err
		}
		lock := flock.New(dir + ".lock")
		if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
			return nil, "", err
		}
		defer lock.Close()
		stage := filepath.Join(dir, "stage")
		defer os.RemoveAll(stage)
		if manifests, err = stageManifests(spec, stage); err != nil {
			return nil, "", err
		}
		spec.Shadow = stage
	}
	name := fmt.Sprintf("%.16x.tgz", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %x", b.Image, b.Settings.Setup, spec.Workspace, manifests)))
	keptAt, name = filepath.Join(spec.Layers, "packages", name), filepath.Join(dir, name)
	for _, name := range []string{keptAt, name} {
		if archive, err := os.Open(name); err == nil {
			return archive, keptAt, nil
		}
	}
	if b.Settings.Setup == "" {
		return nil, keptAt, nil
	}
	if spec.Progress != nil {
		spec.Progress("Installing dependencies with sandboxSetup. This happens once for each state of the lock files.")
	}
	archive, err = b.install(ctx, spec, name)
	return archive, keptAt, err
}

// stageManifests copies the manifests to a folder, and returns their sum. They are the user's own, and never the
// draft's, since the set-up has the network and nobody is asked.
func stageManifests(spec sandbox.Spec, stage string) ([]byte, error) {
	own, err := os.OpenRoot(spec.Workspace)
	if err != nil {
		return nil, err
	}
	defer own.Close()
	if err := errors.Join(os.RemoveAll(stage), os.MkdirAll(stage, 0o700)); err != nil {
		return nil, err
	}
	sum, rules := sha256.New(), &box{spec: spec, unsent: unsent(spec)}
	err = fs.WalkDir(os.DirFS(spec.Shadow), ".", func(rel string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || rel == ".":
			return err
		case d.IsDir() && rules.stays(rel, true):
			return fs.SkipDir
		case !isManifest(rel) || rules.stays(rel, false):
			return nil
		}
		if info, err := own.Lstat(rel); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		data, err := own.ReadFile(rel)
		fmt.Fprintf(sum, "%q %x", rel, sha256.Sum256(data))
		name := filepath.Join(stage, rel)
		return errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, data, 0o644))
	})
	return sum.Sum(nil), err
}

func isManifest(rel string) bool {
	return slices.ContainsFunc(manifestNames, func(pattern string) bool {
		matched, _ := path.Match(pattern, path.Base(rel))
		return matched
	})
}

// install runs the set-up command in a container of its own, and saves HOME and the dependency folders.
func (b Backend) install(ctx context.Context, spec sandbox.Spec, to string) (*os.File, error) {
	b.Info.OpenNetwork = true
	x, err := b.open(ctx, spec, true)
	if err != nil {
		return nil, err
	}
	defer x.Close()
	if err := x.project.Push(ctx); err != nil {
		return nil, err
	}
	var said tail
	p, err := x.Start(ctx, sandbox.Command{Line: b.Settings.Setup, Network: true, Timeout: setupTimeout, Output: &said})
	if err != nil {
		return nil, err
	}
	if exit := p.Wait(); exit.Ended == sandbox.Lost {
		return nil, fmt.Errorf("%w while sandboxSetup ran", sandbox.ErrClosed)
	} else if !exit.OK() {
		return nil, fmt.Errorf("the sandboxSetup command failed (%s): %q", exit, said)
	}
	p.Kill()
	made, err := x.survey(ctx)
	if err != nil {
		return nil, err
	}
	return x.save(ctx, made.folders, to)
}

// A tail keeps the end of some output.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	all := append(*t, p...)
	*t = all[max(0, len(all)-1000):]
	return len(p), nil
}
