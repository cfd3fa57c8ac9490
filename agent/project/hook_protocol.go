package project

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"runtime"
	"strings"

	"emend/tools"
	"emend/workspace/text"
)

const (
	// blockCode is the exit code by which a hook objects.
	blockCode = 2
	// maxFeedback bounds what one hook says to the model.
	maxFeedback = 10_000
)

// An Event is a moment of a turn, as hooks are told of it.
type Event struct {
	Moment, Session string
	// Root is the workspace's path if the hook runs in a sandbox that mounts the shadow there. Otherwise it is "", and
	// hooks get relative paths: an absolute one would lead a formatter to the user's real file.
	Root string
	Plan bool

	// Tool, Args and Paths describe the call, and Result is its text, after it.
	Tool   string
	Args   json.RawMessage
	Paths  []string
	Result string

	// Answer is the agent's last message, and Again whether a hook has already sent it back to work in this turn.
	Answer string
	Again  bool
}

func (e Event) input() map[string]any {
	input := map[string]any{}
	decoder := json.NewDecoder(strings.NewReader(string(e.Args)))
	decoder.UseNumber()
	if decoder.Decode(&input) != nil || input == nil {
		return map[string]any{}
	}
	return input
}

// Check returns the command that runs the hook, with the event as JSON on its stdin.
func (h Hook) Check(e Event) tools.Check {
	fields := map[string]any{"hook_event_name": e.Moment, "session_id": e.Session, "cwd": cmp.Or(e.Root, "."), "permission_mode": "default"}
	if e.Plan {
		fields["permission_mode"] = "plan"
	}
	if e.Moment == AtEnd {
		fields["stop_hook_active"], fields["last_assistant_message"] = e.Again, e.Answer
	} else {
		fields["tool_name"], fields["tool_input"], fields["paths"] = h.toolName(e.Tool), toolInput(e), append([]string{}, e.Paths...)
	}
	if e.Moment == AfterTool {
		fields["tool_response"] = map[string]any{"success": true, "stdout": e.Result, "stderr": ""}
	}
	stdin, _ := json.Marshal(fields) // all of it came from JSON or is a string
	command := h.Command
	if runtime.GOOS != "windows" || e.Root != "" { // wherever the shell is a POSIX one
		command = `export EMEND_PROJECT_DIR="$PWD" CLAUDE_PROJECT_DIR="$PWD"; ` + command
	}
	return tools.Check{Command: command, Timeout: h.timeout, Stdin: append(stdin, '\n'), Keep: e.Moment != BeforeTool && !e.Plan}
}

// toolName is the name that the hook's author knows the tool by.
func (h Hook) toolName(tool string) string {
	asked := h.matcher != nil && h.matcher.MatchString(tool)
	if names := foreignNames(tool); names != nil && (h.foreign || h.matcher != nil && !asked) {
		return names[0]
	}
	return tool
}

// toolInput is the call's arguments, and beside them the names that hooks written for Claude Code read.
func toolInput(e Event) map[string]any {
	input := e.input()
	if _, ok := input["path"]; ok && len(e.Paths) > 0 {
		input["file_path"] = e.Paths[0]
		if !path.IsAbs(e.Paths[0]) && !strings.Contains(e.Paths[0], `:\`) {
			input["path"] = e.Paths[0]
			input["file_path"] = cmp.Or(e.Root, ".") + "/" + e.Paths[0]
		}
	}
	switch e.Tool {
	case "edit_file":
		input["old_string"], input["new_string"] = input["old"], input["new"]
	case "list_files", "search_code":
		if dir, ok := input["directory"]; ok {
			input["path"] = dir
		}
	case "skill":
		input["skill"] = input["name"]
	}
	return input
}

// An Outcome is what a hook said. Nothing in it can grant a call, or change one.
type Outcome struct {
	// Block refuses the call before it; after it, marks Feedback as an objection; and at the end sends the agent back
	// to work. Feedback is then never empty.
	Block bool
	// Ask wants the user's approval for a call that would not need it, and Halt wants the turn to end.
	Ask, Halt bool
	// Feedback is for the model, and Warning for the user.
	Feedback, Warning string
}

type hookReply struct {
	Continue      any    `json:"continue"`
	StopReason    string `json:"stopReason"`
	SystemMessage string `json:"systemMessage"`
	Decision      string `json:"decision"`
	Reason        string `json:"reason"`
	Specific      struct {
		Decision string `json:"permissionDecision"`
		Reason   string `json:"permissionDecisionReason"`
		Context  string `json:"additionalContext"`
	} `json:"hookSpecificOutput"`
}

// Outcome reads how the hook ended: 0 with an optional JSON reply, 2 to object, and anything else as its own failure.
func (h Hook) Outcome(exit tools.Exit) Outcome {
	output := strings.TrimSpace(exit.Output)
	label := fmt.Sprintf("the hook `%s` in %s", text.Clip(h.Command, 80), h.Source)
	var o Outcome
	switch {
	case exit.Code == nil:
		o.Warning = fmt.Sprintf("%s did not finish (%s)", label, exit.Ended)
	case *exit.Code == blockCode:
		o.Block, o.Feedback = true, output
	case *exit.Code != 0:
		o.Warning = strings.TrimSuffix(fmt.Sprintf("%s failed with exit code %d: %s", label, *exit.Code, text.Clip(output, 300)), ": ")
	default:
		r := findReply(output)
		o.Halt = r.Continue == false
		o.Block = r.Decision == "block" || r.Specific.Decision == "deny" || o.Halt
		if o.Halt && h.moment == AtEnd { // the turn is ending as it is
			o.Block = false
		}
		o.Ask = r.Specific.Decision == "ask" && !o.Block
		if o.Block || o.Ask {
			o.Feedback = cmp.Or(r.Specific.Reason, r.Reason, r.StopReason)
		}
		o.Feedback, o.Warning = strings.TrimSpace(o.Feedback+"\n"+r.Specific.Context), cmp.Or(r.SystemMessage, r.StopReason)
	}
	if h.async {
		o.Block, o.Ask, o.Halt = false, false, false
	}
	if (o.Block || o.Ask) && o.Feedback == "" {
		o.Feedback = label + " objected, and gave no reason"
	}
	o.Feedback, o.Warning = text.Clip(o.Feedback, maxFeedback), text.Printable(text.Clip(o.Warning, maxFeedback))
	return o
}

// findReply takes the last JSON object that starts a line, since the output also holds what went to stderr.
func findReply(output string) (reply hookReply) {
	for output != "" {
		if output[0] == '{' {
			var raw json.RawMessage
			if json.NewDecoder(strings.NewReader(output)).Decode(&raw) == nil {
				var next hookReply
				_ = json.Unmarshal(raw, &next) // a field of the wrong type must not cancel a "deny" beside it
				if next.Continue = next.Continue != false; next != (hookReply{Continue: true}) {
					reply = next
				}
				output = output[len(raw):]
			}
		}
		_, output, _ = strings.Cut(output, "\n")
	}
	return reply
}
