// Package languages_test drives the binary with the real language servers.
package languages_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"emend/agent/event"
	"emend/server"
	"emend/test/harness"
	"emend/test/testenv"
	"emend/workspace/hunk"
)

// Every project is in a folder with a space and an accent, and its file use has a byte order mark, CRLF, and a
// character of two UTF-16 units before the name.
const dir, bom = "café app/", "\uFEFF"

type language struct {
	server          string
	files           map[string]string
	lib, use, fresh string
	// widen gives total another parameter, for which use has the error wrong. It also moves the lines below it.
	widen [2]string
	wrong string
	// broken has an error that names oldFault. It is added to lib and, with another name, to use.
	broken string
	// caller is the text of fresh, a drafted file that calls total. declare goes into lib to make it part of the project.
	caller, declare string
}

var languages = []language{
	{
		server: "gopls", lib: "lib.go", use: "use.go", fresh: "fresh.go",
		files: map[string]string{
			"go.mod": "module shop\n\ngo 1.22\n", "lib.go": "package shop\n\nfunc total(n int) int { return n }\n",
			"use.go": bom + "package shop; var due = len(\"🛒\") + total(1)\r\n\r\nvar more = total(2)\r\n",
		},
		widen: [2]string{"func total(n int)", "// Wider.\n\nfunc total(n, m int)"}, wrong: "not enough arguments",
		broken: "var NAME = oldFault\n", caller: "package shop\n\nvar late = total(3)\n",
	},
	{
		server: "pyright", lib: "lib.py", use: "use.py", fresh: "fresh.py",
		files: map[string]string{
			"lib.py": "def total(n: int) -> int:\n    return n\n",
			"use.py": bom + "from lib import total; due = len(\"🛒\") + total(1)\r\n\r\nmore = total(2)\r\n",
		},
		widen: [2]string{"def total(n: int)", "# Wider.\n\ndef total(n: int, m: int)"}, wrong: "Argument missing",
		broken: "NAME = oldFault\n", caller: "import lib\n\nlate = lib.total(3)\n",
	},
	{
		server: "typescript-language-server", lib: "lib.ts", use: "use.ts", fresh: "fresh.ts",
		files: map[string]string{
			"tsconfig.json": `{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}`, "lib.ts": "export function total(n: number): number { return n; }\n",
			"use.ts": bom + "import { total } from './lib'; export const due = '🛒'.length + total(1);\r\n\r\nexport const more = total(2);\r\n",
		},
		widen: [2]string{"export function total(n: number)", "// Wider.\n\nexport function total(n: number, m: number)"}, wrong: "Expected 2 arguments",
		broken: "export const NAME = oldFault;\n", caller: "import * as lib from './lib';\n\nexport const late = lib.total(3);\n",
	},
	{
		server: "rust-analyzer", lib: "src/lib.rs", use: "src/user.rs", fresh: "src/fresh.rs",
		files: map[string]string{
			"Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "src/lib.rs": "pub mod user;\npub fn total(n: usize) -> usize { n }\n",
			"src/user.rs": bom + "pub fn due() -> usize { let _ = \"🛒\"; crate::total(1) }\r\n\r\npub fn more() -> usize { crate::total(2) }\r\n",
		},
		widen: [2]string{"pub fn total(n: usize)", "// Wider.\n\npub fn total(n: usize, _m: usize)"}, wrong: "takes 2 arguments",
		broken: "pub fn NAME() { 1u8.oldFault(); }\n", caller: "// Late.\n\npub fn late() -> usize { crate::total(3) }\n", declare: "pub mod fresh;\n",
	},
	{
		server: "clangd", lib: "lib.h", use: "use.c", fresh: "fresh.c",
		files: map[string]string{
			"compile_flags.txt": "-xc\n-include\nlib.h\n", "lib.h": "#pragma once\n/* Call total here. */\nstatic inline int total(int n) { return n; }\n",
			"use.c": bom + "int due(void) { return sizeof \"🛒\" + total(1); }\r\n\r\nint more(void) { return total(2); }\r\n",
		},
		widen: [2]string{"static inline int total(int n)", "// Wider.\n\nstatic inline int total(int n, int m)"}, wrong: "few arguments",
		broken: "int NAME(void) { return oldFault; }\n", caller: "// Late.\n\nint late(void) { return total(3); }\n",
	},
}

