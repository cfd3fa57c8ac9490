package lsp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"emend/server"
	fake "emend/test/fakeeditor"
	"emend/test/fakeprovider"
	"emend/test/harness"
	"emend/test/testenv"
)

const (
	notes   = "# emend: shout\none\n2\n3\n4\n5\n6\n7\n8\nnine\n"
	shouted = "# emend: shout\nONE\n1.5\n2\n3\n4\n5\n6\n7\n8\nNINE\n"
)

func settings(p *harness.Project, steps ...any) fake.Object {
	return fake.Object{"provider": "script", "script": p.Script(steps...), "noVerify": true}
}

func shout(name string) []any {
	return []any{harness.Edit(name, "one", "ONE\n1.5"), harness.Edit(name, "nine", "NINE"), "Shouted."}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHunksAreAcceptedInEitherOrderAroundTyping(t *testing.T) {
	t.Parallel()
	const name = "mes notes/été.txt"
	for _, lines := range [][]int{{2, 11}, {10, 2}} {
		p := harness.New(t, map[string]string{name: notes})
		link := filepath.Join(p.Home, "a link")
		must(t, os.Symlink(p.Dir, link))
		e := fake.Start(p, fake.Options{Root: link, Settings: settings(p, shout(name)...), Complains: lines[0] == 10})
		e.Open(name)
		must(t, e.Choose(name, 0, `run "shout"`))
		e.Await("window/showMessage", "2 hunks to review")
		e.Await("textDocument/publishDiagnostics", string(e.URI(name)))
		e.Await("$/progress", `"end"`)
		e.Type(name, fake.Position{}, "mine\n")
		for _, line := range lines {
			must(t, e.Choose(name, line, "accept this hunk"))
		}
		if got := e.Text(name); got != "mine\n"+shouted || p.Read(name) != notes {
			t.Errorf("buffer %q, disk %q", got, p.Read(name))
		}
		e.Await("textDocument/publishDiagnostics", `"diagnostics":[]`)
		if shown := e.Heard("window/showDocument"); len(shown) > 0 {
			t.Errorf("the focus moved: %s", shown)
		}
	}
}

func TestAnEditThatIsSkippedStaysPending(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": notes})
	e := fake.Start(p, fake.Options{Panel: true, Skips: true, Settings: settings(p, shout("a.txt")...)})
	e.Open("a.txt")
	e.Must("emend/task", fake.Object{"prompt": "shout"}, nil)
	e.Await("emend/event", "turn_ended")
	e.Await("emend/state", "NINE")
	if err := e.Call("emend/accept", fake.Object{}, nil); err == nil {
		t.Error("accepted without the editor's confirmation")
	}
	p.Run("diff").Want(0, "+ONE", "+NINE")
}

func TestAnEditorThatSyncsOnlyAfterItsCommandCanAccept(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": notes})
	e := fake.Start(p, fake.Options{Skips: true, Settings: settings(p, harness.Edit("a.txt", "one", "one!"), "Done.")})
	e.Open("a.txt")
	must(t, e.Choose("a.txt", 0, `run "shout"`))
	must(t, e.Choose("a.txt", 1, "accept this hunk"))
	e.Type("a.txt", fake.Position{Line: 1, Character: 3}, "!")
	e.Await("window/showMessage", "Save a.txt")
}

func TestRapidChangesKeepTheTextInStep(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": "s := \"你好😀x\"\r\nend\r\n"})
	e := fake.Start(p, fake.Options{Settings: settings(p, "Hello.")})
	e.Open("a.txt")
	for i := range 500 {
		e.Type("a.txt", fake.Position{Line: i % 2, Character: []int{10, 9999}[i%2]}, fmt.Sprint(i, "é"))
	}
	e.Must("emend/task", fake.Object{"prompt": "hi"}, nil)
	var sides struct{ Before string }
	if e.Must("emend/preview", fake.Object{"path": "a.txt"}, &sides); sides.Before != e.Text("a.txt") {
		t.Errorf("the server has %q", sides.Before)
	}
}

