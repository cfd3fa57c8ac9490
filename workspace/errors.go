package workspace

import (
	"errors"
	"fmt"
	"strings"

	"emend/workspace/internal/disk"
)

// MaxFileSize is the size of the largest file that is read or drafted.
const MaxFileSize = disk.Limit

// These errors read on from a path or an id.
var (
	ErrTooLarge  = disk.ErrTooLarge
	ErrProtected = errors.New("is protected, and only the user can change it")
	ErrOutside   = errors.New("is outside the workspace")
	ErrNoHunk    = errors.New("names no pending hunk; `emend diff` shows the draft")
	ErrNoAccept  = errors.New("there is no such accept to undo")
)

// A ConflictError names the hunks that overlap the user's own changes. Nothing was written.
type ConflictError struct {
	Hunks []Hunk
	Undo  bool // they were being undone
}

func (e *ConflictError) Error() string {
	names := make([]string, len(e.Hunks))
	for i, h := range e.Hunks {
		names[i] = fmt.Sprintf("%s (%s:%d)", h.ID, h.Path, h.Line)
	}
	if e.Undo {
		return "cannot undo, because of later changes in the same place as " + list(names) + "; take those back first. Nothing was changed"
	}
	return "conflict with your own changes in " + list(names) + "; reject those hunks, or accept only the others. Nothing was changed"
}

func list(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// A BranchError says that another branch is checked out than the one a change was made on. Nothing was written.
type BranchError struct{ Drafted, Current string }

func (e *BranchError) Error() string {
	return fmt.Sprintf("this change was made on branch %s, and %s is checked out now; switch back, or confirm that it belongs here", e.Drafted, e.Current)
}

// An UnsavedError says that a file must be saved before it can be changed in this way. Nothing was written.
type UnsavedError struct {
	Path      string
	Elsewhere bool // its editor is connected to another process
}

func (e *UnsavedError) Error() string {
	if e.Elsewhere {
		return e.Path + " has unsaved changes in an editor; save it, or do this from that editor"
	}
	return e.Path + " has unsaved changes, and this change cannot be made in the editor; save it first"
}

// A RecoveryError says that a write failed midway, and that some files could not be put back.
type RecoveryError struct {
	Files []string
	Cause error
}

func (e *RecoveryError) Error() string {
	return fmt.Sprintf("RECOVERY_CONFLICT: a write failed midway (%v), and %s could not be put back; check those files. The draft is kept",
		e.Cause, list(e.Files))
}

func (e *RecoveryError) Unwrap() error { return e.Cause }
