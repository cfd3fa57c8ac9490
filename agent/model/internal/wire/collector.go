package wire

import (
	"strings"

	"emend/agent/model"
)

// A Collector joins streamed fragments into parts.
type Collector struct {
	parts    []model.Part
	open     strings.Builder
	thinking bool
}

// Write extends the last part if it is of the same kind, and starts a new one otherwise.
func (c *Collector) Write(text string, thinking bool) {
	if text != "" && thinking != c.thinking {
		c.flush()
		c.thinking = thinking
	}
	c.open.WriteString(text)
}

// Add appends a part that nothing may be joined to.
func (c *Collector) Add(p model.Part) {
	c.flush()
	c.parts = append(c.parts, p)
}

// Parts returns all that was collected.
func (c *Collector) Parts() []model.Part {
	c.flush()
	return c.parts
}

func (c *Collector) flush() {
	if c.open.Len() > 0 {
		c.parts = append(c.parts, model.Part{Text: c.open.String(), Thinking: c.thinking})
		c.open.Reset()
	}
}
