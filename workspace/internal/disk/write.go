package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/sourcegraph/conc/iter"

	"emend/workspace/draft"
	"emend/workspace/space"
)

// ErrChanged means that a file was no longer what it had been a moment before.
var ErrChanged = errors.New("changed while it was about to be written; try again")

// A Step takes one path from Before to After. Its paths are slash-separated and relative to the root.
type Step struct {
	Path          string
	Before, After draft.File `json:"-"`
	Twin          string     `json:",omitempty"` // the other half of a move
	Keep          string     `json:",omitempty"` // a removal also removes the folders that it empties, up to this one
	// Prepare fills in the rest.
	Temp    string // where the new content is staged: in the nearest folder that exists
	InPlace bool   `json:",omitempty"`
	// Folders has the permissions of the folders that a moved file leaves, from the innermost out.
	Folders []fs.FileMode `json:",omitempty"`
}

// A Batch is steps that happen together.
type Batch struct {
	Root  string
	Steps []Step
	// Lazy leaves it to the system when to flush the folders. Content is always flushed before it takes a file's name.
	Lazy bool
}

// Atomic reports whether a prepared batch is one rename, which even a power cut cannot leave half done.
func (b Batch) Atomic() bool {
	return len(b.Steps) == 1 && b.Steps[0].After.Exists() && !b.Steps[0].InPlace
}

func (b Batch) abs(rel string) string { return filepath.Join(b.Root, filepath.FromSlash(rel)) }

func (b Batch) read(rel string) draft.File { return Read(b.abs(rel), Entry{}).File }

// now returns what a step's path holds. The two halves of a move that only respells a name do not see each other's file.
func (b Batch) now(s Step) draft.File {
	if draft.Respells(s.Path, s.Twin) {
		return b.read(s.Path).Exact()
	}
	return b.read(s.Path)
}

func (s Step) modeOnly() bool {
	return s.After.Exists() && draft.Same(s.Before.Content, s.After.Content) && s.Before.Mode.Type() == s.After.Mode.Type()
}

// Prepare checks that every step can be made, and decides how. It writes nothing.
func (b Batch) Prepare() error {
	steps := map[string]*Step{}
	for i := range b.Steps {
		s := &b.Steps[i]
		if steps[s.Path] != nil {
			return fmt.Errorf("two hunks would write %s; take them one at a time", s.Path)
		}
		steps[s.Path] = s
	}
	rewritten := map[*Step]fs.FileInfo{}
	removed := func(rel string) bool { return steps[rel] != nil && !steps[rel].After.Exists() }
	for i := range b.Steps {
		s := &b.Steps[i]
		folder := ""
		for dir := path.Dir(s.Path); dir != "."; dir = path.Dir(dir) {
			info, err := os.Lstat(b.abs(dir))
			switch {
			case Missing(err) || removed(dir):
				folder = ""
			case err != nil:
				return err
			case !info.IsDir(): // a link too: it could lead anywhere
				return fmt.Errorf("cannot write %s, because %s is not a folder", s.Path, dir)
			case steps[dir] != nil:
				folder = ""
			default:
				folder = cmp.Or(folder, dir)
			}
		}
		s.Temp = path.Join(folder, ".emend-"+draft.NewID()+".tmp")
		if s.Before.Exists() && !s.modeOnly() {
			if err := awaitFree(b.abs(s.Path), !s.After.Exists()); err != nil {
				return explain(s.Path, err)
			}
		}
		if !s.After.Exists() || s.modeOnly() {
			continue
		}
		for dir := path.Dir(s.Twin); dir != "."; dir = path.Dir(dir) {
			s.Folders = append(s.Folders, b.folderMode(dir))
		}
		info, err := os.Lstat(b.abs(s.Path))
		switch {
		case err != nil, draft.Respells(s.Path, s.Twin) && !info.IsDir() && !b.now(*s).Exists():
		case info.IsDir():
			for rel := range Inside(b.Root, s.Path) {
				if !removed(rel) {
					return fmt.Errorf("cannot write %s, because it is a folder that holds %s", s.Path, rel)
				}
			}
		case info.Mode()&0o200 == 0 && s.After.Mode&0o200 == 0:
			return fmt.Errorf("%s is read-only (%w); make it writable and try again", s.Path, fs.ErrPermission)
		default:
			s.InPlace = (s.Before.Mode|s.After.Mode)&fs.ModeSymlink == 0 && !replaceable(b.abs(s.Path), info)
		}
		if !s.InPlace {
			continue
		}
		for other, otherInfo := range rewritten {
			if os.SameFile(info, otherInfo) && !other.After.Equal(s.After) {
				return fmt.Errorf("%s and %s are hard links to one file; accept their hunks one file at a time", other.Path, s.Path)
			}
		}
		rewritten[s] = info
	}
	return nil
}

