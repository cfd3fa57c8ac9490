package position

import (
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"go.lsp.dev/protocol"
)

func FuzzPositions(f *testing.F) {
	f.Add("s := \"你好😀x\"\r\nb\r\n", "s := \"你好😁x\"\nb", uint32(0), uint32(9))
	f.Add("a\rb\rc", "a\r\nB\rc\r", uint32(1), uint32(99))
	f.Add("", "é\n", uint32(1<<32-1), uint32(1<<32-1))
	f.Fuzz(func(t *testing.T, before, after string, line, column uint32) {
		if !utf8.ValidString(before) || !utf8.ValidString(after) {
			t.Skip()
		}
		at := protocol.Position{Line: line, Character: column}
		for _, r := range []Rules{{}, {Encoding: protocol.PositionEncodingKindUTF8}, {Encoding: protocol.PositionEncodingKindUTF32}} {
			offset, _ := r.Offsets(before, protocol.Range{Start: at, End: at})
			back := r.Position(before, offset)
			if again, _ := r.Offsets(before, protocol.Range{Start: back, End: back}); again != offset {
				t.Errorf("%v: byte %d is at %v, which is byte %d", r, offset, back, again)
			}
			if start := before[strings.LastIndexAny(before[:offset], "\r\n")+1 : offset]; r == (Rules{}) && !strings.Contains(before, "\r") &&
				(int(back.Line) != strings.Count(before[:offset], "\n") || int(back.Character) != len(utf16.Encode([]rune(start)))) {
				t.Errorf("byte %d is not at %v", offset, back)
			}
			if got := r.Splice(before, protocol.Range{Start: at, End: at}, "é"); !utf8.ValidString(got) || len(got) != len(before)+2 {
				t.Errorf("%v: typing gave %q", r, got)
			}
			if got := r.Apply(before, r.Edits(before, after)); got != after {
				t.Errorf("%v: the edits gave %q", r, got)
			}
		}
	})
}

func TestEveryLineOfALongTextIsFound(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n"} {
		lines := make([]string, 900)
		for i := range lines {
			lines[i] = strings.Repeat("é", i*i%97+i/899*5000+i%400/399*5000)
		}
		text := strings.Join(lines, ending)
		for i, want := range lines {
			if got := (Rules{LFOnly: true}).Line(text, i); got != want {
				t.Fatalf("line %d has %d bytes, want %d", i, len(got), len(want))
			}
		}
	}
}
