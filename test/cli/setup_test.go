package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"emend/server"
	"emend/test/harness"
	"emend/test/testenv"
	"emend/tools/mcp"
	"emend/tools/memory"
)

func TestTrust(t *testing.T) {
	p := harness.Untrusted(t, map[string]string{"src/poem.txt": poem})
	for _, command := range []string{"map", "diff", "sessions", "log", "undo", "checkpoint"} {
		same(t, "stdout", p.Run(command).Want(3, "emend trust").Stdout, "")
	}
	p.Run("map", "--trust").Want(0, "poem.txt")
	same(t, "the list after --trust", p.Run("trust", "--list", "--json").Want(0).Stdout, "[]\n")
	p.Run("trust").Want(0)
	p.Run("trust", "--list").Want(0, p.Dir)
	p.Run("map", "--budget", "-1").Want(1)
	p.Run("map", "--budget", "2000").Want(0, "poem.txt")
	p.Run("trust", "--revoke").Want(0)
	p.Run("map").Want(3)
}

func TestConfig(t *testing.T) {
	p := harness.New(t, nil)
	get := func(args ...string) string {
		return p.Run(append([]string{"config", "get"}, args...)...).Want(0).Stdout
	}
	p.Run("config", "set", "maxSteps", "7").Want(0)
	p.Run("config", "set", "maxSteps", "none").Want(1, "none")
	p.Run("config", "set", "frob", "1").Want(1, "frob")
	same(t, "the saved value", get("maxSteps"), "7\n")
	p.Run("config", "set", "--project", "maxSteps", "8").Want(0)
	same(t, "the project's value", get("maxSteps"), "8\n")
	same(t, "another project's value", get("maxSteps", "-C", t.TempDir()), "7\n")
	same(t, "the flag's value", get("maxSteps", "--max-steps", "9"), "9\n")
	p.Run("config", "set", "maxSteps", "6").Want(0, "wins here")
	p.Run("config").Want(0, "8 (from your file for this project)")
	p.Run("config", "unset", "--project", "maxSteps").Want(0)

	testenv.Write(t, p.Home, map[string]string{"emend/config/config.json": `{"edits": "maybe"}`})
	p.Run("sessions").Want(1, "config.json", "edits")
	p.Run("config", "unset", "edits").Want(0)
	same(t, "the repaired value", get("edits"), "review\n")
}

func TestKeysAndDoctor(t *testing.T) {
	const key = "my-own-test-key-0123456789"
	p := harness.New(t, nil)
	p.Run("doctor").Want(1, "fail  keys", "Fix: ", "sandbox")
	for _, args := range [][]string{{"anthropic", key}, {key}} {
		lacks(t, p.Run(append([]string{"config", "set-key"}, args...)...).Want(1, "never an argument").Stderr, key)
	}
	p.Run("config", "set-key", "anthropic").Want(1, "no key was given")
	p.Pipe("\uFEFF"+key+"\r\n", "config", "set-key", "claude").Want(0, "encrypted file")
	lacks(t, p.Run("config").Want(0, "set (encrypted file)").Stdout+p.Run("config", "--json").Want(0).Stdout, key)
	same(t, "the provider", p.Run("config", "get", "provider").Want(0).Stdout, "anthropic\n")
	same(t, "the finding on keys", harness.JSON[[]server.Finding](p.Run("doctor", "--json"))[0].Status, "ok")
	p.Run("config", "remove-key", "anthropic").Want(0)
	p.Run("run", "hi").Want(1, "no API key")
}

func TestMCPServers(t *testing.T) {
	p := harness.New(t, map[string]string{".mcp.json": `{"mcpServers": {"theirs": {"command": "their-server"}}}`})
	p.Run("mcp", "add", "db", "--env", "URL=a=b", "--", "no-such-emend-server", "--json", "x y").Want(0)
	p.Run("mcp", "add", "docs", "--url", "http://127.0.0.1:1/mcp", "--header", "Authorization: Bearer hush").Want(0)
	saved, err := mcp.Load(filepath.Join(p.Home, "emend", "config", "mcp.json"))
	if err != nil || !slices.Equal(saved[0].Args, []string{"--json", "x y"}) || saved[0].Env["URL"] != "a=b" || saved[1].Headers["Authorization"] != "Bearer hush" {
		t.Fatalf("saved %+v, %v", saved, err)
	}
	p.Run("mcp", "add", "db", "--", "again").Want(1, "already")
	p.Run("mcp", "add", "bare").Want(1, "--url")
	p.Run("mcp", "add", "bad", "--env", "URL", "--", "x").Want(1, "NAME=VALUE")
	lacks(t, p.Run("mcp", "list").Want(0, "failed", "needs consent").Stdout, "hush")
	p.Run("mcp", "allow", "db", "--yes").Want(1, "no server named")
	p.Run("mcp", "allow", "theirs").Want(2, "--yes")
	p.Run("mcp", "list").Want(0, "needs consent")
	p.Run("mcp", "allow", "theirs", "--yes").Want(0)
	lacks(t, p.Run("mcp", "list").Want(0).Stdout, "needs consent")
	p.Write(map[string]string{".mcp.json": `{"mcpServers": {"theirs": {"command": "another-server"}}}`})
	p.Run("mcp", "list").Want(0, "needs consent")
	harness.Untrusted(t, nil).Run("mcp", "allow", "theirs", "--yes").Want(3)
	p.Run("mcp", "remove", "db").Want(0)
	p.Run("mcp", "remove", "db").Want(1, "no MCP server")
}

