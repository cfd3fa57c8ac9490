package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"

	"emend/agent/event"
	"emend/agent/guard"
	"emend/agent/model"
	"emend/agent/policy"
	"emend/agent/project"
	"emend/agent/session"
	"emend/tools"
	"emend/tools/effect"
	"emend/tools/runner"
	"emend/tools/web"
	"emend/workspace/text"
)

// An operation is a call on its way through the gate.
type operation struct {
	event.Call
	agent  string
	args   json.RawMessage
	action *tools.Action
	// byHarness marks a check, a hook or a mention, which no model chose just now.
	byHarness bool
	// usersOwn marks a hook from the user's own settings, which needs no second yes.
	usersOwn bool
	hook     bool
	check    bool
	// onlyReads marks the call of an agent that may change nothing, not even through a hook.
	onlyReads bool
	// question is why a hook wants the user's approval.
	question string
	// hold, if set, keeps its live output back until it is closed.
	hold session.Hold
}

func (op operation) judged() policy.Operation {
	judged := policy.Operation{
		Tool: op.Tool, Effect: string(op.Effect), Paths: op.Paths, Command: op.action.Command, Directory: op.Directory, Args: op.args, Caution: op.action.Caution,
		Alias: op.action.Alias, Links: op.action.Links, Question: op.question, Hook: op.hook,
	}
	for _, step := range op.steps() {
		judged.Steps = append(judged.Steps, step.judged())
	}
	return judged
}

// steps returns the operations that op stands for, if any. They also go by its name.
func (op operation) steps() (steps []operation) {
	for _, s := range op.action.Steps {
		step, action := op, *s.Action
		action.Alias = op.Tool
		step.Tool, step.args, step.Paths, step.action = s.Tool, s.Args, action.Paths, &action
		steps = append(steps, step)
	}
	return steps
}

// Call takes one call through the gate, and returns the event that records its result, which the caller stores.
// An objection from Review denies it.
func (c *Client) Call(ctx context.Context, by Caller, call model.Call, objection error) event.Event {
	op := operation{agent: by.Name, args: call.Args, Call: event.Call{ID: call.ID, Tool: call.Name, Title: text.Line(call.Name, 100)}}
	var result tools.Result
	err := context.Cause(ctx)
	began := err == nil
	if began {
		err = c.prepare(ctx, by, call, &op)
	}
	if err == nil {
		err = objection
	}
	if err = c.deny(op, err); err == nil {
		result, err = c.perform(ctx, by, op)
	}
	e := event.Event{
		Type: event.ToolResult, Agent: by.Name, Call: &op.Call, Text: result.Text, Outcome: event.OK,
		Exit: result.Exit, Hunks: session.Refs(result.Hunks), Seen: result.Seen, Accept: result.Undo, Files: c.written(result.Undo),
	}
	for _, line := range result.Installs {
		e.Installs = append(e.Installs, c.Log.Redact(line))
	}
	if err == nil && result.Image != nil {
		e.Image = &model.Image{MediaType: http.DetectContentType(result.Image), Data: result.Image}
	}
	switch {
	case Denied(err):
		e.Outcome, e.Text, e.Seen = event.Denied, c.Log.Redact("Denied: "+err.Error()), nil
	case !began:
		e.Outcome, e.Text = event.Cancelled, "Cancelled before it started: "+err.Error()
	case err != nil && ctx.Err() != nil:
		e.Outcome, e.Text = event.Cancelled, "Cancelled before it finished: "+context.Cause(ctx).Error()
	case err != nil:
		e.Outcome, e.Text = event.Failed, c.Log.Redact(err.Error())
	case result.Exit != nil && result.Exit.Ended == "cancelled", result.Failed && op.action.Merge != nil && ctx.Err() != nil:
		e.Outcome = event.Cancelled
	case result.Failed:
		e.Outcome = event.Failed
	}
	return e
}

// Authorize judges a call that the user asked for, and whose work the caller does in its own way.
func (c *Client) Authorize(ctx context.Context, by Caller, call model.Call) error {
	op := operation{Call: event.Call{Tool: call.Name}, byHarness: true}
	if err := c.prepare(ctx, by, call, &op); err != nil {
		return err
	}
	return c.deny(op, c.authorize(ctx, op))
}

