package landlock

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"emend/sandbox/internal/mounts"
	"emend/sandbox/internal/seccomp"
)

// above stands in for the folders that lead to those which commands may use. Bun opens each of them, and if one is
// refused it stops, or runs with no variables. A grant to list one would hold for every folder below it, so commands
// get an empty folder in its place.
type above struct {
	folders map[string]bool
	empty   string
}

// newAbove leaves out the project's real folders, where a command that has missed the shadow must fail aloud.
func newAbove(rules []mounts.Rule, project, empty string) above {
	granted := slices.DeleteFunc(slices.Clone(rules), func(r mounts.Rule) bool { return r.Access == mounts.Denied })
	a := above{map[string]bool{}, empty}
	for _, rule := range granted {
		for dir := rule.Path; dir != filepath.Dir(dir); {
			dir = filepath.Dir(dir)
			a.folders[dir] = true
		}
	}
	for dir := range a.folders {
		if mounts.Within(dir, project) || slices.ContainsFunc(granted, func(r mounts.Rule) bool { return mounts.Within(dir, r.Path) }) {
			delete(a.folders, dir)
		}
	}
	return a
}

// open answers a call of openat for a folder. Landlock judges one that goes on, so its path may change meanwhile.
func (a above) open(c seccomp.Call) seccomp.Reply {
	if path, err := c.Path(1); err != nil || !a.folders[filepath.Clean(path)] {
		return seccomp.Continue()
	}
	fd, err := unix.Open(a.empty, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return seccomp.Continue()
	}
	defer unix.Close(fd)
	return seccomp.Return(c.Give(fd, c.Int(2)))
}
