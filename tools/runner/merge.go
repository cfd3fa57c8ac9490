package runner

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"emend/workspace"
	"emend/workspace/shadow"
	"emend/workspace/text"
)

// A merge gathers what became of the files that commands changed, for one result.
type merge struct {
	hunks                          []workspace.Hunk
	joined, refused, outputs, left []string
	notes, installs                []string
}

// A merger adds what commands changed to the draft, and keeps account of what it could not.
type merger struct {
	Leftovers
	notify func(string)
	loose  looseEnds
	guard  atomic.Pointer[workspace.Guard] // over the hunks of earlier turns; nil until a turn's first change
}

// watch is for before any change to the draft. A turn's first call puts the hunks that are there under guard.
func (r *merger) watch() (*workspace.Guard, error) {
	if r.guard.Load() == nil {
		guard, err := r.view.Guard()
		if err != nil {
			return nil, err
		}
		r.guard.CompareAndSwap(nil, guard)
	}
	return r.guard.Load(), nil
}

// tellDropped ends the turn's guard, and tells the user of the hunks that commands took away.
func (r *merger) tellDropped() {
	if guard := r.guard.Swap(nil); guard != nil {
		if d, _ := guard.Taken(); d.ID != "" { // after an error it may name too many, but never too few
			r.notify(fmt.Sprintf("A command dropped %s that you had not reviewed, in %s. To have that back, run `emend undo %s`.",
				text.Count(len(d.Hunks), "hunk"), text.Some(d.Files, 10), d.ID))
		}
	}
}

// propose adds a report's changes to the draft. If any cannot join and any takes something away, none joins: what was
// taken away may be in the one that is missing.
func (r *merger) propose(e *environment, report shadow.Report, m *merge) {
	m.outputs, m.left = append(m.outputs, report.Outputs...), append(m.left, r.saveLeftovers(report.Left)...)
	if report.Committed {
		r.loose.committed = true
		m.notes = append(m.notes, "Commits, branches and stashes made here are temporary: they end when you answer, and never reach the user's repository. To commit for real, use host.")
	}
	if spared := slices.DeleteFunc(report.Spared, func(rel string) bool { return r.loose.spared[rel] }); len(spared) > 0 {
		for _, rel := range spared {
			r.loose.spared[rel] = true
		}
		m.notes = append(m.notes, listed("Ignored, and so deleted only in the sandbox (delete_file or host deletes the user's)", spared))
		r.notify(listed("A command deleted ignored files only in the sandbox, and you still have yours", spared))
	}
	refused, lost, joined := report.Refused, report.Lost, len(m.joined)
	refuse := func(changes []workspace.Change, why string) {
		refused = append(refused, why)
		for _, c := range changes {
			lost = append(lost, cmp.Or(c.From, c.Path))
		}
	}
	var try func(changes []workspace.Change)
	try = func(changes []workspace.Change) {
		if err := r.join(e, changes, m); err != nil && len(changes) == 1 {
			refuse(changes, fmt.Sprintf("%s (%v)", changes[0].Path, err))
		} else if err != nil {
			try(changes[:len(changes)/2])
			try(changes[len(changes)/2:])
		}
	}
	switch removal := slices.IndexFunc(report.Changes, workspace.Change.Removes); {
	case len(report.Changes) == 0:
	case removal < 0 && !report.Committed:
		try(report.Changes)
	case len(refused) > 0:
		c := report.Changes[max(removal, 0)]
		refuse(report.Changes, "and so nothing else that it did, since "+cmp.Or(c.From, c.Path)+" would be lost")
	default:
		if err := r.join(e, report.Changes, m); err != nil {
			refuse(report.Changes, fmt.Sprintf("anything that it did (%v)", err))
		} else if report.Committed {
			r.notePark(report.Changes)
		}
	}
	if len(report.Uncovered) > 0 {
		m.notes = append(m.notes, listed("Written while it was ignored, and removed now that it is not (write it again, or name it in keep)", report.Uncovered))
	}
	if m.refused = append(m.refused, refused...); len(refused) > 0 {
		r.noteLost(lost, false)
		r.notify(listed("A command's work was not kept", refused))
	}
	if len(m.joined) == joined {
		return
	}
	// A package manager that takes a line out of a manifest is not a rejection of that line.
	view, err := r.view.Tree()
	if err == nil {
		err = e.AddInstalls(view)
	}
	if err != nil {
		m.notes = append(m.notes, err.Error())
	}
}

