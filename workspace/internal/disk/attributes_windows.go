package disk

import (
	"io/fs"
	"os"
	"syscall"
)

// identity makes do with the creation time, since Lstat gives neither a change time nor a file id here.
func identity(info fs.FileInfo) (changed int64, inode uint64) {
	if data, ok := info.Sys().(*syscall.Win32FileAttributeData); ok {
		inode = uint64(data.CreationTime.Nanoseconds())
	}
	return 0, inode
}

// replaceable is never true on Windows: a rename would drop the file's ACL, its streams and its hard links, and fails
// while another program has it open.
func replaceable(string, fs.FileInfo) bool { return false }

func inherit(*os.File, string) {}
