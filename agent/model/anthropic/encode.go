package anthropic

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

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
	// Eager says that the tools before it asked for their arguments as they are written.
	Eager bool `json:"eager,omitempty"`
}

// eager reports whether to ask for a call's arguments as they are written. Otherwise the service sends nothing until
// one is whole, which for a long file outlasts Bedrock's patience and ours. Thinking is bound to the tools before it,
// so a conversation that has begun without goes on without.
func eager(x *wire.Exchange) bool {
	for _, t := range x.Turns {
		if slices.ContainsFunc(t.Parts, func(p model.Part) bool { return p.Thinking && !wire.Opaque[opaque](p).Eager }) {
			return false
		}
	}
	return x.Wants("streamed arguments", "eager_input_streaming")
}

// params returns the request, and the fingerprint of its prompt.
func params(x *wire.Exchange, eager bool) (sdk.MessageNewParams, fingerprint) {
	req := x.Request
	budget := x.Model.Budgets[req.Reasoning]
	p := sdk.MessageNewParams{
		Model:     sdk.Model(x.Model.ID),
		MaxTokens: int64(cmp.Or(req.MaxOutput, x.Model.MaxOutput)), // thinking counts, and a reply that is cut off is paid for in vain
	}
	// Bedrock lacks it for some models, and a company can turn it off on Vertex AI.
	if len(req.Answer) > 0 && x.Wants("structured output", "output_config.format", "structured_output", "structured output") {
		p.OutputConfig.Format.Schema = schema.Map(schema.Adapt(req.Answer, schema.Closed))
	} else if len(req.Answer) > 0 {
		req.System = wire.AskForAnswer(req)
	}
	switch {
	case budget > 0:
		p.Thinking = sdk.ThinkingConfigParamOfEnabled(int64(budget))
	case x.Model.Budgets != nil || req.Reasoning == "none":
	case req.Reasoning != "" || x.Wants("adaptive thinking", "adaptive", "thinking"):
		// Without "summarized", what some models say between calls is hidden.
		p.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{Display: sdk.ThinkingConfigAdaptiveDisplaySummarized}
		p.OutputConfig.Effort = sdk.OutputConfigEffort(req.Reasoning)
		if req.Reasoning == "" && x.Model.Advised != "" && x.Wants("effort", "output_config") {
			p.OutputConfig.Effort = sdk.OutputConfigEffort(x.Model.Advised)
		}
	}
	if strings.TrimSpace(req.System) != "" {
		p.System = []sdk.TextBlockParam{{Text: req.System}}
		if req.Conversation != "" {
			p.System[0].CacheControl = sdk.NewCacheControlEphemeralParam() // covers the tools too, and outlives a compaction
		}
	}
	for _, t := range req.Tools {
		// The type's own fields would write further keywords in a random order, which defeats the prompt cache.
		input := param.Override[sdk.ToolInputSchemaParam](schema.Adapt(t.Schema, schema.Open))
		tool := &sdk.ToolParam{Name: wire.ToolName(t.Name), Description: sdk.String(t.Description), InputSchema: input}
		if eager {
			tool.EagerInputStreaming = sdk.Bool(true)
		}
		p.Tools = append(p.Tools, sdk.ToolUnionParam{OfTool: tool})
	}
	prompt := startFingerprint(p.System, p.Tools)
	for i, t := range x.Turns {
		blocks := content(t, prompt)
		prompt = prompt.extend(t.Role, blocks)
		// The last user turn writes the cache. The one before reads what the previous step wrote, which the service
		// would not find behind a step of more than 20 blocks.
		if req.Conversation != "" && t.Role == model.User && i >= len(x.Turns)-3 {
			*blocks[len(blocks)-1].GetCacheControl() = sdk.NewCacheControlEphemeralParam()
		}
		if t.Role == model.User {
			p.Messages = append(p.Messages, sdk.NewUserMessage(blocks...))
		} else {
			p.Messages = append(p.Messages, sdk.NewAssistantMessage(blocks...))
		}
	}
	return p, prompt
}

func imageBlock(image *model.Image) sdk.ContentBlockParamUnion {
	return sdk.NewImageBlockBase64(image.MediaType, base64.StdEncoding.EncodeToString(image.Data))
}

// content leaves out thinking that was written for another prompt than the one before this turn.
func content(t wire.Turn, before fingerprint) (blocks []sdk.ContentBlockParamUnion) {
	for _, a := range t.Answers {
		result := &sdk.ToolResultBlockParam{ToolUseID: wire.ID(a.To.Call.ID)}
		if a.Image != nil {
			result.Content = []sdk.ToolResultBlockParamContentUnion{{OfText: &sdk.TextBlockParam{Text: a.Text}}, {OfImage: imageBlock(a.Image).OfImage}}
		} else {
			// The SDK has only the list form, and the thinking in stored sessions is bound to the string form.
			result.SetExtraFields(map[string]any{"content": a.Text})
		}
		if a.Failed {
			result.IsError = sdk.Bool(true)
		}
		blocks = append(blocks, sdk.ContentBlockParamUnion{OfToolResult: result})
	}
	unbound := slices.ContainsFunc(t.Parts, func(p model.Part) bool {
		return p.Thinking && wire.Opaque[opaque](p).Bound != before.bind(p.Text)
	})
	for _, p := range t.Parts {
		switch state := wire.Opaque[opaque](p); {
		case p.Thinking && unbound:
		case p.Thinking && state.Redacted != "":
			blocks = append(blocks, sdk.NewRedactedThinkingBlock(state.Redacted))
		case p.Thinking:
			blocks = append(blocks, sdk.NewThinkingBlock(state.Signature, p.Text))
		case p.Call != nil:
			blocks = append(blocks, sdk.NewToolUseBlock(wire.ID(p.Call.ID), wire.Arguments(p.Call), p.Call.Name))
		case p.Image != nil:
			blocks = append(blocks, imageBlock(p.Image))
		default:
			blocks = append(blocks, sdk.NewTextBlock(p.Text))
		}
	}
	return blocks
}
