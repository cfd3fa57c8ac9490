package server

import (
	"cmp"
	"context"
	"time"

	"emend/agent/model"
	"emend/server/config"
)

// windowTime bounds a turn's wait for the list of models, and windowLife is how long that list, or its lack, holds.
const windowTime, windowLife = 2 * time.Second, 10 * time.Minute

// A served list is what one service said of its models, and when.
type served struct {
	at     time.Time
	models []ModelOption
}

// window returns a model's window: the user's figure, the catalogue's, the service's, or else a guess.
func (m *Models) window(settings config.Settings) int {
	info := model.Lookup(settings.Provider, settings.Model)
	// OpenAI's list has no windows.
	if settings.ContextWindow > 0 || info.Known || settings.Provider == "openai" || settings.Provider == "script" {
		return cmp.Or(settings.ContextWindow, info.Window)
	}
	listed := m.recentList(Account{Provider: settings.Provider, BaseURL: settings.BaseURL})
	for _, one := range listed {
		// A server with one model takes any name.
		if !one.Guessed && (one.Model == info.ID || len(listed) == 1 && settings.Provider == "compatible") {
			return one.Window
		}
	}
	return info.Window
}

// An uncatalogued model takes its limit on a reply from the service's list. That is not asked for before a request,
// since opening a model sends nothing.
type uncatalogued struct {
	model.Model
	models  *Models
	account Account
	id      string
}

func (u *uncatalogued) Stream(ctx context.Context, req model.Request, onDelta func(model.Delta)) (model.Reply, error) {
	for _, one := range u.models.recentList(u.account) {
		if one.Model == u.id {
			req.MaxOutput = one.maxOutput
		}
	}
	return u.Model.Stream(ctx, req, onDelta)
}

func (m *Models) recentList(a Account) []ModelOption {
	m.listing.Lock() // the guard and the agent ask at once
	defer m.listing.Unlock()
	key := a.Provider + " " + a.BaseURL
	stored, _ := m.served.Load(key)
	if last, _ := stored.(served); time.Since(last.at) < windowLife {
		return last.models
	}
	ctx, stop := context.WithTimeout(m.service.life, windowTime)
	defer stop()
	models, err := m.Discover(ctx, a)
	if err != nil {
		m.service.logger.Info("no list of models", "error", err)
	}
	m.served.Store(key, served{time.Now(), models})
	return models
}
