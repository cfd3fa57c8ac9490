package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"emend/server"
	"emend/server/config"
)

// setUp takes a newcomer to a model that can answer. The provider is "" unless one is already chosen.
func (a *app) setUp(ctx context.Context, s *server.Service, provider string) error {
	chosen := provider != ""
	if !chosen {
		a.Say("Emend needs a model. To see it work without one, run `emend demo`.")
		key, err := a.Key(ctx, "  1  Gemini\n  2  Anthropic\n  3  OpenAI\n  4  A compatible server (Ollama, llama.cpp, vLLM, OpenRouter)\n"+a.Err.Bold("Which provider?")+" [1-4]", "1234")
		if err != nil {
			return err
		}
		provider = []string{"gemini", "anthropic", "openai", "compatible"}[key-'1']
	}
	if provider == "compatible" {
		if err := a.askServer(ctx, s); err != nil {
			return err
		}
	} else if saved, err := a.askKey(ctx, s, provider, "Your "+provider+" API key (hidden):"); err != nil {
		return err
	} else if !saved {
		return &server.KeyError{Provider: provider}
	}
	if !chosen {
		if err := config.Set(s.Dirs(), "", "provider", provider); err != nil {
			return err
		}
	}
	return a.offerWebKeys(ctx, s)
}

func (a *app) askServer(ctx context.Context, s *server.Service) error {
	for _, q := range [][2]string{{"baseUrl", "Its base URL, such as http://localhost:11434/v1:"}, {"model", "The model's name:"}} {
		for {
			value, err := a.Line(ctx, q[1])
			if err != nil {
				return err
			}
			if err = config.Set(s.Dirs(), "", "compatible."+q[0], value); err == nil {
				break
			}
			a.Warn(err.Error())
		}
	}
	_, err := a.askKey(ctx, s, "compatible", "Its API key (hidden; Enter for none):")
	return err
}

// askKey saves the key that the user types, if they type one.
func (a *app) askKey(ctx context.Context, s *server.Service, name, prompt string) (saved bool, err error) {
	key, err := a.Secret(ctx, prompt)
	if err != nil || key == "" {
		return false, err
	}
	place, err := s.Keys().Set(name, key)
	if err == nil {
		a.Sayf("Saved in the %s.", place)
	}
	return err == nil, err
}

// offerWebKeys asks for the two optional keys, once in the life of an installation.
func (a *app) offerWebKeys(ctx context.Context, s *server.Service) error {
	marker := filepath.Join(s.Dirs().State, "offered-web-keys")
	if _, err := os.Stat(marker); err == nil {
		return nil
	}
	if err := errors.Join(os.MkdirAll(s.Dirs().State, 0o700), os.WriteFile(marker, nil, 0o600)); err != nil {
		return err
	}
	for _, k := range [][2]string{{"tavily", "Tavily, for better web search"}, {"brightdata", "Bright Data, for LinkedIn profiles"}} {
		if s.Keys().Source(k[0]) != "" {
			continue
		}
		if _, err := a.askKey(ctx, s, k[0], fmt.Sprintf("Optional key for %s (Enter to skip):", k[1])); err != nil {
			return err
		}
	}
	return nil
}

// keyless reports whether no provider is chosen, or one that needs a key and has none.
func keyless(settings config.Settings, keys *config.Keys) bool {
	return settings.Provider != "compatible" && settings.Provider != "script" && keys.Source(settings.Provider) == ""
}
