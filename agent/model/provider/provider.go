// Package provider opens the model that the settings name.
package provider

import (
	"fmt"

	"emend/agent/model"
	"emend/agent/model/script"
)

// Config names a model and the way to reach it.
type Config struct {
	Provider, Model string
	BaseURL, Key    string
	Script          string // the file that the script provider replays
}

// Open returns the model. It makes no request.
func Open(c Config) (model.Model, error) {
	if c.Provider != "script" {
		return nil, fmt.Errorf("there is no provider %q", c.Provider)
	}
	m, err := script.Open(c.Script)
	if err != nil {
		return nil, err
	}
	return m, nil
}
