package shadow

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"time"

	"emend/workspace/internal/scan"
)

// These bound the search for files that were both moved and edited.
const maxComparisons, maxSimilar = 2500, 1 << 20

// coarseTime is how far the times of some file systems lag behind the clock.
const coarseTime = 2 * time.Second

// followMoves takes a folder that looks like build output for part of the project if one of the project's files was
// moved into it, and reports whether it found any. The draft would otherwise hold the deletion alone.
func (s *Shadow) followMoves(deviations []deviation) (found bool) {
	gone := map[digest]bool{}
	sizes := map[int64]bool{}
	for _, d := range deviations {
		if d.now == nil && d.was.Placed.Size > 0 {
			gone[d.was.Sum], sizes[d.was.Placed.Size] = true, true
		}
	}
	if len(gone) == 0 {
		return false
	}
	s.Copy.Each("", func(dir string, n *scan.Node) {
		if !n.Mode.IsDir() || n.Entered || s.Real.Find(dir) != nil || !matchesAny(plainBuildFolders, dir) || s.rules.ignored(dir, true) || !isSmall(s.copy(dir)) {
			return
		}
		s.eachFileIn(dir, func(rel string, stamp scan.Stamp) {
			if sizes[stamp.Size] && !s.rules.entered[dir] {
				if data, err := s.read(deviation{rel: rel, now: &scan.Node{Stamp: stamp}}); err == nil && gone[sum(data)] {
					s.rules.entered[dir], found = true, true
				}
			}
		})
	})
	return found
}

// identity is the part of a stamp that a move keeps.
func identity(s scan.Stamp) scan.Stamp {
	return scan.Stamp{Inode: s.Inode, Size: s.Size, Modified: s.Modified}
}

// outputReplaced reports whether r is build output, in whose place a command has since left another file.
func (r *record) outputReplaced(now scan.Stamp) bool {
	return r.Output && identity(r.Placed) != identity(now)
}

// withMoved marks the project's files under their new names, and adds those that went to an ignored path or among
// build output. Accepting the deletion alone would lose them.
func (s *Shadow) withMoved(deviations []deviation) []deviation {
	gone := map[scan.Stamp]bool{}
	for _, d := range deviations {
		if d.now == nil {
			gone[identity(d.was.Placed)] = true
		}
	}
	found := func(stamp scan.Stamp) bool {
		defer delete(gone, identity(stamp))
		return gone[identity(stamp)]
	}
	for i, d := range deviations {
		deviations[i].moved = d.now != nil && found(d.now.Stamp)
	}
	if len(gone) == 0 {
		return deviations
	}
	consider := func(rel string, stamp scan.Stamp) {
		r := s.Records[rel]
		if (r == nil || r.outputReplaced(stamp)) && found(stamp) {
			deviations = append(deviations, deviation{rel: rel, now: &scan.Node{Stamp: stamp}, moved: true})
		}
	}
	s.eachFile(func(dir string) bool { return len(gone) > 0 && path.Base(dir) != gitFolder }, consider)
	return deviations
}

// followEdited turns a deletion into a move if the command left most of the file at a new, ignored path.
func (s *Shadow) followEdited(changes []Change) {
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.Delete }) {
		return
	}
	since, comparisons := s.synced.Add(-coarseTime).UnixNano(), 0
	consider := func(rel string, stamp scan.Stamp) {
		if s.Records[rel] != nil || !stamp.Mode.IsRegular() || stamp.Size > maxSimilar || stamp.Changed < since ||
			comparisons > maxComparisons || !s.rules.ignored(rel, false) {
			return
		}
		d := deviation{rel: rel, now: &scan.Node{Stamp: stamp}, moved: true}
		data, _ := s.read(d) // nothing is similar to what cannot be read
		for i, c := range changes {
			if !c.Delete {
				continue
			}
			if comparisons++; similar(c.Before, data) {
				if move, err := s.adopt(d); err == nil {
					move.From, move.Before, move.Create = c.Path, c.Before, false
					changes[i] = *move
				}
				return
			}
		}
	}
	// A build's copy of a source file is no move.
	generated := slices.Concat(plainBuildFolders, buildFolders, dependencyFolders, []string{gitFolder})
	s.eachFile(func(dir string) bool { return !matchesAny(generated, dir) }, consider)
}

// eachFile visits the shadow's scanned files, and those in the small, unscanned folders that enter picks.
func (s *Shadow) eachFile(enter func(dir string) bool, visit func(rel string, stamp scan.Stamp)) {
	s.Copy.Each("", func(rel string, n *scan.Node) {
		if !n.Mode.IsDir() {
			visit(rel, n.Stamp)
		} else if !n.Entered && enter(rel) && isSmall(s.copy(rel)) {
			s.eachFileIn(rel, visit)
		}
	})
}

// eachFileIn visits the files below a folder of the shadow that scans do not enter.
func (s *Shadow) eachFileIn(dir string, visit func(rel string, stamp scan.Stamp)) {
	_ = fs.WalkDir(s.files.FS(), dir, func(rel string, _ fs.DirEntry, _ error) error {
		if stamp, err := scan.Stat(s.copy(rel)); err == nil && !stamp.Mode.IsDir() {
			visit(rel, stamp.At(time.Now()))
		}
		return nil
	})
}

// pairMoves joins each deletion with the creation of the same or a very similar file.
func pairMoves(changes []Change) []Change {
	var gone, made []*Change
	for i := range changes {
		if c := &changes[i]; c.Delete {
			gone = append(gone, c)
		} else if c.Create {
			made = append(made, c)
		}
	}
	pair := func(match func(from, to *Change) bool) {
		made = slices.DeleteFunc(made, func(to *Change) bool {
			i := slices.IndexFunc(gone, func(from *Change) bool { return match(from, to) })
			if i >= 0 {
				to.From, to.Before, to.Create = gone[i].Path, gone[i].Before, false
				gone[i].Path = ""
				gone = slices.Delete(gone, i, i+1)
			}
			return i >= 0
		})
	}
	pair(func(from, to *Change) bool {
		return path.Base(from.Path) == path.Base(to.Path) && bytes.Equal(from.Before, to.After)
	})
	pair(func(from, to *Change) bool { return len(to.After) > 0 && bytes.Equal(from.Before, to.After) })
	pair(func(from, to *Change) bool {
		return path.Base(from.Path) == path.Base(to.Path) && similar(from.Before, to.After)
	})
	if len(gone)*len(made) <= maxComparisons {
		pair(func(from, to *Change) bool { return similar(from.Before, to.After) })
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Path == "" })
}

// similar reports whether more than half of the larger text is lines that both have.
func similar(a, b []byte) bool {
	larger := max(len(a), len(b))
	if larger > maxSimilar || 2*min(len(a), len(b)) <= larger {
		return false
	}
	lines := map[string]int{}
	for line := range bytes.Lines(a) {
		lines[string(line)]++
	}
	shared := 0
	for line := range bytes.Lines(b) {
		if lines[string(line)] > 0 {
			lines[string(line)]--
			shared += len(line)
		}
	}
	return 2*shared > larger
}
