package verify

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"emend/workspace"
	"emend/workspace/search"
	"emend/workspace/text"
)

// A tree is the disk with an overlay on it.
type tree struct {
	root    string
	overlay search.Overlay
}

// entry returns a regular file, or the start of one that is too large to draft. It follows no link out of the workspace.
func (t tree) entry(rel string) search.Entry {
	if e, ok := t.overlay[rel]; ok {
		return e
	}
	absent := search.Entry{Deleted: true}
	info, err := os.Stat(t.abs(rel))
	if err != nil || !info.Mode().IsRegular() {
		return absent
	}
	f, err := os.OpenInRoot(t.root, filepath.FromSlash(rel))
	if err != nil {
		return absent
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, workspace.MaxFileSize))
	return search.Entry{Data: data, Mode: info.Mode().Perm(), Deleted: err != nil}
}

func (t tree) abs(rel string) string { return filepath.Join(t.root, filepath.FromSlash(rel)) }

func (t tree) Text(rel string) string {
	return strings.ReplaceAll(text.Decode(t.entry(rel).Data), "\r\n", "\n")
}

// Exists reports whether rel is a file or a link.
func (t tree) Exists(rel string) bool {
	if e, ok := t.overlay[rel]; ok {
		return !e.Deleted
	}
	info, err := os.Lstat(t.abs(rel))
	return err == nil && !info.IsDir()
}

func (t tree) List(dir string) []string {
	names := map[string]bool{}
	entries, _ := os.ReadDir(t.abs(dir)) // the folder may be only in the overlay
	for _, e := range entries {
		names[e.Name()] = !t.overlay[path.Join(dir, e.Name())].Deleted
	}
	for rel, e := range t.overlay {
		for ; rel != "." && !e.Deleted; rel = path.Dir(rel) {
			if path.Dir(rel) == dir {
				names[path.Base(rel)] = true
			}
		}
	}
	maps.DeleteFunc(names, func(_ string, present bool) bool { return !present })
	return slices.Sorted(maps.Keys(names))
}

// with returns t's overlay, with these files as they are in other.
func (t tree) with(other tree, files []string) search.Overlay {
	overlay := search.Overlay{}
	maps.Copy(overlay, t.overlay)
	for _, rel := range files {
		overlay[rel] = other.entry(rel)
	}
	return overlay
}

// A change is what is being verified: the difference between the view and the view without the session's work.
type change struct {
	before, after tree
	files         []string // sorted
	accepts       []string
	// lost is why the accepted part could not be taken back, in which case before still holds it.
	lost error
}

func loadChange(job Job) (change, error) {
	c := change{before: tree{root: job.Root}, after: tree{root: job.Root}, accepts: job.accepts()}
	var err error
	if c.after.overlay, err = job.View.Overlay(); err != nil {
		return c, err
	}
	if c.before.overlay, c.lost = job.View.Without(c.accepts...); c.lost != nil {
		if c.before.overlay, err = job.View.Without(); err != nil {
			return c, err
		}
	}
	all := search.Overlay{}
	maps.Copy(all, c.before.overlay)
	maps.Copy(all, c.after.overlay)
	for _, rel := range slices.Sorted(maps.Keys(all)) {
		was, is := c.before.entry(rel), c.after.entry(rel)
		if was.Deleted != is.Deleted || !bytes.Equal(was.Data, is.Data) || executable(was.Mode) != executable(is.Mode) {
			c.files = append(c.files, rel)
		}
	}
	return c, nil
}

func executable(mode fs.FileMode) bool { return mode&0o100 != 0 }

func (c change) empty() bool { return len(c.files) == 0 && c.lost == nil }

// diff shows the change to a model. Files that do not fit are named, so that it can read them.
func (c change) diff() string {
	const perFile, total = 12_000, 40_000
	var out strings.Builder
	for i, rel := range c.files {
		before, after := c.before.Text(rel), c.after.Text(rel)
		switch {
		case out.Len() > total+10_000:
			return out.String() + fmt.Sprintf("and %d more files\n", len(c.files)-i)
		case !c.after.Exists(rel):
			fmt.Fprintf(&out, "%s: deleted\n", rel)
		case before == after || strings.ContainsRune(before+after, 0):
			fmt.Fprintf(&out, "%s: changed, with no text to show\n", rel)
		case out.Len() > total:
			fmt.Fprintf(&out, "%s: changed; read it to see how\n", rel)
		default:
			out.WriteString(ends(udiff.Unified("a/"+rel, "b/"+rel, before, after), perFile))
		}
	}
	return out.String()
}

// hunksBetween stands in for the draft's hunks where there are none to ask: once accepted, or between two repairs.
func hunksBetween(rel, before, after string, deleted bool) []workspace.Hunk {
	lines := func(s string) []string { return slices.Collect(strings.Lines(s)) }
	if deleted {
		return []workspace.Hunk{{Path: rel, Kind: "delete", Line: 1, Old: lines(before)}}
	}
	var hunks []workspace.Hunk
	end := -1
	for _, e := range udiff.Lines(before, after) {
		if e.Start != end {
			hunks = append(hunks, workspace.Hunk{Path: rel, Kind: "edit", Line: 1 + strings.Count(before[:e.Start], "\n")})
		}
		h := &hunks[len(hunks)-1]
		h.Old, h.New, end = append(h.Old, lines(before[e.Start:e.End])...), append(h.New, lines(e.New)...), e.End
	}
	return hunks
}

// ends keeps the start and the end of a long text, which is where tools say what matters.
func ends(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	head, tail := s[:limit/2], s[len(s)-limit/2:]
	// Whole lines keep a secret whole, so that it can still be recognised and redacted.
	if i := strings.LastIndexByte(head, '\n'); i > 0 {
		head = head[:i]
	}
	if _, rest, _ := strings.Cut(tail, "\n"); rest != "" {
		tail = rest
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[… %d bytes omitted …]\n%s", head, len(s)-len(head)-len(tail), tail), "")
}
