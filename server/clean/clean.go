// Package clean finds and frees the space that Emend holds for all of the user's projects. It deletes no session, and
// so no draft.
package clean

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"emend/server/config"
	"emend/server/relocate"
	"emend/workspace/shadow"
	"emend/workspace/store"
	"emend/workspace/tree"
)

// Options say what to free.
type Options struct {
	DryRun     bool // nothing: only report
	UndoCopies bool // also the copies of what undoing a host command took away
}

// An Item is some space of one project.
type Item struct {
	Project string `json:"project"` // its folder, if that is known
	Kind    string `json:"kind"`    // a shadow.PartKind, base, runs, store or undo-copy
	Path    string `json:"path"`
	Bytes   int64  `json:"bytes"`
	Kept    string `json:"kept,omitempty"` // why it stays
}

// Run returns what it frees and what it keeps. It goes on after a failure. root is the current workspace.
func Run(d config.Dirs, root string, o Options) ([]Item, error) {
	// This comes first, since it also notes what only a cache may know of a project that has moved.
	projects := map[string]string{}
	for _, path := range relocate.Paths(d, root) {
		projects[d.StateOf(path)] = path
	}
	var states []string
	parent := filepath.Dir(d.StateOf(root))
	for _, dir := range []string{parent, filepath.Dir(d.CacheOf(d.StateOf(root)))} {
		entries, _ := os.ReadDir(dir) // there may be none yet
		for _, entry := range entries {
			states = append(states, filepath.Join(parent, entry.Name()))
		}
	}
	slices.Sort(states)
	s := sweep{Options: o, items: []Item{}}
	for _, state := range slices.Compact(states) {
		s.project = projects[state]
		s.clean(state, d.CacheOf(state))
	}
	return s.items, s.err
}

type sweep struct {
	Options
	project string
	items   []Item
	err     error
}

func (s *sweep) clean(state, cache string) {
	exists := func(string) bool { return false }
	if database := filepath.Join(state, "store.db"); size(database) > 0 {
		st, err := store.Open(state)
		if err != nil { // nothing tells which sessions there are
			s.add("store", database, size(database), err.Error(), nil)
			return
		}
		defer st.Close()
		exists = func(id string) bool { _, err := st.Session(id); return !errors.Is(err, store.ErrNotFound) }
		if _, unused, _ := st.Space(); unused > 0 {
			s.add("store", database, unused, "", st.Compact)
		}
	}
	_, err := os.Stat(state)
	s.cleanCache(cache, exists, errors.Is(err, fs.ErrNotExist) || relocate.Vanished(state))
	copies, _ := os.ReadDir(filepath.Join(state, "undone"))
	for _, entry := range copies {
		dir, kept := filepath.Join(state, "undone", entry.Name()), "may be the only copy; --undo-copies deletes it"
		if s.UndoCopies {
			kept = ""
		}
		s.add("undo-copy", dir, size(dir), kept, func() error { return os.RemoveAll(dir) })
	}
}

func (s *sweep) cleanCache(cache string, exists func(session string) bool, vanished bool) {
	empty, baseKept := true, ""
	for _, p := range append(shadow.Parts(cache), shadow.Parts(filepath.Join(cache, shadow.ForkPool))...) {
		kept := ""
		switch {
		case p.Kind == shadow.PartCopy || p.Kind == shadow.PartSetup || !exists(p.Session):
		case p.Kind == shadow.PartLeftovers: // even if the project has vanished: it may be on a disk that is not mounted
			kept = "`emend take` can still add these files to session " + p.Session
		case !vanished:
			kept = "session " + p.Session + " may need it"
		}
		if kept == "" && p.InUse() {
			kept = shadow.ErrInUse.Error()
		}
		if !s.add(string(p.Kind), p.Dir, size(p.Dir), kept, p.Remove) {
			if empty = false; p.Kind == shadow.PartCopy || p.Kind == shadow.PartPackages {
				baseKept = "a shadow needs it"
			}
		}
	}
	runs := shadow.Runs(cache)
	s.add("runs", runs, size(runs), "", func() error { return os.RemoveAll(runs) })
	bases := filepath.Join(cache, tree.BasesFolder)
	freed := s.add("base", bases, size(bases), baseKept, func() error {
		if err := tree.Reclaim(cache, 0); err != nil || size(bases) == 0 {
			return err
		}
		return shadow.ErrInUse
	})
	if freed && empty && vanished && !s.DryRun {
		s.err = errors.Join(s.err, os.RemoveAll(cache))
	}
}

// add frees an item unless it is kept, and lists it if it takes any space.
func (s *sweep) add(kind, path string, bytes int64, kept string, free func() error) (freed bool) {
	if kept == "" && !s.DryRun {
		if err := free(); err != nil {
			if kept = err.Error(); !errors.Is(err, shadow.ErrInUse) {
				s.err = errors.Join(s.err, err)
			}
		}
	}
	if bytes > 0 {
		s.items = append(s.items, Item{s.project, kind, path, bytes, kept})
	}
	return kept == ""
}

// size adds up the files that can be seen at or below path.
func size(path string) (bytes int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
