package native

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"emend/sandbox"
	"emend/sandbox/facts"
	"emend/sandbox/internal/layout"
	"emend/sandbox/internal/mounts"
	"emend/sandbox/internal/seccomp"
	"emend/sandbox/internal/supervised"
	"emend/sandbox/internal/trial"
	"emend/sandbox/internal/trial/attempt"
)

type backend struct {
	bwrap    string
	settings sandbox.Settings
	info     sandbox.Info
	ports    []int
	counted  bool // the kernel enforces the process cap
}

// Probe returns the back end once it has passed its trial.
func Probe(ctx context.Context, s sandbox.Settings) (sandbox.Backend, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("bwrap is not on PATH: install your distribution's bubblewrap package")
	}
	if s.Limits, err = supervised.DefaultLimits(s.Limits); err != nil {
		return nil, err
	}
	// Before 5.14 the kernel counted all of a user's processes, in the sandbox or not.
	b := &backend{bwrap: bwrap, settings: s, counted: os.Getuid() != 0 && kernelAtLeast(5, 14)}
	noOverlay := b.prove(ctx, true)
	if noOverlay != nil {
		if err := b.prove(ctx, false); err != nil {
			return nil, err
		}
	}
	b.describe(noOverlay)
	return b, nil
}

func (b *backend) Info() sandbox.Info { return b.info }

func (b *backend) describe(noOverlay error) {
	b.info = sandbox.Info{Name: sandbox.Native, Confined: true, Detail: "bubblewrap", Shell: supervised.Shell(), Overlay: noOverlay == nil}
	b.info.Can = facts.Capabilities{Mount: true, Layer: noOverlay == nil}
	caveat := func(format string, args ...any) {
		b.info.Caveats = append(b.info.Caveats, fmt.Sprintf(format, args...))
	}
	b.ports = supervised.Describe(&b.info, b.settings, 1024)
	if noOverlay != nil {
		caveat("Dependency folders are copied, which takes time and space; toolchains are read-only, and build caches start empty. Copy-on-write needs bubblewrap 0.11 and Linux 5.11 (%v).", noOverlay)
	}
	if b.settings.Limits.Processes > 0 && !b.counted {
		caveat("The kernel does not cap processes for root or before Linux 5.14, so a runaway is stopped only after it has passed the limit.")
	}
	if !kernelAtLeast(5, 9) {
		caveat("Commands cannot be given the network before Linux 5.9.")
	}
}

func kernelAtLeast(major, minor int) bool {
	var name unix.Utsname
	var a, b int
	if unix.Uname(&name) != nil {
		return false
	}
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &a, &b)
	return a > major || a == major && b >= minor
}

// isolation returns the arguments that every sandbox starts with, and the file that they expect
// as descriptor filterFD.
func isolation(filterFD string) ([]string, *os.File, error) {
	filter, err := seccomp.Compile(seccomp.Escapes()...)
	if err != nil {
		return nil, nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer w.Close()
	if _, err := w.Write(filter); err != nil {
		return nil, nil, errors.Join(err, r.Close())
	}
	return []string{
		"--unshare-all", "--cap-drop", "ALL", "--new-session", "--as-pid-1", "--seccomp", filterFD,
		"--dev", "/dev", "--proc", "/proc",
		"--ro-bind", "/proc/sys", "/proc/sys", // root needs no capability to change the kernel's settings
	}, r, nil
}

// prove holds a trial. With overlay, a write must also stay in its layer.
func (b *backend) prove(ctx context.Context, overlay bool) error {
	stage, err := trial.New()
	if err != nil {
		return err
	}
	defer stage.Close()
	// A datagram leaves without an error, for a loopback on which nothing listens. And the first numbers are the sandbox's.
	if delete(stage.Targets, attempt.UDP); os.Getpid() < 64 {
		delete(stage.Targets, attempt.Signal)
	}
	args := []string{"--ro-bind", stage.Shown, stage.Shown, "--tmpfs", stage.Own}
	if overlay {
		args = []string{"--ro-bind", stage.Shown, stage.Shown, "--overlay-src", stage.Own, "--tmp-overlay", stage.Own}
	}
	for _, entry := range stage.Env() {
		name, value, _ := strings.Cut(entry, "=")
		args = append(args, "--setenv", name, value)
	}
	out, err := b.try(ctx, append(args, "/proc/self/fd/4", attempt.Flag)...)
	if _, absent := os.Lstat(stage.Targets[attempt.Work]); absent == nil {
		return errors.New("bubblewrap let a write through an overlay")
	}
	if err != nil {
		return err
	}
	return stage.Judge(out)
}

// try gives these arguments to the smallest sandbox that has a shell. Emend's binary is descriptor 4 there.
func (b *backend) try(ctx context.Context, extra ...string) (string, error) {
	args, filter, err := isolation("3")
	if err != nil {
		return "", err
	}
	defer filter.Close()
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return "", err
	}
	defer self.Close()
	var plan mounts.Plan
	layout.AddSystem(&plan, layout.Programs())
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, b.bwrap, slices.Concat(args, mountArguments(&plan), extra)...)
	var said bytes.Buffer
	cmd.Env, cmd.Dir, cmd.Stderr, cmd.ExtraFiles, cmd.WaitDelay = []string{}, "/", &said, []*os.File{filter, self}, time.Second
	// Killed alone as it starts, bwrap leaves a child that waits for it for ever.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("bubblewrap did not answer: %w", ctx.Err())
	case err != nil:
		return "", explain(cmp.Or(strings.TrimSpace(said.String()), "bwrap: "+err.Error()))
	}
	return string(out), nil
}

// explain adds the next step to a complaint of bubblewrap's.
func explain(said string) error {
	for _, sign := range []string{"namespace", "uid map", "RTM_NEW"} {
		if strings.Contains(said, sign) {
			return fmt.Errorf("%s: this system does not let bubblewrap use user namespaces; allow them (on Ubuntu, with an AppArmor profile for bwrap), or use another sandbox", said)
		}
	}
	return errors.New(said)
}
