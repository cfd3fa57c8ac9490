package chat_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"emend/test/fakeprovider"
	"emend/test/harness"
	"emend/test/testenv"
)

func TestTheModelPickerAsksTheService(t *testing.T) {
	t.Parallel()
	fake := fakeprovider.New(t, fakeprovider.Reply{Text: "Hello."})
	fake.SetModels(fakeprovider.Model{ID: "small", Window: 16000}, fakeprovider.Model{ID: "large", Window: 64000})
	p := harness.New(t, nil)
	transcript(p, []string{"--provider", "compatible", "--base-url", fake.URL}, "/model large").Want(0, "uses compatible/large")
	if saved := p.Run("config", "get", "provider").Want(0).Stdout; saved != "\n" {
		t.Errorf("%s was saved, without the address that only a flag gave", saved)
	}
	p.Run("setup", "compatible", "--base-url", fake.URL, "--model", "small").Want(0)
	r := transcript(p, []string{"--guard", "local"}, "/model", "large", "/status", "hello").Want(0)
	inOrder(t, r.Stdout, "[1] small (compatible, 16.0k tokens, in use)", "[2] large", "uses compatible/large", "of 64.0k tokens", "Hello.")
	if got := fake.Requests()[0].Model; got != "large" {
		t.Errorf("the request was for %s", got)
	}
	p.Setenv("OPENAI_API_KEY=made-up-key-for-a-closed-port")
	inOrder(t, transcript(p, []string{"--provider", "openai"}, "/model").Want(0).Stdout, "may be out of date", "gpt-6-luna")
}

func TestAModelMayBeNamedWithItsProvider(t *testing.T) {
	t.Parallel()
	hello := fakeprovider.Reply{Text: "Hello."}
	hosted, local := fakeprovider.New(t, hello, hello), fakeprovider.New(t, hello, hello)
	local.SetModels(fakeprovider.Model{ID: "qwen3:8b", Window: 64000}, fakeprovider.Model{ID: "small"})
	p := harness.New(t, nil)
	p.Setenv(append(hosted.Env("anthropic"), hosted.Env("openai")...)...)
	p.Run("config", "set", "compatible.baseUrl", local.URL).Want(0)
	r := transcript(p, []string{"--guard", "local"}, "/model openai:gpt-next", "one", "/model compatible:qwen3:8b", "/status", "two",
		"/model qwen3:4b", "three", "/model claude:claude-opus-5", "four").Want(0)
	inOrder(t, r.Stdout, "uses openai/gpt-next", "uses compatible/qwen3:8b", "of 64.0k tokens", "uses compatible/qwen3:4b", "uses anthropic/claude-opus-5")
	var asked []string
	for _, request := range append(hosted.Requests(), local.Requests()...) {
		asked = append(asked, request.Provider+" "+request.Model)
	}
	if got := strings.Join(asked, ", "); got != "openai gpt-next, anthropic claude-opus-5, compatible qwen3:8b, compatible qwen3:4b" {
		t.Errorf("the requests were for %s", got)
	}
}

// mcpServer has no tools, and adds its process id to the file that is its argument.
const mcpServer = `echo $$ >> "$1"
while read -r line; do
	id=$(printf %s "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) reply='"result":{"protocolVersion":"2024-11-05","capabilities":{},"serverInfo":{"name":"s","version":"1"}}' ;;
	*) reply='"error":{"code":-32601,"message":"no such method"}' ;;
	esac
	if [ -n "$id" ]; then echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$reply}"; fi
done
`

func TestAnMCPServerLastsOnlyAsLongAsItIsAllowed(t *testing.T) {
	t.Parallel()
	ids := t.TempDir()
	p := harness.New(t, map[string]string{
		"server.sh": mcpServer,
		".mcp.json": fmt.Sprintf(`{"mcpServers": {"theirs": {"command": "sh", "args": ["server.sh", %q]}}}`, filepath.Join(ids, "theirs")),
	})
	p.Run("mcp", "add", "mine", "--", "sh", "server.sh", filepath.Join(ids, "mine")).Want(0)
	expect := func(name string, starts int, running bool) {
		t.Helper()
		testenv.Wait(t, fmt.Sprintf("%s to have started %d times, and be running: %v", name, starts, running), func() bool {
			data, _ := os.ReadFile(filepath.Join(ids, name))
			started := strings.Fields(string(data))
			if len(started) != starts {
				return false
			}
			id, _ := strconv.Atoi(started[starts-1])
			process, err := os.FindProcess(id)
			return running == (err == nil && process.Signal(syscall.Signal(0)) == nil)
		})
	}
	cmd := p.Command(append([]string{"--interactive"}, scripted(p, "First.", "Second.", "Third.")...)...)
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	chat := p.Start(cmd)

	fmt.Fprint(input, "one\ny\n")
	chat.Await("First.")
	expect("theirs", 1, false)
	expect("mine", 1, true)

	fmt.Fprint(input, "two\na\n")
	chat.Await("Second.")
	expect("theirs", 2, true)
	expect("mine", 1, true)

	p.Run("mcp", "remove", "mine").Want(0)
	fmt.Fprint(input, "three\n")
	chat.Await("Third.")
	expect("mine", 1, false)
	expect("theirs", 2, true)

	input.Close()
	if r := chat.Wait().Want(0); strings.Count(r.Stderr, "Start it, outside the sandbox?") != 2 || strings.Contains(r.Stderr, "did not start") {
		t.Errorf("the status was\n%s", r.Stderr)
	}
	expect("theirs", 2, false)
}
