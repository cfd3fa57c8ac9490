package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/client"
	"github.com/docker/docker/pkg/stdcopy"

	"emend/sandbox"
	"emend/sandbox/facts"
	"emend/sandbox/internal/mirror"
	"emend/sandbox/internal/remote"
)

const remoteCaveat = "This engine cannot see your files, so it is sent a copy of the project, without dependency folders or git's history."

// goRemote has commands work on a copy from now on, if err says that the engine cannot see this machine's files.
// Otherwise it returns err.
func (b *backend) goRemote(ctx context.Context, err error) error {
	if !errors.Is(err, errUnseen) || runtime.GOOS == "windows" {
		return err
	}
	if !b.named {
		return fmt.Errorf("%w, or set sandbox to docker to send it a copy of the project", err)
	}
	host, err := b.startDistant(ctx, nil, network.NetworkNone)
	if err != nil {
		return err
	}
	bare, err := remote.Try(ctx, host)
	if err != nil {
		return err
	}
	defer bare.Close()
	const noRoute = `while read -r device _; do [ "$device" = Iface ] || exit 1; done </proc/net/route`
	if ok, err := bare.Run(ctx, noRoute); !ok {
		return errors.Join(errors.New("it left a container with a route to the network"), err)
	}
	info := b.info
	info.Shell, info.Overlay, info.Can = bare.Shell, true, facts.Capabilities{Mount: true, OwnTools: true, Remote: true}
	info.Caveats = append(slices.DeleteFunc(slices.Clone(info.Caveats), func(c string) bool { return c == noOverlayCaveat }), remoteCaveat)
	b.distant.Store(&info)
	return nil
}

// openRemote opens a Box on an engine that cannot see this machine's files.
func (b *backend) openRemote(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	start := func(ctx context.Context, folders []string, online bool) (remote.Host, error) {
		if online {
			return b.startDistant(ctx, folders, network.NetworkBridge)
		}
		return b.startDistant(ctx, folders, cmp.Or(b.settings.Network, network.NetworkNone))
	}
	return remote.Backend{Info: b.Info(), Settings: b.settings, Image: b.image, Limits: b.limits(), Start: start}.Open(ctx, spec)
}

// A distant is a container that has none of this machine's files.
type distant struct {
	backend *backend
	engine  *client.Client
	id      string
}

// remoteLabel marks such containers. Once started, they end by themselves.
const remoteLabel = "emend.remote"

// startAbandoned starts those of this user's that an Emend was killed too soon to start. That does no harm to one whose
// Emend is alive, and so needs no telling them apart. It is best effort, as the next Emend tries again.
func startAbandoned(ctx context.Context, engine *client.Client) {
	waiting := filters.NewArgs(filters.Arg("label", remoteLabel+"="+owner()), filters.Arg("status", "created"))
	containers, _ := engine.ContainerList(ctx, container.ListOptions{All: true, Filters: waiting})
	for _, c := range containers {
		_ = engine.ContainerStart(ctx, c.ID, container.StartOptions{})
	}
}

// startDistant starts a container with a volume at each folder, and with those of the containers in shared.
func (b *backend) startDistant(ctx context.Context, folders []string, on string, shared ...string) (remote.Host, error) {
	engine, err := b.endpoint.connect()
	if err != nil {
		return nil, err
	}
	if len(folders)+len(shared) == 0 { // a trial, which each process has
		startAbandoned(ctx, engine)
	}
	labels := map[string]string{remoteLabel: owner()}
	// A volume that is shared so, and not by its name, goes with whichever container is the last.
	config := b.hostConfig(on, nil)
	config.Tmpfs, config.VolumesFrom = map[string]string{remote.Control: ""}, shared
	for _, folder := range folders {
		config.Mounts = append(config.Mounts, mount.Mount{Type: mount.TypeVolume, Target: folder, VolumeOptions: &mount.VolumeOptions{NoCopy: true, Labels: labels}})
	}
	config.UsernsMode = "" // no file is the user's, so the engine may remap ids
	// A new volume belongs to root, who has no capabilities here.
	created, err := engine.ContainerCreate(ctx, &container.Config{
		Image: b.image, Entrypoint: []string{"/bin/sh", "-c", remote.Main()}, User: "0:0", Labels: labels,
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	}, config, nil, nil, "")
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot create a container: %w", err), engine.Close())
	}
	d := distant{b, engine, created.ID}
	if name := b.settings.Network; on == network.NetworkBridge && !slices.Contains([]string{"", network.NetworkNone, network.NetworkHost, on}, name) {
		err = engine.NetworkConnect(ctx, name, d.id, nil)
	}
	if err == nil {
		err = engine.ContainerStart(ctx, d.id, container.StartOptions{})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start a container of %s: %w", b.image, err), d.Remove())
	}
	return d, nil
}

func (d distant) Online(ctx context.Context) (remote.Host, error) {
	return d.backend.startDistant(ctx, nil, network.NetworkBridge, d.id)
}

func (d distant) Remove() error {
	return errors.Join((&cell{engine: d.engine, id: d.id}).Remove(), d.engine.Close())
}

func (d distant) Dial(ctx context.Context) (mirror.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	created, err := d.engine.ContainerExecCreate(ctx, d.id, container.ExecOptions{Cmd: []string{"/bin/sh", "-c", mirror.Bootstrap}, AttachStdin: true, AttachStdout: true})
	if err != nil {
		return nil, err
	}
	conn, err := d.engine.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	if err != nil {
		return nil, err
	}
	r, w := io.Pipe()
	go func() {
		_, _ = stdcopy.StdCopy(w, io.Discard, conn.Reader)
		_ = w.Close()
	}()
	return farShell{r, conn}, nil
}

type farShell struct {
	*io.PipeReader
	conn types.HijackedResponse
}

func (s farShell) Write(p []byte) (int, error) { return s.conn.Conn.Write(p) }
func (s farShell) CloseWrite() error           { return s.conn.CloseWrite() }

func (s farShell) Close() error {
	s.conn.Close()
	return s.PipeReader.Close()
}
