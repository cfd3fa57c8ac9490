package remote

import (
	"context"
	"io"

	"emend/sandbox/internal/mirror"
)

// A Bare is a container with no project, in which a back end tries things out.
type Bare struct {
	// Shell is the one that commands would get.
	Shell string

	cell  *cell
	files *mirror.Shell
}

// Try checks a Host and holds it open. The caller closes the Bare; after an error the Host is gone.
func Try(ctx context.Context, host Host) (*Bare, error) {
	c, err := keep(ctx, host)
	if err != nil {
		return nil, err
	}
	files, err := mirror.Connect(ctx, host.Dial)
	if err != nil {
		_ = c.Remove()
		return nil, err
	}
	return &Bare{c.shell, c, files}, nil
}

// Run runs a script with these arguments, and reports whether it succeeded.
func (b *Bare) Run(ctx context.Context, script string, args ...string) (bool, error) {
	return b.files.Ask(ctx, mirror.Quote(b.Shell, "-c", script, "emend")+mirror.Quote(args...), io.Discard, 1<<20)
}

// Close removes the container.
func (b *Bare) Close() error {
	b.files.Close()
	return b.cell.Remove()
}
