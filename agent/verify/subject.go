package verify

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"emend/agent/finding"
	"emend/agent/verdict"
	"emend/agent/verify/internal/kind"
	"emend/agent/verify/report"
	"emend/workspace/text"
	"emend/workspace/tree"
)

// A Subject is a change as it was when its review began, on which the reviewer's tests are tried. It gives no verdict.
type Subject struct {
	change
	lab *lab
}

// Freeze takes the snapshots of a job's change.
func Freeze(ctx context.Context, host Host, job Job) (*Subject, error) {
	job.Limits = job.Limits.withDefaults()
	c, err := freeze(ctx, job)
	if err != nil {
		return nil, err
	}
	s := &Subject{c, newLab(host, job)}
	s.lab.setting, s.lab.viewHash = job.Runner.Setting(ctx, c.after), c.viewHash
	return s, nil
}

// Files returns the snapshot with the change.
func (s *Subject) Files() tree.Tree { return s.after }

// Diff shows the change to a model, redacted, and names the files that it leaves out as unreadable.
func (s *Subject) Diff(readable func(rel string) bool) (diff string, leftOut []string) {
	shown := s.change
	shown.files = s.where(readable)
	return shown.diffOf(func(files tree.Tree, rel string) string {
		if e := files.Entry(rel); !e.Deleted && e.Mode&fs.ModeSymlink != 0 { // it may lead to an unreadable file
			return "a link to " + string(e.Data) + "\n"
		}
		return s.lab.job.Redact(rel, files.Text(rel))
	}), s.where(func(rel string) bool { return !readable(rel) })
}

// A Flaw is why a test confirms nothing, where its author could mend that.
type Flaw struct{ Reason, Output string }

func (f *Flaw) Error() string { return f.Reason }

func flaw(format string, args ...any) *Flaw { return &Flaw{Reason: fmt.Sprintf(format, args...)} }

// A Fix is a replacement in a finding's file. It only serves to show that the finding's test can pass.
type Fix struct{ Old, New string }

// Confirm tries a test of a fault in the file rel. An error, which may be a *Flaw, says why that confirms nothing.
func (s *Subject) Confirm(ctx context.Context, rel string, test finding.Test, fix Fix) (finding.Evidence, error) {
	added, err := s.adding(test.Files)
	if err != nil {
		return finding.Evidence{}, err
	}
	if err := keepsExitCode(test.Command); err != nil {
		return finding.Evidence{}, flaw("%v", err)
	}
	whole := change{before: s.before, after: added.after, files: s.before.Differences(added.after)}
	p, _ := learn(ctx, whole, s.lab.job) // without a suite, the command builds for itself
	all := stepsOf(p.projects...)
	s.lab.builds, s.lab.inner = slices.DeleteFunc(slices.Clone(all), func(s step) bool { return !s.prepares }), innerBuilds(all)
	old, _ := whole.oldCode(nil)
	e := experiment{
		Subject: s, rel: rel, fix: fix, added: added, old: version{verdict.FindingOld, old.tree},
		step: given(verdict.Check{Name: test.Command, Command: test.Command, Directory: test.Directory, Source: verdict.Agent}),
	}
	e.now = s.lab.run(ctx, e.step, version{verdict.Finding, added.after})
	for _, next := range []func(context.Context) error{e.sawFailure, e.isOwn, e.loads, e.canPass, e.repeats} {
		if err := next(ctx); err != nil {
			return finding.Evidence{}, err
		}
	}
	found := finding.Evidence{Confirmed: true, Test: &test, Origin: e.origin(ctx)}
	for _, t := range e.failed[:min(len(e.failed), maxNamed)] {
		found.Failing = append(found.Failing, text.Clip(t.Name, 120))
	}
	if len(e.failed) == 0 {
		found.Failing = []string{"`" + text.Clip(test.Command, 120) + "`"}
	}
	return found, nil
}

