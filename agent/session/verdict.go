package session

import (
	"slices"

	"emend/agent/verify"
)

// LastVerdict returns the newest event whose verdict says something about the code. Its Verdict is nil if there is none.
func LastVerdict(l Log) (Event, error) {
	events, err := l.Events(0, Verdict)
	for _, e := range slices.Backward(events) {
		if e.Verdict.Status != verify.Skipped {
			return e, err
		}
	}
	return Event{}, err
}
