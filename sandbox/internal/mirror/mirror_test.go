//go:build linux

package mirror_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"emend/sandbox/internal/mirror"
	"emend/test/testenv"
)

// A pair is a Mirror whose far side is another folder of this machine, behind a real shell.
type pair struct {
	*mirror.Mirror
	t              testing.TB
	near, far, bin string
	sent, received atomic.Int64
}

type conn struct {
	*pair
	input  io.WriteCloser
	output io.Reader
	close  func() error
}

func (c conn) Read(p []byte) (int, error) {
	n, err := c.output.Read(p)
	c.received.Add(int64(n))
	return n, err
}
func (c conn) Write(p []byte) (int, error) { c.sent.Add(int64(len(p))); return c.input.Write(p) }
func (c conn) CloseWrite() error           { return c.input.Close() }
func (c conn) Close() error                { return c.close() }

// newPair uses the system's programs, or busybox's.
func newPair(t testing.TB, busybox bool) *pair {
	p := &pair{t: t, near: t.TempDir(), far: filepath.Join(t.TempDir(), "it's [far]"), bin: t.TempDir()}
	p.ok(os.Mkdir(p.far, 0o755))
	shell, search := "/bin/sh", p.bin+":/usr/bin:/bin"
	if busybox {
		p.ok(exec.Command(testenv.Tool(t, "busybox"), "--install", "-s", p.bin).Run())
		shell, search = filepath.Join(p.bin, "sh"), p.bin
	}
	far, err := mirror.Connect(t.Context(), func(context.Context) (mirror.Conn, error) {
		cmd := exec.Command(shell, "-c", mirror.Bootstrap)
		cmd.Env, cmd.Dir = []string{"PATH=" + search}, p.far
		input, _ := cmd.StdinPipe() // or Start fails
		output, _ := cmd.StdoutPipe()
		return conn{p, input, output, sync.OnceValue(func() error {
			_, _, _ = input.Close(), output.Close(), cmd.Wait()
			return nil
		})}, cmd.Start()
	})
	p.ok(err)
	t.Cleanup(far.Close)
	p.Mirror = mirror.New(far, p.near, p.far, func(rel string, _ bool) bool { return path.Base(rel) == ".env" || path.Base(rel) == "node_modules" })
	return p
}

func both(t *testing.T, test func(*testing.T, *pair)) {
	t.Run("system", func(t *testing.T) { test(t, newPair(t, false)) })
	t.Run("busybox", func(t *testing.T) { test(t, newPair(t, true)) })
}

func (p *pair) ok(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *pair) sh(dir, script string) {
	p.t.Helper()
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func (p *pair) describe(dir string) map[string]string {
	all := map[string]string{}
	p.ok(filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == dir {
			return err
		}
		rel, what := name[len(dir)+1:], "folder"
		if target, err := os.Readlink(name); err == nil {
			what = "link to " + target
		} else if info, _ := d.Info(); info.Mode().IsRegular() {
			what = info.Mode().String() + " " + testenv.Read(p.t, dir, rel)
		}
		all[rel] = what
		return nil
	}))
	return all
}

func (p *pair) equal(when string) {
	p.t.Helper()
	if near, far := p.describe(p.near), p.describe(p.far); !maps.Equal(near, far) {
		p.t.Fatalf("%s, here:\n%q\nthere:\n%q", when, near, far)
	}
}

var changes = []string{
	`mkdir -p a/b empty 'ā é'; echo 1 >a/b/f; printf '\357\273\277x\r\n\0\036\036' >'ā é/ā'; : >none; echo x >-rf; echo x >'back\slash'; echo x >'$(touch hit) *"'\'
	echo x >'two
lines'; echo run >run; chmod 755 run; ln -s a/b/f link; ln -s /etc/passwd absolute; ln -s ../../out climbing; ln -s a folder; ln a/b/f hard
	long=$(printf %0200d 1); mkdir "$long"; echo x >"$long/$long"`,
	`echo 2 >a/b/f; echo y >'back\slash'; echo y >'ā é/ā'; chmod 644 run; ln -sfn run link`,
	`cp -p a/b/f ref; echo 3 >a/b/f; touch -r ref a/b/f`,
	`rm -r a none folder; echo file >a; mkdir none folder; echo in >none/f; echo in >folder/f; rmdir empty`,
	`rm -r none; ln -s folder none; rm link; echo plain >link; rm run; ln -s a run`,
	`rm -rf ./*`,
}

func TestEveryKindOfChangeTravelsBothWays(t *testing.T) {
	both(t, func(t *testing.T, p *pair) {
		for _, change := range changes {
			p.sh(p.near, change)
			want := p.describe(p.near)
			p.ok(p.Push(t.Context()))
			p.equal("after sending " + change)
			if p.ok(p.Pull(t.Context())); !maps.Equal(p.describe(p.near), want) {
				t.Fatalf("a pull of nothing changed files, after %s", change)
			}
		}
		for _, change := range changes {
			p.sh(p.far, change)
			want := p.describe(p.far)
			p.ok(p.Pull(t.Context()))
			p.equal("after fetching " + change)
			before := p.sent.Load()
			if p.ok(p.Push(t.Context())); p.sent.Load() != before || !maps.Equal(p.describe(p.far), want) {
				t.Fatalf("what was fetched was sent back, after %s", change)
			}
		}
	})
}

