package editors_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"emend/test/harness"
	"emend/test/testenv"
)

const (
	vscodeReview  = ".editor-instance .monaco-diff-editor"
	vscodeInDraft = vscodeReview + " .modified .monaco-editor.focused"
	vscodeDirty   = ".tab.dirty"
)

// vscodeDrafted selects a line on the draft's side of a review.
func vscodeDrafted(text string) string {
	return vscodeText(vscodeReview+" .modified .view-lines:not(.line-delete) > .view-line", text)
}

func vscodeLens(text string) string { return vscodeText(".codelens-decoration", text) }

func vscodeStatus(text string) string { return vscodeText(".statusbar-item", text) }

// decide reads the hunk at the cursor, and presses Ctrl+Alt and a key.
func (w *vscodeWindow) decide(key string) {
	w.t.Helper()
	w.do("read")
	w.press("Control+Alt+" + key)
}

// toFile leaves a review by keyboard.
func (w *vscodeWindow) toFile() {
	w.t.Helper()
	w.see(vscodeInDraft)
	w.press("Enter")
	w.gone(vscodeReview)
	w.see(vscodeEditorFocused)
}

// draft leaves a new session with these changes, once the earlier ones are all decided.
func (w *vscodeWindow) draft(task string, steps ...any) {
	w.t.Helper()
	w.p.Run("run", "--guard", "local", "--no-verify", "--script", w.p.Script(append(steps, "Done.")...), task).Want(0)
}

// review opens the first hunk in a file, which then has a tab of its own too.
func (w *vscodeWindow) review(name, drafted string) {
	w.t.Helper()
	w.do("open", name)
	w.see(vscodeLens("Review"))
	w.press("Control+Home", "Control+Alt+j")
	w.see(vscodeInDraft, vscodeDrafted(drafted))
}

// vscodeSlowFormatter is an extension that changes slow.dat as it is saved, and then uses up the time that listeners share.
var vscodeSlowFormatter = map[string]string{
	"package.json": `{"name": "formatter", "publisher": "test", "version": "1.0.0", "engines": {"vscode": "^1.100.0"}, "main": "main.js", "activationEvents": ["*"]}`,
	"main.js": `const { workspace, window, TextEdit, Position } = require("vscode");
exports.activate = () => {
  const mine = (document) => document.fileName.endsWith("slow.dat");
  const onSave = (edits) => workspace.onWillSaveTextDocument((event) => mine(event.document) && event.waitUntil(edits()));
  onSave(async () => [TextEdit.insert(new Position(0, 0), "formatted ")]);
  onSave(() => new Promise((resolve) => setTimeout(resolve, 1600, [])));
  workspace.onDidSaveTextDocument((document) => {
    if (mine(document)) Object.assign(window.createStatusBarItem(), { text: "slow.dat was saved" }).show();
  });
};
`,
}

