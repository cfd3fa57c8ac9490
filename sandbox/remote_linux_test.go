package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"

	"emend/sandbox"
	"emend/sandbox/auto"
	"emend/test/testenv"
)

// lose deletes the Box's pod or container, as an administrator might.
func (f *fixture) lose() {
	if f.cluster != nil {
		f.cluster.Kubectl(f.t, "delete", "pods", "--all", "--wait=false")
	} else {
		for _, c := range f.containers() {
			check(f.t, f.engine.Client.ContainerRemove(context.Background(), c.ID, container.RemoveOptions{Force: true, RemoveVolumes: true}))
		}
	}
}

func TestALostRemoteGivesNoOutcome(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		p, out := f.open().start(sandbox.Command{Line: "rm file.txt; trap 'exit 0' TERM; echo started; sleep 300 & wait"})
		out.await(t, "started")
		f.lose()
		wantEnding(t, p.Wait(), sandbox.Lost)
		_, err := f.box.Start(t.Context(), sandbox.Command{Line: "true"})
		for _, err := range []error{err, f.box.(sandbox.Remote).Pull(t.Context()), f.box.(sandbox.Remote).Push(t.Context())} {
			if !errors.Is(err, sandbox.ErrClosed) {
				t.Errorf("got %v, want ErrClosed", err)
			}
		}
		f.awaitTidy()
		f.open().prints("cat file.txt", "drafted\n")
	}, remote...)
}

// A slowLink takes in a megabyte a second.
type slowLink struct{ counter }

func (s *slowLink) Write(p []byte) (int, error) {
	<-time.After(time.Duration(len(p)) * time.Microsecond)
	return s.counter.Write(p)
}

func TestOutputThatIsStillOnItsWayArrives(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		var out slowLink
		exit, _ := f.open().run(sandbox.Command{Line: "dd if=/dev/zero bs=1048576 count=24 2>/dev/null; printf '!'", Output: &out, Timeout: 5 * time.Minute})
		if !exit.OK() || out.counter != (counter{24<<20 + 1, '!'}) {
			t.Errorf("%v: got %+v", exit, out)
		}
	}, remote...)
}

func TestAContainerThatWasNeverStartedGoes(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		live, ctx := f.open().box, t.Context()
		own, err := f.engine.Client.ContainerInspect(ctx, f.containers()[0].ID)
		check(t, err)
		own.Config.Entrypoint = []string{"true"} // it would wait two minutes for a heartbeat
		abandoned, err := f.engine.Client.ContainerCreate(ctx, own.Config, own.HostConfig, nil, nil, "")
		check(t, err)
		prepare(t, "docker-distant").open()
		testenv.Wait(t, "it to go", func() bool {
			return !slices.ContainsFunc(f.containers(), func(c container.Summary) bool { return c.ID == abandoned.ID })
		})
		check(t, live.KillAll())
	}, "docker-distant")
}

func TestAClustersNamespaceIsFixed(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		config := testenv.Read(t, "/", f.cluster.Config)
		testenv.Write(t, f.dir, map[string]string{"config": config})
		t.Setenv("KUBECONFIG", filepath.Join(f.dir, "config"))
		f.open()
		testenv.Write(t, f.dir, map[string]string{"config": strings.Replace(config, "user: admin}", "user: admin, namespace: other}", 1)})
		f.prints("echo here", "here\n")
	}, sandbox.Kubernetes)
}

func TestWhatTravelsToARemote(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.attach()
		f.spec.Stays = func(rel string, _ bool) bool { return rel == "key.pem" }
		testenv.Write(t, f.spec.Shadow, map[string]string{"key.pem": "", ".git/config": "mine", "node_modules/old.js": ""})
		testenv.Write(t, f.spec.Scratch, map[string]string{".reports/hook": "hook\n", "other": ""})
		scratch := quote(f.spec.Scratch)
		f.open().prints("ls -A; ls -A "+scratch, "file.txt\nsub dir\n.reports\n")
		p, _ := f.start(sandbox.Command{Line: "mkdir .git; echo theirs >.git/config; cd " + scratch + "; cp .reports/hook .reports/report"})
		if exit := p.Wait(); !exit.OK() || testenv.Read(t, f.spec.Scratch, ".reports/report") != "hook\n" {
			t.Errorf("%v, and no report", exit)
		}
		check(t, sandbox.RemoveAll(filepath.Join(f.spec.Scratch, sandbox.Reports)))
		testenv.Write(t, f.spec.Shadow, map[string]string{"file.txt": "changed\n"})
		check(t, f.box.(sandbox.Remote).Push(t.Context()))
		f.prints("cat file.txt; ls -A "+scratch, "changed\n")
		if testenv.Read(t, f.spec.Shadow, ".git/config") != "mine" || !f.box.Hides(f.spec.Workspace+"/node_modules") || f.box.Hides(f.spec.Workspace+"/file.txt") {
			t.Error("git's folder came back, or Hides is wrong")
		}
		f.prints("grep -E '^(CapEff|NoNewPrivs)' /proc/self/status; [ ! -e /var/run/secrets ] && ! touch /bin/new 2>/dev/null", "CapEff:\t0000000000000000\nNoNewPrivs:\t1\n")
	}, remote...)
}

