package fakeprovider

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

type responses struct{}

const openAIName = `^[a-zA-Z0-9_-]{1,64}$`

func (o responses) read(x *exchange) {
	b := x.body
	x.Model, x.System, x.Reasoning = b.text("model"), b.text("instructions"), b.object("reasoning").text("effort")
	x.authorize(x.bearer())
	x.allowOnly(b, "the request", "model", "input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "reasoning", "text",
		"max_output_tokens", "store", "stream", "include", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention")
	x.refuseIf(x.Model == "" || b["stream"] != true, "Missing required parameter: 'model' or 'stream'.")
	x.refuseIf(b["store"] != false, "this server stores nothing: send store=false")
	x.refuseIf(len(b.text("prompt_cache_key")) > 64, "Invalid 'prompt_cache_key': string too long.")
	x.refuseIf(b.has("max_output_tokens") && b.number("max_output_tokens") < 16, "Invalid 'max_output_tokens': integer below minimum value.")
	x.refuseIf(!slices.Contains([]string{"", "none", "minimal", "low", "medium", "high", "xhigh", "max"}, x.Reasoning), "Unsupported value for 'reasoning.effort'.")
	alwaysReasons := slices.Contains([]string{"gpt-6-astra", "gpt-6.1-sol", "gpt-6.2-astra", "gpt-6.2-sol"}, x.Model)
	x.refuseIf(x.Reasoning == "none" && alwaysReasons || x.Reasoning == "minimal" && strings.HasPrefix(x.Model, "gpt-6"),
		"Unsupported value: '%s' is not supported with the '%s' model.", x.Reasoning, x.Model)
	x.refuseIf(o.includesReasoning(x) && strings.HasPrefix(x.Model, "gpt-4"), "Encrypted content is not supported with this model.")
	x.refuseIf(x.Reasoning != "" && strings.HasPrefix(x.Model, "gpt-4"), "Unsupported parameter: 'reasoning.effort' is not supported with this model.")
	x.refuseIf(strings.HasSuffix(x.Model, "-pro") && slices.Contains([]string{"none", "minimal", "low"}, x.Reasoning) || x.Model == "gpt-5.1" && x.Reasoning == "xhigh",
		"Unsupported value: '%s' is not supported with the '%s' model.", x.Reasoning, x.Model)
	for _, t := range b.list("tools") {
		x.refuseIf(!t.has("strict"), "tools.strict was left out, which makes optional properties required")
		x.tool(t.text("name"), openAIName, t.object("parameters"), schemaRules{strict: t["strict"] == true})
	}
	format := b.object("text").object("format")
	x.refuseIf(format["type"] == "json_schema" && format.text("name") == "", "Missing required parameter: 'text.format.name'.")
	x.answerSchema(format.object("schema"), schemaRules{strict: format["strict"] != false})
	x.extend([]any{x.Model, b["prompt_cache_key"], x.System, b["tools"]})

	items := b.list("input")
	for i, item := range items {
		x.extend(item)
		// An item's id ends with that of the reasoning that led to it.
		id := item.text("id")
		if _, reasoning, ok := strings.Cut(id, "--"); ok {
			x.refuseIf(!slices.ContainsFunc(items[:i], func(o object) bool { return o["id"] == reasoning }),
				"Item '%s' was provided without its required 'reasoning' item: '%s'.", id, reasoning)
		}
		x.refuseIf(item["type"] == "reasoning" && (i+1 == len(items) || !strings.HasSuffix(items[i+1].text("id"), "--"+id)),
			"Item '%s' of type 'reasoning' was provided without its required following item.", id)
		o.readItem(x, item)
	}
	x.pair("No tool output found for function call %s.", "No tool call found for function call output with call_id %s.", "Duplicate call_id %s.")
}

func (responses) includesReasoning(x *exchange) bool {
	include, _ := x.body["include"].([]any)
	return slices.Contains(include, any("reasoning.encrypted_content"))
}

func (responses) readItem(x *exchange, item object) {
	switch item.text("type") {
	case "reasoning":
		_, summarised := item["summary"].([]any)
		x.refuseIf(!summarised || item.text("id") == "", "Missing required parameter: 'input.summary' or 'input.id'.")
		if item.text("encrypted_content") == "" {
			x.refuse(http.StatusNotFound, "Item with id '%s' not found. Items are not persisted when `store` is set to false.", item.text("id"))
		}
		x.refuseIf(item["encrypted_content"] != x.sign(item.text("id")), "The encrypted content for item %s could not be verified.", item.text("id"))
		x.message("assistant").Signed++
	case "function_call":
		_, isText := item["arguments"].(string)
		x.refuseIf(!isText, "Invalid type for 'input.arguments': expected a string.")
		x.refuseIf(item.has("id") && !strings.HasPrefix(item.text("id"), "fc"), "Invalid 'input.id': expected an ID that begins with 'fc'.")
		x.match("call_id", item.text("call_id"), `^.{1,64}$`)
		x.match("name", item.text("name"), openAIName)
		m := x.message("assistant")
		m.Calls = append(m.Calls, Call{item.text("call_id"), item.text("name"), item.text("arguments")})
	case "function_call_output":
		x.refuseIf(!item.has("output"), "Missing required parameter: 'input.output'.")
		m := x.message("user")
		r := Result{ID: item.text("call_id")}
		for _, c := range item.blocks("output", "input_text") {
			x.refuseIf(c["type"] != "input_text" && c["type"] != "input_image", "Invalid value: '%s'. Supported values are: 'input_text' and 'input_image'.", c.text("type"))
			if r.Text += c.text("text"); c["type"] == "input_image" {
				r.Image = x.imageURL(c.text("image_url"))
			}
		}
		r.Failed = strings.HasPrefix(r.Text, "Error: ")
		m.Results = append(m.Results, r)
	case "message", "":
		role, textType := "user", "input_text"
		if item["role"] == "assistant" {
			role, textType = "assistant", "output_text"
			x.refuseIf(item.has("id") && !item.has("phase"), "message %s came back without its phase", item.text("id"))
		}
		m := x.message(role)
		for _, c := range item.blocks("content", textType) {
			if c["type"] == "input_image" && role == "user" {
				m.Images = append(m.Images, x.imageURL(c.text("image_url")))
				continue
			}
			x.refuseIf(c["type"] != textType, "Invalid value: '%s'. Supported values are: '%s'.", c.text("type"), textType)
			m.say(c.text("text"))
		}
	default:
		x.refuseIf(true, "Invalid value: '%s'.", item.text("type"))
	}
}

func (o responses) events(x *exchange, r Reply) (events []string, ending int) {
	add := func(kind string, event object) {
		event["type"], event["sequence_number"] = "response."+kind, len(events)
		events = append(events, sse(event))
	}
	response := object{"id": x.callID("resp", 0), "object": "response", "model": x.Model, "status": "in_progress", "output": []any{}}
	add("created", object{"response": response})
	output := []object{}
	item := func(whole, atFirst object, kind string, pieces []string) {
		added := maps.Clone(whole)
		maps.Copy(added, atFirst)
		add("output_item.added", object{"output_index": len(output), "item": added})
		for _, piece := range pieces {
			add(kind+".delta", object{"output_index": len(output), "item_id": whole["id"], "delta": piece})
		}
		add("output_item.done", object{"output_index": len(output), "item": whole})
		output = append(output, whole)
	}
	after := ""
	if r.Thinking != "" {
		id, summary, pieces := x.callID("rs", 0), []object{}, []string(nil)
		if x.body.object("reasoning").has("summary") {
			summary, pieces = []object{{"type": "summary_text", "text": r.Thinking}}, halves(r.Thinking)
		}
		reasoning := object{"type": "reasoning", "id": id, "summary": summary}
		if x.Header.Get(onAzure) == "" || o.includesReasoning(x) {
			reasoning["encrypted_content"] = x.sign(id)
		}
		item(reasoning, object{"summary": []any{}, "encrypted_content": "partial"}, "reasoning_summary_text", pieces)
		after = "--" + id
	}
	ending = 1
	if r.Text != "" {
		phase := "final_answer"
		if len(r.Calls) > 0 {
			phase = "commentary"
		}
		content := []object{{"type": "output_text", "text": r.Text, "annotations": []any{}}}
		item(object{"type": "message", "id": x.callID("msg", 0) + after, "role": "assistant", "status": "completed", "phase": phase, "content": content},
			object{"status": "in_progress", "content": []any{}}, "output_text", halves(r.Text))
	}
	for n, c := range r.Calls {
		pieces, status := arguments(r, n), "completed"
		if r.Finish == Truncated && n == len(r.Calls)-1 {
			status = "incomplete"
		}
		item(object{"type": "function_call", "id": x.callID("fc", n) + after, "call_id": x.callID("call", n), "name": c.Name, "status": status, "arguments": strings.Join(pieces, "")},
			object{"status": "in_progress", "arguments": ""}, "function_call_arguments", pieces)
		ending = 3
	}
	u := x.usage(r)
	response["status"], response["output"] = "completed", output
	response["usage"] = object{
		"input_tokens": u.Input, "input_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": 0},
		"output_tokens": u.Output, "output_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
	if reason := finish(r, "", "", "max_output_tokens", "content_filter"); reason != "" {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	add(response.text("status"), object{"response": response})
	return events, ending
}

func (responses) failure(status int, message string) string {
	kind := "invalid_request_error"
	if status == http.StatusTooManyRequests {
		kind = "rate_limit_exceeded"
	} else if status >= 500 {
		kind = "server_error"
	}
	return encode(object{"error": object{"type": kind, "message": message, "code": nil}})
}

func (responses) overflow(int, int) string {
	return encode(object{"error": object{
		"type": "invalid_request_error", "code": "context_length_exceeded", "message": "Your input exceeds the context window of this model.",
	}})
}