func TestWhatStaysNeitherLeavesNorArrivesNorIsDeleted(t *testing.T) {
	both(t, func(t *testing.T, p *pair) {
		testenv.Write(t, p.near, map[string]string{".env": "mine", "sub/.env": "mine", "sub/f": "f", "node_modules/m": "mine"})
		p.ok(p.Push(t.Context()))
		p.sh(p.far, `[ "$(find . -type f)" = ./sub/f ]; echo theirs >.env; rm -r sub; mkdir node_modules; echo theirs >node_modules/m; mkfifo pipe`)
		for range 2 { // the second passes over the folder
			p.ok(p.Pull(t.Context()))
			p.ok(p.Push(t.Context()))
		}
		p.sh(p.near, `[ "$(cat .env sub/.env node_modules/m)" = mineminemine ]; [ ! -e sub/f ]; [ ! -e pipe ]`)
		p.sh(p.far, `grep -q theirs node_modules/m`)
		if apart := p.Apart(); fmt.Sprint(apart) != "map[.env:false node_modules:true]" {
			t.Errorf("got %v", apart)
		}
	})
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	p, outside := newPair(t, false), t.TempDir()
	testenv.Write(t, outside, map[string]string{"f": "mine"})
	p.sh(p.near, fmt.Sprintf("ln -s %[1]s dir; ln -s %[1]s/f file", outside))
	p.ok(p.Push(t.Context()))
	p.sh(p.far, "rm dir file; mkdir dir; echo theirs >dir/f; echo theirs >file")
	p.ok(p.Pull(t.Context()))
	if p.equal("with links replaced"); testenv.Read(t, outside, "f") != "mine" {
		t.Error("a file outside was changed")
	}
}

func TestABadListingChangesNothing(t *testing.T) {
	for name, find := range map[string]string{
		"a path that climbs": `echo '81a4 1 1 1 1 ./../out//'`,
		"an absolute path":   `echo '81a4 1 1 1 1 .//etc/x//'`,
		"cut short":          `printf '81a4 1 1 1 1 ./a'`,
		"failed":             `echo '41ed 1 1 1 1 .//'; exit 1`,
		"empty":              ``,
	} {
		p := newPair(t, false)
		testenv.Write(t, p.near, map[string]string{"f": "kept"})
		p.ok(p.Push(t.Context()))
		p.ok(os.WriteFile(filepath.Join(p.bin, "find"), []byte("#!/bin/sh\n"+find), 0o755))
		if err := p.Pull(t.Context()); err == nil || len(p.describe(p.near)) != 1 {
			t.Errorf("%s: %v, leaving %q", name, err, p.describe(p.near))
		}
	}
}

func TestAReplacedFileIsNewerThanWhatWasBuilt(t *testing.T) {
	p := newPair(t, false)
	for i := range 3 {
		p.sh(p.near, fmt.Sprintf("echo %d >source; touch -d 2001-01-01 source", i))
		p.ok(p.Push(t.Context()))
		p.sh(p.far, "[ ! -e built ] || [ source -nt built ]; touch built")
		p.ok(p.Pull(t.Context()))
	}
}

// secondRun returns the bytes sent for a project, and those sent and received for a run after one file has changed.
func secondRun(t testing.TB, files int) (first, sent, received int64) {
	p, project := newPair(t, false), map[string]string{}
	for i := range files {
		var text strings.Builder
		for range 80 {
			fmt.Fprintln(&text, rand.Text())
		}
		project[fmt.Sprintf("package%d/file%d.go", i/20, i)] = text.String()
	}
	testenv.Write(t, p.near, project)
	p.ok(p.Push(t.Context()))
	first = p.sent.Load()
	p.ok(p.Pull(t.Context()))
	testenv.Write(t, p.near, project) // the same content, written anew
	testenv.Write(t, p.near, map[string]string{"package0/file0.go": project["package0/file1.go"]})
	p.sent.Store(0)
	p.ok(p.Push(t.Context()))
	sent = p.sent.Load()
	p.received.Store(0)
	p.ok(p.Pull(t.Context()))
	p.equal("after a second run")
	return first, sent, p.received.Load()
}

func TestASecondRunSendsOnlyWhatDiffers(t *testing.T) {
	if first, second, _ := secondRun(t, 100); first < 100_000 || second > 3000 {
		t.Errorf("sent %d bytes, and then %d", first, second)
	}
}

func BenchmarkSecondRun(b *testing.B) {
	for b.Loop() {
		first, sent, received := secondRun(b, 5000)
		b.ReportMetric(float64(first), "B/first-push")
		b.ReportMetric(float64(sent), "B/second-push")
		b.ReportMetric(float64(received), "B/pull")
	}
}
