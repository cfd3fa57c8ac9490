package disk

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/sourcegraph/conc/iter"
)

// Flushes that wait together share one trip to the disk.
const parallelFlushes = 16

// flush closes a file once the disk holds it, or its file system has said that it cannot tell.
func flush(file *os.File) error {
	err := file.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		err = nil
	}
	return cmp.Or(err, file.Close())
}

// flushNames makes renames, removals and new folders last. It is best effort, since Windows flushes no folder.
func (b Batch) flushNames() {
	changed := map[string]bool{}
	for _, s := range b.Steps {
		if s.modeOnly() {
			changed[s.Path] = true
			continue
		}
		// The folder of Temp was there before, and so needs nothing from its parent.
		for dir := path.Dir(s.Path); !s.InPlace; dir = path.Dir(dir) {
			if changed[dir] = true; dir == "." || dir == path.Dir(s.Temp) && IsDir(b.abs(dir)) {
				break
			}
		}
	}
	iter.Iterator[string]{MaxGoroutines: parallelFlushes}.ForEach(slices.Collect(maps.Keys(changed)), func(rel *string) {
		if file, err := os.Open(b.abs(*rel)); err == nil {
			_ = flush(file)
		}
	})
}
