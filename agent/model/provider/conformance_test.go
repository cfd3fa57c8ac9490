package provider_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"emend/agent/model"
	fake "emend/test/fakeprovider"
)

func TestStreamsTextThinkingAndUsage(t *testing.T) {
	each(t, func(t *talk) {
		reply := t.step(fake.Reply{Thinking: "hmm, 你好", Text: "Fixed 😀 <b>", Usage: &fake.Usage{Input: 900, CacheRead: 600, Output: 50, Reasoning: 20}})
		equal(t, "text", reply.Message.Text(), "Fixed 😀 <b>")
		equal(t, "streamed text", t.shown[false], "Fixed 😀 <b>")
		equal(t, "streamed thinking", t.shown[true], "hmm, 你好")
		equal(t, "stop", reply.Stop, model.Done)
		equal(t, "usage", reply.Usage, model.Usage{Input: 900, CacheRead: 600, Output: 50, Reasoning: 20})
		equal(t, "author", reply.Message.Provider, t.config.Provider)
		equal(t, "system", t.last().System, "Be brief.")
		equal(t, "prompt", t.last().Last().Text, "fix the bug")
	})
}

func TestParallelCallsAreAnsweredInOrder(t *testing.T) {
	each(t, func(t *talk) {
		reply, err := t.try(fake.Reply{Text: "Looking.", Calls: append(read("a.go", "b.go"), fake.Call{Name: "read_file"})})
		calls := reply.Message.Calls()
		if err != nil || len(calls) != 3 {
			t.Fatal(calls, err)
		}
		equal(t, "arguments", fmt.Sprintf("%s %s %s", calls[0].Args, calls[1].Args, calls[2].Args), `{"path":"a.go"} {"path":"b.go"} {}`)
		t.req.Messages = append(t.req.Messages, reply.Message)
		t.user(model.Part{Text: "before"},
			model.Part{Result: &model.Result{ID: calls[2].ID, Failed: true}},
			model.Part{Result: &model.Result{ID: calls[1].ID, Text: "B", Failed: true}},
			model.Part{Result: &model.Result{ID: calls[0].ID, Text: "A"}})
		t.say("and use tabs")
		t.step(fake.Reply{Text: "done"})
		sent := t.last().Last()
		equal(t, "first result", sent.Results[0].Text, "A")
		equal(t, "failures", fmt.Sprint(sent.Results[0].Failed, sent.Results[1].Failed), "false true")
		t.holds(sent.String(), "before", "and use tabs")
	})
}

func TestSignedThinkingSurvivesARestart(t *testing.T) {
	each(t, func(t *talk) {
		t.say("bytes that JSON rewrites: \xff\xfe \u2028 <&>")
		t.step(fake.Reply{Thinking: "a < b", Text: "Reading.", Calls: read("<a&b>.go", `\\u003c`)})
		t.step(fake.Reply{Thinking: "second", Calls: read("c.go")})
		t.step(fake.Reply{Thinking: "third", Text: "Done."})
		t.say("go on")
		_, _ = t.try(fake.Reply{Text: "ok"})
		before := t.last().Body
		t.restart()
		t.step(fake.Reply{Text: "ok"})
		equal(t, "signatures", t.signed(), 3)
		equal(t, "request after the restart", string(t.last().Body), string(before))
	})
}

func TestSwitchingProviderSendsOpaqueDataOnlyToItsMaker(t *testing.T) {
	for _, second := range fake.Providers() {
		t.Run("to "+second, func(t *testing.T) {
			each(t, func(t *talk) {
				first := t.config.Provider
				t.step(fake.Reply{Thinking: "private thought", Calls: read("a.go", "b.go")})
				t.use(second, "")
				t.step(fake.Reply{Thinking: "more", Calls: read("c.go")})
				equal(t, "results", len(t.last().Last().Results), 2)
				if first == second {
					return
				}
				equal(t, "foreign signatures", t.signed(), 0)
				t.lacks(string(t.last().Body), "private thought")
				t.use(first, "")
				t.step(fake.Reply{Text: "done"})
				equal(t, "own signatures after switching back", t.signed(), 1)
			})
		})
	}
}

func TestRewrittenHistoryStaysValid(t *testing.T) {
	rewrites := map[string]func(r *model.Request){
		"system prompt": func(r *model.Request) { r.System = "Plan only." },
		"tools":         func(r *model.Request) { r.Tools = append(r.Tools, model.Tool{Name: "edit_file"}) },
		"elided output": func(r *model.Request) { r.Messages[2].Parts[0].Result.Text = "[elided]" },
		"summarised": func(r *model.Request) {
			r.Messages = append([]model.Message{{Role: model.User, Parts: []model.Part{{Text: "[summary]"}}}}, r.Messages[3:]...)
		},
		"without thinking": func(r *model.Request) { r.Messages = model.WithoutThinking(r.Messages[1:]) },
	}
	for name, rewrite := range rewrites {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *talk) {
				t.step(fake.Reply{Thinking: "one", Calls: read("a.go")})
				t.step(fake.Reply{Thinking: "two", Text: "Next.", Calls: read("b.go")})
				rewrite(&t.req)
				_, _ = t.try(fake.Reply{Text: "ok"})
				before := t.last().Body
				t.restart()
				t.step(fake.Reply{Thinking: "three", Calls: read("c.go")})
				equal(t, "request after a restart", string(t.last().Body), string(before))
				t.step(fake.Reply{Text: "done"})
				messages := t.last().Messages
				equal(t, "signatures made after the rewrite", messages[len(messages)-2].Signed, 1)
			})
		})
	}
}

