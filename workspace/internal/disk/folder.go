package disk

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
)

// folderMode is what to create a folder with, so that it is as private as this one. That is all permissions, less
// the umask, unless this one lets fewer users in than the root does.
func (b Batch) folderMode(dir string) fs.FileMode {
	info, err := os.Lstat(b.abs(dir))
	root, rootErr := os.Lstat(b.Root)
	if err != nil || rootErr != nil || root.Mode()&^info.Mode()&0o055 == 0 {
		return fs.ModePerm
	}
	return info.Mode().Perm() | 0o700
}

// makeFolder is MkdirAll with a mode for each folder, from the innermost out.
func makeFolder(dir string, modes []fs.FileMode) error {
	if len(modes) == 0 || IsDir(dir) {
		return os.MkdirAll(dir, fs.ModePerm)
	}
	if err := makeFolder(filepath.Dir(dir), modes[1:]); err != nil {
		return err
	}
	return os.Mkdir(dir, modes[0])
}

// removeEmpty removes a tree of folders that holds no files.
func removeEmpty(dir string) {
	if !IsDir(dir) {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		removeEmpty(filepath.Join(dir, entry.Name()))
	}
	_ = syscall.Rmdir(dir)
}

// Finish removes the folders that the batch's removals left empty, and flushes those that it changed.
func (b Batch) Finish() {
	for _, s := range slices.Backward(b.Steps) {
		if s.After.Exists() {
			continue
		}
		keep := s.Keep
		// An undo could not tell that a folder was private, so a deletion leaves it.
		for dir := path.Dir(s.Path); s.Twin == "" && dir != "." && dir != keep; dir = path.Dir(dir) {
			if b.folderMode(dir) != fs.ModePerm {
				keep = dir
				break
			}
		}
		b.prune(s.Path, keep)
	}
	if !b.Lazy {
		b.flushNames()
	}
}

func (b Batch) prune(rel, keep string) {
	for dir := path.Dir(rel); dir != "." && dir != keep; dir = path.Dir(dir) {
		if err := syscall.Rmdir(b.abs(dir)); err != nil && !Missing(err) {
			return
		}
	}
}
