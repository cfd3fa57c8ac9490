package guard

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"emend/agent/event"
	"emend/workspace/text"
)

//go:embed prompts/choice.md
var choicePrompt string

// Choose picks one of the drafts that tie in a race, by its attempt's number. With no usable answer it says so, and
// returns 0.
func (j Judge) Choose(ctx context.Context, patches map[int]string) (number int, reason string) {
	var numbers []string
	shown := map[string]string{}
	for _, n := range slices.Sorted(maps.Keys(patches)) {
		numbers, shown[strconv.Itoa(n)] = append(numbers, strconv.Itoa(n)), ends(patches[n])
	}
	enum, _ := json.Marshal(numbers) // strings alone
	schema := `{"type":"object","properties":{"attempt":{"type":"string","enum":` + string(enum) + `},"reason":{"type":"string"}},` +
		`"required":["attempt","reason"],"additionalProperties":false}`
	said, paid, err := j.call(ctx, "tie-break", choicePrompt, schema, map[string]any{"task": ends(text.Paragraphs(j.Requests...)), "drafts": shown})
	var answer struct {
		Attempt json.Number
		Reason  string
	}
	if err == nil {
		err = json.NewDecoder(strings.NewReader(said[max(strings.IndexByte(said, '{'), 0):])).Decode(&answer)
		if err != nil || !slices.Contains(numbers, answer.Attempt.String()) {
			err = fmt.Errorf("the answer named none of the drafts: %q", text.Clip(said, 120))
		}
	}
	found := event.Judgement{Check: "tie-break"}
	if err != nil {
		found.Error = j.Log.Redact(err.Error())
		j.Log.Notice("No model broke the tie. Cause: %s", found.Error)
	} else {
		number, _ = strconv.Atoi(answer.Attempt.String())
		found.Reason = j.Log.Redact(text.Clip(answer.Reason, 500))
	}
	j.Log.Emit(event.Event{Type: event.Guard, Judgement: &found, Usage: paid.Usage, Cost: paid.Cost})
	return number, found.Reason
}
