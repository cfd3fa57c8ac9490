package shadow

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"emend/workspace/git"
	"emend/workspace/internal/scan"
	"emend/workspace/search"
)

const (
	ignoreFile = ".gitignore"
	gitFolder  = ".git"

	// maxFile is the size of the largest file that a draft can hold.
	maxFile = 16 << 20
	// An ignored folder is copied up to these limits, and an ignored file up to the second.
	smallEntries = 1000
	smallBytes   = 32 << 20
	// No file above this size is copied where it can be mounted.
	hugeBytes = 256 << 20
)

// rules say what becomes of each path. They hold until an ignore file or git's index changes.
type rules struct {
	ignored func(rel string, dir bool) bool
	tracked func() set
	// repository holds the stamps of git's own files that the answers depend on.
	repository []scan.Stamp
	// folders remembers the kind of each folder of the user's, and entered whether to scan one of the shadow's.
	folders map[string]kind
	entered set
}

// A kind is what the shadow does with a folder of the user's.
type kind uint8

const (
	project  kind = iota + 1 // mirrored both ways
	small                    // ignored, and copied
	inside                   // within a small folder
	opened                   // ignored, but holds a drafted file or a secret, so its entries are judged one by one
	attached                 // ignored and large
	history                  // a .git folder
)

func (s *Shadow) newRules(repository []scan.Stamp) {
	s.rules = &rules{
		ignored:    search.Tree{Root: s.options.Root, Overlay: s.overlay}.Ignorer(),
		repository: repository, folders: map[string]kind{".": project}, entered: set{},
		tracked: sync.OnceValue(func() set {
			// If git cannot say, no secret counts as tracked.
			names, _ := git.Tracked(context.Background(), s.options.Root)
			tracked := set{}
			for _, name := range names {
				tracked[name] = true
			}
			return tracked
		}),
	}
}

func repositoryStamps(layout git.Layout) []scan.Stamp {
	if layout.Top == "" {
		return nil
	}
	index, _ := scan.Stat(filepath.Join(layout.Dir, "index"))
	exclude, _ := scan.Stat(filepath.Join(layout.Common, "info", "exclude"))
	return []scan.Stamp{index, exclude}
}

func (s *Shadow) kindOf(dir string) kind {
	s.mu.Lock()
	k := s.rules.folders[dir]
	s.mu.Unlock()
	if k == 0 {
		k = s.judge(dir)
		s.mu.Lock()
		s.rules.folders[dir] = k
		s.mu.Unlock()
	}
	return k
}

func (s *Shadow) judge(dir string) kind {
	switch parent := s.kindOf(path.Dir(dir)); {
	case path.Base(dir) == gitFolder:
		return history
	case parent == small || parent == inside:
		return inside
	case parent == project && !s.rules.ignored(dir, true) && !markedAsOutput(s.real(dir)):
		return project
	case s.Unmounted && s.isDependency(dir):
		return small // whatever its size, since there is no other way to provide it
	}
	if s.Attached[dir] == nil && isSmall(s.real(dir)) {
		return small
	}
	if s.holdsDraft(dir) || s.Attached[dir] == nil && s.holdsSecret(dir) {
		return opened
	}
	return attached
}

func (s *Shadow) holdsDraft(dir string) bool {
	for rel := range s.overlay {
		if within(rel, dir) {
			return true
		}
	}
	return false
}

