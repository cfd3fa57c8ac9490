package workspace

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"emend/workspace/draft"
	"emend/workspace/internal/disk"
)

// A fileCache holds the files that are drafted or open, so that looking at one again costs a stat.
type fileCache struct {
	entries map[string]cachedFile
	added   int // bytes since the last sweep
}

type cachedFile struct {
	disk.Entry
	used time.Time
}

const (
	sweepBytes = 4 << 20
	sweepAge   = time.Minute
)

// onDisk returns what the disk holds at path, and starts watching it.
func (w *Workspace) onDisk(path string) disk.Entry {
	c, abs, now := &w.files, w.abs(path), time.Now()
	w.watcher.track(abs)
	previous := c.entries[path].Entry
	current := disk.Read(abs, previous)
	if !current.Exists() {
		delete(c.entries, path)
		if current.Folder {
			current.Inside = disk.Inside(w.root, path)
		}
		return current
	}
	if c.entries == nil {
		c.entries = map[string]cachedFile{}
	}
	c.entries[path] = cachedFile{current, now}
	if current.Content != previous.Content {
		c.added += len(current.Content.Data)
	}
	if c.added > sweepBytes {
		c.added = 0
		maps.DeleteFunc(c.entries, func(_ string, f cachedFile) bool { return now.Sub(f.used) > sweepAge })
	}
	return current
}

// userFiles returns the user's files. Each is looked at once, so that one operation sees one version of it.
func (w *Workspace) userFiles() draft.Files {
	seen := map[string]draft.File{}
	return func(path string) draft.File {
		file, ok := seen[path]
		if !ok {
			file = w.userFile(path)
			seen[path] = file
		}
		return file
	}
}

func (w *Workspace) userFile(path string) draft.File {
	file := w.onDisk(path).File
	for _, b := range w.buffers[path] {
		b.derive(file, &w.typing)
	}
	if b := w.bufferOf(path); b != nil && b.unsaved != nil {
		return draft.File{Content: b.unsaved, Mode: cmp.Or(file.Mode, defaultMode), Unsaved: true, Saved: file.Content, Alias: file.Alias, Accepted: tokens(b.accepted)}
	}
	if other, ok := w.sharing.unsavedElsewhere(path, file); ok {
		return draft.File{Content: other.content, Mode: cmp.Or(file.Mode, defaultMode), Unsaved: true, Saved: file.Content, Alias: file.Alias, Accepted: other.Accepted}
	}
	return file
}

const defaultMode = 0o644

// buffered lists the paths that are open here or unsaved in another process.
func (w *Workspace) buffered() []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(w.buffers)), maps.Keys(w.sharing.others))
	slices.Sort(paths)
	return slices.Compact(paths)
}
