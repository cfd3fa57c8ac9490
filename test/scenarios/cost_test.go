package scenarios_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"emend/agent/event"
	"emend/test/fakeprovider"
	"emend/test/harness"
	"emend/test/testenv"
)

// prompt is the bytes of a request's tools, system prompt and messages, without the cache's marks, which move.
func prompt(t *testing.T, r fakeprovider.Request) string {
	var body map[string]json.RawMessage
	if err := json.Unmarshal(r.Body, &body); err != nil {
		t.Fatal(err)
	}
	var all []byte
	for _, field := range []string{"prompt_cache_key", "tools", "system", "instructions", "systemInstruction", "messages", "input", "contents"} {
		all = append(all, body[field]...)
	}
	const mark = `"cache_control":{"type":"ephemeral"}`
	return strings.NewReplacer(","+mark, "", mark+",", "").Replace(strings.TrimSuffix(string(all), "]"))
}

func onlyGrows(t *testing.T, requests []fakeprovider.Request) {
	t.Helper()
	for i := 1; i < len(requests); i++ {
		if before, after := prompt(t, requests[i-1]), prompt(t, requests[i]); !strings.HasPrefix(after, before) {
			t.Fatalf("request %d does not start with the one before:\n%s\n%s", i, before, after)
		}
	}
}

func TestSwitchingModesKeepsTheCacheAndSignedThinking(t *testing.T) {
	for _, provider := range []string{"gemini", "anthropic", "openai"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, files{"a.txt": "one\n", ".claude/agents/fixer.md": "---\ndescription: Fixes\ntools: Edit\n---"})
			edit := func(old, replacement string) fakeprovider.Reply {
				return calling("edit_file", harness.Args{"path": "a.txt", "old": old, "new": replacement})
			}
			replies := []fakeprovider.Reply{edit("one", "0"), saying("The plan."), edit("one", "1"), saying("Done."), edit("1", "2"), saying("Another."), saying("Yes.")}
			for i := range replies {
				replies[i].Thinking = "Hm."
			}
			fake := hosted(p, provider, replies...)
			p.Pipe("/mode plan\nplan it\n/mode act\ndo it\n", "--interactive").Want(0, "Done.")
			p.Write(files{"new.txt": "A file that the overview lacks.\n"})
			p.Run("run", "--continue", "--mode", "plan", "plan more").Want(0, "Another.")
			p.Run("run", "--continue", "sure?").Want(0, "cached)")

			events, requests := p.Events(), fake.Requests()
			same(t, "outcomes", outcomes(events), "denied ok denied")
			p.Run("diff").Want(0, "+1")
			onlyGrows(t, requests)
			holds(t, "the first message", requests[0].Last().Text, "Plan mode is on", "answer with a plan")
			holds(t, "the switch", requests[2].Last().Text, "Plan mode is off")
			holds(t, "the switch back", requests[4].Last().Text, "Plan mode is on")
			same(t, "a turn in the same mode", requests[6].Last().Text, "sure?")
			signed := 0
			for _, m := range requests[6].Messages {
				signed += m.Signed
			}
			same(t, "signatures", signed, 6)
			answers := harness.Of(events, event.Message)
			for i, e := range answers[1:] {
				if before := answers[i].Usage.Input; e.Usage.CacheRead < before*9/10 {
					t.Errorf("step %d read %d tokens from the cache, after a request of %d", i+2, e.Usage.CacheRead, before)
				}
			}
		})
	}
}

func TestABudgetRefusesAModelWithNoPrice(t *testing.T) {
	t.Parallel()
	p := harness.New(t, files{".claude/agents/new.md": "---\nmodel: claude-next\n---\nThink."})
	fake := hosted(p, "anthropic")
	p.Setenv("EMEND_MAX_COST=1")
	p.Run("run", "--model", "claude-next", "go").Want(1, "--max-cost", "anthropic/claude-next is unknown", "prices")
	p.Run("run", "--guard-model", "claude-next", "go").Want(1, "the guard's model", "anthropic/claude-next is unknown")
	local := []string{"run", "--provider", "compatible", "--base-url", fake.BaseURL("compatible"), "--model", "qwen3:8b", "go"}
	const free = `{"compatible/qwen3:8b":{"input":0,"output":0}}`
	p.Run(local...).Want(1, free)
	same(t, "calls", len(fake.Requests())+len(fake.SideRequests()), 0)

	fake.Add(calling("delegate", harness.Args{"agent": "new", "task": "think"}), saying("Thought."), saying("Done."), saying("Free."))
	p.Run("run", "--guard", "local", "--guard-model", "claude-next", "go").Want(0, "not on claude-next", "is unknown")
	same(t, "the subagent's model", fake.Requests()[1].Model, "claude-sonnet-5-5")
	p.Run("config", "set", "prices", free).Want(0)
	same(t, "the cost", fmt.Sprint(*harness.JSON[result](p.Run(append(local, "--json")...).Want(0)).Cost), "0")
}

func TestPlanModeOutlastsASummary(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	fake := hosted(p, "anthropic")
	p.Setenv("EMEND_MODE=plan")
	talk(p, fake, 3)
	fake.Add(saying("More."), saying("Done."))
	p.Pipe("/compact\ngo on\n/mode act\ndo it\n", "--interactive", "--continue", "--guard", "local").Want(0, "Compacted", "Done.")
	same(t, "reminders after the summary", strings.Count(conversation(fake.Requests()[6]), "Plan mode is on"), 1)
	holds(t, "the switch", fake.Requests()[7].Last().Text, "Plan mode is off")
}

