// Package fakeeditor is an editor for tests. It speaks real LSP to the real binary, in UTF-16, and keeps its own text.
package fakeeditor

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/uri"

	"emend/test/harness"
	"emend/test/testenv"
)

// An Object is a JSON object.
type Object = map[string]any

// Options set an editor's habits.
type Options struct {
	Root     string // as the editor spells it; "" is the project's folder
	Settings Object
	Panel    bool
	// Skips answers "applied" to edits without making them. Complains makes them, late, and answers with an error.
	Skips, Complains bool
}

// An Editor is connected until its test ends. It dismisses every dialogue.
type Editor struct {
	p       *harness.Project
	options Options
	conn    jsonrpc2.Conn

	mu       sync.Mutex
	texts    map[uri.URI]string
	versions map[uri.URI]int
	heard    map[string][]string
}

// A Position is a line and a UTF-16 column, both from 0.
type Position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

// An Action is a code action.
type Action struct {
	Title   string
	Command Object
}

// Start runs `emend lsp` and initializes it.
func Start(p *harness.Project, o Options) *Editor {
	p.T.Helper()
	if o.Root == "" {
		o.Root = p.Dir
	}
	e := &Editor{p: p, options: o, texts: map[uri.URI]string{}, versions: map[uri.URI]int{}, heard: map[string][]string{}}
	cmd := p.Command("lsp")
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	e.must(err)
	out, err := cmd.StdoutPipe()
	e.must(err)
	e.must(cmd.Start())
	p.T.Cleanup(func() {
		_ = in.Close()
		if err := cmd.Wait(); err != nil || p.T.Failed() {
			p.T.Errorf("the server ended with %v, and said %s", err, e.Heard("window/showMessage"))
		}
	})
	e.conn = jsonrpc2.NewConn(jsonrpc2.NewHeaderStream(struct {
		io.Reader
		io.WriteCloser
	}{out, in}))
	e.conn.Go(context.Background(), e.handle)
	e.Must("initialize", Object{"rootUri": uri.File(o.Root), "initializationOptions": o.Settings, "capabilities": Object{
		"window":       Object{"workDoneProgress": true, "showDocument": Object{"support": true}},
		"experimental": Object{"emend": Object{"panel": o.Panel}},
	}}, nil)
	e.Notify("initialized", Object{})
	return e
}

func (e *Editor) must(err error) {
	e.p.T.Helper()
	if err != nil {
		e.p.T.Fatal(err)
	}
}

// Call sends a request, and decodes its result unless that is nil.
func (e *Editor) Call(method string, params, result any) error {
	ctx, stop := context.WithTimeout(context.Background(), 2*time.Minute)
	defer stop()
	var raw json.RawMessage
	if _, err := e.conn.Call(ctx, method, params, &raw); err != nil || result == nil {
		return err
	}
	return json.Unmarshal(raw, result)
}

// Must is Call for a request that has to succeed.
func (e *Editor) Must(method string, params, result any) {
	e.p.T.Helper()
	e.must(e.Call(method, params, result))
}

// Notify sends a notification. A broken connection shows in the next request.
func (e *Editor) Notify(method string, params any) {
	_ = e.conn.Notify(context.Background(), method, params)
}

// URI names a file of the project.
func (e *Editor) URI(name string) uri.URI { return uri.File(filepath.Join(e.options.Root, name)) }

// Open opens a file with its text on disk.
func (e *Editor) Open(name string) {
	text := e.p.Read(name)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.texts[e.URI(name)] = text
	e.Notify("textDocument/didOpen", Object{"textDocument": Object{"uri": e.URI(name), "languageId": "text", "version": 0, "text": text}})
}

// Text returns an open file's text.
func (e *Editor) Text(name string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.texts[e.URI(name)]
}

// Type inserts text.
func (e *Editor) Type(name string, at Position, text string) { e.replace(e.URI(name), at, at, text) }

func (e *Editor) replace(u uri.URI, start, end Position, text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	old := e.texts[u]
	e.texts[u] = old[:offset(old, start)] + text + old[offset(old, end):]
	e.versions[u]++
	e.Notify("textDocument/didChange", Object{
		"textDocument":   Object{"uri": u, "version": e.versions[u]},
		"contentChanges": []Object{{"range": Object{"start": start, "end": end}, "text": text}},
	})
}

func offset(text string, p Position) (at int) {
	for line := range strings.Lines(text) {
		if p.Line--; p.Line < 0 {
			units := utf16.Encode([]rune(strings.TrimRight(line, "\r\n")))
			return at + len(string(utf16.Decode(units[:min(p.Character, len(units))])))
		}
		at += len(line)
	}
	return at
}

// Actions lists the code actions of a line.
func (e *Editor) Actions(name string, line int) (actions []Action) {
	at := Position{Line: line}
	e.Must("textDocument/codeAction", Object{
		"textDocument": Object{"uri": e.URI(name)}, "range": Object{"start": at, "end": at}, "context": Object{"diagnostics": []Object{}},
	}, &actions)
	return actions
}

// Choose waits for a code action whose title holds some text, and runs it.
func (e *Editor) Choose(name string, line int, title string) error {
	e.p.T.Helper()
	var chosen []Action
	testenv.Wait(e.p.T, "the action "+title, func() bool {
		chosen = slices.DeleteFunc(e.Actions(name, line), func(a Action) bool { return !strings.Contains(a.Title, title) })
		return len(chosen) > 0
	})
	return e.Call("workspace/executeCommand", chosen[0].Command, nil)
}

// Heard returns the parameters of each message with this method that the server has sent.
func (e *Editor) Heard(method string) []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.heard[method])
}

// Await waits until the server has sent a message that holds some text.
func (e *Editor) Await(method, text string) {
	e.p.T.Helper()
	testenv.Wait(e.p.T, method+" with "+text, func() bool {
		return slices.ContainsFunc(e.Heard(method), func(params string) bool { return strings.Contains(params, text) })
	})
}

func (e *Editor) handle(ctx context.Context, r *jsonrpc2.Request) (any, error) {
	e.mu.Lock()
	e.heard[strings.Clone(r.Method())] = append(e.heard[r.Method()], string(r.Params()))
	e.mu.Unlock()
	if r.Method() != "workspace/applyEdit" {
		return nil, nil
	}
	var p struct {
		Edit struct {
			DocumentChanges []struct {
				TextDocument struct{ URI uri.URI }
				Edits        []struct {
					Range   struct{ Start, End Position }
					NewText string
				}
			}
		}
	}
	if err := json.Unmarshal(r.Params(), &p); err != nil || len(p.Edit.DocumentChanges) != 1 {
		return nil, jsonrpc2.ErrInvalidParams
	}
	apply := func() {
		change := p.Edit.DocumentChanges[0]
		for _, edit := range slices.Backward(change.Edits) {
			e.replace(change.TextDocument.URI, edit.Range.Start, edit.Range.End, edit.NewText)
		}
	}
	switch {
	case e.options.Complains:
		answered := ctx.Done()
		go func() { <-answered; apply() }()
		return nil, jsonrpc2.ErrInternal
	case !e.options.Skips:
		apply()
	}
	return Object{"applied": true}, nil
}
