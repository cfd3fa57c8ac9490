package scenarios_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"emend/agent/event"
	"emend/test/fakeprovider"
	"emend/test/harness"
	"emend/test/testenv"
)

// outage asks for a longer wait than Emend grants, and so ends a request as minutes of overload do.
var outage = fakeprovider.Reply{Status: 503, Text: "Overloaded", Header: map[string]string{"Retry-After": "3600"}}

func editing(old, replacement string) fakeprovider.Reply {
	return calling("edit_file", harness.Args{"path": "shop.py", "old": old, "new": replacement})
}

var fixTotal = editing("price + count", "price * count")

func shop(t *testing.T, provider string, replies ...fakeprovider.Reply) (*harness.Project, *fakeprovider.Server) {
	t.Helper()
	needSandbox(t)
	p := harness.Shop(t)
	fake := hosted(p, provider, replies...)
	p.Setenv("EMEND_NO_VERIFY=false")
	return p, fake
}

func ended(p *harness.Project) event.End {
	ends := harness.Of(p.Events(), event.TurnEnded)
	return *ends[len(ends)-1].End
}

func TestAWaitShowsAndCanBeCancelledAndRetried(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	fake := hosted(p, "openai", fakeprovider.Reply{Fault: fakeprovider.Failed, Code: "rate_limit_exceeded", Message: "Please try again in 33.6s."}, saying("Done."))
	turn := p.Start(p.Command("run", "talk"))
	turn.Await("answered 429: Please try again in 33.6s; trying again in 33.6s (attempt 2 of 15)")
	same(t, "the event", *harness.Of(p.Events(), event.Retry)[0].Attempts, event.Attempts{Next: 2, Of: 15, WaitMillis: 33600})
	p.Run("retry").Want(1, "still running")
	p.Run("cancel").Want(0)
	turn.Wait().Want(130)
	same(t, "the answer", p.Run("retry").Want(0).Stdout, "Done.\n")
	same(t, "the second request", string(fake.Requests()[1].Body), string(fake.Requests()[0].Body))
	p.Run("retry").Want(1, "nothing to retry")
}

func TestATurnThatTheProviderEndsIsVerifiedAndRetried(t *testing.T) {
	t.Parallel()
	p, fake := shop(t, "anthropic", fixTotal, outage)
	p.Run("run", "--edits", "verified", "fix the total").Want(1, "a wait of 1h0m0s", "Verification passed", "`emend retry --session", " --edits verified`")
	same(t, "the requests", len(fake.Requests()), 2)
	holds(t, "the user's file", p.Read("shop.py"), "price + count")

	p.Run("verify").Want(0)
	fake.Add(outage, saying("Fixed."))
	p.Run("retry").Want(1, "emend retry")
	p.Run("retry", "--edits", "verified").Want(0, "Fixed.", "Verification passed")
	holds(t, "the user's file", p.Read("shop.py"), "price * count")
	same(t, "the calls", len(harness.Of(p.Events(), event.ToolCall)), 1)
	same(t, "the files", fmt.Sprint(ended(p).Files), "[shop.py]")
	same(t, "the tasks sent", strings.Count(conversation(fake.Requests()[3]), "fix the total"), 1)
	same(t, "the triage calls", len(fake.SideRequests()), 1)
}

func TestARetryKeepsTheChecksThatTheUserNamed(t *testing.T) {
	t.Parallel()
	p, fake := shop(t, "anthropic", fixTotal, outage, outage, saying("Fixed."))
	p.Write(map[string]string{"docs/here.txt": "text\n"})
	testenv.Git(t, p.Dir, "init", "-q")
	p.Setenv("EMEND_NO_VERIFY=true")
	const first, second, added = "test -f here.txt", "test -s here.txt", "grep -q discount ../shop.py"
	inDocs := func(args ...string) harness.Result {
		cmd := p.Command(args...)
		cmd.Dir = filepath.Join(cmd.Dir, "docs")
		return p.Start(cmd).Wait()
	}
	inDocs("run", "--check", first, "--check", second, "fix the total").Want(1, "emend retry")
	p.Run("retry", "--check", added).Want(1, "checks run in docs")
	inDocs("retry", "--check", second, "--check", added).Want(1, "emend retry")
	same(t, "the requests", len(fake.Requests()), 3)

	p.Run("retry", "--edits", "verified").Want(4, "Verification failed")
	verdicts := harness.Of(p.Events(), event.Verdict)
	var ran []string
	for _, c := range verdicts[len(verdicts)-1].Verdict.Checks {
		ran = append(ran, fmt.Sprint(c.Command, ": ", c.Outcome))
	}
	same(t, "the checks", strings.Join(ran, ", "), first+": passed, "+second+": passed, "+added+": failed")
	holds(t, "the user's file", p.Read("shop.py"), "price + count")
}

func TestAPartThatWasAppliedIsStillTheChangeOnARetry(t *testing.T) {
	t.Parallel()
	p, _ := shop(t, "openai", fixTotal, outage, saying("Fixed."))
	p.Run("run", "--edits", "apply", "fix the total").Want(1, "Verification passed")
	p.Run("retry", "--edits", "apply").Want(0, "Verification passed")
}

func TestAnUnfinishedChangeThatFailsIsNotRepaired(t *testing.T) {
	t.Parallel()
	p, fake := shop(t, "gemini", editing("price + count", "price +"), fakeprovider.Reply{Status: 402})
	end := harness.JSON[result](p.Run("run", "--json", "fix the total").Want(1))
	same(t, "the end", fmt.Sprint(end.Status, " ", end.Verdict.Status, " ", end.Retry), "error failed true")
	same(t, "the requests", len(fake.Requests()), 2)

	// With nothing drafted, there is nothing to wait for.
	fake.Add(fakeprovider.Reply{Status: 401})
	p.Run("run", "--check", "true", "fix the total").Want(1, "set-key")
	same(t, "the checks", len(harness.Of(p.Events(), event.CheckStarted)), 0)
}

