package chat_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"emend/test/harness"
	"emend/test/testenv"
)

func TestAStreamedReplyScrollsIntoTheTerminalsOwnScrollback(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	wait, finish := gate(p, "finish")
	var reply strings.Builder
	for i := range 40 {
		fmt.Fprintf(&reply, "Paragraph **number** %02d.\n\n", i)
	}
	term := open(p, 80, 16, scripted(p, harness.Step{Text: reply.String() + "- the `last` item\n", WaitFor: wait})...)
	term.send("explain")
	term.await("Paragraph number 00.", "• the last item", "Esc interrupts")
	finish()
	term.awaitIdle()
	term.quit()
	for i := range 40 {
		if n := term.shows(fmt.Sprintf("Paragraph number %02d.", i)); n != 1 {
			t.Errorf("paragraph %d is there %d times", i, n)
		}
	}
	if all := term.all(); !strings.HasPrefix(all, "an earlier command\n") || term.shows("the last item") != 1 || term.shows("(Tab)") != 0 {
		t.Error("the scrollback holds something other than what came before, and then the transcript")
	}
	term.await("emend --resume")
}

func TestEscapeSequencesNeverReachTheTerminal(t *testing.T) {
	t.Parallel()
	const title, red = "\x1b]2;taken\a", "\x1b[41m"
	name := "odd" + red + ".txt"
	p := harness.New(t, map[string]string{name: "old\n"})
	term := open(p, 100, 40, append(scripted(p,
		harness.Shell(`printf '\033]2;taken\007\033[41mfrom a command\n'`),
		harness.Edit(name, "old", "new"+title+red),
		harness.Call("todo", harness.Args{"items": []harness.Args{{"text": red + "a step" + title, "status": "pending"}}}),
		title+red+"from the model &#27;[41m [link](&#x1b;]2;taken&#7;) \x1b[2J\x1b[3J\u009b41m end",
	), "--dangerously-allow-all")...)
	before := term.run("display", "-p", "#{pane_title}")
	testenv.Write(t, p.Home, map[string]string{"raw": ""})
	term.run("pipe-pane", "cat > '"+p.Home+"/raw'")
	term.send("go")
	term.await("from a command", "from the model", "1 hunk to review")
	term.awaitIdle()
	term.send("/diff")
	term.await(`+new\u001b]2;taken`)
	term.send("/review")
	term.await("Hunk 1 of 1")
	term.keys("q")
	term.await("1 hunk left to review")
	term.awaitComposer()
	term.write("@odd")
	term.await(`odd\u001b[41m`)
	term.quit()
	testenv.Wait(t, "tmux to copy the output", func() bool { return strings.Contains(testenv.Read(t, p.Home, "raw"), "exit status") })
	raw := testenv.Read(t, p.Home, "raw")
	for _, sequence := range []string{"\x1b]2;", red, "\x1b[2J", "\x1b[3J", "\u009b"} {
		if strings.Contains(raw, sequence) {
			t.Errorf("the terminal got %q", sequence)
		}
	}
	if after := term.run("display", "-p", "#{pane_title}"); after != before {
		t.Errorf("the title became %q", after)
	}
}

func TestColourUnlessNoColorIsSet(t *testing.T) {
	t.Parallel()
	for _, noColor := range []string{"", "1"} {
		p := harness.New(t, map[string]string{"a.txt": "old\n"})
		p.Setenv("NO_COLOR=" + noColor)
		term := open(p, 80, 40, scripted(p, harness.Edit("a.txt", "old", "new"), "# Done\n\n```go\nreturn nil\n```")...)
		term.send("go")
		term.await("return nil", "1 hunk to review")
		term.send("/diff")
		term.await("+new")
		styled := term.all("-e")
		if green := regexp.MustCompile(`\x1b\[32m\+new`).MatchString(styled); noColor == "" && !green {
			t.Errorf("the added line is not green:\n%q", styled)
		}
		if noColor != "" && strings.Contains(styled, "\x1b") {
			t.Errorf("NO_COLOR is set, and there are styles:\n%q", styled)
		}
	}
}

func TestResizingKeepsOneComposerAndWrapsToTheNewWidth(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	long := "echo " + strings.Repeat("abcdefghi ", 30) + "THE-END"
	term := open(p, 100, 30, scripted(p, "A sentence of several ordinary words, which must all stay whole.", onHost(long), "Fine.")...)
	term.write("half typed")
	term.await("half typed")
	term.resize(30, 14)
	testenv.Wait(t, "the status line to be redrawn", func() bool { return strings.Contains(term.all(), "· script\n") })
	term.awaitCount("half typed", 1)
	term.awaitCount("(Tab)", 1)
	term.keys("Enter")
	term.await("A sentence of several ordinary words, which must all stay whole.")
	term.awaitIdle()

	term.send("run it")
	term.await("Press a key", "PgDn", "Run this on your real files")
	testenv.Wait(t, "the end of the command to scroll into view", func() bool {
		term.keys("PageDown")
		return strings.Contains(term.run("capture-pane", "-p"), "END")
	})
	term.resize(120, 40)
	term.awaitCount("PgDn", 0)
	term.keys("n")
	term.await("Fine.")
}

func TestCommandOutputAndThePlanShowWhileTheyRun(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	wait, finish := gate(p, "finish")
	todo := func(first, second string) harness.Step {
		return harness.Call("todo", harness.Args{"items": []harness.Args{{"text": "Build it", "status": first}, {"text": "Ship it", "status": second}}})
	}
	term := open(p, 100, 40, append(scripted(p,
		todo("in_progress", "pending"),
		onHost("seq 101 130; until [ -e '"+wait+"' ]; do sleep 0.1; done; exit 3"),
		todo("completed", "completed"), "Shipped.",
	), "--dangerously-allow-all")...)
	term.send("go")
	term.await("129 130", "▸ Build it ○ Ship it")
	finish()
	term.await("exit code 3", "20 earlier lines", "✓ Build it ✓ Ship it", "Shipped.")
	term.awaitCount("101 102 103", 0)
	term.keys("C-o")
	term.await("101 102 103")
}
