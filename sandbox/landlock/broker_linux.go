package landlock

import (
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"emend/sandbox/internal/mounts"
	"emend/sandbox/internal/seccomp"
)

// A broker answers the calls that the filter reports. Another thread can change what a call's pointers and descriptors
// mean once they are checked, so the broker makes such a call itself, on what it has checked.
type broker struct {
	family  family
	files   files
	above   above
	sockets *sockets
}

func newBroker(supervisor int, rules []mounts.Rule, parents above, ports []int) *broker {
	var own files
	for _, rule := range rules {
		if rule.Access == mounts.Write {
			own = append(own, rule.Path)
		}
	}
	return &broker{family: family(supervisor), files: own, above: parents, sockets: newSockets(own, ports)}
}

func (b *broker) answer(c seccomp.Call, network bool) seccomp.Reply {
	switch c.Number {
	case unix.SYS_SOCKET:
		return seccomp.Return(b.sockets.create(c, network))
	case unix.SYS_BIND:
		return b.sockets.bind(c)
	case unix.SYS_LISTEN:
		return b.sockets.listen(c)
	case unix.SYS_CONNECT:
		return seccomp.Result(b.sockets.connect(c, network))
	case unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_PRLIMIT64:
		return b.family.permit(c.Int(0))
	case unix.SYS_FCNTL:
		return b.family.permit(c.Int(2))
	case unix.SYS_OPENAT:
		return b.above.open(c)
	case unix.SYS_IOCTL:
		return seccomp.Return(openTerminal(c))
	}
	return seccomp.Result(b.files.change(c))
}

// openTerminal opens the other end of a new terminal. A grant for its folder would take in the user's terminals too.
func openTerminal(c seccomp.Call) (int, error) {
	index, found := field(c.Proc("fdinfo/%d", c.Int(0)), "tty-index")
	if !found {
		return 0, unix.ENOTTY
	}
	fd, err := unix.Open("/dev/pts/"+strconv.Itoa(index), c.Int(2)&(unix.O_ACCMODE|unix.O_NONBLOCK)|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	return c.Give(fd, c.Int(2))
}

// field returns the first number on a named line of a file in /proc.
func field(path, name string) (int, bool) {
	data, _ := os.ReadFile(path)
	_, rest, _ := bytes.Cut(data, []byte("\n"+name+":\t"))
	end := bytes.IndexAny(rest, "\t\n")
	n, err := strconv.Atoi(string(rest[:max(end, 0)]))
	return n, err == nil
}
