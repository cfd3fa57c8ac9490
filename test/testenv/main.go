package testenv

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// Main runs a package's tests, then each cleanup, and exits. The run fails if a goroutine is left over, or if a
// child process that was built with the race detector reported a race.
func Main(m *testing.M, cleanups ...func()) {
	reports, err := os.MkdirTemp("", "races-")
	if err == nil {
		err = os.Setenv("GORACE", raceOptions(reports))
	}
	if err != nil {
		panic(err)
	}
	code := m.Run()
	for _, cleanup := range cleanups {
		cleanup()
	}
	err = collectRaces(reports)
	if code == 0 { // a test that failed may have left early
		err = errors.Join(err, findLeaks())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

// findLeaks is patient, because a sandbox that was closed ends only once the disk is flushed.
func findLeaks() error {
	for started := time.Now(); ; {
		// The Gemini SDK's metrics library starts a worker when it is loaded.
		err := goleak.Find(goleak.IgnoreAnyFunction("go.opencensus.io/stats/view.(*worker).start"))
		if err == nil || time.Since(started) > 20*time.Second {
			return err
		}
	}
}

// WatchRaces returns a variable for the environment of a child process. If that is built with the race detector,
// a race in it or in its own children fails the test, even if it is killed or nobody reads its output.
func WatchRaces(t testing.TB) string {
	t.Helper()
	reports, err := os.MkdirTemp("", "races-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := collectRaces(reports); err != nil {
			t.Error(err)
		}
	})
	return "GORACE=" + raceOptions(reports)
}

// Without atexit_sleep_ms, each process would sleep for a second as it exits.
func raceOptions(reports string) string {
	return "atexit_sleep_ms=0 log_path=" + filepath.Join(reports, "race")
}

// collectRaces removes the folder, and returns the reports that it held.
func collectRaces(reports string) error {
	logs, err := os.ReadDir(reports)
	for _, log := range logs {
		if text, _ := os.ReadFile(filepath.Join(reports, log.Name())); bytes.Contains(text, []byte("DATA RACE")) {
			err = errors.Join(err, fmt.Errorf("a child process reported a race:\n%s", text))
		}
	}
	return errors.Join(err, os.RemoveAll(reports))
}
