package anthropic

import (
	"slices"
	"strings"

	"emend/agent/model"
	"emend/agent/model/internal/schema"
	"emend/agent/model/internal/wire"
)

// opaque is the rest of a thinking block.
type opaque struct {
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
	// Bound is the fingerprint of the block's text and of all that was sent before it. The service refuses a block
	// once either has changed, as after a compaction, a change of mode or a rebuilt system prompt.
	Bound string `json:"bound"`
}

func (d *dialect) Preamble(req model.Request) []byte {
	members := wire.Object{}
	if strings.TrimSpace(req.System) != "" {
		system := wire.Object{"type": "text", "text": req.System}
		if req.Conversation != "" {
			system["cache_control"] = wire.Object{"type": "ephemeral"} // covers the tools too, and outlives a compaction
		}
		members["system"] = []wire.Object{system}
	}
	var tools []wire.Object
	for _, t := range req.Tools {
		tools = append(tools, wire.Object{"name": wire.ToolName(t.Name), "description": t.Description, "input_schema": schema.Adapt(t.Schema, schema.Open)})
	}
	if tools != nil {
		members["tools"] = tools
	}
	return wire.Preamble(members, "messages")
}

func (d *dialect) Encode(t wire.Turn) []byte {
	var blocks []wire.Object
	for _, a := range t.Answers {
		result := wire.Object{"type": "tool_result", "tool_use_id": wire.ID(a.To.Call.ID), "content": a.Text}
		if a.Failed {
			result["is_error"] = true
		}
		blocks = append(blocks, result)
	}
	unbound := slices.ContainsFunc(t.Parts, func(p model.Part) bool {
		return p.Thinking && wire.Opaque[opaque](p).Bound != wire.Fingerprint(t.Prefix, []byte(p.Text))
	})
	for _, p := range t.Parts {
		switch state := wire.Opaque[opaque](p); {
		case p.Thinking && unbound:
		case p.Thinking && state.Redacted != "":
			blocks = append(blocks, wire.Object{"type": "redacted_thinking", "data": state.Redacted})
		case p.Thinking:
			blocks = append(blocks, wire.Object{"type": "thinking", "thinking": p.Text, "signature": state.Signature})
		case p.Call != nil:
			blocks = append(blocks, wire.Object{"type": "tool_use", "id": wire.ID(p.Call.ID), "name": p.Call.Name, "input": wire.Arguments(p.Call)})
		case p.Image != nil:
			blocks = append(blocks, wire.Object{"type": "image", "source": wire.Object{"type": "base64", "media_type": p.Image.MediaType, "data": p.Image.Data}})
		default:
			blocks = append(blocks, wire.Object{"type": "text", "text": p.Text})
		}
	}
	return wire.JSON(struct {
		Role    model.Role    `json:"role"`
		Content []wire.Object `json:"content"` // last, for markForCache
	}{t.Role, blocks})
}

// markForCache puts a breakpoint on the last two user turns. The last writes the cache. The one before reads what the
// previous step wrote, which the service would not find behind a step of more than 20 blocks.
func markForCache(x *wire.Exchange) {
	if x.Request.Conversation == "" {
		return
	}
	const closing = `}]}`
	for _, i := range []int{len(x.Turns) - 1, len(x.Turns) - 3} {
		if i >= 0 {
			turn := x.Turns[i]
			x.Turns[i] = slices.Concat(turn[:len(turn)-len(closing)], []byte(`,"cache_control":{"type":"ephemeral"}`+closing))
		}
	}
}
