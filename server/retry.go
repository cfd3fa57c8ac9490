package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"emend/agent"
	"emend/agent/event"
	"emend/agent/session"
	"emend/server/config"
	"emend/workspace/workdir"
)

// retry starts a turn that goes on with what the session's last one left undone.
func (t *Turns) retry(ctx context.Context, asked Task) (Turn, error) {
	if asked.Prompt != "" {
		return Turn{}, errors.New("a retry takes no prompt; send that as a task of its own")
	}
	w, log, err := t.service.Sessions.find(asked.Session, false)
	if err != nil {
		return Turn{}, err
	}
	if _, running := w.store.Holder(log.ID); running {
		if unfinished, _ := session.Unfinished(log); unfinished {
			return Turn{}, errors.New("this session's turn is still running; wait for it, or cancel it first")
		}
	}
	work, last, err := agent.Unfinished(log)
	if err != nil {
		return Turn{}, err
	}
	// The task was screened when it was typed, so a secret that has been learned since is redacted unasked.
	task := Task{Prompt: work.Prompt, Session: log.ID, Choice: asked.Choice, Context: work.Attachments, Images: work.Images, FixCommand: work.FixCommand, Redact: true}
	task.Attempts = max(last.Attempts, 1)
	if r, _ := lastRace(log); r.Taken > 0 && last.Attempts > 0 { // the user has chosen a draft to go on from
		task.Attempts = 1
	}
	switch flags := t.service.Settings(); {
	case last.Kind == event.KindFix:
		task.Mode = event.Act
	case last.Kind == event.KindReview && !flags.Overridden("provider") && !flags.Overridden("model") && task.Provider+task.Model == "":
		// A session does not remember who gave a second opinion.
		task.Provider, task.Model, task.Reasoning = last.Provider, last.Model, cmp.Or(task.Reasoning, last.Reasoning)
	}
	return t.begin(ctx, last.Kind, task, work)
}

// savedChecks reports whether the checks come from a file. Those are meant for the root, and are read again for a retry.
func savedChecks(settings config.Settings) bool { return filepath.IsAbs(settings.Source("check")) }

// nameChecks adds this run's own checks to those that an earlier try at the work had. None is ever dropped, or a retry
// could pass what the user's check fails.
func nameChecks(work *agent.Task, settings config.Settings, here workdir.Dir) error {
	if savedChecks(settings) {
		return nil
	}
	if len(work.Checks) == 0 {
		work.Checks, work.ChecksIn = slices.Clone(settings.Check), here
	}
	for _, command := range settings.Check {
		if slices.Contains(work.Checks, command) {
			continue
		}
		if here != work.ChecksIn {
			return fmt.Errorf("this task's checks run in %s; to add one, retry from there", cmp.Or(string(work.ChecksIn), "the workspace's root"))
		}
		work.Checks = append(work.Checks, command)
	}
	return nil
}
