//go:build unix

package child

import (
	"os/exec"
	"sync"
	"syscall"
)

// watch waits for the end of a pipe that only this process can write to, then ends its own process group. A
// parent-death signal would not do: macOS has none, and it misses grandchildren, such as the server under npx.
const watch = `trap '' TERM HUP INT; read line; kill -s TERM 0; sleep 1; kill -s KILL 0`

// A tree is a process group led by a watcher. Until the watcher is reaped, the group's id cannot be reused.
type tree struct {
	mu      sync.Mutex
	watcher *exec.Cmd
}

func startTree(cmd *exec.Cmd) (*tree, error) {
	watcher := exec.Command("/bin/sh", "-c", watch)
	watcher.Dir, watcher.Env = "/", []string{"PATH=/usr/bin:/bin"}
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := watcher.StdinPipe(); err != nil { // watcher holds it open until Wait
		return nil, err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	t := &tree{watcher: watcher}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watcher.Process.Pid}
	if err := cmd.Start(); err != nil {
		t.kill()
		return nil, err
	}
	return t, nil
}

func (t *tree) terminate() { t.signal(syscall.SIGTERM) }
func (t *tree) kill()      { t.signal(syscall.SIGKILL) }

func (t *tree) signal(signal syscall.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.watcher == nil {
		return
	}
	_ = syscall.Kill(-t.watcher.Process.Pid, signal)
	if signal == syscall.SIGKILL {
		_ = t.watcher.Wait()
		t.watcher = nil
	}
}
