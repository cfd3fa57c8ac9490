// Package facts defines what is recorded of a sandbox, and of a command that ran.
package facts

import "strings"

// Info says what is really in force.
type Info struct {
	Name     string   `json:"name"`     // as --sandbox takes it
	Confined bool     `json:"confined"` // the user's files, secrets and the network are all out of reach
	Detail   string   `json:"detail,omitempty"`
	Shell    string   `json:"shell,omitempty"`
	Overlay  bool     `json:"overlay"`            // attachments are copy-on-write; false: read-only, or absent in None
	Openings []string `json:"openings,omitempty"` // ports, network and variables that the user let through
	Gaps     []string `json:"gaps,omitempty"`     // what stays within commands' reach, in a few words each, for the banner
	Caveats  []string `json:"caveats,omitempty"`  // what this machine cannot enforce, as sentences

	// WritesOnly is for a sandbox that is not Confined, and yet keeps commands from changing the user's files. They can
	// read and connect as the user can. It is recorded, since a turn's report has to say so.
	WritesOnly bool `json:"writesOnly,omitempty"`
	// OpenNetwork is for a sandbox that is not Confined only because commands may reach the network where it runs.
	OpenNetwork bool `json:"openNetwork,omitempty"`

	// System names the one that commands run on, if it is a container's.
	System string       `json:"-"`
	Can    Capabilities `json:"-"`
}

// HoldsWrites reports whether commands cannot change the user's files.
func (i Info) HoldsWrites() bool { return i.Confined || i.WritesOnly || i.OpenNetwork }

// Separate reports whether two sandboxes share nothing, such as a port or a database, and so can run tests at once.
func (i Info) Separate() bool {
	return i.Confined && len(i.Openings) == 0 && !i.Can.Apart && !i.Can.HostPorts
}

// UsesCmd reports whether lines go to Windows' cmd.exe, and not to a POSIX shell.
func (i Info) UsesCmd() bool { return strings.HasSuffix(strings.ToLower(i.Shell), "cmd.exe") }

// Capabilities say what a back end can do. Callers go by these, and never by its name.
type Capabilities struct {
	// Mount says that the shadow appears at the workspace's path, and that the mounts of a Spec are made. Without it,
	// commands run in the shadow itself, or at Root if that is set.
	Mount bool
	Root  string
	// Layer says that it takes a Spec.Lower, and that its Boxes are then Layered.
	Layer bool
	// OwnTools says that commands get programs and package caches of its own, and not the user's.
	OwnTools bool
	// Foreign says that the user's programs cannot run on its System. A Box may know that where its back end did not.
	Foreign bool
	// Remote says that commands run on another machine, which gets neither the user's packages nor git's history.
	Remote bool
	// Apart says that each command has a sandbox of its own, on the machine's loopback.
	Apart bool
	// HostPorts says that commands listen on the machine's loopback, as they also do where they are Apart.
	HostPorts bool
}

// An Exit records how a command ended: with a Code, or else for the reason in Ended.
type Exit struct {
	Code *int `json:"code,omitempty"`
	// Ended is "timeout", "cancelled", "stopped", "signal" or "limit".
	Ended   string `json:"ended,omitempty"`
	Sandbox string `json:"sandbox"` // the back end's name, or host
	Millis  int64  `json:"millis"`
	// Rewrote lists the existing project files that a check changed or deleted in the shadow.
	Rewrote []string `json:"rewrote,omitempty"`
	// Left says that a check wrote to ignored paths, where that was watched for.
	Left bool `json:"-"`
	// Withheld says that it could read files that the model may not, so Output holds only a line that says so.
	Withheld bool `json:"withheld,omitempty"`
	// Output is the bounded head and tail of what the command printed.
	Output string `json:"-"`
}
