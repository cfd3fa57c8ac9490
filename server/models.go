package server

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"emend/agent"
	"emend/agent/event"
	"emend/agent/guard"
	"emend/agent/model"
	"emend/agent/model/provider"
	"emend/agent/session"
	"emend/server/config"
)

// Models lists the providers' models, and opens them with their keys.
type Models struct {
	service    *Service
	open       sync.Map // of model.Model, by provider.Config
	logins     sync.Map // of *login.Login, by login.Account
	warned     sync.Map // what has been said of withheld settings
	discovered sync.Map // of []provider.Listed, by provider
	served     sync.Map // of served, by provider and address
	listing    sync.Mutex
}

// A Choice is what a session remembers from turn to turn. A Reasoning of "default" asks for the model's own level.
type Choice struct {
	Mode      event.Mode `json:"mode,omitempty"`
	Provider  string     `json:"provider,omitempty"`
	Model     string     `json:"model,omitempty"`
	Reasoning string     `json:"reasoning,omitempty"`
	// Attempts is not remembered, since it multiplies the cost.
	Attempts int `json:"attempts,omitempty"`
}

// A KeyError means that there is no key to call a model with.
type KeyError struct {
	Provider string // "" if none is chosen
}

func (e *KeyError) Error() string {
	if e.Provider == "" {
		return "there is no API key; set GEMINI_API_KEY, ANTHROPIC_API_KEY or OPENAI_API_KEY, or run `emend setup`"
	}
	return fmt.Sprintf("there is no API key for %s; set %s, or run `emend config set-key %[1]s`", e.Provider, config.KeyVariables(e.Provider)[0])
}

// choose lays the task's choice over this run's flags, and those over what the session last used.
func (m *Models) choose(w *openWorkspace, base config.Settings, id string, choice Choice) (config.Settings, error) {
	last, err := lastChoice(w.log(id))
	if err != nil {
		return base, err
	}
	if !base.Overridden("mode") {
		choice.Mode = cmp.Or(choice.Mode, last.Mode)
	}
	if choice.Provider+choice.Model == "" && m.keepsPick(last) && m.usable(base, last.Provider) {
		choice.Provider, choice.Model, choice.Reasoning = last.Provider, last.Model, cmp.Or(choice.Reasoning, last.Reasoning, "default")
	}
	if choice.Provider == "" && !base.Overridden("provider") && last.Provider != "" && m.usable(base, last.Provider) {
		choice.Provider = last.Provider
	}
	chosen, err := base.For(cmp.Or(choice.Provider, base.Provider, "gemini"))
	if err != nil {
		return base, err
	}
	overrides := config.Overrides{}
	maps.Copy(overrides, m.service.options.Settings)
	if choice.Provider != "" && chosen.Provider != base.Provider {
		// What the flags said about one provider must not reach another.
		overrides.DropPerProvider()
	}
	if chosen.Provider == last.Provider && choice.Model == "" && (!base.Overridden("model") || chosen.Provider != base.Provider) {
		choice.Model = last.Model
	}
	if chosen.Provider == last.Provider && choice.Model == last.Model && !base.Overridden("reasoning") {
		choice.Reasoning = cmp.Or(choice.Reasoning, last.Reasoning)
	}
	if choice == (Choice{}) {
		return base, nil
	}
	for name, value := range map[string]string{"mode": string(choice.Mode), "provider": choice.Provider, "model": choice.Model, "reasoning": choice.Reasoning} {
		if value != "" {
			overrides[name] = value
		}
	}
	if choice.Attempts != 0 {
		overrides["attempts"] = strconv.Itoa(choice.Attempts)
	}
	return config.LoadIn(m.service.dirs, m.service.root, m.service.Turns.inForce(), overrides)
}

// staysLocal keeps a session that ran on the user's own server from going to a hosted one that nobody chose for it.
func staysLocal(log session.Log, settings config.Settings) error {
	if settings.Provider == "compatible" || settings.Overridden("provider") {
		return nil
	}
	last, err := lastChoice(log)
	if err == nil && last.Provider == "compatible" {
		err = errors.New("this session ran on a compatible server whose address is not saved; pass --provider compatible --base-url URL, " +
			"or choose another provider, which then gets the whole session")
	}
	return err
}

// lastChoice returns the set-up of the session's newest turn or rewind. A new session, whose id is "", has none.
func lastChoice(log session.Log) (event.Setup, error) {
	last, err := log.Last(event.TurnStarted, event.Rewound)
	if last.Setup == nil {
		return event.Setup{}, err
	}
	if last.Setup.Kind != event.KindReview {
		return *last.Setup, err
	}
	all, err := log.Events(0, event.TurnStarted, event.Rewound)
	return choiceAmong(all), err
}

// choiceAmong passes over reviews if it can, since a second opinion must not hand the conversation to another model.
func choiceAmong(events []event.Event) (setup event.Setup) {
	for _, e := range events {
		if e.Setup.Kind != event.KindReview || setup.Kind == "" || setup.Kind == event.KindReview {
			setup = *e.Setup
		}
	}
	return setup
}

