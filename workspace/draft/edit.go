package draft

import (
	"cmp"
	"strings"
	"unicode"
)

// An Edit replaces the whole lines at bytes [Start, End) of Base.
type Edit struct {
	Base       *Content
	Start, End int
	New        string
}

// Old returns the bytes that the edit replaces.
func (e Edit) Old() string { return e.Base.Data[e.Start:e.End] }

func (e Edit) growth() int { return len(e.New) - (e.End - e.Start) }

func (e Edit) overlaps(start, end int) bool { return e.Start < end && start < e.End }

func byPosition(a, b Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) }

// Split cuts the change from before to after into edits.
func Split(before, after *Content) []Edit {
	return shared(before, after).split(Edit{before, 0, len(before.Data), after.Data})
}

// split drops from an edit the lines that it does not change. Changes with only a blank line or a bracket between
// them stay together, since they seldom make sense apart.
func (e Encoding) split(whole Edit) []Edit {
	old := whole.Old()
	var spans []Span
	for _, s := range e.diff(old, whole.New) {
		if last := len(spans) - 1; last >= 0 && e.filler(old[spans[last].End:s.Start]) {
			spans[last].End, spans[last].NewEnd = s.End, s.NewEnd
		} else {
			spans = append(spans, s)
		}
	}
	edits := make([]Edit, len(spans))
	for i, s := range spans {
		// The copy lets go of the rest of the file.
		edits[i] = Edit{whole.Base, whole.Start + s.Start, whole.Start + s.End, strings.Clone(whole.New[s.NewStart:s.NewEnd])}
	}
	return edits
}

func (e Encoding) filler(gap string) bool {
	if len(gap) > 200 {
		return false
	}
	gap = e.Decode(gap)
	return strings.Count(gap, "\n") == 1 && !strings.ContainsFunc(gap, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r)
	})
}

// splice returns data[start:end] with edits made. They must be in order and inside that range.
func splice(data string, start, end int, edits []Edit) string {
	size := end - start
	for _, e := range edits {
		size += e.growth()
	}
	var out strings.Builder
	out.Grow(size)
	for _, e := range edits {
		out.WriteString(data[start:e.Start])
		out.WriteString(e.New)
		start = e.End
	}
	out.WriteString(data[start:end])
	return out.String()
}

// Apply makes edits, which must be in order and have base as their Base.
func Apply(base *Content, edits []Edit) *Content {
	if len(edits) == 0 {
		return base
	}
	return NewContent(splice(base.Data, 0, len(base.Data), edits))
}

// advance makes the chosen edits and moves all of them onto the result by offset, so that no diff has to guess:
// a chosen edit becomes its inverse.
func advance(base *Content, edits []Edit, chosen func(i int) bool) (*Content, []Edit) {
	var taken []Edit
	for i, e := range edits {
		if chosen(i) {
			taken = append(taken, e)
		}
	}
	result, shift := Apply(base, taken), 0
	moved := make([]Edit, len(edits))
	for i, e := range edits {
		if chosen(i) {
			moved[i] = Edit{result, e.Start + shift, e.Start + shift + len(e.New), strings.Clone(e.Old())}
			shift += e.growth()
		} else {
			moved[i] = Edit{result, e.Start + shift, e.End + shift, e.New}
		}
	}
	return result, moved
}