func TestRefusedSignaturesAreGivenUpOnce(t *testing.T) {
	each(t, func(t *talk) {
		t.step(fake.Reply{Thinking: "old", Calls: read("a.go")})
		t.ChangeAccount()
		t.step(fake.Reply{Thinking: "new", Calls: read("b.go")})
		equal(t, "retries", len(t.retries), 1)
		t.step(fake.Reply{Text: "done"})
		equal(t, "refusals", len(t.Rejections()), 1)
		equal(t, "signatures", t.signed(), 1)
	})
}

func TestUntidyHistoryIsArranged(t *testing.T) {
	call := func(id, name, args string) model.Part { return model.Part{Call: model.NewCall(id, name, args)} }
	result := func(id, text string) model.Part {
		return model.Part{Result: &model.Result{ID: id, Name: "f", Text: text}}
	}
	assistant := func(parts ...model.Part) model.Message { return model.Message{Role: model.Assistant, Parts: parts} }
	user := func(parts ...model.Part) model.Message { return model.Message{Role: model.User, Parts: parts} }
	long := strings.Repeat("x", 200)
	each(t, func(t *talk) {
		t.req.Messages = []model.Message{
			assistant(model.Part{Text: " \n"}, call("functions.read:0", "made up!", `{"path":`), call(long, "", "")),
			user(result("functions.read:0", "first"), result(long, "")),
			assistant(call("functions.read:0", "read_file", ""), call("lost", "read_file", "")),
			user(result("functions.read:0", "second"), result("nobody", "orphan"), model.Part{}),
			assistant(), assistant(model.Part{Thinking: true, Text: "only thought"}), user(),
			assistant(model.Part{Text: "one"}), assistant(model.Part{Text: "two"}),
		}
		t.step(fake.Reply{Text: "ok"})
		t.holds(string(t.last().Body), "first", "second", "orphan", "outcome of this call is unknown", "two")
	})
}

func TestPromptCacheIsHit(t *testing.T) {
	each(t, func(t *talk) {
		t.req.Conversation = strings.Repeat("a long id/", 10)
		t.say(strings.Repeat("context ", 3000))
		first := t.step(fake.Reply{Thinking: "many", Calls: read(strings.Split("abcdefghijklmnopqrstuvwxyz", "")...)}).Usage
		second := t.step(fake.Reply{Text: "done"}).Usage
		if first.CacheRead != 0 || second.CacheRead < first.Input*9/10 || second.Input < second.CacheRead+second.CacheWrite {
			t.Errorf("usage %+v, then %+v", first, second)
		}
	})
}

func TestImages(t *testing.T) {
	image := model.Part{Image: &model.Image{MediaType: "image/png", Data: []byte(png)}}
	each(t, func(t *talk) {
		t.user(image)
		t.step(fake.Reply{Calls: read("a.go")})
		equal(t, "images", fmt.Sprint(t.last().Last().Images), "[image/png]")
		t.user(model.Part{Text: "and this"}, image)
		t.step(fake.Reply{Text: "ok"})
		equal(t, "images after results", fmt.Sprint(t.last().Last().Images, " ", t.last().Last().Text), "[image/png] and this")

		t.say("again")
		t.step(fake.Reply{Status: 500, Text: "image input is not supported - hint: provide the mmproj"}, fake.Reply{Text: "I cannot see it."})
		t.holds(t.retries[0].Cause, "resending without images")
		t.holds(t.last().Messages[0].Text, "the service refused it")
	})
}

func TestAnswerFollowsASchema(t *testing.T) {
	each(t, func(t *talk) {
		t.step(fake.Reply{Thinking: "signed", Calls: read("a.go")})
		t.req = model.Request{Messages: t.req.Messages, Reasoning: model.Lookup(t.config.Provider, "").Quickest(), Answer: json.RawMessage(`{"type":"object",
			"properties":{"route":{"enum":["code","direct"]},"why":{"type":"string","maxLength":200},"block":{"type":"boolean"}},"required":["route","block"]}`)}
		equal(t, "answer", t.step().Message.Text(), `{"block":false,"route":"code","why":""}`)
		equal(t, "requests with tools", len(t.Requests()), 1)
		side := t.SideRequests()[0]
		t.holds(side.Last().Text, `result of {"path":"a.go"}`)
		if bytes.Index(side.Body, []byte(`"why":`)) > bytes.Index(side.Body, []byte(`"block":`)) {
			t.Errorf("the properties lost their order: %s", side.Body)
		}
	})
}