func TestADismissedDialogueGrantsNothing(t *testing.T) {
	t.Parallel()
	p := harness.Untrusted(t, map[string]string{"a.txt": notes})
	e := fake.Start(p, fake.Options{Settings: settings(p, harness.Call("run_command", harness.Args{"command": "touch made", "host": true}), "Made it.")})
	e.Open("a.txt")
	must(t, e.Choose("a.txt", 0, `run "shout"`))
	e.Await("window/showMessage", "use the code action")
	p.Run("sessions").Want(3)
	must(t, e.Choose("a.txt", 3, "trust this folder, and run"))
	e.Await("textDocument/publishDiagnostics", "touch made")
	if _, err := os.Stat(filepath.Join(p.Dir, "made")); err == nil {
		t.Fatal("the command ran unapproved")
	}
	must(t, e.Choose("a.txt", 3, "touch made"))
	e.Await("window/showMessage", "Made it.")
	p.Read("made")
}

func TestASessionGoesToTheTerminalAndBack(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": notes})
	e := fake.Start(p, fake.Options{Settings: settings(p, "First.", "Third.")})
	e.Open("a.txt")
	must(t, e.Choose("a.txt", 0, `run "shout"`))
	e.Await("emend/event", "turn_ended")
	p.Run("run", "--continue", "--no-verify", "--provider", "script", "--script", p.Script(shout("a.txt")...), "go on").Want(0)
	e.Await("emend/event", "Shouted.")
	e.Await("textDocument/publishDiagnostics", "NINE")
	must(t, e.Choose("a.txt", 0, "continue"))
	testenv.Wait(t, "three turns in one session", func() bool { return len(harness.Of(p.Events(), "turn_ended")) == 3 })
}

func TestMalformedMessagesAndBadSettingsAreSurvived(t *testing.T) {
	t.Parallel()
	frame := func(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }
	call := func(id int, method, params string) string {
		return frame(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params))
	}
	input := call(1, "initialize", `{"initializationOptions":{"edits":"sometimes"}}`) + frame("{oops") + "Content-Length: many\r\n\r\n{}" +
		call(2, "textDocument/hover", `{"position":"here"}`) + call(3, "emend/task", `{"prompt":"`+strings.Repeat("x", 65<<20)+`"}`) +
		call(4, "nonsense", "{}") + call(5, "emend/sessions", "{}") + call(6, "shutdown", "null") + frame(`{"jsonrpc":"2.0","method":"exit"}`)
	harness.New(t, nil).Pipe(input, "lsp").Want(0, "not valid JSON", "must be a number", "-32602", "limit of 64 MB", "-32601", `"kind":"settings"`, `"id":6,"result":null`)
}

func TestNeovimWithNoPlugin(t *testing.T) {
	t.Parallel()
	const broken, test = "def add(a, b):\n    return a - b\n", "from calc import add\nassert add(1, 2) == 3\n"
	for scenario, steps := range map[string][]any{
		"review": shout("a.txt"),
		"fix": {harness.Edit("calc.py", "a - b", "a + b"), harness.Call("submit_checks", harness.Args{
			"coverage": []string{"add"}, "test_files": []string{"test_calc.py"}, "checks": []harness.Args{{"name": "add", "command": "python3 test_calc.py"}},
		})},
	} {
		t.Run(scenario, func(t *testing.T) {
			p := harness.New(t, map[string]string{"a.txt": notes, "calc.py": broken, "test_calc.py": test})
			cmd := p.Command()
			cmd.Path = testenv.Tool(t, "nvim")
			cmd.Args = []string{"nvim", "--clean", "-n", "-l", filepath.Join(harness.Checkout(), "test", "lsp", "testdata", "plain.lua"), scenario, harness.Binary(t), p.Script(steps...)}
			p.Start(cmd).Wait().Want(0, "scenario complete")
		})
	}
}

func TestModelsIncludeALocalServers(t *testing.T) {
	t.Parallel()
	local := fakeprovider.New(t)
	local.SetModels(fakeprovider.Model{ID: "qwen3:8b"})
	e := fake.Start(harness.New(t, nil), fake.Options{Settings: fake.Object{"provider": "compatible", "baseUrl": local.URL}})
	testenv.Wait(t, "the server's model", func() bool {
		var models []server.ModelOption
		must(t, e.Call("emend/models", fake.Object{}, &models))
		return slices.ContainsFunc(models, func(m server.ModelOption) bool { return m.Model == "qwen3:8b" && m.Ready })
	})
}