func TestMCPToolsStayOnOfferAndAreRefusedInPlanMode(t *testing.T) {
	server := filepath.Join(harness.Checkout(), "test/node/node_modules/@modelcontextprotocol/server-everything/dist/index.js")
	if _, err := os.Stat(server); err != nil {
		testenv.Missing(t, "the reference MCP server is not installed")
	}
	needSandbox(t)
	// Not in parallel: a turn waits only a few seconds for a server to start.
	p := harness.New(t, files{"a.txt": "one\n", ".mcp.json": asJSON(harness.Args{"mcpServers": harness.Args{
		"everything": harness.Args{"command": testenv.Tool(t, "node"), "args": []string{server}},
	}})})
	fake := hosted(p, "anthropic", saying("No server."))
	p.Run("run", "--mode", "plan", "--no-input=false", "plan it").Want(0)
	same(t, "questions in plan mode", len(harness.Of(p.Events(), event.ApprovalRequested)), 0)

	p.Run("mcp", "allow", "everything", "--yes").Want(0)
	echo := calling("mcp__everything__echo", harness.Args{"message": "hi"})
	fake.Add(echo, saying("The plan."), echo, saying("Done."))
	p.Run("run", "--mode", "plan", "--allow", "mcp__everything__*", "plan it").Want(0)
	p.Run("run", "--continue", "--mode", "act", "--allow", "mcp__everything__*", "do it").Want(0)
	same(t, "outcomes", outcomes(p.Events()), "denied ok")
	onlyGrows(t, fake.Requests()[1:])
}

func TestCompactionKeepsRequestsBelowAHigherPrice(t *testing.T) {
	const tiered = `EMEND_PRICES={"gpt-6.2-sol": {"input": 2, "output": 10, "above": 20000, "long": {"input": %v, "output": 10}}}`
	for name, c := range map[string]struct {
		settings []string
		task     string
		cheap    bool
	}{
		"it doubles":               {[]string{fmt.Sprintf(tiered, 4)}, "", true},
		"it hardly rises":          {[]string{fmt.Sprintf(tiered, 2.2)}, "", false},
		"the user set a window":    {[]string{fmt.Sprintf(tiered, 4), "EMEND_CONTEXT_WINDOW=900000"}, "", false},
		"the request is too large": {[]string{fmt.Sprintf(tiered, 4)}, strings.Repeat("Mind this. ", 6000), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, bigFiles(12, 2000))
			fake := hosted(p, "openai", readEach(12)...)
			p.Setenv(c.settings...)
			p.Run("run", "--guard", "local", "read them all. "+c.task).Want(0, "All read.")
			largest := 0
			for _, e := range harness.Of(p.Events(), event.Message) {
				largest = max(largest, e.Usage.Input)
			}
			same(t, "every request is cheap", largest <= 20000, c.cheap)
			same(t, "compacted", len(harness.Of(p.Events(), event.Compacted)) > 0, c.cheap)
			same(t, "summaries", len(fake.SideRequests()), 0)
		})
	}
}

func TestAPriceNeverStopsATurn(t *testing.T) {
	t.Parallel()
	p := harness.New(t, bigFiles(12, 7000)) // each step fills what the last one freed
	hosted(p, "openai", readEach(12)...)
	p.Setenv(`EMEND_PRICES={"gpt-6.2-sol": {"input": 2, "output": 10, "above": 20000, "long": {"input": 4, "output": 15}}}`)
	p.Run("run", "--guard", "local", "read them all").Want(0, "All read.")
	same(t, "compactions", len(harness.Of(p.Events(), event.Compacted)), 5)
}

func TestAWindowComesFromTheServiceOnlyWhenTheCatalogueLacksIt(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	fake := fakeprovider.New(t)
	fake.SetModels(fakeprovider.Model{ID: "other", Window: 1000}, fakeprovider.Model{ID: "next", Window: 64000})
	var lists atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			lists.Add(1)
		}
		fake.ServeHTTP(w, r)
	}))
	defer service.Close()
	p.Setenv("ANTHROPIC_API_KEY="+fakeprovider.Key, "GEMINI_API_KEY="+fakeprovider.Key)
	window := func(provider, model string) string {
		fake.Add(saying("One."), saying("Two."))
		p.Pipe("one\ntwo\n", "--interactive", "--provider", provider, "--base-url", service.URL, "--model", model).Want(0, "Two.")
		return fmt.Sprint(harness.Of(p.Events(), event.TurnStarted)[1].Setup.Window, lists.Swap(0))
	}
	for _, provider := range []string{"anthropic", "gemini", "compatible"} {
		same(t, provider+"'s window, and lists", window(provider, "next"), "64000 1")
	}
	same(t, "an unlisted model", window("anthropic", "unlisted"), "200000 1")
	same(t, "a known model", window("anthropic", "claude-opus-5"), "1000000 0")
	p.Setenv("EMEND_CONTEXT_WINDOW=50000")
	same(t, "the user's figure", window("gemini", "next"), "50000 0")
	same(t, "the user's figure, where the list has the limit on a reply", window("anthropic", "next"), "50000 1")
}

func TestAClaudeOutsideTheCatalogueGetsItsListedLimitOnAReply(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	fake := hosted(p, "anthropic")
	fake.SetModels(fakeprovider.Model{ID: "claude-small", Window: 200000, MaxOutput: 8192}, fakeprovider.Model{ID: "claude-next", Window: 1000000, MaxOutput: 256000})
	for id, most := range map[string]int{"claude-small": 8192, "claude-next": 256000, "claude-unlisted": 32000} {
		fake.Add(saying("Done."))
		p.Run("run", "--model", id, "talk").Want(0, "Done.")
		requests := fake.Requests()
		holds(t, id+"'s request", string(requests[len(requests)-1].Body), fmt.Sprintf(`"max_tokens":%d,`, most))
	}
}