// Run makes the steps, and reports how far it got. Everything is staged before anything is touched, so that a full
// disk stops it early. After an error, call RollBack.
func (b Batch) Run() (touched map[string]bool, err error) {
	touched = map[string]bool{}
	failures := iter.Mapper[Step, error]{MaxGoroutines: parallelFlushes}.Map(b.Steps, func(s *Step) error { return b.stage(*s) })
	for i, err := range failures {
		if err != nil {
			return touched, explain(b.Steps[i].Path, err)
		}
	}
	// Removals go first, since a file may give way to a folder of the same name, or the reverse.
	for _, writing := range []bool{false, true} {
		for _, s := range b.Steps {
			if s.After.Exists() != writing {
				continue
			}
			now := b.now(s)
			if s.InPlace && now.Equal(s.After) { // through another hard link
				continue
			}
			if busy(now.Err) {
				return touched, explain(s.Path, now.Err)
			}
			if now.Err != nil || !now.Equal(s.Before) {
				return touched, fmt.Errorf("%s %w", s.Path, ErrChanged)
			}
			touched[s.Path] = true
			if err := b.swap(s); err != nil {
				return touched, explain(s.Path, err)
			}
		}
	}
	b.Finish()
	return touched, nil
}

func explain(rel string, err error) error {
	switch {
	case space.Out(err):
		return fmt.Errorf("cannot write %s: the disk is full (%w); free some space and try again", rel, err)
	case busy(err):
		return fmt.Errorf("cannot write %s: another program has it open (%w); close it there and try again", rel, err)
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS):
		return fmt.Errorf("cannot write %s (%w); check its permissions and its folder's", rel, err)
	}
	return fmt.Errorf("cannot write %s: %w", rel, err)
}

func (b Batch) stage(s Step) error {
	if !s.After.Exists() || s.InPlace || s.modeOnly() {
		return nil
	}
	temp := b.abs(s.Temp)
	if err := os.MkdirAll(filepath.Dir(temp), 0o777); err != nil {
		return err
	}
	if s.After.Mode&fs.ModeSymlink != 0 {
		return os.Symlink(s.After.Content.Data, temp)
	}
	// A file that only moves stays the same file, with its times and its other hard links.
	if s.Twin != "" && b.read(s.Twin).Equal(s.After) && os.Link(b.abs(s.Twin), temp) == nil {
		return nil
	}
	mode := fs.FileMode(0o600)
	if s.After.Mode == 0 {
		mode = 0o666 // less the umask
	}
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(s.After.Content.Data)
	if s.After.Mode != 0 {
		inherit(file, b.abs(cmp.Or(s.Twin, s.Path)))
		// Some file systems refuse chmod, and give every file the same mode.
		if refused := file.Chmod(s.After.Mode); refused != nil {
			if info, statErr := file.Stat(); statErr != nil || info.Mode() != s.After.Mode {
				err = cmp.Or(err, refused)
			}
		}
	}
	return cmp.Or(err, flush(file))
}

func (b Batch) swap(s Step) error {
	target := b.abs(s.Path)
	switch {
	case !s.After.Exists():
		return os.Remove(target)
	case s.modeOnly():
		return os.Chmod(target, s.After.Mode)
	case s.InPlace:
		return rewrite(target, s)
	case !s.Before.Exists():
		removeEmpty(target)
		if err := makeFolder(filepath.Dir(target), s.Folders); err != nil {
			return err
		}
	}
	return os.Rename(b.abs(s.Temp), target)
}

// rewrite overwrites before it truncates, so that the old content's space is not given up first.
func rewrite(target string, s Step) error {
	file, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = file.WriteString(s.After.Content.Data); err == nil {
		err = file.Truncate(int64(len(s.After.Content.Data)))
	}
	if err == nil && s.After.Mode != s.Before.Mode {
		err = file.Chmod(s.After.Mode)
	}
	return cmp.Or(err, flush(file))
}
