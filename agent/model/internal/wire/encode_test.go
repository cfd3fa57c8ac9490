package wire_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"emend/agent/model/internal/wire"
)

func FuzzJSONIsTheSameAfterTheStore(f *testing.F) {
	for _, s := range []string{"", "<a&b>", `\u003c`, `\\u003c\`, "\xff\xfe\u2028\ufffd\x00"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		type part struct {
			Text string
			Raw  json.RawMessage
		}
		before, after := part{s, wire.JSON(s)}, part{}
		stored, _ := json.Marshal(before)
		if err := json.Unmarshal(stored, &after); err != nil || string(wire.JSON(before)) != string(wire.JSON(after)) {
			t.Fatalf("%s became %s (%v)", wire.JSON(before), wire.JSON(after), err)
		}
		var decoded string
		if err := json.Unmarshal(before.Raw, &decoded); err != nil || decoded != after.Text {
			t.Fatalf("%q became %q (%v)", s, decoded, err)
		}
	})
}

func TestToolNamesAreValidAndStayApart(t *testing.T) {
	valid, seen := regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`), map[string]bool{}
	for _, name := range []string{"a_b", "a.b", "a b", "1", "_1", "", "-", "é", string(make([]byte, 99)), string(make([]byte, 100))} {
		got := wire.ToolName(name)
		if !valid.MatchString(got) || seen[got] || valid.MatchString(name) && got != name {
			t.Errorf("%q became %q", name, got)
		}
		seen[got] = true
	}
}
