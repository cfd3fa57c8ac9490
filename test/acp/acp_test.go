package acp_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emend/test/fakeprovider"
	"emend/test/harness"
	"emend/test/testenv"
)

const wrong, right = "echo helo\n", "echo hello\n"

var (
	greeting = map[string]string{"greet.sh": wrong, "greet_test.sh": "test \"$(sh greet.sh)\" = hello\n"}
	fix      = harness.Edit("greet.sh", "helo", "hello")
	submit   = harness.Call("submit_checks", harness.Args{
		"coverage": []string{"the greeting"}, "test_files": []string{"greet_test.sh"},
		"checks": []object{{"name": "greeting", "command": "sh greet_test.sh"}},
	})
	unverified = []string{"--no-verify"}
	onHost     = harness.Call("run_command", harness.Args{"command": "touch ran", "host": true})
)

func TestStartsWithoutTrustOrAKey(t *testing.T) {
	e := start(harness.Untrusted(t, greeting), nil)
	e.answer(pick("no"))
	e.prompt("Fix it")
	has(t, e.said(), "not trusted")
	e.Run("sessions").Want(3)
	e.answer(pick("yes"))
	if m := e.call("session/prompt", e.task("Fix it")); m.Error == nil || m.Error.Code != -32000 || !strings.Contains(m.Error.Message, "emend setup") {
		t.Fatalf("got %s %+v", m.Result, m.Error)
	}
	if list := strings.TrimSpace(e.Run("sessions", "--json").Stdout); list != "[]" || len(aliases(e.Project)) > 0 {
		t.Fatalf("a prompt that never started left %s and %q", list, aliases(e.Project))
	}
}

func TestADeclinedDraftStaysWithinReach(t *testing.T) {
	e := start(harness.New(t, map[string]string{"greet.sh": "# hi\r\necho helo\r\n"}), unverified, fix, "Fixed.")
	e.prompt("Fix it")
	has(t, e.asked(), "NOT verified", `"type":"diff"`)
	has(t, e.sent("session/update"), `"kind":"edit"`, `"line":2`, `"status":"completed"`)
	e.disk("greet.sh", "# hi\r\necho helo\r\n")
	e.prompt("/diff")
	has(t, e.said(), "+echo hello")

	first := e.session
	e.open([]object{})
	e.prompt("/accept")
	e.disk("greet.sh", "# hi\r\necho helo\r\n")
	e.session = first

	e.prompt("/accept")
	e.disk("greet.sh", "# hi\r\necho hello\r\n")
	e.prompt("/undo")
	e.disk("greet.sh", "# hi\r\necho helo\r\n")
	e.answer(pick("reject"))
	e.prompt("/draft")
	e.prompt("/diff")
	has(t, e.said(), "The draft is empty")
}

func TestAStaleOrFailedPassIsNotCalledVerified(t *testing.T) {
	e := start(harness.New(t, greeting), []string{"--allow", "effect:unconfined"}, fix, "Fixed.", submit)
	e.prompt("Fix it")
	has(t, e.asked(), "(verified, passed")
	has(t, e.sent("session/update"), "sh greet_test.sh", `"kind":"execute"`)
	e.Write(map[string]string{"greet_test.sh": "exit 1\n"})
	e.prompt("/draft")
	has(t, e.asked(), "NOT verified, stale")
	e.prompt("/verify")
	has(t, e.asked(), "NOT verified", "Accept without a pass")
}

func TestUnsavedTextSurvivesAnAccept(t *testing.T) {
	const saved = "echo helo\n\n\n\n# end\n"
	e := start(harness.New(t, map[string]string{"greet.sh": saved}), unverified,
		harness.Call("read_file", harness.Args{"path": "greet.sh"}), fix.After("# typed"), "Fixed.")
	e.locked(func() { e.unsaved["greet.sh"] = saved + "# typed\n" })
	e.answer(func(q string) object {
		e.unsaved["greet.sh"] += "# typed during the question\n"
		return pick("accept")(q)
	})
	e.prompt("Fix it")
	want := "echo hello\n\n\n\n# end\n# typed\n# typed during the question\n"
	has(t, e.said(), "Save greet.sh")
	e.locked(func() { has(t, e.unsaved["greet.sh"], want) })
	e.disk("greet.sh", saved)
	e.Write(map[string]string{"greet.sh": want})
	e.prompt("/diff")
	has(t, e.said(), "The draft is empty")
	e.prompt("/undo")
	e.disk("greet.sh", strings.Replace(want, "hello", "helo", 1))
}

