package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"emend/tools/effect"
	"emend/workspace"
	"emend/workspace/text"
)

// A move is held in memory and reviewed as one hunk.
const (
	maxMovedFiles = 2000
	maxMovedBytes = 64 << 20
)

type moveFileArgs struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (f *Files) moveFile() Tool {
	return Define("move_file",
		"Move or rename a file or a folder. References to it are not updated.",
		`{"type":"object","properties":{"from":{"type":"string"},"to":{"type":"string","description":"The whole new path"}},`+
			`"required":["from","to"],"additionalProperties":false}`,
		effect.Edit, func(ctx context.Context, a moveFileArgs) (*Action, error) {
			from, err := f.removable(a.From)
			if err != nil {
				return nil, err
			}
			if strings.HasSuffix(a.To, "/") && !f.isFolder(from) {
				a.To += path.Base(from.Rel)
			}
			to, err := f.removable(a.To)
			if err != nil {
				return nil, err
			}
			// Windows answers with the spelling that a file has now.
			if spelled := path.Join(path.Dir(to.Rel), filepath.Base(a.To)); spelled != to.Rel && strings.EqualFold(spelled, to.Rel) {
				to = f.inside(spelled)
			}
			if strings.HasPrefix(to.Rel+"/", from.Rel+"/") {
				return nil, fmt.Errorf("%s cannot be moved onto or into itself", from.Rel)
			}
			moves, err := f.planMove(ctx, from, to)
			if err != nil {
				return nil, err
			}
			// Each file is named, so that a rule about it also holds when its folder moves.
			targets := []fileTarget{from, to}
			for _, m := range moves {
				if m.from.Rel != from.Rel {
					targets = append(targets, m.from, m.to)
				}
			}
			return f.drafting("move "+from.name+" to "+to.name, func(ctx context.Context) (Result, error) { return f.move(ctx, from, to, moves) }, targets...), nil
		})
}

type fileMove struct{ from, to fileTarget }

func (f *Files) planMove(ctx context.Context, from, to fileTarget) ([]fileMove, error) {
	if !f.isFolder(from) {
		return []fileMove{{from, to}}, nil
	}
	tree, err := f.v.Finder()
	if err != nil {
		return nil, err
	}
	files, err := tree.Files(ctx, from.Rel)
	switch {
	case err != nil:
		return nil, err
	case len(files) == 0:
		return nil, fmt.Errorf("the folder %s holds no file to move", from.Rel)
	case len(files) > maxMovedFiles:
		return nil, fmt.Errorf("%s holds %d files, over the limit of %d for one move: move it with a host command", from.Rel, len(files), maxMovedFiles)
	}
	moves := make([]fileMove, len(files))
	for i, rel := range files {
		if moves[i].from, err = f.removable(rel); err != nil {
			return nil, err
		}
		if moves[i].to, err = f.removable(to.Rel + rel[len(from.Rel):]); err != nil {
			return nil, err
		}
		if moves[i].to.Rel == moves[i].from.Rel {
			return nil, fmt.Errorf("cannot move %s to %s: %w", from.Rel, to.Rel, workspace.ErrFolderCase)
		}
	}
	return moves, nil
}

func (f *Files) move(ctx context.Context, from, to fileTarget, moves []fileMove) (Result, error) {
	// A folder's files were listed a moment ago, and the draft refuses any that cannot move.
	if len(moves) == 1 {
		if err := f.checkMove(ctx, moves[0]); err != nil {
			return Result{}, err
		}
	}
	var changes []workspace.Change
	var size int64
	for _, m := range moves {
		if info, err := os.Lstat(m.from.Abs); err == nil {
			size += info.Size()
		}
		if size > maxMovedBytes {
			return Result{}, fmt.Errorf("%s is over the limit of %d MB for one move: move it with a host command", from.Rel, maxMovedBytes>>20)
		}
		changes = append(changes, workspace.Change{Path: m.to.Rel, From: m.from.Rel})
	}
	done := "Moved " + from.Rel + " to " + to.Rel + "."
	if moves[0].from.Rel != from.Rel {
		done = fmt.Sprintf("Moved %s from %s to %s. Files that git ignores stay behind.", text.Count(len(moves), "file"), from.Rel, to.Rel)
	}
	return f.propose(done, func() {
		for _, c := range changes {
			f.Seen.moved(c.From, c.Path)
		}
	}, changes...)
}

func (f *Files) checkMove(ctx context.Context, m fileMove) error {
	if !m.from.link {
		if _, err := f.v.Read(m.from.Rel); err != nil {
			return f.cannotChange(ctx, m.from, err)
		}
	}
	if m.to.link || strings.EqualFold(m.from.Rel, m.to.Rel) {
		return nil // a read could find another file, and the draft knows whether it is still there
	}
	switch _, err := f.v.Read(m.to.Rel); {
	case errors.Is(err, syscall.EISDIR):
		return fmt.Errorf("%s is a folder: give the whole new path, %[1]s/%s", m.to.Rel, path.Base(m.from.Rel))
	case err == nil:
		return fmt.Errorf("%s already exists: choose another path, or delete it first", m.to.Rel)
	}
	return nil
}
