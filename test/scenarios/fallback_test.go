package scenarios_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"emend/agent/event"
	"emend/test/fakeprovider"
	"emend/test/harness"
)

func models(requests []fakeprovider.Request) string {
	var names []string
	for _, r := range requests {
		names = append(names, strings.TrimSpace(r.Model+" "+r.Reasoning))
	}
	return strings.Join(names, ", ")
}

// standby is a service of another provider than the one in use.
func standby(p *harness.Project, replies ...fakeprovider.Reply) *fakeprovider.Server {
	fake := fakeprovider.New(p.T, replies...)
	p.Setenv(fake.Env("openai")...)
	return fake
}

func TestTheFallbackModelTakesOverForOneTurn(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": "its text\n"})
	look := calling("read_file", harness.Args{"path": "a.txt"})
	look.Thinking = "I should look."
	main := hosted(p, "anthropic", look, outage, saying("Back."))
	other := standby(p, calling("delegate", harness.Args{"task": "look"}), saying("Seen."), fakeprovider.Reply{Text: "Done.", Usage: &fakeprovider.Usage{Input: 1000}})
	p.Run("config", "set", "fallbackModel", "openai:gpt-6-luna").Want(0)
	p.Run("config", "set", "prices", `{"gpt-6-luna": {"input": 1000, "output": 0}}`).Want(0)

	r := p.Run("run", "--reasoning", "high", "look").Want(0, "Done.", "answered 503: Overloaded. The fallback model openai:gpt-6-luna takes over")
	same(t, "the notices", strings.Count(r.Stderr, "takes over"), 1)
	same(t, "its requests, a subagent's too", models(other.Requests()), "gpt-6-luna, gpt-6-luna, gpt-6-luna")
	first := other.Requests()[0]
	holds(t, "its history", conversation(first), "its text")
	same(t, "the other's signatures", first.Messages[1].Signed, 0)
	same(t, "its own way to edit", slices.Contains(first.Tools, "apply_patch"), true)
	replies := harness.Of(p.Events(), event.Message)
	same(t, "its price", *replies[len(replies)-1].Cost, 1)
	same(t, "the end", ended(p).Fallback, "openai:gpt-6-luna")
	p.Run("report").Want(0, "fallback  openai:gpt-6-luna")

	p.Run("run", "--continue", "more").Want(0, "Back.")
	same(t, "the next turn", models(main.Requests()[2:]), "claude-sonnet-5-5 high")
}

func TestTheFallbackModelStandsInForAStrictGuard(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	fake := hosted(p, "anthropic", outage, saying("Done."))
	fake.AddSide(outage)
	p.Run("run", "--guard", "strict", "--reasoning", "high", "--fallback-model", "claude-opus-5-5", "talk").Want(0, "Done.")
	same(t, "the steps", models(fake.Requests()), "claude-sonnet-5-5 high, claude-opus-5-5 high")
	sides := fake.SideRequests()
	same(t, "the output check", sides[len(sides)-1].Model, "claude-opus-5-5")
}

func TestTheHistoryIsFittedToTheFallbacksWindow(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": strings.Repeat("a line of some length\n", 1200), "b.txt": "b\n"})
	hosted(p, "anthropic", calling("read_file", harness.Args{"path": "a.txt"}), calling("read_file", harness.Args{"path": "b.txt"}), outage)
	local := fakeprovider.New(t, saying("Done."))
	local.SetWindow(8000)
	p.Run("config", "set", "compatible.baseUrl", local.URL).Want(0)
	p.Run("config", "set", "compatible.contextWindow", "8000").Want(0)
	p.Run("run", "--fallback-model", "compatible:qwen3:8b", "look").Want(0, "Done.", "Compacted")
	same(t, "the requests", models(local.Requests()), "qwen3:8b")
}

func TestWhenTheFallbackModelDoesNotTakeOver(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	fake := hosted(p, "anthropic")
	for _, c := range []struct {
		flags, says string
		replies     []fakeprovider.Reply
	}{
		{"claude-opus-5-5", "add credit", []fakeprovider.Reply{{Status: 402}}},
		{"claude-sonnet-5-5", "a wait of 1h", []fakeprovider.Reply{outage}},
		{"openai:gpt-6-luna", "cannot take over: there is no API key for openai", []fakeprovider.Reply{outage}},
		{"claude-opus-5-5", "takes over", []fakeprovider.Reply{outage, outage}},
	} {
		before := len(fake.Requests())
		fake.Add(c.replies...)
		p.Run(strings.Fields("run talk --fallback-model "+c.flags)...).Want(1, c.says, "emend retry")
		same(t, fmt.Sprint("the requests with ", c.flags), len(fake.Requests())-before, len(c.replies))
	}
	holds(t, "the doctor", p.Run("doctor", "--fallback-model", "openai:gpt-6-luna").Stdout, "openai:gpt-6-luna cannot take over")

	p.Write(map[string]string{".emend/config.json": `{"fallbackModel": "openai:gpt-6-luna"}`})
	p.Run("run", "talk").Want(1, ".emend/config.json", "fallbackModel")
}

func TestABudgetRefusesAFallbackWithNoPriceAtTheStart(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	fake := hosted(p, "anthropic", saying("Done."))
	p.Run("run", "--max-cost", "1", "--fallback-model", "claude-unpriced", "talk").Want(1, "the fallback model", "anthropic/claude-unpriced is unknown")
	p.Run("run", "--max-cost", "1", "--fallback-model", "compatible:qwen3:8b", "talk").Want(1, "compatible/qwen3:8b is unknown")
	same(t, "the calls", len(fake.Requests())+len(fake.SideRequests()), 0)
	p.Run("run", "--max-cost", "1", "--fallback-model", "openai:haiku", "talk").Want(0, "Done.")
}

func TestAnUnusableReplyIsPaidForThoughNoneFollows(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	hosted(p, "gemini", fakeprovider.Reply{Finish: "MALFORMED_FUNCTION_CALL", Usage: &fakeprovider.Usage{Input: 1000, Output: 10}}, fakeprovider.Reply{Status: 402})
	p.Run("run", "--guard", "local", "talk").Want(1)
	same(t, "the tokens in", ended(p).Usage.Input, 1000)
	same(t, "the tokens out", ended(p).Usage.Output, 10)
}
