//go:build windows

// Package windows_test drives the binary on Windows. Package wine runs it from Linux.
package windows_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.lsp.dev/uri"

	fake "emend/test/fakeeditor"
	"emend/test/harness"
	"emend/test/testenv"
)

const notes = "\ufeffone\r\ntwo\r\n"

// project has no git on its PATH, so that its shell is cmd.exe.
func project(t *testing.T, files map[string]string) *harness.Project {
	p := harness.Untrusted(t, files)
	system := os.Getenv("SystemRoot")
	p.Setenv("PATH="+filepath.Join(system, "System32"), "SystemRoot="+system, "PATHEXT=.EXE;.BAT;.CMD", "DOCKER_HOST=tcp://127.0.0.1:1")
	for _, name := range []string{"USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"} {
		p.Setenv(name + "=" + p.Home)
	}
	p.Run("trust").Want(0)
	return p
}

func task(p *harness.Project, steps ...any) harness.Result {
	return p.Run("run", "--guard", "local", "--no-verify", "--allow", "effect:unconfined", "--script", p.Script(append(steps, "Done.")...), "do it")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// holds checks all of the project's files, with their names as the disk spells them.
func holds(p *harness.Project, want map[string]string) {
	p.T.Helper()
	found := 0
	err := fs.WalkDir(os.DirFS(p.Dir), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if found++; p.Read(rel) != want[rel] {
				p.T.Errorf("%s holds %q, want %q", rel, p.Read(rel), want[rel])
			}
		}
		return err
	})
	if err != nil || found != len(want) {
		p.T.Errorf("found %d files of %d (%v)", found, len(want), err)
	}
}

func TestATaskIsAcceptedAndUndone(t *testing.T) {
	before := map[string]string{"my dócs/Notes.txt": notes, "old.txt": "moved\r\n", "gone.txt": "gone\r\n"}
	p := project(t, before)
	task(p,
		harness.Edit(`MY DÓCS\notes.TXT`, "one", "ONE\n1.5"),
		harness.Edit(strings.ToLower(filepath.Join(p.Dir, "my dócs", "Notes.txt")), "two", "TWO"),
		harness.Shell(`type "my dócs\Notes.txt" && echo made>made.txt&& del gone.txt`),
		harness.Call("move_file", harness.Args{"from": "old.txt", "to": `new\name.txt`}).After("1.5"),
	).Want(0)
	holds(p, before)
	p.Run("diff").Want(0, "new/name.txt", "+TWO")
	p.Run("accept", `my dócs\Notes.txt`).Want(0)
	p.Run("accept", "--all").Want(0)
	holds(p, map[string]string{"my dócs/Notes.txt": "\ufeffONE\r\n1.5\r\nTWO\r\n", "new/name.txt": "moved\r\n", "made.txt": "made\r\n"})
	p.Run("undo", "--all").Want(0)
	holds(p, before)
}

func TestACheckJudgesTheDraft(t *testing.T) {
	for word, code := range map[string]int{"right": 0, "wrong": 4} {
		p := project(t, map[string]string{"code.bat": "@set word=old\r\n", "my test.bat": "@call code.bat\r\n@if not %word%==right exit 1\r\n"})
		script := p.Script(harness.Edit("code.bat", "old", word), "Done.", "Done.", "Done.", "Done.")
		p.Run("run", "--guard", "local", "--allow", "effect:unconfined", "--check", `"my test.bat"`, "--script", script, "do it").Want(code)
	}
}

func TestAHookRunsInCmd(t *testing.T) {
	p := project(t, map[string]string{
		"guard.bat":             "@if exist \"%CLAUDE_PROJECT_DIR%\\guard.bat\" echo not today\r\n@exit 2\r\n",
		".claude/settings.json": `{"hooks": {"PreToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": "guard.bat"}]}]}}`,
	})
	task(p, harness.Call("write_file", harness.Args{"path": "a.txt", "content": "x"}), harness.Shell("echo").After("a hook objected: not today")).Want(0)
}

func TestLongPaths(t *testing.T) {
	name := strings.Repeat(strings.Repeat("long", 10)+"/", 8) + "file.txt"
	p := project(t, map[string]string{name: notes})
	task(p, harness.Call("move_file", harness.Args{"from": name, "to": "b" + name}), harness.Edit("b"+name, "one", "ONE"), harness.Shell("echo ran"), harness.Step{Text: "Ran."}.After("exit code 0")).Want(0)
	p.Run("accept", "--all").Want(0)
	holds(p, map[string]string{"b" + name: "\ufeffONE\r\ntwo\r\n"})
	p.Run("undo").Want(0)
	holds(p, map[string]string{name: notes})
}

