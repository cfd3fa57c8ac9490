package text_test

import (
	"strings"
	"testing"

	"emend/workspace/text"
)

func TestLine(t *testing.T) {
	for _, c := range []struct{ in, want string }{
		{"", ""},
		{" a\r\n\tb  c\n", "a b c"},
		{"\x1b[31mred\x1b[0m\u202e", "red"},
		{"1234567890", "1234567890"},
		{"12345678901", "1234567…"},
		{"éééééé", "ééé…"},
		{"a" + strings.Repeat(" ", 100) + "b", "a b"},
		{strings.Repeat("\n", 1<<16) + "late", "late"},
	} {
		if got := text.Line(c.in, 10); got != c.want {
			t.Errorf("Line(%.30q) = %q, want %q", c.in, got, c.want)
		}
	}
}

func TestCount(t *testing.T) {
	for n, want := range []string{"0 hunks", "1 hunk", "2 hunks"} {
		if got := text.Count(n, "hunk"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFence(t *testing.T) {
	for in, want := range map[string]string{"a `b`\n": "```sh\na `b`\n```", "````\na": "`````sh\n````\na\n`````"} {
		if got := text.Fence("sh", in); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
