package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"emend/sandbox"
	"emend/sandbox/internal/environ"
	"emend/sandbox/internal/mirror"
	"emend/sandbox/internal/process"
	"emend/sandbox/internal/scripts"
)

func (x *box) Start(ctx context.Context, c sandbox.Command) (sandbox.Process, error) {
	dir, err := process.Check(ctx, c)
	if err != nil {
		return nil, err
	}
	in, err := x.For(c.Network && !x.backend.Info.OpenNetwork, func() (*cell, error) { return x.startOnline(ctx) })
	if err != nil {
		return nil, err
	}
	conn, err := in.host.Dial(ctx)
	if err != nil {
		return nil, x.notStarted(err)
	}
	number, waiting, marker := x.Tags.Add(1), scripts.Tag(x.Tags.Add(1)), process.NewMarker()
	env := slices.Concat(environ.Container(x.backend.Settings, c.Network), []string{"HOME=" + home, "USER=emend", "LANG=C.UTF-8"}, c.Env)
	launch := mirror.Quote(append(env, "/bin/sh", "-c", scripts.Run, "emend", scripts.Tag(number), in.shell, dir, c.Line, waiting)...)
	go func() {
		_, _ = fmt.Fprintf(conn, "cd%s && exec env%s\n%s\n", mirror.Quote(x.Root()), launch, marker) // a failure shows as the end of the output
	}()
	output, over, exited := process.NewStream(c.Output, marker), make(chan struct{}), make(chan sandbox.Exit, 1)
	ended := make(chan struct{})
	greeting := scripts.Follow(conn, output, func() { close(ended) })
	go func() {
		select {
		case <-ended:
		case <-in.Dead:
		}
		_ = conn.Close()
	}()
	var said string
	select {
	case said = <-greeting:
	case <-time.After(patience):
		in.hangUp() // it might yet run, with nobody to end it
	}
	switch said {
	case "ready":
	case "missing":
		return nil, process.NoDirectory(dir)
	default:
		return nil, x.notStarted(cmp.Or(conn.Close(), errors.New("stop a background one if the container is at a limit")))
	}
	go func() {
		note, _ := output.Note()
		close(over)
		exited <- x.outcome(in, number, note, in.Kill(waiting))
	}()
	kill := func() {
		if !scripts.Insist(func() { in.Kill(scripts.Tag(number)) }, over) {
			in.hangUp()
		}
	}
	return process.Watch(ctx, c, process.Job{Exited: exited, Kill: kill, Flush: output.Flush, Input: input{conn}}), nil
}

func (x *box) notStarted(why error) error {
	if !x.Main.answers() {
		why = sandbox.ErrClosed
	}
	return fmt.Errorf("cannot start the command: %w", why)
}

// outcome judges by the note with which run.sh ends, and by whether the container has answered since.
func (x *box) outcome(in *cell, number int64, note string, answered bool) sandbox.Exit {
	exit, noted := scripts.Outcome(note, x.backend.Limits)
	switch {
	case x.Stopped(number):
		return process.Killed(sandbox.Stopped, "")
	case !noted: // either run.sh was killed or its stream broke, and there is no telling which
		in.Kill(scripts.Tag(number))
		return process.Killed(sandbox.Lost, "")
	case !exit.OK() && !answered: // it may have failed because the container was going
		return process.Killed(sandbox.Lost, "")
	}
	if err := x.pullReports(); err != nil {
		return process.Killed(sandbox.Lost, "its reports did not arrive")
	}
	return exit
}

// startOnline starts the container for commands that need the network.
func (x *box) startOnline(ctx context.Context) (*cell, error) {
	twinned, ok := x.Main.host.(Twinned)
	if !ok {
		return nil, errors.New("no command can have the network in this sandbox: the user can install dependencies with the sandboxSetup setting")
	}
	host, err := twinned.Online(ctx)
	if err != nil {
		return nil, err
	}
	return keep(ctx, host)
}

// input closes only the writing half of the connection, which also carries the output.
type input struct{ mirror.Conn }

func (i input) Close() error { return i.CloseWrite() }
