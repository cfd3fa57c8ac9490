package lsp

import (
	"context"
	"errors"
	"unicode/utf8"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"emend/server"
	"emend/server/lsp/internal/wire"
	"emend/workspace/text"
)

// A method handles one kind of message from the client.
type method struct {
	// slow releases the message from the wire's order, so that typing is never held up behind it.
	slow bool
	// params returns an empty value to decode the parameters into.
	params func() any
	run    func(c *connection, ctx context.Context, params any) (any, error)
}

// none stands for parameters or a result that hold nothing.
type none struct{}

func methods() map[string]method {
	return map[string]method{
		"initialize":                     inOrder((*connection).initialize),
		"initialized":                    notification((*connection).initialized),
		"shutdown":                       inOrder((*connection).shutdown),
		"exit":                           notification((*connection).leave),
		"$/cancelRequest":                notification((*connection).cancelRequest),
		"textDocument/didOpen":           notification((*connection).didOpen),
		"textDocument/didChange":         inOrder((*connection).didChange),
		"textDocument/didSave":           notification((*connection).didSave),
		"textDocument/didClose":          notification((*connection).didClose),
		"textDocument/codeAction":        slow((*connection).codeActions),
		"textDocument/codeLens":          slow((*connection).codeLenses),
		"textDocument/hover":             slow((*connection).hover),
		"workspace/executeCommand":       slow((*connection).executeCommand),
		"window/workDoneProgress/cancel": notification((*connection).cancelProgress),

		"emend/task":          served((*connection).task),
		"emend/steer":         served((*connection).steer),
		"emend/cancel":        served((*connection).cancel),
		"emend/verify":        served((*connection).verify),
		"emend/compact":       served((*connection).compact),
		"emend/subscribe":     served((*connection).subscribe),
		"emend/unsubscribe":   served((*connection).unsubscribe),
		"emend/sessions":      served((*connection).sessions),
		"emend/deleteSession": served((*connection).deleteSession),
		"emend/status":        served((*connection).status),
		"emend/trust":         served((*connection).trust),
		"emend/models":        served((*connection).models),
		"emend/complete":      served((*connection).complete),
		"emend/draft":         served((*connection).draft),
		"emend/preview":       served((*connection).preview),
		"emend/diff":          served((*connection).diff),
		"emend/accept":        served((*connection).accept),
		"emend/reject":        served((*connection).reject),
		"emend/undo":          served((*connection).undo),
		"emend/answer":        served((*connection).answer),
		"emend/report":        served((*connection).evidence),
	}
}

func inOrder[P, R any](handler func(*connection, context.Context, *P) (R, error)) method {
	return method{
		params: func() any { return new(P) },
		run:    func(c *connection, ctx context.Context, params any) (any, error) { return handler(c, ctx, params.(*P)) },
	}
}

func notification[P any](handler func(*connection, *P)) method {
	return inOrder(func(c *connection, _ context.Context, params *P) (any, error) {
		handler(c, params)
		return nil, nil
	})
}

func slow[P, R any](handler func(*connection, context.Context, *P) (R, error)) method {
	m := inOrder(handler)
	m.slow = true
	return m
}

// served is slow for a handler that needs the Service.
func served[P, R any](handler func(*connection, context.Context, *server.Service, *P) (R, error)) method {
	return slow(func(c *connection, ctx context.Context, params *P) (any, error) {
		s, err := c.connect()
		if err != nil {
			return nil, err
		}
		return handler(c, ctx, s, params)
	})
}

func (m method) decode(raw []byte) (any, error) {
	params := m.params()
	// Lua has one value for an empty list and an empty object.
	if _, ignored := params.(*none); ignored || len(raw) == 0 || string(raw) == "null" || string(raw) == "[]" {
		return params, nil
	}
	if err := (wire.Codec{}).Unmarshal(raw, params); err != nil {
		return nil, invalid("%s", text.Line(err.Error(), 300))
	}
	return params, nil
}

// A request is a slow one that is under way.
type request struct {
	cancel context.CancelFunc
	// answered closes once the response is on the wire.
	answered <-chan struct{}
}

