package mcp_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"emend/tools/mcp"
)

// awkward maps a name to the schema of a property v, then a value that must still fit it and one that must not.
var awkward = map[string][3]string{
	"typeless":     {`{"description":"anything"}`, `{"a":[1]}`, ``},
	"unknown_type": {`{"type":"any"}`, `1`, ``},
	"true":         {`true`, `[1,"a"]`, ``},
	"nullable":     {`{"type":["string","null"],"minLength":2}`, `null`, `"a"`},
	"optional":     {`{"anyOf":[{"type":"integer"},{"type":"null"}],"default":null}`, `7`, `"7"`},
	"enum":         {`{"enum":["a","b"]}`, `"a"`, `"c"`},
	"const":        {`{"const":3}`, `3`, `4`},
	"bare_array":   {`{"type":"array"}`, `[1,"a",{}]`, `1`},
	"tuple":        {`{"type":"array","items":[{"type":"string"},{"type":"number"}]}`, `["a",1]`, `"a"`},
	"lookahead":    {`{"type":"string","pattern":"^(?!x)"}`, `"a"`, `1`},
	"draft4":       {`{"type":"number","minimum":0,"exclusiveMinimum":true,"required":true}`, `1`, `-1`},
	"one_of":       {`{"oneOf":[{"type":"string"},{"$ref":"#/$defs/point"}]}`, `{"x":1}`, `{}`},
	"all_of":       {`{"allOf":[{"$ref":"#/$defs/point"},{"properties":{"y":{"$ref":"#/properties/v/allOf/1/properties/z"},"z":{"type":"string"}}}]}`, `{"x":1,"y":"a"}`, `{"x":1,"y":2}`},
	"recursive":    {`{"$ref":"#/$defs/tree"}`, `{"children":[{"children":[]}]}`, `{"children":[1]}`},
	"keyword_arg":  {`{"type":"object","properties":{"$ref":{"type":"string"},"type":{"type":"string"}},"required":["type","absent"]}`, `{"type":"a","absent":1}`, `{}`},
	"map":          {`{"type":"object","additionalProperties":{"type":"integer"}}`, `{"a":1}`, `{"a":"b"}`},
}

func awkwardServer() mcp.Config {
	var tools []string
	for name, c := range awkward {
		tools = append(tools, fmt.Sprintf(`{"name":%q,"inputSchema":{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"v":%s},"$defs":%s}}`, name, c[0],
			`{"point":{"type":"object","properties":{"x":{"type":"number"}},"required":["x"]},"tree":{"type":"object","properties":{"children":{"items":{"$ref":"#/$defs/tree"}}}}}`))
	}
	return listing("s", tools...)
}

func TestAwkwardSchemasAreAdapted(t *testing.T) {
	r := start(t, mcp.Options{}, awkwardServer())
	tools := r.Tools(t.Context())
	if len(tools) != len(awkward) {
		t.Errorf("kept %d of %d: %s", len(tools), len(awkward), r.warned())
	}
	for _, tool := range tools {
		var schema jsonschema.Schema
		if err := json.Unmarshal(tool.Schema, &schema); err != nil {
			t.Fatal(err)
		}
		resolved, err := schema.Resolve(nil)
		if err != nil {
			t.Fatal(err)
		}
		c := awkward[strings.TrimPrefix(tool.Name, "mcp__s__")]
		for i, value := range c[1:] {
			var args any
			if json.Unmarshal([]byte(`{"v":`+value+`}`), &args) == nil && (resolved.Validate(args) == nil) != (i == 0) {
				t.Errorf("%s judges %s wrongly: %s", tool.Name, value, tool.Schema)
			}
		}
	}
}

func TestAnUnusableSchemaCostsOnlyItsTool(t *testing.T) {
	doubling := `"d20":{"type":"string"}`
	for i := range 20 {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	unusable := map[string][2]string{
		"string":   {`{"type":"string"}`, "does not describe an object"},
		"list":     {`[]`, "is not an object"},
		"remote":   {`{"properties":{"a":{"$ref":"other.json"}}}`, `refers to "other.json"`},
		"brackets": {`{"properties":{"ids[]":{"type":"string"}}}`, `has an argument named "ids[]"`},
		"doubling": {`{"$ref":"#/$defs/d0","$defs":{` + doubling + `}}`, "has references"},
		"circle":   {`{"properties":{"a":{"anyOf":[{"$ref":"#/properties/a"}]}}}`, "has references that go round"},
		"invalid":  {`{"properties":{"a":{"minimum":"one"}}}`, "is not valid"},
	}
	tools := []string{`{"name":"no_schema"}`, `{"name":"plain","inputSchema":{"type":"object"}}`}
	for name, c := range unusable {
		tools = append(tools, fmt.Sprintf(`{"name":%q,"inputSchema":%s}`, name, c[0]))
	}
	r := start(t, mcp.Options{}, listing("s", tools...))
	if got := r.names(); got != "mcp__s__no_schema mcp__s__plain" {
		t.Errorf("kept %s", got)
	}
	for name, c := range unusable {
		expect(t, r.warned(), name+", that is left out: its schema "+c[1])
	}
}
