package runner

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"emend/sandbox"
)

const (
	maxRunning = 16
	// maxJobs bounds the memory held for processes that have ended.
	maxJobs = 48
)

// Process describes a background process.
type Process struct {
	ID      string    `json:"id"`
	Command string    `json:"command"`
	Where   string    `json:"where"`
	Started time.Time `json:"started"`
	Running bool      `json:"running"`
	// Status is "running", or how it ended.
	Status string `json:"status"`
}

// A job is a background process, or what a foreground command may have left running with "&".
type job struct {
	id      string // "" for leftovers
	command Command
	host    bool
	started time.Time
	// version is that of the shadow when it started.
	version int
	process sandbox.Process
	output  output

	done chan struct{} // closed once exit is set
	exit sandbox.Exit
}

func (j *job) running() bool {
	select {
	case <-j.done:
		return false
	default:
		return true
	}
}

func (j *job) status() string {
	if j.running() {
		return "running"
	}
	return j.exit.String()
}

// List returns the background processes, oldest first.
func (l *Jobs) List() (list []Process) {
	for _, j := range l.where(func(j *job) bool { return j.id != "" }) {
		status := j.status()
		list = append(list, Process{
			ID: j.id, Command: j.command.Line, Where: j.command.Where, Started: j.started, Running: status == "running", Status: status,
		})
	}
	return list
}

// none reports whether no background process, and nothing started with "&", may be running in the shadow.
func (l *Jobs) none() bool {
	return len(l.where(func(j *job) bool { return !j.host && j.running() })) == 0
}

// Stop ends a background process with all that it started. With "" it ends them all.
func (l *Jobs) Stop(id string) error {
	if id == "" {
		for _, j := range l.where(func(*job) bool { return true }) {
			l.kill(j)
		}
		return nil
	}
	j, err := l.find(id)
	if err == nil {
		l.kill(j)
	}
	return err
}

// stopJobs ends the chosen processes in the shadow, leaves the model a note of why, and returns how many there were.
func (r *Runner) stopJobs(why string, chosen func(*job) bool) int {
	jobs := r.Jobs.where(func(j *job) bool { return !j.host && j.running() && chosen(j) })
	for _, j := range jobs {
		if r.Jobs.kill(j); j.id != "" {
			note := fmt.Sprintf("Process %s (%s) was stopped: %s.", j.id, j.command.Title, why)
			r.notes = append(r.notes, note)
			r.options.Notify(note)
		}
	}
	return len(jobs)
}

// Jobs are a session's background processes. They are safe for concurrent use.
type Jobs struct {
	mu   sync.Mutex
	all  []*job
	last int // the number in the newest id
}

func (l *Jobs) where(match func(*job) bool) []*job {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.all), func(j *job) bool { return !match(j) })
}

func (l *Jobs) find(id string) (*job, error) {
	var known []string
	for _, j := range l.where(func(j *job) bool { return j.id != "" }) {
		if known = append(known, j.id); j.id == id || j.id == "p"+id {
			return j, nil
		}
	}
	if len(known) == 0 {
		return nil, fmt.Errorf("there is no process %q: none has been started since Emend was", id)
	}
	return nil, fmt.Errorf("there is no process %q; the ids are %s", id, strings.Join(known, ", "))
}

func (l *Jobs) add(j *job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if j.done != nil {
		l.last++
		j.id, j.started = "p"+strconv.Itoa(l.last), time.Now()
	}
	if l.all = append(l.all, j); len(l.all) > maxJobs {
		// Closing the sandbox still ends whatever the forgotten one left.
		oldest := slices.IndexFunc(l.all, func(j *job) bool { return j.id == "" || !j.running() })
		l.all = slices.Delete(l.all, oldest, oldest+1)
	}
}

func (l *Jobs) kill(j *job) {
	j.process.Kill()
	if j.id != "" {
		<-j.done
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = slices.DeleteFunc(l.all, func(other *job) bool { return other.id == "" && other.process == j.process })
}

func (r *Runner) addJob(j *job) {
	if !j.host {
		j.version, r.unswept = r.env.Version(), true
		r.used.Store(true)
	}
	r.Jobs.add(j)
}

// watchLeftovers keeps hold of a command that put something in the background itself.
func (r *Runner) watchLeftovers(line string, run finished, host bool) {
	detaches := false
	if run.exit.Ended == "" && strings.Contains(line, "&") {
		eachNode(line, func(node syntax.Node) {
			statement, ok := node.(*syntax.Stmt)
			detaches = detaches || ok && statement.Background
		})
	}
	if detaches {
		r.addJob(&job{host: host, process: run.process})
	}
}

func (r *Runner) runInBackground(ctx context.Context, c sandbox.Command, command Command, progress func(string)) (Result, error) {
	if len(r.Jobs.where(func(j *job) bool { return j.id != "" && j.running() })) >= maxRunning {
		return Result{}, fmt.Errorf("%d processes are running already; stop one first", maxRunning)
	}
	j := &job{command: command, host: command.Host, done: make(chan struct{})}
	c.Output = &j.output
	var merged merge
	var err error
	if j.host {
		if err = r.RequireSaved(); err == nil {
			j.process, err = r.startOnHost(ctx, r.life, c)
		}
		r.notes = append(r.notes, "Undo does not cover what a background process changes in the real folder.")
	} else if err = r.refresh(ctx, &merged); err == nil {
		j.output.move = r.env.Move()
		if j.process, err = r.env.start(ctx, r.life, c); err == nil {
			r.track(j.process)
			if r.noteInstalls(c, false, &merged); len(installCommands(c)) > 0 {
				r.env.installer = j
			}
		}
		r.unreported = merged
	}
	if err != nil {
		return Result{}, err
	}
	r.addJob(j)
	r.chores.Go(func() {
		j.exit = j.process.Wait()
		close(j.done)
	})
	r.watchLeftovers(c.Line, finished{process: j.process}, j.host)
	return r.poll(ctx, j, 500*time.Millisecond, progress)
}
