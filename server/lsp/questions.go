package lsp

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"go.lsp.dev/protocol"

	"emend/server"
	"emend/workspace/text"
)

// choose puts a question to the user, and returns the index of the answer. Anything but one of the labels is -1.
func (c *connection) choose(ctx context.Context, question string, labels ...string) int {
	params := &protocol.ShowMessageRequestParams{Type: protocol.MessageTypeWarning, Message: "Emend: " + inert(question)}
	for _, label := range labels {
		params.Actions = append(params.Actions, protocol.MessageActionItem{Title: label})
	}
	var chosen protocol.MessageActionItem
	if c.call(ctx, protocol.MethodWindowShowMessageRequest, params, &chosen) != nil {
		return -1
	}
	return slices.Index(labels, chosen.Title)
}

// An asking is a question of a turn that the user has been told of.
type asking struct {
	withdraw context.CancelFunc
	at       protocol.Location // where the user was
	// unseen means that no dialogue is showing it.
	unseen atomic.Bool
}

// raiseQuestions tells the user of new questions, and takes back the dialogues of those that have been answered.
func (c *connection) raiseQuestions(s *server.Service, questions []server.Question) {
	for key, a := range c.board.asked {
		if !slices.ContainsFunc(questions, func(q server.Question) bool { return q.Session+q.ID == key }) {
			a.withdraw()
			delete(c.board.asked, key)
		}
	}
	for _, q := range questions {
		if c.board.asked[q.Session+q.ID] != nil {
			continue
		}
		ctx, withdraw := context.WithCancel(c.life)
		c.docs.Lock()
		a := &asking{withdraw: withdraw, at: c.docs.cursor}
		c.docs.Unlock()
		c.board.asked[q.Session+q.ID] = a
		c.spawn(func() { c.raise(ctx, s, q, a) })
	}
}

func (c *connection) raise(ctx context.Context, s *server.Service, q server.Question, a *asking) {
	c.starting.Lock()
	own := c.own[q.Session]
	c.starting.Unlock()
	chosen := -1
	// A dialogue takes the keyboard, so only a turn that was started from this editor may open one.
	if own {
		labels := make([]string, len(q.Options))
		for i, o := range q.Options {
			labels[i] = o.Label
		}
		question := q.Question
		if len(q.Hunks) <= 3 {
			question = questionText(q, 8)
		}
		chosen = c.choose(ctx, question, labels...)
	}
	switch {
	case chosen >= 0:
		if _, err := c.answer(c.life, s, &answerParams{Session: q.Session, ID: q.ID, Answer: q.Options[chosen].Answer}); !errors.Is(err, server.ErrNoQuestion) {
			c.report(err)
		}
	case ctx.Err() == nil:
		a.unseen.Store(true)
		c.board.changed.ring()
		c.say(protocol.MessageTypeWarning, "answer with a code action: %s", text.Line(q.Question, 300))
	}
}

// An offer is a command that waits for the user's yes, from a dialogue or from a code action.
type offer struct {
	protocol.Command
	withdraw context.CancelFunc
}

func (c *connection) currentOffer() *offer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.offer
}

// propose replaces any earlier offer. It returns at once, because Helix abandons a request after 20 seconds.
func (c *connection) propose(question, yes string, cmd protocol.Command) {
	ctx, withdraw := context.WithCancel(c.life)
	o := &offer{cmd, withdraw}
	c.mu.Lock()
	if c.offer != nil {
		c.offer.withdraw()
	}
	c.offer = o
	c.mu.Unlock()
	c.spawn(func() {
		switch chosen := c.choose(ctx, question, yes, "Cancel"); {
		case chosen < 0 && ctx.Err() == nil:
			c.say(protocol.MessageTypeWarning, "%s To go on, use the code action %q.", question, cmd.Title)
		case chosen >= 0 && c.takeOffer(o) && chosen == 0:
			_, err := c.execute(c.life, cmd.Command, cmd.Arguments)
			c.report(err)
		}
	})
}

// takeOffer ends an offer, and reports whether it still stood.
func (c *connection) takeOffer(o *offer) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o == nil || c.offer != o {
		return false
	}
	o.withdraw()
	c.offer = nil
	return true
}
