package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"emend/agent"
	"emend/agent/event"
	"emend/agent/policy"
	"emend/agent/session"
	"emend/agent/verify"
	"emend/server/config"
	"emend/workspace/store"
	"emend/workspace/workdir"
)

// Turns starts, steers and cancels turns, and answers their questions.
type Turns struct {
	service   *Service
	running   sync.WaitGroup
	starting  sync.Mutex // held from reopenFor until the turn has its session's lock
	recording sync.Mutex // held from a turn's last event until it is in the evaluations

	opened sync.Map // the id of each session that has had a turn here → its agent.Config.Opened

	mu sync.Mutex
	// folders keeps each session that runs here under the rules of the folders that it was started in, wherever it goes on.
	folders map[string][]workdir.Dir
}

// begin refuses all that it can before it creates a session, and then runs the turn in the background. It completes
// work with what the task holds.
func (t *Turns) begin(ctx context.Context, kind event.TurnKind, task Task, work agent.Task) (_ Turn, err error) {
	t.starting.Lock()
	defer t.starting.Unlock()
	if task.Session != "" {
		if task.Session, err = t.service.Sessions.Pick(task.Session, false); err != nil {
			return Turn{}, err
		}
	}
	w, settings, scope, err := t.reopenFor(task.Session)
	if err != nil {
		return Turn{}, err
	}
	if settings, err = t.service.Models.choose(w, settings, task.Session, task.Choice); err != nil {
		return Turn{}, err
	}
	if task.Session != "" && kind != event.KindVerify {
		if err := staysLocal(w.log(task.Session), settings); err != nil {
			return Turn{}, err
		}
	}
	if err := nameChecks(&work, settings, scope.Here); err != nil {
		return Turn{}, err
	}
	if len(work.Checks) > 0 {
		settings.Check = work.Checks
	}
	c, err := t.configure(w, settings, kind, scope)
	if err != nil {
		return Turn{}, err
	}
	if len(work.Checks) > 0 {
		c.ChecksIn = work.ChecksIn
	}
	if c.Setup.Picked, err = t.service.Models.picked(w.log(task.Session), kind, task.Choice); err != nil {
		return Turn{}, err
	}
	for _, command := range append([]string{task.FixCommand}, settings.Check...) {
		if found := t.service.secrets.Find("", command); len(found) > 0 {
			return Turn{}, fmt.Errorf("a command to check seems to hold a secret (%s), and would be shown to the model; "+
				"put the secret in a variable, and name that in the passEnv setting", found[0].Rule)
		}
	}
	if err := t.screen(task, &work); err != nil {
		return Turn{}, err
	}
	if err := t.expand(w, &work); err != nil {
		return Turn{}, err
	}
	if task.Session == "" {
		if task.Session, err = t.service.Sessions.New(); err != nil {
			return Turn{}, err
		}
		defer func() {
			if err != nil {
				_ = t.service.Sessions.Delete(ctx, task.Session, true) // an empty session does no harm
			}
		}()
	}
	c.Log, c.View = w.log(task.Session), w.View(task.Session)
	return t.launch(ctx, w, settings, c, work)
}

// between prepares checks for a session in which no turn is running, and none can begin until run returns.
func (t *Turns) between(ctx context.Context, id string, task agent.Task, run func(*agent.Turn, session.Log)) error {
	t.starting.Lock()
	defer t.starting.Unlock()
	w, settings, scope, err := t.reopenFor(id)
	if err != nil {
		return err
	}
	release, err := t.lockTurn(ctx, w.log(id))
	if err != nil {
		return err
	}
	defer release()
	t.service.Checks.job(id).end(errOvertaken)
	c, err := t.configure(w, settings, event.KindVerify, scope)
	if err != nil {
		return err
	}
	c.Log, c.View = w.log(id), w.View(id)
	c.Runner, c.Languages = t.service.Runners.forTurn(w, settings, id)
	turn, err := agent.Between(ctx, c, task)
	if err == nil {
		run(turn, c.Log)
	}
	return err
}

func (t *Turns) launch(ctx context.Context, w *openWorkspace, settings config.Settings, c agent.Config, task agent.Task) (Turn, error) {
	release, err := t.lockTurn(ctx, c.Log)
	if err != nil {
		return Turn{}, err
	}
	t.service.Checks.job(c.Log.ID).end(errOvertaken)
	evaluate := t.evaluator(ctx, w, c)
	c.Runner, c.Languages = t.service.Runners.forTurn(w, settings, c.Log.ID)
	opened, _ := t.opened.LoadOrStore(c.Log.ID, new(atomic.Bool))
	c.Opened = opened.(*atomic.Bool)
	turn, err := agent.Begin(ctx, c, task)
	if err != nil {
		release()
		return Turn{}, err
	}
	t.service.logger.Info("turn started", "session", c.Log.ID, "kind", c.Setup.Kind, "provider", c.Setup.Provider, "model", c.Setup.Model)
	go func() {
		defer release()
		t.service.Sessions.title(w, c.Log.ID, task)
		end := turn.Run(t.service.life)
		t.service.MCP.release(c.Log.ID)
		ended := make(chan struct{})
		if end.End.Status == event.StatusDone {
			t.service.Checks.label(c.Log, turn, task, ended)
		}
		t.recording.Lock()
		defer t.recording.Unlock()
		_, err := c.Log.Append(end)
		if close(ended); err != nil {
			t.service.warn("The end of the turn could not be saved: " + err.Error())
			return
		}
		t.service.logger.Info("turn ended", "session", c.Log.ID, "status", end.End.Status, "error", end.End.Error)
		evaluate(turn)
	}()
	return Turn{Session: c.Log.ID, After: turn.Seq() - 1}, nil
}

