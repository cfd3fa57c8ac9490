//go:build unix

package host

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"emend/sandbox"
	"emend/sandbox/internal/environ"
	"emend/sandbox/internal/supervised"
	"emend/sandbox/internal/supervisor"
)

func shell() string { return supervised.Shell() }

func (b backend) Open(_ context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	self := "/proc/self/exe" // still this version after an upgrade
	if runtime.GOOS != "linux" {
		var err error
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	env := environ.Whole(b.settings)
	box, err := supervised.Launch(exec.Command(self, supervisor.Flag), supervised.Options{
		Info:    b.Info(),
		Root:    spec.Shadow,
		Environ: func(bool) []string { return env },
	})
	if err != nil {
		return nil, fmt.Errorf("cannot start the process that runs commands: %w", err)
	}
	return box, nil
}
