// Package mirror keeps a folder equal to one on another machine, and moves only what differs in content. The far side
// needs a POSIX shell with cat, find, stat, sha256sum, readlink, tar and gzip. Nothing that it says is trusted.
package mirror

import (
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// A Mirror is one pair of folders. The far one starts empty. It is not safe for concurrent use, or of any use after
// an error.
type Mirror struct {
	shell     *Shell
	near, far string
	stays     func(rel string, folder bool) bool

	// agreed is what both sides held after the last Push or Pull.
	agreed map[string]*entry
	// apart holds the far paths that stay, with true for the folders, which the next listing need not enter.
	apart map[string]bool
	// latest is the last second that is known to have begun on the far side, or to be a file's time there.
	latest int64
}

// New returns a Mirror. What stays picks, and all below it, is neither sent, nor brought back, nor deleted here.
func New(shell *Shell, near, far string, stays func(rel string, folder bool) bool) *Mirror {
	return &Mirror{shell: shell, near: near, far: far, stays: stays, agreed: map[string]*entry{}, apart: map[string]bool{}}
}

// content is all that makes two entries the same.
type content struct {
	mode fs.FileMode // the type, with a file's permissions
	size int64
	sum  [sha256.Size]byte // of a file's bytes, or a link's target
}

type entry struct {
	content
	// While a side's stamp is the same, so is the content there. That of an entry that is too new to tell is zero.
	near nearStamp
	far  string
	// modified is the far file's time.
	modified int64
}

type nearStamp struct {
	inode, size, changed int64
}

func modeOf(mode fs.FileMode) fs.FileMode {
	if mode.IsRegular() {
		return mode.Perm()
	}
	return mode.Type()
}

func sumOf(r io.Reader) (sum [sha256.Size]byte, size int64, err error) {
	hash := sha256.New()
	size, err = io.Copy(hash, r)
	return [sha256.Size]byte(hash.Sum(nil)), size, err
}

// open returns a file's bytes, or a link's target.
func open(root *os.Root, rel string, mode fs.FileMode) (io.ReadCloser, error) {
	if mode.IsRegular() {
		return root.Open(rel)
	}
	target, err := root.Readlink(rel)
	return io.NopCloser(strings.NewReader(target)), err
}

// staysBelow reports whether a path stays, by its own name or by a folder's above it.
func (m *Mirror) staysBelow(rel string, folder bool) bool {
	return rel != "." && (m.stays(rel, folder) || m.staysBelow(path.Dir(rel), true))
}

// batches splits paths into lists that fit on a command line, each written as ./path.
func batches(paths []string) (all [][]string) {
	const most = 48 << 10
	size := most
	for _, rel := range paths {
		if size += len(rel) + 16; size > most {
			all, size = append(all, nil), len(rel)
		}
		all[len(all)-1] = append(all[len(all)-1], "./"+rel)
	}
	return all
}
