package tools

import (
	"time"

	"emend/workspace/search"
)

// A Check is a command that Emend itself runs on the view: a verification check or a hook.
type Check struct {
	Command, Directory string
	// Timeout of zero means the longest that the settings allow.
	Timeout time.Duration
	// Overlay, if not nil, is laid over the disk in place of the view.
	Overlay search.Overlay
	Stdin   []byte
	// Keep makes the command's changes join the draft. Otherwise they are gone before the next command.
	Keep bool
}
