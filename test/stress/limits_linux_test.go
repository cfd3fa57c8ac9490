package stress_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"emend/test/harness"
	"emend/test/testenv"
)

const huge = 1 << 30

// capped runs emend with a limit on its memory that is far below the size of the input, and checks its peak too.
func capped(p *harness.Project, input io.Reader, args ...string) harness.Result {
	p.T.Helper()
	cmd := exec.Command("sh", append([]string{"-c", `ulimit -d 400000 && exec "$0" "$@"`, harness.Binary(p.T)}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdin = p.Dir, p.Env, input
	result := p.Start(cmd).Wait()
	if peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10; peak > 200 {
		p.T.Errorf("emend %q took %d MB", args, peak)
	}
	return result
}

type endless byte

func (b endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(b)
	}
	return len(p), nil
}

// grow makes a sparse file of a gigabyte that starts as text.
func grow(t *testing.T, dir, name string) {
	testenv.Write(t, dir, files{name: strings.Repeat("some words\n", 10_000)})
	if err := os.Truncate(filepath.Join(dir, name), huge); err != nil {
		t.Fatal(err)
	}
}

func TestLimitsRefuseUnderACapOnMemory(t *testing.T) {
	each := func(name string, test func(t *testing.T, p *harness.Project)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, nil)
			p.Setenv("EMEND_NO_VERIFY=true", "EMEND_PROVIDER=script", "EMEND_SCRIPT="+p.Script("Done."))
			test(t, p)
		})
	}
	each("a prompt", func(_ *testing.T, p *harness.Project) { capped(p, endless('x'), "run").Want(1, "1 MB") })
	each("piped input", func(_ *testing.T, p *harness.Project) { capped(p, endless('x'), "run", "why?").Want(1, "1 MB") })
	each("a key", func(_ *testing.T, p *harness.Project) { capped(p, endless('x'), "config", "set-key", "gemini").Want(1) })
	each("a file", func(t *testing.T, p *harness.Project) {
		grow(t, p.Dir, "big.txt")
		capped(p, nil, "run", "--script", p.Script(
			harness.Edit("big.txt", "some", "more"), harness.Call("read_file", harness.Args{"path": "big.txt"}).After("16 MB"),
			harness.Call("search_code", harness.Args{"pattern": "words"}).After("16 MB"), harness.Step{Text: "Done.", Expect: "big.txt"}), "edit").Want(0)
	})
	each("an image", func(t *testing.T, p *harness.Project) {
		grow(t, p.Dir, "big.png")
		capped(p, nil, "run", "--image", "big.png", "look").Want(1, "MB")
	})
	each("instructions", func(t *testing.T, p *harness.Project) {
		grow(t, p.Dir, "AGENTS.md")
		capped(p, nil, "run", "greet").Want(0, "AGENTS.md", "1 MB")
	})
	for _, name := range []string{".emend/config.json", ".emend/hooks.json"} {
		each(name, func(t *testing.T, p *harness.Project) {
			grow(t, p.Dir, name)
			capped(p, nil, "run", "greet").Want(1, name, "MB")
		})
	}
	each("other files that a project may bring", func(t *testing.T, p *harness.Project) {
		grow(t, p.Dir, ".mcp.json")
		grow(t, p.Dir, ".gitignore")
		capped(p, nil, "run", "greet").Want(0, ".mcp.json")
	})
	each("a protocol message", func(_ *testing.T, p *harness.Project) {
		const next = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}`
		r := capped(p, io.MultiReader(strings.NewReader(fmt.Sprintf("Content-Length: %d\r\n\r\n", huge)), io.LimitReader(endless(' '), huge),
			strings.NewReader(fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(next), next))), "lsp")
		r.Want(r.Code, "64 MB", "codeActionProvider")
	})
	each("a command's output", func(t *testing.T, p *harness.Project) {
		testenv.Tool(t, "bwrap")
		capped(p, nil, "run", "--script", p.Script(harness.Shell("echo first; head -c 1000000000 /dev/zero | tr '\\0' x; echo; echo last"),
			harness.Step{Text: "Done.", Expect: "last\nexit code 0"}), "print").Want(0)
	})
}