// join adds changes to the draft, all or none.
func (r *merger) join(e *environment, changes []workspace.Change, m *merge) error {
	for _, c := range changes {
		if err := errors.Join(r.direct(c.Path), r.direct(c.From)); err != nil {
			return err
		}
		for _, rel := range []string{c.Path, c.From} {
			if rel != "" && e.sight.Unwritable != nil && e.sight.Unwritable(rel) != "" {
				return fmt.Errorf("%s may not be edited: %s", rel, e.sight.Unwritable(rel))
			}
		}
	}
	guard, err := r.watch()
	if err != nil {
		return err
	}
	hunks, err := guard.Propose(groupMoves(changes)...)
	if err == nil {
		m.hunks, m.joined = append(m.hunks, hunks...), append(m.joined, describeChanges(changes)...)
	}
	return err
}

// direct refuses a path that a link in the user's folder would turn into another.
func (r Leftovers) direct(rel string) error {
	if rel == "" {
		return nil
	}
	resolved, err := r.workspace.Resolve(path.Dir(rel))
	if err == nil && !strings.EqualFold(resolved.Rel, path.Dir(rel)) {
		err = fmt.Errorf("in the real folder %s leads through a link", rel)
	}
	return err
}

// groupMoves splits changes into proposals. The moves in a proposal become one hunk, so each holds either the files of
// one moved folder, or no moves. Deletions come first and creations last, since each may make room for the next.
func groupMoves(changes []workspace.Change) (groups [][]workspace.Change) {
	at := map[[2]string]int{}
	rank := func(c workspace.Change) int { return slices.Index([]bool{c.Delete, c.From != "", true}, true) }
	for _, c := range slices.SortedStableFunc(slices.Values(changes), func(a, b workspace.Change) int { return rank(a) - rank(b) }) {
		key := [2]string{strconv.Itoa(rank(c))}
		if c.From != "" {
			key = [2]string{c.From, c.Path}
			for path.Base(key[0]) == path.Base(key[1]) {
				key = [2]string{path.Dir(key[0]), path.Dir(key[1])}
			}
		}
		i, found := at[key]
		if !found {
			i, at[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	return groups
}

func describeChanges(changes []workspace.Change) []string {
	names := make([]string, len(changes))
	for i, c := range changes {
		switch names[i] = c.Path; {
		case c.Create:
			names[i] += " (new)"
		case c.Delete:
			names[i] += " (deleted)"
		case c.From != "":
			names[i] += " (moved from " + c.From + ")"
		}
	}
	return names
}

func (m merge) report(result *Result) {
	var conflicts []string
	for _, hunk := range m.hunks {
		if hunk.State == "conflict" && !slices.Contains(conflicts, hunk.Path) {
			conflicts = append(conflicts, hunk.Path)
		}
	}
	result.Hunks, result.Installs = m.hunks, m.installs
	result.Text = text.Lines(result.Text,
		listed("Joined the draft", m.joined),
		listed("In conflict with what the user changed meanwhile, which wins", conflicts),
		listed("Not kept", m.refused),
		listed("Left in the sandbox as build output", m.outputs),
		listed("Ignored or outside the project, so the user does not get it (name an ignored file in keep if they should)", m.left),
		text.Lines(m.notes...))
}

// listed returns a labelled line of the first few items, or "".
func listed(label string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return label + ": " + text.Some(items, 20)
}
