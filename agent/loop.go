package agent

import (
	"context"
	"fmt"
	"strings"

	"emend/agent/model"
	"emend/agent/session"
	"emend/workspace/text"
)

// loop runs one agent until it answers: ask the model, run its calls, and ask again.
func (t *Turn) loop(ctx context.Context, r *role) (answer string, err error) {
	for {
		if err := t.withinBudget(ctx, r); err != nil {
			return "", err
		}
		if err := t.tellNews(r); err != nil {
			return "", err
		}
		reply, err := t.ask(ctx, r)
		if err != nil {
			return "", err
		}
		if calls := reply.Message.Calls(); len(calls) > 0 {
			r.stalls = 0
			if err := t.runCalls(ctx, r, calls); err != nil || r.finished {
				return "", err
			}
			answer = ""
			continue
		}
		answer += reply.Message.Text()
		if reply.Stop == model.Truncated || strings.TrimSpace(answer) == "" {
			if err := t.goOn(r, reply); err != nil {
				return answer, err
			}
			continue
		}
		r.stalls = 0
		// A message that the user sent during the last step still deserves a reply.
		if steered, err := t.steered(r); err != nil || !steered {
			return answer, err
		}
		answer = ""
	}
}

// goOn asks for the rest of a reply that was cut off or empty. A model that never gets to a call or an end is stopped.
func (t *Turn) goOn(r *role, reply model.Reply) error {
	const maxStalls = 3
	fault, advice := "hit the model's output limit; ask for less at once, or try another model",
		"Your reply was cut off at the output limit, and any unfinished call was dropped. Go on from there, in smaller pieces."
	if reply.Stop != model.Truncated {
		// Ollama drops, without a word, a call that it cannot parse or that names no tool.
		fault, advice = "were empty, as when a server drops a malformed call; try another model",
			"Your reply arrived empty. If it was a call, it was malformed, or named no tool of these: "+r.toolNames(t.planning())+". Call one, or answer."
	}
	if r.stalls++; r.stalls == maxStalls {
		return &halt{session.StatusBudget, fmt.Sprintf("stopped because %d replies in a row %s", maxStalls, fault)}
	}
	t.tell(r, "[Emend] "+advice)
	return nil
}

// withinBudget names the reason why no further step may start, if there is one.
func (t *Turn) withinBudget(ctx context.Context, r *role) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if r.steps >= r.maxSteps {
		return fmt.Errorf("%w after %s; continue the session, or raise --max-steps", errSteps, text.Count(r.steps, "step"))
	}
	if cost := t.spent().Cost; t.MaxCost > 0 && cost != nil && *cost >= t.MaxCost {
		return &halt{session.StatusBudget, fmt.Sprintf("stopped at a cost of $%.4f; continue the session, or raise --max-cost", *cost)}
	}
	return nil
}
