//go:build unix

package search

import "syscall"

// A file is a bare descriptor: os.File spends five more system calls on each open, to offer it to the poller.
type file int

func open(path string) (file, error) {
	for {
		// The flags matter if the file was swapped for a link or a pipe since it was listed.
		fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if err != syscall.EINTR {
			return file(fd), err
		}
	}
}

// read returns 0 and no error at the end.
func (f file) read(buf []byte) (int, error) {
	for {
		if n, err := syscall.Read(int(f), buf); err != syscall.EINTR {
			return n, err
		}
	}
}

func (f file) size() int64 {
	var st syscall.Stat_t
	if syscall.Fstat(int(f), &st) != nil {
		return 0
	}
	return st.Size
}

func (f file) close() { _ = syscall.Close(int(f)) }