// lockTurn takes the session for one turn, and keeps Close waiting until it is released.
func (t *Turns) lockTurn(ctx context.Context, log session.Log) (release func(), err error) {
	// A turn's last event shows a moment before its lock is free, and that moment is not "busy".
	deadline := time.After(2 * time.Second)
	for {
		unlock, err := log.Store.LockTurn(log.ID, t.service.holder())
		if err == nil {
			return t.track(unlock)
		}
		if _, busy := errors.AsType[*store.BusyError](err); !busy {
			return nil, err
		}
		if unfinished, _ := session.Unfinished(log); unfinished {
			return nil, err
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case <-deadline:
			return nil, err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (t *Turns) track(unlock func()) (release func(), err error) {
	t.service.mu.Lock()
	defer t.service.mu.Unlock()
	if t.service.life.Err() != nil {
		unlock()
		return nil, errClosed
	}
	t.running.Add(1)
	return func() { unlock(); t.running.Done() }, nil
}

// configure turns settings into all of a turn's configuration that does not depend on its session.
func (t *Turns) configure(w *openWorkspace, settings config.Settings, kind event.TurnKind, scope workdir.Scope) (agent.Config, error) {
	c := agent.Config{
		Setup: setup(settings), Workspace: w.Workspace, Refresh: t.service.options.Refresh, ConfigDir: t.service.dirs.Config,
		Policy: settings.Policy(t.service.root, *w.narrowing.Load()), Secrets: t.service.secrets, Logger: t.service.logger, NoInput: settings.NoInput,
		SaveRules:   func(rules []policy.Rule) error { return config.AddRules(t.service.dirs, t.service.root, rules...) },
		SaveExposed: func(path string) error { return config.Expose(t.service.dirs, t.service.root, path) },
		MaxSteps:    settings.MaxSteps, MaxTime: settings.MaxTime, MaxCost: settings.MaxCost,
		EvidenceTime: settings.EvidenceTimeout, NoVerify: settings.NoVerify, Checks: settings.Check,
		Limits: verify.Limits{
			Repairs: settings.VerifyRepairs, Steps: settings.VerifySteps, Checks: settings.VerifyChecks,
			CheckTime: settings.CheckTimeout, TotalTime: settings.VerifyTimeout, Jobs: settings.Jobs,
		},
	}
	c.Scope, c.Setup.Directory, c.Setup.Kind, c.Setup.Holder = scope, string(scope.Here), kind, t.service.holder()
	c.NoQuestions = t.service.options.User == Absent || t.service.options.User == Presumed && c.Policy.AllowAll
	if !savedChecks(settings) {
		c.ChecksIn = scope.Here
	}
	if kind == event.KindVerify {
		return c, nil
	}
	var err error
	if c.Model, c.Side, err = t.service.Models.engines(settings); err != nil {
		return c, err
	}
	if err := checkFallbackPriced(settings); err != nil {
		return c, err
	}
	c.Setup.Window = t.service.Models.window(settings)
	c.Fallback = t.service.Models.fallback(settings, c.Model)
	c.OtherModel = func(name string) (agent.Engine, int, error) { return t.service.Models.other(settings, name) }
	t.giveOutsideTools(&c, settings)
	c.Entrants, err = t.service.Models.entrants(settings, c)
	return c, err
}

// reopenFor is reopen with the restrictions of a session's folders in force. It also returns the scope of the session's
// next turn. A new session's id is "".
func (t *Turns) reopenFor(id string) (w *openWorkspace, settings config.Settings, scope workdir.Scope, err error) {
	if w, err = t.service.open(); err != nil {
		return nil, settings, scope, err
	}
	turns, err := w.log(id).All(0, event.TurnStarted)
	scope = workdir.Scope{Here: t.service.Here(), Also: slices.Clone(t.service.options.Also)}
	for _, e := range turns {
		if dir := workdir.Dir(e.Setup.Directory); dir != "" && dir != scope.Here && !slices.Contains(scope.Also, dir) {
			scope.Also = append(scope.Also, dir)
		}
	}
	t.mu.Lock()
	maps.DeleteFunc(t.folders, func(other string, _ []workdir.Dir) bool {
		_, running := w.store.Holder(other)
		return !running
	})
	t.folders[id] = scope.Also
	t.mu.Unlock()
	if err == nil {
		w, settings, err = t.service.reopen()
	}
	return w, settings, scope, err
}

// inForce is the scope whose settings hold. Those that narrow the workspace do so for every turn that runs in it.
func (t *Turns) inForce() workdir.Scope {
	t.mu.Lock()
	defer t.mu.Unlock()
	return workdir.Scope{Here: t.service.Here(), Also: slices.Concat(append(slices.Collect(maps.Values(t.folders)), t.service.options.Also)...)}
}