func TestAnEditorThatFormatsAndSavesAnAccept(t *testing.T) {
	for name, format := range map[string]func(string) string{
		"its end":    func(s string) string { return s + "\n" },
		"other text": strings.NewReplacer("# typed", "#   typed").Replace,
		"the hunk":   strings.NewReplacer("echo hello", "echo 'hello'").Replace,
	} {
		t.Run(name, func(t *testing.T) {
			const saved = "echo helo\n\n\n\n# end\n"
			e := start(harness.New(t, map[string]string{"greet.sh": saved}), unverified, fix, "Fixed.")
			e.locked(func() { e.unsaved["greet.sh"], e.format = saved+"# typed", format })
			e.answer(pick("accept"))
			e.prompt("Fix it")
			e.disk("greet.sh", format("echo hello\n\n\n\n# end\n# typed"))
			if said := e.said(); strings.Contains(said, "Save") || strings.Contains(said, "conflict") {
				t.Errorf("said %q", said)
			}
			has(t, e.Run("diff", "--json").Stdout, `"hunks":[]`)
			e.prompt("/diff")
			has(t, e.said(), "The draft is empty")
		})
	}
}

func TestAnAcceptThatTheEditorChangesIsNotCalledVerified(t *testing.T) {
	for want, format := range map[string]func(string) string{"(verified, passed": strings.Clone, "(NOT verified, stale": strings.ToUpper} {
		e := start(harness.New(t, greeting), []string{"--allow", "effect:unconfined"}, fix, "Fixed.", submit)
		e.locked(func() { e.unsaved["greet.sh"], e.format = "# typed\n\n\n\n"+wrong, format })
		e.answer(pick("accept"))
		e.prompt("Fix it")
		has(t, e.said(), "Accepted 1 hunk in greet.sh "+want)
	}
}

// Zed draws a diff without its path.
func TestEachDiffOfAQuestionIsNamed(t *testing.T) {
	e := start(harness.New(t, greeting), unverified, fix, harness.Call("write_file", harness.Args{"path": "new.sh", "content": "true\n"}), "Fixed.")
	e.prompt("Fix it")
	var question struct {
		ToolCall struct {
			Content []struct {
				Path    string
				Content struct{ Text string }
			}
		}
	}
	if err := json.Unmarshal([]byte(e.asked()), &question); err != nil {
		t.Fatal(err)
	}
	diffs := 0
	for i, block := range question.ToolCall.Content {
		if block.Path != "" {
			diffs++
			has(t, question.ToolCall.Content[i-1].Content.Text, filepath.Base(block.Path))
		}
	}
	if diffs != 2 {
		t.Errorf("the question has %d diffs: %s", diffs, e.asked())
	}
}

func TestThoughtsArriveWhole(t *testing.T) {
	read := harness.Call("read_file", harness.Args{"path": "greet.sh"})
	e := start(harness.New(t, greeting), nil, object{"thinking": "Look first. ", "calls": read.Calls}, object{"thinking": "Now answer", "text": "It greets."})
	e.prompt("What does the code do?")
	if got := e.chunks("agent_thought_chunk"); got != "Look first. Now answer" {
		t.Errorf("thought %q", got)
	}
}

func TestAnEditorThatIsSlowToReloadUndoesNothing(t *testing.T) {
	e := start(harness.New(t, greeting), []string{"--no-verify", "--edits", "apply"}, fix, harness.Edit("greet.sh", "echo", "printf"), "Done.")
	e.locked(func() { e.unsaved["greet.sh"] = wrong })
	e.prompt("Fix it")
	e.disk("greet.sh", "printf hello\n")
}

func TestOnlyAYesGrants(t *testing.T) {
	for name, outcome := range map[string]object{
		"once":      {"outcome": "selected", "optionId": "once"},
		"deny":      {"outcome": "selected", "optionId": "deny"},
		"made up":   {"outcome": "selected", "optionId": "allow"},
		"unknown":   {"outcome": "later", "optionId": "once"},
		"cancelled": {"outcome": "cancelled"},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(harness.New(t, greeting), unverified, onHost, "Done.")
			e.answer(func(string) object { return outcome })
			m := e.call("session/prompt", e.task("Run it"))
			has(t, e.asked(), "touch ran")
			_, err := os.Stat(filepath.Join(e.Dir, "ran"))
			if (err == nil) != (name == "once") || strings.Contains(string(m.Result), "cancelled") != (name == "cancelled") {
				t.Fatalf("stat: %v; reply: %s", err, m.Result)
			}
		})
	}
}

