// Package remote_test drives the binary against a real cluster, and a Docker engine that cannot see local files.
package remote_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/volume"

	"emend/test/dockertest"
	"emend/test/harness"
	"emend/test/kubetest"
	"emend/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, dockertest.StopShared, kubetest.StopShared) }

// A site is where containers run, as its administrator sees it.
type site struct {
	list   func() []string
	shell  func(id, line string) string
	remove func(id string)
	// all names everything of Emend's there, by its kind.
	all func() string
}

func onCluster(t *testing.T, p *harness.Project) site {
	c := kubetest.Shared(t)
	p.PrependPath(c.Bin)
	p.Setenv("KUBECONFIG="+c.Config, "EMEND_SANDBOX=kubernetes", "EMEND_KUBERNETES_IMAGE="+kubetest.Image)
	return site{
		list: func() []string { return strings.Fields(c.Kubectl(t, "get", "pods", "-o", "name")) },
		shell: func(id, line string) string {
			out, _ := c.Command("kubectl", "exec", id, "--", "sh", "-c", line).Output() // it may be starting, or gone
			return string(out)
		},
		remove: func(id string) { c.Kubectl(t, "delete", id) },
		all:    func() string { return c.Kubectl(t, "get", "pods,jobs,networkpolicies", "-o", "name") },
	}
}

// systemPython returns the files that the system's Python needs, for an image.
func systemPython(t *testing.T) map[string]string {
	const list = `library=$("$0" -c 'import os; print(os.path.dirname(os.__file__))') && echo "$0" &&
		find "$library" -type f ! -path '*/test/*' ! -path '*/config-*' ! -name '*.pyc' && ldd "$0" "$library"/lib-dynload/*.so | grep -o '/[^ :]*\.so[^ :]* '`
	out, err := exec.Command("sh", "-c", list, testenv.Tool(t, "/usr/bin/python3")).Output()
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for name := range strings.FieldsSeq(string(out)) {
		files[name[1:]] = testenv.Read(t, "/", name[1:])
	}
	return files
}

func onEngine(t *testing.T, p *harness.Project) site {
	e, ctx := dockertest.Distant(t), context.Background()
	const image = "emend-test-python:latest"
	e.Import(t, image, systemPython(t))
	p.Setenv("DOCKER_HOST="+e.Host, "EMEND_SANDBOX=docker", "EMEND_DOCKER_IMAGE="+image)
	return site{
		list: func() (ids []string) {
			found, err := e.Client.ContainerList(ctx, container.ListOptions{All: true})
			if err != nil {
				t.Fatal(err)
			}
			for _, c := range found {
				ids = append(ids, c.ID)
			}
			return ids
		},
		shell: func(id, line string) string {
			created, _ := e.Client.ContainerExecCreate(ctx, id, container.ExecOptions{Cmd: []string{"sh", "-c", line}, AttachStdout: true})
			conn, err := e.Client.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
			if err != nil {
				return ""
			}
			defer conn.Close()
			out, _ := io.ReadAll(conn.Reader)
			return string(out)
		},
		remove: func(id string) {
			if err := e.Client.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true}); err != nil {
				t.Fatal(err)
			}
		},
		all: func() string {
			containers, err := e.Client.ContainerList(ctx, container.ListOptions{All: true})
			volumes, failed := e.Client.VolumeList(ctx, volume.ListOptions{})
			if err := errors.Join(err, failed); err != nil {
				t.Fatal(err)
			}
			return strings.Repeat("container\n", len(containers)) + strings.Repeat("volume\n", len(volumes.Volumes))
		},
	}
}

func everywhere(t *testing.T, test func(*testing.T, *harness.Project, site)) {
	testenv.Slow(t)
	for name, open := range map[string]func(*testing.T, *harness.Project) site{"kubernetes": onCluster, "docker-distant": onEngine} {
		t.Run(name, func(t *testing.T) {
			p := harness.Shop(t)
			s := open(t, p)
			test(t, p, s)
			testenv.Wait(t, "everything to go", func() bool { return s.all() == "" })
		})
	}
}

// pause holds a command until the test lets it go on.
const pause = "touch /tmp/waiting; until [ -e /tmp/go ]; do sleep 0.1; done"

// paused waits for a command to pause in another container than these, and returns that.
func (s site) paused(t *testing.T, turn *harness.Process, others ...string) string {
	// Several containers start first, which on busy cores takes longer than testenv.Wait allows.
	for deadline, tick := time.Now().Add(5*time.Minute), time.Tick(time.Second); time.Now().Before(deadline); <-tick {
		for _, id := range s.list() {
			if !slices.Contains(others, id) && strings.Contains(s.shell(id, "ls /tmp"), "waiting") {
				return id
			}
		}
	}
	t.Fatalf("no command paused:\n%s", turn.Output())
	return ""
}

