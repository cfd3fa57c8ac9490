// Package kubernetes is the sandbox that a cluster makes: one pod for each Box, driven through the user's kubectl.
package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"emend/sandbox"
	"emend/sandbox/facts"
	"emend/sandbox/internal/environ"
	"emend/sandbox/internal/process"
	"emend/sandbox/internal/remote"
)

// The default limits.
const (
	defaultCPUs   = 1
	defaultMemory = 1 << 30
)

type backend struct {
	kubectl  kubectl
	settings sandbox.Settings
	limits   sandbox.Limits
	info     sandbox.Info
}

// Probe starts two pods, and has one try to reach the other.
func Probe(ctx context.Context, s sandbox.Settings) (sandbox.Backend, error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("it does not work from Windows: run Emend in WSL")
	}
	if s.Cluster.Image == "" {
		return nil, errors.New("it has no image: set kubernetesImage to one that has the project's tools")
	}
	program, err := exec.LookPath("kubectl")
	if err != nil {
		return nil, errors.New("kubectl is not on PATH: install it")
	}
	b := &backend{kubectl: kubectl{program: program}, settings: s}
	b.limits = sandbox.Limits{CPUs: cmp.Or(s.Limits.CPUs, defaultCPUs), Memory: cmp.Or(s.Limits.Memory, defaultMemory)}
	// The context and namespace are fixed now, so that a change to the kubeconfig does not send the project elsewhere.
	name := s.Cluster.Context
	if name == "" {
		if name, err = b.kubectl.run(ctx, nil, "config", "current-context"); err != nil {
			return nil, fmt.Errorf("%w: set kubernetesContext", err)
		}
	}
	b.kubectl.flags = []string{"--context=" + name}
	namespace := s.Cluster.Namespace
	if namespace == "" {
		if namespace, err = b.kubectl.run(ctx, nil, "config", "view", "--minify", "-o", "jsonpath={.contexts[0].context.namespace}"); err != nil {
			return nil, fmt.Errorf("%w: check kubernetesContext", err)
		}
	}
	b.kubectl.flags = append(b.kubectl.flags, "--namespace="+cmp.Or(namespace, "default"))
	found, err := b.recall(ctx)
	if err != nil {
		return nil, err
	}
	b.describe(name, found)
	return b, nil
}

// trials holds recent findings, since each session and each question about the sandbox has a probe of its own.
var trials struct {
	sync.Mutex
	key   string
	at    time.Time
	found finding
}

func (b *backend) recall(ctx context.Context) (finding, error) {
	trials.Lock()
	defer trials.Unlock()
	key := fmt.Sprint(os.Getenv("KUBECONFIG"), b.kubectl, b.settings.Cluster)
	if trials.key != key || time.Since(trials.at) > 10*time.Minute {
		found, err := b.try(ctx)
		if err != nil {
			return finding{}, err
		}
		trials.key, trials.at, trials.found = key, time.Now(), found
	}
	return trials.found, nil
}

func (b *backend) describe(context string, found finding) {
	s := b.settings
	b.info = sandbox.Info{
		Name: sandbox.Kubernetes, Confined: found.open == "", OpenNetwork: found.open != "", Shell: found.shell, Openings: environ.Openings(s),
		Detail: s.Cluster.Image + " on " + context, Overlay: true, // there is nothing to copy in place of an attachment
		Can: facts.Capabilities{Mount: true, OwnTools: true, Remote: true},
	}
	if b.limits.CPUs > 0 {
		b.info.Detail += fmt.Sprintf(", %g CPU", b.limits.CPUs)
	}
	if b.limits.Memory > 0 {
		b.info.Detail += ", " + process.Size(b.limits.Memory)
	}
	if found.open != "" {
		b.info.Caveats = append(b.info.Caveats, "Commands may reach the cluster's network: "+found.open+".")
	}
	if s.Limits.Processes > 0 {
		b.info.Caveats = append(b.info.Caveats, "A pod's processes are limited by its node, and not by sandboxPids.")
	}
	if len(s.Ports) > 0 {
		b.info.Caveats = append(b.info.Caveats, "No ports are opened: that setting is for the native sandbox.")
	}
}

func (b *backend) Info() sandbox.Info { return b.info }

func (b *backend) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	start := func(ctx context.Context, folders []string, online bool) (remote.Host, error) {
		if online {
			return b.start(ctx, folders, reach{egress: everywhere})
		}
		return b.start(ctx, folders, reach{})
	}
	return remote.Backend{Info: b.info, Settings: b.settings, Image: b.settings.Cluster.Image, Limits: b.limits, Start: start}.Open(ctx, spec)
}
