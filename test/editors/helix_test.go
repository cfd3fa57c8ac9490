package editors_test

import (
	"strings"
	"testing"

	"emend/test/harness"
	"emend/test/testenv"
)

// helixScripted makes the scripted model the user's own setting, since the documented set-up passes no flags.
func helixScripted(p *harness.Project, script string) {
	p.Run("config", "set", "script", script).Want(0)
	p.Run("config", "set", "provider", "script").Want(0)
	p.Run("config", "set", "noVerify", "true").Want(0)
}

// helixEscape is Escape in a form that a busy Helix cannot join with the next key, and take for Alt.
const helixEscape = "\x1b[27u"

// helixAct takes a code action, which must be the first unless keys lead to it.
func helixAct(s *nvimScreen, title string, keys ...string) {
	s.t.Helper()
	const none, others = "code actions", "Emend: look for bugs"
	ask := func() {
		s.write(helixEscape)
		s.gone(none)
		s.gone(others)
		s.press("Space", "a")
	}
	ask()
	// Helix shows nothing when its server is ready, but says so when it has no code actions yet. Until it has sent
	// the file, it gets only those that need none.
	testenv.Wait(s.t, "the code action "+title, func() bool {
		screen := s.text()
		if strings.Contains(screen, none) || strings.Contains(screen, others) && !strings.Contains(screen, title) {
			ask()
			return false
		}
		return strings.Contains(screen, title)
	})
	s.press(append(keys, "Enter")...)
}

func TestHelixRunsATaskAnApprovalAndAnAccept(t *testing.T) {
	t.Parallel()
	hx := testenv.Tool(t, "hx")
	p := harness.New(t, map[string]string{"count.py": "# emend: count higher\nx = 1\n"})
	testenv.Git(t, p.Dir, "init", "-q")
	helixScripted(p, p.Script(harness.Ask("How high?", "Two").After("count higher"), nvimHostCommand("echo yes >approved").After("My answer: Two"), harness.Edit("count.py", "x = 1", "x = 2"), "Done."))
	testenv.Write(t, p.Home, map[string]string{".config/helix/languages.toml": nvimDocumented(t, "Helix")})
	s := nvimTerminal(t, p, "160", "30", hx, "count.py")
	t.Cleanup(func() {
		s.logIfFailed()
		s.write(helixEscape + ":quit-all!\r")
		s.awaitExit()
	})
	s.see("x = 1")
	helixAct(s, "Emend: run")
	s.see("The model asks: How high?")
	s.write("j")
	helixAct(s, "answer the model: 1. Two")
	s.see("echo yes >approved")
	s.disk("approved", nvimAbsent)
	helixAct(s, "Allow once")
	s.disk("approved", "yes\n")

	testenv.Wait(t, "the edit", func() bool { return strings.Contains(p.Run("diff").Stdout, "+x = 2") })
	helixAct(s, "accept this hunk")
	s.see("count.py [+]")
	s.write(":write\r")
	s.disk("count.py", "# emend: count higher\nx = 2\n")
}
