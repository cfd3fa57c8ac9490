package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"emend/sandbox"
	"emend/workspace"
	"emend/workspace/shadow"
)

// stays reports whether a path of the project must not travel to a sandbox on another machine. That holds for secrets
// and for what a rule hides even where commands here would see them.
func (e *environment) stays(rel string, folder bool) bool {
	if folder {
		return e.snapshot.Dependency(rel)
	}
	rules := e.sight.written
	return e.secret(rel) || len(rules.Globs) > 0 && (rules.Denied(rel) || rules.Asked(rel))
}

// installs reports whether a command is meant to add packages.
func installs(c sandbox.Command) bool { return c.Network || len(installCommands(c)) > 0 }

const unpatchedNote = "What commands had changed within installed packages was taken back, since the user will not have it."

// send readies a remote sandbox for a command. An install must not find a patch, which would then be kept with it.
func (e *environment) send(ctx context.Context, c sandbox.Command) error {
	remote, ok := e.box.(sandbox.Remote)
	if !ok {
		return nil
	}
	if e.installer != nil && !e.installer.running() {
		if _, err := e.keepPackages(); err != nil {
			return err
		}
	}
	if e.installer == nil && installs(c) {
		if err := e.unpatch(ctx, remote); err != nil {
			return err
		}
	}
	e.strays = remote.Strays()
	return remote.Push(ctx)
}

func (e *environment) unpatch(ctx context.Context, remote sandbox.Remote) error {
	patched, err := remote.Tidy(ctx)
	if patched {
		e.notes = append(e.notes, unpatchedNote)
	}
	return err
}

// keepPackages has what is installed in a remote sandbox outlast it, and reports whether any of that is new.
func (e *environment) keepPackages() (changed bool, err error) {
	e.installer = nil
	remote, ok := e.box.(sandbox.Remote)
	if !ok {
		return false, nil
	}
	return remote.Keep(context.Background()) // a transfer that is cut short costs the sandbox
}

// keepInstalled is keepPackages if the last command was an install, or made a dependency folder. It follows a pull.
func (e *environment) keepInstalled(run finished) (changed bool, err error) {
	remote, ok := e.box.(sandbox.Remote)
	if !ok || run.exit.Ended != "" || e.installer != nil {
		return false, nil
	}
	if !installs(run.command) {
		isNew := func(rel string) bool { return e.snapshot.Dependency(rel) && !slices.Contains(e.strays, rel) }
		if !slices.ContainsFunc(remote.Strays(), isNew) {
			return false, nil
		}
		if err := e.unpatch(context.Background(), remote); err != nil {
			return false, err
		}
	}
	if changed, err = e.keepPackages(); err == nil && (changed || run.command.Network) {
		err = e.NoteFetch()
	}
	return changed, err
}

// noteStrays adds to a report what commands have made in a remote sandbox that cannot come back. What is ignored is no
// loss, unless it may hold what they took away.
func (e *environment) noteStrays(report *shadow.Report) {
	remote, ok := e.box.(sandbox.Remote)
	if !ok {
		return
	}
	ignored, removes := e.snapshot.Ignorer(), slices.ContainsFunc(report.Changes, workspace.Change.Removes)
	for _, rel := range remote.Strays() {
		if slices.Contains(e.strays, rel) || e.snapshot.Dependency(rel) || e.IsCache(rel) {
			continue
		}
		if e.strays = append(e.strays, rel); !removes && ignored(rel, e.Attached[rel] != nil) {
			e.notes = append(e.notes, rel+" exists only in the sandbox, and checks will not see it.")
		} else {
			report.Refused, report.Lost = append(report.Refused, rel+" (it does not travel from another machine)"), append(report.Lost, rel)
		}
	}
}

// tidyThere is Tidy and Unpatch for what commands wrote in a remote sandbox that does not come back to the shadow.
func (e *environment) tidyThere() (found bool, err error) {
	remote, ok := e.box.(sandbox.Remote)
	if !ok {
		return false, nil
	}
	strays := slices.DeleteFunc(remote.Strays(), e.IsCache)
	patched, err := remote.Tidy(context.Background(), strays...)
	return patched || len(strays) > 0, err
}

// Losses counts the remote sandboxes that have been lost, with whatever builds had left in them.
func (r *Runner) Losses() int64 { return r.options.losses.Load() }

// maxLosses is how many times a check is begun before Emend gives up on keeping a sandbox.
const maxLosses = 3

// outlast runs a check again if a remote sandbox is lost under it, since that says nothing about the files.
func (r *Runner) outlast(ctx context.Context, progress func(string), run func() (Result, error)) (Result, error) {
	for losses := 1; ; losses++ {
		result, err := run()
		lost := errors.Is(err, sandbox.ErrClosed) || result.Exit != nil && result.Exit.Ended == string(sandbox.Lost)
		if !lost || ctx.Err() != nil || r.env == nil || !r.env.backend.Info().Can.Remote {
			return result, err
		}
		r.env.stop("the sandbox was lost")
		r.options.losses.Add(1)
		if losses == maxLosses {
			return Result{}, errors.Join(fmt.Errorf("the sandbox was lost %d times, so the check has no outcome", losses), err)
		}
		progress("\n[the sandbox was lost; running it again in a new one]\n")
	}
}
