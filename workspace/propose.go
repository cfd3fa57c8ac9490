package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"emend/workspace/draft"
	"emend/workspace/git"
	"emend/workspace/hunk"
	"emend/workspace/internal/disk"
	"emend/workspace/internal/journal"
)

// A Change is one file's part in a proposal.
type Change struct {
	Path string
	From string // makes it a move; a nil After then keeps the content
	// Before is what the proposer saw. If the view has moved on since, the change is rebased, and what clashes
	// becomes a conflict.
	Before, After  []byte
	Mode           fs.FileMode // 0 keeps it; with fs.ModeSymlink, After is the link's target
	Create, Delete bool
	// Raw says that the change is to the path itself, even if it is a link, and that the bytes are as on disk.
	// Otherwise they are as Read hands them out.
	Raw     bool
	OldMode fs.FileMode // only for Record, where it has changed, and for Work
}

// Removes reports whether a change takes away a file, or most of its content.
func (c Change) Removes() bool { return c.Delete || c.From != "" || 2*len(c.After) < len(c.Before) }

// Propose adds changes to the draft, all or none, and returns the hunks that it made or changed.
// The moves among them are one hunk.
func (v *View) Propose(changes ...Change) ([]Hunk, error) { return v.propose(nil, changes) }

func (v *View) propose(guard *Guard, groups ...[]Change) (made []Hunk, err error) {
	if v.session == "" {
		return nil, errors.New("a draft needs a session")
	}
	groups = slices.Clone(groups)
	for i := range groups {
		if groups[i], err = v.w.admit(groups[i], v.w.Protected); err != nil {
			return nil, err
		}
	}
	err = v.mutate(context.Background(), func(s *session, files draft.Files) error {
		var l *journal.Ledger
		if made, l, err = v.w.stage(s, files, guard, groups); err != nil {
			return err
		}
		return v.w.journal.Commit(l)
	})
	if err != nil {
		return nil, err
	}
	return made, nil
}

// stage returns the hunks that groups of changes would make or change, and the ledger that stores them.
func (w *Workspace) stage(s *session, files draft.Files, guard *Guard, groups [][]Change) ([]Hunk, *journal.Ledger, error) {
	next := s.draft.Clone()
	for _, changes := range groups {
		if err := w.propose(next, files, changes); err != nil {
			return nil, nil, err
		}
	}
	made, err := s.changedHunks(next, files)
	if err != nil {
		return nil, nil, err
	}
	l := s.replace(next)
	if guard != nil {
		if err := guard.keep(l, s.draft, next, files, slices.Concat(groups...)); err != nil {
			return nil, nil, err
		}
	}
	return made, l, nil
}

// changedHunks returns the hunks of next that the session's draft lacks or has in another form.
func (s *session) changedHunks(next *draft.Draft, files draft.Files) ([]Hunk, error) {
	type form struct {
		id, to, text string
		kind         hunk.Kind
		mode         fs.FileMode
		start, end   int
	}
	formOf := func(p draft.Placed) form {
		f := form{p.ID, p.To, p.At.New, p.Kind, p.Mode, p.At.Start, p.At.End}
		if p.Kind == hunk.Create {
			f.text = p.Base.Data
		}
		return f
	}
	var parts []Hunk
	for _, path := range next.Changed(s.draft) {
		old := map[form]bool{}
		for _, p := range s.draft.Resolve(path, files).Placed {
			old[formOf(p)] = true
		}
		r := next.Resolve(path, files)
		if result := r.Result(); r.User.Exists() && result.Exists() && r.User.Mode.Type() != result.Mode.Type() {
			return nil, fmt.Errorf("%s cannot change between a file and a symbolic link in one draft; accept its deletion first", path)
		} else if result.Exists() && len(result.Content.Data) > MaxFileSize {
			return nil, fmt.Errorf("%s %w", path, ErrTooLarge)
		}
		parts = append(parts, show(r, func(p draft.Placed) bool { return !old[formOf(p)] })...)
	}
	return join(parts), nil
}

// admit resolves the paths of changes and enforces the limits.
func (f *folder) admit(changes []Change, protected func(string) bool) ([]Change, error) {
	changes = slices.Clone(changes)
	for i := range changes {
		c := &changes[i]
		if max(len(c.Before), len(c.After)) > MaxFileSize {
			return nil, fmt.Errorf("%s %w", c.Path, ErrTooLarge)
		}
		for _, mode := range []*fs.FileMode{&c.Mode, &c.OldMode} {
			if *mode&fs.ModeSymlink != 0 {
				*mode = disk.LinkMode
			}
		}
		given := *c
		itself := c.Raw || c.Delete || c.From != "" || c.Mode == disk.LinkMode
		for _, name := range []*string{&c.Path, &c.From} {
			if name == &c.From && c.From == "" {
				continue
			}
			link, err := f.resolveLink(*name)
			at := link
			if err == nil && !itself {
				at, err = f.Resolve(*name)
			}
			switch {
			case err != nil:
				return nil, err
			case at.Outside:
				return nil, fmt.Errorf("%s %w, and is never written", *name, ErrOutside)
			case protected(at.Rel) || !link.Outside && protected(link.Rel):
				return nil, fmt.Errorf("%s %w", *name, ErrProtected)
			case at.Rel == "." || !utf8.ValidString(at.Rel) || strings.ContainsRune(at.Rel, 0) || len(path.Base(at.Rel)) > 255:
				return nil, fmt.Errorf("%q is not a usable file name", *name)
			}
			*name = at.Rel
		}
		if c.From == c.Path && given.From != given.Path && strings.EqualFold(given.From, given.Path) {
			return nil, fmt.Errorf("cannot move %s to %s: %w", given.From, given.Path, draft.ErrFolderCase)
		}
	}
	return changes, nil
}

