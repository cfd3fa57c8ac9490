package buffer_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"emend/workspace/draft"
	"emend/workspace/internal/buffer"
	"emend/workspace/text"
)

func lines(s string) []string {
	all := draft.Plain.Lines(s)
	for i, line := range all {
		all[i] = draft.Chomp(line)
	}
	return all
}

func FuzzSplice(f *testing.F) {
	f.Add("a\r\nb\nc", "a\nmine\n\n")
	f.Add("\xef\xbb\xbfa\n\xe9\n", "0\na\n\uFFFD\n")
	f.Add("\xff\xfea\x00\r\x00\n\x00", "é\na")
	f.Fuzz(func(t *testing.T, disk, typed string) {
		content, shown := draft.NewContent(disk), strings.ReplaceAll(text.Decode([]byte(disk)), "\r\n", "\n")
		if content.Encoding == draft.Binary || !utf8.ValidString(typed) || strings.ContainsAny(shown+typed, "\r\x00\uFEFF") || shown == "" {
			t.Skip("not text that an editor shows line for line")
		}
		baseline, clean := buffer.Pair(content, shown)
		if !clean || baseline.Splice(shown) != nil {
			t.Fatal("the file as opened is not clean")
		}
		spliced := baseline.Splice(typed)
		if spliced == nil {
			spliced = content
		}
		if got := text.Decode([]byte(spliced.Data)); !slices.Equal(lines(got), lines(typed)) {
			t.Fatalf("spliced = %q", got)
		}
	})
}