// holdsSecret searches a folder that is about to be attached, and so to be seen whole.
func (s *Shadow) holdsSecret(dir string) (found bool) {
	if s.Unmounted || s.isDependency(dir) || markedAsOutput(s.real(dir)) {
		return false
	}
	_ = fs.WalkDir(os.DirFS(s.options.Root), dir, func(rel string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && slices.Contains(dependencyFolders, entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && s.options.Secret(rel):
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// withheld reports whether a file is a secret that commands must not see. Packages ship certificates and test keys,
// which are nobody's secret.
func (s *Shadow) withheld(rel string) bool {
	return s.options.Secret(rel) && !s.isDependency(path.Dir(rel)) && (s.rules.ignored(rel, false) || !s.rules.tracked()[rel])
}

// isOutput reports whether a file of the user's is not one of the project's.
func (s *Shadow) isOutput(rel string) bool {
	return path.Base(rel) == gitFolder || s.kindOf(path.Dir(rel)) != project || s.rules.ignored(rel, false)
}

func isSmall(dir string) bool {
	var entries, size int64
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			size += info.Size()
		}
		if entries++; entries > smallEntries || size > smallBytes {
			return fs.SkipAll
		}
		return nil
	})
	return entries <= smallEntries && size <= smallBytes
}

var dependencyFolders = []string{"node_modules", "bower_components", ".venv", "venv", "site-packages", ".yarn", "vendor", "Pods", "deps"}

// isDependency reports whether a folder is, or is inside, an ignored one that holds installed packages.
func (s *Shadow) isDependency(dir string) bool {
	for ; dir != "."; dir = path.Dir(dir) {
		if slices.Contains(dependencyFolders, path.Base(dir)) && s.rules.ignored(dir, true) || exists(s.real(dir), "pyvenv.cfg") {
			return true
		}
	}
	return false
}

// markedAsOutput recognises a cache or a Python environment under any name, by the file that its maker leaves in it.
func markedAsOutput(dir string) bool { return exists(dir, "CACHEDIR.TAG") || exists(dir, "pyvenv.cfg") }

func exists(dir, name string) bool {
	_, err := scan.Stat(filepath.Join(dir, name))
	return err == nil
}

// These never join the draft when a command creates them, even where no ignore file names them.
var (
	buildFolders = []string{
		"_build", ".build", "dist-newstyle", "htmlcov", "cmake-build-*",
		"CMakeFiles", "*.egg-info", ".eggs", ".cache", ".hypothesis", ".nox", ".nyc_output", ".parcel-cache", ".svelte-kit",
		".turbo", ".dart_tool", ".stack-work", ".zig-cache", "zig-out",
	}
	buildFiles = []string{"*.pyc", "*.o", "*.obj", "*.class", "*.tsbuildinfo", ".coverage", ".eslintcache", "nohup.out"}
)

// These names also suit source, as internal/build does, so they count only beside a file that defines a build.
var (
	plainBuildFolders = []string{"build", "dist", "out", "target", "obj", "coverage"}
	buildDefinitions  = []string{"[Mm]akefile", "CMakeLists.txt", "meson.build", "build.gradle*", "build.sbt", "pom.xml", "tsconfig.json", "*.*proj"}
)

// isBuildFolder judges a folder that a command made, and that no ignore file names.
func (s *Shadow) isBuildFolder(dir string) bool {
	holds := func(dir string, patterns ...string) bool {
		entries, _ := os.ReadDir(s.copy(dir))
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return matchesAny(patterns, e.Name()) })
	}
	if parent := path.Dir(dir); matchesAny(plainBuildFolders, dir) && !holds(dir, "*.go") {
		if parent == "." || holds(parent, slices.Concat(manifests, buildDefinitions)...) {
			return true
		}
	}
	return matchesAny(buildFolders, dir) || markedAsOutput(s.copy(dir))
}

func matchesAny(patterns []string, rel string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, path.Base(rel))
		return matched
	})
}

// isProgram recognises ELF, Mach-O and Windows executables by their first four bytes.
func isProgram(rel, magic string) bool {
	return magic == "\x7fELF" || magic == "\xcf\xfa\xed\xfe" || strings.HasPrefix(magic, "MZ") && path.Ext(rel) == ".exe"
}

func within(rel, dir string) bool {
	return len(rel) > len(dir) && rel[len(dir)] == '/' && rel[:len(dir)] == dir
}
