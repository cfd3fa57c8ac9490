package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"emend/agent/model"
	"emend/agent/model/internal/wire"
)

type chunk struct {
	Object      string
	Error       any
	Fingerprint string `json:"system_fingerprint"`
	Choices     []struct {
		Finish string `json:"finish_reason"`
		Delta  struct {
			Content, Refusal, Reasoning string
			ReasoningContent            string        `json:"reasoning_content"`
			Details                     []wire.Object `json:"reasoning_details"`
			Calls                       []callDelta   `json:"tool_calls"`
		}
	}
	Usage *struct {
		Input        int `json:"prompt_tokens"`
		Output       int `json:"completion_tokens"`
		InputDetails struct {
			Read  int `json:"cached_tokens"`
			Write int `json:"cache_write_tokens"`
		} `json:"prompt_tokens_details"`
		OutputDetails struct {
			Reasoning int `json:"reasoning_tokens"`
		} `json:"completion_tokens_details"`
	}
}

type callDelta struct {
	Index    int
	ID       string
	Extra    json.RawMessage `json:"extra_content"`
	Function struct {
		Name      string
		Arguments json.RawMessage // a piece of a string or, from some builds of llama.cpp, an object
	}
}

type chatCall struct {
	callDelta
	arguments strings.Builder
}

// chatReply is a reply as it streams in.
type chatReply struct {
	x               *wire.Exchange
	text, thinking  strings.Builder
	tags            thinkTags
	state           chatState
	calls           []*chatCall
	finish, refusal string
	ollama          bool
}

func (r *chatReply) receive(c chunk) {
	r.ollama = r.ollama || c.Fingerprint == "fp_ollama"
	if u := c.Usage; u != nil {
		r.x.Reply.Usage = model.Usage{Input: u.Input, Output: u.Output, CacheRead: u.InputDetails.Read, CacheWrite: u.InputDetails.Write, Reasoning: u.OutputDetails.Reasoning}
	}
	if len(c.Choices) == 0 {
		return
	}
	delta := c.Choices[0].Delta
	if delta.ReasoningContent != "" {
		r.state.Field = "reasoning_content"
	} else if delta.Reasoning != "" {
		r.state.Field = "reasoning"
	}
	r.write(cmp.Or(delta.ReasoningContent, delta.Reasoning), true)
	r.tags.split(delta.Content, r.write)
	r.refusal += delta.Refusal
	for _, detail := range delta.Details {
		r.addDetail(detail)
	}
	for _, call := range delta.Calls {
		r.addCall(call)
	}
	if finish := c.Choices[0].Finish; finish != "" {
		r.finish = finish
		r.x.Finishing()
	}
}

func (r *chatReply) write(s string, thinking bool) {
	r.x.Show(s, thinking)
	if thinking {
		r.thinking.WriteString(s)
	} else {
		r.text.WriteString(s)
	}
}

// addDetail joins the fragments of one reasoning detail, whose signature covers the whole.
func (r *chatReply) addDetail(detail wire.Object) {
	if n := len(r.state.Details); n > 0 && detail["data"] == nil {
		last := r.state.Details[n-1]
		if fmt.Sprint(last["type"], last["index"]) == fmt.Sprint(detail["type"], detail["index"]) {
			maps.DeleteFunc(detail, func(_ string, v any) bool { return v == nil || v == "" })
			for _, field := range []string{"text", "summary"} {
				if more, ok := detail[field].(string); ok {
					before, _ := last[field].(string)
					detail[field] = before + more
				}
			}
			maps.Copy(last, detail)
			return
		}
	}
	if detail != nil {
		r.state.Details = append(r.state.Details, detail)
	}
}

// addCall goes by index, but some servers give every call index 0: there a new id, or a name after whole arguments,
// starts the next call.
func (r *chatReply) addCall(d callDelta) {
	var call *chatCall
	for _, c := range r.calls {
		if c.Index == d.Index {
			call = c
		}
	}
	if call == nil || d.ID != "" && call.ID != "" && d.ID != call.ID && d.Function.Name != "" ||
		d.Function.Name != "" && len(d.Function.Arguments) > len(`""`) && json.Valid([]byte(call.arguments.String())) {
		call = &chatCall{callDelta: callDelta{Index: d.Index}}
		r.calls = append(r.calls, call)
	}
	call.ID, call.Function.Name = cmp.Or(call.ID, d.ID), cmp.Or(call.Function.Name, d.Function.Name)
	if len(d.Extra) > 0 && d.Extra[0] == '{' {
		call.Extra = d.Extra
	}
	var piece string
	if json.Unmarshal(d.Function.Arguments, &piece) != nil {
		piece = string(d.Function.Arguments)
	}
	r.x.Hold(piece)
	call.arguments.WriteString(piece)
}

func (r *chatReply) conclude() error {
	x := r.x
	if err := r.checkOllama(); err != nil {
		return err
	}
	r.tags.flush(r.write)
	if r.state.Field != "" || r.state.Details != nil {
		x.Add(model.Part{Text: r.thinking.String(), Thinking: true, Opaque: wire.JSON(r.state)})
	} else if r.thinking.Len() > 0 {
		x.Add(model.Part{Text: r.thinking.String(), Thinking: true})
	}
	text := r.text.String()
	if start, end := strings.Index(text, "{"), strings.LastIndex(text, "}"); len(x.Request.Answer) > 0 && 0 <= start && start < end {
		text = text[start : end+1] // a server that does not enforce the schema lets a code fence through
	}
	if text != "" {
		x.Add(model.Part{Text: text})
	}
	for _, c := range r.calls {
		x.Add(model.Part{Call: model.NewCall(c.ID, c.Function.Name, c.arguments.String()), Opaque: wire.JSON(chatState{Extra: c.Extra})})
	}
	switch {
	case r.finish == "error" || r.finish == "abort":
		return wire.ErrUnfinished
	case r.finish == "length":
		x.Truncate()
	case r.finish == "content_filter" || r.refusal != "":
		x.Refuse(cmp.Or(r.refusal, r.finish))
	}
	return nil
}

// checkOllama notices that Ollama has dropped messages, which it does without a word when they do not fit. The only
// trace is a count of prompt tokens that is too small for the words sent: no tokenizer joins two words.
func (r *chatReply) checkOllama() error {
	read := r.x.Reply.Usage.Input
	if !r.ollama || read == 0 {
		return nil
	}
	words := 0
	count := func(s string) {
		for range strings.FieldsSeq(s) {
			words++
		}
	}
	count(r.x.Request.System)
	for _, t := range r.x.Request.Tools {
		count(t.Description)
	}
	for _, m := range r.x.Request.Messages {
		for _, p := range m.Parts {
			if p.Result != nil {
				count(p.Result.Text)
			} else if !p.Thinking {
				count(p.Text)
			}
		}
	}
	if read >= words {
		return nil
	}
	return &model.OverflowError{Detail: fmt.Sprintf("Ollama read %d tokens of a prompt of %d words and dropped the rest; restart it with a larger OLLAMA_CONTEXT_LENGTH", read, words)}
}