// release lets every command go on, until the turn has ended.
func (s site) release(turn *harness.Process) harness.Result {
	ended := make(chan harness.Result, 1)
	go func() { ended <- turn.Wait() }()
	for tick := time.Tick(time.Second); ; {
		select {
		case result := <-ended:
			return result
		case <-tick:
			for _, id := range s.list() {
				s.shell(id, "touch /tmp/go")
			}
		}
	}
}

func TestARaceSurvivesADeletedContainer(t *testing.T) {
	everywhere(t, func(t *testing.T, p *harness.Project, s site) {
		// Only the right draft gets as far as the pause.
		p.Write(map[string]string{"test_shop.py": p.Read("test_shop.py") + "        __import__('os').system('" + pause + "')\n"})
		p.Setenv("EMEND_VERIFY_REPAIRS=0")
		turn := p.Start(p.Command("run", "--script", p.Script(harness.ShopRace()...), "--attempts", "2", "--dangerously-allow-all", "fix the total"))
		s.remove(s.paused(t, turn))
		s.release(turn).Want(0, "Attempt 1 of 2 wins")
		p.Run("diff").Want(0, "+    return price * count", "Verification passed")
		p.Run("log", "--json").Want(0, "test_total") // only a report names the tests
	})
}

func TestAnAgentsCommandsRunThereWithoutSecrets(t *testing.T) {
	everywhere(t, func(t *testing.T, p *harness.Project, s site) {
		p.Write(map[string]string{
			".gitignore": "node_modules\n", "node_modules/a/index.js": "planted", ".env": "KEY=planted", "private/notes": "planted", "control": "planted",
			".emend/config.json": `{"rules": ["deny read_file(private/**)"]}`,
		})
		p.Run("trust").Want(0)
		p.Setenv("MY_TOKEN=planted", "EMEND_EXPOSE_PATHS=.env")
		turn := p.Start(p.Command("run", "--no-verify", "--dangerously-allow-all", "--script", p.Script(
			harness.Shell(`echo "found $(grep -rl plante[d] . ~ /proc/self/environ | tr '\n' ' ')only"; echo made >new.txt`),
			harness.Shell("echo lost >lost.txt; "+pause).After("found ./control only"),
			harness.Shell("ls; echo end").After("outcome unknown"),
			harness.Step{Text: "Done."}.After("control\nnew.txt\n"),
		), "look around"))
		s.remove(s.paused(t, turn))
		turn.Wait().Want(2, "Done.")
		p.Run("diff").Want(0, "+made")
	})
}

// pyTest is a file whose one test runs a shell line.
func pyTest(line string) string {
	return "import os, unittest\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        assert os.system(" + strconv.Quote(line) + ") == 0\n"
}

var fix = harness.Edit("shop.py", "price + count", "price * count")

func TestASplitSuiteSurvivesLostContainers(t *testing.T) {
	everywhere(t, func(t *testing.T, p *harness.Project, s site) {
		p.Write(map[string]string{"test_a.py": pyTest(pause), "test_z.py": pyTest(pause)})
		p.Setenv("EMEND_VERIFY_REPAIRS=0", "EMEND_EVIDENCE_TIMEOUT=0")
		turn := p.Start(p.Command("run", "--script", p.Script(fix, "Fixed."), "--jobs", "2", "--dangerously-allow-all", "fix the total"))
		one := s.paused(t, turn)
		other := s.paused(t, turn, one)
		s.remove(one)
		// The other is given up after its report has arrived, over a path that is too long to list.
		s.shell(other, `python3 -c "import os; os.chdir('`+p.Dir+`'); [(os.mkdir('d' * 250), os.chdir('d' * 250)) for _ in range(20)]"`)
		s.release(turn).Want(0, "3 tests, in 2 shards")
	})
}

func TestABuildIsLostWithItsContainerAndRunsAgain(t *testing.T) {
	everywhere(t, func(t *testing.T, p *harness.Project, s site) {
		p.Write(largeFolder("out"))
		p.Write(map[string]string{
			".gitignore": "out\n", "test_a.py": pyTest(pause + "; test -f out/built"), "configure": "#!/bin/sh\nmkdir -p out; touch out/built",
			".emend/verify.json": `{"checks": [{"command": "./configure"}, {"command": "python3 -m unittest"}]}`,
		})
		if err := os.Chmod(filepath.Join(p.Dir, "configure"), 0o755); err != nil {
			t.Fatal(err)
		}
		p.Run("trust").Want(0)
		p.Setenv("EMEND_VERIFY_REPAIRS=0", "EMEND_EVIDENCE_TIMEOUT=0")
		turn := p.Start(p.Command("run", "--script", p.Script(fix, "Fixed."), "--dangerously-allow-all", "fix the total"))
		s.remove(s.paused(t, turn))
		s.release(turn).Want(0, "passed: python3 -m unittest, 2 tests")
	})
}

