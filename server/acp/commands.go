package acp

import (
	"context"
	"slices"
	"strings"
	"unicode"

	sdk "github.com/coder/acp-go-sdk"

	"emend/agent/project"
	"emend/server"
	"emend/workspace"
)

// builtins stand in for the review that ACP lacks. They win over a project's commands of the same name.
var builtins = []project.Command{
	{Name: "draft", Description: "Show the draft with its verdict, and decide on it"},
	{Name: "diff", Description: "Show the draft as a patch", Hint: "[path]"},
	{Name: "accept", Description: "Put the draft, or one file or folder of it, into your files", Hint: "[path]"},
	{Name: "reject", Description: "Drop the draft", Hint: "[reason]"},
	{Name: "undo", Description: "Revert this session's last accept"},
	{Name: "verify", Description: "Run the checks again"},
	{Name: "compact", Description: "Summarise the older part of the conversation"},
	{Name: "report", Description: "Show what ran, what changed and what it cost"},
}

func findCommand(prompt string) (name, args string, ok bool) {
	end := strings.IndexFunc(prompt+" ", unicode.IsSpace)
	name, ok = strings.CutPrefix(prompt[:end], "/")
	return name, strings.TrimSpace(prompt[end:]), ok && slices.ContainsFunc(builtins, func(c project.Command) bool { return c.Name == name })
}

func (t *thread) sendCommands() {
	all := slices.Clone(builtins)
	if t.Trusted() {
		own, err := t.Commands()
		t.log(err)
		all = append(all, slices.DeleteFunc(own, func(c project.Command) bool {
			_, _, taken := findCommand("/" + c.Name)
			return taken
		})...)
	}
	list := make([]sdk.AvailableCommand, len(all))
	for i, c := range all {
		list[i] = sdk.AvailableCommand{Name: c.Name, Description: c.Description}
		if c.Hint != "" {
			list[i].Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: c.Hint}}
		}
	}
	t.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: list}})
}

func (t *thread) command(ctx context.Context, name, args string) (sdk.StopReason, error) {
	// To the Service, no session means the latest, whose draft is not this thread's to decide.
	if t.stored == "" {
		t.say("Nothing has happened in this session yet. Give it a task first.")
		return sdk.StopReasonEndTurn, nil
	}
	var start func(context.Context, string) (server.Turn, error)
	switch name {
	case "verify":
		start = t.Verify
	case "compact":
		start = t.Compact
	default:
		if err := t.review(ctx, name, args); err != nil {
			t.say(fence("", err.Error()))
		}
		return sdk.StopReasonEndTurn, nil
	}
	turn, err := start(ctx, t.stored)
	if err != nil {
		return "", err
	}
	return t.run(ctx, turn, "")
}

func (t *thread) review(ctx context.Context, name, args string) error {
	var sel workspace.Selection
	if args != "" {
		sel.Paths = []string{strings.Trim(args, `@"`)}
	}
	d, err := t.draft()
	switch {
	case err != nil:
		return err
	case name == "report":
		report, err := t.Report(ctx, t.stored)
		if err == nil {
			t.say(fence("", report.String()))
		}
		return err
	case name == "undo":
		defer t.remind()
		return t.undo(ctx)
	case len(inState(d.Hunks, workspace.StatePending, workspace.StateConflict)) == 0:
		t.say("The draft is empty.")
		return nil
	case name == "accept":
		defer t.remind()
		return t.accept(ctx, sel)
	case name == "reject":
		return t.reject(workspace.Selection{}, args)
	case name == "diff":
		return t.showDiff(sel)
	}
	return t.offer(ctx)
}
