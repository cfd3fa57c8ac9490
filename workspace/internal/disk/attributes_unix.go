//go:build unix

package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// replaceable reports whether a new file can take this one's place with nothing lost: no other hard link, and an
// owner and a folder that allow it.
func replaceable(path string, info fs.FileInfo) bool {
	stat := info.Sys().(*syscall.Stat_t)
	if stat.Nlink > 1 || unix.Access(filepath.Dir(path), unix.W_OK) != nil {
		return false
	}
	if uid := os.Geteuid(); uid == 0 || int(stat.Uid) != uid {
		return uid == 0
	}
	groups, _ := os.Getgroups()
	return slices.Contains(append(groups, os.Getegid()), int(stat.Gid))
}

// inherit gives file the owner and the extended attributes, which include ACLs, of the one that it will replace.
// It is best effort, because many file systems have neither.
func inherit(file *os.File, path string) {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return
	}
	_ = file.Chown(int(stat.Uid), int(stat.Gid))
	size, err := unix.Llistxattr(path, nil)
	if err != nil || size == 0 {
		return
	}
	buffer := make([]byte, 64<<10)
	if size, err = unix.Llistxattr(path, buffer); err != nil {
		return
	}
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		if size, err := unix.Lgetxattr(path, name, buffer); err == nil {
			_ = unix.Fsetxattr(int(file.Fd()), name, buffer[:size], 0)
		}
	}
}
