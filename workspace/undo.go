package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"emend/workspace/draft"
	"emend/workspace/git"
	"emend/workspace/internal/space"
	"emend/workspace/store"
)

// Undo takes an accept back out of the user's files, keeping their later edits elsewhere, and makes its hunks pending
// again. The id "" means the workspace's newest. It fails as Accept does, or with ErrNoAccept.
func (w *Workspace) Undo(ctx context.Context, acceptID string, anyBranch bool, note Note) (Accept, error) {
	var result Accept
	err := w.mutate(ctx, func(files draft.Files) error {
		record, err := w.findAccept(acceptID, files)
		if err != nil {
			return err
		}
		if err := checkBranch(record.Branch, git.Branch(w.root), anyBranch); err != nil {
			return err
		}
		s, err := w.loadSettled(record.Session, files)
		if err != nil {
			return err
		}
		next := s.draft.Clone()
		next.Look()
		outcomes, err := w.reverse(record, next, files)
		if err != nil {
			return err
		}
		if record.Kind == acceptedHunks {
			next = next.Restack(s.draft, outcomes, files, git.Branch(w.root))
		}
		keep := map[string]string{}
		for _, f := range record.Files {
			keep[f.Dest] = f.Folder
		}
		p, err := w.plan(outcomes, keep)
		if err != nil {
			return err
		}
		if err := w.keepCopies(record, outcomes); err != nil {
			return err
		}
		var l ledger
		l.replaceDraft(s, next)
		l.delete(record.key())
		if err := l.note(note, record.accept()); err != nil {
			return err
		}
		if err = w.execute(ctx, p, &l); err == nil {
			result = w.report(record.accept(), s, p)
		}
		return err
	})
	return result, err
}

// keepCopies saves the files as a host command left them. Undone hunks go back to the draft, but these would be gone,
// and the command may have moved them in from anywhere, or the user saved them while it ran.
func (w *Workspace) keepCopies(record *acceptRecord, outcomes []draft.Outcome) error {
	if record.Kind != acceptedCommand || w.options.Undone == "" {
		return nil
	}
	dir := filepath.Join(w.options.Undone, record.ID)
	var kept []string
	for _, o := range outcomes {
		if !o.Before.Exists() || o.Before.Mode&fs.ModeSymlink != 0 {
			continue
		}
		to := filepath.Join(dir, filepath.FromSlash(o.Path))
		err := os.MkdirAll(filepath.Dir(to), 0o700)
		if err == nil {
			err = os.WriteFile(to, []byte(o.Before.Content.Data), 0o600)
		}
		if err != nil {
			return fmt.Errorf("nothing was undone, because no copy of %s could be kept: %w", o.Path, space.Explain(dir, err))
		}
		kept = append(kept, o.Path)
	}
	if len(kept) > 0 {
		w.options.Warn(fmt.Sprintf("a copy of %s from before the undo is in %s", list(kept), dir))
	}
	return nil
}

func isReverse(h draft.Hunk) bool { return h.Reverse }

// reverse undoes an accept by taking its inverse hunks as if they were part of the draft, which moves the draft's own
// hunks along. The inverses of those are the original hunks, which go back into it.
func (w *Workspace) reverse(record *acceptRecord, d *draft.Draft, files draft.Files) ([]draft.Outcome, error) {
	var paths []string
	var clashing []Hunk
	var undone []draft.Hunk // by the user's own hand
	err := w.store.Read(func(tx *store.Tx) error {
		blobs := newLoader(tx)
		for _, f := range record.Files {
			inverses := blobs.hunks(f.Dest, f.Inverses)
			if blobs.err != nil {
				return blobs.err
			}
			paths = append(paths, f.Dest)
			d.Remove(f.Dest, func(h draft.Hunk) bool { return h.Accept == record.ID && slices.Contains(f.Provisional, h.ID) })
			d.Prepend(inverses...)
		}
		for _, f := range record.Files { // only now, since one inverse may make room for another
			r := d.Resolve(f.Dest, files)
			clashing = append(clashing, show(r, func(p draft.Placed) bool { return p.Reverse && p.Status == draft.Conflict })...)
			var held []draft.Hunk
			for _, p := range r.Placed {
				if p.Reverse && p.Status == draft.Held {
					held = append(held, p.Hunk)
				}
			}
			undone = append(undone, draft.Invert(held)...)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(clashing) > 0 {
		return nil, &ConflictError{Hunks: join(clashing), Undo: true}
	}
	restore := record.Kind == acceptedHunks
	if restore {
		d.Append(undone...)
	}
	outcomes := d.Take(paths, isReverse, files)
	for _, o := range outcomes {
		if paths = append(paths, o.Dest); restore {
			d.Prepend(o.Inverses...)
		}
	}
	for _, path := range paths {
		d.Remove(path, isReverse)
	}
	return outcomes, nil
}

func (w *Workspace) findAccept(id string, files draft.Files) (*acceptRecord, error) {
	records, err := w.standingAccepts("", id, files)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 && id == "" {
		return nil, ErrNoAccept
	} else if len(records) == 0 {
		return nil, fmt.Errorf("%q: %w", id, ErrNoAccept)
	}
	return records[0], nil
}
