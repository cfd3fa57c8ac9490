package gate

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"emend/agent/event"
	"emend/agent/policy"
	"emend/agent/session"
	"emend/tools/effect"
	"emend/workspace/text"
)

var refusals = []event.Option{{Answer: event.Deny, Label: "Deny"}, {Answer: event.Stop, Label: "Deny and stop"}}

// askToRun puts an operation to the user, and keeps the grant or the rule that the answer gives.
func (c *Client) askToRun(ctx context.Context, op operation, judged policy.Operation) error {
	c.asking.Lock()
	defer c.asking.Unlock()
	// A parallel call may have got a standing answer meanwhile.
	if c.decide(judged).Action == policy.Allow {
		return nil
	}
	q := event.Approval{Kind: event.AskCall, Call: op.Call, Question: question(op), Key: policy.Key(judged), Options: []event.Option{
		{Answer: event.Once, Label: "Allow once"}, {Answer: event.ForSession, Label: "Allow exactly this for the session"},
	}}
	rules := c.Policy.Suggest(judged)
	for _, rule := range rules {
		q.Rules = append(q.Rules, rule.String())
	}
	if len(rules) > 0 {
		q.Options = append(q.Options, event.Option{Answer: event.Always, Label: "Always allow in this project: " + session.Literal(strings.Join(q.Rules, ", "))})
	}
	answer, err := c.ask(ctx, q)
	if err != nil {
		return err
	}
	if answer == event.Always {
		if err := c.SaveRules(rules); err != nil {
			c.Log.Notice("The rule holds for this turn only, because it could not be saved: %v", err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch answer {
	case event.Always:
		c.Policy.User = append(c.Policy.User, rules...)
	case event.ForSession:
		c.Grants[q.Key] = true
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
	case op.Effect == effect.External:
		q = fmt.Sprintf("Allow %s?\n%s", op.action.Title, op.args)
	default:
		q = fmt.Sprintf("Allow %s?", op.action.Title)
	}
	if op.action.Caution != "" {
		q += "\n(" + op.action.Caution + ")"
	}
	return session.Literal(q)
}

// ask records a question and waits for the first answer, from any process. Anything but a yes is an error.
func (c *Client) ask(ctx context.Context, q event.Approval) (string, error) {
	if c.quiet {
		return c.put(ctx, q)
	}
	return once(ctx, c, q.Key+q.Question, func() (string, error) { return c.put(ctx, q) })
}

func (c *Client) put(ctx context.Context, q event.Approval) (string, error) {
	q.ID = newQuestionID()
	q.Options = append(q.Options, refusals...)
	if name := c.Log.Subagent; name != "" {
		q.Question = "The subagent " + name + " asks: " + q.Question
	}
	if n := c.Log.Number; n > 0 {
		q.Question = fmt.Sprintf("Attempt %d, and any other that asks the same: %s", n, q.Question)
	}
	asked := event.Event{Type: event.ApprovalRequested, Approval: &q}
	answered := func(answer, by string) event.Event {
		return event.Event{Type: event.ApprovalAnswered, Answer: &event.Answer{ID: q.ID, Answer: answer, By: by}}
	}
	// An answer known beforehand is stored with its question, so that no window ever shows the question as open.
	switch {
	case c.quiet && c.Policy.AllowAll:
		return event.Once, context.Cause(ctx)
	case c.quiet:
		return "", &denial{reason: "it needs your approval; allow it for the session, or by a rule", unattended: true}
	case c.Policy.AllowAll:
		c.Log.Emit(asked, answered(event.Once, "--dangerously-allow-all"))
		return event.Once, context.Cause(ctx)
	case c.NoInput:
		c.Log.Emit(asked, answered(event.Deny, event.ByDefault))
		return "", &denial{reason: "this needs the user's approval, and no one is there to ask.", unattended: true}
	}
	e, err := c.Log.Await(ctx, c.Log.Emit(asked).Seq, event.ApprovalAnswered, func(e event.Event) bool { return e.Answer.ID == q.ID })
	switch answer := e.Answer; {
	case err != nil:
		return "", err
	case answer.Allows() && q.Takes(answer.Answer):
		return answer.Answer, context.Cause(ctx)
	case answer.Answer == event.Stop:
		c.Log.Stop(session.Halted(event.StatusStopped, "stopped by the user"))
	}
	return "", &denial{reason: strings.TrimSpace("the user said no. " + e.Answer.Reason)}
}

// Consent asks whether a server that the workspace names may start.
func (c *Client) Consent(ctx context.Context, name, command string) string {
	command = c.mask(command)
	answer, err := c.ask(ctx, event.Approval{
		Kind: event.AskServer, Call: event.Call{Tool: "mcp", Title: "start the MCP server " + text.Line(name, 100), Command: command, Effect: effect.Host},
		Question: session.Literal(fmt.Sprintf("This project's .mcp.json names the server %q. Start it, outside the sandbox?\n%s", name, command)),
		Options:  []event.Option{{Answer: event.Once, Label: "Allow once"}, {Answer: event.Always, Label: "Allow until its command changes"}},
	})
	if unattended(err) {
		c.Log.Notice("The MCP server %q of this project was not started: it needs your consent. Give it with `emend mcp allow NAME`.", name)
	}
	if err != nil {
		return ""
	}
	return answer
}

// Wait asks whether the check with this id may go on past its time limit. The question is withdrawn if ctx ends.
func (c *Client) Wait(ctx context.Context, id, question string) bool {
	if c.NoInput || c.Policy.AllowAll {
		return false
	}
	yes, _ := once(ctx, c, question, func() (bool, error) { return c.askToWait(ctx, id, question), nil })
	return yes
}

func (c *Client) askToWait(ctx context.Context, id, question string) bool {
	q := event.Approval{
		ID: newQuestionID(), Kind: event.AskWait, Call: event.Call{ID: id, Title: "wait for the checks"}, Question: session.Literal(c.mask(question)),
		Options: []event.Option{{Answer: event.Once, Label: "Keep waiting"}, {Answer: event.Deny, Label: "Stop the check, and go on"}},
	}
	asked := c.Log.Emit(event.Event{Type: event.ApprovalRequested, Approval: &q})
	answers := func(e event.Event) bool { return e.Answer.ID == q.ID }
	e, err := c.Log.Await(ctx, asked.Seq, event.ApprovalAnswered, answers)
	if err == nil {
		return e.Answer.Allows()
	}
	// The user may have answered in the same moment. That answer stands, for the other shards and the later checks.
	_, _ = c.Log.Append(event.Event{Type: event.ApprovalAnswered, Attempt: c.Log.Attempt, Answer: &event.Answer{ID: q.ID, Answer: event.Once, By: event.ByDefault}})
	stored, _ := c.Log.Events(asked.Seq, event.ApprovalAnswered)
	i := slices.IndexFunc(stored, answers)
	return i >= 0 && stored[i].Answer.By != event.ByDefault && stored[i].Answer.Allows()
}

func newQuestionID() string { return strings.ToLower(rand.Text()[:6]) }
