package process

import (
	"bytes"
	"slices"
	"testing"
)

// However the pipe splits it, the output comes through whole and the marker's line does not.
func FuzzStream(f *testing.F) {
	const marker = "\x1eMARKER"
	for size := range uint8(20) {
		f.Add([]byte("one\x1e\x1eMARK two\x1eMARKE"), []byte("late\x1e"), size)
	}
	f.Fuzz(func(t *testing.T, before, after []byte, size uint8) {
		if bytes.Contains(before, []byte(marker)) {
			t.Skip()
		}
		for _, line := range []string{marker + "note\n", ""} {
			var got bytes.Buffer
			s, want := NewStream(&got, marker), before
			input := slices.Concat(before, []byte(line))
			if line != "" {
				input, want = slices.Concat(input, after), slices.Concat(before, after)
			}
			for chunk := range slices.Chunk(input, int(size)+1) {
				_, _ = s.Write(chunk)
			}
			s.End()
			note, seen := s.Note()
			if !bytes.Equal(got.Bytes(), want) || seen != (line != "") || seen && note != "note" {
				t.Errorf("got %q with note %q (%v), want %q", &got, note, seen, want)
			}
		}
	})
}
