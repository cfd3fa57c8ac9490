package model

import "testing"

func TestNewCall(t *testing.T) {
	for in, want := range map[string]string{"": "{}", "null": "{}", ` { "a" : 1 } `: `{"a":1}`, `{"a":`: `{}{"a":`, "[1]": "{}[1]", "{}{}": "{}{}{}"} {
		if call := NewCall("id", "f", in); string(call.Args)+call.Invalid != want {
			t.Errorf("%q: got %s and %q", in, call.Args, call.Invalid)
		}
	}
}

func TestWithoutThinkingLeavesItsInputAlone(t *testing.T) {
	thought := Part{Thinking: true, Text: "so"}
	in := []Message{{Parts: []Part{thought, {Call: &Call{}, Opaque: []byte("1")}}}, {Parts: []Part{thought}}}
	out := WithoutThinking(in)
	if len(out) != 1 || len(out[0].Parts) != 1 || string(out[0].Parts[0].Opaque) != "1" || !in[0].Parts[0].Thinking {
		t.Errorf("got %+v from %+v", out, in)
	}
}