func TestARenameThatChangesOnlyCase(t *testing.T) {
	move := func(from, to string) harness.Step {
		return harness.Call("move_file", harness.Args{"from": from, "to": to})
	}
	edited := strings.Replace(notes, "one", "ONE", 1)
	for name, c := range map[string]struct {
		steps []any
		after string
	}{
		"by the tool":   {[]any{move("a.txt", "A.txt")}, notes},
		"by a command":  {[]any{harness.Shell("ren a.txt b.txt && ren b.txt A.txt")}, notes},
		"in two steps":  {[]any{move("a.txt", "b.txt"), move("b.txt", "A.txt")}, notes},
		"after an edit": {[]any{harness.Edit("a.txt", "one", "ONE"), harness.Shell("dir /b"), move("a.txt", "A.txt")}, edited},
		"then an edit":  {[]any{move("a.txt", "A.txt"), harness.Edit("A.txt", "one", "ONE")}, edited},
	} {
		t.Run(name, func(t *testing.T) {
			p := project(t, map[string]string{"a.txt": notes})
			task(p, append(c.steps, harness.Shell("dir /b"), harness.Shell("type A.txt").After("A.txt"), harness.Shell("echo").After("two"))...).Want(0)
			holds(p, map[string]string{"a.txt": notes})
			p.Run("accept", "--all").Want(0)
			holds(p, map[string]string{"A.txt": c.after})
			p.Run("undo").Want(0)
			holds(p, map[string]string{"a.txt": notes})
		})
	}
	t.Run("and back", func(t *testing.T) {
		p := project(t, map[string]string{"a.txt": notes})
		task(p, move("a.txt", "A.txt"), harness.Shell("dir /b"), move("A.txt", "a.txt").After("A.txt"), harness.Shell("dir /b"), harness.Shell("echo").After("a.txt")).Want(0)
		p.Run("accept", "--all").Want(0, "nothing to accept")
	})
	t.Run("which the user makes first", func(t *testing.T) {
		p := project(t, map[string]string{"a.txt": notes})
		task(p, move("a.txt", "A.txt")).Want(0)
		must(t, os.Rename(filepath.Join(p.Dir, "a.txt"), filepath.Join(p.Dir, "b.txt")))
		must(t, os.Rename(filepath.Join(p.Dir, "b.txt"), filepath.Join(p.Dir, "A.txt")))
		p.Run("accept", "--all").Want(0, "nothing to accept")
		holds(p, map[string]string{"A.txt": notes})
	})
	t.Run("of a folder is refused aloud", func(t *testing.T) {
		p := project(t, map[string]string{"src/a.txt": notes})
		task(p, move("src", "Src"), harness.Shell("ren src b && ren b Src").After("ignores case"),
			harness.Shell(`type src\a.txt`).After("ignores case"), harness.Shell("echo").After("two")).Want(2, "a.txt")
		holds(p, map[string]string{"src/a.txt": notes})
	})
}

func TestAFileMayGiveWayToOneThatDiffersInCase(t *testing.T) {
	p := project(t, map[string]string{"a.txt": notes})
	task(p, harness.Shell("del a.txt && echo other>A.txt")).Want(0)
	p.Run("accept", "--all").Want(1, "another A.txt is there now")
	p.Run("accept", "--all", "--skip-conflicts").Want(0, "1 hunk left")
	p.Run("accept", "--all").Want(0)
	holds(p, map[string]string{"A.txt": "other\r\n"})
	p.Run("undo", "--all").Want(0)
	holds(p, map[string]string{"a.txt": notes})
}

// hold opens a file as a program does that shares only so much of it.
func hold(t *testing.T, path string, share uint32) (release func()) {
	name, err := syscall.UTF16PtrFromString(path)
	must(t, err)
	handle, err := syscall.CreateFile(name, syscall.GENERIC_READ, share, nil, syscall.OPEN_EXISTING, 0, 0)
	must(t, err)
	return func() { must(t, syscall.CloseHandle(handle)) }
}

