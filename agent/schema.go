package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"emend/agent/model"
	"emend/tools"
	"emend/workspace/text"
)

// schemas checks arguments, and resolves each tool's schema on its first call.
type schemas struct{ resolved sync.Map }

// check returns the call's arguments if they fit the tool's schema.
func (s *schemas) check(tool tools.Tool, c model.Call) (json.RawMessage, error) {
	var args map[string]any
	if c.Invalid != "" || json.Unmarshal(c.Args, &args) != nil {
		return nil, fmt.Errorf("the arguments of %s are not a JSON object: %s. Send the call again with valid JSON", tool.Name, text.Clip(c.Invalid, 200))
	}
	schema, err := s.of(tool)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be called, because its schema is invalid: %w", tool.Name, err)
	}
	if err = schema.Validate(args); err == nil {
		return c.Args, nil
	}
	// Many models send null for an optional argument that they mean to leave out.
	maps.DeleteFunc(args, func(name string, v any) bool { return v == nil && !slices.Contains(schema.Schema().Required, name) })
	if err = schema.Validate(args); err != nil {
		return nil, fmt.Errorf("the arguments do not fit %s: %s. Its schema is %s", tool.Name, text.Clip(err.Error(), 400), text.Clip(string(tool.Schema), 1500))
	}
	return json.Marshal(args)
}

func (s *schemas) of(tool tools.Tool) (*jsonschema.Resolved, error) {
	if known, ok := s.resolved.Load(tool.Name); ok {
		return known.(*jsonschema.Resolved), nil
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(tool.Schema, &schema); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(nil)
	if err == nil {
		s.resolved.Store(tool.Name, resolved)
	}
	return resolved, err
}
