// Package delegate is the tool that gives a task to a subagent: an attempt with a parent, on a fork of its draft.
package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"emend/agent/attempt"
	"emend/agent/event"
	"emend/agent/project"
	"emend/agent/session"
	"emend/tools"
	"emend/tools/effect"
	"emend/tools/runner"
	"emend/workspace"
	"emend/workspace/text"
)

const (
	name   = "delegate"
	schema = `{"type":"object","properties":{"task":{"type":"string"},"agent":{"type":"string"}},"required":["task"],"additionalProperties":false}`
	// atOnce bounds the subagents that run together. Each may have a sandbox, and all share one rate limit.
	atOnce = 4
)

// parentsOwn are the tools that no subagent has. Only the parent hears what the user wants remembered, and it may lose a race.
var parentsOwn = []string{name, "ask_user", "todo", "save_memory"}

// Config is what the subagents of one attempt are made from.
type Config struct {
	Parent *attempt.Attempt
	// Spawn makes an attempt with no history.
	Spawn func(log *session.Recorder, view *workspace.View, r *runner.Runner, readOnly bool) *attempt.Attempt
	// Engine opens another model of the turn's provider, by an alias or an id, and gives its window.
	Engine func(name string) (attempt.Engine, int, error)
}

type team struct {
	Config
	places chan struct{}
	told   sync.Map // the notices that have been given
}

// Tool returns the tool for one attempt.
func Tool(c Config) tools.Tool {
	t := &team{Config: c, places: make(chan struct{}, atOnce)}
	return tools.Define(name, describe(slices.Clone(c.Parent.Project.Agents())), schema, effect.Read, t.prepare)
}

// available leaves out those that plan mode would refuse.
func (t *team) available() []project.Agent {
	return slices.DeleteFunc(slices.Clone(t.Parent.Project.Agents()), func(a project.Agent) bool { return t.Parent.Planning() && a.Edits })
}

func (t *team) prepare(_ context.Context, args struct{ Task, Agent string }) (*tools.Action, error) {
	def, ok := t.Parent.Project.Agent(cmp.Or(strings.TrimSpace(args.Agent), project.Explorer))
	if !ok {
		return nil, unknown(args.Agent, t.available())
	}
	if strings.TrimSpace(args.Task) == "" {
		return nil, errors.New("the task is empty; say all that the subagent needs, since it has none of this conversation")
	}
	def.ReadOnly = def.ReadOnly || t.Parent.Planning() && !def.Edits
	s := &subagent{team: t, def: def}
	action := &tools.Action{
		Effect: effect.Edit, Title: def.Name + ": " + text.Line(args.Task, 120), Alias: project.AgentAlias(def.Name), Merge: s.merge,
		Run: func(ctx context.Context, _ func(string)) (tools.Result, error) { return s.run(ctx, args.Task) },
	}
	if def.ReadOnly {
		action.Effect = effect.Read
	}
	return action, nil
}

// notice tells the user something once in a turn.
func (t *team) notice(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, told := t.told.LoadOrStore(message, true); !told {
		t.Parent.Log.Notice("%s", message)
	}
}

// A subagent is one call of the tool.
type subagent struct {
	*team
	def project.Agent
	own *attempt.Attempt
}

// run fails only before there is a fork, which must be merged however the subagent ends.
func (s *subagent) run(ctx context.Context, task string) (tools.Result, error) {
	parent := s.Parent
	log := parent.Log.Under(attempt.CallID(ctx), s.def.Name)
	view, r, err := parent.Runner.Fork(ctx, log.Attempt)
	if err != nil {
		return tools.Result{}, err
	}
	select {
	case s.places <- struct{}{}:
		defer func() { <-s.places }()
	case <-ctx.Done():
		return tools.Result{}, errors.Join(context.Cause(ctx), r.Close())
	}
	defer func() {
		if err := r.Close(); err != nil {
			s.notice("The sandbox of the subagent %s did not close cleanly: %v", s.def.Name, err)
		}
	}()
	s.own = s.Spawn(log, view, r, s.def.ReadOnly)
	s.own.Serve(parent, s.def)
	s.equip(ctx)
	s.own.Coder.Record(event.Event{Type: event.Input, Message: new(session.Say(log.Redact(task))), Request: true})
	if installs := parent.Runner.Installed(); len(installs) > 0 && !s.def.ReadOnly {
		s.own.Coder.Tell("[Emend] Your sandbox lacks what the main agent installed in its own with: " + log.Redact(strings.Join(installs, "; ")))
	}
	answer, err := s.perform(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return s.report(answer, err), nil
}

// equip gives the subagent those of its parent's kinds of tool that its definition chooses.
func (s *subagent) equip(ctx context.Context) {
	all := s.own.Coder.Tools
	for _, tool := range s.Parent.Coder.Tools {
		if _, has := s.own.Coder.Tool(tool.Name); !has && tool.Effect == effect.External {
			all = append(all, tool)
		}
	}
	all = slices.DeleteFunc(all, func(tool tools.Tool) bool { return slices.Contains(parentsOwn, tool.Name) })
	s.own.Coder.Tools = s.def.Choose(ctx, all)
	if len(s.def.Ignored) > 0 {
		s.notice("The subagent %s runs under your own rules, hooks and servers: Emend ignores %s in %s.", s.def.Name, strings.Join(s.def.Ignored, ", "), s.def.Source)
	}
}

// perform runs the subagent on its own model or, if that cannot be used, on the turn's.
func (s *subagent) perform(ctx context.Context) (string, error) {
	if s.def.Model == "" {
		return s.own.Perform(ctx)
	}
	engine, window, err := s.Engine(s.def.Model)
	if err == nil {
		var answer string
		s.own.Use(engine, window)
		answer, err = s.own.Perform(ctx)
		// Only its service can tell whether it has a model, and whether the user may call it.
		_, halted := errors.AsType[*session.Halt](err)
		if err == nil || halted || ctx.Err() != nil || s.own.Coder.Steps > 0 || engine.Model == s.Parent.Model.Model {
			return answer, err
		}
	}
	s.notice("The subagent %s runs on %s, and not on %s as %s asks: %v", s.def.Name, s.Parent.Model.ID, text.Line(s.def.Model, 100), s.def.Source, err)
	s.own.Use(s.Parent.Model, s.Parent.Window())
	return s.own.Perform(ctx)
}
