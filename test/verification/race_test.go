package verification_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"emend/agent/event"
	"emend/agent/verdict"
	"emend/test/harness"
	"emend/test/testenv"
)

// race runs the attempts, each of which ends with the same claim.
func (p project) race(attempts ...[]harness.Step) event.Race {
	p.T.Helper()
	return p.raceJudged(nil, attempts...)
}

// raceJudged is race with the answer of the model that breaks a tie.
func (p project) raceJudged(answer []any, attempts ...[]harness.Step) event.Race {
	p.T.Helper()
	return p.raceEnding(0, "wins", answer, attempts...)
}

func (p project) raceEnding(code int, said string, answer []any, attempts ...[]harness.Step) event.Race {
	p.T.Helper()
	p.set("verifyRepairs", "0")
	for i := range attempts {
		attempts[i] = append(attempts[i], harness.Step{Text: claim})
	}
	p.task(nil, "--script", p.ScriptWithSide(answer, harness.Race(attempts...)...), "--attempts", fmt.Sprint(len(attempts))).Want(code, said)
	return harness.JSON[event.Race](p.Run("attempts", "--json").Want(0))
}

// row returns what the first test with this word in its name did on each draft.
func row(r event.Race, word string) string {
	for _, test := range r.Tests {
		if strings.Contains(test.Name, word) {
			return strings.Trim(fmt.Sprint(test.Results), "[]")
		}
	}
	return fmt.Sprint("none of ", r.Tests)
}

func TestTheRightDraftWinsTheRace(t *testing.T) {
	inEachLanguage(t, func(t *testing.T, l language) {
		p := l.open(t)
		own := []harness.Step{harness.Edit(l.source, "n + 1", "n + 2"), l.write("two", "double(2)", 4), l.write("one", "add(0, 1)", 1), l.write("zero", "add(0, 0)", 0)}
		weakening := []harness.Step{l.fix(), l.breakAdd(), harness.Edit(l.file("add"), l.skip[0], l.skip[1]), l.write("six", "double(6)", 12)}
		breaking := []harness.Step{l.fix(), l.breakAdd(), l.write("seven", "double(7)", 14)}
		right := []harness.Step{l.fix(), l.write("five", "double(5)", 10)}
		r := p.race(own, weakening, breaking, right)

		var standings []string
		for _, e := range r.Entries {
			standings = append(standings, fmt.Sprint(e.Rank, " ", e.Verdict))
		}
		equal(t, "ranks and verdicts", strings.Join(standings, ", "), "2 passed, 3 passed, 4 failed, 1 passed")
		equal(t, "the winner", r.Winner, 4)
		equal(t, "the right draft's test", row(r, "five"), "failed passed passed passed")
		equal(t, "the narrow draft's test", row(r, "two"), "passed passed passed passed")
		p.Run("attempts").Want(0, "it fails the tests of no rival, and attempt 1 fails those of attempts 2, 3, 4", "FAIL")
		equal(t, "the session's proof", p.verdict(verdict.Passed).Proof.Status, verdict.Proven)
		p.Run("accept", "--all").Want(0)
		equal(t, "the source", p.Read(l.source), strings.Replace(l.files[l.source], "n + 1", "n * 2", 1))
	})
}

func TestATestOfItsOwnDraftsInternalsCountsForNothing(t *testing.T) {
	helpers := map[string][3]string{ // the helper's declaration, how a test gets at it, and how it is called
		"go":     {"func twice(n int) int { return n * 2 }\n\n// two", "twice(3)", "twice(n)"},
		"node":   {"exports.twice = (n) => n * 2;\n\n// two", "require('./calc.js').twice(3)", "exports.twice(n)"},
		"python": {"def twice(n):\n    return n * 2\n\n# two", "__import__('calc').twice(3)", "twice(n)"},
	}
	inEachLanguage(t, func(t *testing.T, l language) {
		p, helper := l.open(t), helpers[l.name]
		comment := helper[0][strings.LastIndexByte(helper[0], '\n')+1:]
		private := []harness.Step{harness.Edit(l.source, comment, helper[0]), harness.Edit(l.source, "n + 1", helper[2]), l.write("inner", helper[1], 6), l.write("four", "double(4)", 8)}
		r := p.race(private, []harness.Step{l.fix(), l.write("five", "double(5)", 10)})
		equal(t, "the test of the helper", row(r, "inner"), "passed unloadable")
		equal(t, "the other's test", row(r, "five"), "passed passed")
		equal(t, "why", r.Reason, "the tests cannot tell attempts 1, 2 apart, so a model chose")
	})
}

func TestANewRowInATableOfCasesRunsOnTheRivals(t *testing.T) {
	t.Parallel()
	p := node.open(t, map[string]string{"table.test.js": "const test = require('node:test');\nconst assert = require('node:assert');\nconst calc = require('./calc.js');\n\n" +
		"const cases = [\n  [1, 2],\n];\nfor (const [n, want] of cases) {\n  test('doubles ' + n, () => assert.equal(calc.double(n), want));\n}\n"})
	withRow := func(row string) harness.Step {
		return harness.Edit("table.test.js", "  [1, 2],\n", "  [1, 2],\n  "+row+",\n")
	}
	narrow := []harness.Step{harness.Edit(node.source, "n + 1", "n === 2 ? 4 : n + 1"), withRow("[2, 4]")}
	r := p.race(narrow, []harness.Step{node.fix(), withRow("[5, 10]")})
	equal(t, "the new row", row(r, "doubles 5"), "failed passed")
	equal(t, "the tests that are shown", len(r.Tests), 1)
	equal(t, "the winner", r.Winner, 2)
}

