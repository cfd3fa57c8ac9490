package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"emend/agent/model"
	"emend/server"
	"emend/tools/mcp"
)

// A thread is a session as the client knows it. The client needs an id before there is trust, and opens many threads
// that it never uses, so the stored session is made by the first prompt and the thread's id becomes its alias.
type thread struct {
	*folder
	agent   *agent
	id      sdk.SessionId
	cwd     string // as the client spells it
	servers []mcp.Config

	turn   sync.Mutex // held for a whole prompt; guards stored
	stored string

	mu     sync.Mutex
	shown  server.Choice      // what the pickers show
	picked server.Choice      // what the user chose in them
	stop   context.CancelFunc // ends the running prompt
}

const aliasPrefix = "acp-"

func (a *agent) newThread(id sdk.SessionId, cwd string, servers []sdk.McpServer) (*thread, error) {
	f, err := a.folder(cwd)
	if err != nil {
		return nil, err
	}
	s := f.Settings()
	shown := server.Choice{Mode: s.Mode, Provider: s.Provider, Model: model.Lookup(s.Provider, s.Model).ID, Reasoning: s.Reasoning}
	return &thread{folder: f, agent: a, id: id, cwd: cwd, servers: configs(servers), shown: shown, stop: func() {}}, nil
}

func (a *agent) keep(t *thread) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.threads[t.id] = t
}

func (a *agent) thread(id sdk.SessionId) (*thread, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t := a.threads[id]; t != nil {
		return t, nil
	}
	return nil, explain(fmt.Errorf("%w is open: %q; load it, or start a new one", server.ErrNoSession, id))
}

func (a *agent) NewSession(_ context.Context, r sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	t, err := a.newThread(sdk.SessionId(aliasPrefix+strings.ToLower(rand.Text())), r.Cwd, r.McpServers)
	if err != nil {
		return sdk.NewSessionResponse{}, err
	}
	a.keep(t)
	a.wire.once(string(t.id), t.sendCommands)
	return sdk.NewSessionResponse{SessionId: t.id, Modes: t.modes(), ConfigOptions: t.pickers()}, nil
}

func (a *agent) LoadSession(ctx context.Context, r sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	t, err := a.reopen(ctx, r.SessionId, r.Cwd, r.McpServers, true)
	if err != nil {
		return sdk.LoadSessionResponse{}, explain(err)
	}
	return sdk.LoadSessionResponse{Modes: t.modes(), ConfigOptions: t.pickers()}, nil
}

func (a *agent) ResumeSession(ctx context.Context, r sdk.ResumeSessionRequest) (sdk.ResumeSessionResponse, error) {
	t, err := a.reopen(ctx, r.SessionId, r.Cwd, r.McpServers, false)
	if err != nil {
		return sdk.ResumeSessionResponse{}, explain(err)
	}
	return sdk.ResumeSessionResponse{Modes: t.modes(), ConfigOptions: t.pickers()}, nil
}

func (a *agent) reopen(ctx context.Context, id sdk.SessionId, cwd string, servers []sdk.McpServer, replay bool) (*thread, error) {
	t, err := a.newThread(id, cwd, servers)
	if err != nil {
		return nil, err
	}
	if t.stored, err = t.resolve(id); err != nil {
		return nil, err
	}
	status, err := t.Status(ctx, t.stored, server.Choice{})
	if err != nil {
		return nil, err
	}
	t.show(status.Setup)
	t.OfferServers(t.stored, t.servers)
	if replay {
		events, err := t.Events(t.stored, 0)
		if err != nil {
			return nil, err
		}
		tr := newTranscript(t, false)
		for _, e := range events {
			tr.show(e)
		}
		t.remind()
		t.sendUsage(status)
	}
	a.keep(t)
	t.sendCommands()
	return t, nil
}

func (a *agent) ListSessions(_ context.Context, r sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	var cwds []string
	if r.Cwd != nil {
		cwds = []string{*r.Cwd}
	} else {
		cwds = a.known()
	}
	list := []sdk.SessionInfo{}
	for _, cwd := range cwds {
		f, err := a.folder(cwd)
		if err != nil {
			return sdk.ListSessionsResponse{}, err
		}
		if !f.Trusted() {
			continue
		}
		all, err := f.Sessions()
		aliases, aliasErr := f.aliases()
		if err := errors.Join(err, aliasErr); err != nil {
			return sdk.ListSessionsResponse{}, explain(err)
		}
		for _, s := range all {
			if s.Status != "new" {
				id := cmp.Or(aliases[s.ID], sdk.SessionId(s.ID))
				list = append(list, sdk.SessionInfo{SessionId: id, Cwd: cwd, Title: &s.Title, UpdatedAt: new(s.Updated.Format(time.RFC3339))})
			}
		}
	}
	return sdk.ListSessionsResponse{Sessions: list}, nil
}

