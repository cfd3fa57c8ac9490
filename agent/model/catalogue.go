package model

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"emend/workspace/text"
)

// Info is what is known of a model. Its slices, map and price are shared: do not change them.
type Info struct {
	ID        string `json:"id"`
	Window    int    `json:"window"` // tokens
	MaxOutput int    `json:"maxOutput"`
	// Levels are the reasoning levels that the model takes, or nil when only its service can tell.
	Levels []string `json:"levels,omitempty"`
	// NoReasoning marks a model that does not reason, and refuses to be asked for it.
	NoReasoning bool `json:"noReasoning,omitempty"`
	// Advised is the level that its vendor advises for coding, where that is below the service's default.
	Advised string `json:"advised,omitempty"`
	// Budgets turns a level into thinking tokens, for the older models that take no level.
	Budgets map[string]int `json:"budgets,omitempty"`
	Price   *Price         `json:"price,omitempty"`
	// Known is false for a model outside the catalogue, whose limits are a guess.
	Known bool `json:"known"`
}

type listing struct {
	Default string
	Unknown Info
	Models  []Info
}

//go:embed catalogue.json
var catalogueJSON []byte

var catalogue = sync.OnceValue(func() map[string]listing {
	return readCatalogue(time.Now())
})

func readCatalogue(now time.Time) map[string]listing {
	var file map[string]struct {
		Default string
		Unknown Info
		Models  []struct {
			Info
			From     time.Time // when NewPrice starts
			NewPrice *Price
		}
	}
	if err := json.Unmarshal(catalogueJSON, &file); err != nil {
		panic("catalogue.json: " + err.Error())
	}
	all := map[string]listing{}
	for provider, entry := range file {
		l := listing{Default: entry.Default, Unknown: entry.Unknown}
		for _, m := range entry.Models {
			m.Known = true
			if m.NewPrice != nil && !now.Before(m.From) {
				m.Price = m.NewPrice
			}
			l.Models = append(l.Models, m.Info)
		}
		all[provider] = l
	}
	return all
}

var snapshotDate = text.Pattern(`-\d{4}-?\d\d-?\d\d$`)

var openAIModel = text.Pattern(`(^|[/.])(gpt-(4\.1|[5-9]|oss)|codex|o[34](-|$))`)

// WritesPatches reports whether a model is one of OpenAI's that were trained to edit with apply_patch, whoever serves it.
func WritesPatches(id string) bool { return openAIModel().MatchString(strings.ToLower(id)) }

// Providers returns the providers' names.
func Providers() []string { return append(Services(), "script") }

// Services returns the names of the providers that call a server.
func Services() []string { return []string{"gemini", "anthropic", "openai", "compatible"} }

// Levels returns every reasoning level, from the least thinking to the most.
func Levels() []string { return []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"} }

// Default returns a provider's default model, or "" if it has none.
func Default(provider string) string { return catalogue()[provider].Default }

// Catalogue returns a provider's known models.
func Catalogue(provider string) []Info { return slices.Clone(catalogue()[provider].Models) }

// Lookup describes a model, or the provider's default one if id is empty. Any id gets a usable answer.
func Lookup(provider, id string) Info {
	id = cmp.Or(id, Default(provider))
	info, ok := find(provider, strings.TrimPrefix(id, "models/"))
	if !ok {
		info = catalogue()[provider].Unknown
	}
	if vendor, name, routed := strings.Cut(id, "/"); routed && provider == "compatible" {
		// A router's "vendor/model" has the vendor's limits, but the router's own prices and levels.
		switch vendor {
		case "google":
			vendor = "gemini"
		case "anthropic":
			name = strings.ReplaceAll(name, ".", "-")
		}
		if origin, ok := find(vendor, name); ok {
			info.Window, info.MaxOutput = origin.Window, origin.MaxOutput
		}
	}
	info.ID = id
	return info
}

func find(provider, id string) (Info, bool) {
	models := catalogue()[provider].Models
	named := func(m Info) bool { return m.ID == id }
	i := slices.IndexFunc(models, named)
	if i < 0 && len(models) > 0 {
		id = snapshotDate().ReplaceAllString(cloudMarks().ReplaceAllString(id, ""), "")
		i = slices.IndexFunc(models, named)
	}
	if i < 0 {
		return Info{}, false
	}
	return models[i], true
}

// CheckReasoning refuses a level that the model is known not to take. The empty level is the model's default.
func CheckReasoning(provider, id, level string) error {
	if level == "" {
		return nil
	}
	info := Lookup(provider, id)
	if info.Levels == nil {
		if !slices.Contains(Levels(), level) {
			return fmt.Errorf("%q is not a reasoning level; use one of %s", level, strings.Join(Levels(), ", "))
		}
	} else if !slices.Contains(info.Levels, level) {
		return fmt.Errorf("%s has no reasoning level %q; use one of %s", info.ID, level, strings.Join(info.Levels, ", "))
	}
	return nil
}

// Quickest returns the level for short side calls: the least thinking that the model is sure to take, or "".
func (i Info) Quickest() string {
	switch {
	case len(i.Levels) > 0:
		return i.Levels[0]
	case i.Known && !i.NoReasoning:
		return "low"
	}
	return ""
}
