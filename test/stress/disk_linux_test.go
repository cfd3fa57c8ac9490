package stress_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"emend/test/harness"
	"emend/test/testenv"
)

const ownMounts = "EMEND_TEST_OWN_MOUNTS"

// inOwnMounts reports whether this process may mount. If not, it runs the test again in one that may: in user and
// mount namespaces of its own, which take every mount with them when they end.
func inOwnMounts(t *testing.T) bool {
	if os.Getenv(ownMounts) != "" {
		return true
	}
	cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$", "-test.v")
	cmd.Env = append(os.Environ(), ownMounts+"=1", "EMEND_TEST_BINARY="+harness.Binary(t))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	switch {
	case cmd.ProcessState == nil:
		testenv.Missing(t, fmt.Sprint("cannot make a user namespace: ", err))
	case err != nil:
		t.Errorf("%v\n%s", err, out)
	case bytes.Contains(out, []byte("--- SKIP")):
		t.Skipf("%s", out)
	}
	return false
}

// A disk is a small file system that really fills up.
type disk struct {
	t       *testing.T
	ballast string // a file that is outside the folder, on the same file system
}

func mountDisk(t *testing.T, dir string) disk {
	root := t.TempDir()
	if err := syscall.Mount("tmpfs", root, "tmpfs", 0, "size=16m"); err != nil {
		testenv.Missing(t, fmt.Sprint("cannot mount a tmpfs: ", err))
	}
	t.Cleanup(func() {
		_ = errors.Join(syscall.Unmount(dir, syscall.MNT_DETACH), syscall.Unmount(root, syscall.MNT_DETACH))
	})
	folder := filepath.Join(root, "folder")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Mkdir(folder, 0o700), syscall.Mount(folder, dir, "", syscall.MS_BIND, "")); err != nil {
		t.Fatal(err)
	}
	return disk{t, filepath.Join(root, "ballast")}
}

// leave fills the disk but for this many bytes.
func (d disk) leave(room int64) {
	if err := os.WriteFile(d.ballast, make([]byte, 17<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("the disk did not fill up: %v", err)
	}
	info, err := os.Stat(d.ballast)
	if err == nil {
		err = os.Truncate(d.ballast, max(info.Size()-room, 0))
	}
	if err != nil {
		d.t.Fatal(err)
	}
}

// squeeze runs a command with no room, and then with more and more until it works, so that the disk fills at each of
// its stages. Every failure must name the cause, and is followed by a check with the disk still full.
func (d disk) squeeze(p *harness.Project, check func(), args ...string) {
	d.t.Helper()
	growth := int64(2)
	if testenv.Long() {
		growth = 16
	}
	for room := int64(0); room < 8<<20; room += max(room/growth, 64<<10/growth) {
		d.leave(room)
		result := p.Run(args...)
		d.t.Logf("%s with %d bytes free: %s", args[0], room, result.Stderr)
		if result.Code == 0 && room > 0 {
			_ = os.Remove(d.ballast)
			return
		}
		if said := result.Stdout + result.Stderr; result.Code == 0 || !strings.Contains(said, "is full") || !strings.Contains(said, "free some space") {
			d.t.Errorf("emend %q with %d bytes free: exit code %d\n%s", args, room, result.Code, said)
		}
		check()
	}
	d.t.Fatalf("emend %q never worked again", args)
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	if !inOwnMounts(t) {
		return
	}
	filler := strings.Repeat("a line of text\n", 4000)
	old := files{"a": filler + "old a\n", "dir/b": "old b\n" + filler, "linked": "old\n", "twin": "old\n", "gone": filler}
	changed := files{"a": filler + "new a\n", "dir/b": "new b\n" + filler, "linked": filler, "twin": filler, "new/c": "c\n"}
	each := func(name string, place func(*harness.Project) string, test func(*testing.T, *harness.Project, disk, []string)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.Untrusted(t, nil)
			d := mountDisk(t, place(p))
			p.Write(old)
			if err := errors.Join(os.Remove(filepath.Join(p.Dir, "twin")), os.Link(filepath.Join(p.Dir, "linked"), filepath.Join(p.Dir, "twin"))); err != nil {
				t.Fatal(err)
			}
			p.Run("trust").Want(0)
			gone := harness.Args{"path": "gone"}
			test(t, p, d, []string{"run", "--no-verify", "--script", p.Script(
				harness.Edit("a", "old", "new"), harness.Edit("dir/b", "old", "new"), harness.Edit("linked", "old\n", filler),
				harness.Call("write_file", harness.Args{"path": "new/c", "content": "c\n"}), harness.Call("read_file", gone), harness.Call("delete_file", gone),
				"Done."), "change"})
			p.Run("doctor", "--provider", "script", "--script", p.Script()).Want(0)
		})
	}
	holds := func(p *harness.Project, want files) func() {
		return func() {
			p.T.Helper()
			if now := tree(p); !maps.Equal(now, want) {
				p.T.Fatalf("the files are not as they should be; all old: %t, all new: %t", maps.Equal(now, old), maps.Equal(now, changed))
			}
		}
	}
	acceptAndUndo := func(t *testing.T, p *harness.Project, d disk) {
		drafted := p.Run("diff").Want(0, "+new a", "+new b", "+c", "deleted file").Stdout
		d.squeeze(p, holds(p, old), "accept", "--all")
		holds(p, changed)()
		d.squeeze(p, holds(p, changed), "undo")
		holds(p, old)()
		if now := p.Run("diff").Want(0).Stdout; now != drafted {
			t.Error("the draft has changed")
		}
	}

	each("of the workspace", func(p *harness.Project) string { return p.Dir }, func(t *testing.T, p *harness.Project, d disk, turn []string) {
		d.leave(0)
		p.Run(turn...).Want(0) // a draft needs no room there
		acceptAndUndo(t, p, d)
	})
	each("of the store", func(p *harness.Project) string { return filepath.Join(p.Home, "emend", "state") }, func(t *testing.T, p *harness.Project, d disk, turn []string) {
		d.squeeze(p, holds(p, old), turn...)
		acceptAndUndo(t, p, d)
	})
	each("of the shadow", func(p *harness.Project) string { return filepath.Join(p.Home, "emend", "cache") }, func(t *testing.T, p *harness.Project, d disk, turn []string) {
		testenv.Tool(t, "bwrap")
		d.leave(0)
		p.Run(turn...).Want(0)
		d.squeeze(p, holds(p, old), "verify", "--check", `test "$(cat a dir/b linked new/c | wc -l)" = 12003`)
		p.Run("accept", "--all").Want(0)
		holds(p, changed)()
	})
}