func TestSetupRunsOnceForEachLockFile(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.settings.Setup = "mkdir web/node_modules; { cat web/package-lock.json; ls; } >web/node_modules/made; cat /proc/sys/kernel/random/uuid >~/run; touch stray"
		f.spec.Stays = func(rel string, _ bool) bool { return path.Base(rel) == "node_modules" }
		testenv.Write(t, f.spec.Workspace, map[string]string{"web/package-lock.json": "one\n"})
		testenv.Write(t, f.spec.Shadow, map[string]string{"web/package-lock.json": "the draft's\n"})
		whichRun := func(want string) string {
			f.open().prints("cat web/node_modules/made; [ ! -e stray ]", want)
			_, run := f.run(sandbox.Command{Line: "cat ~/run"})
			return run
		}
		first, again := whichRun("one\nweb\n"), whichRun("one\nweb\n")
		testenv.Write(t, f.spec.Workspace, map[string]string{"web/package-lock.json": "two\n"})
		if changed := whichRun("two\nweb\n"); first != again || first == changed {
			t.Errorf("the runs were %q, %q and %q", first, again, changed)
		}
		if _, err := os.Stat(filepath.Join(f.spec.Shadow, "web/node_modules")); err == nil {
			t.Error("the packages were brought back")
		}
		f.settings.Setup = "echo no such package; exit 3"
		_, err := f.probe().Open(t.Context(), f.spec)
		wantError(t, err, `(exit code 3): "no such package`)
	}, remote...)
}

// enforce does for a namespace what a network plugin would: it cuts off each pod whose policy lets nothing out.
func (f *fixture) enforce(namespace string) {
	ctx, stop := context.WithCancel(context.Background())
	done, cut := make(chan struct{}), map[string]bool{}
	list := func(kind, fields string) []string {
		out, _ := f.cluster.Command("kubectl", "-n", namespace, "get", kind, "-o", `jsonpath={range .items[*]}{.metadata.labels.emend\.sandbox}=`+fields+`{"\n"}{end}`).Output()
		return strings.Split(string(out), "\n")
	}
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			pods := list("pods", "{.status.podIP}")
			for _, policy := range list("networkpolicies", "{.spec.egress}") {
				for _, pod := range pods {
					if address, ok := strings.CutPrefix(pod, policy); ok && strings.HasSuffix(policy, "=") && address != "" && !cut[address] {
						cut[address] = f.cluster.Command("ip", "rule", "add", "from", address, "prohibit").Run() == nil
					}
				}
			}
		}
	}()
	f.t.Cleanup(func() {
		stop()
		<-done
		for address := range cut {
			check(f.t, f.cluster.Command("ip", "rule", "del", "from", address, "prohibit").Run())
		}
	})
}

func TestAClusterIsTrustedOnlyIfItStopsTheNetwork(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		if info := f.probe().Info(); info.Confined || !info.HoldsWrites() || !strings.Contains(fmt.Sprint(info.Caveats), "does not enforce network policies") {
			t.Errorf("with no plugin: %+v", info)
		}
		f.settings.Cluster.Namespace = "enforced"
		f.cluster.Kubectl(t, "create", "namespace", "enforced")
		f.enforce("enforced")
		if info := f.open().box.Info(); !info.Confined || info.OpenNetwork {
			t.Errorf("with one: %+v", info)
		}
		_, err := f.box.Start(t.Context(), sandbox.Command{Line: "true", Network: true})
		wantError(t, err, "sandboxSetup")

		create := f.cluster.Command("kubectl", "-n", "enforced", "create", "-f", "-")
		create.Stdin = strings.NewReader(`{"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "web"},
			"spec": {"podSelector": {}, "policyTypes": ["Egress"], "egress": [{"ports": [{"port": 443}]}]}}`)
		check(t, create.Run())
		f.settings.Cluster.Context = "test" // or the last finding would be used
		if info := f.probe().Info(); info.Confined || !strings.Contains(fmt.Sprint(info.Caveats), `"web" lets`) {
			t.Errorf("with a second policy: %+v", info)
		}
	}, sandbox.Kubernetes)
}

func TestAClusterThatCannotBeUsedSaysWhy(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for want, cluster := range map[string]sandbox.Cluster{
			"set kubernetesImage":       {},
			"absent":                    {Context: "absent", Image: f.settings.Cluster.Image},
			`\"missing\" not found`:     {Namespace: "missing", Image: f.settings.Cluster.Image},
			`cannot start ("InvalidIma`: {Image: "Not/An/Image:"},
		} {
			_, err := auto.Choose(t.Context(), sandbox.Kubernetes, sandbox.Settings{Cluster: cluster})
			wantError(t, err, want)
		}
		f.awaitTidy()
		if f.name = sandbox.Auto; f.probe().Info().Name == sandbox.Kubernetes {
			t.Error("auto picked the cluster")
		}
	}, sandbox.Kubernetes)
}
