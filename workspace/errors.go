package workspace

import (
	"errors"
	"fmt"
	"strings"

	"emend/workspace/draft"
	"emend/workspace/hunk"
	"emend/workspace/internal/disk"
	"emend/workspace/internal/journal"
	"emend/workspace/text"
)

// MaxFileSize is the size of the largest file that is read or drafted.
const MaxFileSize = disk.Limit

// These errors read on from a path or an id.
var (
	ErrTooLarge   = disk.ErrTooLarge
	ErrProtected  = errors.New("is protected, and only the user can change it")
	ErrOutside    = errors.New("is outside the workspace")
	ErrNoHunk     = errors.New("names no pending hunk; `emend diff` shows the draft")
	ErrNoDecision = errors.New("there is no such decision to undo")
)

// ErrFolderCase refuses a move that changes only the case of a folder's name.
var ErrFolderCase = draft.ErrFolderCase

// A ConflictError names the hunks that do not fit the user's files, each with its cause. Nothing was written.
type ConflictError struct {
	Hunks []Hunk
	Undo  bool // they were being undone
	Rest  int  // how many other hunks of the accept do fit
}

func (e *ConflictError) Error() string {
	var causes []hunk.Cause
	names := map[hunk.Cause][]string{}
	for _, h := range e.Hunks {
		if names[*h.Cause] == nil {
			causes = append(causes, *h.Cause)
		}
		names[*h.Cause] = append(names[*h.Cause], fmt.Sprintf("%s (%s:%d)", h.ID, h.Path, h.Line))
	}
	const most = 5
	var parts []string
	for _, cause := range causes[:min(len(causes), most)] {
		parts = append(parts, list(names[cause])+": "+cause.String())
	}
	if len(causes) > most {
		parts = append(parts, "others too")
	}
	message := "conflict in " + strings.Join(parts, ". In ")
	if e.Undo {
		return "cannot undo, because of a " + message + ". That decision stands"
	}
	return message + ". Nothing was changed, and other hunks can be accepted by name"
}

func list(names []string) string { return text.Some(names, 10) }

// A BranchError says that another branch is checked out than the one a change was made on. Nothing was written.
type BranchError struct {
	Drafted, Current string
	Operation        string // such as a rebase, which has detached HEAD
}

func (e *BranchError) Error() string {
	if e.Operation != "" {
		return e.Situation() + "; finish that first, or confirm that it belongs here"
	}
	return e.Situation() + "; switch back, or confirm that it belongs here"
}

// Situation is the error without its advice.
func (e *BranchError) Situation() string {
	if e.Operation != "" {
		return fmt.Sprintf("this change was made on %s, and a git %s is in progress", checkedOut(e.Drafted), e.Operation)
	}
	return fmt.Sprintf("this change was made on %s, and %s is checked out now", checkedOut(e.Drafted), checkedOut(e.Current))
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
type RecoveryError = journal.RecoveryError
