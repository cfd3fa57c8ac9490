package draft

import (
	"slices"
	"sort"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A Span says that [Start, End) of an old sequence became [NewStart, NewEnd) of a new one.
type Span struct{ Start, End, NewStart, NewEnd int }

// DiffLines returns the differences between two lists of lines, in order and never touching.
//
// The library's search gives up on minimality after about a hundred differences, which bounds its cost but would lump
// the hunks of a long file together. So lines that occur once on each side are matched first, and the library only
// sees the gaps between them.
func DiffLines(a, b []string) []Span {
	head := 0
	for head < len(a) && head < len(b) && a[head] == b[head] {
		head++
	}
	for len(a) > head && len(b) > head && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	a, b = a[head:], b[head:]

	var spans []Span
	add := func(s Span) {
		if last := len(spans) - 1; last >= 0 && spans[last].End == s.Start {
			spans[last].End, spans[last].NewEnd = s.End, s.NewEnd
		} else {
			spans = append(spans, s)
		}
	}
	search := func(i, j int, x, y []string) (changed int) {
		for _, d := range lcs.DiffLines(x, y) {
			add(Span{head + i + d.Start, head + i + d.End, head + j + d.ReplStart, head + j + d.ReplEnd})
			changed += d.End - d.Start + d.ReplEnd - d.ReplStart
		}
		return changed
	}
	// Typing makes few changes in a long file, and then the search alone is exact and spares hashing every line.
	if min(len(a), len(b)) > longFile && search(0, 0, a, b) <= fewChanges {
		return spans
	}
	spans = nil
	i, j := 0, 0
	for _, next := range append(anchors(a, b), pair{len(a), len(b)}) {
		x, y := a[i:next.a], b[j:next.b]
		switch {
		case slices.Equal(x, y):
		case len(x) == 0 || len(y) == 0 || len(x)+len(y) == 2:
			add(Span{head + i, head + next.a, head + j, head + next.b})
		default:
			search(i, j, x, y)
		}
		i, j = next.a+1, next.b+1
	}
	return spans
}

const longFile, fewChanges = 1000, 64 // lines

type pair struct{ a, b int }

// anchors returns the longest run of lines that occur once on each side and in the same order.
func anchors(a, b []string) []pair {
	if len(a) == 0 || len(b) == 0 {
		return nil
	}
	const unseen, repeated = 0, -1
	first := make(map[string]int32, len(a))
	partner := make([]int32, len(a)) // for a line of a, one more than its index in b
	for i, line := range a {
		if earlier, seen := first[line]; seen {
			partner[earlier] = repeated
		} else {
			first[line] = int32(i)
		}
	}
	for j, line := range b {
		if i, seen := first[line]; seen && partner[i] == unseen {
			partner[i] = int32(j + 1)
		} else if seen {
			partner[i] = repeated
		}
	}
	var tails []int32 // tails[n] ends the best run of n+1 lines
	previous := make([]int32, len(a))
	for i, j := range partner {
		if j <= unseen {
			continue
		}
		n := len(tails)
		if n > 0 && partner[tails[n-1]] > j {
			n = sort.Search(n, func(k int) bool { return partner[tails[k]] > j })
			tails[n] = int32(i)
		} else {
			tails = append(tails, int32(i))
		}
		if n > 0 {
			previous[i] = tails[n-1]
		}
	}
	if len(tails) == 0 {
		return nil
	}
	run := make([]pair, len(tails), len(tails)+1)
	for n, i := len(run)-1, tails[len(run)-1]; n >= 0; n, i = n-1, previous[i] {
		run[n] = pair{int(i), int(partner[i] - 1)}
	}
	return run
}

// diff is DiffLines in byte offsets. It splits only the stretch that differs.
func (e Encoding) diff(a, b string) []Span {
	if a == b {
		return nil
	}
	head := common(min(len(a), len(b)), func(from, to int) bool { return a[from:to] == b[from:to] })
	for !e.startsLine(a, head) {
		head--
	}
	tail := common(min(len(a), len(b))-head, func(from, to int) bool {
		return a[len(a)-to:len(a)-from] == b[len(b)-to:len(b)-from]
	})
	for tail > 0 && (!e.startsLine(a, len(a)-tail) || !e.startsLine(b, len(b)-tail)) {
		tail--
	}
	x, y := e.Lines(a[head:len(a)-tail]), e.Lines(b[head:len(b)-tail])
	spans := DiffLines(x, y)
	inA, inB := offsets(x, head), offsets(y, head)
	for i, s := range spans {
		spans[i] = Span{inA(s.Start), inA(s.End), inB(s.NewStart), inB(s.NewEnd)}
	}
	return spans
}

// common returns how many of the first limit bytes are equal, comparing in blocks for speed.
func common(limit int, equal func(from, to int) bool) int {
	n := 0
	for _, block := range [...]int{1024, 32, 1} {
		for n+block <= limit && equal(n, n+block) {
			n += block
		}
	}
	return n
}

// offsets returns a function from line index to byte offset, for indexes that never decrease.
func offsets(lines []string, offset int) func(int) int {
	at := 0
	return func(index int) int {
		for ; at < index; at++ {
			offset += len(lines[at])
		}
		return offset
	}
}

// shared is the encoding in which two contents can be compared by line.
func shared(a, b *Content) Encoding {
	if a.Encoding != b.Encoding {
		return Binary
	}
	return a.Encoding
}
