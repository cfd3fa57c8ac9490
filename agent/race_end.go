package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"emend/agent/event"
	"emend/agent/model"
	"emend/agent/race"
	"emend/agent/verdict"
	"emend/agent/verify"
	"emend/tools/effect"
	"emend/workspace/text"
)

// report brings the session's own agent up to date, which did none of the work, and returns the turn's answer.
func (c *contest) report(ctx context.Context) (answer string, err error) {
	coder := c.main.Coder
	speaker := c.speaker()
	if err := speaker.saveMemories(ctx); err != nil {
		return "", err
	}
	told := fmt.Sprintf("[Emend] %d attempts worked on that task in your place.", len(c.racers))
	switch {
	case c.winner != nil:
		answer = c.winner.answer
		told = text.Paragraphs(told+" The draft has gained this change of the winner's, and its answer stands as yours:", text.Fence("diff", text.Clip(c.patchOf(*c.winner.entry), 24_000)))
	case c.race.Drafted():
		coder.Tell(text.Paragraphs(told+" None of their changes is in the draft.", race.Table(*c.race)))
		return "This is not done, and the draft is as it was. `emend attempts diff N` shows what an attempt made, and `emend attempts take N` takes it.", nil
	default:
		answer, coder.FailedEdits = speaker.answer, speaker.attempt.Coder.FailedEdits
		told += " None changed a file, and the first one's answer stands as yours."
	}
	coder.Tell(told)
	coder.Record(event.Event{Type: event.Message, Message: &model.Message{Role: model.Assistant, Parts: []model.Part{{Text: answer}}}})
	return answer, nil
}

// speaker is the best of the attempts that came to an answer. A decided race has one.
func (c *contest) speaker() *racer {
	answered := slices.DeleteFunc(slices.Clone(c.racers), func(r *racer) bool { return r.err != nil })
	return slices.MinFunc(answered, func(a, b *racer) int { return a.entry.Rank - b.entry.Rank })
}

// install gives the attempt's sandbox what these lines have installed in another. They get the network only if some
// command of the session has had it.
func (v *verification) install(ctx context.Context, lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	ran, err := v.Log.All(0, event.ToolResult)
	online := slices.ContainsFunc(ran, func(e event.Event) bool { return e.Call.Effect == effect.Network && e.Exit != nil })
	for i, line := range lines {
		if err == nil && !slices.Contains(lines[:i], line) {
			args, _ := json.Marshal(map[string]any{"command": line, "network": online}) // plain data
			v.attempt.Coder.CallForUser(ctx, "run_command", args)
		}
	}
	return err
}

// confirm gives the session's draft its verdict, by running the winner's checks on it.
func (v *verification) confirm(ctx context.Context, won verdict.Verdict) error {
	has := v.attempt.Runner.Installed()
	missing := slices.DeleteFunc(slices.Clone(won.Installed), func(line string) bool { return slices.Contains(has, line) })
	if err := v.install(ctx, missing); err != nil { // the winner's sandbox is gone
		return err
	}
	job, err := v.job()
	if err != nil {
		return err
	}
	job.Previous = &won
	found, err := verify.Again(ctx, &host{verification: v}, job)
	found.Repairs, found.Steps, found.Findings = won.Repairs, won.Steps, won.Findings
	return v.conclude(ctx, found, err)
}
