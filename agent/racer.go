package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sourcegraph/conc/panics"

	"emend/agent/event"
	"emend/agent/model"
	"emend/agent/race"
	"emend/agent/session"
	"emend/agent/verdict"
	"emend/tools"
	"emend/workspace"
	"emend/workspace/tree"
)

// A racer is one attempt of a race, with a fork of the draft and an environment of its own.
type racer struct {
	*verification
	entry *event.Entry
	call  *event.Call // under which its events are shown
	err   error       // what stopped it
	begun bool        // it has run in this turn
}

// enter readies an attempt. One that an earlier try at the task left goes on from its history and its draft.
func (t *Turn) enter(ctx context.Context, entry *event.Entry, as Entrant) (*racer, error) {
	history, err := t.historyOfEntry(*entry)
	work, workErr := session.WorkOf(t.Log, *entry)
	if err := cmp.Or(err, workErr); err != nil {
		return nil, err
	}
	view, r, err := t.Runner.Rival(ctx, entry.Name)
	if err != nil {
		return nil, err
	}
	if _, err := view.Swap(workspace.Work{}, work, nil); err != nil {
		return nil, errors.Join(fmt.Errorf("attempt %d cannot go on from its draft: %w; send the task again", entry.Number, err), r.Close())
	}
	call := &event.Call{ID: t.log.NewID("attempt"), Tool: event.RaceTool, Title: fmt.Sprintf("attempt %d: %s", entry.Number, as.ID)}
	a := t.newAttempt(t.log.Racing(entry.Name, entry.Number, call.ID), view, r, history)
	a.Use(as.Engine, as.Window)
	a.Log.Carry(entry.Files)
	a.Judge.Requests, a.Coder.MaxSteps = slices.Clone(t.main.Judge.Requests), as.MaxSteps
	// With the same tools in the same order, the attempts share the session's prompt cache.
	all := slices.Clone(t.main.Coder.Tools)
	for i, tool := range all {
		if own, has := a.Coder.Tool(tool.Name); has && tool.Name == saveMemory {
			all[i] = deferred(own)
		} else if has {
			all[i] = own
		} else if t.main.AsksLanguageServers(tool) {
			all[i] = tools.Define(tool.Name, tool.Description, string(tool.Schema), tool.Effect, func(context.Context, map[string]any) (*tools.Action, error) {
				return nil, errors.New("the language servers do not see your draft in this turn; use search_code and edit the files")
			})
		}
	}
	a.Coder.Tools, entry.Model = all, as.ID
	return &racer{verification: &verification{Turn: t, attempt: a}, entry: entry, call: call}, nil
}

// historyOfEntry is the session's, up to where the attempt began, and then the attempt's own.
func (t *Turn) historyOfEntry(entry event.Entry) (*session.History, error) {
	events, err := t.Log.Events(t.progress.Since, event.Input, event.Message, event.ToolResult, event.Compacted)
	events = slices.DeleteFunc(events, func(e event.Event) bool { return e.Attempt != entry.Name || e.Agent != "" })
	history := t.main.Coder.History.Clone()
	if len(events) > 0 {
		history.Entries = slices.DeleteFunc(history.Entries, func(e session.Entry) bool { return e.Seq > events[0].Seq })
		history.Told = t.progress.Request // what the session's agent has heard since, this one may not have
		if n := len(history.Entries); n > 0 {
			history.Told = max(history.Told, history.Entries[n-1].Seq)
		}
	}
	for _, e := range events {
		history.Apply(e)
	}
	return history, err
}

// run has the attempt do the task, and verifies its draft. Whatever goes wrong ends this attempt alone.
func (r *racer) run(ctx context.Context) {
	if fault := panics.Try(func() { r.err = r.work(ctx) }); fault != nil {
		r.Logger.Error("panic", "value", fault.Value, "stack", string(fault.Stack))
		r.err = fmt.Errorf("internal error: %v", fault.Value)
	}
	e := r.entry
	e.Status, e.Error = r.statusOf(r.err)
	if v := r.verdict; v != nil {
		e.Verdict, e.Summary, e.Flags = v.Status, v.Summary(), nil
		e.Proven, e.TestsOnly = v.Proof != nil && v.Proof.Status == verdict.Proven, r.found.TestsOnly()
		for _, f := range v.Flags {
			e.Flags = append(e.Flags, f.Kind)
		}
	}
	r.err = cmp.Or(r.err, session.Keep(r.Log, r.attempt.View, e))
}

func (r *racer) work(ctx context.Context) (err error) {
	first := !r.begun
	if r.begun = true; first {
		if err := r.reinstall(ctx); err != nil {
			return err
		}
	}
	if coder := r.attempt.Coder; r.entry.Answer == "" {
		if first && slices.ContainsFunc(coder.History.Entries, func(e session.Entry) bool { return e.Seq > r.progress.Request && e.Message.Role == model.Assistant }) {
			coder.Tell(cutOff)
		}
		if r.answer, err = r.attempt.Code(ctx); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		r.entry.Answer = r.answer
	}
	if r.answer = r.entry.Answer; len(r.attempt.Log.Changed()) == 0 {
		return nil
	}
	return cmp.Or(r.change(ctx, true), context.Cause(ctx))
}

// reinstall repeats what earlier turns installed, and the attempt's own earlier try. Its draft may need both.
func (r *racer) reinstall(ctx context.Context) error {
	lines := r.Runner.Installed()
	ran, err := r.Log.Events(r.progress.Since, event.ToolResult)
	for _, e := range ran {
		if e.Attempt == r.entry.Name {
			lines = append(lines, e.Installs...)
		}
	}
	return cmp.Or(err, r.install(ctx, lines))
}

// result is the event that ends the attempt's call.
func (r *racer) result() event.Event {
	e := event.Event{Type: event.ToolResult, Call: r.call, Outcome: event.Failed, Text: race.Standing(*r.entry)}
	if r.entry.Status == event.StatusCancelled {
		e.Outcome = event.Cancelled
	} else if r.err == nil && len(r.entry.Clashes) == 0 && (r.verdict == nil || r.verdict.OK()) {
		e.Outcome = event.OK
	}
	return e
}

// A racingView is a fork whose change is judged together with the session's, as it will be if it wins.
type racingView struct {
	*workspace.View
	session *workspace.View
}

func (v racingView) Without(accepts ...string) (tree.Overlay, error) {
	return v.session.Without(accepts...)
}
