package remote

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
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
	Host
	shell  string
	keeper mirror.Conn
	lines  chan string   // what the keeper says; closed after dead
	dead   chan struct{} // closed when it says no more
	asking sync.Mutex
}

// keep starts the keeper, which checks the container. If that fails, the Host is removed.
func keep(ctx context.Context, host Host) (*cell, error) {
	conn, err := host.Dial(ctx)
	if err != nil {
		return nil, errors.Join(err, host.Remove())
	}
	c := &cell{Host: host, keeper: conn, lines: make(chan string, 1), dead: make(chan struct{})}
	go c.listen()
	const tools = `for tool in find stat readlink tar gzip sha256sum sleep date rm chmod env; do command -v $tool >/dev/null || { echo "the image has no $tool"; exit; }; done`
	_, _ = fmt.Fprintf(conn, "%s; %s; { %s; } | eval%s; : >%s/over\n", scripts.Spare(), tools, relay, mirror.Quote(scripts.Keeper), Control) // a failure shows as silence
	said := c.hear(ctx)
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

func (c *cell) listen() {
	defer close(c.lines)
	defer close(c.dead)
	for lines := bufio.NewScanner(c.keeper); lines.Scan(); {
		select {
		case c.lines <- lines.Text():
		default: // nobody asked
		}
	}
}

// beat also finds out when the connection has gone silent, and then hangs up.
func (c *cell) beat() {
	for c.answers() {
		select {
		case <-c.dead:
		case <-time.After(heartbeat):
		}
	}
}

// hear returns the keeper's next line, or "" if none will come.
func (c *cell) hear(ctx context.Context) string {
	select {
	case line := <-c.lines:
		return line
	case <-ctx.Done():
	case <-time.After(patience):
	}
	return ""
}

func (c *cell) alive() bool {
	select {
	case <-c.dead:
		return false
	default:
		return true
	}
}

// answers asks the keeper to kill a tag that no process has.
func (c *cell) answers() bool { return c.kill("none") }

// kill ends every process with the tag, and reports whether the keeper answered. If not, the cell is given up.
func (c *cell) kill(tag string) bool {
	c.asking.Lock()
	defer c.asking.Unlock()
	_, _ = io.WriteString(c.keeper, tag+"\n")
	if c.hear(context.Background()) == "" {
		c.hangUp()
		return false
	}
	return true
}

// hangUp makes the container end.
func (c *cell) hangUp() {
	_ = c.keeper.Close()
	<-c.dead
}

func (c *cell) remove() error {
	c.kill("all")
	c.hangUp()
	return c.Remove()
}