// Check runs a check, whose live output carries id. If hold is set, nothing of it shows until that is closed, and it
// waits for that unless it can run unnoticed.
func (c *Client) Check(ctx context.Context, id string, check runner.Check, hold session.Hold) (tools.Result, error) {
	return c.runForHarness(ctx, &operation{Call: event.Call{ID: id}, hold: hold, check: true}, check)
}

// unnoticed reports whether a check needs no hook and no answer, and can affect nothing but an environment of its own.
func (c *Client) unnoticed(ctx context.Context, op operation, check runner.Check) bool {
	for range c.Hooks.For(op.event(project.BeforeTool, "")) {
		return false
	}
	return op.Effect == effect.Command && len(c.Setup.Sandbox.Openings) == 0 && c.decide(op.judged()).Action == policy.Allow && c.Runner.Pool(ctx, check) != ""
}

// runForHarness takes a check or a hook through the gate, where rules see it as a run_command call.
func (c *Client) runForHarness(ctx context.Context, op *operation, check runner.Check) (tools.Result, error) {
	op.Tool, op.byHarness, op.usersOwn = "run_command", true, check.Host
	action, err := c.Commands().Check(ctx, check)
	if err != nil {
		return tools.Result{}, err
	}
	op.args, _ = json.Marshal(map[string]string{"command": check.Command, "directory": check.Directory}) // strings alone
	c.describe(op, action)
	if op.hold != nil && !c.unnoticed(ctx, *op, check) {
		if err := op.hold.Wait(ctx); err != nil {
			return tools.Result{}, err
		}
	}
	// A model or a guess chose this command, so the user's safeguards judge it as they do any other.
	if !op.hook && !check.Own {
		_, err = c.beforeTool(ctx, op)
	}
	if err == nil {
		err = c.authorize(ctx, *op)
	}
	if err != nil {
		return tools.Result{}, c.deny(*op, err)
	}
	return c.execute(ctx, *op)
}

// prepare is the first half of the gate: the mode and the schema.
func (c *Client) prepare(ctx context.Context, by Caller, call model.Call, op *operation) error {
	tool, ok := by.Tool(call.Name)
	if !ok {
		return fmt.Errorf("there is no tool %q; the tools are %s", text.Clip(call.Name, 100), c.ToolNames(by))
	}
	op.onlyReads = c.onlyReads(by)
	prepare := preparer(tool, op.onlyReads)
	if prepare == nil {
		return by.mayOnlyRead("Describe the change in your answer instead.")
	}
	args, err := c.checkArgs(tool, call)
	if err != nil {
		return err
	}
	action, err := prepare(ctx, args)
	if err != nil {
		return err
	}
	op.args = args
	c.describe(op, action)
	if err := c.checkMode(by, action); err != nil {
		return err
	}
	return refusePlaceholder(*op)
}

func (c *Client) describe(op *operation, a *tools.Action) {
	op.action = a
	op.Title, op.Effect, op.Paths = text.Line(c.Log.Redact(a.Title), 200), a.Effect, a.Paths
	op.Command, op.Directory, op.Where = c.mask(a.Command), a.Directory, a.Where
	if a.Effect == effect.External {
		op.Args = op.args
	}
}

// perform is the second half: hooks, policy and approval, then the work, then the policy for edits.
func (c *Client) perform(ctx context.Context, by Caller, op operation) (tools.Result, error) {
	c.Log.Emit(event.Event{Type: event.ToolCall, Agent: op.agent, Call: &op.Call})
	before, err := c.beforeTool(ctx, &op)
	if err == nil {
		err = c.authorize(ctx, op)
	}
	if err != nil {
		return tools.Result{}, c.deny(op, err)
	}
	var result tools.Result
	if op.Effect == effect.External { // the same call from every attempt of a race must not have its effect that often
		result, err = once(ctx, c, op.Tool+string(op.args), func() (tools.Result, error) { return c.execute(ctx, op) })
	} else {
		result, err = c.execute(ctx, op)
	}
	if err != nil {
		return result, err
	}
	if merge := op.action.Merge; merge != nil {
		// Another merge could grow the hunks that the user is being asked about.
		c.merging.Lock()
		defer c.merging.Unlock()
		result = merge(result)
		c.Languages.Changed(pathsOf(result.Hunks))
	}
	note, err := c.applyEditPolicy(ctx, op, result.Hunks)
	if err != nil {
		return result, err
	}
	result.Text = text.Paragraphs(result.Text, note, before, c.afterTool(ctx, op, result), by.Instructions(op.Paths))
	return result, nil
}

