// Package sandbox is the interface behind which commands run. Package auto picks one of the back
// ends native, landlock, docker, kubernetes and host.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"emend/sandbox/facts"
)

// The back ends, by the names that --sandbox takes.
const (
	Auto       = "auto"
	Native     = "native"
	Landlock   = "landlock"
	Docker     = "docker"
	Kubernetes = "kubernetes"
	None       = "none"
)

// ErrClosed is returned by Start once a Box is closed or has died. Open another.
var ErrClosed = errors.New("the sandbox has stopped")

// Settings are the user's choices. The zero value is the default.
type Settings struct {
	Pass       []string // variables to let in besides the allowlist; * is a wildcard
	Drop       []string // variables kept from every command; it wins over Pass
	Ports      []int    // native and landlock: ports of the host's loopback to open
	Network    string   // docker: a network that every command joins
	Image      string   // docker: used instead of the default image; it makes auto pick docker
	BaseImage  string   // docker: what the default image is built on
	DockerHost string   // docker: the engine; "" finds it as the docker command does
	Cluster    Cluster
	Setup      string // a Remote's: the shell line that installs dependencies
	Limits     Limits
}

// Cluster says where pods run, and of which image. An empty Context or Namespace is the kubeconfig's current one.
type Cluster struct{ Context, Namespace, Image string }

// Limits cap a whole Box. Zero takes the back end's default, and a negative value lifts the cap.
type Limits struct {
	CPUs      float64 // containers only
	Memory    int64   // bytes
	Processes int     // threads count too
}

// Info says what is really in force.
type Info = facts.Info

// Backend is a way to run commands that has passed its probe.
type Backend interface {
	Info() Info
	// Open starts a Box. The context bounds the start alone.
	Open(ctx context.Context, spec Spec) (Box, error)
}

// Spec gives the folders of one Box. Every path is absolute, with links resolved. A back end that
// cannot mount runs at the shadow's own path, and lets commands use each Mount's Source where it is.
type Spec struct {
	Workspace string // the user's folder; the shadow appears at this path
	Shadow    string
	// Lower, if set, is a folder that commands see beneath Shadow, which then holds only what differs from it.
	Lower   string
	Scratch string // optional; writable, at its own path
	// Layers is a folder in which the back end keeps what commands write to HOME and to package
	// caches, so that the next run is warm. One Box at a time may use it. See RemoveAll.
	Layers      string
	Attachments []Attachment
	ReadOnly    []Mount // the user's own files, such as git's objects
	Writable    []Mount // only ever folders of Emend's own
	// Removable are the mounts that commands should be able to delete once they are empty, as `rm -rf build` expects. A
	// back end that lets them creates the file Source.
	Removable []Mount
	Hide      []string // files and folders to keep out of sight, such as Emend's state
	Expose    []string // paths outside the project to show; see Exposable
	// Scripts are folders of the user's scripts, such as skills, which commands can read even inside Hide.
	Scripts []string
	// Environments are the user's own, untracked Python environments in the workspace.
	Environments []string
	// OwnLink, if set, picks the user's own links in the workspace. Only they, and those in Environments, lead out of it.
	OwnLink func(path string) bool
	// Secret, if set, picks more files to hide in the folders that are shown from outside the workspace.
	Secret func(path string) bool
	// Stays, if set, picks the files and folders of the project that a Remote neither sends nor brings back.
	Stays func(rel string, folder bool) bool
	// Installs is a folder in which Remotes keep what Settings.Setup has made. Any number may share it, and each
	// locks the file of that name with ".lock" added.
	Installs string
	Progress func(string) // optional; told of slow work, such as building an image
}

// Attachment is a folder of the user's that commands see copy-on-write. Source must not change
// while the Box is open, or commands may go on seeing what it held before.
type Attachment struct {
	Source string
	Target string
	Upper  string // a folder that keeps the writes, laid out by the back end. See RemoveAll
}

// Mount is a file or folder that commands see at Target. It is an alias, so that a shadow can make one without
// knowing of sandboxes.
type Mount = struct{ Source, Target string }

