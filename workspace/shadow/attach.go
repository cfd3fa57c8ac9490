package shadow

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"emend/workspace/git"
	"emend/workspace/internal/scan"
)

// Mounts are what a sandbox must add to the shadow. Targets are paths as commands see them.
type Mounts struct {
	Attachments []Attachment
	ReadOnly    []Mount // in order

	// stamps are those of files that are mounted or mounted over. Replacing such a file undoes the mount.
	stamps []scan.Stamp
}

// An Attachment is a large ignored folder, to be mounted copy-on-write at its own path.
type Attachment struct{ Path, Upper string }

// A Mount is a file or folder to be mounted read-only.
type Mount struct{ Source, Target string }

// Mounts returns the mounts as of the last SyncIn.
func (s *Shadow) Mounts() Mounts { return s.mounts }

// An attachment notices changes to a folder too large to scan, by the entries nearest its top: package managers and
// compilers all leave traces there.
type attachment struct {
	Sentinels map[string]scan.Stamp
	// Outdated says that the folder changed while the shadow was in use.
	Outdated bool
}

const maxSentinels = 64

func (s *Shadow) watch(dir string) *attachment {
	a := &attachment{Sentinels: map[string]scan.Stamp{}}
	for queue := []string{dir}; len(queue) > 0 && len(a.Sentinels) < maxSentinels; queue = queue[1:] {
		rel := queue[0]
		a.Sentinels[rel], _ = scan.Stat(s.real(rel))
		if len(a.Sentinels)+len(queue) > maxSentinels || !a.Sentinels[rel].Mode.IsDir() {
			continue
		}
		entries, _ := os.ReadDir(s.real(rel))
		for _, entry := range entries {
			hidden := strings.HasPrefix(entry.Name(), ".")
			// Hidden files at the top are the package managers' own records. Hidden folders are mostly caches.
			if entry.IsDir() && !hidden && entry.Name() != "__pycache__" || !entry.IsDir() && hidden && rel == dir {
				queue = append(queue, rel+"/"+entry.Name())
			}
		}
	}
	return a
}

// changedAttachments lists the large folders that came, went or changed.
func (s *Shadow) changedAttachments() []string {
	isAttached := func(dir string) bool {
		n := s.Real.Find(dir)
		return n != nil && n.Mode.IsDir() && s.kindOf(dir) == attached
	}
	var changed []string
	for dir, a := range s.Attached {
		same := isAttached(dir)
		for rel, was := range a.Sentinels {
			now, _ := scan.Stat(s.real(rel))
			same = same && was == now
		}
		if !same {
			changed = append(changed, dir)
		}
	}
	for rel := range s.Stale {
		if s.Attached[rel] == nil && isAttached(rel) {
			changed = append(changed, rel)
		}
	}
	return changed
}

// exposesSecret forgets the attachments among dirs in which a secret has appeared, so that they are judged again.
func (s *Shadow) exposesSecret(dirs []string) (found bool, err error) {
	for _, dir := range dirs {
		if s.Attached[dir] != nil && s.holdsSecret(dir) {
			s.options.Detach(dir + " changed in the real folder")
			delete(s.Attached, dir)
			s.rules, found = nil, true
			err = errors.Join(err, removeAll(s.upper(dir)))
		}
	}
	return found, err
}

// attach starts each changed folder afresh: writes made on top of its old content would not fit the new. It reports
// whether any had changed.
func (s *Shadow) attach(changed []string, inUse bool) (bool, error) {
	pending := slices.Clone(changed)
	for dir, a := range s.Attached {
		if a.Outdated && !inUse && !slices.Contains(changed, dir) {
			pending = append(pending, dir)
		}
	}
	for _, dir := range pending {
		n := s.Real.Find(dir)
		wanted := n != nil && n.Mode.IsDir() && s.kindOf(dir) == attached
		known := s.Attached[dir] != nil
		if s.Unmounted && wanted && !known {
			s.notes = append(s.notes, dir+"/ is ignored and too large to copy, so commands do not see it.")
		}
		if !s.Unmounted && (!wanted || !known || !inUse || s.isDependency(dir)) {
			s.options.Detach(dir + " changed in the real folder")
			if err := removeAll(s.upper(dir)); err != nil {
				return false, err
			}
			known = false
		}
		if delete(s.Attached, dir); wanted {
			s.Attached[dir] = s.watch(dir)
			s.Attached[dir].Outdated = known && !s.Unmounted
		}
		s.Stale[dir] = true
	}
	return len(pending) > 0 && !s.Unmounted, nil
}

func (s *Shadow) upper(dir string) string {
	name := sum([]byte(dir))
	return s.slot.path("uppers", fmt.Sprintf("%x", name[:8]))
}

func (s *Shadow) updateMounts(layout git.Layout) error {
	if s.Unmounted {
		return s.borrowHistory(layout)
	}
	var m Mounts
	for _, dir := range slices.Sorted(maps.Keys(s.Attached)) {
		m.Attachments = append(m.Attachments, Attachment{Path: s.real(dir), Upper: s.upper(dir)})
	}
	for _, rel := range slices.Sorted(maps.Keys(s.Large)) {
		stamp, _ := scan.Stat(s.real(rel))
		m.ReadOnly, m.stamps = append(m.ReadOnly, Mount{s.real(rel), s.real(rel)}), append(m.stamps, scan.Stamp{Inode: stamp.Inode})
	}
	var histories []string
	if layout.Top != "" {
		histories = append(histories, layout.Common)
		if link := filepath.Join(layout.Top, gitFolder); link != layout.Common {
			m.ReadOnly = append(m.ReadOnly, Mount{link, link})
		}
	}
	for _, rel := range slices.Sorted(maps.Keys(s.Nested)) {
		if s.Real.Find(path.Dir(rel)) != nil {
			histories = append(histories, s.real(rel))
		}
	}
	for _, dir := range histories {
		m.ReadOnly = append(m.ReadOnly, Mount{dir, dir})
		if err := s.maskConfigs(dir, &m); err != nil {
			return err
		}
	}
	if !reflect.DeepEqual(m, s.mounts) {
		s.options.Detach("the repository's configuration or a large file changed")
		s.mounts = m
	}
	return nil
}
