package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"emend/sandbox"
	"emend/sandbox/internal/mirror"
	"emend/sandbox/internal/scripts"
)

const (
	// Control is a writable folder that each container has to itself.
	Control = "/emend/run"
	home    = "/emend/home"
	// patience bounds a wait for a container that has stopped answering.
	patience = time.Minute
	// heartbeat is far shorter than the two minutes that Main waits for one.
	heartbeat = 15 * time.Second
)

// Main returns the script of a container's first process. It ends, and the container with it, once Emend has hung up
// or has been silent for two minutes.
func Main() string {
	return scripts.Spare() + `
trap exit TERM
silent=0
while [ ! -e ` + Control + `/over ] && [ "$silent" -lt 120 ]; do
	sleep 1
	silent=$((silent + 1))
	if [ -s ` + Control + `/beat ]; then silent=0; : >` + Control + `/beat; fi
done`
}

// relay passes tags to the keeper, each of which is a heartbeat.
const relay = `trap '' HUP INT TERM; while read -r tag; do echo >` + Control + `/beat; echo "$tag"; done`

// A Host is a running container, whose first process is Main.
type Host interface {
	// Dial starts `/bin/sh -c mirror.Bootstrap` in it. The context bounds the start alone.
	Dial(ctx context.Context) (mirror.Conn, error)
	// Remove deletes it, if it still exists.
	Remove() error
}

// A Twinned is a Host that can start another with the same folders, and with the network.
type Twinned interface {
	Online(ctx context.Context) (Host, error)
}

// A cell is a Host that is held open by a connection to its keeper.
type cell struct {
	*scripts.Line
	host   Host
	shell  string
	keeper mirror.Conn
}

// keep starts the keeper, which checks the container. If that fails, the Host is removed.
func keep(ctx context.Context, host Host) (*cell, error) {
	conn, err := host.Dial(ctx)
	if err != nil {
		return nil, errors.Join(err, host.Remove())
	}
	c := &cell{host: host, keeper: conn}
	c.Line = scripts.Listen(conn, conn, patience, c.hangUp)
	const tools = `for tool in find stat readlink tar gzip sha256sum sleep date rm chmod env; do command -v $tool >/dev/null || { echo "the image has no $tool"; exit; }; done`
	_, _ = fmt.Fprintf(conn, "%s; %s; { %s; } | eval%s; : >%s/over\n", scripts.Spare(), tools, relay, mirror.Quote(scripts.Keeper), Control) // a failure shows as silence
	said := c.Hear(ctx)
	if !strings.HasPrefix(said, "ready ") {
		why := fmt.Errorf("the container failed its check: %.200q", said)
		if said == "" { // it was running a moment ago
			why = fmt.Errorf("%w: its /bin/sh did not answer", sandbox.ErrClosed)
		}
		return nil, errors.Join(cmp.Or(ctx.Err(), why), conn.Close(), host.Remove())
	}
	c.shell = said[strings.LastIndexByte(said, ' ')+1:]
	go c.beat()
	return c, nil
}

// beat also finds out when the connection has gone silent, and then hangs up.
func (c *cell) beat() {
	for c.answers() {
		select {
		case <-c.Dead:
		case <-time.After(heartbeat):
		}
	}
}

// answers asks the keeper to kill a tag that no process has.
func (c *cell) answers() bool { return c.Kill("none") }

// hangUp makes the container end.
func (c *cell) hangUp() {
	_ = c.keeper.Close()
	<-c.Dead
}

func (c *cell) Remove() error {
	c.Kill("all")
	c.hangUp()
	return c.host.Remove()
}