// known lists the folders that the client has named, or else the one that Emend was started in.
func (a *agent) known() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if dir, err := filepath.Abs(a.options.Dir); len(a.folders) == 0 && err == nil {
		return []string{dir}
	}
	return slices.Sorted(maps.Keys(a.folders))
}

func (a *agent) CloseSession(_ context.Context, r sdk.CloseSessionRequest) (sdk.CloseSessionResponse, error) {
	t, err := a.thread(r.SessionId)
	if err != nil {
		return sdk.CloseSessionResponse{}, err
	}
	t.close()
	return sdk.CloseSessionResponse{}, nil
}

// close ends the thread's prompt and its background commands. The draft stays.
func (t *thread) close() {
	t.agent.mu.Lock()
	delete(t.agent.threads, t.id)
	t.agent.mu.Unlock()
	t.mu.Lock()
	t.stop()
	t.mu.Unlock()
	t.turn.Lock()
	defer t.turn.Unlock()
	if t.stored != "" && len(t.Processes(t.stored)) > 0 {
		t.log(t.StopProcess(t.stored, ""))
	}
}

// DeleteSession succeeds for a session that is already gone, as the protocol asks.
func (a *agent) DeleteSession(_ context.Context, r sdk.DeleteSessionRequest) (sdk.DeleteSessionResponse, error) {
	if t, err := a.thread(r.SessionId); err == nil {
		t.close()
	}
	for _, cwd := range a.known() {
		f, err := a.folder(cwd)
		if err != nil {
			return sdk.DeleteSessionResponse{}, err
		}
		if stored, err := f.resolve(r.SessionId); err == nil {
			return sdk.DeleteSessionResponse{}, explain(f.DeleteSession(stored))
		}
	}
	return sdk.DeleteSessionResponse{}, nil
}

// create makes the thread's stored session, and records its alias as an empty file named "ALIAS.SESSION".
func (t *thread) create() error {
	dir, err := t.aliasDir()
	if err != nil {
		return err
	}
	stored, err := t.NewSession()
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, string(t.id)+"."+stored), nil, 0o600)); err != nil {
		return err
	}
	t.stored = stored
	t.OfferServers(stored, t.servers)
	return nil
}

func (f *folder) aliasDir() (string, error) {
	state, _, err := f.Dirs().Workspace(f.Root())
	return filepath.Join(state, "acp"), err
}

// aliases maps stored sessions to the ids that a client knows them by.
func (f *folder) aliases() (map[string]sdk.SessionId, error) {
	dir, err := f.aliasDir()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	aliases := map[string]sdk.SessionId{}
	for _, e := range entries {
		alias, stored, _ := strings.Cut(e.Name(), ".")
		aliases[stored] = sdk.SessionId(alias)
	}
	return aliases, nil
}

// resolve returns the stored session with this alias, or exactly this id.
func (f *folder) resolve(id sdk.SessionId) (string, error) {
	aliases, err := f.aliases()
	if err != nil {
		return "", err
	}
	want := string(id)
	for stored, alias := range aliases {
		if alias == id {
			want = stored
		}
	}
	found, err := f.Pick(want, false)
	if err == nil && found != want {
		return "", fmt.Errorf("%w: %q; `emend sessions` lists them", server.ErrNoSession, id)
	}
	return found, err
}

func configs(servers []sdk.McpServer) []mcp.Config {
	remote := func(kind, name, url string, headers []sdk.HttpHeader) mcp.Config {
		c := mcp.Config{Name: name, Type: kind, URL: url, Headers: map[string]string{}, Literal: true}
		for _, h := range headers {
			c.Headers[h.Name] = h.Value
		}
		return c
	}
	var all []mcp.Config
	for _, s := range servers {
		switch {
		case s.Http != nil:
			all = append(all, remote("http", s.Http.Name, s.Http.Url, s.Http.Headers))
		case s.Sse != nil:
			all = append(all, remote("sse", s.Sse.Name, s.Sse.Url, s.Sse.Headers))
		case s.Stdio != nil:
			c := mcp.Config{Name: s.Stdio.Name, Command: s.Stdio.Command, Args: s.Stdio.Args, Env: map[string]string{}, Literal: true}
			for _, v := range s.Stdio.Env {
				c.Env[v.Name] = v.Value
			}
			all = append(all, c)
		}
	}
	return all
}