// propose makes changes in d. Deletions go first and creations last, since each may make room for the next.
func (f *folder) propose(d *draft.Draft, files draft.Files, changes []Change) error {
	p := &draft.Proposal{Draft: d, Files: files, Branch: git.Branch(f.root)}
	rank := func(c Change) int { return slices.Index([]bool{c.Delete, c.From != "", true}, true) }
	slices.SortStableFunc(changes, func(a, b Change) int { return rank(a) - rank(b) })
	var added []string
	old, vacated := d.Clone(), map[string]bool{}
	old.Look() // its own, since the changes may break a move in d
	for _, c := range changes {
		if !c.Raw && c.From == "" {
			c.Path = d.Spelling(c.Path, files)
		}
		if c.Delete || c.From != "" {
			vacated[cmp.Or(c.From, c.Path)] = true
		}
		if target, _ := d.Lookup(c.Path, files); !target.Exists() && !c.Delete && (c.From != "" || c.Create || len(c.Before) == 0) {
			added = append(added, c.Path)
		}
		if err := proposeOne(p, c); err != nil {
			return err
		}
	}
	// A file that is in the way of a new one may have become a conflict by it, and so have left the view.
	return f.checkRoom(d, added, func(rel string) bool {
		file, _ := d.Lookup(rel, files)
		if !file.Exists() && !vacated[rel] {
			file, _ = old.Lookup(rel, files)
		}
		return file.Exists() || file.Err != nil
	})
}

func proposeOne(p *draft.Proposal, c Change) error {
	source := cmp.Or(c.From, c.Path)
	current, _ := p.Draft.Lookup(source, p.Files)
	content := func(data []byte) *draft.Content {
		text := string(data)
		if current.Exists() && text == current.Content.Data {
			return current.Content
		}
		if current.Exists() && current.Content.Encoding.Wide() && !c.Raw && utf8.ValidString(text) {
			text = current.Content.Encoding.Encode(draft.BOM + strings.TrimPrefix(text, draft.BOM))
		}
		return draft.NewContent(text)
	}
	before, after := content(c.Before), content(c.After)
	if current.Mode == disk.LinkMode && !c.Raw && c.Mode == 0 { // the proposer read through the link
		if c.Delete || c.From != "" {
			before, after = current.Content, current.Content
		}
	}
	switch {
	case c.Delete:
		return p.Delete(c.Path, before)
	case c.From != "" && c.From != c.Path:
		if c.After == nil {
			after = before
		} else if c.Before == nil && current.Exists() {
			before = current.Content
		}
		if current.Exists() {
			if err := p.Write(c.From, before, after, c.Mode); err != nil {
				return err
			}
		}
		return p.Move(c.From, c.Path)
	case c.Create || !current.Exists() && len(c.Before) == 0:
		if before = nil; p.Files(c.Path).Mode == disk.LinkMode {
			c.Mode = cmp.Or(c.Mode, defaultMode)
		}
	}
	return p.Write(c.Path, before, after, c.Mode)
}

// checkRoom makes sure that no new file of the view is also a folder, or has a file for a folder.
func (f *folder) checkRoom(d *draft.Draft, added []string, exists func(string) bool) error {
	if len(added) == 0 {
		return nil
	}
	touched := d.Touched()
	slices.Sort(touched)
	for _, rel := range added {
		for dir := path.Dir(rel); dir != "."; dir = path.Dir(dir) {
			if exists(dir) {
				return fmt.Errorf("cannot create %s, because %s is a file", rel, dir)
			}
		}
		occupied := false
		for i, _ := slices.BinarySearch(touched, rel+"/"); !occupied && i < len(touched) && strings.HasPrefix(touched[i], rel+"/"); i++ {
			occupied = exists(touched[i])
		}
		if !occupied && disk.IsDir(f.abs(rel)) {
			for inner := range disk.Inside(f.root, rel) {
				if occupied = exists(inner); occupied {
					break
				}
			}
		}
		if occupied {
			return fmt.Errorf("cannot create %s, because it is a folder", rel)
		}
	}
	return nil
}
