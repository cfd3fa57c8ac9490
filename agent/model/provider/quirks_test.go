package provider_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"emend/agent/model"
	fake "emend/test/fakeprovider"
)

func TestGeminiTellsCallsAsTextWhenNoSignatureWillDo(tt *testing.T) {
	t := start(tt, "openai", "")
	t.step(fake.Reply{Calls: read("a.go")})
	t.use("gemini", "gemini-4-neon")
	t.step(fake.Reply{Calls: read("b.go")})
	t.holds(t.last().Messages[1].Text, "Called read_file")
	t.holds(t.Rejections()[0], "Invalid thought signature")
	t.step(fake.Reply{Text: "done"})
	equal(t, "its own call's signature", t.signed(), 1)
}

func TestGeminiFinishReasons(tt *testing.T) {
	t := start(tt, "gemini", "gemini-flash-latest")
	t.step(fake.Reply{Finish: "MALFORMED_FUNCTION_CALL"}, fake.Reply{Finish: "MALFORMED_RESPONSE"}, fake.Reply{Finish: "UNEXPECTED_TOOL_CALL"}, fake.Reply{Calls: read("a.go")})
	equal(t, "retries", len(t.retries), 3)
	t.fails("gave an unusable reply (MALFORMED_RESPONSE) (4 attempts)", slices.Repeat([]fake.Reply{{Finish: "MALFORMED_RESPONSE"}}, 4)...)

	t.step(fake.Reply{Finish: "MISSING_THOUGHT_SIGNATURE"}, fake.Reply{Calls: read("b.go")})
	t.holds(string(t.last().Body), `"thoughtSignature":"skip_thought_signature_validator"`)

	for want, reply := range map[string]fake.Reply{
		"RECITATION":         {Finish: "RECITATION"},
		"SOMETHING_NEW":      {Finish: "SOMETHING_NEW"},
		"PROHIBITED_CONTENT": stream(`{"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"}}`),
	} {
		got := t.step(reply)
		equal(t, "end", fmt.Sprint(got.Stop, " ", got.Detail), "refused "+want)
	}
}

func TestGeminiContinuesALongReply(tt *testing.T) {
	t := start(tt, "gemini", "")
	billed := &fake.Usage{Input: 1000, Output: 10}
	reply := t.step(fake.Reply{Text: "first ", Finish: fake.Continued, Usage: billed}, fake.Reply{Text: "second ", Finish: fake.Continued, Usage: billed}, fake.Reply{Text: "third", Usage: billed})
	equal(t, "text", reply.Message.Text(), "first second third")
	t.holds(string(t.last().Body), `"continuationToken":`, "fix the bug")
	equal(t, "usage", reply.Usage, model.Usage{Input: 3000, Output: 30, Resent: 2000})
	price := model.Price{Input: 1e6, Above: 1500, Long: &model.Price{Input: 2e6}}
	equal(t, "cost, with no hop over the threshold", price.Cost(reply.Usage), 3000)
}

func TestGeminisEmptyReplyIsAskedForAgainOnlyByASideCall(tt *testing.T) {
	t := start(tt, "gemini", "")
	t.step(fake.Reply{Calls: read("a.go")})
	equal(t, "an agent's reply", t.step(fake.Reply{Thinking: "nothing else"}).Message.Text(), "")
	equal(t, "retries", len(t.retries), 0)
	t.req.Tools = nil
	t.AddSide(slices.Repeat([]fake.Reply{{}}, 4)...)
	t.fails("gave an empty reply (4 attempts)")
}

func TestGeminiBehindAGateway(tt *testing.T) {
	t := start(tt, "gemini", "")
	reply := t.step(fake.Reply{Body: "{\n  \"error\": {\n    \"code\": 503,\n    \"message\": \"Busy\"\n  }\n}\n"},
		fake.Reply{Body: ": keep-alive\n\nevent: message\n" + `data: {"candidates":[{"content":{"parts":[{"text":"hi"}]},"finishReason":"STOP"}]}` + "\n\n"})
	t.holds(t.retries[0].Cause, "503: Busy")
	equal(t, "text", reply.Message.Text(), "hi")
}

func TestGeminiGetsNoIDThatItDidNotGive(tt *testing.T) {
	t := start(tt, "gemini", "gemini-3.1-pro-preview")
	calls := t.step(fake.Reply{Calls: read("a.go", "b.go")}).Message.Calls()
	if calls[0].ID == "" || calls[0].ID == calls[1].ID {
		t.Errorf("ids: %+v", calls)
	}
	t.step(fake.Reply{Text: "done"})
	t.lacks(string(t.last().Body), `"id"`, "skip_thought_signature")
}

