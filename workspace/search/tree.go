// Package search lists, searches and maps a workspace as git sees it, with changes that are not on disk laid over it.
package search

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An Entry is a file that differs from disk. Data holds its bytes as they would be saved.
type Entry struct {
	Data    []byte
	Mode    fs.FileMode
	Deleted bool
}

// An Overlay holds entries by slash-separated path, relative to the root.
type Overlay map[string]Entry

// A Tree is a folder seen through an overlay. Ignore files are read through the overlay too.
type Tree struct {
	Root    string
	Overlay Overlay
	// Skip, if set, hides a file or a folder altogether. It is called concurrently.
	Skip func(rel string) bool
	// Index, if set, speeds up later listings and searches. It must never have served another Root.
	Index *Index
}

// indexed is false where a stat call costs as much as a read, or cannot vouch for a file.
func (t Tree) indexed() bool { return t.Index != nil && stampsVouch }

// An Item is a file or folder met on a walk.
type Item struct {
	Rel          string
	Dir, Ignored bool
	// Entry is what the disk holds. It is nil for a file or folder that is only in the overlay.
	Entry fs.DirEntry
}

func (t Tree) abs(rel string) string {
	if rel == "" {
		return t.Root
	}
	return t.Root + string(filepath.Separator) + filepath.FromSlash(rel)
}

// A lister reads folders through the overlay. Inside this package the root is "".
type lister struct {
	Tree
	added map[string]map[string]bool // folder → name → whether it is a folder
	limit int                        // if positive, the most entries to read of one folder
}

func (t Tree) lister() *lister {
	l := &lister{Tree: t, added: map[string]map[string]bool{}}
	for rel, e := range t.Overlay {
		for isDir := false; rel != "" && !e.Deleted; isDir = true {
			dir, name := split(rel)
			if l.added[dir] == nil {
				l.added[dir] = map[string]bool{}
			}
			l.added[dir][name] = isDir
			rel = dir
		}
	}
	return l
}

// read returns the items of a folder, in no order, and the scope that holds inside it. outer is its parent's scope.
func (l *lister) read(dir string, outer *scope, onDisk bool) ([]Item, *scope, error) {
	var entries []fs.DirEntry
	var err error
	added := l.added[dir]
	if onDisk {
		if entries, err = l.readDisk(dir); added != nil {
			err = nil
		}
	}
	items := make([]Item, 0, len(entries)+len(added))
	hasGit, hasRules := false, l.limit > 0 && len(entries) == l.limit
	add := func(name string, isDir bool, entry fs.DirEntry) {
		hasGit, hasRules = hasGit || name == ".git", hasRules || name == ignoreFile
		rel := join(dir, name)
		gone := !isDir && l.Overlay[rel].Deleted
		if !gone && name != ".git" && (l.Skip == nil || !l.Skip(rel)) {
			items = append(items, Item{Rel: rel, Dir: isDir, Entry: entry})
		}
	}
	for _, e := range entries {
		if _, laidOver := added[e.Name()]; !laidOver {
			add(e.Name(), e.IsDir(), e)
		}
	}
	for name, isDir := range added {
		var entry fs.DirEntry
		i, found := slices.BinarySearchFunc(entries, name, byName)
		if found && entries[i].IsDir() == isDir {
			entry = entries[i]
		}
		add(name, isDir, entry)
	}
	s := outer.enter(l.Tree, dir, hasGit, hasRules)
	for i := range items {
		items[i].Ignored = s.ignores(items[i].Rel, items[i].Dir)
	}
	return items, s, err
}

func (l *lister) readDisk(dir string) ([]fs.DirEntry, error) {
	if l.limit <= 0 {
		read := func() ([]fs.DirEntry, error) { return os.ReadDir(l.abs(dir)) }
		if l.indexed() {
			return l.Index.list(l.Tree, dir, read)
		}
		return read()
	}
	f, err := os.Open(l.abs(dir))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	entries, err := f.ReadDir(l.limit)
	if err == io.EOF {
		err = nil
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

func split(rel string) (dir, name string) {
	i := strings.LastIndexByte(rel, '/')
	return rel[:max(i, 0)], rel[i+1:]
}

// clean maps "." and stray slashes to this package's form.
func clean(rel string) string {
	if rel = strings.Trim(rel, "/"); rel == "." {
		return ""
	}
	return rel
}
