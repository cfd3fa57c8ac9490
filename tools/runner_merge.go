package tools

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"emend/workspace"
	"emend/workspace/shadow"
	"emend/workspace/text"
)

// A merge gathers what became of the files that commands changed, for one result.
type merge struct {
	hunks                    []workspace.Hunk
	joined, refused, outputs []string
	notes                    []string
}

// keep holds a merge that no result has reported for the next one.
func (r *Runner) keep(m merge) { r.unreported = m }

// refresh adds what background processes wrote to the draft, and then makes the shadow hold the view.
func (r *Runner) refresh(ctx context.Context, m *merge) error {
	*m, r.unreported = r.unreported, merge{}
	r.setWritesAside()
	for _, report := range r.setAside {
		r.propose(report, m)
	}
	r.setAside = nil
	err := r.syncView(ctx)
	if err != nil {
		r.keep(*m)
	}
	return err
}

// setWritesAside takes what background processes have written out of the way of the next sync.
func (r *Runner) setWritesAside() {
	if r.shadow == nil || !r.unswept {
		return
	}
	r.unswept = !r.Alone()
	report, err := r.shadow.SyncOut()
	if err != nil {
		r.notes = append(r.notes, "What background processes wrote is lost: "+err.Error())
	}
	if len(report.Changes)+len(report.Refused)+len(report.Outputs) > 0 {
		r.setAside = append(r.setAside, report)
	}
}

// collect adds the changes in the shadow to the draft.
func (r *Runner) collect(m *merge) {
	report, err := r.shadow.SyncOut()
	if err != nil {
		report.Refused = []string{"everything (" + err.Error() + ")"}
	}
	r.propose(report, m)
}

func (r *Runner) propose(report shadow.Report, m *merge) {
	m.refused, m.outputs = append(m.refused, report.Refused...), append(m.outputs, report.Outputs...)
	var try func(changes []shadow.Change)
	try = func(changes []shadow.Change) {
		hunks, err := r.view.Propose(workspaceChanges(changes)...)
		switch {
		case err == nil:
			m.hunks, m.joined = append(m.hunks, hunks...), append(m.joined, describeChanges(changes)...)
		case len(changes) == 1:
			m.refused = append(m.refused, fmt.Sprintf("%s (%v)", changes[0].Path, err))
		case changes[0].From != "":
			m.refused = append(m.refused, fmt.Sprintf("%s and all that moved with it (%v)", changes[0].Path, err))
		default:
			try(changes[:len(changes)/2])
			try(changes[len(changes)/2:])
		}
	}
	allowed := slices.DeleteFunc(slices.Clone(report.Changes), func(c shadow.Change) bool {
		err := errors.Join(r.direct(c.Path), r.direct(c.From))
		if err != nil {
			m.refused = append(m.refused, fmt.Sprintf("%s (%v)", c.Path, err))
		}
		return err != nil
	})
	for _, group := range groupMoves(allowed) {
		try(group)
	}
	if len(allowed) == 0 {
		return
	}
	// A package manager that takes a line out of a manifest is not a rejection of that line.
	overlay, err := r.view.Overlay()
	if err == nil {
		err = r.shadow.AddInstalls(overlay)
	}
	if err != nil {
		m.notes = append(m.notes, err.Error())
	}
}

// direct refuses a path that a link in the user's folder would turn into another.
func (r *Runner) direct(rel string) error {
	if rel == "" {
		return nil
	}
	resolved, err := r.workspace.Resolve(path.Dir(rel))
	if err == nil && !strings.EqualFold(resolved.Rel, path.Dir(rel)) {
		err = errors.New("in the real folder that path leads through a link")
	}
	return err
}

// groupMoves splits changes into proposals. The moves in a proposal become one hunk, so each holds either the files of
// one moved folder, or no moves.
func groupMoves(changes []shadow.Change) (groups [][]shadow.Change) {
	at := map[[2]string]int{}
	for _, c := range changes {
		var key [2]string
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

func workspaceChanges(changes []shadow.Change) []workspace.Change {
	converted := make([]workspace.Change, len(changes))
	for i, c := range changes {
		converted[i] = workspace.Change{
			Path: c.Path, From: c.From, Before: c.Before, After: c.After, Mode: c.Mode, OldMode: c.OldMode,
			Create: c.Create, Delete: c.Delete, Raw: true,
		}
	}
	return converted
}

func describeChanges(changes []shadow.Change) []string {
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
	result.Hunks = m.hunks
	result.Text = joinLines(result.Text,
		listed("Joined the draft", m.joined),
		listed("In conflict with what the user changed meanwhile, which wins", conflicts),
		listed("Not kept", m.refused),
		listed("Left in the sandbox as build output", m.outputs),
		joinLines(m.notes...))
}

// listed returns a labelled line of the first few items, or "".
func listed(label string, items []string) string {
	const most = 20
	if len(items) == 0 {
		return ""
	}
	line := label + ": " + strings.Join(items[:min(len(items), most)], ", ")
	if len(items) > most {
		line += fmt.Sprintf(" and %d more", len(items)-most)
	}
	return text.Printable(line)
}
