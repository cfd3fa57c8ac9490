package supervisor

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	receiveFlags     = 0
	otherFatalSignal = syscall.SIGEMT
	descriptorFolder = "/dev/fd"
	// macOS shows no other inherited value of another process, so the tag is a variable.
	tagVariable = "EMEND_COMMAND="
	zombie      = 5
)

type system struct{}

func (*supervisor) prepare() error { return nil }

func (*supervisor) configure(Message) ([]int, error) { return nil, syscall.ENOTSUP }

func (*supervisor) fork(id int, _ bool, argv []string, attr *syscall.ProcAttr) (int, error) {
	attr.Env = append([]string{tagVariable + strconv.FormatUint(tagOf(id), 10)}, attr.Env...)
	return syscall.ForkExec(argv[0], argv, attr)
}

// candidates lists all the user's processes, because orphans go to launchd.
func candidates() []proc {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	var all []proc
	for i := range infos {
		info := &infos[i]
		if pid := int(info.Proc.P_pid); info.Proc.P_stat != zombie && pid != os.Getpid() {
			all = append(all, proc{pid: pid, parent: int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), started: info.Proc.P_starttime.Nano()})
		}
	}
	return all
}

func readTag(pid int) uint64 {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	_, rest, _ := bytes.Cut(data, []byte("\x00"+tagVariable))
	digits, _, _ := bytes.Cut(rest, []byte{0})
	tag, _ := strconv.ParseUint(string(digits), 10, 64)
	return tag
}
