package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"emend/agent/policy"
	"emend/agent/session"
	"emend/tools"
	"emend/workspace/text"
)

var refusals = []session.Option{{Answer: session.Deny, Label: "Deny"}, {Answer: session.Stop, Label: "Deny and stop"}}

// askToRun puts an operation to the user, and keeps the grant or the rule that the answer gives.
func (t *Turn) askToRun(ctx context.Context, op operation, judged policy.Operation) error {
	t.asking.Lock()
	defer t.asking.Unlock()
	// A parallel call may have got a standing answer meanwhile.
	if t.decide(judged).Action == policy.Allow {
		return nil
	}
	q := session.Approval{Kind: session.AskCall, Call: op.Call, Question: question(op), Key: policy.Key(judged), Options: []session.Option{
		{Answer: session.Once, Label: "Allow once"}, {Answer: session.ForSession, Label: "Allow exactly this for the session"},
	}}
	rules := t.Policy.Suggest(judged)
	for _, rule := range rules {
		q.Rules = append(q.Rules, rule.String())
	}
	if len(rules) > 0 {
		q.Options = append(q.Options, session.Option{Answer: session.Always, Label: "Always allow in this project: " + session.Literal(strings.Join(q.Rules, ", "))})
	}
	answer, err := t.put(ctx, q)
	if err != nil {
		return err
	}
	if answer == session.Always {
		if err := t.SaveRules(rules); err != nil {
			t.notice("The rule holds for this turn only, because it could not be saved: %v", err)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch answer {
	case session.Always:
		t.Policy.User = append(t.Policy.User, rules...)
	case session.ForSession:
		t.grants[q.Key] = true
	}
	return nil
}

// question says exactly what an operation will do, and where.
func question(op operation) string {
	var q string
	switch {
	case op.Command != "":
		q = "Run this " + op.Where
		if op.Directory != "" && op.Directory != "." {
			q += ", in " + op.Directory
		}
		q += "?\n" + op.Command
	case op.Effect == tools.External:
		q = fmt.Sprintf("Allow %s?\n%s", op.action.Title, op.args)
	default:
		q = fmt.Sprintf("Allow %s?", op.action.Title)
	}
	if op.action.Caution != "" {
		q += "\n(" + op.action.Caution + ")"
	}
	return session.Literal(q)
}

// put records a question and waits for the first answer, from any process. Anything but a yes is an error.
func (t *Turn) put(ctx context.Context, q session.Approval) (string, error) {
	q.ID = strings.ToLower(rand.Text()[:6])
	q.Options = append(q.Options, refusals...)
	asked := session.Event{Type: session.ApprovalRequested, Approval: &q}
	answered := func(answer, by string) session.Event {
		return session.Event{Type: session.ApprovalAnswered, Answer: &session.Answer{ID: q.ID, Answer: answer, By: by}}
	}
	// An answer known beforehand is stored with its question, so that no window ever shows the question as open.
	switch {
	case t.Policy.AllowAll:
		t.emit(asked, answered(session.Once, "--dangerously-allow-all"))
		return session.Once, context.Cause(ctx)
	case t.NoInput:
		t.emit(asked, answered(session.Deny, "default"))
		return "", &denial{reason: "this needs the user's approval, and no one is there to ask.", unattended: true}
	}
	answer, err := t.await(ctx, q.ID, t.emit(asked).Seq)
	switch {
	case err != nil:
		return "", err
	case answer.Allows() && q.Takes(answer.Answer):
		return answer.Answer, context.Cause(ctx)
	case answer.Answer == session.Stop:
		t.cancel(&halt{session.StatusStopped, "stopped by the user"})
	}
	return "", &denial{reason: strings.TrimSpace("the user said no. " + answer.Reason)}
}

func (t *Turn) await(ctx context.Context, id string, after int64) (session.Answer, error) {
	watch, stop := context.WithCancel(ctx)
	defer stop()
	changed := t.Log.Store.Watch(watch)
	for ctx.Err() == nil {
		events, err := t.Log.Events(after, session.ApprovalAnswered)
		if err != nil {
			return session.Answer{}, err
		}
		for _, e := range events {
			if e.Answer.ID == id {
				return *e.Answer, nil
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return session.Answer{}, context.Cause(ctx)
}

// consent asks whether a server that the workspace names may start.
func (t *Turn) consent(ctx context.Context, name, command string) string {
	command = t.mask(command)
	op := operation{Call: session.Call{Tool: "mcp", Title: "start the MCP server " + text.Line(name, 100), Command: command, Effect: tools.Host}}
	answer, err := t.put(ctx, session.Approval{
		Kind: session.AskServer, Call: op.Call,
		Question: session.Literal(fmt.Sprintf("This project's .mcp.json names the server %q. Start it, outside the sandbox?\n%s", name, command)),
		Options:  []session.Option{{Answer: session.Once, Label: "Allow once"}, {Answer: session.Always, Label: "Allow until its command changes"}},
	})
	if d, ok := errors.AsType[*denial](err); ok && d.unattended {
		t.notice("The MCP server %q of this project was not started: it needs your consent. Give it with `emend mcp allow NAME`.", name)
	}
	if err != nil {
		return ""
	}
	return answer
}
