package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/pkg/stdcopy"

	"emend/sandbox"
	"emend/sandbox/internal/environ"
	"emend/sandbox/internal/process"
	"emend/sandbox/internal/scripts"
)

func (x *box) Start(ctx context.Context, c sandbox.Command) (sandbox.Process, error) {
	if x.guard.Outdated() {
		return nil, errors.Join(sandbox.ErrClosed, x.Close()) // only a new container can cover it
	}
	dir, err := process.Check(ctx, c)
	if err != nil {
		return nil, err
	}
	in, err := x.For(c.Network && x.plan.network != network.NetworkHost, func() (*cell, error) { return x.startOnline(ctx) })
	if err != nil {
		return nil, err
	}
	number := x.Tags.Add(1)
	tag := scripts.Tag(number)
	conn, err := x.attach(ctx, in, c, tag, dir)
	if err != nil {
		if !x.Main.Alive() {
			err = sandbox.ErrClosed
		}
		return nil, fmt.Errorf("cannot start the command: %w", err)
	}
	marker := process.NewMarker()
	output := process.NewStream(c.Output, marker)
	r, w := io.Pipe()
	go func() {
		_, _ = io.WriteString(conn.Conn, marker+"\n") // a failure shows as the end of the output
		_, _ = stdcopy.StdCopy(w, io.Discard, conn.Reader)
		_ = w.Close()
	}()
	greeting := scripts.Follow(r, output, conn.Close)
	var said string
	select {
	case said = <-greeting:
	case <-time.After(patience):
		said = "the engine did not answer"
		_ = in.Remove() // it might yet run, with nobody to end it
	}
	switch said {
	case "ready":
	case "missing":
		return nil, process.NoDirectory(dir)
	default:
		return nil, fmt.Errorf("cannot start the command (stop a background one if the container is at a limit): %s", cmp.Or(plain(said), "the container stopped"))
	}
	exited, over := make(chan sandbox.Exit, 1), make(chan struct{})
	go func() {
		exited <- x.outcome(in, number, output)
		close(over)
	}()
	kill := func() {
		if !scripts.Insist(func() { in.Kill(tag) }, over) {
			_ = in.Remove()
		}
	}
	return process.Watch(ctx, c, process.Job{Exited: exited, Kill: kill, Flush: output.Flush, Input: input{conn}}), nil
}

func (x *box) attach(ctx context.Context, in *cell, c sandbox.Command, tag, dir string) (types.HijackedResponse, error) {
	created, err := x.engine.ContainerExecCreate(ctx, in.id, container.ExecOptions{
		Cmd:         []string{"/bin/sh", "-c", scripts.Run, "emend", tag, in.shell, dir, c.Line},
		Env:         slices.Concat(environ.Container(x.backend.settings, c.Network), []string{"HOME=" + home, "USER=emend", "LANG=C.UTF-8"}, c.Env),
		WorkingDir:  x.root,
		AttachStdin: true, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return types.HijackedResponse{}, err
	}
	return x.engine.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
}

// outcome waits for run.sh to report.
func (x *box) outcome(in *cell, number int64, output *process.Stream) sandbox.Exit {
	note, _ := output.Note()
	exit, noted := scripts.Outcome(note, x.backend.limits())
	switch {
	case x.Stopped(number):
		return process.Killed(sandbox.Stopped, "")
	case !noted: // run.sh was killed; whether the keeper answers shows if the container was too
		if in.Kill(scripts.Tag(number)); in.Alive() {
			return process.Killed(sandbox.Signalled, "")
		}
		return process.Killed(sandbox.Lost, "")
	}
	return exit
}

// limits returns those that a command can run into.
func (b *backend) limits() sandbox.Limits {
	limits := sandbox.Limits{Memory: b.resources.Memory}
	if b.resources.PidsLimit != nil {
		limits.Processes = int(*b.resources.PidsLimit)
	}
	return limits
}

// input closes only the writing half of the connection, which also carries the output.
type input struct{ conn types.HijackedResponse }

func (i input) Write(p []byte) (int, error) { return i.conn.Conn.Write(p) }
func (i input) Close() error                { return i.conn.CloseWrite() }
