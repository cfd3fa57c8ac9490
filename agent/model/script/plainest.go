package script

import "encoding/json"

// Plainest returns the least eventful value that fits a schema: the first of an enum, false, 0, "" or [].
func Plainest(raw json.RawMessage) json.RawMessage {
	var root map[string]any
	if json.Unmarshal(raw, &root) != nil {
		return json.RawMessage("{}")
	}
	out, _ := json.Marshal(plainest(root)) // it was decoded from JSON
	return out
}

func plainest(node map[string]any) any {
	if values, _ := node["enum"].([]any); len(values) > 0 {
		return values[0]
	}
	if choices, _ := node["anyOf"].([]any); len(choices) > 0 {
		first, _ := choices[0].(map[string]any)
		return plainest(first)
	}
	kind := node["type"]
	if kinds, _ := kind.([]any); len(kinds) > 0 {
		kind = kinds[0]
	}
	switch kind {
	case "string":
		return ""
	case "boolean":
		return false
	case "integer", "number":
		least, _ := node["minimum"].(float64)
		return least
	case "array":
		return []any{}
	case "null":
		return nil
	}
	object := map[string]any{}
	properties, _ := node["properties"].(map[string]any)
	for name, p := range properties {
		property, _ := p.(map[string]any)
		object[name] = plainest(property)
	}
	return object
}
