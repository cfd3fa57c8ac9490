package fakeprovider_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"emend/test/fakeprovider"
)

// A refusal is a valid request with one piece replaced, and what the server must then say.
type refusal struct{ old, new, reason string }

func post(t *testing.T, url, key, body string) (int, string) {
	t.Helper()
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+key)
	req.Header.Set("x-goog-api-key", key)
	req.Header.Set("anthropic-version", "2026-10-21")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}

func check(t *testing.T, s *fakeprovider.Server, path, valid string, refusals []refusal) {
	t.Helper()
	s.Add(fakeprovider.Reply{Text: "ok"})
	if status, text := post(t, s.URL+path, fakeprovider.Key, valid); status != http.StatusOK || len(s.Rejections()) > 0 {
		t.Fatalf("the valid request got %d: %s", status, text)
	}
	if status, _ := post(t, s.URL+path, "wrong", valid); status == http.StatusOK || len(s.Rejections()) != 1 {
		t.Error("a wrong key was accepted")
	}
	for _, r := range refusals {
		_, text := post(t, s.URL+strings.Replace(path, r.old, r.new, 1), fakeprovider.Key, strings.Replace(valid, r.old, r.new, 1))
		if reasons := s.Rejections(); len(reasons) != 1 || !strings.Contains(reasons[0], r.reason) {
			t.Errorf("with %s for %s: got %q and %s, want %q", r.new, r.old, reasons, text, r.reason)
		}
	}
}

// between returns the last JSON string that follows a marker in a stream.
func between(stream, marker string) string {
	value, _, _ := strings.Cut(stream[strings.LastIndex(stream, marker)+len(marker):], `"`)
	return value
}

func TestGeminiRefusals(t *testing.T) {
	const (
		prompt   = `{"role":"user","parts":[{"text":"hi"}]},`
		response = `{"functionResponse":{"id":"1","name":"f","response":{"output":"x"}}}`
		signed   = `,"thoughtSignature":"skip_thought_signature_validator"`
	)
	check(t, fakeprovider.New(t), "/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse", `{
		"tools":[{"functionDeclarations":[{"name":"tool","parametersJsonSchema":{"type":"object","properties":{"a":{"type":"string"}}}}]}],
		"generationConfig":{"thinkingConfig":{"thinkingLevel":"LOW"}},
		"contents":[`+prompt+`{"role":"model","parts":[{"functionCall":{"id":"1","name":"f"}`+signed+`}]},{"role":"user","parts":[`+response+`]}]}`,
		[]refusal{
			{signed, "", "missing a thought_signature"},
			{"skip_thought_signature_validator", "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=", "Corrupted thought signature"},
			{"gemini-3.8-flash", "gemini-4-neon", "Invalid thought signature"},
			{response, response + "," + response, "number of function response parts"},
			{response, strings.Replace(response, `"1"`, `"2"`, 1), "does not echo"},
			{response, response + `,{"text":"also"}`, "sibling part"},
			{response + "]}", response + `]},{"role":"model","parts":[{"text":"so"}]}`, "ending with a model turn"},
			{`{"output":"x"}`, `"x"`, "must be an object"},
			{prompt, "", "immediately after a user turn"},
			{`"tool"`, `"1tool"`, "should match pattern"},
			{`"parametersJsonSchema"`, `"parameters":{},"parametersJsonSchema"`, "exclude each other"},
			{`"parametersJsonSchema":{`, `"parameters":{"$schema":"x",`, "Unknown name $schema"},
			{`{"type":"string"}`, `{"type":["string","null"]}`, "one string"},
			{`{"type":"string"}`, `{"type":"array"}`, "missing items"},
			{`"LOW"`, `"LOW","thinkingBudget":1`, "only one of"},
			{`"LOW"`, `"MINIMAL"`, "not supported"},
			{"v1beta/models/gemini-3.8-flash", "v1/models/gemini-flash-latest", "not found"},
		})
}

