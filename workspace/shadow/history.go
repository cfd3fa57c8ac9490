package shadow

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"emend/workspace/git"
	"emend/workspace/internal/scan"
)

// maskConfigs covers each configuration file in a git folder that holds credentials with a copy that does not.
func (s *Shadow) maskConfigs(gitDir string, m *Mounts) error {
	for _, config := range git.ConfigFiles(gitDir) {
		data, err := os.ReadFile(config)
		if err != nil {
			continue // nor can a command read it
		}
		masked := git.MaskConfig(data)
		if bytes.Equal(masked, data) {
			continue
		}
		mask := s.slot.path("masks", fmt.Sprintf("%x", sum(masked)))
		if _, err := os.Stat(mask); err != nil {
			if err := writeFile(mask, masked); err != nil {
				return err
			}
		}
		stamp, _ := scan.Stat(config)
		m.ReadOnly, m.stamps = append(m.ReadOnly, Mount{mask, config}), append(m.stamps, stamp)
	}
	return nil
}

// borrowHistory gives an unmounted shadow a repository of its own that reads the user's objects. Git then works in
// it, and what git changes stays in it.
func (s *Shadow) borrowHistory(layout git.Layout) error {
	if layout.Top != s.options.Root {
		return nil
	}
	sources := map[string]string{"HEAD": layout.Dir, "index": layout.Dir}
	for _, name := range []string{"config", "packed-refs", "shallow", "info/exclude"} {
		sources[name] = layout.Common
	}
	shared, _ := filepath.Glob(filepath.Join(layout.Dir, "sharedindex.*"))
	for _, name := range shared {
		sources[filepath.Base(name)] = layout.Dir
	}
	for _, refs := range []string{"refs/heads", "refs/tags", "refs/remotes", "reftable"} {
		_ = fs.WalkDir(os.DirFS(layout.Common), refs, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				sources[name] = layout.Common
			}
			return nil
		})
	}
	var stamps []scan.Stamp
	names := slices.Sorted(maps.Keys(sources))
	for _, name := range names {
		stamp, _ := scan.Stat(filepath.Join(sources[name], name))
		stamps = append(stamps, stamp)
	}
	if slices.Equal(stamps, s.mounts.stamps) {
		return nil
	}
	own := s.copy(gitFolder)
	objects := filepath.ToSlash(filepath.Join(layout.Common, "objects")) + "\n"
	err := errors.Join(removeAll(own), os.MkdirAll(filepath.Join(own, "refs"), 0o700),
		writeFile(filepath.Join(own, "objects", "info", "alternates"), []byte(objects)))
	for _, name := range names {
		data, missing := os.ReadFile(filepath.Join(sources[name], name))
		if name == "config" {
			// The later values win over those of a bare repository or a submodule, which lead back to the user's files.
			data = append(git.MaskConfig(data), "\n[core]\n\tbare = false\n\tworktree = ..\n"...)
		}
		if missing == nil {
			err = errors.Join(err, writeFile(filepath.Join(own, name), data))
		}
	}
	if err == nil {
		s.mounts.stamps = stamps
	}
	return err
}

// writeFile replaces one of the slot's own files in one step.
func writeFile(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(name+".new", data, 0o644); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}
