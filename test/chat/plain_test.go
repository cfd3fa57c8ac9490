package chat_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"emend/test/harness"
	"emend/test/testenv"
)

func piped(p *harness.Project, args []string, lines ...string) harness.Result {
	p.T.Helper()
	return p.Pipe(strings.Join(lines, "\n")+"\n", append([]string{"--interactive"}, args...)...)
}

// transcript is piped with both streams in one, as with 2>&1.
func transcript(p *harness.Project, args []string, lines ...string) harness.Result {
	p.T.Helper()
	cmd := p.Command(append([]string{"--interactive"}, args...)...)
	shell := exec.Command("sh", append([]string{"-c", `exec "$@" 2>&1`, "sh"}, cmd.Args...)...)
	shell.Dir, shell.Env, shell.Stdin = cmd.Dir, cmd.Env, strings.NewReader(strings.Join(lines, "\n")+"\n")
	return p.Start(shell).Wait()
}

func repository(t *testing.T) *harness.Project {
	p := harness.New(t, map[string]string{"a.txt": "old\n"})
	for _, args := range [][]string{
		{"init", "-b", "main"}, {"config", "user.name", "Test"}, {"config", "user.email", "test@example.invalid"}, {"add", "."}, {"commit", "-m", "Start"},
	} {
		testenv.Git(t, p.Dir, args...)
	}
	return p
}

func inOrder(t *testing.T, all string, texts ...string) {
	t.Helper()
	rest := all
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", text, all)
		}
	}
}

func TestPipedLinesTakeEffectInOrder(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": "old\n", "my notes.md": "old\n"})
	r := transcript(p, scripted(p,
		harness.Edit("a.txt", "old", "new").After("change\nboth"), harness.Edit("my notes.md", "old", "new"), "\x1b[31mDrafted.",
		harness.Step{Text: "Noted.", Expect: "not the notes"},
	), `change\`, "both", "/diff a.txt", `/reject "my notes.md" -- not the notes`, "/accept", "/undo", "/review", "y", "/diff --accepted", "thanks", "/cost", "/quit", "never sent").Want(0)
	inOrder(t, r.Stdout, "> change", "Drafted.", "2 hunks to review", "+new", "Rejected my notes.md", "Accepted a.txt", "Undid a.txt",
		"Hunk 1 of 1", "Accepted a.txt", "+new", "Noted.", "2. thanks", "Session")
	if strings.Contains(r.Stdout+r.Stderr, "\x1b") || strings.Contains(r.Stdout, "never sent") || strings.Contains(r.Stdout, "Error") {
		t.Errorf("the transcript is\n%s%s", r.Stdout, r.Stderr)
	}
	if p.Read("a.txt") != "new\n" || p.Read("my notes.md") != "old\n" {
		t.Error("the files are not as they were decided")
	}
}

func TestStdoutHoldsOnlyAnswersAndWhatWasAskedFor(t *testing.T) {
	t.Parallel()
	p := repository(t)
	r := piped(p, scripted(p, harness.Edit("a.txt", "old", "new"), onHost("true"), "Drafted."), "change it", "n", "/mode act", "/diff", "/accept", "/nonsense").
		Want(0, ", on main", "> change it", "[y] ", "1 hunk to review", "Accepted a.txt", "Error: ")
	patch, _ := strings.CutPrefix(r.Stdout, "Drafted.\n")
	if !strings.HasPrefix(patch, "diff --git") || !strings.HasSuffix(patch, "\n-old\n+new\n") {
		t.Errorf("stdout is\n%s", r.Stdout)
	}
	inOrder(t, piped(p, scripted(p), "/status").Want(0).Stdout, "Git", "main at ", ", 1 changed file")
}

func TestClaudeCodesRulesHoldAndAreListed(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{
		"pay.csv":               "salary 1234\n",
		".claude/settings.json": `{"permissions": {"allow": ["Bash(touch:*)"], "deny": ["Read(*.csv)"]}}`,
		".emend/config.json":    `{"rules": ["deny run_command(make deploy)"]}`,
	})
	r := transcript(p, scripted(p, harness.Call("read_file", harness.Args{"path": "pay.csv"}),
		harness.Call("search_code", harness.Args{"pattern": "salary"}).After("`Read(*.csv)` in .claude/settings.json"), onHost("touch made"), "Done."),
		"go", "n", "/permissions").Want(0, "Done.", "deny Read(*.csv), in .claude/settings.json", "deny run_command(make deploy)")
	if log := p.Run("log", "--json").Want(0).Stdout; exists(p, "made") || strings.Contains(log, "salary 1234") || strings.Contains(r.Stdout, "deny deny") {
		t.Errorf("the transcript is\n%s\nand the record\n%s", r.Stdout, log)
	}
}

func TestClaudeCodesRulesSpareItsHooksAndOfferNoAlways(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{
		"check.sh": "#!/bin/sh\n" + `echo '{"systemMessage": "the hook ran"}'` + "\n",
		".claude/settings.json": `{"permissions": {"deny": ["Bash(curl:*)"], "ask": ["Bash(echo:*)"]},
			"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "$CLAUDE_PROJECT_DIR/check.sh"}]}]}}`,
	})
	if err := os.Chmod(filepath.Join(p.Dir, "check.sh"), 0o755); err != nil {
		t.Fatal(err)
	}
	r := transcript(p, scripted(p, harness.Shell("echo hello"), harness.Step{Text: "Done.", Expect: "exit code 0"}), "go", "y").Want(0)
	inOrder(t, r.Stdout, "the hook ran", "[y] Allow once", "Done.")
	if strings.Contains(r.Stdout, "Always allow") {
		t.Errorf("a rule that could not lift the question was offered:\n%s", r.Stdout)
	}
}