func TestAnthropicRefusals(t *testing.T) {
	s := fakeprovider.New(t, fakeprovider.Reply{Thinking: "so", Text: "ok"})
	const (
		head = `{"model":"claude-sonnet-5-5","max_tokens":9,"stream":true,"thinking":{"type":"adaptive","display":"summarized"},"system":"rules",
			"tools":[{"name":"tool","input_schema":{"type":"object"}}],"messages":[{"role":"user","content":"hi"}`
		use    = `{"type":"tool_use","id":"a","name":"f","input":{}}`
		result = `{"type":"tool_result","tool_use_id":"a","content":"x"}`
		marked = `,{"type":"text","text":"x","cache_control":{"type":"ephemeral"}}`
	)
	_, stream := post(t, s.URL+"/v1/messages", fakeprovider.Key, head+"]}")
	thinking := `{"type":"thinking","thinking":"so","signature":"` + between(stream, `"signature":"`) + `"}`
	check(t, s, "/v1/messages", head+`,{"role":"assistant","content":[`+thinking+","+use+`]},{"role":"user","content":[`+result+`]}]}`, []refusal{
		{`"rules"`, `"new rules"`, "bound to a different conversation"},
		{`"tool"`, `"other"`, "bound to a different conversation"},
		{`"hi"`, `"[summary]"`, "bound to a different conversation"},
		{thinking + "," + use, use + "," + thinking, "final block"},
		{`"thinking":"so"`, `"thinking":"edited"`, "Invalid `signature`"},
		{`"thinking":"so"`, `"thinking":"so","cache_control":{}`, "cache_control"},
		{result, `{"type":"text","text":"x"}`, "without `tool_result`"},
		{result, result + "," + result, "unexpected `tool_use_id`"},
		{use, use + "," + use, "must be unique"},
		{result, `{"type":"text","text":"x"},` + result, "must come first"},
		{result, result + `,{"type":"text","text":" "}`, "non-empty"},
		{result, result + `,{"type":"text","text":"x","citations":[]}`, "citations"},
		{result, result + strings.Repeat(marked, 5), "maximum of 4"},
		{result + "]}", result + `]},{"role":"assistant","content":"so"}`, "prefill"},
		{use, `{"type":"document"},` + use, "not permitted"},
		{`"input":{}`, `"input":"{}"`, "should be an object"},
		{`"id":"a"`, `"id":"a.b"`, "should match pattern"},
		{`"tool"`, `"a tool"`, "should match pattern"},
		{`{"type":"object"}`, `{"type":"string"}`, "type object"},
		{`[{"name":"tool","input_schema":{"type":"object"}}]`, "null", "valid list"},
		{`"max_tokens":9,`, "", "max_tokens"},
		{`"stream"`, `"temperature":1,"stream"`, "temperature"},
		{`"stream"`, `"tool_choice":{"type":"any"},"stream"`, "forced tool use"},
		{`"adaptive"`, `"enabled"`, "not supported"},
		{`"adaptive"`, `"disabled"`, "not supported"},
	})
}

func TestResponsesRefusals(t *testing.T) {
	s := fakeprovider.New(t, fakeprovider.Reply{Thinking: "so", Text: "ok"})
	const (
		head = `{"model":"m","stream":true,"store":false,"input":[{"role":"user","content":"hi"}`
		tail = `],"tools":[{"type":"function","name":"f","strict":false,"parameters":{"type":"object"}}]}`
		call = `,{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}`
		out  = `,{"type":"function_call_output","call_id":"a","output":"x"}`
	)
	_, stream := post(t, s.URL+"/v1/responses", fakeprovider.Key, head+tail)
	content := `,"encrypted_content":"` + between(stream, `"encrypted_content":"`) + `"`
	reasoning := `,{"type":"reasoning","id":"rs_` + between(stream, `"id":"rs_`) + `","summary":[]` + content + `}`
	message := `,{"role":"assistant","id":"msg_` + between(stream, `"id":"msg_`) + `","phase":"commentary","content":"ok"}`
	check(t, s, "/v1/responses", head+reasoning+message+call+out+tail, []refusal{
		{content, "", "Items are not persisted"},
		{content, `,"encrypted_content":"partial"`, "could not be verified"},
		{`,"summary":[]`, "", "summary"},
		{message, "", "required following item"},
		{reasoning, "", "required 'reasoning' item"},
		{`"phase":"commentary",`, "", "phase"},
		{out, "", "No tool output found"},
		{call, "", "No tool call found"},
		{`"{}"`, "{}", "expected a string"},
		{`"call_id":"a"`, `"call_id":"` + strings.Repeat("a", 65) + `"`, "call_id"},
		{`"store"`, `"prompt_cache_key":"` + strings.Repeat("a", 65) + `","store"`, "prompt_cache_key"},
		{`"strict":false,`, "", "strict"},
		{`"strict":false`, `"strict":true`, "additionalProperties"},
	})
}

func TestChatRefusals(t *testing.T) {
	const result = `,{"role":"tool","tool_call_id":"a","content":"x"}`
	check(t, fakeprovider.New(t), "/v1/chat/completions", `{"model":"local","stream":true,
		"tools":[{"type":"function","function":{"name":"tool","parameters":{"type":"object"}}}],"messages":[{"role":"user","content":"hi"},
		{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}}]}`+result+`]}`, []refusal{
		{`"{}"`, `"{"`, "invalid tool call arguments"},
		{result, "", "must be followed by tool messages"},
		{result, result + result, "No tool call has the id"},
		{`"hi"}`, `"hi"},{"role":"user","content":"again"}`, "must alternate"},
		{`"local"`, `"gpt-6-luna"`, "Use /v1/responses"},
		{`"tool"`, `"a.b"`, "should match pattern"},
		{"", "", "no reply is left"},
	})
}
