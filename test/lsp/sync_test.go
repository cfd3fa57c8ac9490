package lsp_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	fake "emend/test/fakeeditor"
	"emend/test/harness"
	"emend/test/testenv"
)

// drafted opens a.txt in a plain editor, and runs the task in its first line to the end.
func drafted(p *harness.Project, o fake.Options) *fake.Editor {
	p.T.Helper()
	e := fake.Start(p, o)
	e.Open("a.txt")
	must(p.T, e.Choose("a.txt", 0, `run "shout"`))
	e.Await("$/progress", `"end"`)
	return e
}

func serversText(e *fake.Editor, name string) string {
	var sides struct{ Before string }
	e.Must("emend/preview", fake.Object{"path": name}, &sides)
	return sides.Before
}

func TestAChangeThatCannotBeReadLeavesNoWrongCopy(t *testing.T) {
	t.Parallel()
	const sound = `{"start":{"line":0,"character":0},"end":{"line":0,"character":0}}`
	for name, message := range map[string]struct{ span, text, end string }{
		"oversized":       {sound, strings.Repeat("x", 65<<20), "}"},
		"not JSON":        {sound, "x", ""},
		"a negative line": {`{"start":{"line":-1,"character":0},"end":{"line":0,"character":0}}`, "x", "}"},
		"half a range":    {`{"start":{"line":1,"character":0}}`, "x", "}"},
	} {
		t.Run(name, func(t *testing.T) {
			p := harness.New(t, map[string]string{"a.txt": notes, "b.txt": "b\n"})
			e := drafted(p, fake.Options{Settings: settings(p, append([]any{harness.Edit("b.txt", "b", "B")}, shout("a.txt")...)...)})
			e.Open("b.txt")
			e.Type("a.txt", fake.Position{}, "mine\n")
			// Neovim writes keys in any order, so the names may come after the bulk.
			e.Send(fmt.Sprintf(`{"jsonrpc":"2.0","params":{"contentChanges":[{"range":%s,"text":"%s"}],"textDocument":{"version":2,"uri":%q}},"method":"textDocument/didChange"%s`,
				message.span, message.text, e.URI("a.txt"), message.end))
			e.Await("window/showMessage", `open again: a.txt"`)
			e.Type("a.txt", fake.Position{}, "more\n")
			if got := serversText(e, "a.txt"); got != notes {
				t.Errorf("the server reads %q, and not the disk", got)
			}
			if err := e.Call("emend/accept", fake.Object{}, nil); err == nil || !strings.Contains(err.Error(), "a.txt could not be read") {
				t.Errorf("the accept gave %v", err)
			}
			e.Must("emend/accept", fake.Object{"paths": []string{"b.txt"}}, nil)
			if p.Read("a.txt") != notes || e.Text("a.txt") != "more\nmine\n"+notes || e.Text("b.txt") != "B\n" {
				t.Errorf("disk %q, buffers %q and %q", p.Read("a.txt"), e.Text("a.txt"), e.Text("b.txt"))
			}

			e.Notify("textDocument/didChange", fake.Object{
				"textDocument": fake.Object{"uri": e.URI("a.txt"), "version": 2}, "contentChanges": []fake.Object{{"text": e.Text("a.txt")}},
			})
			if e.Must("emend/accept", fake.Object{}, nil); e.Text("a.txt") != "more\nmine\n"+shouted {
				t.Errorf("with the whole text sent again, the buffer is %q", e.Text("a.txt"))
			}
		})
	}
}

func TestAnOlderDraftIsNotAcceptedBeneathATextThatWasLost(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": notes, "b.txt": "b\n"})
	e := drafted(p, fake.Options{Settings: settings(p, append(shout("a.txt"), harness.Edit("b.txt", "b", "B"), "Done.")...)})
	e.Must("emend/task", fake.Object{"prompt": "now b"}, nil)
	e.Await("window/showMessage", "to review in b.txt")
	e.Notify("textDocument/didChange", fake.Object{"textDocument": fake.Object{"uri": e.URI("a.txt")}, "contentChanges": []fake.Object{{}}})
	e.Await("window/showMessage", `open again: a.txt"`)
	if err := e.Call("emend/accept", fake.Object{"paths": []string{"a.txt"}}, nil); err == nil || p.Read("a.txt") != notes {
		t.Errorf("the accept gave %v, and the disk holds %q", err, p.Read("a.txt"))
	}
}

