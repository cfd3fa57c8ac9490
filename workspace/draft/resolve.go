package draft

import (
	"slices"
	"strings"

	"emend/workspace/hunk"
)

// Placed is a hunk as it stands now.
type Placed struct {
	Hunk
	Status  Status
	At      Edit // where an edit falls in the user's text
	crowded bool // it fits the user's file, and gives way to another hunk
}

// GivesWay reports whether a conflict is only with other hunks, or with a folder.
func (p Placed) GivesWay() bool { return p.crowded }

// live returns the hunk with a pending edit moved onto the user's current text.
func (p Placed) live() Hunk {
	h := p.Hunk
	if h.Kind == hunk.Edit {
		h.Edit = p.At
	}
	h.Accept, h.Inverse, h.Dormant = "", Edit{}, false
	return h
}

// Resolved is a path's hunks set against the user's file. The same pointer is returned until one of those changes.
type Resolved struct {
	Path    string
	Dest    string // where the file ends up: Path, unless a move is pending
	User    File
	Placed  []Placed // in the order of the entry, unless flat
	flat    bool     // stacked hunks were folded together
	targets []File   // for each move, what is at its target
	result  *File
	barred  *Resolved // the last result of without
}

// Resolve finds each of a path's hunks in the user's current file.
func (d *Draft) Resolve(path string, files Files) *Resolved {
	r := d.resolveAlone(path, files)
	// broken is asked about any part, so that it has answered before a proposal removes one.
	barred := func(p Placed) bool { return d.broken(p.ID, files) && p.Status == Pending || d.obstructed(p, files) }
	if !slices.ContainsFunc(r.Placed, barred) {
		return r
	}
	return r.without(barred)
}

// resolveAlone takes no account of the hunks at other paths.
func (d *Draft) resolveAlone(path string, files Files) *Resolved {
	entry := d.entries[path]
	if entry == nil {
		return &Resolved{Path: path, Dest: path, User: files(path)}
	}
	same := func(a, b File) bool { return a.Equal(b) && a.Err == nil && b.Err == nil }
	if old, user := entry.resolved, source(path, entry.Hunks, files); old != nil && same(old.User, user) && old.User.Unsaved == user.Unsaved &&
		slices.Equal(old.User.Accepted, user.Accepted) && slices.EqualFunc(old.targets, targets(entry.Hunks, files), same) {
		return old
	}
	r := classify(path, entry.Hunks, files)
	if hunks := r.flattened(); hunks != nil {
		r = classify(path, hunks, files)
		r.flat = true
	}
	entry.resolved = r
	return r
}

func targets(hunks []Hunk, files Files) (found []File) {
	for i := range hunks {
		if h := &hunks[i]; h.Kind == hunk.Move {
			found = append(found, target(h.Path, h.To, files))
		}
	}
	return found
}

// classify gives each hunk its status.
func classify(path string, hunks []Hunk, files Files) *Resolved {
	r := &Resolved{Path: path, Dest: path, User: source(path, hunks, files), Placed: make([]Placed, len(hunks)), targets: targets(hunks, files)}
	for i, h := range hunks {
		r.Placed[i] = Placed{Hunk: h, Status: Conflict}
	}
	if r.User.Err == nil {
		r.classifyEdits()
		r.classifyOthers()
		r.classifyMoved()
		r.classifyAccepted()
		r.arbitrate()
	}
	for i := range r.Placed {
		if p := &r.Placed[i]; p.Dormant && p.Status == Conflict {
			p.Status = Held
		}
	}
	return r
}

func (r *Resolved) classifyEdits() {
	if !r.User.Exists() {
		return
	}
	var edits []Edit
	for _, p := range r.Placed {
		if p.Kind == hunk.Edit {
			edits = append(edits, p.Edit)
		}
	}
	found := Locate(edits, r.User.Content)
	for i := range r.Placed {
		if p := &r.Placed[i]; p.Kind == hunk.Edit {
			p.Status, p.At, p.crowded = found[0].Status, found[0].Edit, found[0].crowded
			if p.staysDormant(found[0]) {
				p.Status, p.crowded = Held, false
			}
			found = found[1:]
		}
	}
}

func (r *Resolved) classifyOthers() {
	user, targets := r.User, r.targets
	for i := range r.Placed {
		p := &r.Placed[i]
		var applies, held bool
		switch p.Kind {
		case hunk.Edit:
			continue
		case hunk.Create:
			applies, held = !user.Exists(), Same(user.Content, p.Base)
		case hunk.Delete:
			applies, held = Same(user.Content, p.Base), !user.Exists()
		case hunk.Mode:
			applies, held = user.Exists() && user.Mode == p.OldMode, user.Exists() && user.Mode == p.Mode
		case hunk.Move:
			taken := targets[0].Exists() || targets[0].Err != nil
			applies, held, targets = user.Exists() && !taken, !user.Exists() && taken, targets[1:]
		}
		if applies {
			p.Status = Pending
		} else if held {
			p.Status = Held
		}
	}
}

