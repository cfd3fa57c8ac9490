package openai

import (
	"slices"

	"emend/agent/model"
	"emend/agent/model/internal/schema"
	"emend/agent/model/internal/wire"
)

// itemState is the rest of an output item.
type itemState struct {
	ID        string `json:"id,omitempty"`
	Phase     string `json:"phase,omitempty"`
	Encrypted string `json:"encrypted,omitempty"`
}

func (d *responsesDialect) Preamble(req model.Request) []byte {
	members := wire.Object{}
	if req.System != "" {
		members["instructions"] = req.System
	}
	var tools []wire.Object
	for _, t := range req.Tools {
		// Left to itself, the service makes a schema strict, and so its optional properties required.
		tools = append(tools, wire.Object{
			"type": "function", "name": wire.ToolName(t.Name), "description": t.Description,
			"parameters": schema.Adapt(t.Schema, schema.Open), "strict": false,
		})
	}
	if tools != nil {
		members["tools"] = tools
	}
	return wire.Preamble(members, "input")
}

func (d *responsesDialect) Encode(t wire.Turn) []byte {
	if t.Role == model.Assistant {
		return wire.Elements(outputItems(t)...)
	}
	var items, content []wire.Object
	for _, a := range t.Answers {
		items = append(items, wire.Object{"type": "function_call_output", "call_id": wire.ID(a.To.Call.ID), "output": a.Output()})
	}
	for _, p := range t.Parts {
		if p.Image != nil {
			content = append(content, wire.Object{"type": "input_image", "detail": "auto", "image_url": wire.DataURL(p.Image)})
		} else {
			content = append(content, wire.Object{"type": "input_text", "text": p.Text})
		}
	}
	if content != nil {
		items = append(items, wire.Object{"type": "message", "role": "user", "content": content})
	}
	return wire.Elements(items...)
}

func outputItems(t wire.Turn) []wire.Object {
	// Ids tie items to their reasoning: the service wants both or neither.
	reasoned := slices.ContainsFunc(t.Parts, func(p model.Part) bool { return p.Thinking })
	var items []wire.Object
	for _, p := range t.Parts {
		state := wire.Opaque[itemState](p)
		identified := reasoned && state.ID != ""
		var item wire.Object
		switch {
		case p.Thinking:
			summary := []wire.Object{}
			if p.Text != "" {
				summary = append(summary, wire.Object{"type": "summary_text", "text": p.Text})
			}
			item = wire.Object{"type": "reasoning", "summary": summary, "encrypted_content": state.Encrypted}
		case p.Call != nil:
			item = wire.Object{"type": "function_call", "call_id": wire.ID(p.Call.ID), "name": p.Call.Name, "arguments": string(wire.Arguments(p.Call))}
		case identified:
			content := []wire.Object{{"type": "output_text", "text": p.Text, "annotations": []any{}}}
			item = wire.Object{"type": "message", "role": "assistant", "status": "completed", "content": content}
		default:
			item = wire.Object{"type": "message", "role": "assistant", "content": p.Text}
		}
		if identified {
			item["id"] = state.ID
		}
		if state.Phase != "" {
			item["phase"] = state.Phase
		}
		items = append(items, item)
	}
	return items
}
