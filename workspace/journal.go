package workspace

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"emend/workspace/draft"
	"emend/workspace/internal/disk"
	"emend/workspace/store"
)

// A journal is stored before the first byte of a write, and deleted in the commit that records its success. One that
// is found by a holder of the workspace lock was left by a crash.
type journal struct {
	Steps  []journalStep
	Ledger []ledgerEntry // to commit once the files are written
	Events []store.Event `json:",omitempty"`
}

type journalStep struct {
	disk.Step
	Old, New fileRecord
}

var journalKey = store.Record{Kind: kindJournal}

// write makes the batch and commits l, both or neither. finish may add to l once the files are written.
//
// Against a power cut, the disk must get the journal before any file, and the files before the commit.
func (w *Workspace) write(batch disk.Batch, l *ledger, finish func() error) (err error) {
	durable := len(batch.Steps) > 0 && !batch.Lazy
	if len(batch.Steps) > 0 {
		intent := ledger{quiet: true}
		intent.put(journalKey, func(blobs *keeper) any {
			j := journal{Ledger: l.entries, Events: l.events}
			for _, step := range batch.Steps {
				j.Steps = append(j.Steps, journalStep{step, blobs.file(step.Before), blobs.file(step.After)})
			}
			maps.Copy(blobs.contents, l.contents)
			return j
		})
		if err := w.commit(&intent); err != nil {
			return err
		}
		w.interrupted = true
		w.closeJournal(l)
	}
	var touched map[string]bool
	if durable {
		err = w.store.Flush()
	}
	if err == nil {
		touched, err = batch.Run()
	}
	if err == nil {
		err = finish()
	}
	if err == nil {
		err = w.commit(l)
	}
	if err == nil && durable {
		_ = w.store.Flush() // if this commit is lost, the journal repeats it
	}
	if err == nil || len(batch.Steps) == 0 {
		return err
	}
	foreign, failed := batch.RollBack()
	if failed != nil { // the journal stays, for the next attempt
		return &RecoveryError{Files: slices.Sorted(maps.Keys(touched)), Cause: errors.Join(err, failed)}
	}
	// If the store is what failed, the journal stays too, and its repair will find nothing to do.
	_ = w.commit(w.closeJournal(new(ledger)))
	if foreign = slices.DeleteFunc(foreign, func(path string) bool { return !touched[path] }); len(foreign) > 0 {
		return &RecoveryError{Files: foreign, Cause: err}
	}
	return err
}

func (w *Workspace) closeJournal(l *ledger) *ledger {
	l.delete(journalKey)
	l.then(func(int64) { w.interrupted = false })
	return l
}

// repair ends a write that a crash interrupted: it is completed if every file was written, and rolled back otherwise.
func (w *Workspace) repair() error {
	batch, l := disk.Batch{Root: w.root}, &ledger{contents: map[string]*draft.Content{}}
	err := w.store.Read(func(tx *store.Tx) error {
		record, err := tx.Get(journalKey.Kind, journalKey.Session, journalKey.Key)
		if err != nil {
			return err
		}
		var j journal
		if err := decode(record, &j); err != nil {
			return err
		}
		blobs := newLoader(tx)
		for _, step := range j.Steps {
			step.Before, step.After = blobs.file(step.Old), blobs.file(step.New)
			batch.Steps = append(batch.Steps, step.Step)
		}
		l.entries, l.events = j.Ledger, j.Events
		for _, entry := range j.Ledger {
			for _, hash := range entry.Blobs {
				l.contents[hash] = blobs.content(hash)
			}
		}
		return blobs.err
	})
	if err != nil {
		return err
	}
	if batch.Done() {
		batch.Finish()
	} else {
		l = new(ledger)
		foreign, err := batch.RollBack()
		if err != nil {
			var paths []string
			for _, step := range batch.Steps {
				paths = append(paths, step.Path)
			}
			return &RecoveryError{Files: paths, Cause: err}
		}
		if len(foreign) > 0 {
			w.options.Warn(fmt.Sprintf("an interrupted write was rolled back, except in %s, which changed since and may hold part of it", list(foreign)))
		}
	}
	if err := w.commit(w.closeJournal(l)); err != nil {
		return err
	}
	for _, s := range w.sessions { // the ledger came from another process, so it has not updated our copies
		s.revision = 0
	}
	return nil
}