// One window serves them all. It formats and trims on save, which no accept or undo may do.
func TestVSCodeReview(t *testing.T) {
	const (
		loose  = "{\"a\":1,   \"b\":2}\n"
		slow   = "\ufeffone \r\ntwo \r\nthree é\r\n"
		spaced = "one \ntwo \nthree \nfour \nfive \nsix \nseven \neight \nnine \nten \n"
	)
	windows := "\ufeff" + strings.ReplaceAll(vscodePoem, "\n", "\r\n")
	p := harness.New(t, map[string]string{
		"poem.dat": "one\ntwo\nend\n", "loose.json": loose, "spaced.dat": spaced, "behind.dat": spaced, "shared.dat": "colour\n", "slips.dat": vscodePoem,
		"first.dat": "first\n", "second.dat": "second\n", "third.dat": "third\n", "mine.dat": vscodePoem, "old.dat": "old\n", "undo.dat": "before\n", "turn.dat": vscodePoem,
		"wide é.dat": windows, "slow.dat": slow, "late.dat": vscodePoem,
	})
	testenv.Write(t, filepath.Join(p.Home, "extensions", "test.formatter-1.0.0"), vscodeSlowFormatter)
	vscodeInstall(p, harness.Edit("turn.dat", "two", "ZWEI"), harness.Edit("turn.dat", "nine", "NEUN"), "Done.")
	p.Setenv("EMEND_NO_VERIFY=true")
	w := vscodeStart(t, p, map[string]any{
		"emend.path": vscodeProgram(p), "security.workspace.trust.enabled": false, "workbench.editor.enablePreviewFromQuickOpen": false,
		"editor.formatOnSave": true, "files.trimTrailingWhitespace": true,
	})
	accept := ".codelens-decoration a:text-is('Accept')"
	settled := func() {
		w.t.Helper()
		w.gone(vscodeStatus("hunk")+"[id*='emend']", vscodeReview, vscodeDirty)
		w.do("command", "View: Close All Editors")
		w.gone(".tab")
	}

	w.part("is offered when a turn ends, and leaves the keyboard in the prompt", func(*testing.T) {
		w.do("command", "Emend: Go to the Prompt")
		w.see(vscodeText("panel .model", "script"))
		w.say("translate")
		w.see(vscodeDrafted("ZWEI"), accept+" >> nth=1", vscodeReview+" .char-insert", vscodePrompt+":focus")
		w.press("Control+Alt+j")
		w.see(vscodeInDraft, vscodeStatus("Ln 2, Col 1"))
		w.decide("n")
		w.see(vscodeStatus("Ln 9, Col 1"))
		w.press("Control+z")
		w.see(vscodeDrafted("ZWEI"), vscodeStatus("Ln 2, Col 1"))
		w.decide("n")
		w.see(vscodeStatus("Ln 9, Col 1"))
		w.decide("y")
		w.disk("turn.dat", strings.Replace(vscodePoem, "nine", "NEUN", 1))
		w.see(vscodeEditorFocused + "[data-uri$='/turn.dat']")
		settled()
	})

	w.part("leaves the keyboard in the prompt if it went there during a decision", func(*testing.T) {
		w.draft("translate", harness.Edit("late.dat", "two", "ZWEI"), harness.Edit("late.dat", "nine", "NEUN"))
		w.do("open", "late.dat")
		w.see(vscodeLens("Review"))
		for _, next := range []string{vscodeStatus("Ln 9, Col 1"), ".editor-instance > .monaco-editor[data-uri$='/late.dat']"} {
			w.press("Control+Alt+j")
			w.see(vscodeInDraft)
			w.do("read")
			w.signal("STOP")
			w.press("Control+Alt+y")
			w.click(vscodePrompt)
			w.do("type", "meant for")
			w.signal("CONT")
			w.see(next)
			w.do("read")
			w.see(vscodePrompt + ":focus")
			w.press("Control+a", "Backspace")
		}
		w.disk("late.dat", strings.NewReplacer("two", "ZWEI", "nine", "NEUN").Replace(vscodePoem))
		settled()
	})

	w.part("splits, edits and overwrites, and undoes that as one review", func(*testing.T) {
		w.draft("translate", harness.Edit("poem.dat", "one\ntwo", "EINS\nZWEI"))
		w.review("poem.dat", "ZWEI")
		w.do("command", "Emend: Split Hunk")
		w.see(vscodeStatus("2 hunks"), accept+" >> nth=1")
		w.do("command", "Emend: Edit Hunk")
		w.see(vscodeText(".tab.active", "hunk1-poem.dat"))
		w.press("Control+Home")
		w.do("type", "my ")
		w.press("Control+s")
		w.gone(vscodeDirty)
		w.review("poem.dat", "my EINS")
		w.toFile()
		w.caret(2)
		w.do("type", "!")
		w.press("Control+s")
		w.see(vscodeLens("Review a conflict"))
		w.gone(vscodeDirty)
		mine := p.Read("poem.dat")
		w.press("Control+Alt+j")
		w.see(vscodeInDraft, vscodeLens("Conflict: "), vscodeDrafted("ZWEI"))
		w.do("command", "Emend: Take Emend's Version of a Conflict")
		w.disk("poem.dat", "one\nZWEI\nend\n")
		w.gone(vscodeLens("Conflict: "))
		w.do("read")
		w.press("Control+Alt+u")
		w.disk("poem.dat", mine)
		w.see(vscodeLens("Conflict: "), vscodeDrafted("EINS"))
		w.gone(vscodeDrafted("my EINS"))
		p.Run("reject", "--all").Want(0)
		settled()
	})

	w.part("saves the tested bytes, with format on save", func(*testing.T) {
		w.draft("count", harness.Edit("loose.json", "2", "3"))
		w.review("loose.json", `"b":3`)
		w.decide("y")
		w.disk("loose.json", strings.Replace(loose, "2", "3", 1))
		w.gone(vscodeReview, vscodeDirty)
		w.see(vscodeEditorFocused)
		w.press("Control+Alt+u")
		w.disk("loose.json", loose)
		w.see(vscodeLens("Review +1 −1"))
		w.gone(vscodeDirty)
		p.Run("reject", "--all").Want(0)
		w.press("Control+s") // the user's own save does format
		w.disk("loose.json", "{\n    \"a\": 1,\n    \"b\": 2\n}")
		settled()
	})

	w.part("trims no whitespace, in sight or not", func(*testing.T) {
		w.draft("shout", harness.Edit("spaced.dat", "two", "2"), harness.Edit("spaced.dat", "nine", "9"), harness.Edit("behind.dat", "two", "2"))
		w.do("open", "behind.dat")
		w.review("spaced.dat", "9")
		w.decide("y")
		half := strings.Replace(spaced, "two", "2", 1)
		w.disk("spaced.dat", half)
		w.see(vscodeStatus("2 hunks"), vscodeStatus("Ln 9, Col 1"))
		w.do("command", "Emend: Accept All")
		w.disk("spaced.dat", strings.Replace(half, "nine", "9", 1))
		w.disk("behind.dat", half)
		settled()
	})

	w.part("saves the tested bytes past another extension's slow formatter", func(*testing.T) {
		w.draft("shout", harness.Edit("slow.dat", "two", "2"))
		w.do("open", "slow.dat")
		w.see(vscodeLens("Review"))
		w.do("open", "old.dat")
		w.do("command", "Emend: Accept All")
		w.see(vscodeStatus("slow.dat was saved"))
		w.disk("slow.dat", strings.Replace(slow, "two", "2", 1))
		w.do("open", "slow.dat")
		w.see(vscodeText(".editor-instance .view-line", "three"))
		w.gone(vscodeText(".editor-instance .view-line", "formatted"), vscodeDirty)
		settled()
	})

	w.part("keeps two sessions' hunks on one line apart", func(*testing.T) {
		w.draft("make it red", harness.Edit("shared.dat", "colour", "red"))
		w.draft("make it blue", harness.Edit("shared.dat", "colour", "blue"))
		w.do("open", "shared.dat")
		w.see(vscodeLens("make it red"))
		w.do("decide", vscodeText(".codelens-decoration a", "make it blue"))
		w.see(vscodeDrafted("blue"), vscodeLens("make it blue"))
		w.gone(vscodeLens("make it red"))
		w.do("decide", accept)
		w.disk("shared.dat", "blue\n")
		w.do("decide", vscodeText(".codelens-decoration a", "Review a conflict"))
		w.do("decide", vscodeText(".codelens-decoration a", "Keep mine"))
		settled()
	})

	w.part("decides one hunk for a double click or a held key", func(t *testing.T) {
		w.draft("slip", harness.Edit("slips.dat", "one", "1"), harness.Edit("slips.dat", "five", "5"), harness.Edit("slips.dat", "ten", "10"),
			harness.Edit("first.dat", "first", "1st"), harness.Edit("second.dat", "second", "2nd"), harness.Edit("third.dat", "third", "3rd"))
		only := func(left int, next string) {
			t.Helper()
			w.see(vscodeDrafted(next), accept)
			w.do("read")
			if got := strings.Count(p.Run("diff").Stdout, "\n+") - strings.Count(p.Run("diff").Stdout, "\n+++"); got != left {
				t.Fatalf("%d hunks are left, not %d", got, left)
			}
		}
		w.do("open", "first.dat")
		w.see(vscodeLens("Review"))
		w.decide("y") // the file does not show the new line
		only(6, "1st")
		w.do("clickTwice", accept)
		only(5, "2nd")
		w.do("clickTwice", ".editor-actions [aria-label^='Reject File']")
		only(4, "10")
		w.do("hold", "Control", "Alt", "y")
		w.disk("slips.dat", strings.Replace(vscodePoem, "one", "1", 1))
		only(3, "10")
		p.Run("reject", "--all").Want(0)
		settled()
	})

	w.part("says which file Accept All left unsaved", func(*testing.T) {
		w.draft("both", harness.Edit("mine.dat", "nine", "9"), harness.Edit("third.dat", "third", "3rd"))
		w.do("open", "mine.dat")
		w.see(vscodeLens("Review"))
		w.do("type", "mine ")
		w.do("command", "Emend: Accept All")
		w.disk("third.dat", "3rd\n")
		told := vscodeText(".notification-toast", "Not saved yet, because of your own changes: mine.dat")
		w.see(told)
		w.disk("mine.dat", vscodePoem)
		w.click(vscodeText(told+" .monaco-button", "Save"))
		w.disk("mine.dat", "mine "+strings.Replace(vscodePoem, "nine", "9", 1))
		settled()
	})

	w.part("has the tab follow a move, and its undo", func(t *testing.T) {
		w.draft("move", harness.Call("move_file", harness.Args{"from": "old.dat", "to": "new.dat"}))
		w.review("old.dat", "old")
		w.decide("y")
		w.see(vscodeEditorFocused + "[data-uri$='/new.dat']")
		w.gone(vscodeText(".tab", "old.dat"))
		w.press("Control+Alt+u")
		w.see(vscodeEditorFocused + "[data-uri$='/old.dat']")
		w.gone(vscodeText(".tab", "new.dat"))
		p.Run("accept", "--all").Want(0)
		w.see(vscodeText(".tab.active", "new.dat"))
		w.gone(vscodeText(".tab", "old.dat"))
		w.caret(1)
		w.do("type", " too")
		w.press("Control+s")
		w.disk("new.dat", "old too\n")
		if _, err := os.Stat(filepath.Join(p.Dir, "old.dat")); err == nil {
			t.Error("the old file is back")
		}
		settled()
	})

	w.part("keeps what is typed in a wide review's left side", func(*testing.T) {
		w.do("resize", "1700", "800")
		w.draft("shout", harness.Edit("wide é.dat", "nine", "NINE"))
		w.see(vscodeStatus("Emend: 1 hunk"))
		w.do("command", "Emend: Next Hunk")
		w.see(vscodeInDraft, vscodeDrafted("NINE"), accept)
		w.click(vscodeText(vscodeReview+" .original .view-line", "three"))
		w.do("type", " mine")
		w.see(vscodeDrafted("three mine"))
		w.press("Control+Alt+j")
		w.see(vscodeInDraft, vscodeStatus("Ln 9, Col 1"))
		w.decide("y")
		w.gone(vscodeReview)
		w.see(vscodeEditorFocused, vscodeDirty)
		w.press("Control+s")
		w.disk("wide é.dat", strings.NewReplacer("three", "three mine", "nine", "NINE").Replace(windows))
		settled()
	})

	w.part("has a hunk pending again after the editor's undo", func(*testing.T) {
		w.draft("change", harness.Edit("undo.dat", "before", "after"))
		w.review("undo.dat", "after")
		w.decide("y")
		w.disk("undo.dat", "after\n")
		w.gone(vscodeReview, vscodeDirty)
		w.see(vscodeEditorFocused)
		w.press("Control+z")
		w.see(vscodeStatus("Emend: 1 hunk"), vscodeLens("Review +1 −1"))
		w.press("Control+s")
		w.disk("undo.dat", "before\n")
		w.gone(vscodeDirty)
		w.review("undo.dat", "after")
		w.decide("y")
		w.disk("undo.dat", "after\n")
		settled()
	})

	w.part("has the tab follow a move that is applied at once", func(t *testing.T) {
		const file = "data/Machine/settings.json"
		server := testenv.Read(t, p.Home, "server.pid")
		vscodeInstall(p, harness.Call("move_file", harness.Args{"from": "new.dat", "to": "newer.dat"}), "Moved.")
		testenv.Write(t, p.Home, map[string]string{file: `{"emend.edits": "apply", ` + testenv.Read(t, p.Home, file)[1:]})
		testenv.Wait(t, "another server", func() bool { return testenv.Read(t, p.Home, "server.pid") != server })
		w.do("open", "new.dat")
		w.do("command", "Emend: New Session")
		w.see("panel .welcome")
		w.say("move it")
		w.see(vscodeText(".tab.active", "newer.dat"), vscodePrompt+":focus")
		w.gone(vscodeText(".tab", "new.dat"))
	})
}

func TestNvimHasAHunkPendingAgainAfterItsUndo(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"poem.txt": nvimPoem})
	n := nvimOpen(t, p, nvimSetup(nvimTwoHunks(p), nil), "poem.txt")
	n.ex("Emend task translate two words")
	n.see("Translated.", "Emend: 2 hunks")
	n.normal("2G")
	n.ex("Emend accept")
	n.disk("poem.txt", strings.Replace(nvimPoem, "two", "ZWEI", 1))
	n.see("Emend: 1 hunk")
	n.normal("u")
	n.see("Emend: 2 hunks")
	n.order("- two", "ZWEI", "three")
}
