package host

import (
	"errors"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A job is a job object that holds one command's processes. None can leave it, and Windows kills
// them when the handle closes, as it does when Emend dies.
type job struct {
	killed atomic.Bool
	mu     sync.Mutex
	handle windows.Handle // 0 once released
}

// startInJob starts a command that is set to be created suspended.
func startInJob(cmd *exec.Cmd) (*job, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if err = jobCall("SetInformationJobObject", handle, windows.JobObjectExtendedLimitInformation, limits); err == nil {
		err = cmd.Start()
	}
	if err == nil {
		if err = admit(handle, uint32(cmd.Process.Pid)); err != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
	}
	if err != nil {
		_ = windows.CloseHandle(handle)
		return nil, err
	}
	return &job{handle: handle}, nil
}

// jobCall sets or queries a job. The wrappers in x/sys take the structure's address as a plain
// number, which is stale if the stack moves.
func jobCall[T any](name string, job windows.Handle, class uintptr, info *T) error {
	proc := windows.NewLazySystemDLL("kernel32.dll").NewProc(name)
	if ok, _, err := proc.Call(uintptr(job), class, uintptr(unsafe.Pointer(info)), unsafe.Sizeof(*info), 0); ok == 0 {
		return err
	}
	return nil
}

// admit puts a suspended process in the job and lets it run.
func admit(job windows.Handle, pid uint32) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, pid)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return err
	}
	threads, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(threads) }()
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(threads, &entry); err == nil; err = windows.Thread32Next(threads, &entry) {
		if entry.OwnerProcessID != pid {
			continue
		}
		thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
		if err != nil {
			return err
		}
		_, err = windows.ResumeThread(thread)
		return errors.Join(err, windows.CloseHandle(thread))
	}
	return err
}

// accounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type accounting struct {
	_      [4]int64
	_      [2]uint32
	active uint32
	_      uint32
}

func (j *job) releaseIfEmpty() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	var info accounting
	if j.handle != 0 && jobCall("QueryInformationJobObject", j.handle, windows.JobObjectBasicAccountingInformation, &info) == nil && info.active == 0 {
		_ = windows.CloseHandle(j.handle)
		j.handle = 0
	}
	return j.handle == 0
}

func (j *job) kill() {
	j.mu.Lock()
	if j.handle != 0 {
		j.killed.Store(true)
		_ = windows.TerminateJobObject(j.handle, 1)
	}
	j.mu.Unlock()
	for start := time.Now(); !j.releaseIfEmpty() && time.Since(start) < 3*time.Second; {
		time.Sleep(5 * time.Millisecond)
	}
}