// classifyMoved finds the hunks that are held by a file which the user has already moved, as applying the patch does.
func (r *Resolved) classifyMoved() {
	if r.User.Exists() || len(r.targets) == 0 || !r.targets[0].Exists() {
		return
	}
	var hunks []Hunk
	var placed []*Placed
	for i := range r.Placed {
		if p := &r.Placed[i]; p.Kind == hunk.Edit || p.Kind == hunk.Mode {
			hunks, placed = append(hunks, p.Hunk), append(placed, p)
		}
	}
	for i, there := range classify(r.Path, hunks, Layer{r.Path: r.targets[0]}.File).Placed {
		if there.Status == Held {
			placed[i].Status = Held
		}
	}
}

// classifyAccepted judges the hunks that went into a buffer. While that is unsaved they count as accepted, however the
// user edits them, unless the old text is back.
func (r *Resolved) classifyAccepted() {
	inBuffer := make(map[string]bool, len(r.User.Accepted))
	for _, token := range r.User.Accepted {
		inBuffer[token] = true
	}
	for i := range slices.Backward(r.Placed) {
		p := &r.Placed[i]
		switch {
		case p.Accept == "":
		case inBuffer[p.Token()] && (p.Status != Pending && !p.crowded || p.stillMade(r.User.Content) || slices.ContainsFunc(r.Placed[i+1:], p.beneath)):
			p.Status = Unsaved
		case p.Kind == hunk.Edit && Same(p.Inverse.Base, r.User.Content):
			p.Status = Held
		}
	}
}

// beneath reports whether a later accept, which stands, has changed the lines that h put in. They are then gone without
// the user having taken them back.
func (h Hunk) beneath(later Placed) bool {
	if later.Status != Unsaved || later.Accept == h.Accept || h.Kind != hunk.Edit || later.Kind != hunk.Edit {
		return false
	}
	made := Locate([]Edit{h.Inverse}, later.Base)[0]
	return made.Status != Held && made.Start <= later.End && later.Start <= made.End
}

// stillMade double-checks an accepted edit that seems to apply again, which repeated lines can fake.
func (h Hunk) stillMade(user *Content) bool {
	if h.Kind != hunk.Edit || Same(h.Base, user) {
		return false
	}
	made := Locate([]Edit{h.Inverse}, user)[0]
	if made.Status != Conflict {
		return made.Status == Pending
	}
	// The user has edited it. Old text that is short or empty is easily found again, so what counts is a new line left.
	decode := user.Encoding.Decode
	left, now, before := decode(made.Old()), decode(user.Data), h.Base.Encoding.Decode(h.Base.Data)
	for line := range strings.Lines(h.Base.Encoding.Decode(h.New)) {
		if line = strings.TrimSpace(line); line != "" && strings.Contains(left, line) && strings.Count(now, line) > strings.Count(before, line) {
			return true
		}
	}
	return false
}

// arbitrate turns into conflicts the hunks that cannot apply together with an earlier one.
func (r *Resolved) arbitrate() {
	pending := map[hunk.Kind]bool{}
	for i := range r.Placed {
		p := &r.Placed[i]
		switch {
		case p.Status != Pending:
		case pending[hunk.Delete], p.Kind == hunk.Delete && len(pending) > 0, p.Kind != hunk.Edit && pending[p.Kind]:
			p.Status, p.crowded = Conflict, true
		default:
			pending[p.Kind] = true
			if p.Kind == hunk.Move {
				r.Dest = p.To
			}
		}
	}
}

// parts returns the pending edits in order of position, the other pending hunks, and the hunks that are not pending.
// Those that the user's text has come to hold go last, as dormant, so that hunks which landed stay in order of age.
func (r *Resolved) parts() (edits, others, rest []Hunk) {
	var arrived []Hunk
	for _, p := range r.Placed {
		switch {
		case p.Status == Pending && p.Kind == hunk.Edit:
			edits = append(edits, p.live())
		case p.Status == Pending:
			others = append(others, p.live())
		case p.arrived():
			p.Dormant = true
			arrived = append(arrived, p.Hunk)
		default:
			rest = append(rest, p.Hunk)
		}
	}
	slices.SortStableFunc(edits, func(a, b Hunk) int { return byPosition(a.Edit, b.Edit) })
	return edits, others, append(rest, arrived...)
}

func editsOf(hunks []Hunk) []Edit {
	edits := make([]Edit, len(hunks))
	for i, h := range hunks {
		edits[i] = h.Edit
	}
	return edits
}

// Result is the user's file with every pending hunk made.
func (r *Resolved) Result() File {
	if r.result == nil {
		edits, others, _ := r.parts()
		file := File{Content: Apply(r.User.Content, editsOf(edits)), Mode: r.User.Mode, Err: r.User.Err, Alias: r.User.Alias}
		for _, h := range others {
			file = h.make(file)
		}
		r.result = &file
	}
	return *r.result
}

// make applies a hunk that concerns the file as a whole.
func (h Hunk) make(file File) File {
	switch h.Kind {
	case hunk.Create:
		return File{Content: h.Base, Mode: h.Mode}
	case hunk.Delete:
		return File{}
	case hunk.Mode:
		file.Mode = h.Mode
	}
	return file
}