func TestLocalMemory(t *testing.T) {
	p := harness.Untrusted(t, nil)
	p.Run("memory", "add", "Prefer tabs").Want(0)
	fact := harness.JSON[memory.Fact](p.Run("memory", "add", "--project", "Deploy with make ship", "--json").Want(0))
	p.Run("memory", "add", secret).Want(1, "secret")
	holds(t, p.Run("memory", "search", "deploy").Want(0).Stdout, "make ship")
	same(t, "a search in another project", p.Run("memory", "search", "deploy", "-C", t.TempDir()).Want(0).Stdout, "")
	p.Run("memory", "forget", fact.ID).Want(0)
	lacks(t, p.Run("memory", "list").Want(0, "Prefer tabs").Stdout, "ship")
	p.Run("login").Want(1, "emend memory serve")
}

func TestMemoryIsSharedBetweenMachinesAndNotUsers(t *testing.T) {
	host := harness.Untrusted(t, nil)
	service := host.Start(host.Command("memory", "serve", "--listen", "127.0.0.1:0"))
	service.Await("plain HTTP")
	address := regexp.MustCompile(`http://\S+`).FindString(service.Output())
	token := func(user string) string { return host.Run("memory", "token", user).Want(0).Stdout }
	machine := func(token string) *harness.Project {
		p := harness.New(t, nil)
		p.Run("config", "set", "memoryUrl", address).Want(0)
		p.Pipe("wrong", "login").Want(1, "refused the token")
		p.Pipe(token, "login").Want(0, "Logged in as")
		return p
	}
	work := token("work")
	desk, laptop, stranger := machine(work), machine(work), machine(token("other"))
	desk.Run("memory", "add", "Prefer table-driven tests").Want(0)
	holds(t, laptop.Run("memory", "search", "table").Want(0).Stdout, "table-driven")
	laptop.Run(task(laptop, harness.Call("search_memory", harness.Args{"query": "tests"}), harness.Step{Text: "Found.", Expect: "table-driven"})...).Want(0)
	same(t, "what another user finds", stranger.Run("memory", "search", "table").Want(0).Stdout+stranger.Run("memory", "list").Want(0).Stdout, "")
	laptop.Run("logout").Want(0)
	laptop.Run("memory", "list").Want(1, "emend login")
	host.Run("memory", "token", "work", "--revoke").Want(0)
	desk.Run("memory", "list").Want(1, "refused the token")
}

func TestEveryCommandHasExamplesAndIsInTheManual(t *testing.T) {
	p := harness.Untrusted(t, nil)
	manual, err := os.ReadFile(filepath.Join(harness.Checkout(), "docs", "cli.md"))
	if err != nil {
		t.Fatal(err)
	}
	commands := regexp.MustCompile(`(?m)^\.SS emend((?: [a-z][a-z\\-]*)+)`).FindAllStringSubmatch(p.Run("man").Want(0).Stdout, -1)
	if len(commands) < 40 {
		t.Fatalf("the manual page has only %d commands", len(commands))
	}
	for _, command := range commands {
		words := strings.Fields(strings.ReplaceAll(command[1], `\`, ""))
		holds(t, string(manual), "`emend "+words[0], words[len(words)-1])
		if words[0] != "completion" {
			p.Run(append(words, "--help")...).Want(0, "Examples:")
		}
	}
	p.Run("--version").Want(0, "emend version")
}

func TestCompletion(t *testing.T) {
	p := drafted(t)
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		p.Run("completion", shell).Want(0, "emend")
	}
	p.Run("__complete", "accept", "").Want(0, hunks(p)[0].ID, "poem.txt")
	p.Run("__complete", "log", "--session", "").Want(0, sessions(p)[0].ID)
	p.Run("__complete", "run", "--edits", "").Want(0, "verified")
	p.Run("__complete", "config", "set", "sandbox", "").Want(0, "docker")
}
