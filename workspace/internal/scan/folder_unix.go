//go:build unix

package scan

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// foldersKeepTime says that a folder's stamp changes whenever its list of names does.
const foldersKeepTime = true

// A folder is a descriptor: a path could be redirected by a link while the scan runs, and takes longer to resolve.
type folder int

const folderFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC

func openRoot(path string) (folder, error) {
	dir, err := folder(unix.AT_FDCWD).open(path)
	if err != nil {
		return dir, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return dir, nil
}

func (f folder) open(name string) (folder, error) {
	for {
		if fd, err := unix.Openat(int(f), name, folderFlags, 0); err != unix.EINTR {
			return folder(fd), err
		}
	}
}

func (f folder) close() { _ = unix.Close(int(f)) }

func (f folder) names() (names []string, err error) {
	buffer := make([]byte, 8<<10)
	for {
		n, err := unix.ReadDirent(int(f), buffer)
		if err == unix.EINTR {
			continue
		}
		if err != nil || n == 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

func (f folder) stat(name string) (Stamp, error) {
	var st unix.Stat_t
	var err error = unix.EINTR
	for err == unix.EINTR {
		err = unix.Fstatat(int(f), name, &st, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return Stamp{}, err
	}
	mode := fs.FileMode(st.Mode) & fs.ModePerm
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	return Stamp{Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(), Inode: st.Ino, Mode: mode}, nil
}

// Stat returns the stamp of a path, without following a link at its end.
func Stat(path string) (Stamp, error) { return folder(unix.AT_FDCWD).stat(path) }

// StatAt is Stat for a name in an open folder.
func StatAt(dir int, name string) (Stamp, error) { return folder(dir).stat(name) }