// largeFolder has more files than a local sandbox copies.
func largeFolder(name string) map[string]string {
	files := map[string]string{}
	for i := range 1100 {
		files[name+"/"+strconv.Itoa(i)] = ""
	}
	return files
}

func TestACheckSeesOnlyWhatTheUserWillHave(t *testing.T) {
	everywhere(t, func(t *testing.T, p *harness.Project, _ site) {
		p.Write(largeFolder("generated"))
		p.Write(map[string]string{".gitignore": "node_modules\ngenerated\n.env\n", "package.json": "{}"})
		p.Setenv("EMEND_SANDBOX_SETUP=mkdir -p node_modules/a ~/go; echo original | tee node_modules/a/index.js >node_modules/a/gone; touch ~/go/module; chmod 555 ~/go")
		const look = `echo "sees" $(cat node_modules/a/* node_modules/b generated/new .env 2>/dev/null) only`
		p.Run("run", "--no-verify", "--dangerously-allow-all", "--check", look+` | grep "sees original original only"`, "--script", p.Script(
			harness.Shell("mkdir generated; rm node_modules/a/gone; echo patched | tee node_modules/a/index.js node_modules/b generated/new .env"),
			harness.Shell(look).After("generated exists only in the sandbox"),
			fix.After("sees patched patched patched patched only"), "Fixed.",
		), "fix the total").Want(0, "Verification passed")

		p.Run("clean", "--yes", "--json").Want(0, `"setup"`)
		if again := p.Run("clean", "--yes", "--json").Want(0); strings.Contains(again.Stdout, `"setup"`) {
			t.Errorf("the archive is still there: %s", again.Stdout)
		}
	})
}

func TestAFileThatCannotComeBackIsNamed(t *testing.T) {
	everywhere(t, func(t *testing.T, p *harness.Project, _ site) {
		p.Run("run", "--no-verify", "--dangerously-allow-all", "--script", p.Script(harness.Shell("mv shop.py .env"), "Moved."), "move it").
			Want(2, ".env (it does not travel", "shop.py would be lost")
	})
}

func TestTheImagesPythonStandsInForTheUsers(t *testing.T) {
	everywhere(t, func(t *testing.T, p *harness.Project, _ site) {
		p.Write(map[string]string{".venv/pyvenv.cfg": "", ".venv/bin/python": ""})
		p.Setenv("EMEND_VERIFY_REPAIRS=0", "EMEND_EVIDENCE_TIMEOUT=0")
		p.Run("run", "--dangerously-allow-all", "--script", p.Script(fix, "Fixed."), "fix the total").Want(0, "passed: python3 -m unittest")
	})
}

func TestAnInstallOutlastsItsContainerAndAPatchDoesNot(t *testing.T) {
	everywhere(t, func(t *testing.T, p *harness.Project, s site) {
		p.Write(map[string]string{
			".gitignore": "node_modules\n", "package.json": "{}",
			"fetch.sh": "mkdir -p node_modules/$1; echo $1 >node_modules/$1/index.js; echo $1 >~/tool",
		})
		const check = pause + `; [ "$(echo $(cat node_modules/*/index.js ~/tool))" = "a b b" ]`
		turn := p.Start(p.Command("run", "--no-verify", "--dangerously-allow-all", "--check", check, "--script", p.Script(
			harness.Shell("sh fetch.sh a"),
			harness.Shell("echo patched >node_modules/a/index.js").After("exists only in the sandbox"),
			harness.Call("run_command", harness.Args{"command": "sh fetch.sh b", "network": true}),
			harness.Shell("echo patched >node_modules/b/index.js").After("was taken back"),
			fix, "Fixed.",
		), "fix the total"))
		s.remove(s.paused(t, turn))
		s.release(turn).Want(0, "needs an install", "sh fetch.sh a", "sh fetch.sh b")
	})
}

func TestNothingOutlivesAKilledEmend(t *testing.T) {
	everywhere(t, func(t *testing.T, p *harness.Project, s site) {
		turn := p.Start(p.Command("run", "--dangerously-allow-all", "--script", p.Script(harness.Call("run_command", harness.Args{"command": pause, "network": true})), "wait"))
		s.paused(t, turn)
		// On an engine, a command with the network has a second container, with the same volumes.
		if all := s.all(); !regexp.MustCompile(`(?s)pod/.*job.*networkpolicy|container.container.volume`).MatchString(all) {
			t.Fatalf("before the kill there is only:\n%s", all)
		}
		turn.Kill()
	})
}
