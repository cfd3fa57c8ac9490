package session

import "slices"

// Unfinished reports whether the session's last turn has no end: it is running, or its process died.
func Unfinished(l Log) (bool, error) {
	last, err := l.Last(TurnStarted, TurnEnded)
	return last.Type == TurnStarted, err
}

// Recover closes a turn whose process died, and records its open calls as unknown. The caller holds the turn lock.
func Recover(l Log) error {
	start, err := l.Last(TurnStarted, TurnEnded)
	if err != nil || start.Type != TurnStarted {
		return err
	}
	events, err := l.Events(start.Seq, Message, ToolCall, ToolResult, Guard, Compacted)
	if err != nil {
		return err
	}
	var open []Event
	find := func(id string) int { return slices.IndexFunc(open, func(e Event) bool { return e.Call.ID == id }) }
	for _, e := range events {
		switch e.Type {
		case Message:
			for _, c := range e.Message.Calls() {
				open = append(open, Event{Agent: e.Agent, Call: &Call{ID: c.ID, Tool: c.Name, Title: c.Name}})
			}
		case ToolCall:
			if i := find(e.Call.ID); i >= 0 {
				open[i].Call = e.Call
			} else {
				open = append(open, Event{Agent: e.Agent, Call: e.Call})
			}
		case ToolResult:
			if i := find(e.Call.ID); i >= 0 {
				open = slices.Delete(open, i, i+1)
			}
		}
	}
	for i := range open {
		open[i].Type, open[i].Outcome, open[i].Text = ToolResult, Unknown, unknownOutcome
	}
	spent := Total(events)
	end := End{
		Status: StatusInterrupted, Error: "Emend was stopped during this turn; continue the session to go on",
		Files: Changed(events), Denials: []Denial{}, Usage: spent.Usage, Cost: spent.Cost, ExitCode: 130,
	}
	_, err = l.Append(append(open, Event{Type: TurnEnded, End: &end})...)
	return err
}

// Changed returns the files that the tool calls among events changed, sorted and never nil.
func Changed(events []Event) []string {
	files := []string{}
	for _, e := range events {
		if e.Type == ToolResult && e.Outcome != Denied {
			files = append(files, e.Files...)
			for _, h := range e.Hunks {
				files = append(files, h.Path)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}