// usable reports whether the settings hold what it takes to call a provider.
func (m *Models) usable(base config.Settings, name string) bool {
	settings, err := base.For(name)
	switch {
	case err != nil:
		return false
	case name == "script":
		return settings.Script != ""
	case name == "compatible":
		return settings.BaseURL != ""
	}
	return !settings.NeedsKey() || m.service.keys.Source(name) != ""
}

func setup(settings config.Settings) event.Setup {
	info := model.Lookup(settings.Provider, settings.Model)
	return event.Setup{
		Mode: event.Mode(settings.Mode), Provider: settings.Provider, Model: info.ID, Reasoning: settings.Reasoning,
		Window: cmp.Or(settings.ContextWindow, info.Window), Edits: event.Edits(settings.Edits), Guard: settings.Guard,
	}
}

// engines returns the model that does the work, and the one for the guard's calls.
func (m *Models) engines(settings config.Settings) (main, side agent.Engine, err error) {
	key, err := m.providerKey(settings)
	if err != nil {
		return main, side, err
	}
	if main, err = m.engine(settings, key); err != nil || settings.Guard == guard.Local {
		return main, main, err
	}
	if side, err = m.guardEngine(settings, key); err != nil {
		// It is not a KeyError, which a front end would answer by setting up the provider that does the work.
		err = fmt.Errorf("the guard's model cannot be used: %s", err.Error())
	}
	return main, side, err
}

// other opens the model that a subagent's definition names, and gives its window. Only the model differs from the
// settings, so a definition cannot choose a provider, an address or a key.
func (m *Models) other(settings config.Settings, name string) (agent.Engine, int, error) {
	id, err := model.Named(settings.Provider, setup(settings).Model, name)
	if err != nil {
		return agent.Engine{}, 0, err
	}
	return m.sized(withModel(settings, id))
}

// withChosen returns the settings for a model that the user names beside their own, as ID or as PROVIDER:ID.
func withChosen(main config.Settings, name string) (config.Settings, error) {
	settings, id, err := main.ForModel(name)
	if err == nil {
		id, err = model.Chosen(settings.Provider, setup(settings).Model, id)
	}
	return withModel(settings, id), err
}

// withModel drops what the settings say of their own model, and does not hold for this one.
func withModel(settings config.Settings, id string) config.Settings {
	if info := model.Lookup(settings.Provider, id); info.ID != setup(settings).Model {
		if !slices.Contains(info.Levels, settings.Reasoning) {
			settings.Reasoning = ""
		}
		if info.Known {
			settings.ContextWindow = 0
		}
	}
	settings.Model = id
	return settings
}

// sized opens the settings' model, and gives its window.
func (m *Models) sized(settings config.Settings) (e agent.Engine, window int, err error) {
	key, err := m.providerKey(settings)
	if err == nil {
		e, err = m.engine(settings, key)
	}
	if err != nil {
		return e, 0, err
	}
	return e, m.window(settings), nil
}

func (m *Models) guardEngine(main config.Settings, mainKey string) (agent.Engine, error) {
	settings, err := main.ForGuard()
	if err != nil {
		return agent.Engine{}, err
	}
	key := ""
	if settings.Route == model.Direct { // the guard's key is the vendor's, and no cloud's
		key, err = m.keyFor(settings, config.GuardKey(settings.Provider))
	}
	switch {
	case err != nil || key != "":
	case settings.Provider == main.Provider:
		key = mainKey
	default:
		key, err = m.providerKey(settings)
	}
	if err != nil {
		return agent.Engine{}, err
	}
	return m.engine(settings, key)
}

// engine keeps each model for the life of the Service, with its connections and its encoded history.
func (m *Models) engine(settings config.Settings, key string) (agent.Engine, error) {
	if err := checkPriced(settings); err != nil {
		return agent.Engine{}, err
	}
	info := model.Lookup(settings.Provider, settings.Model)
	c := m.access(settings, key)
	c.Model, c.Script, c.Idle = info.ID, settings.Script, settings.ModelTimeout
	c.Temperature.Value, c.Temperature.Set = settings.Temperature, settings.Source("temperature") != "default"
	one, ok := m.open.Load(c)
	if !ok {
		opened, err := provider.Open(c)
		if err != nil {
			return agent.Engine{}, err
		}
		if settings.Provider == "anthropic" && settings.Route == model.Direct && !info.Known { // only Claude must be given a limit
			opened = &uncatalogued{opened, m, Account{Provider: settings.Provider, BaseURL: settings.BaseURL}, info.ID}
		}
		one, _ = m.open.LoadOrStore(c, opened)
	}
	e := agent.Engine{Model: one.(model.Model), ID: info.ID, Reasoning: settings.Reasoning, Quickest: info.Quickest(), Price: model.PriceOf(settings.Provider, info.ID, settings.Prices)}
	if settings.ContextWindow == 0 {
		e.Cheap = e.Price.Cheap()
	}
	return e, nil
}
