package model

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestTheCatalogueIsSound(t *testing.T) {
	for _, provider := range Providers() {
		if unknown := Lookup(provider, "new"); unknown.Known || unknown.Price != nil || unknown.Window == 0 || unknown.MaxOutput == 0 {
			t.Errorf("%s: an unknown model is %+v", provider, unknown)
		}
		if len(Catalogue(provider)) > 0 && !Lookup(provider, "").Known {
			t.Errorf("%s: the default is not listed", provider)
		}
		for _, m := range Catalogue(provider) {
			if m.Window <= m.MaxOutput || m.MaxOutput == 0 || m.Price == nil || m.Price.Check() != nil || CheckReasoning(provider, m.ID, m.Advised) != nil {
				t.Errorf("%+v", m)
			}
			for _, level := range m.Levels {
				if _, ok := m.Budgets[level]; !slices.Contains(Levels(), level) || m.Budgets != nil && !ok {
					t.Errorf("%s: level %s", m.ID, level)
				}
			}
		}
	}
}

func TestLookupFindsOtherSpellings(t *testing.T) {
	for _, c := range []struct {
		provider, id string
		window       int
		priced       bool
	}{
		{"anthropic", "claude-haiku-4-5-20251001", 200000, true},
		{"openai", "gpt-6-sol-2026-09-22", 922000, true},
		{"gemini", "models/gemini-3.8-flash", 1048576, true},
		{"compatible", "anthropic/claude-sonnet-5.5", 1000000, false},
		{"compatible", "qwen3:8b", 32768, false},
	} {
		if got := Lookup(c.provider, c.id); got.ID != c.id || got.Window != c.window || (got.Price != nil) != c.priced {
			t.Errorf("%s: got %+v", c.id, got)
		}
	}
}

func TestCheckReasoning(t *testing.T) {
	if CheckReasoning("gemini", "gemini-4-neon", "minimal") == nil || CheckReasoning("gemini", "new", "hard") == nil {
		t.Error("a bad level was accepted")
	}
	if CheckReasoning("gemini", "gemini-4-neon", "xhigh") != nil || CheckReasoning("compatible", "new", "max") != nil {
		t.Error("a good level was refused")
	}
}

func TestCost(t *testing.T) {
	own := map[string]Price{"local": {Input: 1, Output: 2}, "openai/gpt-6-sol": {}}
	for _, c := range []struct {
		provider, id string
		usage        Usage
		want         float64
	}{
		{"anthropic", "claude-sonnet-5-5", Usage{Input: 1e6, CacheRead: 5e5, CacheWrite: 2e5, Output: 1e5, Reasoning: 5e4}, 0.6 + 0.05 + 0.5 + 1},
		{"anthropic", "claude-haiku-5-5", Usage{Input: 100000}, 0.01},
		{"anthropic", "claude-haiku-5-5", Usage{Input: 200000}, 0.1},
		{"anthropic", "claude-mythos-5-2", Usage{Input: 2e6, CacheRead: 1e6, Output: 1e6}, 8 + 0.2 + 40},
		{"anthropic", "claude-mythos-5-1", Usage{Input: 2e6, CacheRead: 1e6, Output: 1e6}, 10 + 0.25 + 50},
		{"openai", "gpt-5.5-2026-04-23", Usage{Input: 1e6, Output: 1e5}, 10 + 4.5},
		{"openai", "gpt-5.4", Usage{Input: 2e5, Output: 1e5}, 0.5 + 1.5},
		{"openai", "gpt-5.1", Usage{Input: 2e5, CacheRead: 1e5, Output: 1e5}, 0.125 + 0.0125 + 1},
		{"compatible", "local", Usage{Input: 1e6, CacheRead: 5e5, Output: 1e6}, 3},
		{"openai", "gpt-6-sol", Usage{Input: 1e6}, 0},
	} {
		if got := PriceOf(c.provider, c.id, own).Cost(c.usage); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", c.id, got, c.want)
		}
	}
	if (Price{Input: -1}).Check() == nil || (Price{Above: 10}).Check() == nil {
		t.Error("a senseless price was accepted")
	}
}

func TestOnlyASteepRiseIsWorthCompacting(t *testing.T) {
	rise := func(long Price) *Price {
		return &Price{Input: 2, Output: 10, CacheRead: 0.2, Above: 50000, Long: &long}
	}
	for i, c := range []struct {
		price *Price
		want  int
	}{
		{PriceOf("openai", "gpt-6.2-sol", nil), 272000}, {PriceOf("anthropic", "claude-haiku-5-5", nil), 100000},
		{PriceOf("gemini", "gemini-3.1-pro-preview", nil), 200000}, {PriceOf("anthropic", "", nil), 0}, {nil, 0},
		{rise(Price{Input: 2.2, Output: 11, CacheRead: 0.22}), 0}, {rise(Price{}), 0}, {rise(Price{Input: 2, Output: 10}), 50000},
		{&Price{Above: 50000, Long: &Price{}}, 0},
	} {
		if got := c.price.Cheap(); got != c.want {
			t.Errorf("case %d: got %d, want %d", i, got, c.want)
		}
	}
}

func TestAnAnnouncedPriceStartsOnItsDay(t *testing.T) {
	for day, want := range map[string]float64{"2026-12-31": 0.75, "2027-01-01": 1.5} {
		now, _ := time.Parse(time.DateOnly, day)
		models := readCatalogue(now)["gemini"].Models
		flash := models[slices.IndexFunc(models, func(m Info) bool { return m.ID == "gemini-3.8-flash" })]
		if flash.Price.Input != want {
			t.Errorf("%s: got %v, want %v", day, flash.Price.Input, want)
		}
	}
}
