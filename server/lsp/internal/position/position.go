// Package position converts between LSP's positions and byte offsets.
package position

import (
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"go.lsp.dev/protocol"
)

// Rules are how one client counts lines and columns. The zero value is the protocol's default.
type Rules struct {
	Encoding protocol.PositionEncodingKind
	// LFOnly is for editors to which a carriage return is an ordinary character, unless the text has no line feed.
	LFOnly bool
}

// Width is the number of columns that s takes.
func (r Rules) Width(s string) int {
	if r.Encoding == protocol.PositionEncodingKindUTF8 {
		return len(s)
	}
	n := 0
	for _, c := range s {
		n += r.units(c, 0)
	}
	return n
}

func (r Rules) units(c rune, size int) int {
	switch r.Encoding {
	case protocol.PositionEncodingKindUTF8:
		return size
	case protocol.PositionEncodingKindUTF32:
		return 1
	}
	return utf16.RuneLen(c)
}

// A scanner walks down a text, a line at a time.
type scanner struct {
	text        string
	cr          bool // a carriage return can end a line
	line, start int
}

func (r Rules) scan(text string) scanner {
	return scanner{text: text, cr: strings.Contains(text, "\r") && (!r.LFOnly || !strings.Contains(text, "\n"))}
}

// end returns where the line's content ends, and where the next line starts, or -1 if there is none.
func (s *scanner) end() (content, next int) {
	rest := s.text[s.start:]
	i := 0
	if s.cr {
		i = strings.IndexAny(rest, "\r\n")
	} else {
		i = strings.IndexByte(rest, '\n')
	}
	switch {
	case i < 0:
		return len(s.text), -1
	case strings.HasPrefix(rest[i:], "\r\n"):
		return s.start + i, s.start + i + 2
	}
	return s.start + i, s.start + i + 1
}

// seek moves down to a line, and reports whether the text has it.
func (s *scanner) seek(line int) bool {
	// Counting a block's line feeds is many times quicker than finding each.
	const block = 4 << 10
	for !s.cr && s.start+block < len(s.text) {
		part := s.text[s.start : s.start+block]
		n := strings.Count(part, "\n")
		if n == 0 || s.line+n > line {
			break
		}
		s.line, s.start = s.line+n, s.start+strings.LastIndexByte(part, '\n')+1
	}
	for s.line < line {
		_, next := s.end()
		if next < 0 {
			return false
		}
		s.line, s.start = s.line+1, next
	}
	return true
}

func (r Rules) offset(s *scanner, p protocol.Position) int {
	if !s.seek(int(p.Line)) {
		return len(s.text)
	}
	end, _ := s.end()
	at := s.start
	for left := int(p.Character); at < end; {
		c, size := utf8.DecodeRuneInString(s.text[at:end])
		if left -= r.units(c, size); left < 0 {
			break
		}
		at += size
	}
	return at
}

// position needs an offset that is not above the scanner's line.
func (r Rules) position(s *scanner, offset int) protocol.Position {
	for {
		end, next := s.end()
		if next < 0 || offset < next {
			return protocol.Position{Line: uint32(s.line), Character: uint32(r.Width(s.text[s.start:min(offset, end)]))}
		}
		s.line, s.start = s.line+1, next
	}
}

// Offsets returns the bytes of text that a range covers. A column past its line's end means that end, a line past
// the last means the end of the text, and a column inside a character means its start.
func (r Rules) Offsets(text string, span protocol.Range) (start, end int) {
	first, last := span.Start, span.End
	if last.Line < first.Line || last.Line == first.Line && last.Character < first.Character {
		first, last = last, first
	}
	s := r.scan(text)
	return r.offset(&s, first), r.offset(&s, last)
}

// Position returns where a byte offset lies.
func (r Rules) Position(text string, offset int) protocol.Position {
	s := r.scan(text)
	return r.position(&s, offset)
}

// Line returns one line, counted from 0, without its ending.
func (r Rules) Line(text string, line int) string {
	s := r.scan(text)
	if !s.seek(line) {
		return ""
	}
	end, _ := s.end()
	return strings.TrimSuffix(text[s.start:end], "\r")
}

// LastLine is the number, from 0, of the last line that an editor shows.
func (r Rules) LastLine(text string) int {
	if s := r.scan(text); !s.cr {
		return strings.Count(strings.TrimSuffix(text, "\n"), "\n")
	}
	return int(r.Position(text, max(0, len(text)-1)).Line)
}

// Splice replaces a range of text.
func (r Rules) Splice(text string, span protocol.Range, replacement string) string {
	start, end := r.Offsets(text, span)
	return text[:start] + replacement + text[end:]
}

// Apply makes edits that are in order, and whose ranges all refer to text.
func (r Rules) Apply(text string, edits []protocol.TextEdit) string {
	for _, e := range slices.Backward(edits) {
		text = r.Splice(text, e.Range, e.NewText)
	}
	return text
}

// Edits turn before into after. They touch as little as they can, so that cursors, marks and folds stay where they are.
func (r Rules) Edits(before, after string) []protocol.TextEdit {
	var changes []udiff.Edit
	for _, e := range udiff.Lines(before, after) {
		if n := len(changes); n > 0 && changes[n-1].End == e.Start {
			changes[n-1].End, changes[n-1].New = e.End, changes[n-1].New+e.New
		} else {
			changes = append(changes, e)
		}
	}
	s := r.scan(before)
	edits := make([]protocol.TextEdit, len(changes))
	for i, e := range changes {
		head, tail := shared(before[e.Start:e.End], e.New)
		edits[i].NewText = e.New[head : len(e.New)-tail]
		edits[i].Range.Start = r.position(&s, e.Start+head)
		edits[i].Range.End = r.position(&s, e.End-tail)
	}
	return edits
}

// shared measures the common start and end of a and b, short of parting a character or a CRLF.
func shared(a, b string) (head, tail int) {
	limit := min(len(a), len(b))
	for head < limit && a[head] == b[head] {
		head++
	}
	for !boundary(a, head) || !boundary(b, head) {
		head--
	}
	for tail < limit-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for tail > 0 && (!boundary(a, len(a)-tail) || !boundary(b, len(b)-tail)) {
		tail--
	}
	return head, tail
}

func boundary(s string, at int) bool {
	return at == 0 || at == len(s) || utf8.RuneStart(s[at]) && s[at-1:at+1] != "\r\n"
}
