package openai

import "strings"

// thinkTags separates the <think> block that opens a reply when the server has no parser for the model's reasoning.
type thinkTags struct {
	held         string // what may yet turn out to be a tag
	inside, past bool
}

const openTag, closeTag = "<think>", "</think>"

func (t *thinkTags) split(s string, write func(s string, thinking bool)) {
	s, t.held = t.held+s, ""
	if !t.inside && !t.past {
		start := strings.TrimLeft(s, " \r\n")
		if rest, ok := strings.CutPrefix(start, openTag); ok {
			s, t.inside = rest, true
		} else if strings.HasPrefix(openTag, start) {
			t.held = s
			return
		}
		t.past = true
	}
	if t.inside {
		thinking, rest, closed := strings.Cut(s, closeTag)
		if i := strings.LastIndexByte(s, '<'); !closed && i >= 0 && strings.HasPrefix(closeTag, s[i:]) {
			thinking, t.held = s[:i], s[i:]
		}
		write(thinking, true)
		s, t.inside = rest, !closed
	}
	write(s, false)
}

func (t *thinkTags) flush(write func(s string, thinking bool)) { write(t.held, t.inside) }
