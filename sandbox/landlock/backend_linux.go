package landlock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"emend/sandbox"
	"emend/sandbox/internal/layout"
	"emend/sandbox/internal/mounts"
	"emend/sandbox/internal/relocated"
	"emend/sandbox/internal/seccomp"
	"emend/sandbox/internal/supervised"
	"emend/sandbox/internal/supervisor"
	"emend/sandbox/internal/trial"
	"emend/sandbox/internal/trial/attempt"
)

const (
	// oldestABI is the first that lets a file move between folders.
	oldestABI = 2
	newestABI = 11
	// self is still this version after an upgrade.
	self = "/proc/self/exe"
)

type backend struct {
	settings sandbox.Settings
	abi      int
	ports    []int
	info     sandbox.Info
}

// Probe returns the back end once it has passed its trial.
func Probe(ctx context.Context, s sandbox.Settings) (sandbox.Backend, error) {
	abi, err := kernel.LandlockGetABIVersion()
	if most, _ := strconv.Atoi(os.Getenv("EMEND_LANDLOCK_ABI")); most > 0 {
		abi = min(abi, most)
	}
	if err != nil || abi < oldestABI {
		return nil, errors.New("it needs Linux 5.19 or later, with landlock among the kernel's security modules")
	}
	if s.Limits, err = supervised.DefaultLimits(s.Limits); err != nil {
		return nil, err
	}
	b := &backend{settings: s, abi: min(abi, newestABI)}
	b.describe()
	return b, b.prove(ctx)
}

func (b *backend) Info() sandbox.Info { return b.info }

func (b *backend) describe() {
	b.info = sandbox.Info{Name: sandbox.Landlock, Confined: true, Detail: fmt.Sprint("ABI ", b.abi), Shell: supervised.Shell(), Caveats: []string{
		"Commands run at another path and listen on this machine's loopback. They cannot use /tmp, only $TMPDIR, nor send UDP offline. Toolchains are read-only, and build caches start empty.",
	}, Gaps: []string{"which files exist", "other processes' command lines", "shared memory"}}
	b.info.Can.HostPorts = true
	b.ports = supervised.Describe(&b.info, b.settings, 1)
}

func (b *backend) prove(ctx context.Context) error {
	stage, err := trial.New()
	if err != nil {
		return err
	}
	defer stage.Close()
	var plan mounts.Plan
	layout.AddSystem(&plan, layout.Programs())
	rules := append(plan.Rules(), mounts.Rule{Path: self, Access: mounts.Read}, mounts.Rule{Path: stage.Shown, Access: mounts.Read}, mounts.Rule{Path: stage.Own, Access: mounts.Write})
	box, err := b.launch(rules, above{}, supervised.Options{Info: sandbox.Info{Shell: self}, Root: stage.Own, Environ: func(bool) []string { return stage.Env() }})
	if err != nil {
		return err
	}
	defer box.Abandon()
	var said strings.Builder
	p, err := box.Start(ctx, sandbox.Command{Line: attempt.Flag, Output: &said, Timeout: 20 * time.Second})
	if err != nil {
		return err
	}
	p.Wait()
	return cmp.Or(ctx.Err(), stage.Judge(said.String()))
}

func (b *backend) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	// Runtimes size their pools by the control group's limits.
	options := layout.Options{Name: sandbox.Landlock, Settings: b.settings, System: append(layout.System(), "/sys/fs/cgroup")}
	box, err := relocated.Open(ctx, spec, options, func(p *relocated.Place) (*supervised.Box, error) {
		rules, empty := append(p.Rules, dotnetLocks()...), filepath.Join(spec.Layers, sandbox.Landlock, "empty")
		if err := os.MkdirAll(empty, 0o700); err != nil {
			return nil, err
		}
		return b.launch(rules, newAbove(rules, spec.Workspace, empty, p.Has("yarn.lock")), supervised.Options{Info: b.info, Root: spec.Shadow, Limits: b.settings.Limits, Environ: p.Environ})
	})
	if err != nil {
		return nil, fmt.Errorf("cannot start the sandbox: %w", err)
	}
	return box, nil
}

// launch starts a supervisor, all of whose commands are under the rules.
func (b *backend) launch(rules []mounts.Rule, parents above, o supervised.Options) (*supervised.Box, error) {
	ruleset, err := newRuleset(b.abi, rules)
	if err != nil {
		return nil, err
	}
	defer unix.Close(ruleset)
	filter, err := newFilter(b.abi, parents.forYarn)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, supervisor.Flag)
	box, err := supervised.Launch(cmd, o)
	if err != nil {
		return nil, err
	}
	broker := newBroker(cmd.Process.Pid, rules, parents, b.ports)
	go func() {
		<-box.Gone()
		broker.sockets.close()
	}()
	for _, network := range []bool{false, true} {
		listener, err := box.Divert(filter, network, ruleset)
		if err != nil {
			box.Abandon()
			return nil, fmt.Errorf("the kernel refused its rules (%w): another sandbox may be answering system calls already", err)
		}
		go seccomp.Serve(listener, func(c seccomp.Call) seccomp.Reply { return broker.answer(c, network) })
	}
	// The kernel would count all of the user's processes, so they are only sampled.
	if _, err := box.Call(supervisor.Confine, strconv.FormatInt(o.Limits.Memory, 10), strconv.Itoa(o.Limits.Processes), supervised.Flag(false)); err != nil {
		box.Abandon()
		return nil, err
	}
	return box, nil
}
