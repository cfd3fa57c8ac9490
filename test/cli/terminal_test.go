package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"emend/test/harness"
	"emend/test/testenv"
)

// A terminal is a pane of a tmux server of its own.
type terminal struct {
	t *testing.T
	p *harness.Project
	// dir holds the server's socket, and every byte that the pane was sent.
	dir string
	// seen is how much of the screen the test has waited for already.
	seen int
}

// open runs emend in a terminal. Whatever is in before comes first on the shell's line.
func open(t *testing.T, p *harness.Project, before string, args ...string) *terminal {
	t.Helper()
	testenv.Tool(t, "tmux")
	dir, err := os.MkdirTemp(p.Home, "")
	if err != nil {
		t.Fatal(err)
	}
	line := "trap : INT; read go; " + before
	for _, word := range append([]string{harness.Binary(t)}, args...) {
		quoted, err := syntax.Quote(word, syntax.LangPOSIX)
		if err != nil {
			t.Fatal(err)
		}
		line += " " + quoted
	}
	term := &terminal{t: t, p: p, dir: dir}
	term.tmux("new-session", "-d", "-x", "160", "-y", "200", "sh", "-c", line+`; echo "[exit $?]"; stty -a; echo "[end]"; cat`)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(term.screen())
		}
		term.tmux("kill-server")
	})
	testenv.Write(t, dir, map[string]string{"raw": ""})
	term.tmux("pipe-pane", "cat > "+filepath.Join(dir, "raw"))
	term.press("Enter")
	return term
}

func (term *terminal) tmux(args ...string) string {
	term.t.Helper()
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(term.dir, "s")}, args...)...)
	cmd.Dir, cmd.Env = term.p.Dir, term.p.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		term.t.Fatalf("tmux %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (term *terminal) screen() string {
	return strings.TrimSpace(term.tmux("capture-pane", "-p", "-J"))
}

func (term *terminal) press(keys ...string) { term.tmux(append([]string{"send-keys"}, keys...)...) }

// progressLine may repeat a reply or a command before it is printed for good, and is then erased.
var progressLine = regexp.MustCompile(`(?m)^[⠀-⣿] .*\z`)

// at waits for text further down than the last, and then presses keys.
func (term *terminal) at(text string, keys ...string) {
	term.t.Helper()
	testenv.Wait(term.t, "the screen to show "+text, func() bool {
		screen := progressLine.ReplaceAllString(term.screen(), "")
		i := strings.Index(screen[min(term.seen, len(screen)):], text)
		if i >= 0 {
			term.seen += i + len(text)
		} else if strings.Contains(screen, "[end]") {
			term.t.Fatalf("emend ended without showing %q", text)
		}
		return i >= 0
	})
	if len(keys) > 0 {
		term.press(keys...)
	}
}

// ends waits for an exit code and a terminal left as it was found, and returns every byte that was written.
func (term *terminal) ends(code int) (raw string) {
	term.t.Helper()
	term.at("[exit " + strconv.Itoa(code) + "]")
	testenv.Wait(term.t, "the last bytes", func() bool {
		data, _ := os.ReadFile(filepath.Join(term.dir, "raw"))
		raw = string(data)
		return strings.Contains(raw, "[end]")
	})
	lacks(term.t, raw, "-icanon", "-echo ")
	return raw
}
