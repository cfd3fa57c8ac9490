package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"emend/workspace/draft"
	"emend/workspace/internal/disk"
	"emend/workspace/search"
	"emend/workspace/store"
	"emend/workspace/text"
	"emend/workspace/tree"
)

// A View is the disk, then unsaved buffers, then one session's draft. It is always current.
type View struct {
	w       *Workspace
	session string
	review  string
	fork    *fork // nil for the session's own draft
}

// View returns a session's view. The session "" has no draft.
func (w *Workspace) View(session string) *View { return &View{w: w, session: session} }

// During returns the view for decisions that belong to one review, which any new id names.
func (v *View) During(review string) *View { return &View{v.w, v.session, review, v.fork} }

func (v *View) read(fn func(*session, draft.Files) error) error {
	return v.w.read(func(files draft.Files) error {
		s, files, err := v.open(files, v.w.drafts.load)
		if err != nil {
			return err
		}
		return fn(s, files)
	})
}

// ask is read for a function with a result.
func ask[T any](v *View, fn func(*session, draft.Files) (T, error)) (result T, err error) {
	err = v.read(func(s *session, files draft.Files) (err error) {
		result, err = fn(s, files)
		return err
	})
	return result, err
}

func (v *View) mutate(ctx context.Context, fn func(*session, draft.Files) error) error {
	return v.w.mutate(ctx, func(files draft.Files) error {
		s, files, err := v.open(files, func(id string) (*session, error) { return v.w.loadToChange(id, files) })
		if err != nil {
			return err
		}
		return fn(s, files)
	})
}

// A File is one file of a view.
type File struct {
	Data []byte // its bytes, except that UTF-16 with a byte order mark is handed out as UTF-8 without one
	Mode fs.FileMode
	Hash string // SHA-256 of Data, in hex
}

// inside resolves a path that must be in the workspace.
func (f *folder) inside(name string) (string, error) {
	at, err := f.Resolve(name)
	if err == nil && at.Outside {
		err = fmt.Errorf("%s %w", name, ErrOutside)
	}
	return at.Rel, err
}

// Read returns a file, or fs.ErrNotExist, ErrTooLarge or ErrOutside. From then on, Watch reports changes to it.
func (v *View) Read(rel string) (File, error) {
	path, err := v.w.inside(rel)
	if err != nil {
		return File{}, err
	}
	var file draft.File
	err = v.read(func(s *session, files draft.Files) error {
		_, cached := v.w.files.entries[path]
		file, _ = s.draft.Lookup(s.draft.Spelling(path, files), files)
		if !cached { // a session may read thousands of files once each
			delete(v.w.files.entries, path)
		}
		switch {
		case file.Exists() || file.Err != nil:
			return file.Err
		case disk.IsDir(v.w.abs(path)) || holds(s, path, files):
			return &fs.PathError{Op: "read", Path: rel, Err: syscall.EISDIR}
		}
		return &fs.PathError{Op: "read", Path: rel, Err: fs.ErrNotExist}
	})
	if err != nil {
		return File{}, err
	}
	data := []byte(file.Content.Data)
	if file.Content.Encoding.Wide() {
		data = []byte(text.Decode(data))
	}
	return File{Data: data, Mode: cmp.Or(file.Mode, defaultMode), Hash: store.Hash(data)}, nil
}

// holds reports whether the draft puts any file below dir.
func holds(s *session, dir string, files draft.Files) bool {
	dir += "/"
	for _, path := range s.touched() {
		if strings.HasPrefix(path, dir) {
			if file, _ := s.draft.Lookup(path, files); file.Exists() {
				return true
			}
		}
	}
	return false
}

// Overlay returns where the view differs from the disk, as the bytes that the disk would hold.
func (v *View) Overlay() (tree.Overlay, error) {
	return ask(v, func(s *session, files draft.Files) (tree.Overlay, error) {
		return v.w.overlay(s.touched(), s.draft.Over(files)), nil
	})
}

// Tree returns the view, as the disk is at each read.
func (v *View) Tree() (tree.Tree, error) {
	overlay, err := v.Overlay()
	return tree.Live(v.w.root, overlay), err
}

// Snapshot returns the view as it is now, for good.
func (v *View) Snapshot(ctx context.Context) (tree.Tree, error) {
	overlay, err := v.Overlay()
	if err != nil {
		return tree.Tree{}, err
	}
	disk, err := v.w.snapshots.Snapshot(ctx)
	return disk.With(overlay), err
}

// Finder returns the view for listing and searching.
func (v *View) Finder() (search.Finder, error) {
	t, err := v.Tree()
	return search.Finder{Tree: t, Index: &v.w.index}, err
}

// overlay compares files with the disk, at paths and wherever there is a buffer.
func (w *Workspace) overlay(paths []string, files draft.Files) tree.Overlay {
	overlay := tree.Overlay{}
	for _, path := range append(paths, w.buffered()...) {
		file := files(path)
		if file.Err != nil {
			continue
		}
		// files may have looked a moment ago, and a file that has changed since is not the draft's doing.
		saved, cached := w.files.entries[path]
		if !cached {
			saved.Entry = w.onDisk(path)
		}
		respelled := func(other string) bool { return draft.Respells(other, path) && !saved.Exact().Exists() }
		switch {
		case file.Equal(saved.File) && (!file.Exists() || !slices.ContainsFunc(paths, respelled)):
		case !file.Exists():
			overlay[path] = tree.Entry{Deleted: true}
		default:
			overlay[path] = tree.Entry{Data: []byte(file.Content.Data), Mode: cmp.Or(file.Mode, defaultMode)}
		}
	}
	return overlay
}

// Preview returns a file as an editor shows it, without the draft and with it. A moved file answers to both names.
func (v *View) Preview(rel string) (before, after string, err error) {
	path, err := v.w.inside(rel)
	if err != nil {
		return "", "", err
	}
	err = v.read(func(s *session, files draft.Files) error {
		_, origin := s.draft.Lookup(path, files)
		r := s.draft.Resolve(origin, files)
		before, after = shownText(r.User.Content), shownText(r.Result().Content)
		if b := v.w.currentBuffer(origin, r.User); b != nil {
			before = b.text
			if r.Result().Exists() {
				after, _ = b.baseline.Render(b.text, r.User.Content, r.Result().Content)
				after = strings.ToValidUTF8(after, "\uFFFD")
			}
		}
		return r.User.Err
	})
	return before, after, err
}

func shownText(c *draft.Content) string {
	if c == nil {
		return ""
	}
	return text.Decode([]byte(c.Data))
}

// currentBuffer returns the buffer whose text stands for user. A clean one that has not reloaded its file does not.
func (w *Workspace) currentBuffer(path string, user draft.File) *openBuffer {
	b := w.bufferOf(path)
	if b == nil || b.unsaved == nil && (!draft.Same(b.baseline.Disk, user.Content) || user.Exists() && user.Content.Encoding == draft.Binary) {
		return nil
	}
	return b
}