func TestGeminiGetsEmptyPartsBackWhole(tt *testing.T) {
	t := start(tt, "gemini", "")
	t.step(fake.Reply{Calls: []fake.Call{{Name: "read_file", Args: "{}"}}})
	t.step(fake.Reply{Text: "done"})
	t.say("again")
	t.step(fake.Reply{Text: "done"})
	t.holds(string(t.last().Body), `"args":{}`, `{"text":"","thoughtSignature":`)
}

func TestAnthropicReplaysEmptyAndRedactedThinking(tt *testing.T) {
	t := start(tt, "anthropic", "")
	t.step(stream(`{"type":"message_start","message":{}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"redacted_thinking","data":"DATA"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"signature_delta","signature":"SIG"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"read_file","input":{"path":"whole"}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`, `{"type":"message_stop"}`))
	body := t.nextBody()
	t.holds(body, `{"data":"DATA","type":"redacted_thinking"},{"signature":"SIG","thinking":"","type":"thinking"}`, `"input":{"path":"whole"}`)
}

func TestAnthropicDropsThinkingThatWasRedactedInTheStore(tt *testing.T) {
	t := start(tt, "anthropic", "")
	t.step(fake.Reply{Thinking: "the password is swordfish", Calls: read("a.go")})
	t.req.Messages[1].Parts[0].Text = "the password is [REDACTED]"
	t.step(fake.Reply{Text: "done"})
	t.lacks(string(t.last().Body), "password")
}

func TestAnthropicEnds(tt *testing.T) {
	t := start(tt, "anthropic", "")
	equal(t, "empty reply", t.step(fake.Reply{}).Stop, model.Done)
	equal(t, "pause", t.step(fake.Reply{Text: "so", Finish: "pause_turn"}).Stop, model.Truncated)
	equal(t, "overflow", errors.Is(t.fails("window", fake.Reply{Text: "so", Finish: "model_context_window_exceeded"}).err, model.ErrOverflow), true)
	t.fails("answered 400: No", stream(`{"type":"error","error":{"type":"invalid_request_error","message":"No"}}`))
	equal(t, "version", t.last().Header.Get("anthropic-version"), "2026-10-21")
}

func TestOptionalFieldsAreGivenUpWhenRefused(t *testing.T) {
	for name, c := range map[string]struct{ message, field string }{
		"gemini":     {"Thinking is not enabled for this model", "thinkingConfig"},
		"anthropic":  {"adaptive thinking is not supported on this model", `"thinking"`},
		"openai":     {"Your organization must be verified to generate reasoning summaries", `"summary"`},
		"compatible": {"Unknown parameter: stream_options", "stream_options"},
	} {
		t := start(t, name, "unusual")
		t.step(fake.Reply{Status: 400, Text: c.message}, fake.Reply{Calls: read("a.go")})
		t.holds(string(t.Requests()[0].Body), c.field)
		t.step(fake.Reply{Text: "done"})
		t.lacks(string(t.last().Body), c.field)
	}
}

func TestResponsesEnds(tt *testing.T) {
	t := start(tt, "openai", "")
	t.step(stream(`{"type":"response.failed","response":{"error":{"code":"server_error","message":"Oops"}}}`),
		stream(`{"type":"error","code":"rate_limit_exceeded","message":"Slow down"}`), fake.Reply{Text: "Looking.", Calls: read("a.go")})
	t.holds(t.retries[0].Cause+t.retries[1].Cause, "500: Oops", "429: Slow down")
	err := t.fails("", stream(`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"Too long"}}}`)).err
	equal(t, "overflow", errors.Is(err, model.ErrOverflow), true)
	t.holds(string(t.last().Body), `"phase":"commentary"`, `"prompt_cache_key":"session"`)

	reply := t.step(stream(`{"type":"response.output_item.done","item":{"type":"reasoning","id":"rs_1","summary":[]}}`,
		`{"type":"response.output_item.done","item":{"type":"message","id":"msg_1","content":[{"type":"refusal","refusal":"I will not"}]}}`,
		`{"type":"response.completed","response":{"status":"completed"}}`))
	equal(t, "refusal", fmt.Sprint(reply.Stop, " ", reply.Detail), "refused I will not")
	equal(t, "steered", t.step(fake.Reply{Text: "so", Finish: "steered"}).Stop, model.Truncated)
}

func chunks(finish string, deltas ...string) fake.Reply {
	var events []string
	for _, d := range deltas {
		events = append(events, `{"error":null,"choices":[{"delta":`+d+`}]}`)
	}
	return stream(append(events, `{"choices":[{"delta":{},"finish_reason":"`+finish+`"}]}`, "[DONE]")...)
}

