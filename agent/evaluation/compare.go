package evaluation

import "strings"

// A Comparison sets a run against another of the same task. It has either a Delta or a Reason.
type Comparison struct {
	With   string `json:"with"` // a run's id
	Reason string `json:"reason,omitempty"`
	Delta  *Delta `json:"delta,omitempty"`
}

// A Delta is this run less the other. Less time or fewer tokens does not mean better work.
type Delta struct {
	Millis int64 `json:"millis"`
	Calls  int   `json:"calls"`
	Tokens int   `json:"tokens"`
	// These are absent unless both runs were verified.
	Repairs      *int `json:"repairs,omitempty"`
	FailedChecks *int `json:"failedChecks,omitempty"`
}

// Compare gives deltas only between runs made under the same conditions. Emend's version is free to differ.
func Compare(run, other Record) Comparison {
	a, b := run.Conditions, other.Conditions
	c := Comparison{With: other.ID}
	var differences []string
	for _, condition := range [][3]string{
		{"the request", a.Request, b.Request}, {"the starting files", a.Start, b.Start}, {"the model", a.Model, b.Model},
		{"the mode", a.Mode, b.Mode}, {"the environment", a.Environment, b.Environment}, {"the permissions", a.Policy, b.Policy},
		{"the route", a.Route, b.Route}, {"the checks", a.Checks, b.Checks},
	} {
		if condition[1] == "" || condition[2] == "" {
			c.Reason = "there is no record of " + condition[0]
			return c
		}
		if condition[1] != condition[2] {
			differences = append(differences, condition[0])
		}
	}
	if len(differences) > 0 {
		c.Reason = "they differ in " + strings.Join(differences, ", ")
		return c
	}
	c.Delta = &Delta{Millis: run.Millis - other.Millis, Calls: run.Spend.Calls - other.Spend.Calls, Tokens: run.tokens() - other.tokens()}
	if v, w := run.Verification, other.Verification; v != nil && w != nil {
		c.Delta.Repairs, c.Delta.FailedChecks = new(v.Repairs-w.Repairs), new(v.Last.Failed-w.Last.Failed)
	}
	return c
}

func (r Record) tokens() int { return r.Spend.Usage.Input + r.Spend.Usage.Output }