// adding returns the change that a test's files make to the subject.
func (s *Subject) adding(files []finding.File) (change, error) {
	overlay := tree.Overlay{}
	for _, f := range files {
		was := s.after.Entry(f.Path)
		is := f.Added(string(was.Data))
		code, _ := kind.InlineTests(f.Path, string(was.Data))
		switch codeNow, tests := kind.InlineTests(f.Path, is); {
		case !kind.Test(f.Path) && (was.Deleted || tests == "" || strings.TrimSpace(code) != strings.TrimSpace(codeNow)):
			return change{}, flaw("%s is not a test file, and a test may change no other", f.Path)
		case !was.Deleted && (!was.Mode.IsRegular() || text.Wide(was.Data)), was.Deleted && len(s.after.List(f.Path)) > 0:
			return change{}, flaw("no text can be added to %s", f.Path)
		}
		overlay[f.Path] = tree.Entry{Data: []byte(is)}
	}
	after := s.after.With(overlay)
	return change{before: s.after, after: after, files: s.after.Differences(after), edited: map[[2]string]bool{}}, nil
}

// An experiment is one test of the reviewer's, and what its runs have shown so far.
type experiment struct {
	*Subject
	rel   string // the finding's file
	fix   Fix
	step  step
	added change
	old   version
	now   run
	// failed are the tests that speak for the finding. A script with no report has none, and is its own one test.
	failed []report.Test
}

func (e *experiment) flaw(format string, args ...any) error {
	f := flaw(format, args...)
	f.Output = failure(e.now)
	return f
}

// sawFailure returns nil if a test was executed, and failed.
func (e *experiment) sawFailure(context.Context) error {
	now := e.now
	e.failed = now.executedOf(now.with(report.Failed))
	switch {
	case now.Outcome == verdict.TimedOut:
		return e.flaw("its test timed out")
	case now.Outcome == verdict.Denied:
		return errors.New("its test was denied (" + now.Reason + ")")
	case !now.ended():
		return errors.New("its test did not run to an end (" + now.why() + ")")
	case slices.ContainsFunc(now.Exit.Rewrote, func(rel string) bool {
		return spoil(rel, nil) != nil || kind.Test(rel) || slices.Contains(e.files, rel)
	}):
		return e.flaw("its command rewrote %s", text.Some(now.Exit.Rewrote, 3))
	case len(e.failed) > 0:
		return nil
	case now.Outcome == verdict.Unavailable:
		return e.flaw("its command cannot start (%s)", now.Reason)
	case len(now.failures()) > 0:
		return e.flaw("its test does not build or load")
	case now.idle():
		return e.flaw("its command runs no test")
	case now.Outcome == verdict.Passed || now.Report.Runner:
		return e.flaw("its test passes")
	}
	return nil
}

// isOwn returns nil if the failure is not one that was there anyway.
func (e *experiment) isOwn(ctx context.Context) error {
	if own := slices.DeleteFunc(slices.Clone(e.failed), func(t report.Test) bool { return !e.added.edits(t) }); len(own) > 0 {
		e.failed = own
		return nil
	}
	// Added data can make new cases of a test that was there.
	if len(e.failed) > 0 && len(e.added.files) > 0 {
		if without := e.lab.run(ctx, e.step, e.view()); without.complete() {
			known := outcomes(without)
			if fresh := slices.DeleteFunc(slices.Clone(e.failed), func(t report.Test) bool { return known[t.ID] != "" }); len(fresh) > 0 {
				e.failed = fresh
				return nil
			}
		}
	}
	// A test of the project's, or a script, counts only if the change is what breaks it.
	then := e.lab.run(ctx, e.step, e.old)
	if len(e.failed) == 0 && then.Outcome != verdict.Passed {
		return e.flaw("no test runner reported a failing test, and the command does not pass without the change either")
	}
	broken := brokenSince(then, e.now)
	if len(e.failed) > 0 && len(broken) == 0 {
		return e.flaw("what fails is no test that it adds, and does not pass without the change: %s", names(e.failed))
	}
	e.failed = broken
	return nil
}

