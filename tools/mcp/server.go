package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"emend/tools"
	"emend/workspace/text"
)

const (
	// startTime leaves room for npx or uvx to download the server.
	startTime = 2 * time.Minute
	maxListed = 1000
)

// A server keeps its tools when its connection ends, so that the model's tool list stays the same, and connects
// again at the next call.
type server struct {
	owner  *Servers
	config Config
	prefix string

	mu      sync.Mutex
	current *link
	tools   []tools.Tool
	// progress maps the token of each running call to its listener.
	progress sync.Map
}

// A link is one attempt to connect. Once settled is closed it has either a session or an error.
type link struct {
	settled, ended chan struct{}
	session        *sdk.ClientSession
	err            error
	drop           context.CancelCauseFunc
	ctx            context.Context
}

func (s *server) warn(kind, problem string) {
	ss := s.owner
	if _, told := ss.warned.LoadOrStore([2]string{s.config.Name, kind}, true); !told && ss.o.Warn != nil && ss.ctx.Err() == nil {
		ss.o.Warn(text.Line(fmt.Sprintf("The MCP server %s %s", s.config.Name, problem), 900))
	}
}

// link returns the live or pending connection, and starts one if there is none.
func (s *server) link() *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if previous := s.current; previous == nil || previous.ctx.Err() != nil && s.owner.ctx.Err() == nil {
		l := &link{settled: make(chan struct{}), ended: make(chan struct{})}
		l.ctx, l.drop = context.WithCancelCause(s.owner.ctx)
		s.current = l
		go func() {
			if previous != nil {
				<-previous.ended
			}
			s.run(l)
		}()
	}
	return s.current
}

// run holds one connection from its start to its end.
func (s *server) run(l *link) {
	defer close(l.ended)
	changed := make(chan struct{}, 1)
	timer := time.AfterFunc(startTime, func() { l.drop(fmt.Errorf("it did not answer within %s", startTime)) })
	conn, err := s.connect(l.ctx, changed)
	if err == nil {
		defer conn.close()
		err = s.list(l.ctx, conn.session)
	}
	timer.Stop()
	if err != nil {
		l.drop(err)
		l.err = context.Cause(l.ctx)
		s.warn("down", "did not start, so its tools are left out: "+l.err.Error())
		close(l.settled)
		return
	}
	l.session = conn.session
	close(l.settled)

	go func() {
		err := conn.explain(conn.session.Wait())
		if l.ctx.Err() == nil {
			s.warn("down", "stopped, and is started again at its next call: "+err.Error())
		}
		l.drop(err)
	}()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-changed:
			if err := s.list(l.ctx, conn.session); err != nil && l.ctx.Err() == nil {
				s.warn("list", "changed its tools, and the old list stays: "+err.Error())
			}
		}
	}
}

func (s *server) list(ctx context.Context, session *sdk.ClientSession) error {
	if offers := session.InitializeResult().Capabilities; offers != nil && offers.Tools == nil {
		return nil
	}
	var listed []*sdk.Tool
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return fmt.Errorf("listing its tools failed: %w", err)
		}
		if listed = append(listed, tool); len(listed) > maxListed {
			return fmt.Errorf("it lists more than %d tools", maxListed)
		}
	}
	offered := s.adapt(listed)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools = offered
	return nil
}

// wait reports false if ctx ends before the link is settled.
func (l *link) wait(ctx context.Context) bool {
	select {
	case <-l.settled:
	case <-ctx.Done():
	}
	select {
	case <-l.settled:
		return true
	default:
		return false
	}
}

func (s *server) status(ctx context.Context) (Status, []tools.Tool) {
	s.mu.Lock()
	l := s.current
	s.mu.Unlock()
	status := Status{Name: s.config.Name, State: "ready"}
	if !l.wait(ctx) {
		status.State = "starting"
	} else if err := context.Cause(l.ctx); err != nil {
		status.State, status.Error = "failed", text.Line(err.Error(), 800)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tool := range s.tools {
		status.Tools = append(status.Tools, tool.Name)
	}
	return status, s.tools
}

// ready returns a live connection.
func (s *server) ready(ctx context.Context) (*link, error) {
	if s.owner.ctx.Err() != nil {
		return nil, errors.New("the MCP servers have been closed")
	}
	l := s.link()
	if !l.wait(ctx) {
		return nil, ctx.Err()
	}
	if l.err != nil {
		return nil, fmt.Errorf("the MCP server %s is down, and the call was not made: %s", s.config.Name, text.Line(l.err.Error(), 800))
	}
	return l, nil
}
