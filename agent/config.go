// Package agent runs turns: it routes a task, has an attempt do it, verifies the change and concludes.
// It knows nothing of editors or terminals, and reports only by appending events.
package agent

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"emend/agent/attempt"
	"emend/agent/event"
	"emend/agent/finding"
	"emend/agent/guard/secret"
	"emend/agent/model"
	"emend/agent/policy"
	"emend/agent/session"
	"emend/agent/verify"
	"emend/tools"
	"emend/tools/language"
	"emend/tools/runner"
	"emend/workspace"
	"emend/workspace/text"
	"emend/workspace/workdir"
)

// Config is all that one turn works with.
type Config struct {
	Log       session.Log
	Setup     event.Setup // Begin fills in the sandbox
	Workspace *workspace.Workspace
	View      *workspace.View
	Runner    *runner.Runner
	Languages *language.Client // may be nil
	Scope     workdir.Scope
	// Refresh, if set, brings the buffers of these absolute paths up to date.
	Refresh func(ctx context.Context, paths []string)
	// ConfigDir holds the user's own instructions, skills and hooks.
	ConfigDir string

	// Opened says that this process has run the session's SessionStart hooks. The turn that does so sets it.
	Opened *atomic.Bool

	// Model does the work, and Side answers the side calls. Neither is set for a turn that only runs checks.
	Model, Side Engine
	// Entrants, if there are any, race at a task in place of Model. EvidenceTime bounds the labelling that parts a tie.
	Entrants     []Entrant
	EvidenceTime time.Duration
	// Fallback, if set, takes over when Model is unavailable.
	Fallback *attempt.Fallback
	// OtherModel opens the model of the same provider that a subagent's definition names, and gives its window.
	OtherModel func(name string) (Engine, int, error)
	// Web are the research agent's tools. The coding agent has those and Extra.
	Web, Extra []tools.Tool
	// External returns the tools of MCP servers, and may ask consent to start one.
	External func(ctx context.Context, session string, consent Consent, notice func(string)) []tools.Tool

	Policy    policy.Policy
	SaveRules func([]policy.Rule) error
	// SaveExposed adds a path to the project's exposePaths.
	SaveExposed func(path string) error
	Secrets     *secret.Scanner
	Logger      *slog.Logger
	// NoInput means that there is no one to ask, so a question is a denial.
	NoInput bool
	// NoQuestions means that no one would answer a question of the model's, even if approvals are answered.
	NoQuestions bool

	MaxSteps int
	MaxTime  time.Duration
	MaxCost  float64

	NoVerify bool
	Checks   []string // commands that must pass on the final view
	ChecksIn workdir.Dir
	Limits   verify.Limits
}

// Consent asks the user whether a command that the workspace names may start. It returns event.Once, event.Always,
// or "" for no.
type Consent func(ctx context.Context, name, command string) string

// An Engine is a model and how to use it.
type Engine = attempt.Engine

// A Task is what the user asked for.
type Task struct {
	// Prompt is the user's own words, and Shown what they typed, if a slash command expanded it.
	Prompt, Shown string
	Attachments   []Attachment
	Images        []string // paths
	Pasted        []model.Image
	// FixCommand is a failing command that a turn of the kind "fix" must make pass.
	FixCommand string
	// Checks are those that the user named for this task, and not in a file, so that a retry runs them too.
	Checks   []string
	ChecksIn workdir.Dir
	// Testing has a turn of that kind write tests for the hunks that are attached.
	Testing bool
	// Finding has it fix what a review found.
	Finding *finding.Finding
	// A turn of the kind "verify" judges the draft, or only its Accepted part, or the user's files Against a revision.
	// One of the kind "review" has the first or the last.
	Accepted bool
	Against  string
	// AllHunks means that someone waits for the evidence on every hunk.
	AllHunks bool
	// Cleared says that a session with no task yet was begun by /clear.
	Cleared bool
	// Progress is set for a retry.
	Progress *Progress
}

// An Attachment is text that comes with a task.
type Attachment = event.Attachment

// text is all that the task itself says, for triage.
func (t Task) text() string {
	parts := []string{t.Prompt}
	for _, a := range t.Attachments {
		parts = append(parts, a.Text)
	}
	return text.Paragraphs(parts...)
}
