package wire

import (
	"bytes"
	"slices"
	"sync"

	"emend/agent/model"
)

// cache holds the encodings of the latest conversations: a session's coding, debugging and research agents.
type cache struct {
	mu     sync.Mutex
	recent []*conversation
}

const cachedConversations = 4

// A conversation keeps a copy of everything that it has encoded and compares it on each request, so it stays right
// however the history is rewritten. Equal strings usually share their memory, which makes that nearly free.
type conversation struct {
	id string

	mu       sync.Mutex
	lost     concessions
	system   string
	answer   string
	tools    []model.Tool
	preamble encoding
	turns    []encoding
}

type encoding struct {
	of          Turn
	data        []byte
	fingerprint string // of this and all before it
}

func (c *cache) open(id string) *conversation {
	found := &conversation{id: id}
	if id == "" {
		return found
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.recent, func(v *conversation) bool { return v.id == id }); i >= 0 {
		found = c.recent[i]
		c.recent = slices.Delete(c.recent, i, i+1)
	} else if len(c.recent) == cachedConversations {
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	c.recent = append(c.recent, found)
	return found
}

// encode fills in the exchange's preamble, turns and prefix.
func (c *conversation) encode(x *Exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	req, dialect := x.Request, x.client.dialect
	if len(req.Messages) < max(c.lost.signatures, c.lost.images) {
		c.lost = concessions{} // the history was compacted
	}
	if c.preamble.data == nil || req.System != c.system || string(req.Answer) != c.answer || !slices.EqualFunc(req.Tools, c.tools, sameTool) {
		data := dialect.Preamble(req)
		c.system, c.answer, c.tools, c.turns = req.System, string(req.Answer), slices.Clone(req.Tools), nil
		c.preamble = encoding{data: data, fingerprint: Fingerprint("", data)}
		for i := range c.tools {
			c.tools[i].Schema = bytes.Clone(c.tools[i].Schema)
		}
	}
	turns := arrange(x.client.Config, req, c.lost)
	x.preamble, x.Prefix, x.Turns = c.preamble.data, c.preamble.fingerprint, make([][]byte, len(turns))
	for i, t := range turns {
		if i == len(c.turns) || !sameTurn(t, c.turns[i].of) {
			t.Prefix = x.Prefix
			data := dialect.Encode(t)
			c.turns = append(slices.Delete(c.turns, i, len(c.turns)), encoding{detach(t), data, Fingerprint(t.Prefix, data)})
		}
		x.Turns[i], x.Prefix = c.turns[i].data, c.turns[i].fingerprint
	}
}

// disown gives up the signatures of the first n messages or, if that was done already, their calls.
func (c *conversation) disown(n int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.lost.signatures < n:
		c.lost.signatures = n
	case c.lost.calls < n:
		c.lost.calls = n
	default:
		return false
	}
	return true
}

// dropImages gives up the images in messages, and reports whether any was still being sent.
func (c *conversation) dropImages(messages []model.Message) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	sent := messages[min(c.lost.images, len(messages)):]
	c.lost.images = len(messages)
	return slices.ContainsFunc(sent, func(m model.Message) bool { return HasImage(m.Parts) })
}

func sameTool(a, b model.Tool) bool {
	return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
}

// sameTurn need not compare what the answers are to: that was compared with the turn before.
func sameTurn(a, b Turn) bool {
	return slices.EqualFunc(a.Parts, b.Parts, samePart) &&
		slices.EqualFunc(a.Answers, b.Answers, func(p, q Answer) bool { return p.Text == q.Text && p.Failed == q.Failed })
}

func samePart(a, b model.Part) bool {
	switch {
	case a.Text != b.Text, a.Thinking != b.Thinking, !bytes.Equal(a.Opaque, b.Opaque):
		return false
	case a.Call != nil && b.Call != nil:
		return a.Call.ID == b.Call.ID && a.Call.Name == b.Call.Name && bytes.Equal(a.Call.Args, b.Call.Args)
	case a.Image != nil && b.Image != nil:
		return a.Image.MediaType == b.Image.MediaType && bytes.Equal(a.Image.Data, b.Image.Data)
	}
	return a.Call == b.Call && a.Image == b.Image
}

// detach copies what a turn still shares with the caller's messages and the caller could change.
func detach(t Turn) Turn {
	for i := range t.Parts {
		p := &t.Parts[i]
		p.Opaque = bytes.Clone(p.Opaque)
		if p.Call != nil {
			p.Call.Args = bytes.Clone(p.Call.Args)
		}
		if p.Image != nil {
			p.Image = &model.Image{MediaType: p.Image.MediaType, Data: bytes.Clone(p.Image.Data)}
		}
	}
	return t
}
