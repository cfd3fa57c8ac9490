package fakeprovider

import "slices"

// schemaRules are a service's demands beyond an object at the root.
type schemaRules struct {
	plain  bool // one type for every value, and no references
	closed bool // additionalProperties is false on every object
	strict bool // and every property is required
	bounds bool // numbers and lengths may not be bounded
}

func (x *exchange) checkSchema(name string, root object, rules schemaRules) {
	x.refuseIf(root["type"] != "object", "Invalid schema for %s: the root must be of type object", name)
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		x.refuseIf(root.has(keyword), "Invalid schema for %s: %s is not supported at the top level", name, keyword)
	}
	x.checkNode(name, root, rules)
}

func (x *exchange) checkNode(path string, node object, rules schemaRules) {
	bad := func(bad bool, why string) { x.refuseIf(bad, "Invalid schema for %s: %s", path, why) }
	properties := node.object("properties")
	required, _ := node["required"].([]any)
	bad(node["type"] == "array" && node.object("items") == nil, "array schema missing items")
	bad(node.has("required") && required == nil, "required must be an array")
	if rules.plain {
		bad(node.text("type") == "" && !node.has("anyOf"), "the type must be one string")
		for _, keyword := range []string{"$schema", "$ref", "$defs", "definitions", "const", "exclusiveMinimum", "exclusiveMaximum"} {
			bad(node.has(keyword), "Unknown name "+keyword)
		}
		for _, name := range required {
			text, _ := name.(string)
			bad(!properties.has(text), "a required property is not defined")
		}
	}
	if rules.bounds {
		for _, keyword := range []string{"minimum", "maximum", "minLength", "maxLength", "maxItems"} {
			bad(node.has(keyword), keyword+" is not supported")
		}
	}
	bad((rules.closed || rules.strict) && node["type"] == "object" && node["additionalProperties"] != false, "'additionalProperties' is required to be supplied and to be false")
	for name, property := range properties {
		bad(rules.strict && !slices.Contains(required, any(name)), "'required' must include "+name)
		x.checkNode(path+"."+name, asObject(property), rules)
	}
	for _, choice := range node.list("anyOf") {
		x.checkNode(path, choice, rules)
	}
	if items := node.object("items"); items != nil {
		x.checkNode(path+"[]", items, rules)
	}
}