func eachLanguage(t *testing.T, test func(*testing.T, language, *harness.Project)) {
	t.Parallel()
	for _, l := range languages {
		t.Run(l.server, func(t *testing.T) {
			if l.server != "gopls" {
				testenv.Slow(t)
			}
			p := harness.New(t, nil)
			for name, content := range l.files {
				p.Write(map[string]string{dir + name: content})
			}
			p.UseLanguageServer(l.server)
			if strings.Contains(t.Name(), "UnderLandlock") {
				testenv.Landlock(t)
				p.Run("config", "set", "sandbox", "landlock").Want(0)
			}
			l.lib, l.use, l.fresh = dir+l.lib, dir+l.use, dir+l.fresh
			test(t, l, p)
		})
	}
}

func arguments(p *harness.Project, steps ...any) []string {
	return []string{"run", "change it", "--provider", "script", "--script", p.Script(steps...), "--guard", "local", "--no-verify"}
}

func run(p *harness.Project, steps ...any) harness.Result {
	p.T.Helper()
	return p.Run(arguments(p, steps...)...).Want(0)
}

func find(path, name, want string) harness.Step {
	return harness.Call("find_symbol", harness.Args{"path": path, "name": name, "want": want})
}

func rename(path, name, to string) harness.Step {
	return harness.Call("rename_symbol", harness.Args{"path": path, "name": name, "to": to})
}

func write(path, content string) harness.Step {
	return harness.Call("write_file", harness.Args{"path": path, "content": content})
}

var look = harness.Call("list_files", harness.Args{})

// told returns all that Emend has told the model of errors.
func told(p *harness.Project) (all string) {
	for _, e := range harness.Of(p.Events(), event.Input) {
		if said := e.Message.Text(); strings.Contains(said, "new errors") {
			all += said + "\n"
		}
	}
	return all
}

func results(p *harness.Project) (texts []string) {
	for _, e := range harness.Of(p.Events(), event.ToolResult) {
		texts = append(texts, e.Text)
	}
	return texts
}

