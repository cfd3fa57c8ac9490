//go:build unix && race

package supervised

import (
	"io"
	"os"
	"os/exec"
	"strings"
)

// relayRaces puts a supervisor's race reports beside this process's own, in a place that a sandbox hides from it.
func relayRaces(cmd *exec.Cmd) {
	cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = io.MultiWriter(cmd.Stderr, raceLog{})
}

type raceLog struct{}

func (raceLog) Write(text []byte) (int, error) {
	log := os.Stderr
	for option := range strings.FieldsSeq(os.Getenv("GORACE")) {
		if path, ok := strings.CutPrefix(option, "log_path="); ok {
			if file, err := os.OpenFile(path+".supervisor", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
				defer file.Close()
				log = file
			}
		}
	}
	return log.Write(text)
}
