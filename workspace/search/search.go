package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"emend/workspace/text"
)

const (
	// maxShown is how much of a matching line is returned.
	maxShown = 300
	// maxRedacted is how much of a long line is checked for secrets on each side of the match: enough that a secret
	// which reaches the part shown is seen whole.
	maxRedacted = 4096
)

// A Pattern is what to search for, within single lines.
type Pattern struct {
	Text  string
	Regex bool
	// Redact, if set, hides secrets and keeps the line count. The pattern is matched against its result, so a search
	// cannot confirm a guess at a secret either. It is called concurrently.
	Redact func(rel, text string) string
}

// A Match is a line. Text is valid UTF-8, and of a long line only the part around the match.
type Match struct {
	Rel  string
	Line int
	Text string
}

// Matches are one page of matching lines.
type Matches struct {
	Lines []Match
	// Next is the cursor of the following page, or "" on the last.
	Next string
	// TooLarge names the text files within this page's reach that were over the size limit, and so not searched.
	TooLarge []string
}

// Search returns a page of the lines that match p in the text files that q selects. It follows no link.
func (t Tree) Search(ctx context.Context, p Pattern, q Query) (Matches, error) {
	m, err := compile(p.Text, p.Regex)
	if err != nil {
		return Matches{}, err
	}
	after, err := parseCursor(q.Cursor)
	if err != nil {
		return Matches{}, err
	}
	files, err := t.files(ctx, q, true)
	if err != nil {
		return Matches{}, err
	}
	first, _ := slices.BinarySearch(files, after.Rel)
	s := scan{tree: t, matcher: m, redact: p.Redact, after: after, limit: cmp.Or(q.Limit, defaultSearchLimit), files: files[first:]}
	var wg sync.WaitGroup
	for range min(workers(), len(s.files)) {
		wg.Go(func() { s.work(ctx) })
	}
	wg.Wait()
	return s.page(), ctx.Err()
}

func parseCursor(cursor string) (Match, error) {
	if cursor == "" {
		return Match{}, nil
	}
	i := strings.LastIndexByte(cursor, ':')
	line, err := strconv.Atoi(cursor[i+1:])
	if i < 0 || err != nil {
		return Match{}, fmt.Errorf("%q is not a cursor: copy the one that ended the previous page, or leave it out to start", cursor)
	}
	return Match{Rel: cursor[:i], Line: line}, nil
}

// A scan hands files to its workers in order. Whenever it stops, the files done are therefore the first ones, and
// the page is the same however the work was shared.
type scan struct {
	tree    Tree
	matcher *matcher
	redact  func(rel, text string) string
	after   Match
	limit   int
	files   []string

	taken, found atomic.Int64
	mu           sync.Mutex
	out          Matches
}

func (s *scan) work(ctx context.Context) {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	for s.found.Load() <= int64(s.limit) && ctx.Err() == nil {
		i := int(s.taken.Add(1)) - 1
		if i >= len(s.files) {
			return
		}
		rel := s.files[i]
		data, err := r.text(s.tree, rel)
		lines := s.file(ctx, rel, data)
		if tooLarge := errors.Is(err, errTooLarge); tooLarge || len(lines) > 0 {
			s.found.Add(int64(len(lines)))
			s.mu.Lock()
			if s.out.Lines = append(s.out.Lines, lines...); tooLarge {
				s.out.TooLarge = append(s.out.TooLarge, rel)
			}
			s.mu.Unlock()
		}
	}
}

func (s *scan) file(ctx context.Context, rel string, data []byte) []Match {
	lines := s.lines(ctx, rel, data)
	// A key block is a secret only as a whole, and no single line of it looks like one.
	if len(lines) > 0 && s.redact != nil && bytes.Contains(data, []byte("PRIVATE KEY")) {
		return s.lines(ctx, rel, []byte(s.redact(rel, string(data))))
	}
	return lines
}

func (s *scan) lines(ctx context.Context, rel string, data []byte) (out []Match) {
	for number, line := range s.matcher.candidates(data) {
		if len(out) > s.limit || ctx.Err() != nil {
			break
		}
		if rel == s.after.Rel && number <= s.after.Line {
			continue
		}
		if shown, ok := s.show(rel, line); ok {
			out = append(out, Match{Rel: rel, Line: number, Text: shown})
		}
	}
	return out
}

func (s *scan) show(rel string, line []byte) (string, bool) {
	at := s.matcher.index(line)
	if at >= 0 && s.redact != nil {
		from, to := max(at-maxRedacted, 0), min(at+maxRedacted, len(line))
		if safe := s.redact(rel, string(line[from:to])); safe != string(line[from:to]) {
			line = []byte(safe)
			at = s.matcher.index(line)
		}
	}
	if at < 0 {
		return "", false
	}
	lead := ""
	if from := at - maxShown/3; len(line) > maxShown && from > 0 {
		for from < at && !utf8.RuneStart(line[from]) {
			from++
		}
		lead, line = "…", line[from:]
	}
	return lead + text.Clip(strings.ToValidUTF8(string(line[:min(len(line), 2*maxShown)]), "\uFFFD"), maxShown), true
}

func (s *scan) page() Matches {
	out := s.out
	slices.SortStableFunc(out.Lines, func(a, b Match) int { return strings.Compare(a.Rel, b.Rel) })
	slices.Sort(out.TooLarge)
	if len(out.Lines) > s.limit {
		out.Lines = out.Lines[:s.limit]
		last := out.Lines[s.limit-1]
		out.Next = last.Rel + ":" + strconv.Itoa(last.Line)
		out.TooLarge = slices.DeleteFunc(out.TooLarge, func(rel string) bool { return rel > last.Rel })
	}
	return out
}
