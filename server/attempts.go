package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"emend/agent"
	"emend/agent/event"
	"emend/agent/session"
	"emend/agent/verify"
	"emend/server/config"
	"emend/workspace"
)

// Attempts shows the drafts of a session's last race, and takes one of them.
type Attempts struct{ service *Service }

// ErrNoRace means that no task of the session had several attempts.
var ErrNoRace = errors.New("this session has had no race; start one with --attempts N, or /attempts N in the chat or an editor")

// entrants returns what each attempt of a turn works with, or nothing if the turn is no race.
func (m *Models) entrants(settings config.Settings, c agent.Config) (all []agent.Entrant, err error) {
	n, steps := settings.Attempts, settings.MaxSteps
	if settings.Source("maxSteps") != "default" { // a limit of the user's is for the whole turn
		steps /= n
	}
	switch {
	case n == 1 || c.Setup.Kind != event.KindTask || c.Setup.Mode == event.Plan:
		return nil, nil
	case settings.NoVerify && len(settings.Check) == 0:
		return nil, errors.New("the checks pick among attempts, and --no-verify turns them off; drop one of the two, or name a check with --check")
	case steps == 0:
		return nil, fmt.Errorf("%d attempts cannot share --max-steps %d; raise it, or make fewer attempts", n, settings.MaxSteps)
	}
	for i := range n {
		one := agent.Entrant{Engine: c.Model, Window: c.Setup.Window, MaxSteps: steps}
		if names := settings.AttemptModels; len(names) > 0 {
			own, err := withChosen(settings, names[i%len(names)])
			if err == nil {
				one.Engine, one.Window, err = m.sized(own)
			}
			if err != nil {
				return nil, fmt.Errorf("attempt %d cannot use %s: %w", i+1, names[i%len(names)], err)
			}
		}
		all = append(all, one)
	}
	return all, nil
}

// Last returns the session's last race.
func (a *Attempts) Last(id string) (event.Race, error) {
	_, log, err := a.service.Sessions.find(id, false)
	if err != nil {
		return event.Race{}, err
	}
	return lastRace(log)
}

func lastRace(log session.Log) (event.Race, error) {
	last, err := log.Last(event.Raced)
	if last.Race == nil {
		return event.Race{}, cmp.Or(err, ErrNoRace)
	}
	return *last.Race, nil
}

func workOf(log session.Log, r event.Race, number int) (workspace.Work, error) {
	switch {
	case number < 1 || number > len(r.Entries):
		return workspace.Work{}, fmt.Errorf("there is no attempt %d; the last race had %d", number, len(r.Entries))
	case r.Entries[number-1].Status == "":
		return workspace.Work{}, errors.New("the race is still running; wait for it, or cancel it first")
	}
	return session.WorkOf(log, r.Entries[number-1])
}

// Diff returns an attempt's change as a patch, against the draft as it was before the race.
func (a *Attempts) Diff(id string, number int) ([]byte, error) {
	_, log, err := a.service.Sessions.find(id, false)
	if err != nil {
		return nil, err
	}
	r, err := lastRace(log)
	if err != nil {
		return nil, err
	}
	work, err := workOf(log, r, number)
	return work.Patch, err
}

// Take puts an attempt's change into the draft in place of the one that is there, and with it that attempt's verdict.
func (a *Attempts) Take(ctx context.Context, id string, number int) (event.Race, error) {
	w, log, err := a.service.Sessions.find(id, false)
	if err != nil {
		return event.Race{}, err
	}
	release, err := a.service.Turns.lockTurn(ctx, log)
	if err != nil {
		return event.Race{}, err
	}
	defer release()
	r, err := lastRace(log)
	if err != nil {
		return r, err
	}
	in, err := workOf(log, r, number)
	var out workspace.Work
	if err == nil && r.Taken > 0 {
		out, err = workOf(log, r, r.Taken)
	}
	if err == nil && len(in.Patch) == 0 {
		err = fmt.Errorf("attempt %d changed nothing, so there is nothing to take", number)
	} else if err == nil && len(r.Entries[number-1].Files) == 0 {
		err = fmt.Errorf("all of attempt %d's change clashes with yours; `emend attempts diff %[1]d` still shows it", number)
	}
	if err != nil {
		return r, err
	}
	a.service.Checks.job(log.ID).end(errOvertaken)
	former, view := r.Taken, w.View(log.ID)
	r.Taken, r.Decided, r.Resume = number, true, ""
	_, err = view.Swap(out, in, session.Note(event.Event{Type: event.Raced, Race: &r, By: a.service.holder()}))
	if clash, ok := errors.AsType[*workspace.SwapError](err); ok && clash.Out {
		return r, fmt.Errorf("attempt %d's change cannot be taken out, because %w; reject or undo what is left of it there, and try again", former, err)
	} else if ok {
		return r, fmt.Errorf("attempt %d's change no longer fits, because %w; `emend attempts diff %[1]d` still shows it", number, err)
	} else if err != nil {
		return r, err
	}
	return r, adoptVerdict(log, view, r.Entries[number-1])
}

// adoptVerdict makes an attempt's verdict the session's. It is stale unless the files are the ones that it judged.
func adoptVerdict(log session.Log, view *workspace.View, entry event.Entry) error {
	events, err := log.Events(0, event.Verdict)
	events = slices.DeleteFunc(events, func(e event.Event) bool { return e.Attempt != entry.Name })
	hunks, hunksErr := view.Hunks()
	if err := cmp.Or(err, hunksErr); err != nil || len(events) == 0 {
		return err
	}
	found := events[len(events)-1].Verdict
	for i, f := range found.Flags {
		found.Flags[i].Hunk = verify.HunkOf(f, hunks)
	}
	_, err = log.Append(event.Event{Type: event.Verdict, Verdict: found, Text: found.Summary()})
	return err
}