func TestAQuestionAnsweredElsewhereGoesAway(t *testing.T) {
	e := start(harness.New(t, greeting), unverified, onHost, "Done.")
	e.answer(func(string) object { return nil })
	reply := e.begin("session/prompt", e.task("Run it"))
	testenv.Wait(t, "the question", func() bool { return e.asked() != "" })
	e.Run("approve").Want(0)
	has(t, string(reply().Result), "end_turn")
	has(t, e.sent("session/update"), `"name":"run_command"`, `"status":"pending"`)
	testenv.Wait(t, "its withdrawal", func() bool { return e.sent("$/cancel_request") != "" })
	e.disk("ran", "")
}

func TestStreamedTextComesOnceAndThePlanIsShown(t *testing.T) {
	p := harness.New(t, greeting)
	const answer = "It prints a greeting.\nThat is all"
	e := start(p, nil, harness.Call("todo", harness.Args{"items": []object{{"text": "Look", "status": "in_progress"}}}),
		object{"thinking": "Let me see.\n", "text": answer, "waitFor": filepath.Join(p.Home, "go")})
	reply := e.begin("session/prompt", e.task("What does the code do?"))
	testenv.Wait(t, "the first words", func() bool {
		return e.said() != "" && strings.Contains(e.sent("session/update"), "agent_thought_chunk")
	})
	testenv.Write(t, p.Home, map[string]string{"go": ""})
	reply()
	has(t, e.sent("session/update"), `"sessionUpdate":"plan"`, `"content":"Look"`)
	if e.said() != answer {
		t.Fatalf("said %q", e.said())
	}
}

func TestAnOverruledAnswerIsWithdrawn(t *testing.T) {
	p := harness.New(t, greeting)
	e := start(p, []string{"--allow", "effect:unconfined", "--check", "sh greet_test.sh"},
		harness.Edit("greet.sh", "helo", "hullo"), "All tests pass.", "No idea.", "No idea.", "No idea.", "No idea.")
	e.prompt("Fix it")
	has(t, e.said(), "Emend withdraws the answer above")
	has(t, e.asked(), "NOT verified")
}

func TestListLoadResumeAndDelete(t *testing.T) {
	p := harness.Untrusted(t, greeting)
	first := start(p, unverified, fix, "Fixed.")
	first.answer(pick("yes"))
	first.prompt("Fix the greeting")

	e := connect(p, nil, "unused")
	has(t, string(e.call("session/list", object{"cwd": p.Dir}).Result), first.session, "Fix the greeting")
	again := object{"sessionId": first.session, "cwd": p.Dir, "mcpServers": []object{}}
	if m := e.call("session/resume", again); m.Error != nil || e.said() != "" {
		t.Fatalf("resume: %+v, and it replayed %q", m.Error, e.said())
	}
	e.call("session/load", again)
	has(t, e.sent("session/update"), "user_message_chunk", "Fix the greeting", `"kind":"edit"`, "Fixed.")
	e.session = first.session
	e.prompt("/accept")
	e.disk("greet.sh", right)
	e.call("session/delete", object{"sessionId": e.session})
	if m := e.call("session/load", again); m.Error == nil || m.Error.Code != -32002 {
		t.Fatalf("loaded a deleted session: %+v", m.Error)
	}
}

func TestPlanModeOffersToCarryOut(t *testing.T) {
	e := start(harness.New(t, greeting), unverified, "1. Fix the typo.", fix.After("Carry out"), "Fixed.")
	if e.call("session/set_mode", object{"sessionId": e.session, "modeId": "wild"}).Error == nil {
		t.Fatal("took an unknown mode")
	}
	m := e.call("session/set_config_option", object{"sessionId": e.session, "configId": "mode", "value": "plan"})
	has(t, string(m.Result), `"currentValue":"plan"`)
	e.answer(func(q string) object {
		if strings.Contains(q, "switch_mode") {
			return pick("yes")(q)
		}
		return pick("accept")(q)
	})
	e.prompt("Plan the fix")
	has(t, e.sent("session/update"), `"currentModeId":"act"`)
	e.disk("greet.sh", right)
}