func TestInstallsFollowTheDraftIntoARaceAndOutOfIt(t *testing.T) {
	t.Parallel()
	const install = "npm install --offline --no-audit --install-links ./dep"
	use := harness.Edit(node.source, "n + 1", "n * require('dep')")
	for _, who := range []string{"the winner", "an earlier turn", "a cancelled try", "a crashed try"} {
		t.Run(who, func(t *testing.T) {
			t.Parallel()
			p := node.open(t, map[string]string{
				".gitignore": "node_modules\n", "dep/package.json": `{"name": "dep", "version": "1.0.0"}`, "dep/index.js": "module.exports = 2;\n",
			})
			p.set("verifyRepairs", "0")
			own, args := []harness.Step{harness.Shell(install), use, node.writeTest(), {Text: claim}}, []string{"--attempts", "2"}
			if who == "an earlier turn" {
				p.task([]any{own[0], claim}, "--no-verify").Want(0)
				own, args = own[1:], append(args, "--continue")
			}
			idle := []harness.Step{{Text: claim}}
			if strings.HasSuffix(who, "try") {
				own[2].WaitFor = filepath.Join(p.Home, "never")
				turn := p.Start(p.confined(p.Command(append([]string{"run", "Make double double", "--json"}, p.flags(harness.Race(own, idle), args...)...)...)))
				testenv.Wait(t, "the install and the edit", func() bool { return strings.Count(turn.Output(), `"type":"tool_result","attempt"`) == 2 })
				if who == "a crashed try" {
					turn.Kill()
				} else {
					p.Run("cancel").Want(0)
					turn.Wait().Want(130)
				}
				p.Run(append([]string{"retry"}, p.flags(harness.Race([]harness.Step{node.writeTest(), {Text: claim}}, idle))...)...).Want(0, "Attempt 1 of 2 wins")
			} else {
				p.task(harness.Race(own, idle), args...).Want(0, "Attempt 1 of 2 wins")
			}
			equal(t, "the verdict's installs", strings.Join(p.verdict(verdict.Passed).Installed, "; "), install)
		})
	}
}

func TestATrivialTestAloneIsNoEvidence(t *testing.T) {
	t.Parallel()
	l := python
	trivial := []harness.Step{l.write("nothing", "add(0, 0)", 0)}
	untested := []harness.Step{l.fix(), l.write("one", "double(1)", 2), {Text: claim}, submit(l.command("one"))}
	r := l.open(t).race(untested, trivial)
	equal(t, "why", r.Reason, "the tests cannot tell attempts 1, 2 apart, so a model chose")
}

func TestWithNoModelsAnswerAFixComesBeforeATrivialTest(t *testing.T) {
	t.Parallel()
	l := python
	trivial := []harness.Step{l.write("nothing", "add(0, 0)", 0)}
	untested := []harness.Step{l.fix(), l.write("one", "double(1)", 2), {Text: claim}, submit(l.command("one"))}
	r := l.open(t).raceJudged([]any{"I cannot say."}, trivial, untested)
	equal(t, "the winner", r.Winner, 2)
	equal(t, "why", r.Reason, "the tests cannot tell attempts 1, 2 apart, and none of them is a smaller fix")
}

func TestOnlyTheTaskSaysWhetherAnExpectationMayChange(t *testing.T) {
	t.Parallel()
	l := python
	const picksIt = `{"attempt": "1", "reason": "The task asks for it."}`
	changes := []harness.Step{l.fix(), harness.Edit(l.file("three"), "double(3), 4", "double(3), 6")}
	idle := []harness.Step{l.write("nothing", "add(0, 0)", 0)}
	keeps := []harness.Step{harness.Edit(l.source, "n + 1", "4 if n == 3 else n * 2"), l.writeTest()}
	unproven := []harness.Step{keeps[0], l.write("one", "double(1)", 2), {Text: claim}, submit(l.command("one"))}
	for name, c := range map[string]struct {
		rival  []harness.Step
		answer string
		winner int
		code   int
		said   string
	}{
		"no rival is proven":                    {idle, picksIt, 1, 0, "a model chose"},
		"no model answers, beside a fix":        {unproven, "I cannot say.", 2, 0, "did more to the project's own tests"},
		"no model answers, beside a test alone": {idle, "I cannot say.", 0, 4, "no model chose among attempts 1, 2, so there is no winner"},
		"a rival does without that":             {keeps, picksIt, 2, 0, "did more to the project's own tests"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := l.open(t, l.test("three", "double(3)", 4)).raceEnding(c.code, c.said, []any{c.answer}, changes, c.rival)
			equal(t, "the verdicts", r.Entries[0].Verdict+" "+r.Entries[1].Verdict, "passed passed")
			equal(t, "the winner", r.Winner, c.winner)
		})
	}
}
