// Package lsp serves Emend to an editor over the Language Server Protocol. docs/protocol.md describes the wire.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"emend/server"
	"emend/server/lsp/internal/wire"
	"emend/workspace/text"
)

// A connection is the server's side of one editor's session.
type connection struct {
	rpc     jsonrpc2.Conn
	options server.Options
	methods map[string]method
	client  client // set by initialize, before anything reads it

	life context.Context
	end  context.CancelFunc
	exit chan error
	stop func() error
	// started and finished follow initialize and shutdown.
	started, finished atomic.Bool

	service atomic.Pointer[server.Service] // nil while the settings are not valid
	docs    documents
	board   board

	mu       sync.Mutex
	work     sync.WaitGroup
	requests map[jsonrpc2.ID]request // those that were released from the wire's order
	offer    *offer
	feeds    map[string]*feed           // by session
	progress map[protocol.String]string // sessions, by token
	previews string                     // the folder of documents to show

	// starting is held while a turn starts, and guards the rest. Both are by session.
	starting sync.Mutex
	attended map[string]int  // how many turns are being shown
	own      map[string]bool // its running turn was started here
}

// Serve speaks LSP on in and out until the client exits, in ends, or ctx does. It needs neither trust nor a key to start.
func Serve(ctx context.Context, in io.Reader, out io.Writer, o server.Options) error {
	c := &connection{
		options: o, methods: methods(), exit: make(chan error, 1),
		requests: map[jsonrpc2.ID]request{}, feeds: map[string]*feed{}, progress: map[protocol.String]string{},
		attended: map[string]int{}, own: map[string]bool{},
	}
	c.docs.open, c.docs.lost = map[string]*document{}, map[string]string{}
	c.board.init()
	c.life, c.end = context.WithCancel(ctx)
	c.stop = sync.OnceValue(c.close)
	stream := wire.New(in, out)
	stream.Ending, stream.Dropped = c.drain, c.dropped
	stream.Refused = func(err error) { c.log().Warn("refused a message", "error", err) }
	c.rpc = jsonrpc2.NewConn(stream, jsonrpc2.WithCodec(wire.Codec{}))
	c.rpc.Go(context.WithoutCancel(ctx), c.handle)
	var err error
	select {
	case err = <-c.exit:
	case <-ctx.Done():
	case <-c.life.Done(): // shut down, and waiting for exit
		select {
		case err = <-c.exit:
		case <-ctx.Done():
		case <-stream.Closed():
		}
	case <-stream.Closed():
		err = c.rpc.Err()
	}
	return errors.Join(err, c.stop())
}

func (c *connection) close() error {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.work.Wait()
	c.removePreviews()
	c.docs.Lock()
	s := c.service.Swap(nil)
	c.docs.Unlock() // Close waits for turns, and one that is editing a document needs this lock to give up
	if s == nil {
		return nil
	}
	return s.Close()
}

// drain gives the requests that are under way a moment to be answered, and then cancels them.
func (c *connection) drain() {
	c.mu.Lock()
	var open []request
	for _, r := range c.requests {
		open = append(open, r)
	}
	c.mu.Unlock()
	patience, stop := context.WithTimeout(c.life, time.Second)
	defer stop()
	for _, r := range open {
		select {
		case <-r.answered:
		case <-patience.Done():
			r.cancel()
		}
	}
}

// enter counts one more piece of work that must end before the Service closes, unless that has begun.
func (c *connection) enter() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return false
	}
	c.work.Add(1)
	return true
}

// spawn runs work in the background. It must end with c.life.
func (c *connection) spawn(work func()) bool {
	if !c.enter() {
		return false
	}
	go func() {
		defer c.work.Done()
		var err error
		defer func() { c.report(err) }()
		defer c.survive(&err)
		work()
	}()
	return true
}

// survive, deferred, turns a panic into an error.
func (c *connection) survive(err *error) {
	if cause := recover(); cause != nil {
		c.log().Error("panic", "cause", cause, "stack", string(debug.Stack()))
		*err = jsonrpc2.Errorf(jsonrpc2.InternalError, "internal error: %v; please report it, with the log", cause)
	}
}

func (c *connection) log() *slog.Logger {
	if s := c.service.Load(); s != nil {
		return s.Logger()
	}
	return slog.New(slog.DiscardHandler)
}

func (c *connection) notify(method string, params any) {
	if err := c.rpc.Notify(c.life, method, params); err != nil {
		c.log().Debug("not sent", "method", method, "error", err)
	}
}

// call sends a request, and withdraws it if ctx ends first.
func (c *connection) call(ctx context.Context, method string, params, result any) error {
	id, err := c.rpc.Call(ctx, method, params, result)
	if number, ok := id.Number(); ok && err != nil && ctx.Err() != nil && c.life.Err() == nil {
		c.notify(protocol.MethodCancelRequest, map[string]int64{"id": number})
	}
	return err
}

// say shows the user a message.
func (c *connection) say(kind protocol.MessageType, format string, args ...any) {
	c.notify(protocol.MethodWindowShowMessage, &protocol.ShowMessageParams{Type: kind, Message: "Emend: " + inert(text.Printable(fmt.Sprintf(format, args...)))})
}

func (c *connection) report(err error) {
	if err != nil && c.life.Err() == nil {
		c.say(protocol.MessageTypeError, "%s", text.Line(err.Error(), 600))
	}
}

// pause waits, and reports whether the connection is still alive.
func (c *connection) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-c.life.Done():
		return false
	}
}
