// Package model is the provider-neutral form of a conversation with a language model.
package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// A Model answers requests. It is safe for concurrent use.
type Model interface {
	// Stream reports the reply to onDelta, which may be nil, as it arrives.
	// A reply that did not finish is an error, never a partial Reply. With an error, Usage is what was billed in vain.
	Stream(ctx context.Context, req Request, onDelta func(Delta)) (Reply, error)
}

// Role says who wrote a message. Tool results belong to the user.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// A Message is one side's contribution. It is stored as JSON and replayed as it was received.
type Message struct {
	Role  Role   `json:"role"`
	Parts []Part `json:"parts"`
	// Provider and Model name the author of an assistant message: Opaque data goes back only to that provider.
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
}

// A Part is text, thinking, a call, a result or an image.
type Part struct {
	Text     string  `json:"text,omitempty"`
	Thinking bool    `json:"thinking,omitempty"` // Text is the model's reasoning, and may be empty
	Call     *Call   `json:"call,omitempty"`
	Result   *Result `json:"result,omitempty"`
	Image    *Image  `json:"image,omitempty"`
	// Opaque is what the provider needs to take this part back, such as a signature.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// A Call asks for a tool. Its ID is never empty, and Args is always a JSON object.
type Call struct {
	ID   string          `json:"id"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
	// Invalid holds the arguments as sent when they were not a JSON object. Such a call must not run.
	Invalid string `json:"invalid,omitempty"`
}

// NewCall makes a Call from arguments as a model sent them. None at all mean an empty object.
func NewCall(id, name, args string) *Call {
	call := &Call{ID: id, Name: name, Args: json.RawMessage("{}")}
	var compact bytes.Buffer
	switch trimmed := strings.TrimSpace(args); {
	case trimmed == "" || trimmed == "null":
	case trimmed[0] == '{' && json.Compact(&compact, []byte(trimmed)) == nil:
		call.Args = compact.Bytes()
	default:
		call.Invalid = args
	}
	return call
}

// A Result answers the Call with the same ID.
type Result struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
	Image  *Image `json:"image,omitempty"`
}

// An Image is an encoded picture.
type Image struct {
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
}

// A Tool is offered to the model. Schema is a JSON Schema with an object at its root.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// A Request is one step of a conversation.
//
// Messages end with a user message, and every call has its result in the next message. That message may hold text
// after its results, and two user messages may follow each other: adapters arrange both as their service requires.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool
	// Answer, if set, is the JSON Schema that the reply's text must follow.
	Answer    json.RawMessage
	Reasoning string // a level, or "" for the model's default
	// Conversation identifies an append-only history, for prompt caches. It is empty for a one-off request.
	Conversation string
	// MaxOutput, if set, is the service's own limit on a reply, in place of the catalogue's guess.
	MaxOutput int `json:",omitempty"`
	// Delegated marks a subagent's request, whose first message is its task.
	Delegated bool `json:",omitempty"`
	// Attempt numbers the histories that go on side by side from one Conversation, in a race.
	Attempt int `json:",omitempty"`
}

// Stop says why a reply ended.
type Stop string

// The ways a reply ends.
const (
	Done      Stop = "done"
	Truncated Stop = "truncated" // the output limit was reached; a call that was cut off has been dropped
	Refused   Stop = "refused"   // Reply.Detail has the service's reason
)

// A Reply is a whole answer.
type Reply struct {
	Message Message
	Stop    Stop
	Detail  string
	Usage   Usage
}

// Usage counts tokens. Input includes CacheRead and CacheWrite, and Output includes Reasoning.
type Usage struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheRead  int `json:"cacheRead,omitempty"`
	CacheWrite int `json:"cacheWrite,omitempty"`
	Reasoning  int `json:"reasoning,omitempty"`
	// Resent is the part of Input that was billed again, because the reply took several requests.
	Resent int `json:"resent,omitempty"`
}

// Add returns the sum of two counts.
func (u Usage) Add(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite, u.Reasoning + v.Reasoning, u.Resent + v.Resent}
}

// Prompt is the size of the conversation that one reply answered.
func (u Usage) Prompt() int { return u.Input - u.Resent }

// A Delta is progress: a piece of text or thinking, or a retry, which voids the pieces before it.
type Delta struct {
	Text     string
	Thinking bool
	Retry    *Retry
}

// Text returns the message's visible text.
func (m Message) Text() string {
	var b strings.Builder
	for _, p := range m.Parts {
		if !p.Thinking {
			b.WriteString(p.Text)
		}
	}
	return b.String()
}

// Calls returns the message's tool calls, in order.
func (m Message) Calls() []Call {
	var calls []Call
	for _, p := range m.Parts {
		if p.Call != nil {
			calls = append(calls, *p.Call)
		}
	}
	return calls
}

// ErrKeyRefused is wrapped by the error of a request for a list of models whose key the service does not take.
var ErrKeyRefused = errors.New("the key was refused")

// ErrOverflow is wrapped by errors that mean the request does not fit the model's window.
var ErrOverflow = errors.New("the conversation does not fit the model's context window")

// An OverflowError is ErrOverflow with what the service said.
type OverflowError struct {
	Window int // the real window in tokens, or 0 if the service did not name it
	Detail string
}

func (e *OverflowError) Error() string { return ErrOverflow.Error() + ": " + e.Detail }

func (e *OverflowError) Unwrap() error { return ErrOverflow }

// WithoutThinking returns the messages without their reasoning, which is only valid after the history that it was
// written for. Use it on the turns that a compaction keeps. Calls keep their signatures, which Gemini insists on and
// does not tie to the history. A message that held nothing else is left out.
func WithoutThinking(messages []Message) []Message {
	kept := make([]Message, 0, len(messages))
	for _, m := range messages {
		m.Parts = slices.DeleteFunc(slices.Clone(m.Parts), func(p Part) bool { return p.Thinking })
		if len(m.Parts) > 0 {
			kept = append(kept, m)
		}
	}
	return kept
}
