package verify

import (
	"slices"
	"strings"

	"emend/agent/verdict"
	"emend/agent/verify/internal/kind"
	"emend/workspace"
	"emend/workspace/text"
)

// editedSince returns the files of the change, as it was or is, that differ between then and now.
func editedSince(then, now change) []string {
	files := slices.Concat(then.files, now.files)
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(rel string) bool { return then.after.Text(rel) == now.after.Text(rel) })
}

// touchedTests returns the tests, and the scripts of submitted checks, that the running repair has changed.
func (w *workflow) touchedTests(now change) []string {
	if w.beforeRepair == nil {
		return nil
	}
	return slices.DeleteFunc(editedSince(*w.beforeRepair, now), func(rel string) bool {
		was, is := w.beforeRepair.after.Text(rel), now.after.Text(rel)
		_, wasInline := kind.InlineTests(rel, was)
		_, isInline := kind.InlineTests(rel, is)
		whole := kind.Test(rel) || wasInline == "" && slices.Contains(w.testFiles, rel) ||
			slices.ContainsFunc(w.submitted, func(s step) bool { return s.definedIn(rel) && s.names(rel) })
		if !whole {
			was, is = wasInline, isInline
		}
		// A first look at a failure may add tests to a file, which the old ones' run then shows to be harmless.
		adds := len(w.submitted) == 0 && !slices.Contains(w.beforeRepair.files, rel) &&
			!slices.ContainsFunc(hunksBetween(rel, was, is, false), func(h workspace.Hunk) bool { return len(h.Old) > 0 })
		return was == "" || was == is || adds
	})
}

// flags gathers what weakens the evidence: what the experiments found, and what reads so in the draft, in what is
// already accepted, and in the repairs, which may weaken a test that the draft itself adds.
func (w *workflow) flags() []verdict.Flag {
	drafted, _ := w.job.View.Hunks() // without them the flags only lack their hunks' ids
	drafted = slices.DeleteFunc(slices.Clone(drafted), func(h workspace.Hunk) bool { return h.State != workspace.StatePending })
	c := w.last.change
	var whole, repaired []workspace.Hunk
	for _, rel := range c.files {
		moved := slices.ContainsFunc(drafted, func(h workspace.Hunk) bool { return h.From == rel })
		if len(c.accepts) > 0 && !moved {
			whole = append(whole, hunksBetween(rel, c.before.Text(rel), c.after.Text(rel), !c.after.Exists(rel))...)
		}
	}
	if then := w.beforeRepairs; then != nil {
		for _, rel := range editedSince(*then, c) {
			repaired = append(repaired, hunksBetween(rel, then.after.Text(rel), c.after.Text(rel), !c.after.Exists(rel))...)
		}
	}
	more := slices.Concat(Weakened(whole), Weakened(repaired))
	if previous := w.job.Previous; previous != nil {
		// What an earlier repair did to a new test shows in no diff.
		for _, f := range previous.Flags {
			stillGone := (f.Kind == verdict.RemovedAssertion || f.Kind == verdict.ChangedAssertion || f.Kind == verdict.DeletedTest) && !strings.Contains(c.after.Text(f.Path), f.Text)
			if stillGone && c.after.Exists(f.Path) && !c.before.Exists(f.Path) {
				more = append(more, f)
			}
		}
	}
	flags := Weakened(drafted)
	for _, f := range slices.Concat(more, w.last.flags) {
		f.Hunk = HunkOf(f, drafted)
		// What a run shows of a skip or a deletion adds nothing to what the text does.
		seen := slices.Contains(w.last.flags, verdict.Flag{Kind: f.Kind, Path: f.Path, Line: f.Line, Text: f.Text}) && (f.Kind == verdict.AddedSkip || f.Kind == verdict.DeletedTest)
		if !slices.ContainsFunc(flags, func(other verdict.Flag) bool {
			return other.Path == f.Path && (other.Text == f.Text || seen && other.Kind == f.Kind && other.Hunk == f.Hunk)
		}) {
			flags = append(flags, f)
		}
	}
	for i, f := range flags {
		flags[i].Text, flags[i].Line = text.Clip(w.job.Redact(f.Path, f.Text), 400), w.last.shownLine(f.Path, f.Line)
	}
	return flags
}

// HunkOf returns the id of the hunk that a flag belongs on, or "" if its file has none.
func HunkOf(f verdict.Flag, hunks []workspace.Hunk) (id string) {
	for _, h := range hunks {
		if h.Path == f.Path && (id == "" || h.Line <= f.Line) {
			id = h.ID
		}
	}
	return id
}
