package tools

import (
	"context"
	"errors"
	"fmt"
	"time"

	"emend/sandbox"
)

const processDescription = `Act on a background command. poll returns its status and new output, and lets it see your ` +
	`latest edits. write sends input to it. stop ends it.`

const processSchema = `{"type":"object","properties":{` +
	`"id":{"type":"string"},` +
	`"action":{"type":"string","enum":["poll","write","stop"]},` +
	`"input":{"type":"string","description":"For write. End a line with \\n"}` +
	`},"required":["id","action"],"additionalProperties":false}`

type processArgs struct {
	ID     string `json:"id"`
	Action string `json:"action"`
	Input  string `json:"input"`
}

func (r *Runner) processTool() Tool {
	return Define("process", processDescription, processSchema, Command, r.prepareProcess)
}

func (r *Runner) prepareProcess(_ context.Context, args processArgs) (*Action, error) {
	j, err := r.findJob(args.ID)
	if err != nil {
		return nil, err
	}
	action := &Action{Effect: Command, Title: fmt.Sprintf("%s %s (%s)", args.Action, j.id, j.action.Title)}
	act := func() error { return nil }
	switch args.Action {
	case "poll":
	case "stop":
		act = func() error { r.kill(j); return nil }
	case "write":
		if args.Input == "" {
			return nil, errors.New("write needs input")
		}
		// The process may be a shell, so its input needs the same permission as it did.
		action.Effect, action.Command, action.Directory = j.action.Effect, args.Input, j.action.Directory
		action.Where = "as input to " + j.action.Title + ", " + j.action.Where
		act = func() error { _, err := j.process.Write([]byte(args.Input)); return err }
	default:
		return nil, fmt.Errorf("the action %q is not poll, write or stop", args.Action)
	}
	action.Run = r.forModel(func(ctx context.Context, progress func(string)) (Result, error) {
		if !j.host {
			var merged merge
			if err := r.refresh(ctx, &merged); err != nil && args.Action != "stop" {
				return Result{}, err
			} else if err == nil {
				r.keep(merged)
			}
		}
		if err := act(); err != nil {
			return Result{}, fmt.Errorf("%w (process %s: %s)", err, j.id, j.status())
		}
		return r.poll(ctx, j, 2*time.Second, progress)
	})
	return action, nil
}

// poll gives a process some time to speak, and reports its new output and what it wrote.
func (r *Runner) poll(ctx context.Context, j *job, patience time.Duration, progress func(string)) (Result, error) {
	j.settle(ctx, patience)
	// The status is read first, so that an end is never reported without the last of the output.
	running := j.running()
	printed := j.output.take().text(shownHead, shownTail)
	if printed != "" {
		progress(printed)
	}
	result := Result{Text: joinLines(printed, "Process "+j.id+" is running.")}
	if !running {
		result.Text = joinLines(printed, "Process "+j.id+" has ended: "+j.exit.String())
		result.Failed = !j.exit.OK() && j.exit.Ended != sandbox.Stopped
	}
	var merged merge
	if !j.host {
		merged, r.unreported = r.unreported, merge{}
		r.collect(&merged)
	}
	merged.report(&result)
	return result, nil
}

// settle waits until the process ends, or pauses after printing something, or the time is up.
func (j *job) settle(ctx context.Context, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for seen := j.output.size(); ; {
		select {
		case <-j.done:
			return
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		size := j.output.size()
		if size > 0 && size == seen {
			return
		}
		seen = size
	}
}