func TestAFileThatAnotherProgramHoldsStopsTheWholeWrite(t *testing.T) {
	before := map[string]string{"a.txt": notes, "edited.txt": notes, "deleted.txt": "d", "old.txt": "o"}
	after := map[string]string{"a.txt": "\ufeffONE\r\ntwo\r\n", "edited.txt": "\ufeffone\r\nTWO\r\n", "new.txt": "o"}
	p := project(t, before)
	task(p, harness.Edit("a.txt", "one", "ONE"), harness.Edit("edited.txt", "two", "TWO"), harness.Shell("del deleted.txt"),
		harness.Call("move_file", harness.Args{"from": "old.txt", "to": "new.txt"})).Want(0)
	refused := func(files map[string]string, held []string, args ...string) {
		for _, name := range held {
			for _, share := range []uint32{syscall.FILE_SHARE_READ, 0} {
				release := hold(t, filepath.Join(p.Dir, name), share)
				r := p.Run(args...)
				release()
				if r.Code == 0 || !strings.Contains(r.Stderr, name) || !strings.Contains(r.Stderr, "another program has it open") {
					t.Errorf("%v with %s held, sharing %d: exit code %d\n%s", args, name, share, r.Code, r.Stderr)
				}
				holds(p, files)
			}
		}
		p.Run(args...).Want(0)
	}
	refused(before, []string{"edited.txt", "deleted.txt", "old.txt"}, "accept", "--all")
	refused(after, []string{"edited.txt", "new.txt"}, "undo")
	holds(p, before)
}

func TestNoSpellingReachesOutsideOrAProtectedFile(t *testing.T) {
	p := project(t, map[string]string{"a.txt": notes, ".env": "KEY=1\n"})
	testenv.Write(t, p.Home, map[string]string{"private.txt": "private words"})
	names := []string{".ENV", ".env.", ".env::$DATA", "a.txt:stream", "NUL", `..\home\private.txt`, `\\?\` + filepath.Join(p.Home, "private.txt")}
	if !testenv.UnderWine() {
		must(t, exec.Command("cmd", "/c", "mklink", "/J", filepath.Join(p.Dir, "junction"), p.Home).Run())
		names = append(names, "junction/private.txt")
	}
	var steps []any
	for _, name := range names {
		steps = append(steps, harness.Call("read_file", harness.Args{"path": name}), harness.Call("write_file", harness.Args{"path": name, "content": "x"}))
	}
	task(p, steps...)
	if log := p.Run("log", "--json").Want(0, "Done.").Stdout; strings.Contains(log, "private words") || strings.Contains(log, "KEY=") {
		t.Errorf("a file was read unasked:\n%s", log)
	}
	if patch := p.Run("diff").Want(0).Stdout; patch != "" {
		t.Errorf("it drafted %s", patch)
	}
}

func TestAnEditorsSpellingOfAFileNamesTheSameFile(t *testing.T) {
	// The first is VS Code's, and the second Neovim's.
	for _, drive := range []func(string) string{
		func(letter string) string { return strings.ToLower(letter) + "%3A" },
		func(letter string) string { return strings.ToUpper(letter) + ":" },
	} {
		const name = "my dócs/a.txt"
		p := project(t, map[string]string{name: "one\r\ntwo\r\n"})
		script := p.Script(harness.Edit(name, "unsaved", "UNSAVED"), "Done.")
		e := fake.Start(p, fake.Options{
			Settings: fake.Object{"provider": "script", "script": script, "noVerify": true},
			Spell: func(path string) uri.URI {
				_, rest, _ := strings.Cut(strings.TrimPrefix(string(uri.File(path)), "file:///"), "/")
				return uri.URI("file:///" + drive(path[:1]) + "/" + rest)
			},
		})
		e.Open(name)
		e.Type(name, fake.Position{}, "unsaved\r\n# emend: shout\r\n")
		must(t, e.Choose(name, 1, `run "shout"`))
		testenv.Wait(t, "the hunk", func() bool { return strings.Contains(e.Diagnostics(name), "+UNSAVED") })
		must(t, e.Choose(name, 0, "accept this hunk"))
		if got := e.Text(name); !strings.HasPrefix(got, "UNSAVED\r\n") || !strings.HasSuffix(got, "\r\none\r\ntwo\r\n") {
			t.Errorf("the buffer is %q", got)
		}
		must(t, e.Choose(name, 0, "undo the last accept"))
		if got := e.Text(name); !strings.HasPrefix(got, "unsaved\r\n") {
			t.Errorf("after the undo, the buffer is %q", got)
		}
	}
}

func TestTheNativeSandboxIsUsedOnlyWhereItHolds(t *testing.T) {
	p := project(t, map[string]string{"a.txt": notes})
	script := p.Script(harness.Shell("dir"), harness.Shell("echo x>b.txt").After("a.txt"), harness.Step{Text: "Done."}.After("Denied"))
	r := p.Run("run", "--guard", "local", "--no-verify", "--sandbox", "native", "--script", script, "do it")
	if testenv.UnderWine() {
		r.Want(1, "does not enforce integrity levels")
	} else {
		r.Want(2, "stops writes, not reads or the network")
	}
	if _, err := os.Stat(filepath.Join(p.Dir, "b.txt")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("b.txt: %v", err)
	}
}