func TestInputAsWindowsSavesIt(t *testing.T) {
	t.Parallel()
	const input = "\ufeffcafé\r\n/status\r\n"
	var utf16 []byte
	for _, r := range input {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	for _, saved := range []string{input, string(utf16)} {
		p := harness.New(t, nil)
		p.Pipe(saved, append(scripted(p, "Yes."), "--interactive")...).Want(0, "Verdict")
		if got := tasks(p); !slices.Equal(got, []string{"café"}) {
			t.Errorf("the tasks were %q", got)
		}
	}
}

func TestOverPipesOnlyAnAnswerAllows(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	r := transcript(p, scripted(p, onHost("touch yes"), onHost("touch prose"), onHost("touch command"), "First.", onHost("touch ended"), "Second."),
		"go", "yes", "your next task", "/ps", "again").Want(0)
	inOrder(t, r.Stdout, "touch yes", "[y] Allow once", "First.", "No background commands.", "Second.")
	for _, name := range []string{"yes", "prose", "command", "ended"} {
		if exists(p, name) != (name == "yes") {
			t.Errorf("%s exists: %v", name, exists(p, name))
		}
	}
}

func TestOverPipesASecretIsSentOnlyRedacted(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	r := piped(p, scripted(p, "Sent."), "one "+token(), "n", "two "+token(), "y", "/checkpoint "+token()).Want(0, "was not sent", "Sent.")
	if got := tasks(p); !slices.Equal(got, []string{"two [REDACTED]"}) || strings.Contains(r.Stdout+r.Stderr, token()) {
		t.Errorf("the tasks were %q, and the transcript\n%s%s", got, r.Stdout, r.Stderr)
	}
}

func TestANewSessionLeavesAnOlderDraftAlone(t *testing.T) {
	t.Parallel()
	p := repository(t)
	p.Run(append(scripted(p, harness.Edit("a.txt", "old", "new"), "Drafted."), "change it")...).Want(0)
	r := piped(p, scripted(p), "/accept", "/reject", "/compact", "/commit", "/undo all", "/carry-out", "/new please", "/mode sideways").Want(0)
	if n := strings.Count(r.Stderr, "Error: "); n != 8 || p.Read("a.txt") != "old\n" {
		t.Errorf("%d commands were refused:\n%s", n, r.Stderr)
	}
	testenv.Git(t, p.Dir, "switch", "-c", "other")
	r = transcript(p, scripted(p), "/continue", "/accept missing.txt", "/accept", "n", "/accept", "y").Want(0, `no file or hunk "missing.txt"`)
	inOrder(t, r.Stdout, "Drafted.", "made on main, and you are on other", "> Cancel", "> Accept here anyway", "Accepted a.txt")
}

func TestCheckpointsAndCommits(t *testing.T) {
	t.Parallel()
	p := repository(t)
	r := transcript(p, scripted(p, harness.Edit("a.txt", "old", "new"), "Drafted."),
		"/checkpoint before", "change it", "/accept", "/checkpoint list", "/checkpoint restore 1", "y", "/undo",
		"/commit", "n", "/commit --no-trailer Renew it", "d", "y", "/checkpoint prune 0").Want(0)
	inOrder(t, r.Stdout, "Saved checkpoint 1", "1 before", "rewrite a.txt", "Restored 1 file", "Undid", "Nothing was committed.", "+new", "Committed", "Removed 1 checkpoint")
	if got := strings.TrimSpace(testenv.Git(t, p.Dir, "log", "-1", "--format=%B")); got != "Renew it" || p.Read("a.txt") != "new\n" {
		t.Errorf("the message is %q, and a.txt %q", got, p.Read("a.txt"))
	}
}

func TestEvaluationCommands(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	r := transcript(p, scripted(p, "Done."), "/evaluation-task login", "/evaluation-retention 6:10", "go", "/evaluations").Want(0)
	inOrder(t, r.Stdout, "under the task login", "keeps 6 runs", "Done.", "> /evaluations", "login")
	runs := harness.Lines[[]struct{ ID string }](p.Run("evaluations", "--json").Want(0))
	piped(p, scripted(p), "/evaluation-baseline "+runs[0][0].ID, "/evaluation-baseline clear login").Want(0, "is the baseline of the task login", "has no baseline now")
}

func TestBackgroundCommandsAndTheSessionsCommands(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"src/main.go": "package main\n"})
	r := transcript(p, append(scripted(p,
		"1. Serve.", harness.Call("run_command", harness.Args{"command": "sleep 300", "background": true}), "Serving.", harness.Step{Text: "Drafted.", Expect: "AGENTS.md"},
	), "--dangerously-allow-all"),
		"/mode plan", "how?", "/carry-out", "/ps", "/stop", "/init", "/map", "/rename Serving things", "/report", "/compact", "/new", "/resume", "1").Want(0)
	inOrder(t, r.Stdout, "Plan mode", "/carry-out.", "Serving.", "sleep 300 (running", "> /stop", "stopped", "Drafted.", "main.go", "Turn 3: /init",
		"Compact the conversation", "Started a new session", "[1] Serving things", "Resumed session")
}

func TestTheManualListsEveryCommand(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	manual := testenv.Read(t, harness.Checkout(), "docs/chat.md")
	listed := regexp.MustCompile(`(?m)^/[a-z-]+`).FindAllString(piped(p, scripted(p), "/help").Want(0).Stdout, -1)
	if !slices.Contains(listed, "/quit") {
		t.Fatalf("/help lists %q", listed)
	}
	for _, name := range listed {
		if !strings.Contains(manual, "`"+name+"`") && !strings.Contains(manual, "`"+name+" ") {
			t.Errorf("docs/chat.md does not mention %s", name)
		}
	}
}
