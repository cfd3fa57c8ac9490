package openai

import (
	"encoding/json"
	"strings"

	"emend/agent/model"
	"emend/agent/model/internal/schema"
	"emend/agent/model/internal/wire"
)

// chatState is what a server wants back with its thinking, or with a call.
type chatState struct {
	Field   string          `json:"field,omitempty"`   // where the thinking came: "reasoning" or "reasoning_content"
	Details []wire.Object   `json:"details,omitempty"` // OpenRouter's reasoning_details
	Extra   json.RawMessage `json:"extra,omitempty"`   // a call's extra_content, which holds Gemini's signature
}

func (d *chatDialect) Preamble(req model.Request) []byte {
	members := wire.Object{}
	var tools []wire.Object
	for _, t := range req.Tools {
		function := wire.Object{"name": wire.ToolName(t.Name), "description": t.Description, "parameters": schema.Adapt(t.Schema, schema.Plain)}
		tools = append(tools, wire.Object{"type": "function", "function": function})
	}
	if tools != nil {
		members["tools"] = tools
	}
	system := req.System
	if len(req.Answer) > 0 {
		// A local server enforces the schema without showing it to the model, and some servers ignore it.
		system += "\n\nAnswer with only a JSON object that follows this schema:\n" + string(schema.Adapt(req.Answer, schema.Open))
	}
	if system = strings.TrimLeft(system, "\n"); system == "" {
		return wire.Preamble(members, "messages")
	}
	return wire.Preamble(members, "messages", wire.Object{"role": "system", "content": system})
}

func (d *chatDialect) Encode(t wire.Turn) []byte {
	if t.Role == model.Assistant {
		return wire.Elements(assistantMessage(t))
	}
	var messages, content []wire.Object
	for _, a := range t.Answers {
		messages = append(messages, wire.Object{"role": "tool", "tool_call_id": chatID(a.To), "content": a.Output()})
	}
	switch {
	case wire.HasImage(t.Parts):
		for _, p := range t.Parts {
			if p.Image != nil {
				content = append(content, wire.Object{"type": "image_url", "image_url": wire.Object{"url": wire.DataURL(p.Image)}})
			} else {
				content = append(content, wire.Object{"type": "text", "text": p.Text})
			}
		}
		messages = append(messages, wire.Object{"role": "user", "content": content})
	case len(t.Parts) > 0:
		messages = append(messages, wire.Object{"role": "user", "content": t.Text()})
	}
	return wire.Elements(messages...)
}

func assistantMessage(t wire.Turn) wire.Object {
	m := wire.Object{"role": "assistant", "content": model.Message{Parts: t.Parts}.Text()}
	var calls []wire.Object
	for _, p := range t.Parts {
		state := wire.Opaque[chatState](p)
		switch {
		case p.Call != nil:
			call := wire.Object{"id": chatID(p), "type": "function", "function": wire.Object{"name": p.Call.Name, "arguments": string(wire.Arguments(p.Call))}}
			if state.Extra != nil {
				call["extra_content"] = state.Extra
			}
			calls = append(calls, call)
		case state.Details != nil:
			m["reasoning_details"] = state.Details
		case state.Field == "reasoning" || state.Field == "reasoning_content":
			m[state.Field] = p.Text
		}
	}
	if calls != nil {
		m["tool_calls"] = calls
	}
	return m
}

// chatID leaves a server's own ids alone: some models read the tool's name out of them.
func chatID(call model.Part) string {
	if call.Opaque != nil {
		return call.Call.ID
	}
	return wire.ID(call.Call.ID)
}
