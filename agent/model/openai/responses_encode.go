package openai

import (
	"slices"

	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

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

func responseParams(x *wire.Exchange) responses.ResponseNewParams {
	req := x.Request
	p := responses.ResponseNewParams{Model: x.Model.ID, Store: param.NewOpt(false)}
	p.Reasoning.Effort = shared.ReasoningEffort(req.Reasoning)
	reasons := !x.Model.NoReasoning || x.Route == model.Azure // a deployment's name says nothing of its model
	if reasons && x.Wants("reasoning summaries", "reasoning.summary", "reasoning summaries") {
		p.Reasoning.Summary = shared.ReasoningSummaryAuto
	}
	// OpenAI's own service sends it unasked. Azure does not, and may stand behind any gateway.
	if reasons && x.Wants("encrypted reasoning", wire.NoEncryption, "'include", `"include`) {
		p.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	if req.Conversation != "" {
		p.PromptCacheKey = param.NewOpt(wire.ID(req.Conversation))
	}
	if len(req.Answer) > 0 {
		p.Text.Format.OfJSONSchema = &responses.ResponseFormatTextJSONSchemaConfigParam{
			Name: "answer", Strict: param.NewOpt(true), Schema: schema.Map(schema.Adapt(req.Answer, schema.Closed)),
		}
	}
	if req.System != "" {
		p.Instructions = param.NewOpt(req.System)
	}
	for _, t := range req.Tools {
		p.Tools = append(p.Tools, responses.ToolUnionParam{OfFunction: &responses.FunctionToolParam{
			Name: wire.ToolName(t.Name), Description: param.NewOpt(t.Description), Parameters: schema.Map(schema.Adapt(t.Schema, schema.Open)),
			Strict: param.NewOpt(false), // left to itself, the service makes a schema strict, and so its optional properties required
		}})
	}
	for _, t := range x.Turns {
		if t.Role == model.Assistant {
			p.Input.OfInputItemList = append(p.Input.OfInputItemList, outputItems(t)...)
		} else {
			p.Input.OfInputItemList = append(p.Input.OfInputItemList, inputItems(t)...)
		}
	}
	return p
}

func inputItems(t wire.Turn) (items responses.ResponseInputParam) {
	for _, a := range t.Answers {
		result := &responses.ResponseInputItemFunctionCallOutputParam{CallID: param.NewOpt(wire.ID(a.To.Call.ID))}
		if a.Image == nil {
			result.Output.OfString = param.NewOpt(a.Output())
		} else {
			result.Output.OfResponseFunctionCallOutputItemArray = responses.ResponseFunctionCallOutputItemListParam{
				{OfInputText: &responses.ResponseInputTextContentParam{Text: a.Output()}},
				{OfInputImage: &responses.ResponseInputImageContentParam{ImageURL: param.NewOpt(wire.DataURL(a.Image))}},
			}
		}
		items = append(items, responses.ResponseInputItemUnionParam{OfFunctionCallOutput: result})
	}
	var content responses.ResponseInputMessageContentListParam
	for _, p := range t.Parts {
		if p.Image != nil {
			image := &responses.ResponseInputImageParam{Detail: responses.ResponseInputImageDetailAuto, ImageURL: param.NewOpt(wire.DataURL(p.Image))}
			content = append(content, responses.ResponseInputContentUnionParam{OfInputImage: image})
		} else {
			content = append(content, responses.ResponseInputContentParamOfInputText(p.Text))
		}
	}
	if content != nil {
		item := responses.ResponseInputItemParamOfMessage(content, responses.EasyInputMessageRoleUser)
		item.OfMessage.Type = responses.EasyInputMessageTypeMessage
		items = append(items, item)
	}
	return items
}

func outputItems(t wire.Turn) (items responses.ResponseInputParam) {
	// Ids tie items to their reasoning: the service wants both or neither.
	reasoned := slices.ContainsFunc(t.Parts, func(p model.Part) bool { return p.Thinking })
	for _, p := range t.Parts {
		state := wire.Opaque[itemState](p)
		identified := reasoned && state.ID != ""
		var item responses.ResponseInputItemUnionParam
		switch {
		case p.Thinking:
			summary := []responses.ResponseReasoningItemSummaryParam{} // required, even if empty
			if p.Text != "" {
				summary = append(summary, responses.ResponseReasoningItemSummaryParam{Text: p.Text})
			}
			item.OfReasoning = &responses.ResponseReasoningItemParam{ID: state.ID, Summary: summary, EncryptedContent: param.NewOpt(state.Encrypted)}
		case p.Call != nil:
			item.OfFunctionCall = &responses.ResponseFunctionToolCallParam{CallID: wire.ID(p.Call.ID), Name: p.Call.Name, Arguments: string(wire.Arguments(p.Call))}
			if identified {
				item.OfFunctionCall.ID = param.NewOpt(state.ID)
			}
		case identified:
			text := &responses.ResponseOutputTextParam{Text: p.Text, Annotations: []responses.ResponseOutputTextAnnotationUnionParam{}}
			item.OfOutputMessage = &responses.ResponseOutputMessageParam{
				ID: state.ID, Status: responses.ResponseOutputMessageStatusCompleted, Phase: responses.ResponseOutputMessagePhase(state.Phase),
				Content: []responses.ResponseOutputMessageContentUnionParam{{OfOutputText: text}},
			}
		default:
			item = responses.ResponseInputItemParamOfMessage(p.Text, responses.EasyInputMessageRoleAssistant)
			item.OfMessage.Type, item.OfMessage.Phase = responses.EasyInputMessageTypeMessage, responses.EasyInputMessagePhase(state.Phase)
		}
		items = append(items, item)
	}
	return items
}
