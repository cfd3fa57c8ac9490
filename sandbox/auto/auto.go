// Package auto picks a sandbox.
package auto

import (
	"context"
	"fmt"

	"emend/sandbox"
	"emend/sandbox/host"
	"emend/sandbox/native"
)

// Choose probes the back end of that name. One that fails is an error: only "auto" (or "") moves
// on, from native to docker to none, and then Info's caveats say why.
func Choose(ctx context.Context, name string, s sandbox.Settings) (sandbox.Backend, error) {
	switch name {
	case sandbox.None:
		return host.New(s), nil
	case sandbox.Native:
		return native.Probe(ctx, s)
	case sandbox.Auto, "":
		if b, err := native.Probe(ctx, s); err == nil {
			return b, nil
		}
		return host.New(s), nil
	}
	return nil, fmt.Errorf("unknown sandbox %q", name)
}
