package docker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/stdcopy"

	"emend/sandbox/internal/scripts"
)

// home is HOME in a container. The Dockerfile knows it too.
const home = "/home/emend"

// patience bounds a wait for an engine that has stopped answering.
const patience = 30 * time.Second

// A blueprint is what differs between containers.
type blueprint struct {
	mounts  []mount.Mount
	network string
	labels  map[string]string
}

// A cell is a running container, held open by a connection to its keeper.
type cell struct {
	*scripts.Line
	engine *client.Client
	id     string
	shell  string
	libc   string
	conn   types.HijackedResponse
}

func (b *backend) start(ctx context.Context, engine *client.Client, plan blueprint) (*cell, error) {
	created, err := engine.ContainerCreate(ctx, &container.Config{
		Image:       b.image,
		Entrypoint:  []string{"/bin/sh", "-c", scripts.Keeper},
		User:        b.user,
		Labels:      plan.labels,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		// The input closes with Emend's connection, however Emend ends.
		OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
	}, b.hostConfig(plan.network, plan.mounts), nil, nil, "")
	if err != nil {
		return nil, fmt.Errorf("cannot create a container: %w", err)
	}
	c := &cell{engine: engine, id: created.ID}
	if err := c.boot(ctx); err != nil {
		_ = c.Remove()
		return nil, fmt.Errorf("cannot start a container of %s: %w", b.image, err)
	}
	return c, nil
}

func (b *backend) hostConfig(network string, mounts []mount.Mount) *container.HostConfig {
	return &container.HostConfig{
		AutoRemove:     true,
		Init:           new(true), // it reaps orphans
		CapDrop:        []string{"ALL"},
		SecurityOpt:    b.security,
		ReadonlyRootfs: true,
		UsernsMode:     "host", // an engine that remaps ids would give files to a stranger
		NetworkMode:    container.NetworkMode(network),
		Mounts:         mounts,
		Resources:      b.resources,
		LogConfig:      container.LogConfig{Type: "none"},
	}
}

func (c *cell) boot(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	if c.conn, err = c.engine.ContainerAttach(ctx, c.id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true}); err != nil {
		return err
	}
	r, w := io.Pipe()
	go func() {
		_, _ = stdcopy.StdCopy(w, w, c.conn.Reader)
		_ = w.Close()
	}()
	c.Line = scripts.Listen(r, c.conn.Conn, patience, func() { _ = c.Remove() })
	if err := c.engine.ContainerStart(ctx, c.id, container.StartOptions{}); err != nil {
		return err
	}
	line := c.Hear(ctx)
	facts, ok := strings.CutPrefix(line, "ready ")
	if !ok {
		return cmp.Or(ctx.Err(), fmt.Errorf("it failed its check: %s", cmp.Or(plain(line), "the image needs /bin/sh")))
	}
	if c.libc, c.shell, _ = strings.Cut(facts, " "); c.libc != glibc && c.libc != musl {
		c.libc = "no shared C library"
	}
	return nil
}

// hangUp makes the keeper exit, after which the engine removes the container.
func (c *cell) hangUp() {
	if c.conn.Conn != nil {
		c.conn.Close()
	}
}

// Remove returns once the container has gone.
func (c *cell) Remove() error {
	defer c.hangUp()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if c.engine.ContainerRemove(ctx, c.id, container.RemoveOptions{Force: true, RemoveVolumes: true}) == nil {
		return nil
	}
	// The engine is removing it already, or has.
	removed, failed := c.engine.ContainerWait(ctx, c.id, container.WaitConditionRemoved)
	select {
	case <-removed:
	case <-failed:
	}
	if ctx.Err() != nil {
		return fmt.Errorf("the engine has not removed container %.12s: %w", c.id, ctx.Err())
	}
	return nil
}
