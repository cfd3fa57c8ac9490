package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"emend/agent/session"
	"emend/workspace"
)

// ErrUnrecorded means that an accept or an undo stands, although its event could not be stored.
var ErrUnrecorded = errors.New("your files were changed as asked, so do not repeat this, but the session's log could not record it")

// A Review decides hunks of a session's draft, and records each decision.
type Review struct {
	Log  session.Log
	View *workspace.View
	By   string
}

// Accept puts hunks into the user's files.
func (r Review) Accept(ctx context.Context, sel workspace.Selection, anyBranch bool) (workspace.Accept, error) {
	return r.accepted(r.View.Accept(ctx, sel, anyBranch))
}

func (r Review) accepted(a workspace.Accept, err error) (workspace.Accept, error) {
	if err != nil || len(a.Hunks) == 0 {
		return a, err
	}
	if _, err = r.Log.Append(session.Event{Type: session.Accepted, Accept: a.ID, Hunks: session.Refs(a.Hunks), Files: a.Files, By: r.By}); err != nil {
		return a, fmt.Errorf("%w: %w", ErrUnrecorded, err)
	}
	return a, nil
}

// Reject drops hunks from the draft.
func (r Review) Reject(sel workspace.Selection, reason string) ([]workspace.Hunk, error) {
	hunks, err := r.View.Reject(sel)
	if err != nil || len(hunks) == 0 {
		return hunks, err
	}
	_, err = r.Log.Append(session.Event{Type: session.Rejected, Hunks: session.Refs(hunks), Text: reason, By: r.By})
	return hunks, err
}

func (t *Turn) review() Review { return Review{t.Log, t.View, session.ByPolicy} }

// settleEdit applies the --edits policy to the hunks that a call made, and returns a note for the model.
func (t *Turn) settleEdit(ctx context.Context, op operation, hunks []workspace.Hunk) (string, error) {
	if len(hunks) == 0 || t.Setup.Edits != "apply" && t.Setup.Edits != "ask" {
		return "", nil
	}
	if t.Setup.Edits == "ask" {
		_, err := t.put(ctx, session.Approval{
			Kind: session.AskEdit, Call: op.Call, Hunks: hunks, Question: session.Literal("Accept this edit?\n" + listHunks(hunks)),
			Options: []session.Option{{Answer: session.Once, Label: "Accept"}},
		})
		// Nobody refused it, and it may have grown out of an earlier turn's hunk, so it is not dropped.
		if d, ok := errors.AsType[*denial](err); ok && d.unattended {
			return "[Emend] Denied: this stays in the draft, and out of the user's files: " + t.deny(op, err).Error(), nil
		}
		// The user may have decided some of them one by one meanwhile.
		left, listErr := t.undecided(hunks)
		if _, refused := errors.AsType[*denial](err); refused && len(left) > 0 {
			_, listErr = t.review().Reject(selection(left), err.Error())
		}
		if err := errors.Join(t.deny(op, err), listErr); err != nil || len(left) == 0 {
			return "", err
		}
		hunks = left
	}
	if err := t.acceptEdit(ctx, selection(hunks)); err != nil {
		t.notice("An edit stays in the draft, because it could not be accepted: %v", err)
		return "[Emend] This is in the draft, but could not be put into the user's files: " + err.Error(), nil
	}
	return "", nil
}

// An overtaken error comes from an editor in which typing came first. Nothing was changed, and the typing has paused.
type overtaken interface {
	error
	Overtaken() bool
}

func (t *Turn) acceptEdit(ctx context.Context, sel workspace.Selection) (err error) {
	for range 3 {
		if t.Setup.Edits == "apply" {
			_, err = t.review().accepted(t.View.Apply(ctx, sel))
		} else {
			_, err = t.review().Accept(ctx, sel, false)
		}
		_, again := errors.AsType[overtaken](err)
		if _, stuck := errors.AsType[*workspace.RecoveryError](err); !again || stuck {
			break
		}
	}
	return err
}

// undecided returns those of hunks that still wait for a decision.
func (t *Turn) undecided(hunks []workspace.Hunk) ([]workspace.Hunk, error) {
	now, err := t.View.Hunks()
	return slices.DeleteFunc(slices.Clone(now), func(h workspace.Hunk) bool {
		return h.State == workspace.StateUnsaved || !slices.ContainsFunc(hunks, func(asked workspace.Hunk) bool { return asked.ID == h.ID })
	}), err
}

// acceptFirst asks to accept a pending draft ahead of a host command, which sees only the real files.
// No rule or grant answers this, since none of them may accept.
func (t *Turn) acceptFirst(ctx context.Context, op operation) (asked bool, err error) {
	hunks, err := t.pending()
	if err != nil || len(hunks) == 0 {
		return false, err
	}
	if t.Setup.Edits == "verified" && t.Policy.AllowAll {
		return true, &denial{reason: "a host command needs the draft accepted, and with --edits verified that waits for a pass. Use the sandbox, or finish first."}
	}
	_, err = t.put(ctx, session.Approval{
		Kind: session.AskCall, Call: op.Call, Hunks: hunks,
		Question: question(op) + session.Literal("\nIt sees only your real files, so a yes first accepts the draft:\n"+listHunks(hunks)),
		Options:  []session.Option{{Answer: session.Once, Label: "Accept the draft and run"}},
	})
	if err == nil {
		hunks, err = t.undecided(hunks)
	}
	if err == nil && len(hunks) > 0 {
		_, err = Review{t.Log, t.View, "approval"}.Accept(ctx, selection(hunks), false)
	}
	return true, err
}

// pending returns the hunks that are part of the view and not yet accepted.
func (t *Turn) pending() ([]workspace.Hunk, error) {
	hunks, err := t.View.Hunks()
	return slices.DeleteFunc(slices.Clone(hunks), func(h workspace.Hunk) bool { return h.State != workspace.StatePending }), err
}

func selection(hunks []workspace.Hunk) workspace.Selection {
	var sel workspace.Selection
	for _, h := range hunks {
		sel.Hunks = append(sel.Hunks, h.ID)
	}
	return sel
}

func listHunks(hunks []workspace.Hunk) string { return listRefs(session.Refs(hunks), "\n") }

func listRefs(refs []session.HunkRef, separator string) string {
	const shown = 20
	var lines []string
	for _, ref := range refs[:min(len(refs), shown)] {
		lines = append(lines, ref.String())
	}
	if len(refs) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(refs)-shown))
	}
	return strings.Join(lines, separator)
}