func TestNothingIsUndoneBeneathATextThatIsNotUTF8(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": notes})
	e := fake.Start(p, fake.Options{Encoding: "utf-8", Settings: settings(p, shout("a.txt")...)})
	e.Must("emend/task", fake.Object{"prompt": "shout"}, nil)
	e.Await("$/progress", `"end"`)
	e.Must("emend/accept", fake.Object{}, nil)
	e.Send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"textDocument/didOpen","params":{"textDocument":{"uri":%q,"version":0,"text":"%s"}}}`, e.URI("a.txt"), "caf\xe9"))
	if err := e.Call("emend/undo", fake.Object{}, nil); err == nil || !strings.Contains(err.Error(), "not UTF-8") || p.Read("a.txt") != shouted {
		t.Fatalf("the undo gave %v, and left %q", err, p.Read("a.txt"))
	}
	e.Notify("textDocument/didClose", fake.Object{"textDocument": fake.Object{"uri": e.URI("a.txt")}})
	if e.Must("emend/undo", fake.Object{}, nil); p.Read("a.txt") != notes {
		t.Errorf("once closed, the undo left %q", p.Read("a.txt"))
	}
}

func TestAnotherFaultyMessageCostsNoDocument(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": notes})
	e := drafted(p, fake.Options{Settings: settings(p, "Hello.")})
	e.Type("a.txt", fake.Position{}, "mine\n")
	e.Send("{oops")
	e.Send(fmt.Sprintf(`{"jsonrpc":"2.0","params":{"textDocument":{"text":"%s","uri":%q}},"method":"textDocument/didOpen"}`, strings.Repeat("x", 65<<20), e.URI("big.log")))
	if got := serversText(e, "a.txt"); got != "mine\n"+notes {
		t.Errorf("the server has %q", got)
	}
}

func TestAnEditThatLandsOnUnsentTypingIsTakenBack(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": notes})
	e := drafted(p, fake.Options{Settings: settings(p, shout("a.txt")...)})
	e.TypeUnsent("a.txt", fake.Position{}, "mine\n")
	if err := e.Call("emend/accept", fake.Object{}, nil); err == nil || e.Text("a.txt") != "mine\n"+notes {
		t.Fatalf("the accept gave %v, and left %q", err, e.Text("a.txt"))
	}
	if e.Must("emend/accept", fake.Object{}, nil); e.Text("a.txt") != "mine\n"+shouted {
		t.Errorf("the second accept left %q", e.Text("a.txt"))
	}
}

func TestAnAppliedEditWaitsOutAKeystroke(t *testing.T) {
	t.Parallel()
	for _, sent := range []string{"", "sent\n"} { // version 0, and a later one
		p := harness.New(t, map[string]string{"a.txt": notes})
		edit := harness.Edit("a.txt", "nine", "NINE")
		edit.WaitFor = filepath.Join(p.Home, "go")
		options := fake.Options{Settings: settings(p, edit, "Applied.")}
		options.Settings["edits"] = "apply"
		e := fake.Start(p, options)
		if e.Open("a.txt"); sent != "" {
			e.Type("a.txt", fake.Position{}, sent)
		}
		e.Must("emend/task", fake.Object{"prompt": "shout"}, nil)
		e.TypeUnsent("a.txt", fake.Position{}, "mine\n")
		testenv.Write(t, p.Home, map[string]string{"go": ""})
		e.Await("window/showMessage", "Applied.")
		if got := e.Text("a.txt"); got != "mine\n"+sent+strings.Replace(notes, "nine", "NINE", 1) {
			t.Errorf("the buffer is %q", got)
		}
	}
}

func TestTheServerEndsInTheMidstOfAnEdit(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": notes})
	options := fake.Options{Panel: true, Skips: true, Settings: settings(p, shout("a.txt")...)}
	options.Settings["edits"] = "apply"
	e := fake.Start(p, options)
	e.Open("a.txt")
	e.Must("emend/task", fake.Object{"prompt": "shout"}, nil)
	e.Await("workspace/applyEdit", "ONE")
	must(t, e.Quit())
	p.Run("diff").Want(0, "+ONE")
}

func TestTheAgentReadsUnsavedText(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": notes})
	e := fake.Start(p, fake.Options{Settings: settings(p, harness.Call("read_file", harness.Args{"path": "a.txt"}), harness.Edit("a.txt", "one", "ONE").After("mine"), "Done.")})
	e.Open("a.txt")
	e.Type("a.txt", fake.Position{Line: 10}, "mine\n")
	e.Must("emend/task", fake.Object{"prompt": "shout"}, nil)
	e.Await("window/showMessage", "Done.")
	if e.Must("emend/accept", fake.Object{}, nil); e.Text("a.txt") != strings.Replace(notes, "one", "ONE", 1)+"mine\n" {
		t.Errorf("the buffer is %q", e.Text("a.txt"))
	}
}

func TestACleanOpenFileThatACommandRewritesIsReadAfresh(t *testing.T) {
	t.Parallel()
	for _, host := range []bool{false, true} {
		p := harness.New(t, map[string]string{"a.txt": notes})
		e := drafted(p, fake.Options{Picks: "Allow once", Settings: settings(p,
			harness.Call("run_command", harness.Args{"command": "sed -i s/nine/eleven/ a.txt", "host": host}),
			harness.Call("read_file", harness.Args{"path": "a.txt"}),
			harness.Step{Text: "Seen."}.After("eleven"))})
		e.Await("window/showMessage", "Seen.")
		if written := strings.Contains(p.Read("a.txt"), "eleven"); host && !written {
			t.Error("the host command did not reach the disk")
		}
	}
}
