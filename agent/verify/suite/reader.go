package suite

import (
	"context"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"

	"emend/workspace/text"
	"emend/workspace/tree"
	"emend/workspace/workdir"
)

// A reader reads each file of a tree once. Its folders are named from the root, which is "".
type reader struct {
	files   tree.Tree
	inImage bool
	stands  []workdir.Dir   // where the user works, and the folders that lead there
	held    map[string]bool // the changed files that have a manifest above them
	texts   map[string]string
	byExt   map[string][]string
	decoded map[string]any
	tasks   map[[2]string]taskFile
	ci      func() []ciLine
}

func newReader(files tree.Tree) *reader {
	r := &reader{files: files, held: map[string]bool{}, texts: map[string]string{}, decoded: map[string]any{}, tasks: map[[2]string]taskFile{}}
	r.ci = sync.OnceValue(r.readCI)
	return r
}

// text returns the named files of a folder, one after another.
func (r *reader) text(dir string, names ...string) (all string) {
	for _, name := range names {
		rel := path.Join(dir, name)
		if _, ok := r.texts[rel]; !ok {
			r.texts[rel] = r.files.Text(rel)
		}
		all += r.texts[rel]
	}
	return all
}

// parsed decodes a manifest once. Of a missing or broken one it returns what could be read: its tool will name the fault.
func parsed[T any](r *reader, dir, name string, decode func([]byte, any) error) *T {
	rel := path.Join(dir, name)
	if _, ok := r.decoded[rel]; !ok {
		r.decoded[rel] = new(T)
		_ = decode([]byte(r.text(dir, name)), r.decoded[rel])
	}
	return r.decoded[rel].(*T)
}

// first returns the first of the names that is a file in dir, or "".
func (r *reader) first(dir string, names ...string) string {
	for _, name := range names {
		if r.files.Exists(path.Join(dir, name)) {
			return name
		}
	}
	return ""
}

func (r *reader) has(dir string, names ...string) bool { return r.first(dir, names...) != "" }

// find returns the project's files below dir whose names match a pattern, sorted. A pattern's extension is literal.
func (r *reader) find(dir string, patterns ...string) (found []string) {
	if r.byExt == nil {
		r.index()
	}
	for _, pattern := range patterns {
		prefix, suffix, wild := strings.Cut(pattern, "*")
		if !wild {
			suffix = pattern
		}
		for _, rel := range r.byExt[path.Ext(pattern)] {
			if !strings.HasSuffix(rel, suffix) || !holds(dir, rel) {
				continue
			}
			if name := path.Base(rel); name == pattern || wild && strings.HasPrefix(name, prefix) {
				if f, _ := r.files.File(rel); !f.Ignored && !f.Deleted {
					found = append(found, rel)
				}
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// index lists a snapshot from memory. Only a live tree is walked.
func (r *reader) index() {
	r.byExt = map[string][]string{}
	add := func(rel string) {
		ext := path.Ext(rel)
		r.byExt[ext] = append(r.byExt[ext], rel)
	}
	if r.files.Path("") != r.files.Root() {
		for _, rel := range r.files.Base().Paths {
			add(rel)
		}
		for rel := range r.files.Differing() {
			add(rel)
		}
		return
	}
	var mu sync.Mutex
	_ = r.files.Lister().Walk(context.Background(), "", func(item tree.Item) error { // a folder that cannot be read is empty
		mu.Lock()
		defer mu.Unlock()
		if !item.Dir && !item.Ignored {
			add(item.Rel)
		}
		return nil
	})
}

func join(parts ...string) string { return tree.Clean(path.Join(parts...)) }

func parent(rel string) string { return join(path.Dir(rel)) }

func holds(dir, rel string) bool { return dir == "" || rel == dir || tree.Within(rel, dir) }

// from returns the way from dir to rel.
func from(dir, rel string) string { return path.Clean(workdir.Dir(dir).Show(path.Clean(rel))) }

// upward yields dir and each folder above it.
func upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := dir; yield(at) && at != "" && at != "/"; {
			at = parent(at)
		}
	}
}

// pattern compiles on first use, which keeps it out of the program's start.
var pattern = text.Pattern

// among reports whether word is in a list that is separated by spaces.
func among(word, list string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(" "+list+" ", " "+word+" ")
}

func onlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
