package scripts

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"emend/sandbox"
)

// A Line is the connection to a container's Keeper.
type Line struct {
	// Dead is closed when the Keeper says no more.
	Dead chan struct{}

	to       io.Writer
	said     chan string // closed after Dead
	patience time.Duration
	giveUp   func()
	asking   sync.Mutex
}

// Listen returns a Line. giveUp ends the container, when its Keeper has not answered within patience.
func Listen(from io.ReadCloser, to io.Writer, patience time.Duration, giveUp func()) *Line {
	l := &Line{Dead: make(chan struct{}), to: to, said: make(chan string, 1), patience: patience, giveUp: giveUp}
	go func() {
		defer close(l.said)
		defer close(l.Dead)
		defer from.Close()
		for lines := bufio.NewScanner(from); lines.Scan(); {
			select {
			case l.said <- lines.Text():
			default: // nobody asked
			}
		}
	}()
	return l
}

// Hear returns the Keeper's next line, or "" if none will come in time.
func (l *Line) Hear(ctx context.Context) string {
	select {
	case line := <-l.said:
		return line
	case <-ctx.Done():
	case <-time.After(l.patience):
	}
	return ""
}

// Alive reports whether the Keeper may still answer.
func (l *Line) Alive() bool {
	select {
	case <-l.Dead:
		return false
	default:
		return true
	}
}

// Kill ends every process with the tag, and reports whether the Keeper answered.
func (l *Line) Kill(tag string) bool {
	l.asking.Lock()
	defer l.asking.Unlock()
	_, _ = io.WriteString(l.to, tag+"\n")
	answered := l.Hear(context.Background()) != ""
	if !answered && l.Alive() {
		l.giveUp()
	}
	return answered
}

// A Cell is a running container, held open by a Line.
type Cell interface {
	Alive() bool
	Kill(tag string) bool
	Remove() error
}

// Cells are the containers of one Box: Main, and one that is started for the first command that needs the network.
type Cells[C Cell] struct {
	Main C
	// Tags holds the number of the last command.
	Tags    atomic.Int64
	stopped atomic.Int64 // commands up to this one were ended by KillAll
	closed  atomic.Bool

	mu     sync.Mutex
	online Cell
}

// Open reports whether Main can take commands.
func (s *Cells[C]) Open() bool { return !s.closed.Load() && s.Main.Alive() }

// Stopped reports whether KillAll or Close has ended the command with this number.
func (s *Cells[C]) Stopped(number int64) bool { return s.closed.Load() || number <= s.stopped.Load() }

// For returns the container that a command runs in. start makes the one with the network.
func (s *Cells[C]) For(online bool, start func() (C, error)) (c C, err error) {
	if online {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	switch {
	case !s.Open():
		return c, sandbox.ErrClosed
	case !online:
		return s.Main, nil
	case s.online != nil && s.online.Alive():
		return s.online.(C), nil
	case s.online != nil:
		_, s.online = s.online.Remove(), nil // it has ended by itself
	}
	if c, err = start(); err == nil {
		s.online = c
	}
	return c, err
}

// KillAll is that of a sandbox.Box.
func (s *Cells[C]) KillAll() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped.Store(s.Tags.Load())
	if s.online != nil {
		s.online.Kill("all")
	}
	if !s.Main.Kill("all") {
		return sandbox.ErrClosed
	}
	return nil
}

// Remove removes the containers and then calls release, the first time.
func (s *Cells[C]) Remove(release func() error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed.Swap(true) {
		return nil
	}
	if s.online != nil {
		err = s.online.Remove() // first, or the volumes would be in use
	}
	return errors.Join(err, s.Main.Remove(), release())
}
