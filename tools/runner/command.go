package runner

import (
	"context"
	"strings"
	"time"

	"emend/sandbox"
	"emend/sandbox/facts"
	"emend/workspace"
	"emend/workspace/shadow"
	"emend/workspace/text"
)

// A Command is a shell line that a model chose.
type Command struct {
	Line, Directory string
	// Timeout of zero means the usual one, or none in the background.
	Timeout                   time.Duration
	Network, Host, Background bool
	// Plain marks a line that goes unasked only because its words show that it is harmless.
	Plain bool
	// Keep names ignored files to add to the draft afterwards.
	Keep []string
	// Title, Where and Effect describe it to whoever lists processes or writes to one.
	Title, Where, Effect string
}

// A Result is what a command, a check or any other call of a tool produced.
type Result struct {
	Text   string // for the model
	Failed bool
	// Image is a picture for the model: a PNG, a JPEG or a WebP.
	Image []byte
	// Hunks are the pieces of the draft that it made or changed.
	Hunks []workspace.Hunk
	// Seen maps each file whose content the model now knows to the hash of that content, or to "" if it is gone.
	Seen map[string]string
	// Exit is set when a command ran to an end.
	Exit *facts.Exit
	// Installs are the command lines that would repeat what it installed in the sandbox.
	Installs []string
	// Undo is the id of the record of what a host command changed.
	Undo string
}

// Run runs a command, and passes its live output to progress.
func (r *Runner) Run(ctx context.Context, command Command, progress func(string)) (Result, error) {
	c := sandbox.Command{
		Line: command.Line, Directory: command.Directory, Network: command.Network, KeepStdin: command.Background,
		Timeout: min(command.Timeout, r.options.MaxTimeout), Env: r.variables(command),
	}
	if c.Timeout == 0 && !command.Background {
		c.Timeout = r.options.Timeout
	}
	if command.Host {
		c = activate(c, r.workspace.Root(), r.workspace.Root())
	}
	return r.forModel(ctx, func(ctx context.Context) (result Result, err error) {
		switch {
		case command.Background:
			result, err = r.runInBackground(ctx, c, command, progress)
		case command.Host:
			result, err = r.runOnHost(ctx, c, progress)
		default:
			result, err = r.runOnView(ctx, c, progress)
		}
		if err == nil {
			r.notePython(ctx, c.Directory)
			r.merger.takeFor(&result, command.Keep)
		}
		return result, err
	})
}

// runOnView runs a command on the view, and adds its changes to the draft.
func (r *Runner) runOnView(ctx context.Context, c sandbox.Command, progress func(string)) (Result, error) {
	var merged merge
	r.used.Store(true)
	if err := r.refresh(ctx, &merged); err != nil {
		return Result{}, err
	}
	run, err := await(ctx, c, r.env.Move(), progress, r.env.start)
	if err != nil {
		r.unreported = merged
		return Result{}, err
	}
	r.track(run.process)
	r.watchLeftovers(c.Line, run, false)
	var report shadow.Report
	if run.exit.Ended != sandbox.Cancelled {
		report = r.env.collect()
		if installed, err := r.env.keepInstalled(run); err != nil {
			merged.notes = append(merged.notes, "What it installed is gone: "+err.Error())
		} else if installed {
			report.Installed = true
		}
		r.merger.propose(r.env, report, &merged)
	} else if discarded, err := r.env.discard(); err != nil || discarded.Touched {
		merged.notes = append(merged.notes, "Its changes to project files were discarded.")
		r.options.Notify("The command was cancelled, so what it had changed is not kept.")
	}
	if run.exit.OK() || report.Installed || c.Network && strings.ContainsAny(c.Line, "&;|\n") {
		r.noteInstalls(c, report.Installed || c.Network && (len(report.Left) > 0 || r.env.GotTools()), &merged)
	}
	result := run.result(r.env)
	result.Text = text.Lines(result.Text, r.env.offlineNote(c, result), r.env.readOnlyNote(c, result), r.env.movedNote(c.Line))
	merged.report(&result)
	return result, nil
}

// refresh adds what background processes wrote to the draft, and then makes the environment hold the view.
func (r *Runner) refresh(ctx context.Context, m *merge) error {
	r.gather(m)
	err := r.syncView(ctx)
	if err != nil {
		r.unreported = *m
	}
	return err
}

// gather adds what background processes wrote to the draft.
func (r *Runner) gather(m *merge) {
	*m, r.unreported = r.unreported, merge{}
	r.setWritesAside()
	for _, report := range r.setAside {
		r.merger.propose(r.env, report, m)
	}
	r.setAside = nil
}

// setWritesAside takes what background processes have written out of the way of the next sync.
func (r *Runner) setWritesAside() {
	if r.env == nil || !r.unswept {
		return
	}
	r.unswept = !r.Jobs.none()
	if report := r.env.collect(); len(report.Changes)+len(report.Refused)+len(report.Outputs)+len(report.Left) > 0 {
		r.setAside = append(r.setAside, report)
	}
}

func (r *Runner) collect(m *merge) { r.merger.propose(r.env, r.env.collect(), m) }

// A finished is a foreground command that has ended.
type finished struct {
	command sandbox.Command
	process sandbox.Process
	exit    sandbox.Exit
	output  *output
	took    time.Duration
}

type starter func(ctx, life context.Context, c sandbox.Command) (sandbox.Process, error)

func await(ctx context.Context, c sandbox.Command, move shadow.Move, progress func(string), start starter) (finished, error) {
	run := finished{command: c, output: &output{live: progress, move: move}}
	c.Output = run.output
	process, err := start(ctx, ctx, c)
	if err != nil {
		return run, err
	}
	began := time.Now()
	run.process, run.exit = process, process.Wait()
	run.took = time.Since(began)
	return run, nil
}

// result describes a command that ran in e, or on the host if e is nil.
func (run finished) result(e *environment) Result {
	exit := &facts.Exit{Ended: string(run.exit.Ended), Sandbox: "host", Millis: run.took.Milliseconds(), Output: run.output.text(recordedEnds, recordedEnds)}
	switch run.exit.Ended {
	case "":
		exit.Code = &run.exit.Code
	case sandbox.OutOfMemory, sandbox.TooManyProcesses:
		exit.Ended = "limit"
	}
	status := run.exit.String()
	if e == nil {
		status += " (ran on the host)"
	} else if exit.Sandbox = e.backend.Info().Name; !e.backend.Info().HoldsWrites() {
		status += " (ran unconfined)"
	}
	if run.exit.Ended == sandbox.TimedOut {
		status += ". Raise timeout_s, or use background for a command that does not end."
	}
	if e != nil && e.box != nil && e.kind != shadow.Unmounted { // a container spells a Windows path otherwise
		exit.Output = strings.ReplaceAll(exit.Output, e.box.Root(), e.root)
	}
	if e != nil && !run.exit.OK() {
		if note := text.Lines(e.withheldFrom(run.command, exit.Output), e.closedNote(run.output)); note != "" {
			status, exit.Output = text.Lines(status, note), text.Lines(exit.Output, note)
		}
	}
	return Result{Text: text.Lines(run.output.text(shownHead, shownTail), status), Failed: !run.exit.OK(), Exit: exit}
}