func TestCompatibleServersCallInManyWays(t *testing.T) {
	call := func(fields, name, args string) string {
		return `{"tool_calls":[{` + fields + `"function":{"name":"` + name + `","arguments":` + args + `}}]}`
	}
	a, b := `"{\"path\":\"a\"}"`, `"{\"path\":\"b\"}"`
	for name, reply := range map[string]fake.Reply{
		"all at index 0":      chunks("stop", call(`"index":0,"id":"x",`, "read_file", a), call(`"index":0,"id":"y",`, "read_file", b)),
		"no ids or indexes":   chunks("stop", call("", "read_file", a), call("", "read_file", b)),
		"one id twice":        chunks("tool_calls", call(`"index":0,"id":"x",`, "read_file", a), call(`"index":1,"id":"x",`, "read_file", b)),
		"arguments as object": chunks("tool_calls", call(`"index":0,`, "read_file", `{"path":"a"}`), call(`"index":1,`, "read_file", `{"path": "b"}`)),
		"interleaved": chunks("tool_calls", call(`"index":0,"id":"x",`, "read_file", `"{\"path\":"`), call(`"index":1,"id":"y",`, "read_file", "null"),
			call(`"index":0,"id":"x",`, "read_file", `"\"a\"}"`), call(`"index":1,`, "", b)),
	} {
		t.Run(name, func(tt *testing.T) {
			t := start(tt, "compatible", "local")
			ids, got := map[string]bool{}, ""
			for range 2 { // the second reply uses the same ids again
				for _, c := range t.step(reply).Message.Calls() {
					ids[c.ID], got = true, got+c.Name+string(c.Args)
				}
			}
			equal(t, "calls", got, strings.Repeat(`read_file{"path":"a"}read_file{"path":"b"}`, 2))
			equal(t, "distinct ids", len(ids), 4)
			t.step(fake.Reply{Text: "done"})
		})
	}
}

func TestCompatibleThinkingGoesBackAsItCame(tt *testing.T) {
	t := start(tt, "compatible", "local")
	t.step(chunks("tool_calls", `{"reasoning_content":"because"}`,
		`{"tool_calls":[{"id":"functions.read_file:0","extra_content":{"google":{"thought_signature":"S"}},"function":{"name":"read_file"}}]}`))
	_, _ = t.try(fake.Reply{Text: "ok"})
	t.holds(string(t.last().Body), `"reasoning_content":"because"`, `"tool_call_id":"functions.read_file:0"`, `"thought_signature":"S"`)
	t.use("compatible", "anthropic/claude-sonnet-5.5")
	t.step(fake.Reply{Text: "ok"})
	t.lacks(string(t.last().Body), "because", "thought_signature", "read_file:0")
	t.holds(string(t.last().Body), "cache_control")
}

func TestCompatibleThinkTags(tt *testing.T) {
	t := start(tt, "compatible", "local")
	for text, want := range map[string]string{
		"\n<think>a < b</think>yes <think>": "a < b|yes <think>", "<thing>": "|<thing>", "<th": "|<th", "<think>cut </th": "cut </th|",
	} {
		for _, pieces := range [][]string{{text}, strings.Split(text, "")} {
			var deltas []string
			for _, piece := range pieces {
				deltas = append(deltas, fmt.Sprintf(`{"content":%q}`, piece))
			}
			reply, _ := t.try(chunks("stop", deltas...))
			equal(t, text, t.shown[true]+"|"+reply.Message.Text(), want)
		}
	}
}

func TestCompatibleAnswerWithoutEnforcement(tt *testing.T) {
	t := start(tt, "compatible", "local")
	t.req.Tools, t.req.Answer = nil, json.RawMessage(`{"type":"object","properties":{"block":{"type":"boolean"}}}`)
	t.AddSide(fake.Reply{Status: 400, Text: "This response_format type is unavailable"}, fake.Reply{Text: "```json\n{\"block\":true}\n```"})
	equal(t, "answer", t.step().Message.Text(), `{"block":true}`)
	t.holds(t.SideRequests()[1].System, "Be brief.", `"block"`)
}

func TestOllamaDroppingMessagesIsAnOverflow(tt *testing.T) {
	t := start(tt, "compatible", "qwen3")
	t.say(strings.Repeat("word ", 9000))
	counted := func(tokens int) fake.Reply {
		return stream(fmt.Sprintf(`{"system_fingerprint":"fp_ollama","choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}],"usage":{"prompt_tokens":%d}}`, tokens))
	}
	equal(t, "overflow", errors.Is(t.fails("OLLAMA_CONTEXT_LENGTH", counted(4096)).err, model.ErrOverflow), true)
	equal(t, "reply", t.step(counted(9100)).Message.Text(), "hi")
}

func TestAnEndlessStreamIsGivenUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		filler := []byte(": " + strings.Repeat("x", 32<<10) + "\n\n")
		for {
			if _, err := w.Write(filler); err != nil {
				return
			}
		}
	}))
	defer server.Close()
	eachDirect(t, func(t *talk) {
		t.config.BaseURL = server.URL
		t.restart()
		t.fails("passed 128 MB")
		equal(t, "retries", len(t.retries), 0)
	})
}

func TestClaudeIsAskedToStreamLongArguments(tt *testing.T) {
	const field = `"eager_input_streaming":true`
	t := start(tt, "anthropic", "")
	t.step(fake.Reply{Thinking: "so", Calls: []fake.Call{{Name: "read_file", Args: `{"path":a.go}`}}}) // nothing checks it then
	equal(t, "what must not run", t.req.Messages[1].Calls()[0].Invalid, `{"path":a.go}`)
	t.restart()
	t.step(answer)
	t.holds(string(t.last().Body), field)
	equal(t, "signatures", t.signed(), 1)

	t = start(tt, "anthropic", "")
	t.step(fake.Reply{Status: 400, Text: "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"}, fake.Reply{Thinking: "so", Calls: read("a.go")})
	t.restart()
	t.step(answer)
	t.lacks(string(t.last().Body), field)
	equal(t, "signatures behind a gateway that refuses it", t.signed(), 1)
}

func TestAnUnusableReplyIsPaidFor(tt *testing.T) {
	t := start(tt, "gemini", "")
	billed := &fake.Usage{Input: 1000, Output: 10}
	dud := fake.Reply{Finish: "MALFORMED_FUNCTION_CALL", Usage: billed}
	reply := t.step(dud, fake.Reply{Status: 503}, dud, fake.Reply{Text: "ok", Usage: billed})
	equal(t, "usage", reply.Usage, model.Usage{Input: 3000, Output: 30, Resent: 2000})
}

func TestAGatewayIsAskedForEncryptedReasoning(tt *testing.T) {
	t := start(tt, "openai", "")
	t.config.Headers = "X-Fake-Azure: true"
	t.restart()
	t.step(fake.Reply{Thinking: "so", Calls: read("a.go")})
	t.step(fake.Reply{Status: 400, Text: "Unknown parameter: 'include'."}, answer)
	equal(t, "signatures", t.signed(), 1)
	t.lacks(string(t.last().Body), `"include"`)
}

func TestMistralsContentComesInChunks(tt *testing.T) {
	t := start(tt, "compatible", "magistral-medium-latest")
	reply := t.step(chunks("stop", `{"content":[{"type":"thinking","thinking":[{"type":"text","text":"a greeting"}]}]}`,
		`{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"Hel"}]}`, `{"content":"lo"}`))
	equal(t, "thinking and text", t.shown[true]+"|"+reply.Message.Text(), "a greeting|Hello")
}

func TestMistralHearsWhatIsSaidAfterAResult(tt *testing.T) {
	t := start(tt, "compatible", "devstral-small")
	t.step(fake.Reply{Calls: read("a.go")})
	for _, said := range []string{"use a map", "keep the name"} {
		t.say(said)
		t.step(fake.Reply{Calls: read("b.go")})
		equal(t, "the last message", t.last().Last().Text, said)
	}
	equal(t, "refusals", len(t.Rejections()), 1)
}

func TestThinkingThatOnlyTheTotalCountsIsOutput(tt *testing.T) {
	t := start(tt, "compatible", "grok")
	for _, completion := range []int{9, 103} {
		reply := t.step(stream(fmt.Sprintf(`{"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}],"usage":{"prompt_tokens":32,`+
			`"completion_tokens":%d,"total_tokens":135,"completion_tokens_details":{"reasoning_tokens":94}}}`, completion)))
		equal(t, "usage", reply.Usage, model.Usage{Input: 32, Output: 103, Reasoning: 94})
	}
}

func TestEachOpenAIModelTakesItsQuickestRequestAtOnce(tt *testing.T) {
	t := start(tt, "openai", "")
	for _, m := range append(model.Catalogue("openai"), model.Lookup("openai", "gpt-4o-2024-11-20")) {
		t.use("openai", m.ID)
		t.req.Reasoning = m.Quickest()
		if _, err := t.try(answer); err != nil || len(t.retries) > 0 {
			t.Errorf("%s: %v, after %v", m.ID, err, t.retries)
		}
		equal(t, m.ID+" is asked for its reasoning", strings.Contains(string(t.last().Body), "reasoning"), !strings.HasPrefix(m.ID, "gpt-4"))
	}
}
