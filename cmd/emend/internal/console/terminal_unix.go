//go:build unix

package console

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const terminalDevice = "/dev/tty"

func obeysEscapes(*os.File) bool { return true }

// dropInput reads the keyboard, through r, until nothing waits there. macOS cannot poll a terminal, so it selects.
func dropInput(keyboard *os.File, r io.Reader) error {
	for fd, buffer := int(keyboard.Fd()), make([]byte, 4096); ; {
		var waiting unix.FdSet
		waiting.Set(fd)
		n, err := unix.Select(fd+1, &waiting, nil, nil, &unix.Timeval{})
		if n > 0 {
			_, err = r.Read(buffer)
		}
		if n == 0 || err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
