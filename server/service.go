// Package server is the one Go API behind every front end. It knows nothing of LSP, ACP or terminals.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"emend/agent/guard/secret"
	"emend/agent/model"
	"emend/agent/model/provider"
	"emend/server/config"
	"emend/workspace"
)

// Options say where and for whom a Service works.
type Options struct {
	Dir      string           // the workspace; "" is the current folder
	Settings config.Overrides // from flags or an editor
	// Client names the front end to other processes, such as "Neovim".
	Client  string
	Version string
	// Warn, if set, gets warnings that belong to no turn. Any goroutine may call it.
	Warn func(string)
	// Refresh, if set, is called with absolute paths just before a tool uses them. It is for an editor that does not
	// announce its unsaved text, and must be asked for it.
	Refresh func(ctx context.Context, paths []string)
}

// A Service serves one workspace. It is safe for concurrent use.
type Service struct {
	options Options
	root    string
	dirs    config.Dirs
	keys    *config.Keys
	secrets *secret.Scanner
	logger  *slog.Logger
	logFile io.Closer

	life  context.Context
	end   context.CancelFunc
	turns sync.WaitGroup

	mu       sync.Mutex
	settings config.Settings
	place    *place // nil until the workspace is trusted and first used
	buffers  map[string]string
	editor   workspace.Editor
	runners  map[string]runner // by session
	models   map[provider.Config]model.Model
	outside
}

// New loads the user's settings. It reads nothing in the workspace, and needs neither trust nor a key.
func New(o Options) (*Service, error) {
	root, err := resolveRoot(o.Dir)
	if err != nil {
		return nil, err
	}
	dirs, err := config.Locate()
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(dirs, root, o.Settings)
	if err != nil {
		return nil, err
	}
	s := &Service{
		options: o, root: root, dirs: dirs, settings: settings, keys: config.NewKeys(dirs),
		buffers: map[string]string{}, runners: map[string]runner{}, models: map[provider.Config]model.Model{},
	}
	s.init()
	s.secrets = secret.New(s.keys.Values()...)
	s.life, s.end = context.WithCancel(context.Background())
	if err := s.openLog(); err != nil {
		return nil, err
	}
	return s, nil
}

func resolveRoot(dir string) (string, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return "", fmt.Errorf("the workspace cannot be opened: %w; name an existing folder with -C", err)
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder; name the project's folder with -C", root)
	}
	return root, nil
}

// Close cancels this process's turns, waits for them to be recorded, and ends everything that they started.
func (s *Service) Close() error {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.turns.Wait()
	s.mu.Lock()
	p, runners, logFile := s.place, s.runners, s.logFile
	s.place, s.runners, s.logFile = nil, map[string]runner{}, nil
	s.mu.Unlock()
	errs := []error{s.closeOutside()}
	for _, r := range runners {
		errs = append(errs, r.Close())
	}
	if p != nil {
		errs = append(errs, p.workspace.Close(), p.store.Close())
	}
	if logFile != nil {
		errs = append(errs, logFile.Close())
	}
	return errors.Join(errs...)
}

// Root is the workspace's folder, with links resolved.
func (s *Service) Root() string { return s.root }

// Dirs are Emend's own folders.
func (s *Service) Dirs() config.Dirs { return s.dirs }

// Keys finds and saves the user's credentials.
func (s *Service) Keys() *config.Keys { return s.keys }

// Redact replaces the secrets in a text, for a front end that keeps or echoes what the user typed.
func (s *Service) Redact(text string) string { return s.secrets.Redact("", text) }

// Settings returns the settings as they were last loaded. Each turn loads them afresh.
func (s *Service) Settings() config.Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

func (s *Service) reload() (config.Settings, error) {
	settings, err := config.Load(s.dirs, s.root, s.options.Settings)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.settings = settings
	}
	return settings, err
}

func (s *Service) warn(message string) {
	s.logger.Warn(message)
	if s.options.Warn != nil {
		s.options.Warn(s.secrets.Redact("", message))
	}
}

// holder names this process to the others.
func (s *Service) holder() string {
	return fmt.Sprintf("%s (pid %d)", cmp.Or(s.options.Client, "emend"), os.Getpid())
}
