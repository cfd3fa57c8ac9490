package agent

import (
	"slices"
	"strings"

	"emend/agent/model"
	"emend/agent/session"
	"emend/tools"
)

// A role is one agent at work: its prompt, its tools and its history.
type role struct {
	name    string // as in events; "" is the coding agent
	system  string
	tools   []tools.Tool
	files   *tools.Files // nil for an agent that cannot see the workspace
	history *session.History

	steps, maxSteps int
	// These count the steps in a row that each needed a compaction, or came to neither a call nor an answer.
	compactions, stalls int
	// final names the tool whose success ends the loop, and finished records that it did.
	final    string
	finished bool
	// failures counts each failing call since the last change to the draft.
	failures map[string]int
	// instructed holds the nested instruction files that it has been given.
	instructed map[string]bool
}

func newRole(name, system string, maxSteps int, history *session.History) *role {
	return &role{name: name, system: system, maxSteps: maxSteps, history: history, failures: map[string]int{}, instructed: map[string]bool{}}
}

func (r *role) tool(name string) (tools.Tool, bool) {
	i := slices.IndexFunc(r.tools, func(tool tools.Tool) bool { return tool.Name == name })
	if i < 0 {
		return tools.Tool{}, false
	}
	return r.tools[i], true
}

// offered returns the tools that the model is told of. The gate checks the mode again.
func (r *role) offered(plan bool) []model.Tool {
	var offered []model.Tool
	for _, tool := range r.tools {
		if !plan || tool.Effect.ReadOnly() {
			offered = append(offered, model.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
		}
	}
	return offered
}

func (r *role) toolNames(plan bool) string {
	var names []string
	for _, offered := range r.offered(plan) {
		names = append(names, offered.Name)
	}
	return strings.Join(names, ", ")
}

// fixedTokens estimates the part of every request that no compaction can shrink.
func (r *role) fixedTokens(plan bool) int {
	size := len(r.system)
	for _, tool := range r.offered(plan) {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return session.Tokens(size)
}