// authorize returns nil only if the policy or the user allows the operation.
func (c *Client) authorize(ctx context.Context, op operation) error {
	judged := op.judged()
	decision := c.decide(judged)
	c.Logger.Debug("gate", "call", op.Title, "effect", op.Effect, "decision", decision.Action, "reason", decision.Reason)
	if decision.Action != policy.Allow && decision.Action != policy.Ask {
		return &denial{reason: decision.Reason}
	}
	reachesOut := slices.Contains([]effect.Kind{effect.Host, effect.Network, effect.External}, op.Effect)
	if c.Setup.Guard == guard.Standard && !op.byHarness && reachesOut {
		if objection := c.Review(ctx, model.Call{Name: op.Tool, Args: op.args}); objection != nil {
			return objection
		}
	}
	if op.Effect == effect.Host && !op.byHarness {
		if asked, err := c.acceptFirst(ctx, op); asked || err != nil {
			return err
		}
	}
	if err := c.askToExpose(ctx, op); err != nil {
		return err
	}
	if decision.Action == policy.Ask && !op.usersOwn {
		if c.asksWithOtherChecks(op, judged) {
			return c.askForChecks(ctx, op)
		}
		return c.askToRun(ctx, op, judged)
	}
	return context.Cause(ctx)
}

// Review returns the objection of the guard's model to calls, if it has one.
func (c *Client) Review(ctx context.Context, calls ...model.Call) error {
	j, err := c.Judge.Reflect(ctx, calls)
	if err != nil {
		c.Log.Stop(err)
	} else if j.Block {
		err = &denial{reason: "a review of this call objected: " + j.Reason}
	}
	return err
}

// judgeRedirect holds the address to which a page leads to the rules on domains.
func (g *Gate) judgeRedirect(url string) error {
	args, _ := json.Marshal(map[string]string{"url": url}) // strings alone
	if d := g.decide(policy.Operation{Tool: "read_url", Effect: string(effect.Web), Args: args}); d.Action != policy.Allow {
		return fmt.Errorf("it redirects to %s, which was not followed: %s", text.Line(url, 200), d.Reason)
	}
	return nil
}

// execute runs an authorized operation, and keeps secrets out of what it produced. With no id, no output is shown live.
func (c *Client) execute(ctx context.Context, op operation) (tools.Result, error) {
	if op.Effect == effect.Edit {
		c.Runner.Warm()
	}
	c.refresh(ctx, op.Paths)
	if err := c.learnSecrets(ctx, op); err != nil {
		return tools.Result{}, err
	}
	release, err := c.takeTurn(ctx, op)
	if err != nil {
		return tools.Result{}, err
	}
	defer release()
	output := c.Log.Feed(event.Event{Type: event.ToolOutput, Agent: op.agent, Call: &event.Call{ID: op.ID}}, op.hold)
	if op.ID == "" {
		output.Drop()
	}
	changed := c.watchChanges(ctx, op)
	result, err := op.action.Run(web.JudgingRedirects(ctx, c.judgeRedirect), output.Write)
	c.learnWritten(ctx, op)
	changed(result)
	output.Close()
	// The file tools redact for themselves, since they must know what they hid.
	if !c.fileTools[op.Tool] {
		result.Text = c.Log.Redact(result.Text)
	}
	if result.Exit != nil {
		result.Exit.Output = c.Log.Redact(result.Exit.Output)
	}
	return result, err
}

func (g *Gate) refresh(ctx context.Context, paths []string) {
	var inside []string
	for _, path := range paths {
		if g.Refresh != nil && filepath.IsLocal(path) {
			inside = append(inside, filepath.Join(g.Workspace.Root(), path))
		}
	}
	if len(inside) > 0 {
		g.Refresh(ctx, inside)
	}
}

// written returns the files in the record of a host command's changes.
func (c *Client) written(id string) []string {
	if id == "" {
		return nil
	}
	accepts, err := c.Workspace.Accepts(c.Log.ID)
	if err != nil {
		c.Log.Stop(err)
	}
	for _, a := range accepts {
		if a.ID == id {
			return a.Files
		}
	}
	return nil
}
