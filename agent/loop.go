package agent

import (
	"context"
	"fmt"

	"emend/agent/model"
	"emend/agent/session"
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
			if err := t.runCalls(ctx, r, calls); err != nil || r.finished {
				return "", err
			}
			answer = ""
			continue
		}
		answer += reply.Message.Text()
		if reply.Stop == model.Truncated {
			if err := t.goOn(r); err != nil {
				return answer, err
			}
			continue
		}
		// A message that the user sent during the last step still deserves a reply.
		if steered, err := t.steered(r); err != nil || !steered {
			return answer, err
		}
		answer = ""
	}
}

// goOn asks for the rest of a reply that was cut off. A model that never gets to a call or an end is stopped.
func (t *Turn) goOn(r *role) error {
	const maxCutOffs = 3
	if r.cutOffs++; r.cutOffs == maxCutOffs {
		return &halt{session.StatusBudget, fmt.Sprintf("stopped because %d replies in a row hit the model's output limit; ask for less at once, or try another model", maxCutOffs)}
	}
	t.tell(r, "[Emend] Your reply was cut off at the output limit, and any unfinished call was dropped. Go on from there, in smaller pieces.")
	return nil
}

// withinBudget names the reason why no further step may start, if there is one.
func (t *Turn) withinBudget(ctx context.Context, r *role) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if r.steps >= r.maxSteps {
		return fmt.Errorf("%w after %d steps; continue the session, or raise --max-steps", errSteps, r.steps)
	}
	if cost := t.spent().Cost; t.MaxCost > 0 && cost != nil && *cost >= t.MaxCost {
		return &halt{session.StatusBudget, fmt.Sprintf("stopped at a cost of $%.4f; continue the session, or raise --max-cost", *cost)}
	}
	return nil
}
