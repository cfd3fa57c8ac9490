//go:build unix

package tools_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"emend/sandbox"
	"emend/sandbox/facts"
	"emend/sandbox/host"
	"emend/test/testenv"
	"emend/tools/runner"
	"emend/workspace"
	"emend/workspace/tree"
)

func TestACheckRunsOnSomeHunksWhileTheUserAndTheAgentGoOn(t *testing.T) {
	inEachBackend(t, map[string]string{"a": "a\n", "b": "b\n", "c": "c\n"}, func(t *testing.T, r *commandRig) {
		r.draft("a", "A\n")
		r.draft("b", "B\n")
		parts, err := r.view.Parts()
		r.ok(err)
		whole, err := r.view.Snapshot(t.Context())
		r.ok(err)
		subset := whole.With(parts.Without(parts.Hunks[:1]))
		var meanwhile bool
		result, err := r.Check(t.Context(), runner.Check{Command: "echo started; until [ -e $SCRATCH/go ]; do sleep 0.01; done; cat *", On: &subset, Where: runner.Apart}, func(string) {
			if !meanwhile {
				meanwhile = true
				testenv.Write(t, r.root, map[string]string{"c": "typed\n", "d": "new\n"})
				r.prints("echo again > b; cat *", "A\nagain\ntyped\nnew\n")
				found, _ := filepath.Glob(filepath.Join(r.options.Cache, "*", "scratch", "session-*"))
				testenv.Write(t, found[0], map[string]string{"go": ""})
			}
		})
		r.ok(err)
		if want := "started\na\nB\nc\n"; result.Exit.Output != want {
			t.Errorf("the check saw %q, want %q", result.Exit.Output, want)
		}
	})
}

// A distant sandbox has the project at another path, and sees none of this machine's files but what is sent to it.
type distant struct {
	sandbox.Box
	near, far string
}

var _ sandbox.Remote = distant{}

type distantBackend struct{ far string }

func (b distantBackend) Info() sandbox.Info {
	return sandbox.Info{Name: "distant", Confined: true, Can: facts.Capabilities{Root: b.far, OwnTools: true}}
}

func (b distantBackend) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	box, err := host.New(sandbox.Settings{}).Open(ctx, sandbox.Spec{Workspace: b.far, Shadow: b.far})
	return distant{box, spec.Shadow, b.far}, err
}

func mirror(ctx context.Context, from, to string) error {
	const script = `cd "$2" && find . -mindepth 1 -depth | while read -r f; do [ -e "$1/$f" ] || [ -L "$1/$f" ] || rm -r "$f"; done; cp -a "$1/." .`
	return exec.CommandContext(ctx, "sh", "-c", script, "sh", from, to).Run()
}

func (d distant) Push(ctx context.Context) error { return mirror(ctx, d.near, d.far) }
func (d distant) Pull(ctx context.Context) error { return mirror(ctx, d.far, d.near) }

// Everything comes back from it, so nothing there is to be kept or tidied.
func (distant) Keep(context.Context) (bool, error)            { return false, nil }
func (distant) Strays() []string                              { return nil }
func (distant) Tidy(context.Context, ...string) (bool, error) { return false, nil }

func TestASandboxThatCannotSeeLocalFiles(t *testing.T) {
	r := newCommandRig(t, sandbox.None, map[string]string{"a": "a\n", "gone": "gone\n", ".env": "KEY=planted\n"})
	r.ok(os.Symlink(filepath.Join(r.root, "a"), filepath.Join(r.root, "link")))
	r.ok(r.Close())
	r.options.Backend = distantBackend{t.TempDir()}
	r.Runner = runner.New(r.space, r.view, r.options)
	r.draft("a", "draft\n")
	r.prints("pwd; ls -A; cat link; cp a b; rm gone", r.root+"\na\ngone\nlink\ndraft\n")
	r.hasHunks("edit a, create b, delete gone")
	r.says(r.check(runner.Check{Command: "cat a gone; rm a", On: r.disk()}), "a\ngone\nexit code 0")
	r.prints("cat a b", "draft\ndraft\n")
	r.onDisk("a", "a\n")
}

// BenchmarkSnapshots reports what further snapshots of 100,000 files cost, in time and on disk.
func BenchmarkSnapshots(b *testing.B) {
	b.Setenv("PATH", testenv.Bubblewrap(b, true)+":"+os.Getenv("PATH"))
	files := map[string]string{}
	for i := range 100_000 {
		files[fmt.Sprintf("d%d/e%d/f%d.go", i/2000, i/20, i)] = fmt.Sprintln("package p //", i, strings.Repeat("x", 2000))
	}
	r := newCommandRig(b, sandbox.Native, files)
	ready := func(w *workspace.Workspace, i int) (*runner.Runner, time.Duration) {
		began, options := time.Now(), r.options
		options.Session = fmt.Sprint("session", i)
		commands := runner.New(w, w.View(""), options)
		disk, err := w.Snapshots().Snapshot(b.Context())
		r.ok(err)
		on := disk.With(tree.Overlay{"d0/e0/f0.go": {Data: fmt.Append(nil, i)}})
		result, err := commands.Check(b.Context(), runner.Check{Command: "cat d0/e0/f0.go", On: &on}, func(string) {})
		if r.ok(err); result.Exit.Output != fmt.Sprint(i) {
			b.Fatal(result.Text)
		}
		return commands, time.Since(began)
	}
	size := func(dir string) (kilobytes float64) {
		out, _ := exec.Command("du", "-sk", dir).Output() // an overlay's work folder cannot be read
		_, err := fmt.Sscan(string(out), &kilobytes)
		r.ok(err)
		return kilobytes
	}
	held, first := ready(r.space, 0)
	defer held.Close()
	for b.Loop() {
		var all []*runner.Runner
		var took [8]time.Duration
		for i := 1; i < len(took); i++ {
			w := r.space
			if i == 2 { // as another process would
				var err error
				w, err = workspace.Open(r.root, r.store, workspace.Options{Cache: r.options.Cache})
				r.ok(err)
				defer w.Close()
			}
			all = append(all, nil)
			all[i-1], took[i] = ready(w, i)
		}
		b.ReportMetric(first.Seconds(), "s/first")
		b.ReportMetric(float64(took[1])/float64(first), "second/first")
		b.ReportMetric(float64(took[2])/float64(first), "other-process/first")
		b.ReportMetric(size(r.options.Cache)/size(r.root), "cache/project")
		for _, commands := range all {
			r.ok(commands.Close())
		}
	}
}
