// Package event defines what a session stores. Its JSON is also what clients receive, so a name in it never changes.
package event

import (
	"encoding/json"
	"fmt"
	"time"

	"emend/agent/finding"
	"emend/agent/model"
	"emend/agent/verdict"
	"emend/sandbox/facts"
	"emend/tools/effect"
	"emend/workspace/hunk"
)

// The types of event. Each comment lists the fields that the type uses.
const (
	TurnStarted       = "turn_started"       // Text (the task), Setup, Attached
	Overview          = "overview"           // Text: the workspace as the system prompt describes it; Servers
	Input             = "input"              // Message, Request, Through, Seen: what a model is told
	Delta             = "delta"              // Text, Thinking: a preview, replaced by the next Message or Retry
	Retry             = "retry"              // Text; Attempts, if a request is to be sent again
	Message           = "message"            // Message, Text, Usage, Cost: a model's whole reply
	ToolCall          = "tool_call"          // Call
	ToolOutput        = "tool_output"        // Call (its ID alone), Text
	ToolResult        = "tool_result"        // Call, Text, Outcome, Exit, Hunks, Seen, Image; for a host command, Accept and Files
	ApprovalRequested = "approval_requested" // Approval
	ApprovalAnswered  = "approval_answered"  // Answer; Text and Attached, if the user answered a model's question
	Steer             = "steer"              // Text, Attached
	Ran               = "ran"                // Text: what the model is told of a line that the user ran, after its ToolResult
	Cancel            = "cancel"             //
	Notice            = "notice"             // Text
	Guard             = "guard"              // Judgement, Through, Usage, Cost
	Todo              = "todo"               // Todos
	CheckStarted      = "check_started"      // Check, Call (the ID that its ToolOutput carries)
	CheckProgress     = "check_progress"     // Call (its ID alone), Text: how many tests have ended
	CheckFinished     = "check_finished"     // Result
	Verdict           = "verdict"            // Verdict, Text (its summary); By, if it was found between turns
	Evidence          = "evidence"           // Labels; the last also has Text (their tally)
	Errors            = "errors"             // Errors, ViewHash: all that the draft would bring, in place of the last
	Findings          = "findings"           // Review, Text (its summary)
	FindingClosed     = "finding_closed"     // Finding, Text (fixed or dismissed), Files (of the fix)
	Accepted          = "accepted"           // Accept, Hunks, Files, By, Text (a label)
	Rejected          = "rejected"           // Hunks, Text (the reason), By
	Edited            = "edited"             // Accept, Hunks, Files, By, Text (the hunk's new lines)
	Undone            = "undone"             // Accept, Decision, Hunks, Files
	Committed         = "committed"          // Text (the commit's id), Files, By
	Compacted         = "compacted"          // Compaction, Usage, Cost
	Rewound           = "rewound"            // Through (the last event that stays), Text, Setup, By, Hunks (set aside), Files (left changed)
	Raced             = "raced"              // Race; at its start, Text (the likely cost); By and Hunks, if the user took a draft
	TurnEnded         = "turn_ended"         // End
)

// The agents other than the coding agent, whose name is "".
const (
	Debugger   = "debugger"
	Researcher = "researcher"
	Reviewer   = "reviewer"
)

// An Outcome says how a tool call ended.
type Outcome string

// The outcomes.
const (
	OK        Outcome = "ok"
	Failed    Outcome = "failed"
	Denied    Outcome = "denied"
	Cancelled Outcome = "cancelled"
	Unknown   Outcome = "unknown" // Emend was stopped during the call, which is never run again
)

// ByPolicy marks a decision that the --edits policy made, which the model need not be told of.
const ByPolicy = "policy"

