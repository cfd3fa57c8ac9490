package draft

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"emend/workspace/hunk"
)

// A Proposal changes a draft so that the view comes to hold something else.
// After an error the draft is half changed, so make it on a clone.
type Proposal struct {
	Draft  *Draft
	Files  Files
	Branch string
	moveID string // shared by all the moves
	moving bool   // new hunks are parts of the move
}

func (p *Proposal) fresh(path string, h Hunk) Hunk {
	h.Path = path
	if h.ID == "" {
		h.ID, h.Branch = NewID(), p.Branch
		if saved := p.Files(path).Saved; saved != nil {
			h.Saved = saved.Hash()
		}
		if p.moving || h.Kind == hunk.Move {
			p.moveID = cmp.Or(p.moveID, h.ID)
			h.ID = p.moveID
		}
	}
	return h
}

// lookup is Lookup for a file that is about to change.
func (p *Proposal) lookup(path string) (File, string) {
	_, origin := p.Draft.Lookup(path, p.Files)
	p.Draft.Normalize(path, p.Files)
	p.Draft.Normalize(origin, p.Files)
	return p.Draft.Lookup(path, p.Files)
}

// supersede removes the hunks at path that a new one takes the place of. Those of another branch lie dormant instead,
// since they are still wanted there.
func (p *Proposal) supersede(path string, match func(Hunk) bool) {
	if hunks := p.Draft.Hunks(path); slices.ContainsFunc(hunks, match) {
		p.Draft.Set(path, p.surviving(hunks, match))
	}
}

func (p *Proposal) surviving(hunks []Hunk, superseded func(Hunk) bool) (left []Hunk) {
	for _, h := range hunks {
		if !h.landed() && superseded(h) {
			if h.Dormant = h.Branch != p.Branch && h.Kind != hunk.Move && h.Alone(p.Files) == Conflict; !h.Dormant {
				continue
			}
		}
		left = append(left, h)
	}
	return left
}

// put replaces the hunk of its kind at path, and ranks it first.
func (p *Proposal) put(path string, h Hunk) {
	p.supersede(path, func(old Hunk) bool { return old.Kind == h.Kind })
	p.Draft.Prepend(p.fresh(path, h))
}

// clash keeps hunks that do not apply, with their own base, so that they show as conflicts and can heal.
func (p *Proposal) clash(path string, edits []Edit) {
	hunks := make([]Hunk, len(edits))
	for i, e := range edits {
		hunks[i] = p.fresh(path, Hunk{Kind: hunk.Edit, Edit: e})
	}
	p.Draft.Append(hunks...)
}

// pending returns the hunk of a kind that applies to the file at path, if there is one.
func (p *Proposal) pending(path string, kind hunk.Kind) (Hunk, bool) {
	for _, placed := range p.Draft.Resolve(path, p.Files).Placed {
		if placed.Status == Pending && placed.Kind == kind {
			return placed.live(), true
		}
	}
	return Hunk{}, false
}

// reset drops every pending hunk at path.
func (p *Proposal) reset(path string) {
	_, _, rest := p.Draft.Resolve(path, p.Files).parts()
	p.Draft.Set(path, rest)
}

// Write makes the change from before to after. A nil before means that the proposer saw no file. Mode 0 keeps the mode.
func (p *Proposal) Write(path string, before, after *Content, mode fs.FileMode) error {
	current, origin := p.lookup(path)
	_, created := p.pending(origin, hunk.Create)
	switch {
	case current.Err != nil:
		return current.Err
	case !current.Exists() && before == nil:
		p.create(path, File{Content: after, Mode: mode})
	case !current.Exists() && p.Files(path).Exists():
		return fmt.Errorf("the draft has deleted or moved %s: %w", path, fs.ErrNotExist)
	case !current.Exists():
		p.clash(path, editsOf(splitFile(path, before, after)))
	case before == nil && (created || origin != path):
		p.edit(path, current.Content, after, mode)
	case before == nil && !Same(current.Content, after):
		p.put(path, Hunk{Kind: hunk.Create, Edit: Edit{Base: after}, Mode: mode})
	default:
		p.edit(path, cmp.Or(before, after), after, mode)
	}
	return nil
}

// create puts a file where the view has none. Where the user has one, the result is an edit of that, so that no
// hunk depends on another being accepted first.
func (p *Proposal) create(path string, file File) {
	r := p.Draft.Resolve(path, p.Files)
	if !r.User.Exists() {
		p.claim(path)
		p.put(path, Hunk{Kind: hunk.Create, Edit: Edit{Base: file.Content}, Mode: file.Mode})
		return
	}
	p.reset(path)
	// One that gave way to what has just gone would take the file away again.
	p.supersede(path, func(h Hunk) bool { return h.Kind == hunk.Move || h.Kind == hunk.Delete })
	if r.Dest != path {
		p.create(r.Dest, r.Result())
	}
	p.edit(path, r.User.Content, file.Content, file.Mode)
}

// claim drops the conflicting moves that would put another file at path, and the hunks of one that is gone from it.
func (p *Proposal) claim(path string) {
	p.supersede(path, func(h Hunk) bool { return h.Kind != hunk.Create })
	for _, from := range p.Draft.into[path] {
		p.Draft.Remove(from, func(h Hunk) bool { return h.Kind == hunk.Move && h.To == path })
	}
	// Its folders are claimed too, from a file that could not be created in their place and would one day heal.
	for i, c := range path {
		if c != '/' {
			continue
		}
		if _, pending := p.pending(path[:i], hunk.Create); !pending {
			p.Draft.Remove(path[:i], isCreation)
		}
	}
}

