package fakeprovider

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

type anthropic struct{}

func (a anthropic) read(x *exchange) {
	b := x.body
	x.Model = b.text("model")
	x.authorize(x.bearer(), x.Header.Get("x-api-key"))
	allowed := []string{"model", "max_tokens", "messages", "system", "tools", "tool_choice", "thinking", "output_config", "stream", "cache_control", "metadata", "stop_sequences"}
	switch x.Header.Get("anthropic-version") {
	case "2026-10-21":
	case "2023-06-01":
		allowed = append(allowed, "temperature", "top_p", "top_k")
	default:
		x.refuseIf(true, "anthropic-version: header is required")
	}
	x.allowOnly(b, "the request", allowed...)
	x.refuseIf(x.Model == "" || b["stream"] != true, "model and stream: Field required")
	most := x.maxTokens(x.Model)
	x.refuseIf(b.number("max_tokens") < 1, "max_tokens: Field required")
	x.refuseIf(b.number("max_tokens") > most, "max_tokens: %d > %d, which is the maximum allowed number of output tokens for %s", b.number("max_tokens"), most, x.Model)
	x.refuseIf(b.has("tools") && b["tools"] == nil, "tools: Input should be a valid list")
	choice := b.object("tool_choice").text("type")
	x.refuseIf((choice == "any" || choice == "tool") && a.binds(x), "tool_choice: forced tool use is not supported for this model")
	x.answerSchema(b.object("output_config").object("format").object("schema"), schemaRules{closed: true, bounds: true})
	a.readThinking(x)

	for _, t := range b.list("tools") {
		x.allowOnly(t, "tools", "type", "name", "description", "input_schema", "cache_control", "strict", "eager_input_streaming")
		x.tool(t.text("name"), `^[a-zA-Z0-9_-]{1,128}$`, t.object("input_schema"), schemaRules{})
	}
	for _, block := range b.blocks("system", "text") {
		x.refuseIf(strings.TrimSpace(block.text("text")) == "", "system: text content blocks must be non-empty")
		x.System += block.text("text")
	}
	marks := 0
	for _, p := range a.prompt(x) {
		if p.block.has("cache_control") {
			marks++
		}
		if p.role != "" {
			a.readBlock(x, x.message(p.role), p.block)
		}
		unmarked := maps.Clone(p.block)
		delete(unmarked, "cache_control")
		x.extend([]any{p.role, unmarked})
	}
	x.refuseIf(marks > 4 || marks == 4 && b.has("cache_control"), "A maximum of 4 blocks with cache_control may be provided")
	x.pair("`tool_use` ids were found without `tool_result` blocks immediately after: %s",
		"unexpected `tool_use_id` found in `tool_result` blocks: %s", "`tool_use` ids must be unique: %s")
	x.refuseIf(len(x.Messages) > 0 && x.Last().Role != "user", "This model does not support assistant message prefill")
}

// binds reports whether the model ties thinking to the whole prompt before it.
func (anthropic) binds(x *exchange) bool {
	return strings.Contains(x.Model, "-5-5") || strings.Contains(x.Model, "-5-6") || strings.Contains(x.Model, "fable")
}

func (a anthropic) readThinking(x *exchange) {
	thinking, old := x.body.object("thinking"), strings.Contains(x.Model, "-4-5")
	x.Reasoning = x.body.object("output_config").text("effort")
	x.refuseIf(!slices.Contains([]string{"", "low", "medium", "high", "xhigh", "max"}, x.Reasoning), "output_config.effort: not a valid level")
	x.refuseIf(x.Reasoning == "xhigh" && (old || strings.Contains(x.Model, "-4-6")) || x.Reasoning != "" && strings.Contains(x.Model, "haiku-4-5"),
		"This model does not support effort level '%s'.", x.Reasoning)
	switch thinking.text("type") {
	case "adaptive":
		x.refuseIf(old, "adaptive thinking is not supported on this model")
	case "enabled":
		budget := thinking.number("budget_tokens")
		x.refuseIf(!old && !strings.Contains(x.Model, "-4-6"), `"thinking.type.enabled" is not supported for this model`)
		x.refuseIf(budget < 1024 || budget >= x.body.number("max_tokens"), "`max_tokens` must be greater than `thinking.budget_tokens`, which is at least 1024")
		x.Reasoning = fmt.Sprint(budget)
	case "disabled":
		x.refuseIf(a.binds(x) && !strings.Contains(x.Model, "haiku"), `"thinking.type.disabled" is not supported for this model`)
	}
}

type position struct {
	role  string // empty for a tool or the system prompt
	block object
}

// prompt lists the blocks in the order in which the cache and the signatures see them.
func (anthropic) prompt(x *exchange) (all []position) {
	for _, block := range append(x.body.list("tools"), x.body.blocks("system", "text")...) {
		all = append(all, position{"", block})
	}
	for _, m := range x.body.list("messages") {
		blocks := m.blocks("content", "text")
		x.refuseIf(m["role"] != "user" && m["role"] != "assistant", "messages: role must be user or assistant")
		x.refuseIf(len(blocks) == 0, "all messages must have non-empty content")
		x.refuseIf(len(blocks) > 0 && blocks[len(blocks)-1]["type"] == "thinking", "The final block in an assistant message cannot be `thinking`")
		for _, block := range blocks {
			all = append(all, position{cmp.Or(m.text("role"), "user"), block})
		}
	}
	return all
}

