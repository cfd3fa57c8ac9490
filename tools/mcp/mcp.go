// Package mcp offers the tools of Model Context Protocol servers to a model.
package mcp

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"emend/tools"
)

// Options configure Start.
type Options struct {
	// Dir is the workspace's root: a server's working folder, and the one root that it is told of.
	Dir string
	// KeyVariables name the variables that hold Emend's keys. No server inherits them.
	KeyVariables []string
	// Warn hears of each problem once, from any goroutine.
	Warn func(string)
	// Version is Emend's, for the handshake.
	Version string
	// Wait is how long after Start that Tools still waits for a server. The default is 5 s.
	Wait time.Duration
	// CallTime bounds one call. The default is 10 minutes.
	CallTime time.Duration
}

func (o Options) isKey(name string) bool {
	return slices.ContainsFunc(o.KeyVariables, func(key string) bool { return strings.EqualFold(key, name) })
}

// Servers are the MCP servers of one session or process. They are safe for concurrent use.
type Servers struct {
	o        Options
	servers  []*server
	deadline time.Time
	ctx      context.Context
	cancel   context.CancelFunc
	warned   sync.Map
}

// Start connects to the servers in the background. Of two with one name the later counts.
func Start(configs []Config, o Options) *Servers {
	o.Wait, o.CallTime = cmp.Or(o.Wait, 5*time.Second), cmp.Or(o.CallTime, 10*time.Minute)
	ss := &Servers{o: o, deadline: time.Now().Add(o.Wait)}
	ss.ctx, ss.cancel = context.WithCancel(context.Background())
	byName := map[string]Config{}
	for _, c := range configs {
		byName[c.Name] = c
	}
	maps.DeleteFunc(byName, func(_ string, c Config) bool { return c.Disabled })
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s := &server{owner: ss, config: byName[name], prefix: prefix(name)}
		ss.servers = append(ss.servers, s)
		s.link()
	}
	return ss
}

// Tools returns the tools of the servers that are up, in a stable order. Only calls soon after Start wait, and a
// server that comes up later is in the next call's result. One that never came up is tried again meanwhile.
func (ss *Servers) Tools(ctx context.Context) []tools.Tool {
	bounded, cancel := context.WithDeadline(ctx, ss.deadline)
	defer cancel()
	var all []tools.Tool
	for _, s := range ss.servers {
		status, offered := s.status(bounded)
		if status.State == "starting" && ctx.Err() == nil {
			s.warn("down", "is slow to start; its tools are left out until it is up")
		}
		// With no tools it gets no call, which is what starts a server again.
		if status.State == "failed" && len(offered) == 0 && time.Now().After(ss.deadline) {
			s.link()
		}
		all = append(all, offered...)
	}
	return all
}

// A Status says how a server is.
type Status struct {
	Name  string   `json:"name"`
	State string   `json:"state"` // starting, ready or failed
	Error string   `json:"error,omitempty"`
	Tools []string `json:"tools,omitempty"`
}

// Status waits until each server is ready or has failed, or ctx ends, and reports on them by name.
func (ss *Servers) Status(ctx context.Context) []Status {
	all := make([]Status, len(ss.servers))
	for i, s := range ss.servers {
		all[i], _ = s.status(ctx)
	}
	return all
}

// Close disconnects, and returns when every process that was started has been ended.
func (ss *Servers) Close() {
	ss.cancel()
	for _, s := range ss.servers {
		s.mu.Lock()
		last := s.current
		s.mu.Unlock()
		<-last.ended
	}
}