func draft(p *harness.Project) server.Draft {
	return harness.JSON[server.Draft](p.Run("diff", "--list", "--json").Want(0))
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func TestOnlyTheDraftsErrorsAreReported(t *testing.T) {
	eachLanguage(t, func(t *testing.T, l language, p *harness.Project) {
		before := map[string]string{
			l.lib: p.Read(l.lib) + strings.ReplaceAll(l.broken, "NAME", "first"),
			l.use: p.Read(l.use) + strings.NewReplacer("NAME", "second", "\n", "\r\n").Replace(l.broken),
		}
		p.Write(before)
		run(p, harness.Edit(l.lib, l.widen[0], l.widen[1]), p.OnceErrors(look, l.wrong), look, "Done.").Want(0, "The draft would bring")
		news := told(p)
		holds(t, news, l.use+":1: ", l.use+":3: ", l.wrong)
		lacks(t, news, "oldFault")
		if n := strings.Count(news, l.use+":3: "); n != 1 {
			t.Errorf("the model heard of one error %d times:\n%s", n, news)
		}
		lacks(t, p.Run("diff").Want(0, "In files that it does not change", l.use+":3: ", l.wrong).Stderr, "oldFault")
		for name, content := range before {
			if p.Read(name) != content {
				t.Errorf("%s was written", name)
			}
		}
		if entries, _ := os.ReadDir(filepath.Join(p.Dir, dir)); len(entries) > len(l.files) || len(draft(p).Hunks) != 1 {
			t.Errorf("the server wrote to the project or the draft: %v %+v", entries, draft(p).Hunks)
		}
	})
}

func TestSymbolsAreFoundAndRenamedInTheDraft(t *testing.T) {
	eachLanguage(t, func(t *testing.T, l language, p *harness.Project) {
		want := map[string]string{l.lib: p.Read(l.lib) + l.declare, l.use: p.Read(l.use), l.fresh: l.caller}
		p.Write(map[string]string{l.lib: want[l.lib]})
		run(p, find(l.lib, "total", "type"), "Done.")
		holds(t, results(p)[0], " total(")
		run(p, write(l.fresh, l.caller), find(l.fresh, "total", "references"), find(l.use, "total", "definition"), find(l.use, "total", "type"),
			rename(l.use, "total", "sum"), find(l.lib, "sum", "references"), "Done.")
		got := results(p)
		holds(t, got[1], l.fresh+":3:", l.use+":1:", l.use+":3:", "total(2)")
		holds(t, got[2], l.lib+":", " total(")
		holds(t, got[3], "total")
		holds(t, got[4], "Renamed total to sum", "in 3 files")
		holds(t, got[5], l.fresh+":3:", "sum(2)")
		d := draft(p)
		edits := slices.DeleteFunc(d.Hunks, func(h hunk.Hunk) bool { return h.Kind != hunk.Edit })
		if groups := hunk.Groups(edits); len(groups) != 1 || len(groups[0].Hunks) != len(edits) || len(d.Errors) > 0 {
			t.Errorf("the rename is not one clean group: %+v %+v", edits, d.Errors)
		}
		p.Run("accept", "--all").Want(0)
		for name, content := range want {
			if got, want := p.Read(name), strings.NewReplacer("total here", "total here", "total", "sum").Replace(content); got != want {
				t.Errorf("%s holds %q, want %q", name, got, want)
			}
		}
	})
}

// There a server sees the project at another path, which its answers name.
func TestServersUnderLandlock(t *testing.T) {
	testenv.Slow(t)
	t.Run("errors", TestOnlyTheDraftsErrorsAreReported)
	t.Run("symbols", TestSymbolsAreFoundAndRenamedInTheDraft)
}

// descendants returns the processes below one whose command line holds a word.
func descendants(pid int, word string) (found []int) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", child))
			if bytes.Contains(line, []byte(word)) && !bytes.Contains(line, []byte("bwrap")) {
				found = append(found, child)
			} else {
				found = append(found, descendants(child, word)...)
			}
		}
	}
	return found
}

// paused starts a turn, and returns once it has reached the first of the steps after.
func paused(p *harness.Project, before []any, after ...any) (emend *harness.Process, resume func()) {
	first := after[0].(harness.Step)
	signal := rand.Text()
	first.Text, first.WaitFor = "Pausing here.\n", filepath.Join(p.Home, signal)
	emend = p.Start(p.Command(append(arguments(p, slices.Concat(before, []any{first}, after[1:])...), "--json")...))
	emend.Await("Pausing here")
	return emend, func() { testenv.Write(p.T, p.Home, map[string]string{signal: ""}) }
}

func TestAServerThatCrashesIsStartedAgain(t *testing.T) {
	eachLanguage(t, func(t *testing.T, l language, p *harness.Project) {
		if l.server == "typescript-language-server" {
			survivesKilling(t, l, p, "tsserver.js")
		}
		survivesKilling(t, l, p, l.server)
	})
}

func survivesKilling(t *testing.T, l language, p *harness.Project, program string) {
	ask := find(l.lib, "total", "references")
	emend, resume := paused(p, []any{ask}, ask.After(l.use+":3:"), harness.Step{Text: "Done."}.After(l.use+":3:"))
	running := descendants(emend.Process.Pid, program)
	if len(running) != 1 {
		t.Fatalf("the server's processes are %v", running)
	}
	if process, err := os.FindProcess(running[0]); err != nil || process.Kill() != nil {
		t.Fatal("the server could not be killed")
	}
	resume()
	emend.Wait().Want(0)
}
