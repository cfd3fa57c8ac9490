package workspace

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"emend/workspace/draft"
	"emend/workspace/internal/disk"
)

// Resolve is the workspace's Resolve, with the symbolic links that the view has. A path that leads through a link
// which the draft takes away fails with fs.ErrNotExist, since the disk would still follow it.
func (v *View) Resolve(name string) (Path, error) {
	abs, err := ask(v, func(s *session, files draft.Files) (string, error) {
		return v.w.followDrafted(s, files, v.w.abs(name))
	})
	if err != nil {
		return Path{}, err
	}
	at, err := v.w.Resolve(abs)
	if err != nil || at.Outside {
		return at, err
	}
	return ask(v, func(s *session, files draft.Files) (Path, error) {
		if rel := s.draft.Spelling(at.Rel, files); rel != at.Rel {
			return Path{Abs: v.w.abs(rel), Rel: rel}, nil
		}
		return at, nil
	})
}

// IsLink reports whether the view has a symbolic link at rel, whose folder must be resolved.
func (v *View) IsLink(rel string) (link bool) {
	_ = v.read(func(s *session, files draft.Files) error { // whatever is done with the path next meets the same error
		if disk.IsLink(v.w.abs(rel)) || s.mayLink(rel, files) {
			file, _ := s.draft.Lookup(rel, files)
			link = file.Mode == disk.LinkMode
		}
		return nil
	})
	return link
}

// followDrafted rewrites a path until no link on its way is left inside the workspace.
func (f *folder) followDrafted(s *session, files draft.Files, abs string) (string, error) {
	for range maxLinks {
		at := f.locate(abs)
		if at.Outside { // by its spelling, which may still lead in
			if linked, err := f.resolveLink(abs); err == nil && !linked.Outside {
				at = linked
			}
		}
		target, rest, err := f.firstLink(s, files, at.Rel)
		if target == "" {
			return abs, err
		}
		abs = filepath.Join(target, filepath.FromSlash(rest))
	}
	return "", &fs.PathError{Op: "resolve", Path: abs, Err: syscall.ELOOP}
}

// firstLink returns where the outermost link of a path leads, or "" if it has none, and what follows that link.
func (f *folder) firstLink(s *session, files draft.Files, rel string) (target, rest string, err error) {
	dir := "."
	for rest = rel; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		here := path.Join(dir, name)
		var file draft.File
		onDisk := disk.IsLink(f.abs(here))
		if onDisk || s.mayLink(here, files) {
			file, _ = s.draft.Lookup(here, files)
		}
		switch {
		case file.Mode == disk.LinkMode && filepath.IsAbs(file.Content.Data):
			return file.Content.Data, rest, nil
		case file.Mode == disk.LinkMode:
			return joinLink(f.abs(dir), file.Content.Data), rest, nil
		case onDisk:
			return "", "", fmt.Errorf("%s: %w: the draft deletes or moves that symbolic link, and the name is free once that is accepted", here, fs.ErrNotExist)
		}
		dir = here
	}
	return "", "", nil
}

// joinLink is Join, except that .. after a link on disk leaves the folder that the link leads to.
func joinLink(dir, target string) string {
	for name := range strings.SplitSeq(filepath.ToSlash(target), "/") {
		if name == ".." {
			if resolved, err := filepath.EvalSymlinks(dir); err == nil {
				dir = resolved
			}
		}
		dir = filepath.Join(dir, name)
	}
	return dir
}
