package landlock

import (
	"os"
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
	// forYarn has every read come here, which takes time. Yarn 1 reads its settings in each of the folders, lists one
	// that has a package.json, and stops at the first refusal.
	forYarn bool
}

// yarnSettings often hold a token. Commands find the user's, less that, in their own HOME.
var yarnSettings = []string{".npmrc", ".yarnrc", ".yarnrc.yml"}

// newAbove leaves out the project's real folders, where a command that has missed the shadow must fail aloud.
func newAbove(rules []mounts.Rule, project, empty string, yarn bool) above {
	granted := slices.DeleteFunc(slices.Clone(rules), func(r mounts.Rule) bool { return r.Access == mounts.Denied })
	a := above{folders: map[string]bool{}, empty: empty}
	for _, rule := range granted {
		for dir := rule.Path; dir != filepath.Dir(dir); {
			dir = filepath.Dir(dir)
			a.folders[dir] = true
		}
	}
	for dir := range a.folders {
		if mounts.Within(dir, project) || slices.ContainsFunc(granted, func(r mounts.Rule) bool { return mounts.Within(dir, r.Path) }) {
			delete(a.folders, dir)
		} else if yarn && !a.forYarn {
			a.forYarn = slices.ContainsFunc(append(yarnSettings, "package.json"), func(name string) bool { return unix.Access(filepath.Join(dir, name), unix.F_OK) == nil })
		}
	}
	return a
}

// open answers a call of openat that only reads. Landlock judges one that goes on, so its path may change meanwhile.
func (a above) open(c seccomp.Call) seccomp.Reply {
	path, err := c.Path(1)
	standIn := a.empty
	switch path = filepath.Clean(path); {
	case err == nil && a.folders[path]:
	case err == nil && a.folders[filepath.Dir(path)] && slices.Contains(yarnSettings, filepath.Base(path)) && unix.Access(path, unix.F_OK) == nil:
		standIn = os.DevNull
	default:
		return seccomp.Continue()
	}
	fd, err := unix.Open(standIn, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return seccomp.Continue()
	}
	defer unix.Close(fd)
	return seccomp.Return(c.Give(fd, c.Int(2)))
}
