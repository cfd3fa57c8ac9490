package fakeprovider

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// A Model is an entry of the services' lists of models.
type Model struct {
	ID     string
	Window int      // which OpenAI's list leaves out
	Levels []string // of effort, which only Anthropic's list has
	// MaxOutput is the most that Anthropic takes as max_tokens. Zero means the usual limit.
	MaxOutput int
	// Embeds marks a model that cannot converse.
	Embeds bool
}

// SetModels replaces the list of models, which starts empty.
func (s *Server) SetModels(models ...Model) { s.locked(func() { s.models = models }) }

// pageSize is below what any client asks for, as a service's may be.
const pageSize = 2

// list answers a request for models. OpenAI and the compatible servers share one route, and a request with no key is
// taken for the second.
func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Request: Request{Provider: "compatible", Header: r.Header}, url: r.URL}
	var api wire = chat{}
	var body object
	s.locked(func() {
		x.models = s.models
		switch {
		case r.URL.Path == "/v1beta/models":
			x.Provider, api, body = "gemini", gemini{}, x.listForGemini(s.models)
		case r.Header.Get("anthropic-version") != "":
			x.Provider, api, body = "anthropic", anthropic{}, x.listForAnthropic(s.models)
		default:
			body = x.listForOpenAI(s.models)
		}
		if x.status != 0 {
			s.rejections = append(s.rejections, x.Provider+": "+x.reason)
		}
	})
	w.Header().Set("Content-Type", "application/json")
	if x.status != 0 {
		w.WriteHeader(x.status)
		_, _ = io.WriteString(w, api.failure(x.status, x.reason))
		return
	}
	_, _ = io.WriteString(w, encode(body))
}

func (x *exchange) allowParameters(names ...string) {
	for name := range x.url.Query() {
		x.refuseIf(!slices.Contains(names, name), "Unknown query parameter %q", name)
	}
}

// page returns the models from the one after the cursor, and the cursor of the next page, or "".
func (x *exchange) page(models []Model, sizeParameter, cursorParameter string) ([]Model, string) {
	query := x.url.Query()
	size, err := strconv.Atoi(cmp.Or(query.Get(sizeParameter), "20"))
	x.refuseIf(err != nil || size < 1 || size > 1000, "%s must be from 1 to 1000", sizeParameter)
	if cursor := query.Get(cursorParameter); cursor != "" {
		i := slices.IndexFunc(models, func(m Model) bool { return m.ID == cursor })
		x.refuseIf(i < 0, "%s is not valid", cursorParameter)
		models = models[i+1:]
	}
	if size = min(max(size, 1), pageSize); len(models) <= size {
		return models, ""
	}
	return models[:size], models[size-1].ID
}

func (x *exchange) listForGemini(all []Model) object {
	x.refuseIf(x.Header.Get("x-goog-api-key") != Key, "API key not valid. Please pass a valid API key.")
	x.allowParameters("pageSize", "pageToken")
	models, next := x.page(all, "pageSize", "pageToken")
	var entries []object
	for _, m := range models {
		methods := []string{"generateContent", "countTokens"}
		if m.Embeds {
			methods = []string{"embedContent"}
		}
		entries = append(entries, object{"name": "models/" + m.ID, "displayName": strings.ToUpper(m.ID), "version": "001",
			"inputTokenLimit": m.Window, "outputTokenLimit": 8192, "supportedGenerationMethods": methods})
	}
	body := object{}
	if entries != nil {
		body["models"] = entries
	}
	if next != "" {
		body["nextPageToken"] = next
	}
	return body
}

func (x *exchange) listForAnthropic(all []Model) object {
	x.authorize(x.bearer(), x.Header.Get("x-api-key"))
	x.refuseIf(!slices.Contains([]string{"2026-10-21", "2023-06-01"}, x.Header.Get("anthropic-version")), "anthropic-version is not valid")
	x.allowParameters("limit", "after_id")
	models, next := x.page(slices.DeleteFunc(slices.Clone(all), func(m Model) bool { return m.Embeds }), "limit", "after_id")
	body := object{"has_more": next != "", "first_id": nil, "last_id": nil}
	entries := []object{}
	for _, m := range models {
		effort := object{"supported": len(m.Levels) > 0}
		for _, level := range []string{"low", "medium", "high", "xhigh", "max"} {
			effort[level] = object{"supported": slices.Contains(m.Levels, level)}
		}
		entries = append(entries, object{"type": "model", "id": m.ID, "display_name": strings.ToUpper(m.ID), "created_at": "2026-01-01T00:00:00Z",
			"lifecycle": "active", "max_input_tokens": m.Window, "max_tokens": x.maxTokens(m.ID), "capabilities": object{"effort": effort}})
		body["first_id"], body["last_id"] = models[0].ID, m.ID
	}
	body["data"] = entries
	return body
}

// maxTokens is a Claude model's limit on a reply, which its list states and its requests must keep to.
func (x *exchange) maxTokens(id string) int {
	if i := slices.IndexFunc(x.models, func(m Model) bool { return m.ID == id && m.MaxOutput > 0 }); i >= 0 {
		return x.models[i].MaxOutput
	} else if strings.Contains(id, "-4-5") {
		return 64000
	}
	return 128000
}

func (x *exchange) listForOpenAI(models []Model) object {
	keyed := x.Header.Get("Authorization") != ""
	if keyed {
		x.authorize(x.bearer())
	}
	x.allowParameters()
	entries := []object{}
	for _, m := range models {
		entry := object{"id": m.ID, "object": "model", "created": 1767225600, "owned_by": "system"}
		if !keyed && m.Window > 0 {
			entry["max_model_len"] = m.Window // as vLLM has it
		}
		entries = append(entries, entry)
	}
	return object{"object": "list", "data": entries}
}
