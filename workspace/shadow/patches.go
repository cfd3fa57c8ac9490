package shadow

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"emend/workspace/internal/scan"
)

var packageCode = []string{"*.js", "*.[cm]js", "*.ts", "*.py", "*.rb", "*.php"}

// Unpatch takes back edits to the code within packages, which no install would repeat. A file that the user has is
// theirs again, and any other is gone, so that a check that needs it fails. It reports whether it found any. recent is
// as for Tidy.
func (s *Shadow) Unpatch(recent bool) (found bool, err error) {
	if s.target == nil {
		return false, nil
	}
	t := s.tidying(recent)
	skipped, err := s.scan()
	for _, dir := range skipped {
		if s.holdsPackages(dir) && (s.Attached[dir] == nil || s.Kind == Unmounted) {
			for _, rel := range t.patches(s.written(dir), s.target.real(dir)) {
				// One whose paths were rewritten is not as the user has it either.
				if stamp, _ := s.stat(path.Join(dir, rel)); t.isStray(path.Join(dir, rel), stamp) {
					t.takeBack(path.Join(dir, rel))
				}
			}
		}
	}
	for dir, a := range s.Attached {
		if !s.holdsPackages(dir) && !s.target.Dependency(dir) {
			continue
		}
		for _, writes := range writesTo(s.attachmentWrites(dir)) {
			for _, rel := range t.patches(writes, a.Source) {
				s.options.Detach("an edit within a package was taken back")
				err, t.found = errors.Join(err, restore(writes, a.Source, rel)), true
			}
		}
	}
	return t.found, err
}

// patches returns the code below dir that is neither the user's own nor an installer's.
func (t *tidying) patches(dir, users string) (patched []string) {
	files := os.DirFS(dir)
	stray := func(rel string) bool {
		now, err := scan.Stat(filepath.Join(dir, rel))
		was, _ := scan.Stat(filepath.Join(users, rel))
		return err == nil && now.Mode.IsRegular() && !t.byInstall(now) && (now.Modified != was.Modified || now.Size != was.Size)
	}
	_ = fs.WalkDir(files, ".", func(rel string, entry fs.DirEntry, err error) error {
		switch name := path.Base(rel); {
		case err != nil:
		case !entry.IsDir():
			if !matchesAny(packageCode, rel) || !stray(rel) {
				break
			}
			if stamp, _ := scan.Stat(filepath.Join(dir, rel)); stamp.Changed > t.since {
				patched = append(patched, rel)
			}
		case rel != "." && name[0] == '.' && name != ".pnpm" && name != ".bun" || name == "__pycache__":
			return fs.SkipDir
		case stray(path.Join(rel, "package.json")): // a runner has replaced the whole package, as uv and tox do
			return fs.SkipDir
		case strings.HasSuffix(rel, "site-packages"):
			if records, _ := fs.Glob(files, rel+"/*.dist-info/RECORD"); slices.ContainsFunc(records, stray) {
				return fs.SkipDir
			}
		}
		return nil
	})
	return patched
}

func restore(dir, users, rel string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	stamp, _ := scan.Stat(filepath.Join(users, rel))
	return copyEntry(root, filepath.Join(users, rel), rel, stamp)
}