// Box is a live sandbox. Its commands share files and a loopback. It is safe for concurrent use.
type Box interface {
	// Info may hold caveats that the probe could not know.
	Info() Info
	// Root is the workspace's path as commands see it.
	Root() string
	// Hides reports whether an absolute path exists on this machine, and commands find it missing or
	// covered. In the workspace that includes whatever the shadow lacks.
	Hides(path string) bool
	// Start runs a command. If ctx ends before it does, it and all that it started are killed.
	Start(ctx context.Context, c Command) (Process, error)
	// KillAll kills every process, and waits for that. The Box stays open.
	KillAll() error
	// Close kills whatever still runs, and waits for it.
	Close() error
}

// ErrNoLayers is returned by Open when this machine turns out not to take a Spec.Lower.
var ErrNoLayers = errors.New("the project cannot be mounted as an overlay")

// A Layered is a Box that was opened with a Spec.Lower.
type Layered interface {
	// Files returns the project as commands see it, until Close. It is the only safe way to write to it meanwhile.
	Files() (*os.Root, error)
}

// Reports is the one folder of Spec.Scratch that a Remote shares. It is brought back before a command's Wait returns.
const Reports = ".reports"

// A Remote is a Box that cannot see this machine's files, and keeps a copy of the shadow. Once it is lost, with all
// that was not pulled, its methods return ErrClosed.
type Remote interface {
	// Push sends what has changed in the shadow, and Pull brings back what commands have changed.
	Push(ctx context.Context) error
	Pull(ctx context.Context) error
	// Keep saves HOME and the folders that Spec.Stays picks, for Tidy and for the next Box on the same Layers. It reports
	// whether those folders have changed.
	Keep(ctx context.Context) (changed bool, err error)
	// Strays returns what else commands have made that does not come back, as of the last Pull.
	Strays() []string
	// Tidy deletes some Strays, and restores the folders that were kept. It reports whether those had changed.
	Tidy(ctx context.Context, strays ...string) (patched bool, err error)
}

// Command is one shell line. It gets no terminal, and never Emend's own input.
type Command struct {
	Line      string
	Directory string        // slash-separated, relative to the workspace
	Env       []string      // NAME=value, added last
	Network   bool          // it has the network, and so not the loopback of the other commands
	Timeout   time.Duration // zero is none
	// Output gets standard output and error in the order written. It is never called concurrently
	// or after Wait has returned, and must not block for long. Nil discards.
	Output io.Writer
	Stdin  []byte
	// KeepStdin leaves the input open after Stdin, for Process.Write.
	KeepStdin bool
	// Input, if set, follows Stdin, at the pace at which the command reads. The caller must end it.
	Input io.Reader
}

// Process is a started Command.
type Process interface {
	// Wait returns once the shell has ended and its output is delivered. Any goroutine may call it.
	// What the shell left in the background runs on, unheard, until Kill or the Box's Close.
	Wait() Exit
	// Write feeds the input of a command started with KeepStdin. It fails rather than block for
	// more than a few seconds.
	Write(p []byte) (int, error)
	// Kill ends the command and all that it started, and waits for that. It also works after Wait.
	Kill()
}

// Ending is how a command was ended, when it did not exit by itself.
type Ending string

// The endings.
const (
	TimedOut         Ending = "timeout"
	Cancelled        Ending = "cancelled" // its context was
	Stopped          Ending = "stopped"   // by Kill, KillAll or Close
	Signalled        Ending = "signal"
	OutOfMemory      Ending = "memory"
	TooManyProcesses Ending = "processes"
	Lost             Ending = "lost" // the sandbox died under it
)

// Exit is the outcome of a command.
type Exit struct {
	Code   int    // -1 unless Ended is empty
	Ended  Ending // empty when the command exited by itself
	Detail string // the signal, or a limit that it ran into; may be set beside a code
}

// OK reports whether the command exited by itself, with code 0.
func (e Exit) OK() bool { return e.Ended == "" && e.Code == 0 }

// endings words those whose names do not say enough.
var endings = map[Ending]string{
	TimedOut:         "timed out",
	Signalled:        "killed by a signal",
	OutOfMemory:      "killed at the memory limit",
	TooManyProcesses: "killed at the process limit",
	Lost:             "outcome unknown: the sandbox stopped",
}

// String is "exit code N", or how the command was ended.
func (e Exit) String() string {
	s := cmp.Or(endings[e.Ended], string(e.Ended), fmt.Sprintf("exit code %d", e.Code))
	if e.Detail != "" {
		s += " (" + e.Detail + ")"
	}
	return s
}
