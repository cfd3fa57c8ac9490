package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"
	"github.com/gofrs/flock"
)

// Containers and volumes are labelled with their user, and with a file that their Box keeps locked.
const (
	ownerLabel = "emend.owner"
	lockLabel  = "emend.lock"
)

func owner() string {
	machine, _ := os.Hostname()
	return fmt.Sprintf("%d@%s", os.Getuid(), machine)
}

func labels(lock string) map[string]string {
	return map[string]string{ownerLabel: owner(), lockLabel: lock}
}

// reap removes what this user's dead Boxes left: a container that was never started or did not
// stop, or a volume that two shared. The caller holds ownLock, and has nothing running under it.
// It is best effort, as the next Open tries again.
func reap(ctx context.Context, engine *client.Client, ownLock string) {
	ifAbandoned := func(labels map[string]string, remove func() error) {
		if path := labels[lockLabel]; path != ownLock {
			lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
			if free, err := lock.TryLock(); !free && !errors.Is(err, fs.ErrNotExist) {
				return
			}
			defer lock.Close()
		}
		_ = remove()
	}
	mine := filters.NewArgs(filters.Arg("label", ownerLabel+"="+owner()))
	containers, _ := engine.ContainerList(ctx, container.ListOptions{All: true, Filters: mine})
	for _, c := range containers {
		probing := c.Labels[lockLabel] == "" && time.Since(time.Unix(c.Created, 0)) < 4*patience
		if !probing {
			ifAbandoned(c.Labels, (&cell{engine: engine, id: c.ID}).Remove)
		}
	}
	volumes, _ := engine.VolumeList(ctx, volume.ListOptions{Filters: mine})
	for _, v := range volumes.Volumes {
		ifAbandoned(v.Labels, func() error { return engine.VolumeRemove(ctx, v.Name, false) })
	}
}
