package scenarios_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"emend/agent/event"
	"emend/test/harness"
	"emend/test/testenv"
)

// paused has an attempt wait before its answer, until goOn is called.
func paused(p *harness.Project, own steps) steps {
	own[len(own)-1].WaitFor = filepath.Join(p.Home, "go")
	return own
}

func goOn(p *harness.Project) { testenv.Write(p.T, p.Home, files{"go": ""}) }

// awaitInAttempts waits for n events of a type, in the output of a race with --json.
func awaitInAttempts(t *testing.T, turn *harness.Process, kind string, n int) {
	t.Helper()
	testenv.Wait(t, kind, func() bool { return strings.Count(turn.Output(), `"type":"`+kind+`","attempt"`) >= n })
}

func TestAChangeThatTheUserTypesOverInARaceIsNotLost(t *testing.T) {
	p := racing(t)
	turn := p.Start(p.Command(raceLine(p.Script(harness.Race(paused(p, mend("price * count")), paused(p, mend("count * price")))...), 2, "--json")...))
	awaitInAttempts(t, turn, event.ToolResult, 2)
	p.Write(files{"shop.py": strings.Replace(p.Read("shop.py"), "price + count", "price + count + 0", 1)})
	goOn(p)
	turn.Wait().Want(4, "This is not done")
	p.Run("attempts").Want(0, "clashes with your change to shop.py")
	p.Run("attempts", "diff", "2").Want(0, "# +    return count * price")
	p.Run("attempts", "take", "2").Want(1, "clashes with yours")
}

func TestAMessageReachesAnAttemptThatHasEnded(t *testing.T) {
	p := racing(t)
	const also = "mend the postage too"
	early := append(mend("price * count"), harness.Edit("shop.py", "weight - 1", "weight + 1").After(also), harness.Step{Text: "Both."})
	late := append(paused(p, steps{{Text: "It is fine."}}), done(also))
	turn := p.Start(p.Command(raceLine(p.Script(harness.Race(early, late)...), 2, "--json")...))
	awaitInAttempts(t, turn, event.Verdict, 1)
	p.Run("steer", also).Want(0)
	goOn(p)
	turn.Wait().Want(0, `"answer":"Both."`)
	p.Run("diff").Want(0, "price * count", "weight + 1", "Verification passed")
}

func TestNoRaceStartsBeforeTriageHasLetIt(t *testing.T) {
	p := racing(t)
	route := func(to string, block bool, all ...any) string {
		return p.ScriptWithSide([]any{fmt.Sprintf(`{"route": %q, "block": %t, "reason": "so"}`, to, block)}, all...)
	}
	lacks(t, "a refusal", p.Run(raceLine(route("code", true), 2)...).Want(1, "refused").Stderr, "attempt")
	lacks(t, "research", p.Run(raceLine(route("research", false, "A brief."), 2)...).Want(0, "A brief.").Stderr, "attempt")
	p.Run("attempts").Want(1, "no race")

	informed := steps{harness.Edit("shop.py", "price + count", "price * count").After("A brief."), {Text: "Done."}}
	p.Run(raceLine(route("research_and_code", false, append([]any{"A brief."}, harness.Race(informed, steps{{Text: "No."}})...)...), 2)...).Want(0, "Attempt 1 of 2 wins")
	same(t, "the events of one race", len(harness.Of(p.Events(), event.Raced)), 2)
}

func TestAWinnerThatTheUserRefusesIsNotTaken(t *testing.T) {
	p := racing(t)
	turn := p.Start(p.Command(raceLine(p.Script(harness.ShopRace()...), 2, "--edits", "ask", "--no-input=false")...))
	turn.Await("Accept this edit?")
	testenv.Wait(t, "the refusal", func() bool { return p.Run("deny").Code == 0 })
	lacks(t, "the output", turn.Wait().Want(0, "the draft is as it was").Stderr, "Changed:", "Verifying")
	same(t, "the one taken", lastRace(p).Taken, 0)
	p.Run("attempts", "take", "1").Want(0)
	p.Run("diff").Want(0, "price * count", "Verification passed")
}

func TestAttemptsTakeTurnsWhereTheyShareTheMachine(t *testing.T) {
	p := racing(t)
	alone := fmt.Sprintf(`mkdir %[1]q && sleep 1 && rmdir %[1]q`, filepath.Join(p.Home, "port"))
	p.Setenv("EMEND_VERIFY_REPAIRS=0")
	alike := harness.Race(mend("price * count"), mend("price * count"), mend("price * count"))
	p.Run(raceLine(p.Script(alike...), 3, "--sandbox", "none", "--dangerously-allow-all", "--no-verify", "--check", alone)...).Want(0, "wins")
	for _, e := range lastRace(p).Entries {
		same(t, "a verdict", e.Verdict, "passed")
	}
}

func TestOnlyTheWinnerIsRememberedAndTheRecordsNameTheRace(t *testing.T) {
	p := racing(t)
	remember := func(fact string) harness.Step { return harness.Call("save_memory", harness.Args{"text": fact}) }
	script := p.Script(harness.Race(steps{remember("likes tabs"), {Text: "It is fine."}}, mend("price * count", remember("prefers tabs")))...)
	p.Run(raceLine(script, 2, "--edits", "apply")...).Want(0, "Attempt 2 of 2 wins")
	lacks(t, "the memory", p.Run("memory").Want(0, "prefers tabs").Stdout, "likes")
	p.Run("report").Want(0, "Attempt 2 of 2 wins", "1, script: changed nothing", "accepted ")
	p.Run("evaluations").Want(0, "a race of script")
}

func TestALosersSubagentLeavesNothingInMemory(t *testing.T) {
	p := racing(t)
	const task = "note it"
	delegating := steps{harness.Delegate("worker", task), harness.Call("save_memory", harness.Args{"text": "likes tabs"}).In(task), harness.Step{Text: "Tried."}.In(task), {Text: "It is fine.", Expect: "Tried."}}
	winning := mend("price * count", harness.Call("save_memory", harness.Args{"text": "prefers tabs"}))
	p.Run(raceLine(p.Script(harness.Race(delegating, winning)...), 2, "--edits", "apply")...).Want(0, "Attempt 2 of 2 wins")
	same(t, "the loser's error", lastRace(p).Entries[0].Error, "")
	lacks(t, "the memory", p.Run("memory").Want(0, "prefers tabs").Stdout, "likes")
}

func TestARaceInWhichEveryEditFailsSaysSo(t *testing.T) {
	p := racing(t)
	missing := steps{harness.Edit("shop.py", "no such text", "x"), {Text: "Fixed."}}
	p.Run(raceLine(p.Script(harness.Race(missing, missing)...), 2, "--edits", "verified")...).Want(2, "every edit that the model tried failed")
}

func TestASubagentWorksOnItsAttemptsDraft(t *testing.T) {
	p := racing(t)
	const task = "mend it"
	delegating := steps{harness.Delegate("worker", task), harness.Edit("shop.py", "price + count", "price * count").In(task), harness.Step{Text: "Did."}.In(task), done("Did.")}
	p.Run(raceLine(p.Script(harness.Race(steps{{Text: "It is fine."}}, delegating)...), 2)...).Want(0, "Attempt 2 of 2 wins")
	p.Run("diff").Want(0, "price * count", "Verification passed")
}
