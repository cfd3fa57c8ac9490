package shadow

import (
	"bytes"
	"io/fs"
	"path"
	"slices"

	"emend/workspace/internal/scan"
)

// maxComparisons bounds the search for files that were both moved and edited.
const maxComparisons = 2500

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
		_ = fs.WalkDir(s.files.FS(), dir, func(rel string, _ fs.DirEntry, _ error) error {
			stamp, err := scan.Stat(s.copy(rel))
			if err == nil && sizes[stamp.Size] {
				if data, err := s.read(deviation{rel: rel, now: &scan.Node{Stamp: stamp}}); err == nil && gone[sum(data)] {
					s.rules.entered[dir], found = true, true
					return fs.SkipAll
				}
			}
			return nil
		})
	})
	return found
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
	if larger > 1<<20 || 2*min(len(a), len(b)) <= larger {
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