// An Event is one step of a session. Type says which of the other fields are set.
type Event struct {
	Session string    `json:"session,omitempty"`
	Seq     int64     `json:"seq,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Type    string    `json:"type,omitempty"`
	// Attempt is "" for the turn itself, and for the attempt that works on the session's own draft.
	Attempt string `json:"attempt,omitempty"`
	Agent   string `json:"agent,omitempty"`
	// Parent is set on the events of a subagent, whose definition Agent then names, and of an attempt in a race: the ID
	// of the call that gave it its task.
	Parent string `json:"parent,omitempty"`

	Text     string `json:"text,omitempty"`
	Thinking bool   `json:"thinking,omitempty"`
	Setup    *Setup `json:"setup,omitempty"`
	// Attached is the hash of the blob that holds what came with a task or a message.
	Attached string `json:"attached,omitempty"`

	Message *model.Message `json:"message,omitempty"`
	// Request marks an Input as the user's own words, which a summary keeps.
	Request bool `json:"request,omitempty"`
	// Through is the last event whose news an Input passes on, or the Input or Steer that a Guard judged.
	Through int64        `json:"through,omitempty"`
	Usage   *model.Usage `json:"usage,omitempty"`
	Cost    *float64     `json:"cost,omitempty"` // in US dollars; absent when the price is unknown

	Attempts *Attempts `json:"attempts,omitempty"`

	Call     *Call             `json:"call,omitempty"`
	Outcome  Outcome           `json:"outcome,omitempty"`
	Exit     *facts.Exit       `json:"exit,omitempty"`
	Seen     map[string]string `json:"seen,omitempty"`
	Image    *model.Image      `json:"image,omitempty"`
	Approval *Approval         `json:"approval,omitempty"`
	Answer   *Answer           `json:"answer,omitempty"`
	// Installs repeat what a call installed, once its sandbox is gone.
	Installs []string `json:"installs,omitempty"`

	Hunks  []HunkRef `json:"hunks,omitempty"`
	Files  []string  `json:"files,omitempty"`
	Accept string    `json:"accept,omitempty"`
	By     string    `json:"by,omitempty"`
	// Decision is the kind of what was undone, such as accept or reject. Accept is its id.
	Decision string `json:"decision,omitempty"`

	// Servers are the language servers for which the session offers its tools.
	Servers  []string     `json:"servers,omitempty"`
	Errors   []hunk.Error `json:"errors,omitempty"`
	ViewHash string       `json:"viewHash,omitempty"`

	Judgement  *Judgement       `json:"judgement,omitempty"`
	Todos      []TodoItem       `json:"todos,omitempty"`
	Check      *verdict.Check   `json:"check,omitempty"`
	Result     *verdict.Result  `json:"result,omitempty"`
	Verdict    *verdict.Verdict `json:"verdict,omitempty"`
	Labels     *verdict.Labels  `json:"labels,omitempty"`
	Review     *finding.Review  `json:"review,omitempty"`
	Finding    int              `json:"finding,omitempty"` // its number
	Compaction *Compaction      `json:"compaction,omitempty"`
	Race       *Race            `json:"race,omitempty"`
	End        *End             `json:"end,omitempty"`
}

// Attempts say which attempt at a request comes next, after how long, and how many there may be.
type Attempts struct {
	Next       int   `json:"next"`
	Of         int   `json:"of"`
	WaitMillis int64 `json:"waitMillis"`
}

// A Setup is what was in force for a turn.
type Setup struct {
	Kind      TurnKind   `json:"kind"`
	Mode      Mode       `json:"mode"`
	Provider  string     `json:"provider,omitempty"`
	Model     string     `json:"model,omitempty"`
	Reasoning string     `json:"reasoning,omitempty"`
	Window    int        `json:"window,omitempty"` // in tokens
	Edits     Edits      `json:"edits"`
	Guard     string     `json:"guard"`
	Sandbox   facts.Info `json:"sandbox"`
	Holder    string     `json:"holder"` // the program that runs the turn
	// Picked means that the user chose this model for the session, and no setting did.
	Picked bool `json:"picked,omitempty"`
	// Directory is where in the workspace the user stood.
	Directory string `json:"directory,omitempty"`
	// Retry means that the turn goes on with the task of an earlier one.
	Retry bool `json:"retry,omitempty"`
	// Attempts is set if several race.
	Attempts int `json:"attempts,omitempty"`
}

// A Mode says what the agent may do.
type Mode string

// The modes.
const (
	Act  Mode = "act"
	Plan Mode = "plan" // only read
)

// Edits is the policy by which hunks reach the user's files.
type Edits string

// The edit policies.
const (
	EditsReview   Edits = "review"   // the user decides later
	EditsAsk      Edits = "ask"      // the user decides after each call
	EditsApply    Edits = "apply"    // each edit is accepted at once
	EditsVerified Edits = "verified" // the draft is accepted once it has passed
)

// A TurnKind says what a turn is for.
type TurnKind string

// The kinds of turn.
const (
	KindTask    TurnKind = "task"
	KindFix     TurnKind = "fix"
	KindVerify  TurnKind = "verify"
	KindReview  TurnKind = "review"
	KindCompact TurnKind = "compact"
)

// Shell is the Tool of a Call that the user typed after a "!".
const Shell = "shell"

// A Call describes a tool call for people.
type Call struct {
	ID        string          `json:"id"`
	Tool      string          `json:"tool,omitempty"`
	Title     string          `json:"title,omitempty"`
	Effect    effect.Kind     `json:"effect,omitempty"`
	Paths     []string        `json:"paths,omitempty"`
	Command   string          `json:"command,omitempty"`
	Directory string          `json:"directory,omitempty"`
	Where     string          `json:"where,omitempty"`
	Args      json.RawMessage `json:"args,omitempty"` // only where nothing else shows what will be sent
}

// A HunkRef names a hunk as it was at the time of an event.
type HunkRef struct {
	ID      string    `json:"id"`
	Path    string    `json:"path"`
	From    string    `json:"from,omitempty"`
	Kind    hunk.Kind `json:"kind"`
	Line    int       `json:"line"`
	Added   int       `json:"added"`
	Removed int       `json:"removed"`
}

// A Judgement is the answer of a side call, or of the local shortcut that stands in for one.
type Judgement struct {
	Check  string `json:"check"` // triage, reflection, output, tie-break, or prompt for hooks on a Steer
	Route  string `json:"route,omitempty"`
	Block  bool   `json:"block"`
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"` // the call failed
}

