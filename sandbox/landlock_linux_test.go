package sandbox_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"emend/sandbox"
	"emend/test/testenv"
)

func TestOtherProcessesAreOutOfReach(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		other := exec.Command("sleep", "300")
		other.Env = []string{"KEY=planted"}
		check(t, other.Start())
		defer func() { _, _ = other.Process.Kill(), other.Wait() }()
		f.open()
		for _, pid := range []string{fmt.Sprint(other.Process.Pid), "$PPID"} {
			for _, line := range []string{"kill -KILL @", "cat /proc/@/environ", "head -c0 /proc/@/mem", "ls /proc/@/root/", "ls /proc/@/cwd/", "prlimit --pid @ --nofile=1:1"} {
				f.fails(strings.ReplaceAll(line, "@", pid))
			}
		}
		f.prints("sleep 300 & kill $!; wait $!; echo $?", "143\n")
		if state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", other.Process.Pid)); !strings.Contains(string(state), ") S ") {
			t.Errorf("the other process is now %q", state)
		}
	}, landlocks...)
}

// These are the ways past Landlock's rule on TCP.
func TestNoKindOfSocketGetsOut(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		testenv.Tool(t, "python3")
		tcp := listen(t, "tcp", "127.0.0.1:0")
		to := fmt.Sprintf("('127.0.0.1', %d)", tcp.port())
		f.open()
		for _, script := range []string{
			"socket.socket(socket.AF_INET, socket.SOCK_STREAM, 262).connect(" + to + ")", // Multipath TCP
			"socket.socket().sendto(b'a', socket.MSG_FASTOPEN, " + to + ")",
			fmt.Sprintf("socket.socket(socket.AF_INET6).connect(('::ffff:127.0.0.1', %d))", tcp.port()),
			fmt.Sprintf("socket.socket().connect(('0.0.0.0', %d))", tcp.port()),
			"socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(b'a', " + to + ")",
			"socket.socket(socket.AF_INET, socket.SOCK_RAW, 6)",
			"socket.socket(socket.AF_PACKET, socket.SOCK_RAW)",
			"socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)",
			"socket.socketpair(type=socket.SOCK_DGRAM)",
			"assert ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120)) >= 0", // io_uring
		} {
			f.fails(python(script))
		}
		if n := tcp.calls.Load(); n != 0 {
			t.Errorf("%d calls got out", n)
		}
	}, landlocks...)
}

// The user's own server, or another run of the tests, may have the port that a test names.
func TestAPortThatIsTakenOutsideIsFreeInside(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		testenv.Tool(t, "busybox")
		users := listen(t, "tcp", "127.0.0.1:0")
		f.open().start(sandbox.Command{Line: fmt.Sprintf("busybox httpd -f -p 127.0.0.1:%d", users.port())})
		testenv.Wait(t, "the server", func() bool {
			_, got := f.run(sandbox.Command{Line: fetch("127.0.0.1", users.port()) + "file.txt"})
			return got == "drafted\n"
		})
		if n := users.calls.Load(); n != 0 {
			t.Errorf("the user's server got %d calls", n)
		}
	}, confined...)
}

// TestWithoutUserNamespaces runs landlock's tests again where it is needed.
func TestWithoutUserNamespaces(t *testing.T) {
	testenv.Landlock(t)
	self, err := os.Executable()
	check(t, err)
	cmd := testenv.WithoutUserNamespaces(t, exec.Command(self, "-test.run=/^landlock$", "-test.skip=Docker|Postgres|Toolchain$|GivesUp|WithoutUser|Ordinary|Layers", "-test.v"))
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS: TestTheRealFolderIsOutOfReach/landlock")) {
		t.Errorf("%v\n%s", err, out)
	}
}

// Bun opens every folder above its own in this way, and gives up if one is refused.
func TestTheFoldersAboveOpenAndShowNothing(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		testenv.Tool(t, "python3")
		list := func(folders string) string {
			return python("import os, pathlib; print([name for d in " + folders + " for name in os.listdir(os.open(d, os.O_DIRECTORY))])")
		}
		f.open().prints(list("pathlib.Path.cwd().parents"), "[]\n")
		f.fails(list(fmt.Sprintf("[%q]", f.spec.Workspace)))
		f.fails(python("import os; os.mkdir('made', dir_fd=os.open('/', os.O_DIRECTORY))"))
		f.fails(python("import os; os.listdir(os.open('..', os.O_DIRECTORY, dir_fd=os.open('/', os.O_DIRECTORY)))"))
	}, landlocks...)
}
