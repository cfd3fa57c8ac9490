package stress_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"emend/cmd/emend/chat"
)

// The chat in a terminal has goroutines that the plain one lacks: for the keyboard, the screen, the jobs and the
// status line. TestMain finds any that is left.
func TestTheFullChatStopsAllThatItStarted(t *testing.T) {
	// "@a" starts a completion. No key may follow the last: Bubble Tea's reader would wait for ever to hand it over.
	for name, keys := range map[string]string{"by a signal": "", "by Ctrl+C": "@a\x03\x03", "by Ctrl+D": "@a\x15\x04"} {
		t.Run(name, func(t *testing.T) {
			_, options := halfway(t)
			t.Setenv("TERM", "xterm")
			t.Setenv("NO_COLOR", "1")
			user, device := terminal(t)
			life, leave := context.WithCancel(t.Context())
			defer leave()
			ended := make(chan error, 1)
			go func() {
				defer device.Close()
				ended <- runChat(life, options, chat.Options{In: device, Out: device, Err: device})
			}()
			c := &client{user, bufio.NewReader(user), t}
			c.after("(Tab)")
			fmt.Fprint(c, "go\r")
			c.after("Halfway")
			var want error
			if fmt.Fprint(c, keys); keys == "" {
				want = context.Canceled
				leave()
			}
			if _, err := io.Copy(io.Discard, user); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatal("the chat did not end")
			}
			if err := <-ended; !errors.Is(err, want) {
				t.Errorf("the chat ended with %v", err)
			}
		})
	}
}

// terminal returns the two ends of a pseudo-terminal.
func terminal(t *testing.T) (user, device *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	user = os.NewFile(uintptr(fd), "terminal")
	t.Cleanup(func() { user.Close() })
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	err = errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0), unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 40, Col: 100}),
		user.SetReadDeadline(time.Now().Add(90*time.Second))) // only ends a test that would hang
	if err == nil {
		device, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	return user, device
}
