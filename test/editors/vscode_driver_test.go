package editors_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"emend/test/harness"
	"emend/test/testenv"
)

const (
	vscodePrompt        = "panel textarea"
	vscodeEditorFocused = ".editor-instance .monaco-editor.focused"
)

// A vscodeWindow is the packaged extension in code-server, seen through Chromium.
type vscodeWindow struct {
	t       *testing.T
	p       *harness.Project
	calls   *json.Encoder
	answers *json.Decoder
}

// vscodePackage returns the package that carries no program.
func vscodePackage(t *testing.T) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		testenv.Missing(t, "code-server does not run on Windows")
	}
	vsix := filepath.Join(harness.Checkout(), "editors", "vscode", "emend.vsix")
	if _, err := os.Stat(vsix); err != nil {
		testenv.Missing(t, "the extension is not packaged; run `make vsix`")
	}
	return vsix
}

func vscodeStart(t *testing.T, p *harness.Project, settings map[string]any) *vscodeWindow {
	t.Helper()
	return vscodeStartWith(t, p, vscodePackage(t), settings)
}

func vscodeStartWith(t *testing.T, p *harness.Project, vsix string, settings map[string]any) *vscodeWindow {
	t.Helper()
	extension := filepath.Join(harness.Checkout(), "editors", "vscode")
	codeServer, chromium, node := testenv.Tool(t, "code-server"), testenv.Tool(t, "chromium"), testenv.Tool(t, "node")
	// conda-forge's code-server runs the first node on PATH, and its extension host fails on any older than its own.
	path := filepath.Join(filepath.Dir(codeServer), "..", "code-server", "bin") + string(os.PathListSeparator) + os.Getenv("PATH")
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = p.Home
		cmd.Env = slices.Concat(p.Env, []string{"EXTENSIONS_GALLERY={}", "PATH=" + path})
		return cmd
	}
	folders := []string{"--user-data-dir", filepath.Join(p.Home, "data"), "--extensions-dir", filepath.Join(p.Home, "extensions"), "--disable-telemetry", "--disable-update-check"}
	if out, err := command(append([]string{codeServer, "--install-extension", vsix}, folders...)...).CombinedOutput(); err != nil {
		t.Fatalf("installing the extension: %v\n%s", err, out)
	}

	w := &vscodeWindow{t: t, p: p}
	all := map[string]any{
		"workbench.startupEditor": "none", "workbench.tips.enabled": false, "workbench.secondarySideBar.defaultVisibility": "hidden",
		"chat.disableAIFeatures": true, "extensions.autoCheckUpdates": false, "extensions.ignoreRecommendations": true, "json.schemaDownload.enable": false,
		"security.workspace.trust.startupPrompt": "never", "git.enabled": false, "files.autoSave": "off",
		"editor.quickSuggestions": map[string]string{"other": "off"}, "editor.minimap.enabled": false, "workbench.reduceMotion": "on",
	}
	maps.Copy(all, settings)
	data, _ := json.Marshal(all)
	// A remote window takes machine-scoped settings from the second file.
	testenv.Write(t, p.Home, map[string]string{"data/User/settings.json": string(data), "data/Machine/settings.json": string(data)})

	driver := command(append([]string{node, filepath.Join(extension, "test", "driver.mjs"), chromium, p.Dir}, folders...)...)
	log, err := os.Create(filepath.Join(p.Home, "driver.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	driver.Stderr = log
	var in io.WriteCloser
	out, err := driver.StdoutPipe()
	if err == nil {
		in, err = driver.StdinPipe()
	}
	if err == nil {
		err = driver.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = in.Close() // the driver then ends the browser and the server
		_ = driver.Wait()
	})
	w.calls, w.answers = json.NewEncoder(in), json.NewDecoder(out)
	return w
}

// vscodeProgram is where vscodeInstall puts emend.
func vscodeProgram(p *harness.Project) string { return filepath.Join(p.Home, "my tools", "emend") }

// vscodeInstall installs emend behind a script that notes the id of each server, and gives it these steps.
func vscodeInstall(p *harness.Project, steps ...any) {
	p.T.Helper()
	script := ""
	if len(steps) > 0 {
		script = fmt.Sprintf("EMEND_PROVIDER=script EMEND_SCRIPT='%s'", p.Script(steps...))
	}
	testenv.Write(p.T, p.Home, map[string]string{"my tools/emend": fmt.Sprintf(
		"#!/bin/sh\n[ \"$1\" = lsp ] && echo $$ >\"$HOME/server.pid\"\n%s exec '%s' \"$@\"\n", script, harness.Binary(p.T))})
	if err := os.Chmod(vscodeProgram(p), 0o755); err != nil {
		p.T.Fatal(err)
	}
}

