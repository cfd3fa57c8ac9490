//go:build unix && !race

package supervised

import "os/exec"

func relayRaces(*exec.Cmd) {}
