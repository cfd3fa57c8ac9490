package stress_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"emend/cmd/emend/chat"
	"emend/server"
	"emend/server/acp"
	"emend/server/config"
	"emend/server/lsp"
	"emend/test/harness"
	"emend/test/testenv"
)

// The other suites reach the front ends through the binary, where no goroutine can be seen. Here each runs in this
// process and is left in the middle of a turn, and TestMain finds what it did not stop.
func TestFrontEndsStopAllThatTheyStarted(t *testing.T) {
	type serve = func(context.Context, io.Reader, io.Writer, server.Options) error
	plainChat := func(ctx context.Context, in io.Reader, out io.Writer, o server.Options) error {
		return runChat(ctx, o, chat.Options{Plain: true, In: in, Out: out, Err: out})
	}
	for name, front := range map[string]struct {
		serve serve
		start func(c *client, dir string) // returns once the turn is under way
	}{
		"chat": {plainChat, func(c *client, _ string) {
			fmt.Fprintln(c, "go")
			c.after("sleep 600")
		}},
		"LSP": {lsp.Serve, func(c *client, dir string) {
			send := func(fields string) {
				fmt.Fprintf(c, "Content-Length: %d\r\n\r\n{\"jsonrpc\":\"2.0\",%s}", len(fields)+18, fields)
			}
			send(`"id":1,"method":"initialize","params":{"capabilities":{}}`)
			c.after("codeActionProvider")
			send(`"method":"initialized","params":{}`)
			send(fmt.Sprintf(`"method":"textDocument/didOpen","params":{"textDocument":{"uri":"file://%s/a","languageId":"text","version":1,"text":"0\n1\n"}}`, dir))
			send(`"id":2,"method":"emend/task","params":{"prompt":"go"}`)
			c.after("Halfway")
		}},
		"ACP": {acp.Serve, func(c *client, dir string) {
			send := func(fields string) { fmt.Fprintf(c, "{\"jsonrpc\":\"2.0\",%s}\n", fields) }
			send(`"id":1,"method":"initialize","params":{"protocolVersion":1}`)
			c.after("agentCapabilities")
			send(fmt.Sprintf(`"id":2,"method":"session/new","params":{"cwd":%q,"mcpServers":[]}`, dir))
			c.after(`"sessionId":"`)
			id, _ := c.output.ReadString('"')
			send(`"id":3,"method":"session/prompt","params":{"sessionId":"` + id + `,"prompt":[{"type":"text","text":"go"}]}`)
			c.after("Halfway")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			p, options := halfway(t)
			in, input := pipe(t)
			output, out := pipe(t)
			life, leave := context.WithCancel(t.Context())
			defer leave()
			go func() {
				defer out.Close()
				fmt.Fprintln(out, front.serve(life, in, out, options))
			}()
			c := &client{input, bufio.NewReader(output), t}
			front.start(c, p.Dir)
			leave()
			_, _ = io.Copy(io.Discard, output) // until it has returned
		})
	}
}

// halfway gives this process a project whose turn edits, starts a command in the background, and then never ends.
func halfway(t *testing.T) (*harness.Project, server.Options) {
	testenv.Tool(t, "bwrap")
	p := harness.New(t, files{"a": "1\n"})
	for _, variable := range p.Env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	script := p.Script(harness.Edit("a", "1", "2"), harness.Call("run_command", harness.Args{"command": "echo up; sleep 600", "background": true}),
		harness.Step{Text: "Halfway there.\n\n", WaitFor: "never"})
	return p, server.Options{Dir: p.Dir, Settings: config.Overrides{"script": script}}
}

func runChat(ctx context.Context, o server.Options, front chat.Options) error {
	s, err := server.New(o)
	if err != nil {
		return err
	}
	defer s.Close()
	return chat.Run(ctx, s, front)
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	_ = r.SetReadDeadline(time.Now().Add(90 * time.Second)) // only ends a test that would hang
	t.Cleanup(func() { w.Close(); r.Close() })
	return r, w
}

type client struct {
	io.Writer
	output *bufio.Reader
	t      *testing.T
}

// after reads up to the end of text.
func (c *client) after(text string) {
	for seen := ""; !strings.HasSuffix(seen, text); {
		more, err := c.output.ReadString(text[len(text)-1])
		if seen += more; err != nil {
			c.t.Fatalf("no %q in %q: %v", text, seen, err)
		}
	}
}
