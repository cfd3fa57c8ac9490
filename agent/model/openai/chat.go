package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"emend/agent/model"
	"emend/agent/model/internal/schema"
	"emend/agent/model/internal/wire"
)

// NewChat returns a model behind Chat Completions, as Ollama, llama.cpp, vLLM and OpenRouter serve it.
func NewChat(c wire.Config) model.Model {
	return wire.New(c, &chatDialect{c})
}

type chatDialect struct{ wire.Config }

func (d *chatDialect) params(x *wire.Exchange) wire.Object {
	req := x.Request
	p := wire.Object{"model": d.Model.ID, "stream": true}
	if x.Wants("stream_options", "stream_options", "include_usage") {
		p["stream_options"] = wire.Object{"include_usage": true}
	}
	if req.MaxTokens > 0 && x.Wants("max_tokens", "max_completion_tokens") {
		p["max_tokens"] = req.MaxTokens // Ollama ignores its newer name
	}
	if d.Temperature.Set && x.Wants("temperature", "temperature") {
		p["temperature"] = d.Temperature.Value
	}
	if req.Reasoning != "" {
		p["reasoning_effort"] = req.Reasoning
	}
	if len(req.Answer) > 0 && x.Wants("response_format", "response_format", "json_schema") {
		p["response_format"] = wire.Object{
			"type":        "json_schema",
			"json_schema": wire.Object{"name": "answer", "strict": true, "schema": schema.Adapt(req.Answer, schema.Closed)},
		}
	}
	// Behind a router, Claude is the one family that caches only when asked.
	if req.Conversation != "" && strings.HasPrefix(d.Model.ID, "anthropic/") && x.Wants("cache_control", "cache_control") {
		p["cache_control"] = wire.Object{"type": "ephemeral"}
	}
	return p
}

// post does without the SDK's client, which would link every one of OpenAI's services for this one request.
func (d *chatDialect) post(ctx context.Context, body []byte) (*http.Response, error) {
	address, err := url.JoinPath(d.BaseURL, "chat/completions")
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if d.Key != "" {
		req.Header.Set("Authorization", "Bearer "+d.Key)
	}
	return wire.HTTPClient().Do(req)
}

// Send reads the SDK's events untyped, because its chunk type has no room for the ways in which servers deviate.
func (d *chatDialect) Send(ctx context.Context, x *wire.Exchange) error {
	resp, err := d.post(ctx, wire.JSON(d.params(x)))
	if err != nil {
		return err
	}
	events := ssestream.NewDecoder(resp)
	defer events.Close()
	reply := chatReply{x: x}
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if string(data) == "[DONE]" {
			break
		}
		if len(data) == 0 {
			continue
		}
		var c chunk
		if err := json.Unmarshal(data, &c); err != nil {
			return err
		}
		if c.Error != nil || c.Object == "error" {
			return &wire.Rejection{Body: string(data)}
		}
		reply.receive(c)
	}
	if reply.finish == "" {
		return cmp.Or(events.Err(), wire.ErrUnfinished)
	}
	return reply.conclude()
}
