package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"emend/sandbox"
)

// Binary returns the path of emend, built from this checkout, or the one that EMEND_TEST_BINARY names.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Checkout is the folder that holds go.mod.
func Checkout() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

// build links once for all test packages, since go build leaves a current binary alone.
var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("EMEND_TEST_BINARY"); path != "" {
		return path, nil
	}
	dir := filepath.Join(Checkout(), "bin", "test")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir+string(filepath.Separator), "./cmd/emend")
	cmd.Dir = Checkout()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building emend: %w\n%s", err, out)
	}
	if err := dependOnSources(); err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(dir, "emend"))
})

// dependOnSources keeps go test from reusing a pass after the product has changed. Its cache knows nothing of a
// binary that a test builds, but does watch the files in every folder that the test reads.
func dependOnSources() error {
	_, err := os.Stat(filepath.Join(Checkout(), "go.mod"))
	for _, layer := range []string{"cmd", "server", "agent", "tools", "workspace", "sandbox"} {
		err = errors.Join(err, filepath.WalkDir(filepath.Join(Checkout(), layer), func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	return err
}

// machine returns the variables that keep the machine's compilers working, and warm, under another HOME.
var machine = sync.OnceValue(func() []string {
	home, _ := os.UserHomeDir()
	env := []string{"PATH=" + os.Getenv("PATH"), "GOTOOLCHAIN=local", "GOPROXY=off", "GOFLAGS=-buildvcs=false", "CGO_ENABLED=0"}
	for name, folder := range map[string]string{"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup", "PYENV_ROOT": ".pyenv"} {
		path := os.Getenv(name)
		if path == "" {
			path = filepath.Join(home, folder)
		}
		if _, err := os.Stat(path); err == nil {
			env = append(env, name+"="+path)
		}
	}
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		if out, err := exec.Command("go", "env", name).Output(); err == nil {
			env = append(env, name+"="+strings.TrimSpace(string(out)))
		}
	}
	return env
})

func toolchains() []string { return append([]string{}, machine()...) }

// scratch is like t.TempDir, with links resolved and a short path, and can remove a sandbox's layers.
func scratch(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "emend-")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := sandbox.RemoveAll(dir); err != nil {
			t.Errorf("cleaning up: %v", err)
		}
	})
	return dir
}
