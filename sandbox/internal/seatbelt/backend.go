//go:build unix

package seatbelt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"emend/sandbox"
	"emend/sandbox/internal/layout"
	"emend/sandbox/internal/listening"
	"emend/sandbox/internal/mounts"
	"emend/sandbox/internal/relocated"
	"emend/sandbox/internal/supervised"
	"emend/sandbox/internal/supervisor"
	"emend/sandbox/internal/trial"
	"emend/sandbox/internal/trial/attempt"
)

// A Mac is what the back end needs of the system.
type Mac struct {
	SandboxExec string
	Listening   listening.Tools
	Spell       func(path string) string // see NewProfile
	XcrunCache  string                   // the file in which xcrun notes where the developer tools are
}

type backend struct {
	mac      Mac
	self     string
	settings sandbox.Settings
	network  Network
	info     sandbox.Info
}

// Probe returns the back end once it has passed its trial.
func Probe(ctx context.Context, s sandbox.Settings, mac Mac) (_ sandbox.Backend, err error) {
	b := &backend{mac: mac, settings: s}
	if _, err := os.Stat(mac.SandboxExec); err != nil {
		return nil, fmt.Errorf("this release of macOS has no %s: use Docker", mac.SandboxExec)
	}
	if b.self, err = os.Executable(); err != nil {
		return nil, err
	}
	if b.settings.Limits, err = supervised.DefaultLimits(s.Limits); err != nil {
		return nil, err
	}
	for _, b.network.Loopback = range []Loopback{TCPAndUDP, OnlyTCP, OnlyOpened} {
		if err = b.prove(ctx); err == nil {
			return b, b.describe(ctx)
		}
	}
	return nil, err
}

func (b *backend) Info() sandbox.Info { return b.info }

func (b *backend) describe(ctx context.Context) error {
	b.info = sandbox.Info{Name: sandbox.Native, Confined: true, Detail: "Seatbelt", Shell: supervised.Shell(), Gaps: []string{"which files exist", "shared memory"}}
	b.info.Can.Apart = true
	caveat := func(sentences string) { b.info.Caveats = append(b.info.Caveats, sentences) }
	caveat("Commands run at another path and share this machine's loopback. Other machines can reach a server of theirs that listens on every address.")
	caveat("They cannot use /tmp, only $TMPDIR, nor signal each other. Toolchains are read-only, and build caches start empty.")
	_, all, err := b.mac.Listening.Others(ctx, func() []int { return nil })
	if b.network.Loopback == OnlyOpened {
		caveat("This release of macOS cannot keep commands from your own servers port by port, so they cannot reach theirs either. Name the ports that tests need in the setting ports.")
	} else if b.info.Gaps = append(b.info.Gaps, "servers that start on your loopback during a command"); !all {
		b.info.Gaps = append(b.info.Gaps, "other accounts' servers")
	}
	b.network.Opened = supervised.Describe(&b.info, b.settings, 1)
	return err
}

func (b *backend) prove(ctx context.Context) error {
	stage, err := trial.New()
	if err != nil {
		return err
	}
	defer stage.Close()
	if b.network.Loopback == OnlyOpened {
		delete(stage.Targets, attempt.Serve)
	}
	var plan mounts.Plan
	layout.AddSystem(&plan, layout.Programs())
	// The secret is an exception to a grant, as a credential is in a toolchain.
	rules := append(plan.Rules(stage.Targets[attempt.Read]),
		mounts.Rule{Path: b.self, Access: mounts.Read}, mounts.Rule{Path: stage.Dir, Access: mounts.Read}, mounts.Rule{Path: stage.Own, Access: mounts.Write})
	box, err := b.launch(rules, supervised.Options{Info: sandbox.Info{Shell: b.self}, Root: stage.Own, Environ: func(bool) []string { return stage.Env() }})
	if err != nil {
		return err
	}
	defer box.Abandon()
	_, said, err := run(ctx, box, attempt.Flag)
	if strings.Contains(said, "sandbox_apply") {
		return errors.New("macOS allows no sandbox inside another: start Emend from outside the one that it is in")
	}
	return cmp.Or(err, stage.Judge(said))
}

func run(ctx context.Context, box *supervised.Box, line string) (sandbox.Exit, string, error) {
	var said strings.Builder
	p, err := box.Start(ctx, sandbox.Command{Line: line, Output: &said, Timeout: 20 * time.Second})
	if err != nil {
		return sandbox.Exit{}, "", err
	}
	exit := p.Wait()
	return exit, said.String(), ctx.Err()
}

func (b *backend) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	options := layout.Options{Name: sandbox.Native, Settings: b.settings, System: layout.System()}
	box, err := relocated.Open(ctx, spec, options, func(p *relocated.Place) (*supervised.Box, error) {
		b.copyXcrunCache(p.Environ(false))
		box, err := b.launch(p.Rules, supervised.Options{Info: b.info, Root: spec.Shadow, Limits: b.settings.Limits, Environ: p.Environ})
		if err != nil {
			return nil, err
		}
		// A profile that sandbox-exec refuses, such as one that is too large, would look like a failing command.
		if exit, said, err := run(ctx, box, ":"); err != nil || !exit.OK() {
			box.Abandon()
			return nil, cmp.Or(err, fmt.Errorf("a shell does not run under its rules (%v): %s", exit, strings.TrimSpace(said)))
		}
		return box, nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot start the sandbox: %w", err)
	}
	return box, nil
}

// copyXcrunCache starts the commands' own cache from the user's. For each tool that it lacks, such as /usr/bin/git, xcrun
// asks xcodebuild, which takes seconds and in a sandbox adds a complaint to the command's output.
func (b *backend) copyXcrunCache(env []string) {
	known, err := os.ReadFile(b.mac.XcrunCache)
	if err != nil {
		return
	}
	for _, entry := range slices.Backward(env) {
		if tmp, ok := strings.CutPrefix(entry, "TMPDIR="); ok {
			_ = os.WriteFile(filepath.Join(tmp, "xcrun_db"), known, 0o600) // the tools run without it
			return
		}
	}
}

// launch starts a supervisor. It is outside every command's sandbox, and so out of their reach.
func (b *backend) launch(rules []mounts.Rule, o supervised.Options) (*supervised.Box, error) {
	profile := NewProfile(rules, b.mac.Spell)
	o.Launcher = func(ctx context.Context, box *supervised.Box, online bool) ([]string, error) {
		network := b.network
		if network.Online = online; !online && network.Loopback != OnlyOpened {
			var err error
			if network.Taken, _, err = b.mac.Listening.Others(ctx, box.Processes); err != nil {
				return nil, err
			}
		}
		return append([]string{b.mac.SandboxExec}, profile.Arguments(network)...), nil
	}
	box, err := supervised.Launch(exec.Command(b.self, supervisor.Flag), o)
	if err != nil {
		return nil, err
	}
	if _, err := box.Call(supervisor.Confine, strconv.FormatInt(o.Limits.Memory, 10), strconv.Itoa(o.Limits.Processes), supervised.Flag(false)); err != nil {
		box.Abandon()
		return nil, err
	}
	return box, nil
}
