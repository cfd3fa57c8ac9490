package remote

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"emend/sandbox/internal/mirror"
)

const maxPackages = 8 << 30

// packages are the dependency folders and HOME, as the set-up command or an install left them.
type packages struct {
	// archive, which may be nil, is held open since another process may replace it. It is never unpacked on this machine.
	archive *os.File
	folders []string
	// sum and homeSum change whenever a file does, but for caches.
	sum, homeSum string
}

// sumFiles passes over hidden folders, where tools have their caches, and over what `uv run` rewrites each time.
const sumFiles = `for dir; do (cd "./$dir" && find . -type d \( -name '.?*' ! -name .pnpm ! -name .bun -o -name __pycache__ -o -name '*.dist-info' \) -prune -o ` + describe + `); done | sha256sum`

const (
	sumHome  = `find ` + home + ` \( -name .cache -o -name .npm \) -prune -o ` + describe + ` | sha256sum`
	describe = `! -type d ! -name '*.pth' -exec stat -c '%f %s %y %z %i %n' {} +`
)

func (x *box) sum(ctx context.Context, line string, folders ...string) (string, error) {
	var sum strings.Builder
	ok, err := x.shell.Ask(ctx, "cd"+mirror.Quote(x.Root())+" && set --"+mirror.Quote(folders...)+" && "+line, &sum, 1<<10)
	if !ok {
		return "", errors.Join(errors.New("the packages cannot be listed"), err)
	}
	return sum.String(), nil
}

// survey returns the packages that the container has now.
func (x *box) survey(ctx context.Context) (now packages, err error) {
	if err := x.project.Look(ctx); err != nil {
		return now, err
	}
	for rel, folder := range x.project.Apart() {
		if folder && x.spec.Stays != nil && x.spec.Stays(rel, true) {
			now.folders = append(now.folders, rel)
		}
	}
	slices.Sort(now.folders)
	if now.sum, err = x.sum(ctx, sumFiles, now.folders...); err == nil {
		now.homeSum, err = x.sum(ctx, sumHome)
	}
	now.archive = x.kept.archive
	return now, err
}

// unpack sends the archive, if there is one.
func (x *box) unpack(ctx context.Context, options ...string) error {
	if x.kept.archive == nil {
		return nil
	}
	return x.shell.Feed(ctx, "cd / && tar -xzf -"+mirror.Quote(options...), func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(x.kept.archive, 0, maxPackages))
		return err
	})
}

// save writes an archive of HOME and some folders, in place of any other in its folder.
func (x *box) save(ctx context.Context, folders []string, name string) (*os.File, error) {
	dir := filepath.Dir(name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	archive, err := os.OpenFile(filepath.Join(dir, "partial"), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer os.Remove(archive.Name())
	line := `cd / && : >` + home + `/.emend && set --`
	for _, rel := range folders {
		line += mirror.Quote("." + path.Join(x.Root(), rel))
	}
	// HOME itself is a mount, whose owner and mode cannot be restored. What is in it comes last, so that the folders can
	// be unpacked alone even if they share files with it.
	line += ` && for f in .` + home + `/* .` + home + `/.[!.]*; do [ ! -e "$f" ] || set -- "$@" "$f"; done`
	// Busybox cannot unpack into a read-only folder, such as those of Go's modules.
	line += ` && find "$@" -type d ! -perm -700 -exec chmod u+rwx {} + && tar -czf - "$@"`
	if ok, err := x.shell.Ask(ctx, line, archive, maxPackages); !ok || err != nil {
		return nil, errors.Join(errors.New("the installed packages could not be saved"), err, archive.Close())
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path.Ext(entry.Name()) == ".tgz" {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // or the next time
		}
	}
	if err := os.Rename(archive.Name(), name); err != nil {
		return nil, errors.Join(err, archive.Close())
	}
	return archive, nil
}

func (x *box) Keep(ctx context.Context) (changed bool, err error) {
	err = x.move(func() error {
		now, err := x.survey(ctx)
		if err != nil {
			return err
		}
		if changed = now.sum != x.kept.sum; changed || now.homeSum != x.kept.homeSum {
			if now.archive, err = x.save(ctx, now.folders, x.keptAt); err != nil {
				return err
			}
			x.kept.close()
			now.homeSum, err = x.sum(ctx, sumHome) // saving left its mark
		}
		x.kept = now
		return err
	})
	return changed, err
}

func (x *box) Strays() (paths []string) {
	x.moving.Lock()
	defer x.moving.Unlock()
	for rel := range x.project.Apart() {
		if !ownToEachSide(rel) && !slices.Contains(x.kept.folders, rel) {
			paths = append(paths, rel)
		}
	}
	slices.Sort(paths)
	return paths
}

func (x *box) Tidy(ctx context.Context, strays ...string) (patched bool, err error) {
	err = x.move(func() error {
		if err := x.project.Remove(ctx, strays); err != nil || len(x.kept.folders) == 0 {
			return err
		}
		sum, err := x.sum(ctx, sumFiles, x.kept.folders...)
		if patched = err == nil && sum != x.kept.sum; !patched {
			return err
		}
		if err := x.project.Remove(ctx, x.kept.folders); err != nil {
			return err
		}
		if err := x.unpack(ctx, "--exclude=."+home); err != nil {
			return err
		}
		x.kept.sum, err = x.sum(ctx, sumFiles, x.kept.folders...)
		return err
	})
	return patched, err
}

func (p packages) close() {
	if p.archive != nil {
		_ = p.archive.Close() // it was only read
	}
}
