package schema_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"emend/agent/model/internal/schema"
)

// Each case is the schema of one optional property, beside the definitions below.
const definitions = `"$defs":{"a/b":{"type":"integer"},"node":{"type":"object","properties":{"next":{"$ref":"#/$defs/node"}}},"loop":{"$ref":"#/$defs/loop"}}`

var cases = []struct {
	subset   schema.Subset
	in, want string
}{
	{schema.Open, `{"type":["string","null"],"format":"uri","title":"T"}`, `{"type":["string","null"],"format":"uri"}`},
	{schema.Open, `true`, `{}`},
	{schema.Open, `{"type":"array"}`, `{"type":"array","items":{}}`},
	{schema.Open, `{"$ref":"#/$defs/a~1b","description":"d"}`, `{"description":"d","type":"integer"}`},
	{schema.Open, `{"$ref":"#/$defs/node"}`, `{"type":"object","properties":{"next":{"type":"object"}}}`},
	{schema.Open, `{"$ref":"#/$defs/loop"}`, `{}`},
	{schema.Open, `{"$ref":"#"}`, `{"type":"object"}`},
	{schema.Open, `{"$ref":"other.json"}`, `{}`},
	{schema.Open, `{"properties":{"$ref":{"type":"string"},"type":{"const":1}},"required":["type","gone"]}`,
		`{"type":"object","properties":{"$ref":{"type":"string"},"type":{"enum":[1],"type":"number"}},"required":["type"]}`},
	{schema.Open, `{"allOf":[{"properties":{"z":{}},"required":["z"]},{"properties":{"a":{}},"required":["a"]}]}`,
		`{"type":"object","properties":{"z":{},"a":{}},"required":["z","a"]}`},
	{schema.Plain, `{"type":["string","null"],"pattern":"a+"}`, `{"type":"string","description":"(pattern: \"a+\")"}`},
	{schema.Plain, `{"enum":["a",1]}`, `{"anyOf":[{"enum":["a"],"type":"string"},{"enum":[1],"type":"number"}]}`},
	{schema.Plain, `{"type":"string","oneOf":[{"const":"a"},{"minLength":2}]}`,
		`{"type":"string","anyOf":[{"type":"string","enum":["a"]},{"type":"string","description":"(minLength: 2)"}]}`},
	{schema.Plain, `{"items":[{"type":"string"},{"type":"integer"}]}`, `{"type":"array","items":{"anyOf":[{"type":"string"},{"type":"integer"}]}}`},
	{schema.Closed, `{"type":["integer","null"],"minimum":1}`, `{"description":"(minimum: 1)","anyOf":[{"type":"integer"},{"type":"null"}]}`},
	{schema.Closed, `{"type":"object"}`, `{"type":"object","properties":{},"required":[],"additionalProperties":false}`},
}

func around(property string) string {
	return `{"$schema":"x",` + definitions + `,"type":"object","properties":{"p":` + property + `}}`
}

func TestAdapt(t *testing.T) {
	for _, c := range cases {
		want := `{"type":"object","properties":{"p":` + c.want + `}}`
		if c.subset == schema.Closed {
			want = strings.TrimSuffix(want, "}") + `,"required":["p"],"additionalProperties":false}`
		}
		if got := string(schema.Adapt(json.RawMessage(around(c.in)), c.subset)); got != want {
			t.Errorf("%s\n got %s\nwant %s", c.in, got, want)
		}
	}
}

func TestReferencesCannotExplode(t *testing.T) {
	var levels []string
	for i := range 40 {
		levels = append(levels, fmt.Sprintf(`"%d":{"type":"object","properties":{"l":{"$ref":"#/d/%d"},"r":{"$ref":"#/d/%[2]d"}}}`, i, i+1))
	}
	got := schema.Adapt(json.RawMessage(`{"$ref":"#/d/0","d":{`+strings.Join(levels, ",")+`}}`), schema.Open)
	if len(got) > 20_000 || !strings.Contains(string(got), `"l"`) {
		t.Errorf("got %d bytes: %.200s", len(got), got)
	}
}

func FuzzAdapt(f *testing.F) {
	for _, c := range cases {
		f.Add(around(c.in))
	}
	f.Add(`{"type":"object","properties":{"a":`)
	f.Fuzz(func(t *testing.T, in string) {
		for _, subset := range []schema.Subset{schema.Open, schema.Plain, schema.Closed} {
			out := schema.Adapt(json.RawMessage(in), subset)
			var root map[string]json.RawMessage
			if err := json.Unmarshal(out, &root); err != nil || string(root["type"]) != `"object"` || root["properties"] == nil {
				t.Fatalf("got %s, %v", out, err)
			}
		}
	})
}