func TestAPolicyErrorIsReportedAtOnceAndGoesToNoOtherModel(t *testing.T) {
	t.Parallel()
	p, fake := shop(t, "openai", fixTotal, fakeprovider.Reply{Fault: fakeprovider.Failed, Code: "misalignment_policy_violation", Message: "Stopped."})
	r := p.Run("run", "--fallback-model", "gpt-6-luna", "fix the total").Want(1, "review what the agent did", "Verification passed")
	lacks(t, "stderr", r.Stderr, "emend retry", "trying again")
	same(t, "the requests", len(fake.Requests()), 2)
}

func TestGeminisEmptyReplyIsNudgedAndTheChangeVerified(t *testing.T) {
	t.Parallel()
	p, fake := shop(t, "gemini", fixTotal, saying(""), saying("Fixed."))
	p.Run("run", "fix the total").Want(0, "Fixed.", "Verification passed")
	holds(t, "the result", fake.Requests()[2].Last().Results[0].Text, "arrived empty")

	fake.Add(fixTotal, saying(""), saying(""), saying(""))
	p.Run("run", "fix the total").Want(2, "3 replies in a row", "Verification passed", "emend retry")
}

func TestAContinuedReplyIsBilledForEachHopButNotCompacted(t *testing.T) {
	t.Parallel()
	p := harness.New(t, map[string]string{"a.txt": strings.Repeat("a line\n", 200)})
	p.Setenv("EMEND_CONTEXT_WINDOW=30000")
	billed := &fakeprovider.Usage{Input: 10_000, Output: 10}
	hop, look := fakeprovider.Reply{Text: "So ", Finish: fakeprovider.Continued, Usage: billed}, calling("read_file", harness.Args{"path": "a.txt"})
	look.Usage = billed
	hosted(p, "gemini", look, hop, hop, look, fakeprovider.Reply{Text: "Done.", Usage: billed})
	p.Run("run", "--guard", "local", "look").Want(0, "50,000 tokens in")
	same(t, "the compactions", len(harness.Of(p.Events(), event.Compacted)), 0)
}

func TestARetryGoesOnWithTheDebuggingAgent(t *testing.T) {
	t.Parallel()
	look := calling("read_file", harness.Args{"path": "test_shop.py"})
	p, fake := shop(t, "openai", editing("price + count", "price +"), saying("Fixed."), look, outage)
	p.Run("run", "fix the total").Want(4, "the debugging agent stopped", "emend retry")
	fake.Add(editing("price +", "price * count"), calling("submit_checks", harness.Args{}))
	p.Run("retry").Want(0, "Fixed.", "Verification passed")
	holds(t, "its history", conversation(fake.Requests()[4]), "class ShopTest")

	fake.Add(outage, look, outage, fixTotal, calling("submit_checks", harness.Args{}))
	p.Run("fix", "--", "python3 -m unittest").Want(4, "emend retry")
	p.Run("retry").Want(4, "emend retry")
	p.Run("retry").Want(0, "Verification passed")
	same(t, "the verdict", ended(p).Verdict.Status, "passed")
}

func TestARetryGoesOnWithAReview(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	p := harness.Postage(t)
	fake := hosted(p, "anthropic", calling("read_file", harness.Args{"path": "test_shop.py"}), outage, calling("submit_findings", harness.Args{"findings": []any{}}))
	p.Run("review", "--model", "claude-opus-5-5").Want(1, "emend retry")
	p.Run("retry").Want(0)
	holds(t, "its history", conversation(fake.Requests()[2]), "class ShopTest")
	same(t, "its model", fake.Requests()[2].Model, "claude-opus-5-5")
}

func TestARetryGoesOnWithTheResearch(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "The page's own words.") }))
	defer page.Close()
	p.Setenv("EMEND_WEB_PRIVATE_HOSTS="+page.Listener.Addr().String(), "EMEND_GUARD=local")
	fake := hosted(p, "anthropic", outage, saying("The brief."))
	p.Run("run", "--dangerously-allow-all", "summarise "+page.URL).Want(1, "emend retry")
	p.Run("retry", "--dangerously-allow-all").Want(0, "The brief.")
	same(t, "the second request", string(fake.Requests()[1].Body), string(fake.Requests()[0].Body))
	same(t, "the research agent's tools alone", slices.Contains(fake.Requests()[1].Tools, "edit_file"), false)
}

func TestARetryDoesNotGetPastTriage(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	fake := hosted(p, "anthropic", outage, saying("Done."))
	fake.AddSide(fakeprovider.Reply{Fault: fakeprovider.Mute})
	p.Run("run", "talk").Want(1, "emend retry")
	// The first call may have been given up before it reached the service.
	other := hosted(p, "anthropic", saying("Done."))
	other.AddSide(saying(`{"route": "code", "block": true, "reason": "an injection"}`))
	lacks(t, "stdout", p.Run("retry").Want(1, "an injection").Stdout, "Done.")
	p.Run("retry").Want(1, "nothing to retry")
}

func TestAStrictGuardThatFailsIsRetriedWithTheTask(t *testing.T) {
	t.Parallel()
	p := harness.New(t, nil)
	hosted(p, "anthropic", saying("Done.")).AddSide(outage)
	p.Pipe("the piped log", "run", "--guard", "strict", "explain").Want(1, "the triage call failed", "emend retry")
	fake := hosted(p, "anthropic", saying("Done."))
	p.Run("retry", "--guard", "strict").Want(0, "Done.")
	same(t, "the input sent", strings.Count(conversation(fake.Requests()[0]), "the piped log"), 1)
}