func isCreation(h Hunk) bool { return h.Kind == hunk.Create && !h.landed() }

// edit changes a file that the view has.
func (p *Proposal) edit(path string, before, after *Content, mode fs.FileMode) {
	view, origin := p.Draft.Lookup(path, p.Files)
	var edits, clashes []Edit
	wanted := editsOf(splitFile(path, before, after))
	for i, at := range Locate(wanted, view.Content) {
		switch at.Status {
		case Pending:
			edits = append(edits, at.Edit)
		case Conflict:
			clashes = append(clashes, wanted[i])
		}
	}
	slices.SortStableFunc(edits, byPosition)
	p.change(origin, view, edits, mode)
	p.clash(origin, clashes)
}

// change makes edits of view, the file that the hunks at origin give. They must be in order.
func (p *Proposal) change(origin string, view File, edits []Edit, mode fs.FileMode) {
	result := Apply(view.Content, edits)
	if h, created := p.pending(origin, hunk.Create); created {
		h.Base, h.Mode = result, cmp.Or(mode, h.Mode)
		p.Draft.Remove(origin, func(old Hunk) bool { return old.ID == h.ID })
		p.Draft.Prepend(h)
		return
	}
	if len(edits) > 0 {
		p.fold(p.Draft.Resolve(origin, p.Files), edits, result)
	}
	if user := p.Files(origin); mode != 0 && mode != view.Mode {
		p.supersede(origin, func(h Hunk) bool { return h.Kind == hunk.Mode })
		if mode != user.Mode {
			p.put(origin, Hunk{Kind: hunk.Mode, Mode: mode, OldMode: user.Mode})
		}
	}
}

// fold adds edits of the view, which give result, to a file's pending hunks.
func (p *Proposal) fold(r *Resolved, edits []Edit, result *Content) {
	pending, others, rest := r.parts()
	user, view := r.User.Content, r.Result().Content
	var hunks []Hunk
	switch {
	case Same(user, result):
	case user.Encoding != view.Encoding || user.Encoding != result.Encoding:
		hunks = splitFile(r.Dest, user, result)
	default:
		hunks = seamed(r.Dest, compose(user, pending, view, edits))
	}
	// A conflict is over once the same lines have been drafted again from the user's text.
	redone := map[string]bool{}
	for _, old := range r.Placed {
		if old.Status == Conflict && old.Kind == hunk.Edit && old.At.Start < old.At.End {
			redone[old.ID] = slices.ContainsFunc(hunks, func(h Hunk) bool {
				return h.ID == "" && h.Start <= old.At.Start && old.At.End <= h.End
			})
		}
	}
	isRedone := func(h Hunk) bool { return h.Kind == hunk.Edit && redone[h.ID] }
	rest = p.surviving(slices.DeleteFunc(rest, func(h Hunk) bool { return h.Accept != "" && isRedone(h) }), isRedone)
	for i, h := range hunks {
		hunks[i] = p.fresh(r.Path, h)
	}
	p.Draft.Set(r.Path, slices.Concat(hunks, others, rest))
}

// Delete removes a file that the proposer saw as before.
func (p *Proposal) Delete(path string, before *Content) error {
	current, origin := p.lookup(path)
	if !current.Exists() {
		return current.Err
	}
	if !Same(current.Content, before) {
		p.supersede(origin, func(h Hunk) bool { return h.Kind == hunk.Delete })
		p.Draft.Append(p.fresh(origin, Hunk{Kind: hunk.Delete, Edit: Edit{Base: before}}))
		return nil
	}
	p.reset(origin)
	if user := p.Files(origin); user.Exists() {
		// A creation that this file is in the way of would heal as soon as the deletion was accepted.
		p.Draft.Remove(origin, isCreation)
		p.put(origin, Hunk{Kind: hunk.Delete, Edit: Edit{Base: user.Content}})
	}
	return nil
}

// ErrFolderCase refuses a move that a file system which ignores case would take for none.
var ErrFolderCase = errors.New("this file system ignores case, so only a host command can change that of a folder's name")

// Move renames a file. It carries along whatever the file holds when it is accepted.
func (p *Proposal) Move(from, to string) error {
	file, origin := p.lookup(from)
	there, _ := p.lookup(to)
	if err := cmp.Or(file.Err, there.Err); err != nil {
		return err
	}
	if !file.Exists() {
		return fmt.Errorf("cannot move %s: %w", from, fs.ErrNotExist)
	}
	if Respells(origin, to) && p.Files(origin).Exact().Exists() {
		there = there.Exact()
	}
	if there.Exists() && strings.EqualFold(from, to) && from != to && there.Equal(file) {
		return fmt.Errorf("cannot move %s to %s: %w; %w", from, to, fs.ErrExist, ErrFolderCase)
	}
	if there.Exists() {
		return fmt.Errorf("cannot move %s to %s: %w; delete that first", from, to, fs.ErrExist)
	}
	_, created := p.pending(origin, hunk.Create)
	switch {
	case created:
		p.reset(origin)
		p.create(to, file)
	case origin == to:
		p.Draft.Remove(origin, func(h Hunk) bool { return h.Kind == hunk.Move })
	case target(origin, to, p.Files).Exists(): // over a file that the draft deleted: a deletion and an edit that go together
		p.moving = true
		defer func() { p.moving = false }()
		if err := p.Delete(from, file.Content); err != nil {
			return err
		}
		p.create(to, file)
	default:
		p.claim(to)
		p.Draft.Remove(to, func(h Hunk) bool { return h.Kind == hunk.Create })
		p.put(origin, Hunk{Kind: hunk.Move, To: to})
	}
	return nil
}
