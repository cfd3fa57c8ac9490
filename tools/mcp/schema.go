package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxSchemaBytes = 100_000
	maxSchemaNodes = 3000
)

type object = map[string]any

var argumentName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`) })

// portable rewrites a tool's input schema into the part of JSON Schema that every provider takes. What cannot be
// kept is loosened, since the server checks its own arguments. An error completes the sentence "its schema …".
func portable(input any) (json.RawMessage, error) {
	root, ok := input.(object)
	if !ok && input != nil {
		return nil, errors.New("is not an object")
	}
	r := rewriter{root: root}
	schema := r.rewrite(root, nil, "object")
	switch {
	case r.err != nil:
		return nil, r.err
	case schema["anyOf"] != nil && schema["properties"] == nil:
		return nil, errors.New("has alternatives at its root, which providers refuse")
	case schema["type"] != "object":
		return nil, errors.New("does not describe an object")
	}
	delete(schema, "anyOf")
	delete(schema, "enum")
	if schema["properties"] == nil {
		schema["properties"] = object{}
	}
	for name := range schema["properties"].(object) {
		if !argumentName().MatchString(name) {
			return nil, fmt.Errorf("has an argument named %q, which providers refuse", name)
		}
	}
	data, err := json.Marshal(schema)
	if err == nil && len(data) > maxSchemaBytes {
		return nil, errors.New("is too large")
	}
	var parsed jsonschema.Schema
	if err == nil {
		err = json.Unmarshal(data, &parsed)
	}
	if err == nil {
		_, err = parsed.Resolve(nil)
	}
	if err != nil {
		return nil, fmt.Errorf("is not valid: %w", err)
	}
	return data, nil
}

type rewriter struct {
	root  object
	nodes int
	err   error
}

// rewrite returns a new schema for node. open lists the references being inlined around it, and assumed is the
// type of a node that gives no hint of one.
func (r *rewriter) rewrite(node any, open []string, assumed string) object {
	in, open := r.flatten(node, open)
	out := object{}
	if r.err != nil {
		return out
	}
	for key, value := range in {
		if keep(key, value) {
			out[key] = value
		}
	}
	if value, ok := in["const"]; ok {
		out["enum"] = []any{value}
	}
	// What is inlined for one child must not look recursive to its siblings.
	child := func(node any, assumed string) object { return r.rewrite(node, slices.Clip(open), assumed) }
	if properties, ok := in["properties"].(object); ok {
		rewritten := object{}
		for name, property := range properties {
			if property != false {
				rewritten[name] = child(property, "")
			}
		}
		out["properties"] = rewritten
		var required []string
		for _, name := range list(in["required"]) {
			if name, ok := name.(string); ok && rewritten[name] != nil && !slices.Contains(required, name) {
				required = append(required, name)
			}
		}
		if required != nil {
			out["required"] = required
		}
	}
	if extra, ok := in["additionalProperties"].(object); ok && len(extra) > 0 {
		out["additionalProperties"] = child(extra, "")
	} else if in["additionalProperties"] == false && in["patternProperties"] == nil {
		out["additionalProperties"] = false
	}

	types := typesOf(in, out)
	alternatives := slices.Concat(list(in["anyOf"]), list(in["oneOf"]))
	if len(types) == 0 && len(alternatives) == 0 && assumed != "" {
		types = []string{assumed}
	}
	if len(types) == 1 {
		out["type"] = types[0]
		if types[0] == "array" {
			items := in["items"]
			if tuple := slices.Concat(list(in["prefixItems"]), list(items)); len(tuple) > 0 {
				items = object{"anyOf": tuple}
			}
			out["items"] = child(items, "")
		}
		if len(alternatives) > 0 && out["properties"] == nil {
			out["anyOf"] = each(alternatives, func(a any) any { return child(a, types[0]) })
		}
		return out
	}
	if len(alternatives) == 0 {
		alternatives = byType(in, types)
	}
	choice := object{"anyOf": each(alternatives, func(a any) any { return child(a, "") })}
	if description, ok := out["description"]; ok {
		choice["description"] = description
	}
	return choice
}

// byType spells a node of several types, or of any, as one alternative for each.
func byType(in object, types []string) []any {
	if len(types) == 0 {
		scalars := []any{object{"type": "string"}, object{"type": "number"}, object{"type": "boolean"}, object{"type": "object"}}
		return append(scalars, object{"type": "array", "items": object{"anyOf": slices.Clone(scalars)}})
	}
	return each(types, func(name string) any {
		one := maps.Clone(in)
		one["type"] = name
		delete(one, "description")
		if name == "null" {
			return object{"type": name}
		}
		return one
	})
}

// flatten merges a node with what its $ref and allOf point to. A reference to itself ends in a plain object.
func (r *rewriter) flatten(node any, open []string) (object, []string) {
	if r.nodes++; r.nodes > maxSchemaNodes {
		r.err = errors.New("is too large once its references are filled in")
	}
	own, _ := node.(object)
	if r.err != nil || own["$ref"] == nil && own["allOf"] == nil {
		return own, open
	}
	parts := slices.Clone(list(own["allOf"]))
	if ref, ok := own["$ref"].(string); ok && (ref == "#" || slices.Contains(open, ref)) {
		parts = append(parts, object{"type": "object"})
	} else if ok {
		parts, open = append(parts, r.lookUp(ref)), append(slices.Clip(open), ref)
	}
	merged, inside := object{}, slices.Clip(open)
	for _, part := range parts {
		flat, opened := r.flatten(part, open)
		merge(merged, flat)
		inside = append(inside, opened[len(open):]...)
	}
	merge(merged, own)
	delete(merged, "$ref")
	delete(merged, "allOf")
	return merged, inside
}

func merge(into, from object) {
	for key, value := range from {
		if more, ok := value.(object); ok && key == "properties" {
			both := object{}
			earlier, _ := into[key].(object)
			maps.Copy(both, earlier)
			maps.Copy(both, more)
			value = both
		} else if key == "required" {
			value = slices.Concat(list(into[key]), list(value))
		}
		into[key] = value
	}
}

func (r *rewriter) lookUp(ref string) any {
	var at any
	if pointer, err := url.PathUnescape(ref); err == nil && strings.HasPrefix(pointer, "#/") {
		at = r.root
		for step := range strings.SplitSeq(pointer[2:], "/") {
			var index int
			if parent, ok := at.(object); ok {
				at = parent[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
			} else if _, err := fmt.Sscan(step, &index); err == nil && index >= 0 && index < len(list(at)) {
				at = list(at)[index]
			} else {
				at = nil
			}
		}
	}
	if at == nil {
		r.err = fmt.Errorf("refers to %.200q, which is not in it", ref)
	}
	return at
}

// keep reports whether a keyword with no schema inside it can be copied as it is.
func keep(key string, value any) bool {
	switch v := value.(type) {
	case string:
		if key == "pattern" {
			_, err := regexp.Compile(v) // JavaScript's look-ahead cannot be checked here
			return err == nil
		}
		return key == "description" || key == "format" || key == "default"
	case float64:
		counts := []string{"minLength", "maxLength", "minItems", "maxItems"}
		return slices.Contains(counts, key) && v == float64(int32(v)) ||
			slices.Contains([]string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "default"}, key)
	case []any:
		return key == "enum" && len(v) > 0 || key == "default"
	}
	return key == "default" && value != nil
}

// typesOf returns the types that a node names or, if none, that its other keywords imply.
func typesOf(in, out object) []string {
	var types []string
	add := func(name any) {
		known := []any{"string", "number", "integer", "boolean", "object", "array", "null"}
		if s, ok := name.(string); ok && slices.Contains(known, any(strings.ToLower(s))) && !slices.Contains(types, strings.ToLower(s)) {
			types = append(types, strings.ToLower(s))
		}
	}
	for _, name := range append(slices.Clip(list(in["type"])), in["type"]) {
		add(name)
	}
	switch {
	case len(types) > 0:
	case in["properties"] != nil:
		add("object")
	case in["items"] != nil:
		add("array")
	default:
		for _, value := range list(out["enum"]) {
			add(map[string]string{"string": "string", "float64": "number", "bool": "boolean", "<nil>": "null"}[fmt.Sprintf("%T", value)])
		}
	}
	return types
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}

func each[T any](items []T, f func(T) any) []any {
	out := make([]any, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}