// A TodoItem is one line of the agent's visible plan.
type TodoItem struct {
	Text   string `json:"text"`
	Status string `json:"status"` // pending, in_progress or completed
}

// A Compaction records what the model can no longer see.
type Compaction struct {
	// Elided are the calls, up to the event ElidedThrough, whose output gave way to a marker.
	Elided        []string `json:"elided,omitempty"`
	ElidedThrough int64    `json:"elidedThrough,omitempty"`
	// Summary replaces every message up to and including the event Through.
	Summary string `json:"summary,omitempty"`
	Through int64  `json:"through,omitempty"`
	// Requests are the user's own words among the replaced messages.
	Requests []string `json:"requests,omitempty"`
	Before   int      `json:"before"` // estimated tokens
	After    int      `json:"after"`
}

// A Status says how a turn ended.
type Status string

// The statuses.
const (
	StatusDone        Status = "done"
	StatusError       Status = "error"
	StatusCancelled   Status = "cancelled"
	StatusBudget      Status = "budget"
	StatusStopped     Status = "stopped"     // the user denied a call and asked to stop
	StatusBlocked     Status = "blocked"     // a guardrail refused the task or the answer
	StatusInterrupted Status = "interrupted" // the process died
)

// An End is the result of a turn.
type End struct {
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	// Answer is the text to show as the result. If Overruled, it replaces the model's last message.
	Answer    string           `json:"answer"`
	Overruled bool             `json:"overruled,omitempty"`
	Verdict   *verdict.Verdict `json:"verdict"`
	Files     []string         `json:"files"`   // changed by this turn
	Denials   []Denial         `json:"denials"` // of this turn
	Pending   int              `json:"pending"` // hunks left to review
	// NotKept names the paths whose change by a command or a subagent is missing from the draft, and LeftOut the files
	// that commands wrote to ignored paths or outside the project.
	NotKept []string `json:"notKept,omitempty"`
	LeftOut []string `json:"leftOut,omitempty"`
	// Review is set for a turn of that kind.
	Review *finding.Review `json:"review,omitempty"`
	// Race is set if several attempts ran.
	Race *Race `json:"race,omitempty"`
	// Fallback names the model that took over.
	Fallback string `json:"fallback,omitempty"`
	// Resume is the hash of the stored task, if work on it is left. Retry means that a model's failure left it, so
	// that a front end offers to go on.
	Resume string `json:"resume,omitempty"`
	Retry  bool   `json:"retry,omitempty"`
	// CarryOut means that this was a finished plan, which a front end may offer to carry out.
	CarryOut bool        `json:"carryOut,omitempty"`
	Steps    int         `json:"steps"`
	Usage    model.Usage `json:"usage"`
	Cost     *float64    `json:"cost,omitempty"`
	Millis   int64       `json:"millis"`
	ExitCode int         `json:"exitCode"`
}

// A Denial is a call that did not run.
type Denial struct {
	Tool   string `json:"tool"`
	Title  string `json:"title"`
	Reason string `json:"reason"`
	// Unattended means that it needed an answer, and there was no one to ask.
	Unattended bool `json:"unattended,omitempty"`
}

// String is the hunk's place and size, such as "main.go:12 (+3 -1)".
func (h HunkRef) String() string {
	switch h.Kind {
	case "edit":
		return fmt.Sprintf("%s:%d (+%d -%d)", h.Path, h.Line, h.Added, h.Removed)
	case "move":
		return fmt.Sprintf("%s (moved from %s)", h.Path, h.From)
	case "create":
		return fmt.Sprintf("%s (new, +%d)", h.Path, h.Added)
	case "delete":
		return h.Path + " (deleted)"
	}
	return fmt.Sprintf("%s (%s)", h.Path, h.Kind)
}
