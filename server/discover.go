package server

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"emend/agent/model"
	"emend/agent/model/provider"
	"emend/server/config"
)

// listingTime bounds the wait for a service's list of models, and pickerTime how much of it an editor sits through.
const listingTime, pickerTime = 10 * time.Second, time.Second

// A ModelOption is one entry of a model picker.
type ModelOption struct {
	Provider string   `json:"provider"`
	Model    string   `json:"model"`
	Levels   []string `json:"levels"` // of reasoning
	Window   int      `json:"window"`
	// Guessed means that neither the catalogue nor the service gave the window.
	Guessed bool         `json:"guessed,omitempty"`
	Price   *model.Price `json:"price,omitempty"`
	// Ready means that the provider has a key, or needs none.
	Ready bool `json:"ready"`

	maxOutput int
}

// ServedWindow is the window to save when the model is chosen, or 0 if the catalogue or a guess does as well.
func (m ModelOption) ServedWindow() int {
	if m.Provider != "compatible" || m.Guessed {
		return 0
	}
	return m.Window
}

// List lists each provider's models: those that Discover last found, or else the catalogue's, and any other that the
// settings name. It calls no service.
func (m *Models) List() []ModelOption {
	base := m.service.Settings()
	options := []ModelOption{}
	for _, name := range model.Providers() {
		found, _ := m.discovered.Load(name)
		models, discovered := found.([]provider.Listed)
		if !discovered {
			for _, info := range model.Catalogue(name) {
				models = append(models, provider.Listed{Info: info, Sized: true})
			}
		}
		ready := m.usable(base, name)
		if settings, err := base.For(name); err == nil && ready {
			own := model.Lookup(name, settings.Model)
			if own.ID != "" && !slices.ContainsFunc(models, func(one provider.Listed) bool { return one.ID == own.ID }) {
				own.Window = cmp.Or(settings.ContextWindow, own.Window)
				models = append([]provider.Listed{{Info: own, Sized: own.Known || settings.ContextWindow > 0}}, models...)
			}
		}
		options = append(options, modelOptions(base, name, ready, models)...)
	}
	return options
}

func modelOptions(settings config.Settings, name string, ready bool, models []provider.Listed) []ModelOption {
	options := []ModelOption{}
	for _, m := range models {
		options = append(options, ModelOption{
			Provider: name, Model: m.ID, Levels: append([]string{}, m.Levels...), Window: m.Window, Guessed: !m.Sized,
			Price: model.PriceOf(name, m.ID, settings.Prices), Ready: ready, maxOutput: m.MaxOutput,
		})
	}
	return options
}

// An Account is a way to a provider's service. An empty BaseURL or Key takes the user's own.
type Account struct {
	Provider, BaseURL, Key string
	// Keyless sends no key at all, as to a server that the user's own is not for.
	Keyless bool
	// Way overrides the route, and the settings that go with one.
	Way config.Overrides
}

// Discover asks a provider's service for its models, which Models lists from then on. It needs no trust. The errors
// that a front end can act on are *KeyError, *login.Error, model.ErrKeyRefused and provider.ErrNoList.
func (m *Models) Discover(ctx context.Context, a Account) ([]ModelOption, error) {
	settings, err := m.service.reload()
	if err == nil {
		settings, err = settings.For(a.Provider)
	}
	if way := (config.Overrides{"baseUrl": a.BaseURL}); err == nil {
		maps.Copy(way, a.Way)
		settings, err = settings.With(way)
	}
	if err == nil && a.Key == "" && !a.Keyless {
		a.Key, err = m.providerKey(settings)
	}
	if err != nil {
		return nil, err
	}
	access := m.access(settings, a.Key)
	if _, err := provider.LogIn(ctx, access); err != nil { // which has a time limit of its own
		return nil, err
	}
	ctx, stop := context.WithTimeout(ctx, listingTime)
	defer stop()
	models, err := provider.List(ctx, access)
	if err != nil {
		return nil, err
	}
	m.discovered.Store(settings.Provider, models)
	return modelOptions(settings, settings.Provider, true, models), nil
}

// DiscoverCompatible has Models list a compatible server's models, of which the catalogue has none. It waits only
// briefly: a slow server's list is there for the next picker, and one that is down keeps its last.
func (m *Models) DiscoverCompatible(ctx context.Context) {
	if !m.usable(m.service.Settings(), "compatible") {
		return
	}
	ctx, stop := context.WithTimeout(ctx, pickerTime)
	go func() {
		defer stop()
		if _, err := m.Discover(m.service.life, Account{Provider: "compatible"}); err != nil {
			m.service.logger.Info("no list of models", "error", err)
		}
	}()
	<-ctx.Done()
}
