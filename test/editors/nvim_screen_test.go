package editors_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"emend/test/harness"
	"emend/test/testenv"
)

// An nvimScreen is a terminal editor in a tmux server of its own. Helix runs in one too.
type nvimScreen struct {
	t      *testing.T
	p      *harness.Project
	tmux   string
	socket string
}

// nvimTerminal starts a program in the project, with emend on its PATH.
func nvimTerminal(t *testing.T, p *harness.Project, columns, rows string, program ...string) *nvimScreen {
	t.Helper()
	// Two editors may run one after the other, and a socket's path must be short.
	dir, err := os.MkdirTemp(p.Home, "tmux")
	if err != nil {
		t.Fatal(err)
	}
	s := &nvimScreen{t, p, testenv.Tool(t, "tmux"), filepath.Join(dir, "s")}
	testenv.Write(t, p.Home, map[string]string{"tmux.conf": "set -g status off\nset -s escape-time 0\nset -g default-terminal tmux-256color\n"})
	server := exec.Command(s.tmux, "-u", "-D", "-S", s.socket, "-f", filepath.Join(p.Home, "tmux.conf"))
	server.Env = append(slices.Clone(p.Env), "PATH="+filepath.Dir(harness.Binary(t))+":"+nvimGetenv(p, "PATH"), "SHELL=/bin/sh")
	p.Start(server)
	testenv.Wait(t, "tmux to listen", func() bool { return s.command("show-options", "-s").Run() == nil })
	session := s.command(append([]string{"new-session", "-d", "-c", p.Dir, "-x", columns, "-y", rows}, program...)...)
	session.Env = server.Env
	if out, err := session.CombinedOutput(); err != nil {
		t.Fatalf("tmux: %v\n%s", err, out)
	}
	return s
}

func (s *nvimScreen) logIfFailed() {
	if screen := s.text(); s.t.Failed() && screen != "" {
		s.t.Log("the screen:\n" + screen)
	}
}

func nvimGetenv(p *harness.Project, name string) (value string) {
	for _, variable := range p.Env {
		if rest, ok := strings.CutPrefix(variable, name+"="); ok {
			value = rest
		}
	}
	return value
}

func (s *nvimScreen) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.tmux, append([]string{"-u", "-N", "-S", s.socket}, args...)...)
	cmd.Env = s.p.Env
	return cmd
}

// press sends keys by their tmux names.
func (s *nvimScreen) press(keys ...string) {
	s.t.Helper()
	if out, err := s.command(append([]string{"send-keys"}, keys...)...).CombinedOutput(); err != nil {
		s.t.Fatalf("tmux: %v\n%s", err, out)
	}
}

func (s *nvimScreen) write(text string) { s.t.Helper(); s.press("-l", "--", text) }

func (s *nvimScreen) text() string {
	out, _ := s.command("capture-pane", "-p").Output() // nothing, once the editor has quit
	return string(out)
}

// see waits until the screen shows all of the texts at once.
func (s *nvimScreen) see(texts ...string) {
	s.t.Helper()
	testenv.Wait(s.t, "the screen to show "+strings.Join(texts, " | "), func() bool {
		screen := s.text()
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
}

func (s *nvimScreen) gone(text string) {
	s.t.Helper()
	testenv.Wait(s.t, "the screen to lose "+text, func() bool { return !strings.Contains(s.text(), text) })
}

// order waits until each text is on the row right below the one before.
func (s *nvimScreen) order(texts ...string) {
	s.t.Helper()
	testenv.Wait(s.t, "rows that follow each other: "+strings.Join(texts, " | "), func() bool {
		rows := strings.Split(s.text(), "\n")
		for i := 0; i+len(texts) <= len(rows); i++ {
			if slices.EqualFunc(rows[i:i+len(texts)], texts, strings.Contains) {
				return true
			}
		}
		return false
	})
}

// disk waits until a file of the project has this content.
func (s *nvimScreen) disk(name, want string) {
	s.t.Helper()
	testenv.Wait(s.t, name+" to hold "+want, func() bool { return nvimFile(s.p, name) == want })
}

// awaitExit waits for the editor to end, so that nothing writes to the project while it is removed.
func (s *nvimScreen) awaitExit() {
	s.t.Helper()
	testenv.Wait(s.t, "the editor to quit", func() bool { return s.command("has-session").Run() != nil })
}
