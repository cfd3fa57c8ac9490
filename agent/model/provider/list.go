package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"emend/agent/model"
	"emend/agent/model/internal/wire"
	"emend/workspace/text"
)

const maxPages, maxModels = 20, 5000

// ErrNoList means that a cloud's API does not say which models an account may call.
var ErrNoList = errors.New("this route has no list of models")

// A Listed model is one that a service offers. Its Info is the catalogue's, filled in with what the service says.
type Listed struct {
	model.Info
	// Sized means that Window is the service's word or the catalogue's, and not a guess.
	Sized bool
}

// List asks a service which models the key may use, and returns those that can hold a conversation with tools, as far
// as the service tells. The error wraps model.ErrKeyRefused if the key is at fault.
func List(ctx context.Context, c Config) ([]Listed, error) {
	if c.Provider == "script" {
		return nil, errors.New("the script provider has no models to list")
	}
	w, err := c.wire()
	if err != nil {
		return nil, err
	}
	if w.Route != model.Direct {
		return nil, ErrNoList
	}
	address, header, cursor, err := listRequest(w)
	if err != nil {
		return nil, err
	}
	var all []Listed
	met := 0
	for range maxPages {
		var p page
		if err := wire.Get(ctx, w, address.String(), header, &p); err != nil {
			return nil, err
		}
		entries := p.Data[:]
		if c.Provider == "gemini" {
			entries = p.Models[:]
		}
		for _, e := range entries {
			if e == nil {
				continue
			} else if met++; met > maxModels {
				return nil, fmt.Errorf("%s lists more than %d models; check the base URL (--base-url)", c.Provider, maxModels)
			}
			m := e.listed(c.Provider)
			if e.usable(c.Provider) && plainName(m.ID) && !slices.ContainsFunc(all, func(other Listed) bool { return other.ID == m.ID }) {
				all = append(all, m)
			}
		}
		if p.next() == "" || cursor == "" {
			return all, nil
		}
		query := address.Query()
		query.Set(cursor, p.next())
		address.RawQuery = query.Encode()
	}
	return nil, fmt.Errorf("%s's list of models does not end after %d pages; check the base URL (--base-url)", c.Provider, maxPages)
}

// listRequest returns the request for the first page, and the parameter that asks for a later one, if there are any.
func listRequest(w wire.Config) (address *url.URL, header http.Header, cursor string, err error) {
	header = http.Header{}
	switch w.Provider {
	case "gemini":
		address, err = url.Parse(strings.TrimSuffix(w.BaseURL, "/v1beta") + "/v1beta/models?pageSize=1000")
		return address, header, "pageToken", err
	case "anthropic":
		header.Set("Anthropic-Version", "2026-10-21")
		address, err = url.Parse(strings.TrimSuffix(w.BaseURL, "/v1") + "/v1/models?limit=1000")
		return address, header, "after_id", err
	}
	if address, err = url.Parse(w.BaseURL); err == nil {
		address = address.JoinPath("models")
	}
	return address, header, "", err
}

// A page has the fields of every service's list. What does not fit an array is never decoded.
type page struct {
	Data    [maxModels + 1]*entry `json:"data"`
	HasMore bool                  `json:"has_more"`
	LastID  string                `json:"last_id"`

	Models        [maxModels + 1]*entry `json:"models"`
	NextPageToken string                `json:"nextPageToken"`
}

func (p page) next() string {
	if p.HasMore {
		return p.LastID
	}
	return p.NextPageToken
}

// An entry has the fields of every service's model. Those of type any have another shape on some compatible server.
type entry struct {
	ID string `json:"id"`

	// Gemini's.
	Name            string   `json:"name"`
	InputTokenLimit int      `json:"inputTokenLimit"`
	Methods         []string `json:"supportedGenerationMethods"`

	// Anthropic's.
	MaxInputTokens int `json:"max_input_tokens"`
	MaxTokens      any `json:"max_tokens"`
	Lifecycle      any `json:"lifecycle"`
	Capabilities   any `json:"capabilities"`

	// OpenRouter's, vLLM's and llama.cpp's.
	ContextLength int      `json:"context_length"`
	Parameters    []string `json:"supported_parameters"`
	MaxModelLen   int      `json:"max_model_len"`
	Meta          any      `json:"meta"`
}

// otherKinds mark the models that do not converse, in lists that say nothing of a model but its name.
var otherKinds = []string{"embed", "tts", "whisper", "transcribe", "dall-e", "image", "audio", "realtime", "moderation", "sora"}

func (e entry) usable(provider string) bool {
	marked := slices.ContainsFunc(otherKinds, func(kind string) bool { return strings.Contains(cmp.Or(e.ID, e.Name), kind) })
	switch provider {
	case "gemini":
		return slices.Contains(e.Methods, "generateContent") && !marked
	case "anthropic":
		return e.Lifecycle != "retired"
	case "openai":
		return !marked
	}
	return e.Parameters == nil || slices.Contains(e.Parameters, "tools")
}

func (e entry) listed(provider string) Listed {
	id := cmp.Or(e.ID, strings.TrimPrefix(e.Name, "models/"))
	if id == "" {
		return Listed{}
	}
	m := Listed{Info: model.Lookup(provider, id)}
	if m.Sized = m.Known; m.Known {
		return m
	}
	served, _ := field(e.Meta, "n_ctx").(float64) // n_ctx_train is the model's limit, which the server may be far below
	if window := cmp.Or(e.InputTokenLimit, e.MaxInputTokens, int(served), e.MaxModelLen, e.ContextLength); window > 0 {
		m.Window, m.Sized = window, true
	}
	if most, _ := e.MaxTokens.(float64); most >= 1 && provider == "anthropic" {
		m.MaxOutput = int(most)
	}
	m.Levels = slices.DeleteFunc(model.Levels(), func(level string) bool {
		return field(field(field(e.Capabilities, "effort"), level), "supported") != true
	})
	return m
}

func field(object any, name string) any {
	fields, _ := object.(map[string]any)
	return fields[name]
}

// plainName reports whether a name is one that a setting can hold and a terminal can show.
func plainName(id string) bool {
	return id != "" && id == text.Line(id, 200) && !strings.Contains(id, " ")
}
