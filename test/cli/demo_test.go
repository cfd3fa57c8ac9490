package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emend/test/harness"
	"emend/test/testenv"
)

func TestDemo(t *testing.T) {
	for name, prepare := range map[string]func(*testing.T, *harness.Project) (says string){
		"as it comes": func(*testing.T, *harness.Project) string { return "sandbox: " },
		"with no sandbox": func(_ *testing.T, p *harness.Project) string {
			p.Setenv("EMEND_SANDBOX=none", "EMEND_EDITS=apply", "EMEND_MODE=plan")
			return "there is no sandbox"
		},
		"with only a shell, and no home": func(t *testing.T, p *harness.Project) string {
			bin := t.TempDir()
			if err := os.Symlink(testenv.Tool(t, "sh"), filepath.Join(bin, "sh")); err != nil {
				t.Fatal(err)
			}
			p.Setenv("PATH="+bin, "HOME=", "EMEND_HOME=")
			return "sh tests/test_bill.sh"
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := harness.Untrusted(t, nil)
			scratch := filepath.Dir(p.Dir)
			p.Setenv("TMPDIR=" + scratch)
			says := prepare(t, p)
			r := p.Run("demo").Want(0, says)
			rest := r.Stderr
			for _, moment := range []string{"is scripted", "FAIL", "check failed", "check passed", "proven", "have not changed yet", "Accepted", "The tests pass"} {
				holds(t, rest, moment)
				_, rest, _ = strings.Cut(rest, moment)
			}
			holds(t, r.Stdout, "diff --git")
			for _, pattern := range []string{"home/emend/*/workspaces/*", "home/emend/state/trust*", "project/*"} {
				if left, _ := filepath.Glob(filepath.Join(scratch, pattern)); len(left) > 0 {
					t.Errorf("the demo left %v", left)
				}
			}
		})
	}
}

func TestTheDemoAcceptsNothingThatDidNotPass(t *testing.T) {
	p := harness.Untrusted(t, nil)
	p.Setenv("TMPDIR=" + filepath.Dir(p.Dir))
	r := p.Run("demo", "--guard", "local", "--script", p.Script("I fixed it.")).Want(4, "uses your model", "nothing is accepted")
	lacks(t, r.Stderr, "The tests pass")
	r = p.Run("demo", "--scripted", "--max-steps", "1").Want(4, "run the demo again with a higher --max-steps")
	lacks(t, r.Stderr, "continue the session", "--resume")
	r = p.Run("demo", "--guard", "local", "--script", p.Script(" ", " ", " ")).Want(2, "try another model")
	lacks(t, r.Stderr, "--max-steps")
	p.Run("demo", "--provider", "openai").Want(1, "no API key for openai")
}
