package server

import (
	"cmp"
	"fmt"
	"maps"

	"emend/agent"
	"emend/agent/model"
	"emend/agent/model/provider"
	"emend/agent/session"
	"emend/server/config"
)

// A Choice is what a session remembers from turn to turn. A Reasoning of "default" asks for the model's own level.
type Choice struct {
	Mode      string `json:"mode,omitempty"`
	Provider  string `json:"provider,omitempty"`
	Model     string `json:"model,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
}

// A KeyError means that there is no key to call a model with.
type KeyError struct {
	Provider string // "" if none is chosen
}

func (e *KeyError) Error() string {
	if e.Provider == "" {
		return "there is no API key; set GEMINI_API_KEY, ANTHROPIC_API_KEY or OPENAI_API_KEY, or run `emend config set-key PROVIDER`"
	}
	return fmt.Sprintf("there is no API key for %s; set %s, or run `emend config set-key %[1]s`", e.Provider, config.KeyVariables(e.Provider)[0])
}

// choose lays the task's choice over this run's flags, and those over what the session last used.
func (s *Service) choose(p *place, base config.Settings, id string, choice Choice) (config.Settings, error) {
	var last session.Setup
	if id != "" {
		started, err := lastChoice(p.log(id))
		if err != nil {
			return base, err
		}
		last = started
	}
	flagged := func(name string) bool { return base.Source(name) == "this run" }
	if !flagged("mode") {
		choice.Mode = cmp.Or(choice.Mode, last.Mode)
	}
	if choice.Provider == "" && !flagged("provider") && last.Provider != "" && s.usable(base, last.Provider) {
		choice.Provider = last.Provider
	}
	chosen, err := base.For(cmp.Or(choice.Provider, base.Provider, "gemini"))
	if err != nil {
		return base, err
	}
	overrides := config.Overrides{}
	maps.Copy(overrides, s.options.Settings)
	if choice.Provider != "" && chosen.Provider != base.Provider {
		// What the flags said about one provider must not reach another.
		for _, name := range []string{"model", "reasoning", "baseUrl", "guardModel", "contextWindow"} {
			delete(overrides, name)
		}
	}
	if chosen.Provider == last.Provider && choice.Model == "" && (!flagged("model") || chosen.Provider != base.Provider) {
		choice.Model = last.Model
	}
	if chosen.Provider == last.Provider && choice.Model == last.Model && !flagged("reasoning") {
		choice.Reasoning = cmp.Or(choice.Reasoning, last.Reasoning)
	}
	if choice == (Choice{}) {
		return base, nil
	}
	for name, value := range map[string]string{"mode": choice.Mode, "provider": choice.Provider, "model": choice.Model, "reasoning": choice.Reasoning} {
		if value != "" {
			overrides[name] = value
		}
	}
	return config.Load(s.dirs, s.root, overrides)
}

// lastChoice returns the set-up of the session's newest turn.
func lastChoice(log session.Log) (session.Setup, error) {
	started, err := log.Last(session.TurnStarted)
	if started.Setup == nil {
		return session.Setup{}, err
	}
	return *started.Setup, err
}

// usable reports whether the settings hold what it takes to call a provider.
func (s *Service) usable(base config.Settings, name string) bool {
	settings, err := base.For(name)
	switch {
	case err != nil:
		return false
	case name == "script":
		return settings.Script != ""
	case name == "compatible":
		return settings.BaseURL != ""
	}
	return s.keys.Source(name) != ""
}

func setup(settings config.Settings) session.Setup {
	info := model.Lookup(settings.Provider, settings.Model)
	return session.Setup{
		Mode: settings.Mode, Provider: settings.Provider, Model: info.ID, Reasoning: settings.Reasoning,
		Window: cmp.Or(settings.ContextWindow, info.Window), Edits: settings.Edits, Guard: settings.Guard,
	}
}

// engines returns the model that does the work, and the one for side calls.
func (s *Service) engines(settings config.Settings) (main, side agent.Engine, err error) {
	if settings.Provider == "" {
		return main, side, &KeyError{}
	}
	key, err := s.key(settings.Provider)
	if err != nil {
		return main, side, err
	}
	if key == "" && settings.Provider != "script" && settings.Provider != "compatible" {
		return main, side, &KeyError{settings.Provider}
	}
	if main, err = s.engine(settings, key, settings.Model); err != nil || settings.GuardModel == "" {
		return main, main, err
	}
	side, err = s.engine(settings, key, settings.GuardModel)
	return main, side, err
}

// engine keeps each model for the life of the Service, with its connections and its encoded history.
func (s *Service) engine(settings config.Settings, key, id string) (agent.Engine, error) {
	info := model.Lookup(settings.Provider, id)
	c := provider.Config{Provider: settings.Provider, Model: info.ID, BaseURL: settings.BaseURL, Key: key, Script: settings.Script, Idle: settings.ModelTimeout}
	s.mu.Lock()
	defer s.mu.Unlock()
	m, ok := s.models[c]
	if !ok {
		var err error
		if m, err = provider.Open(c); err != nil {
			return agent.Engine{}, err
		}
		s.models[c] = m
	}
	return agent.Engine{Model: m, Reasoning: settings.Reasoning, Quickest: info.Quickest(), Price: model.PriceOf(settings.Provider, info.ID, settings.Prices)}, nil
}

// key loads a key, and has it redacted from then on.
func (s *Service) key(name string) (string, error) {
	key, _, err := s.keys.Get(name)
	if key != "" {
		s.secrets.Add(key)
	}
	return key, err
}

// A ModelOption is one entry of a model picker.
type ModelOption struct {
	Provider string   `json:"provider"`
	Model    string   `json:"model"`
	Levels   []string `json:"levels"` // of reasoning
	Window   int      `json:"window"`
	// Ready means that the provider has a key, or needs none.
	Ready bool `json:"ready"`
}

// Models lists the catalogue's models, and any other that the settings name. It calls no service.
func (s *Service) Models() []ModelOption {
	base := s.Settings()
	options := []ModelOption{}
	for _, name := range []string{"gemini", "anthropic", "openai", "compatible", "script"} {
		ready, infos := s.usable(base, name), model.Catalogue(name)
		if settings, err := base.For(name); err == nil && ready {
			if own := model.Lookup(name, settings.Model); own.ID != "" && !own.Known {
				infos = append([]model.Info{own}, infos...)
			}
		}
		for _, info := range infos {
			options = append(options, ModelOption{name, info.ID, append([]string{}, info.Levels...), info.Window, ready})
		}
	}
	return options
}
