package shadow

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"emend/workspace/internal/scan"
	"emend/workspace/tree"
)

// Tidy has the next SyncIn take back what commands did where the draft does not look: to ignored files, and among
// build output. Caches stay, and so does what an install wrote. It reports whether it found anything. With recent, it
// looks only at the work of the last command, which must not have been collected yet.
func (s *Shadow) Tidy(recent bool) (found bool, err error) {
	if s.target == nil {
		return false, nil
	}
	t := s.tidying(recent)
	skipped, err := s.scan()
	if err != nil {
		return false, err
	}
	s.Copy.Each("", func(rel string, n *scan.Node) {
		if !n.Mode.IsDir() && t.isStray(rel, n.Stamp) && !s.target.Overlaid(rel) && (s.target.ignored(rel, false) || matchesAny(buildFiles, rel)) {
			t.takeBack(rel)
		}
	})
	for _, dir := range skipped {
		if s.purposeOf(dir, work) != cache && (s.Attached[dir] == nil || s.Kind == Unmounted) {
			t.walk(dir, s.written(dir), func(rel string, stamp scan.Stamp) {
				if t.isStray(rel, stamp) {
					t.takeBack(rel)
				}
			})
		}
	}
	for dir, a := range s.Attached {
		if s.Kind != Unmounted && s.purposeOf(dir, work) != cache && !tree.MarkedAsOutput(a.Source) && t.soiled(dir, a.Source) {
			a.Outdated, s.tidied[dir], t.found = true, true, true
		}
	}
	for _, rel := range s.ignoredFiles() {
		if _, there := s.stat(rel); !there && !t.inCache(rel) {
			t.takeBack(rel)
		}
	}
	return t.found, nil
}

// IsCache reports whether a path is an attached folder that holds no packages, and that Tidy leaves alone.
func (s *Shadow) IsCache(dir string) bool {
	return s.Attached[dir] != nil && !s.target.Dependency(dir) && (s.purposeOf(dir, work) == cache || tree.MarkedAsOutput(s.target.real(dir)))
}

// A tidying is one Tidy.
type tidying struct {
	*Shadow
	since    int64
	installs []period
	found    bool
}

func (s *Shadow) tidying(recent bool) *tidying {
	t := &tidying{Shadow: s, installs: s.slot.ledger().Periods}
	if recent {
		t.since = s.looked
	}
	return t
}

func (t *tidying) byInstall(stamp scan.Stamp) bool {
	return slices.ContainsFunc(t.installs, func(p period) bool { return p.From < stamp.Changed && stamp.Changed <= p.To })
}

// isStray tells what a command wrote from what a sync did, and from mount points.
func (t *tidying) isStray(rel string, stamp scan.Stamp) bool {
	r := t.Records[rel]
	return stamp.Changed > t.since && (r == nil || r.Placed.Changed != stamp.Changed) && !t.byInstall(stamp) &&
		!t.Large[rel] && !tree.InGit(rel) && (stamp.Size > 0 || !t.target.withholds(rel))
}

func (t *tidying) takeBack(rel string) {
	t.Records[rel], t.Stale[rel], t.tidied[rel], t.found = &record{}, true, true, true
}

// walk visits the files that are written to dir, which holds the folder top of the project.
func (t *tidying) walk(top, dir string, visit func(rel string, stamp scan.Stamp)) {
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		rel := top + filepath.ToSlash(name[len(dir):])
		switch {
		case err != nil:
		case !entry.IsDir():
			if stamp, err := scan.Stat(name); err == nil {
				visit(rel, stamp)
			}
		case name != dir && (entry.Name() == tree.GitFolder || t.Attached[rel] != nil || t.holdsPackages(rel)):
			return fs.SkipDir
		}
		return nil
	})
}

// soiled reports whether commands have changed an attached folder, in which no install has a part.
func (t *tidying) soiled(dir, source string) bool {
	soiled, installed := t.removed(dir), false
	for _, writes := range writesTo(t.attachmentWrites(dir)) {
		t.walk(dir, writes, func(rel string, stamp scan.Stamp) {
			// A copy of the user's own file keeps its time.
			if users, _ := scan.Stat(filepath.Join(source, rel[len(dir):])); users.Modified != stamp.Modified || users.Size != stamp.Size {
				soiled, installed = soiled || stamp.Changed > t.since, installed || t.byInstall(stamp)
			}
		})
	}
	return soiled && !installed
}

func (t *tidying) inCache(rel string) bool {
	return anyAbove(rel, func(dir string) bool { return t.purposeOf(dir, work) == cache })
}

// ignoredFiles returns those of the user's that the shadow is to hold a copy of.
func (s *Shadow) ignoredFiles() []string {
	all := slices.Collect(maps.Keys(s.Records))
	if s.lower != nil {
		for rel, f := range s.lower.Below(".") {
			if f.Ignored && s.Records[rel] == nil {
				all = append(all, rel)
			}
		}
	}
	return slices.DeleteFunc(all, func(rel string) bool {
		f, wanted := s.target.want(rel)
		return !wanted || !f.Ignored || s.have(rel) == nil
	})
}
