// Package disk reads the user's files, and writes sets of them so that a failure or a crash can be repaired.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"emend/workspace/draft"
	"emend/workspace/internal/scan"
)

// Limit is the size of the largest file that is read or drafted.
const Limit = 16 << 20

// ErrTooLarge means that a file is over Limit.
var ErrTooLarge = errors.New("is larger than 16 MB, the limit for a file that Emend reads or edits")

// LinkMode is the mode of every symbolic link.
const LinkMode = fs.ModeSymlink | fs.ModePerm

// An Entry is what a path held when it was read. A folder counts as no file.
type Entry struct {
	draft.File
	Folder bool
	stamp  scan.Stamp
}

// Missing reports whether err means that nothing is at the path.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Read reads a file, or a symbolic link itself. While the bytes are the same, so is the Content of previous.
func Read(path string, previous Entry) Entry {
	now := time.Now()
	stamp, err := scan.Stat(path)
	if err != nil {
		return failed(err)
	}
	if previous.Exists() && previous.stamp.Vouches(stamp) {
		return previous
	}
	info, err := os.Lstat(path) // a stamp lacks the setuid and sticky bits
	if err != nil {
		return failed(err)
	}
	s := Entry{stamp: stamp.At(now)}
	var data string
	switch {
	case info.IsDir():
		return Entry{Folder: true}
	case info.Mode()&fs.ModeSymlink != 0:
		s.Mode = LinkMode
		data, err = os.Readlink(path)
	case info.Mode().Type()&^fs.ModeIrregular != 0: // Windows calls a cloud-backed file irregular
		err = fmt.Errorf("%s is not a regular file", path)
	case info.Size() > Limit:
		err = fmt.Errorf("%s %w", path, ErrTooLarge)
	default:
		s.Mode = info.Mode() &^ fs.ModeType
		data, err = readAll(path, info.Size())
	}
	if err != nil {
		return failed(err)
	}
	s.Alias = func() bool { return alias(path) }
	if s.Content = previous.Content; s.Content == nil || s.Content.Data != data {
		s.Content = draft.NewContent(data)
	}
	return s
}

// alias reports whether a file's folder lists it only in another case.
func alias(path string) (other bool) {
	name := filepath.Base(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if entry.Name() == name {
			return false
		}
		other = other || strings.EqualFold(entry.Name(), name)
	}
	return other
}

func failed(err error) Entry {
	if Missing(err) {
		return Entry{}
	}
	if busy(err) {
		err = fmt.Errorf("another program has it open (%w); close it there and try again", err)
	}
	return Entry{File: draft.File{Err: err}}
}

func readAll(path string, size int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var data strings.Builder
	data.Grow(int(size))
	if n, err := io.CopyBuffer(&data, io.LimitReader(file, Limit+1), make([]byte, min(size+512, 64<<10))); err != nil {
		return "", err
	} else if n > Limit {
		return "", fmt.Errorf("%s %w", path, ErrTooLarge)
	}
	return data.String(), nil
}

// IsDir reports whether path is a folder, and not a link to one.
func IsDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// IsLink reports whether path is a symbolic link.
func IsLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// Inside yields what lies below a folder, but for the folders that can be read.
func Inside(root, dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		_ = fs.WalkDir(os.DirFS(root), dir, func(rel string, entry fs.DirEntry, err error) error {
			if (err != nil || !entry.IsDir()) && !yield(rel) {
				return fs.SkipAll
			}
			return nil
		})
	}
}