func (a anthropic) readBlock(x *exchange, m *Message, b object) {
	switch b.text("type") {
	case "text":
		x.refuseIf(strings.TrimSpace(b.text("text")) == "", "text content blocks must be non-empty")
		x.refuseIf(m.Role == "user" && b.has("citations"), "citations are not permitted on user text")
		m.say(b.text("text"))
	case "thinking", "redacted_thinking":
		own, bound, _ := strings.Cut(b.text("signature")+b.text("data"), ".")
		x.refuseIf(b.has("cache_control"), "thinking.cache_control: Extra inputs are not permitted")
		x.refuseIf(b["type"] == "thinking" && !b.has("thinking"), "thinking.thinking: Field required")
		x.refuseIf(own != x.sign(b.text("thinking")), "Invalid `signature` in `thinking` block")
		drops := strings.Contains(x.Header.Get("anthropic-beta"), "thinking-binding-controls-2026-08-01") &&
			x.body.object("thinking").object("block_binding")["prefix_mismatch_behavior"] == "drop_block"
		x.refuseIf(a.binds(x) && bound != x.prefix && !drops, "Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
		m.Signed++
	case "tool_use":
		x.match("tool_use.id", b.text("id"), `^[a-zA-Z0-9_-]+$`)
		x.match("tool_use.name", b.text("name"), `^[a-zA-Z0-9_-]{1,128}$`)
		x.refuseIf(b.object("input") == nil, "tool_use.input: Input should be an object")
		m.Calls = append(m.Calls, Call{b.text("id"), b.text("name"), encode(b["input"])})
	case "tool_result":
		x.refuseIf(m.Text != "" || m.Images != nil, "`tool_result` blocks must come first in their message")
		r := Result{ID: b.text("tool_use_id"), Failed: b["is_error"] == true}
		for _, inner := range b.blocks("content", "text") {
			x.refuseIf(inner["type"] != "text" && inner["type"] != "image", "tool_result: a block of type %q is not permitted here", inner.text("type"))
			if r.Text += inner.text("text"); inner["type"] == "image" {
				r.Image = a.image(x, inner)
			}
		}
		x.refuseIf(r.Failed && r.Text == "", "tool_result: content cannot be empty if `is_error` is true")
		m.Results = append(m.Results, r)
	case "image":
		m.Images = append(m.Images, a.image(x, b))
	default:
		x.refuseIf(b["type"] != "document" || m.Role != "user", "a block of type %q is not permitted here", b.text("type"))
	}
}

func (anthropic) image(x *exchange, b object) string {
	source := b.object("source")
	x.refuseIf(source["type"] != "base64", "image.source.type: Field required")
	return x.image(source.text("media_type"), source.text("data"))
}

// cache reads from at most 20 positions before a breakpoint, and writes only at breakpoints.
func (a anthropic) cache(x *exchange) (read, written int) {
	const least = 512
	var marks []int
	for i, p := range a.prompt(x) {
		if p.block.has("cache_control") || i == len(x.prefixes)-1 && x.body.has("cache_control") {
			marks = append(marks, i)
			for _, earlier := range x.prefixes[max(i-20, 0) : i+1] {
				read = max(read, x.cached[earlier.hash]/4)
			}
		}
	}
	for _, i := range marks {
		if p := x.prefixes[i]; p.size/4 >= least {
			x.cached[p.hash], written = p.size, max(p.size/4-read, 0)
		}
	}
	return read, written
}

func (a anthropic) events(x *exchange, r Reply) (events []string, ending int) {
	read, written := a.cache(x)
	u := Usage{Input: max(x.tokens(), read+written), CacheRead: read, Output: len(r.Thinking+r.Text+encode(r.Calls)) / 4, Reasoning: len(r.Thinking) / 4}
	if r.Usage != nil {
		u, written = *r.Usage, 0
	}
	add := func(kind string, event object) {
		event["type"] = kind
		events = append(events, sse(event))
	}
	add("message_start", object{"message": object{
		"id": x.callID("msg", 0), "type": "message", "role": "assistant", "model": x.Model, "content": []any{},
		"usage": object{"input_tokens": u.Input - u.CacheRead - written, "cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": written, "output_tokens": 1},
	}})
	add("ping", object{})
	index := 0
	block := func(start object, kind, field string, pieces []string, more ...object) {
		add("content_block_start", object{"index": index, "content_block": start})
		for _, piece := range pieces {
			add("content_block_delta", object{"index": index, "delta": object{"type": kind, field: piece}})
		}
		for _, delta := range more {
			add("content_block_delta", object{"index": index, "delta": delta})
		}
		add("content_block_stop", object{"index": index})
		index++
	}
	if thinking := x.body.object("thinking"); r.Thinking != "" && (thinking != nil || a.binds(x)) {
		if a.binds(x) && thinking["display"] != "summarized" {
			r.Thinking = ""
		}
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", halves(r.Thinking),
			object{"type": "signature_delta", "signature": x.sign(r.Thinking) + "." + x.prefix})
	}
	if r.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", halves(r.Text))
	}
	ending = 2
	for n, c := range r.Calls {
		block(object{"type": "tool_use", "id": x.callID("toolu", n), "name": c.Name, "input": object{}}, "input_json_delta", "partial_json", arguments(r, n))
		ending = 4
	}
	add("message_delta", object{
		"delta": object{"stop_reason": finish(r, "end_turn", "tool_use", "max_tokens", "refusal")},
		"usage": object{"output_tokens": u.Output, "output_tokens_details": object{"thinking_tokens": u.Reasoning}},
	})
	add("message_stop", object{})
	return events, ending
}

func (anthropic) failure(status int, message string) string {
	names := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 503: "overloaded_error", 529: "overloaded_error",
	}
	return encode(object{"type": "error", "error": object{"type": cmp.Or(names[status], "api_error"), "message": message}})
}

func (a anthropic) overflow(tokens, window int) string {
	return a.failure(400, fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, window))
}