func (w *vscodeWindow) serverID() int {
	pid, _ := strconv.Atoi(strings.TrimSpace(testenv.Read(w.t, w.p.Home, "server.pid")))
	return pid
}

// signal sends the server a signal, by its name.
func (w *vscodeWindow) signal(name string) {
	w.t.Helper()
	if pid := w.serverID(); pid <= 0 || exec.Command("sh", "-c", fmt.Sprintf("kill -%s %d", name, pid)).Run() != nil {
		w.t.Fatalf("cannot send %s to the server, %d", name, pid)
	}
}

// crash kills the server, and waits for the next one.
func (w *vscodeWindow) crash() {
	w.t.Helper()
	pid := w.serverID()
	w.signal("KILL")
	testenv.Wait(w.t, "another server", func() bool { now := w.serverID(); return now > 0 && now != pid })
}

func (w *vscodeWindow) try(call ...string) (string, error) {
	var answer struct{ Value, Error string }
	err := w.calls.Encode(call)
	if err == nil {
		err = w.answers.Decode(&answer)
	}
	if err != nil {
		return "", fmt.Errorf("the driver ended: %w\n%s", err, testenv.Read(w.t, w.p.Home, "driver.log"))
	}
	if answer.Error != "" {
		return "", fmt.Errorf("%q: %s", call, answer.Error)
	}
	return answer.Value, nil
}

// do makes one of the calls of editors/vscode/test/driver.mjs.
func (w *vscodeWindow) do(call ...string) string {
	w.t.Helper()
	value, err := w.try(call...)
	if err != nil {
		w.t.Fatal(err)
	}
	return value
}

func (w *vscodeWindow) each(call string, arguments []string) {
	w.t.Helper()
	for _, argument := range arguments {
		w.do(call, argument)
	}
}

func (w *vscodeWindow) see(selectors ...string)   { w.t.Helper(); w.each("see", selectors) }
func (w *vscodeWindow) gone(selectors ...string)  { w.t.Helper(); w.each("gone", selectors) }
func (w *vscodeWindow) click(selectors ...string) { w.t.Helper(); w.each("click", selectors) }
func (w *vscodeWindow) press(keys ...string)      { w.t.Helper(); w.each("press", keys) }

// confirm reads a dialog, and clicks this button of it.
func (w *vscodeWindow) confirm(button string) {
	w.t.Helper()
	w.see(button)
	w.do("read")
	w.click(button)
}

// caret goes to the end of a line by keys. A click would miss whenever a code lens arrived at that moment.
func (w *vscodeWindow) caret(line int) {
	w.t.Helper()
	w.do("command", "View: Focus Active Editor Group")
	w.see(vscodeEditorFocused)
	w.press(slices.Concat([]string{"Control+Home"}, slices.Repeat([]string{"ArrowDown"}, line-1), []string{"End"})...)
	w.see(vscodeText(".statusbar-item", fmt.Sprintf("Ln %d,", line)))
}

// say types at the prompt, and sends it.
func (w *vscodeWindow) say(text string) {
	w.t.Helper()
	w.click(vscodePrompt)
	w.do("type", text)
	w.press("Enter")
}

func (w *vscodeWindow) disk(name, want string) {
	w.t.Helper()
	testenv.Wait(w.t, name+" to hold "+strconv.Quote(want), func() bool {
		got, _ := os.ReadFile(filepath.Join(w.p.Dir, name))
		return string(got) == want
	})
}

// part runs one part of a story. Each builds on the last, so the first to fail ends it, and says what was on screen.
func (w *vscodeWindow) part(name string, run func(t *testing.T)) {
	parent := w.t
	passed := parent.Run(name, func(t *testing.T) {
		w.t, w.p.T = t, t
		run(t)
	})
	w.t, w.p.T = parent, parent
	if !passed {
		shown, _ := w.try("shown")
		picture := filepath.Join(filepath.Dir(harness.Binary(parent)), "vscode-failure.png")
		_, _ = w.try("screenshot", picture)
		logs, _ := filepath.Glob(filepath.Join(w.p.Home, "data", "logs", "*", "exthost*", "emend.emend", "*.log"))
		hosts, _ := filepath.Glob(filepath.Join(w.p.Home, "data", "logs", "*", "exthost*", "remoteexthost.log"))
		for _, log := range append(logs, hosts...) {
			data, _ := os.ReadFile(log)
			parent.Logf("%s:\n%s", filepath.Base(log), data)
		}
		parent.Fatalf("the window, which %s shows:\n%s", picture, shown)
	}
}

// vscodeText selects an element by a piece of its text.
func vscodeText(selector, text string) string {
	return fmt.Sprintf("%s:has-text(%q)", selector, text)
}

func vscodeButton(name string) string { return fmt.Sprintf("panel role=button[name=%q]", name) }