type answeredKey struct{}

// afterAnswer waits until the request that ctx belongs to, if any, has been answered. So a client knows a session's
// id before it gets the session's events.
func (c *connection) afterAnswer(ctx context.Context) {
	if answered, ok := ctx.Value(answeredKey{}).(<-chan struct{}); ok {
		select {
		case <-answered:
		case <-c.life.Done():
		}
	}
}

// handle runs on the goroutine that reads the wire, until it releases a slow request.
func (c *connection) handle(ctx context.Context, r *jsonrpc2.Request) (any, error) {
	result, err := c.dispatch(ctx, r)
	switch {
	case err == nil:
		return result, nil
	case r.IsCall():
		c.log().Debug("failed", "method", r.Method(), "error", err)
		return nil, onWire(err)
	}
	// jsonrpc2 ends the connection on a notification's error, so it goes to the logs.
	c.log().Warn("dropped a notification", "method", r.Method(), "error", err)
	if c.started.Load() {
		c.notify(protocol.MethodWindowLogMessage, &protocol.LogMessageParams{Type: protocol.MessageTypeError, Message: r.Method() + ": " + err.Error()})
	}
	if c.started.Load() && carriesText(r.Method()) {
		c.loseTrack(r.Method(), r.Params())
	}
	return nil, nil
}

func carriesText(method string) bool {
	return method == protocol.MethodTextDocumentDidOpen || method == protocol.MethodTextDocumentDidChange
}

func (c *connection) dispatch(ctx context.Context, r *jsonrpc2.Request) (result any, err error) {
	defer c.survive(&err)
	name := r.Method()
	m, known := c.methods[name]
	switch {
	case name == protocol.MethodExit:
	case !r.IsCall() && (!known || c.finished.Load()):
		return nil, nil
	case c.finished.Load():
		return nil, errShutDown()
	case !c.started.Load() && name != protocol.MethodInitialize:
		return nil, jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "send initialize first")
	case !known:
		return nil, jsonrpc2.Errorf(jsonrpc2.MethodNotFound, "there is no method %q", text.Line(name, 80))
	case carriesText(name) && c.client.rules.Encoding == protocol.PositionEncodingKindUTF8 && !utf8.Valid(r.Params()):
		// Decoding makes three bytes of each stray one, and every later column of its line would be off.
		return nil, invalid("the text is not UTF-8")
	}
	params, err := m.decode(r.Params())
	if err != nil {
		return nil, err
	}
	if !m.slow {
		return m.run(c, c.life, params)
	}
	if !c.enter() {
		return nil, errShutDown()
	}
	defer c.work.Done()
	// jsonrpc2 cancels a request's context after it has written the response.
	answered, id := ctx.Done(), r.ID()
	own, cancel := context.WithCancel(context.WithValue(c.life, answeredKey{}, answered))
	defer cancel()
	c.mu.Lock()
	c.requests[id] = request{cancel, answered}
	c.mu.Unlock()
	go func() {
		<-answered
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.requests[id].answered == answered {
			delete(c.requests, id)
		}
	}()
	jsonrpc2.Async(ctx)
	return m.run(c, own, params)
}

func errShutDown() error {
	return jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server has been shut down")
}

func (c *connection) cancelRequest(p *protocol.CancelParams) {
	var id jsonrpc2.ID
	switch given := p.ID.(type) {
	case protocol.Integer:
		id = jsonrpc2.NewNumberID(int64(given))
	case protocol.String:
		id = jsonrpc2.NewStringID(string(given))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if r, ok := c.requests[id]; ok && id.IsValid() {
		r.cancel()
	}
}

func (c *connection) shutdown(context.Context, *none) (any, error) {
	c.drain()
	c.finished.Store(true)
	return nil, c.stop()
}

func (c *connection) leave(*none) {
	var err error
	if !c.finished.Swap(true) {
		err = errors.New("the editor sent exit without shutdown")
	}
	select {
	case c.exit <- err:
	default:
	}
}