func TestModelChoice(t *testing.T) {
	p := harness.New(t, greeting)
	p.Setenv("ANTHROPIC_API_KEY=not-a-real-key")
	e := start(p, nil, "unused")
	m := e.call("session/set_config_option", object{"sessionId": e.session, "configId": "mode", "value": "act"})
	_, rest, _ := strings.Cut(string(m.Result), `"value":"anthropic/`)
	id, _, _ := strings.Cut(rest, `"`)
	m = e.call("session/set_config_option", object{"sessionId": e.session, "configId": "model", "value": "anthropic/" + id})
	has(t, string(m.Result), `"currentValue":"anthropic/`+id)
	e.begin("session/prompt", e.task("Fix it"))
	testenv.Wait(t, "a turn with that model", func() bool { return strings.Contains(p.Run("sessions", "--json").Stdout, id) })
}

func TestThePickerListsALocalServersModelsAndOutwaitsNone(t *testing.T) {
	p := harness.New(t, greeting)
	local := fakeprovider.New(t)
	local.SetModels(fakeprovider.Model{ID: "qwen3:8b"}, fakeprovider.Model{ID: "larger"})
	answer := make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-answer
		local.ServeHTTP(w, r)
	}))
	t.Cleanup(slow.Close)
	p.Run("config", "set", "compatible.baseUrl", slow.URL).Want(0)
	e := start(p, nil, "unused")
	close(answer)
	testenv.Wait(t, "the late list", func() bool {
		m := e.call("session/set_config_option", object{"sessionId": e.session, "configId": "mode", "value": "act"})
		return strings.Contains(string(m.Result), `"compatible/larger"`)
	})
	local.SetModels(fakeprovider.Model{ID: "newest"})
	testenv.Wait(t, "a new session's list", func() bool {
		return strings.Contains(string(e.call("session/new", object{"cwd": e.Dir, "mcpServers": []object{}}).Result), `"compatible/newest"`)
	})
}

func TestPromptContentAndProjectCommands(t *testing.T) {
	p := harness.New(t, map[string]string{"é b.txt": "one\ntwo\nthree\n", ".claude/commands/shout.md": "Shout $ARGUMENTS"})
	reply := harness.Step{Text: "Seen."}
	e := start(p, nil, reply.After("two"), reply.After("from a terminal"), reply, reply.After("Shout hey"))
	testenv.Wait(t, "the commands", func() bool { return strings.Contains(e.sent("session/update"), `"name":"shout"`) })
	e.prompt("Explain", object{"type": "resource_link", "name": "b", "uri": "file://" + p.Dir + "/%C3%A9%20b.txt#L2:2"})
	e.prompt("Explain", object{"type": "resource", "resource": object{"uri": "zed:///terminal", "text": "from a terminal"}})
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2)))
	data := base64.StdEncoding.EncodeToString(picture.Bytes())
	e.prompt("Explain", object{"type": "image", "mimeType": "image/png", "data": data})
	if e.asked() != "" {
		t.Fatalf("asked about a pasted image: %s", e.asked())
	}
	has(t, p.Run("log", "--json").Stdout, "image/png")
	e.prompt("/shout hey")
}

func TestAPromptWithASecret(t *testing.T) {
	e := start(harness.New(t, greeting), nil, harness.Step{Text: "Seen."}.After("[REDACTED]"))
	text := "Use ghp_" + "x7Qm2LpR9vTz4KbN8cWd1YfH6sJe3UaG5oXi"
	e.answer(pick("no"))
	e.prompt(text)
	has(t, e.said(), "not sent")
	e.answer(pick("yes"))
	e.prompt(text)
	has(t, e.said(), "Seen.")
}

func TestBadInputLeavesTheConnectionUp(t *testing.T) {
	e := start(harness.New(t, greeting), nil, "Still here.")
	_, _ = e.in.Write([]byte("Content-Length: 2\r\n"))
	for want, params := range map[string]object{
		"10 MB":           e.task(strings.Repeat("x", 11<<20)),
		"empty":           e.task(" "),
		"audio":           e.task("Listen", object{"type": "audio", "mimeType": "audio/wav", "data": "AA=="}),
		"no such session": {"sessionId": "none", "prompt": []object{}},
	} {
		if m := e.call("session/prompt", params); m.Error == nil || !strings.Contains(m.Error.Message, want) {
			t.Errorf("want an error about %q, got %+v", want, m.Error)
		}
	}
	e.prompt("Hello")
	has(t, e.said(), "Still here.")
}