// loads returns nil unless the test fails in the very same way when the file of the finding cannot load.
func (e *experiment) loads(ctx context.Context) error {
	spoiled, whole := e.added.spoiled([]string{e.rel})
	if len(whole) > 0 {
		return nil
	}
	then := e.lab.run(ctx, e.step, version{verdict.FindingSpoiled, spoiled.tree})
	if !then.ended() {
		return fmt.Errorf("it is not known whether its test loads %s (%s)", path.Base(e.rel), then.why())
	}
	script := len(e.failed) == 0
	e.failed = unlike(e.failed, then.failures(), wording)
	if len(e.failed) == 0 && (!script || *then.Exit.Code == *e.now.Exit.Code && then.Report.Digest == e.now.Report.Digest) {
		return e.flaw("its test does not depend on %s: it fails in the same words when that cannot even load", path.Base(e.rel))
	}
	return nil
}

// canPass returns nil if the test passes without the change, or else with the fix. One that never does shows nothing.
func (e *experiment) canPass(ctx context.Context) error {
	if len(e.failed) == 0 { // a script, which isOwn saw pass
		return nil
	}
	passing := brokenSince(e.lab.run(ctx, e.step, e.old), e.now)
	if e.keep(passing) {
		return nil
	}
	old, made, code := e.fix.Old, e.fix.New, e.after.Text(e.rel)
	if strings.Contains(code, "\r\n") && !strings.Contains(code, old) {
		old, made = strings.ReplaceAll(old, "\n", "\r\n"), strings.ReplaceAll(made, "\n", "\r\n")
	}
	switch {
	case old == "":
		return e.flaw("its test does not pass without the change either, and no fix shows that it can")
	case strings.Count(code, old) != 1:
		return flaw("the old text of its fix is not in %s just once", path.Base(e.rel))
	}
	entry := e.added.after.Entry(e.rel)
	entry = tree.Entry{Data: []byte(strings.Replace(e.added.after.Text(e.rel), old, made, 1)), Mode: entry.Mode}
	fixed := e.lab.run(ctx, e.step, version{verdict.FindingFixed, e.added.after.With(tree.Overlay{e.rel: entry})})
	if !e.keep(brokenSince(fixed, e.now)) {
		return &Flaw{"its test does not pass with its fix either", failure(fixed)}
	}
	return nil
}

// keep narrows the failed tests to those among some, unless that would leave none.
func (e *experiment) keep(some []report.Test) bool {
	both := slices.DeleteFunc(slices.Clone(e.failed), func(t report.Test) bool {
		return !slices.ContainsFunc(some, func(other report.Test) bool { return other.ID == t.ID })
	})
	if len(both) > 0 {
		e.failed = both
	}
	return len(both) > 0
}

// repeats returns nil if the test fails a second time.
func (e *experiment) repeats(ctx context.Context) error {
	switch again := e.lab.nth(ctx, e.step, version{verdict.Finding, e.added.after}, 2); {
	case !again.ended():
		return errors.New("its test did not run to an end a second time (" + again.why() + ")")
	case again.Outcome == verdict.Passed && len(e.failed) == 0, len(e.failed) > 0 && !e.keep(again.with(report.Failed)):
		return e.flaw("its test is flaky: it failed only one of two runs")
	}
	return nil
}

// origin goes by the wording too, since a test of a new function fails without the change for want of that.
func (e *experiment) origin(ctx context.Context) finding.Origin {
	then := e.lab.run(ctx, e.step, e.old)
	passing := outcomes(then)
	switch {
	case len(e.failed) == 0, slices.ContainsFunc(e.failed, func(t report.Test) bool { return passing[t.ID] == report.Passed }):
		return finding.New
	case len(unlike(e.failed, then.failures(), wording)) == 0:
		return finding.Old
	}
	return ""
}

// alteredTest names a file of the test that a fix must make pass, if its tests are not as they were when the fix began.
func (w *workflow) alteredTest(now change) string {
	if w.job.Finding == nil {
		return ""
	}
	for _, f := range w.job.Finding.Files() {
		was, is := w.first.Text(f.Path), now.after.Text(f.Path)
		if !kind.Test(f.Path) {
			_, was = kind.InlineTests(f.Path, was)
			_, is = kind.InlineTests(f.Path, is)
		}
		if was != is {
			return f.Path
		}
	}
	return ""
}
