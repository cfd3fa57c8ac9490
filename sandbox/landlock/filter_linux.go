package landlock

import (
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"emend/sandbox/internal/seccomp"
)

// The calls that only amd64 still has.
const (
	plainOpen, plainChmod, plainChown, plainLchown = 2, 90, 92, 94
	plainUtime, plainUtimes, plainFutimesat        = 132, 235, 261
)

const (
	// newCalls starts those that set attributes by path. Whatever a later kernel adds is refused with them.
	newCalls = 463
	// These requests choose who gets a socket's signals.
	fioSetOwn, siocSetGroup = 0x8901, 0x8902
	setFileAttributes       = 0x401c5820
	typeBits                = 0xf
)

// newFilter returns the filter for what Landlock leaves open at an ABI. With allReads, it reports every file that is
// opened to read.
func newFilter(abi int, allReads bool) ([]byte, error) {
	refuse, when, is, has := seccomp.Refuse, seccomp.When, seccomp.Is, seccomp.Has
	rules := slices.Concat(seccomp.Escapes(), []seccomp.Rule{
		{Call: newCalls, Later: true, Then: refuse(unix.ENOSYS)},
		// In a namespace of its own, a process would mean other things by its numbers and paths than the broker does.
		when(unix.SYS_CLONE, refuse(unix.EPERM), has(0, unix.CLONE_NEWUSER)),
		when(unix.SYS_UNSHARE, refuse(unix.EPERM), has(0, unix.CLONE_NEWUSER)),

		when(unix.SYS_SOCKET, seccomp.Allow, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE)),
		// A pair for datagrams could send to any path.
		when(unix.SYS_SOCKETPAIR, seccomp.Allow, is(0, unix.AF_UNIX), seccomp.Test{Argument: 1, Mask: typeBits, Value: unix.SOCK_STREAM}),
		when(unix.SYS_SOCKETPAIR, seccomp.Allow, is(0, unix.AF_UNIX), seccomp.Test{Argument: 1, Mask: typeBits, Value: unix.SOCK_SEQPACKET}),
		when(unix.SYS_SOCKETPAIR, refuse(unix.EACCES)),
		// Fast Open connects without connect.
		when(unix.SYS_SENDTO, refuse(unix.EOPNOTSUPP), has(3, unix.MSG_FASTOPEN)),
		when(unix.SYS_SENDMSG, refuse(unix.EOPNOTSUPP), has(2, unix.MSG_FASTOPEN)),
		when(unix.SYS_SENDMMSG, refuse(unix.EOPNOTSUPP), has(3, unix.MSG_FASTOPEN)),

		// Go's runtime sends this harmless one all the time.
		when(unix.SYS_TGKILL, seccomp.Allow, is(2, uint32(unix.SIGURG))),
		when(unix.SYS_PRLIMIT64, seccomp.Allow, is(0, 0)),
		when(unix.SYS_FCNTL, seccomp.Report, is(1, unix.F_SETOWN)),
		when(unix.SYS_FCNTL, refuse(unix.EPERM), is(1, unix.F_SETOWN_EX)),
		when(unix.SYS_IOCTL, seccomp.Report, is(1, unix.TIOCGPTPEER)),
	},
		seccomp.Each(refuse(unix.ENOSYS), unix.SYS_CLONE3, unix.SYS_PIDFD_SEND_SIGNAL),
		seccomp.Each(refuse(unix.EOPNOTSUPP), unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR),
		seccomp.Each(seccomp.Report, unix.SYS_SOCKET, unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_CONNECT),
		seccomp.Each(seccomp.Report, unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_PRLIMIT64),
		seccomp.Each(seccomp.Report, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT),
	)
	for _, request := range []uint32{fioSetOwn, siocSetGroup, unix.TIOCSTI, unix.FS_IOC_SETFLAGS, setFileAttributes, unix.FS_IOC_ENABLE_VERITY} {
		rules = append(rules, when(unix.SYS_IOCTL, refuse(unix.EPERM), is(1, request)))
	}
	opens := map[uintptr]int{unix.SYS_OPENAT: 2} // by the argument that holds their flags
	if runtime.GOARCH == "amd64" {
		opens[plainOpen] = 1
		rules = slices.Concat(rules, seccomp.Each(seccomp.Report, plainChmod, plainChown, plainLchown), seccomp.Each(refuse(unix.ENOSYS), plainUtime, plainUtimes, plainFutimesat))
	}
	if abi < 3 { // any file could be truncated, by its name or as it is opened for anything but writing
		rules = append(rules, when(unix.SYS_TRUNCATE, seccomp.Report), when(unix.SYS_OPENAT2, refuse(unix.ENOSYS)))
		for call, flags := range opens {
			for _, mode := range []uint32{unix.O_RDONLY, unix.O_ACCMODE} {
				rules = append(rules, when(call, refuse(unix.EACCES), seccomp.Test{Argument: flags, Mask: unix.O_TRUNC | unix.O_ACCMODE, Value: unix.O_TRUNC | mode}))
			}
		}
	}
	// This is how Bun opens a folder. The C library adds O_NONBLOCK, so most programs are spared the detour.
	const manner = unix.O_DIRECTORY | unix.O_ACCMODE | unix.O_NONBLOCK | unix.O_NOFOLLOW | unix.O_PATH
	rules = append(rules, when(unix.SYS_OPENAT, seccomp.Report, seccomp.Test{Argument: 2, Mask: manner, Value: unix.O_DIRECTORY}))
	if allReads {
		rules = append(rules, when(unix.SYS_OPENAT, seccomp.Report, seccomp.Test{Argument: 2, Mask: unix.O_ACCMODE | unix.O_PATH, Value: unix.O_RDONLY}))
	}
	return seccomp.Compile(rules...)
}
