package verify

import (
	"emend/agent/verdict"
	"emend/agent/verify/suite"
	"emend/workspace/tree"
	"emend/workspace/workdir"
)

// A Learned is one step of the project's suite.
type Learned struct {
	verdict.Check
	// Fallback means that it runs only if the steps before it execute no test.
	Fallback bool `json:"fallback,omitempty"`
}

// Suite returns the project's own checks, whatever a change can reach. runs is the folder of remembered runs.
func Suite(files tree.Tree, scope workdir.Scope, runs string) ([]Learned, error) {
	const limit = 100 // no turn waits for these
	projects, err := suite.Learn(files, nil, scope, limit, false)
	all := []Learned{}
	for _, project := range projects {
		first := stepsOf(project)
		for i, s := range everyWay([]suite.Project{project}) {
			if i < len(first) || !holds(first, s) {
				all = append(all, Learned{s.Check, i >= len(first)})
			}
		}
	}
	for _, c := range memory(runs).suite() {
		all = append(all, Learned{namedStep(c).Check, len(projects) > 0})
	}
	return all, err
}
