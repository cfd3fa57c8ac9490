package mirror

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Push sends what has changed here since the last Push or Pull. If that is nothing, it sends nothing.
func (m *Mirror) Push(ctx context.Context) error {
	root, err := os.OpenRoot(m.near)
	if err != nil {
		return err
	}
	defer root.Close()
	now, err := m.scan(root)
	if err != nil {
		return err
	}
	var gone, changed []string
	for _, rel := range slices.Sorted(maps.Keys(m.agreed)) {
		if e := now[rel]; e == nil || e.mode.Type() != m.agreed[rel].mode.Type() {
			gone = append(gone, rel)
		}
	}
	for _, rel := range slices.Sorted(maps.Keys(now)) {
		if old := m.agreed[rel]; old == nil || old.content != now[rel].content {
			changed = append(changed, rel)
		}
	}
	// Last first, so that each is removed while the folders above it are still folders.
	slices.Reverse(gone)
	if err := m.Remove(ctx, gone); err != nil {
		return err
	}
	if len(changed) > 0 {
		m.date(changed, now)
		err = m.shell.Feed(ctx, "cd"+Quote(m.far)+" && umask 0 && tar -xzf -", func(w io.Writer) error { return pack(w, root, changed, now) })
	}
	m.agreed = now
	return err
}

// Remove deletes paths on the far side, with all that is below them.
func (m *Mirror) Remove(ctx context.Context, paths []string) error {
	for _, names := range batches(paths) {
		line := "cd" + Quote(m.far) + ` && set --` + Quote(names...) + ` && { rm -rf "$@" || { find . -type d ! -perm -700 -exec chmod u+rwx {} \; ; rm -rf "$@"; }; }`
		if ok, err := m.shell.Ask(ctx, line, io.Discard, maxListing); !ok {
			return errors.Join(errors.New("files could not be removed"), err)
		}
	}
	for _, rel := range paths {
		delete(m.apart, rel)
	}
	return nil
}

// date gives the files that replace others a time after all that the far side has seen. Builds and Python's caches go
// by times, while an archive has only whole seconds, and the clocks may differ.
func (m *Mirror) date(changed []string, now map[string]*entry) {
	if len(m.agreed) == 0 {
		return
	}
	m.latest++
	for _, rel := range changed {
		e := now[rel]
		if e.modified = max(e.modified, m.latest); m.agreed[rel] != nil {
			e.modified = max(e.modified, m.agreed[rel].modified+1)
		}
	}
}

// scan returns what is here.
func (m *Mirror) scan(root *os.Root) (map[string]*entry, error) {
	now := make(map[string]*entry, len(m.agreed))
	return now, filepath.WalkDir(m.near, func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == m.near {
			return err
		}
		rel := filepath.ToSlash(name[len(m.near)+1:])
		switch stays := m.stays(rel, d.IsDir()); {
		case stays && d.IsDir():
			return fs.SkipDir
		case stays:
		case d.IsDir():
			now[rel] = &entry{content: content{mode: fs.ModeDir}}
		case d.Type().IsRegular() || d.Type() == fs.ModeSymlink:
			now[rel], err = m.look(root, rel, stampOf(name))
		}
		return err
	})
}

// look returns the entry of a file or a link, and reads it only if its stamp has changed.
func (m *Mirror) look(root *os.Root, rel string, stamp nearStamp) (*entry, error) {
	old := m.agreed[rel]
	if old != nil && old.near == stamp && stamp != (nearStamp{}) {
		return old, nil
	}
	info, err := root.Lstat(rel)
	if err != nil {
		return nil, err
	}
	r, err := open(root, rel, info.Mode())
	if err != nil {
		return nil, err
	}
	defer r.Close()
	e := &entry{content: content{mode: modeOf(info.Mode())}, near: stamp, modified: info.ModTime().Unix()}
	if e.sum, e.size, err = sumOf(r); old != nil && old.content == e.content {
		e.far, e.modified = old.far, old.modified
	}
	return e, err
}

func pack(w io.Writer, root *os.Root, paths []string, entries map[string]*entry) error {
	buffer := bufio.NewWriterSize(w, 64<<10)
	packed, _ := gzip.NewWriterLevel(buffer, gzip.BestSpeed) // the level is valid
	archive := tar.NewWriter(packed)
	for _, rel := range paths {
		if err := packOne(archive, root, rel, entries[rel]); err != nil {
			return fmt.Errorf("cannot send %s: %w", rel, err)
		}
	}
	return errors.Join(archive.Close(), packed.Close(), buffer.Flush())
}

func packOne(archive *tar.Writer, root *os.Root, rel string, e *entry) (err error) {
	header := &tar.Header{Name: "./" + rel, Mode: 0o755, ModTime: time.Unix(e.modified, 0), Format: tar.FormatGNU}
	switch e.mode.Type() {
	case fs.ModeDir:
		header.Typeflag, header.ModTime = tar.TypeDir, time.Now().Truncate(time.Second)
		return archive.WriteHeader(header)
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = root.Readlink(rel); err != nil {
			return err
		}
		return archive.WriteHeader(header)
	}
	file, err := root.Open(rel)
	if err != nil {
		return err
	}
	defer file.Close()
	header.Mode, header.Size = int64(e.mode), e.size
	if err = archive.WriteHeader(header); err == nil {
		_, err = io.Copy(archive, file)
	}
	return err
}
