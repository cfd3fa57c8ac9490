package server

import (
	"fmt"

	"emend/agent"
	"emend/agent/attempt"
	"emend/server/config"
)

// fallback returns what takes over from the model that does the work, or nil if the user has named none.
func (m *Models) fallback(main config.Settings, from agent.Engine) *attempt.Fallback {
	if main.FallbackModel == "" {
		return nil
	}
	return &attempt.Fallback{Name: main.FallbackModel, From: from, Open: func() (agent.Engine, int, error) {
		settings, err := withChosen(main, main.FallbackModel)
		if err != nil {
			return agent.Engine{}, 0, err
		}
		return m.sized(settings)
	}}
}

// checkFallbackPriced refuses at the start what would otherwise show only in an outage. It looks for no key.
func checkFallbackPriced(main config.Settings) error {
	if settings, err := withChosen(main, main.FallbackModel); err == nil && main.FallbackModel != "" {
		if err := checkPriced(settings); err != nil {
			return fmt.Errorf("the fallback model %s cannot be used: %w", main.FallbackModel, err)
		}
	}
	return nil
}

// checkFallback says nothing where the user has named none. A turn finds out only when it needs that model.
func (d *Doctor) checkFallback() []Finding {
	f := d.service.Models.fallback(d.service.Settings(), agent.Engine{})
	if f == nil {
		return nil
	}
	if _, _, err := f.Open(); err != nil {
		return []Finding{finding("fallback", "warn", f.Name+" cannot take over: "+err.Error(), "correct that, or run `emend config unset fallbackModel`")}
	}
	return []Finding{finding("fallback", "ok", f.Name+" (not tried on the service)", "")}
}