func TestForeignToolsAreAdapted(t *testing.T) {
	names := []string{"mcp__docs.site__get page", "1st", "mcp__" + strings.Repeat("long", 40)}
	each(t, func(t *talk) {
		t.req.Tools = []model.Tool{
			{Name: names[0], Schema: json.RawMessage(`{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","required":["gone","b"],
				"$defs":{"node":{"type":"object","properties":{"next":{"$ref":"#/$defs/node"},"n":{"type":"number","exclusiveMinimum":0}}}},
				"properties":{"a":{},"b":{"type":["string","null"]},"c":{"$ref":"#/$defs/node"},"d":{"type":"array"},"e":{"const":1},"f":true}}`)},
			{Name: names[1], Schema: json.RawMessage(`{"oneOf":[{"properties":{"a":{"type":"string"}}},{"properties":{"b":{"type":"string"}}}]}`)},
			{Name: names[2], Schema: json.RawMessage(`not a schema`)},
		}
		_, _ = t.try(fake.Reply{Text: "ok"})
		var calls []fake.Call
		for _, name := range t.last().Tools {
			calls = append(calls, fake.Call{Name: name, Args: "{}"})
		}
		for i, c := range t.step(fake.Reply{Calls: calls}).Message.Calls() {
			equal(t, "name", c.Name, names[i])
		}
		t.step(fake.Reply{Text: "done"})
		equal(t, "results", len(t.last().Last().Results), 3)
	})
}

func TestEveryCataloguedLevelIsAccepted(t *testing.T) {
	for _, name := range fake.Providers() {
		for _, info := range append(model.Catalogue(name), model.Lookup(name, "brand-new-model")) {
			t.Run(name+"/"+info.ID, func(tt *testing.T) {
				t := start(tt, name, info.ID)
				for _, level := range append([]string{"", "low", info.Quickest()}, info.Levels...) {
					if level == "low" && (info.NoReasoning || model.CheckReasoning(name, info.ID, level) != nil) {
						continue
					}
					t.req.Reasoning = level
					t.step(fake.Reply{Thinking: "so", Calls: read("a.go")})
					if budget, ok := info.Budgets[level]; ok {
						level = fmt.Sprint(budget)
					}
					if level != "0" {
						equal(t, "level", t.last().Reasoning, cmp.Or(level, info.Advised))
					}
					equal(t, "model", t.last().Model, info.ID)
				}
			})
		}
	}
}

func TestACallThatWasCutOffIsDropped(t *testing.T) {
	each(t, func(t *talk) {
		reply := t.step(fake.Reply{Thinking: "so", Text: "Two files.", Calls: read("a.go", "b.go"), Finish: fake.Truncated})
		equal(t, "stop", reply.Stop, model.Truncated)
		equal(t, "calls", len(reply.Message.Calls()), 1)
		t.step(fake.Reply{Thinking: "ran out while thinking", Finish: fake.Truncated})
		t.say("go on")
		t.step(fake.Reply{Text: "done"})
	})
}

func TestARefusalRunsNothing(t *testing.T) {
	each(t, func(t *talk) {
		reply := t.step(fake.Reply{Calls: read("a.go"), Finish: fake.Refused})
		if reply.Stop != model.Refused || reply.Detail == "" || len(reply.Message.Calls()) > 0 {
			t.Errorf("got %+v", reply)
		}
	})
}

func TestBrokenArgumentsAreMarkedAndReplayedAsAnObject(t *testing.T) {
	for _, name := range []string{"anthropic", "openai", "compatible"} { // Gemini's arrive as an object or not at all
		t := start(t, name, "")
		call := t.step(fake.Reply{Calls: []fake.Call{{Name: "read_file", Args: `{"path": "a.go`}}}).Message.Calls()[0]
		equal(t, name, call.Invalid+string(call.Args), `{"path": "a.go{}`)
		t.step(fake.Reply{Text: "sorry"})
	}
}

func TestAFourMebibyteEventParses(t *testing.T) {
	text := strings.Repeat("x", 8<<20) // it comes in two halves
	each(t, func(t *talk) {
		equal(t, "length", len(t.step(fake.Reply{Text: text}).Message.Text()), len(text))
	})
}

func TestConcurrentRequestsDoNotMix(t *testing.T) {
	each(t, func(t *talk) {
		var wg sync.WaitGroup
		for i := range 12 {
			wg.Go(func() {
				req := model.Request{System: fmt.Sprint(i), Conversation: fmt.Sprint(i % 6), Messages: []model.Message{{Role: model.User, Parts: []model.Part{{Text: fmt.Sprint(i)}}}}}
				if _, err := t.model.Stream(t.Context(), req, nil); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		equal(t, "requests", len(t.SideRequests()), 12)
		for _, r := range t.SideRequests() {
			equal(t, "message", r.Last().Text, r.System)
		}
	})
}
