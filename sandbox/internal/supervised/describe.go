//go:build unix

package supervised

import (
	"fmt"
	"math"
	"slices"

	"emend/sandbox"
	"emend/sandbox/internal/environ"
	"emend/sandbox/internal/process"
)

// Describe adds to info what becomes of the user's settings, and returns the ports to open: those from lowestPort up.
func Describe(info *sandbox.Info, s sandbox.Settings, lowestPort int) (ports []int) {
	caveat := func(format string, args ...any) { info.Caveats = append(info.Caveats, fmt.Sprintf(format, args...)) }
	why := ""
	if lowestPort > 1 {
		why = "the sandbox has no privileges, so "
	}
	for _, port := range slices.Compact(slices.Sorted(slices.Values(s.Ports))) {
		if port < lowestPort || port > math.MaxUint16 {
			caveat("Port %d is not opened: %schoose one from %d to %d.", port, why, lowestPort, math.MaxUint16)
			continue
		}
		ports, info.Openings = append(ports, port), append(info.Openings, fmt.Sprintf("port %d", port))
	}
	info.Openings = append(info.Openings, environ.Openings(s)...)
	if s.Limits.Memory > 0 {
		info.Detail += ", " + process.Size(s.Limits.Memory)
	}
	if s.Limits.Processes > 0 {
		info.Detail += fmt.Sprintf(", %d processes", s.Limits.Processes)
	}
	if s.Network != "" {
		caveat("The network %q is not joined: that setting is for Docker.", s.Network)
	}
	return ports
}
