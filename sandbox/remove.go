package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveAll deletes a folder that a Box wrote to. Such a folder defeats os.RemoveAll: Go's module
// cache is read-only, and an overlay's work folder has no permissions at all.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
