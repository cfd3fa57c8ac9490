package search

import (
	"context"
	"errors"
	"io/fs"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Walk visits everything below dir ("" or "." is the root), a folder before its content and otherwise in no order:
// visit is called concurrently. It never enters .git and never follows a link. An ignored file or folder is visited
// once, with Ignored set, and is not entered. Returning fs.SkipDir leaves a folder out; any other error ends the walk.
// A folder below dir that cannot be read counts as empty.
func (t Tree) Walk(ctx context.Context, dir string, visit func(Item) error) error {
	dir = clean(dir)
	return t.walk(ctx, dir, t.scopes().around(dir), visit)
}

func (t Tree) walk(ctx context.Context, start string, outer *scope, visit func(Item) error) error {
	if inGit(start) {
		return nil
	}
	l := t.lister()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers())
	var enter func(dir string, outer *scope, onDisk bool) error
	enter = func(dir string, outer *scope, onDisk bool) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		items, inner, err := l.read(dir, outer, onDisk)
		if err != nil && dir == start {
			return err
		}
		for _, item := range items {
			err := visit(item)
			if err == nil && item.Dir && !item.Ignored {
				rel, onDisk := item.Rel, item.Entry != nil
				if next := func() error { return enter(rel, inner, onDisk) }; !group.TryGo(next) {
					err = next()
				}
			}
			if err != nil && !errors.Is(err, fs.SkipDir) {
				return err
			}
		}
		return nil
	}
	group.Go(func() error { return enter(start, outer, true) })
	return group.Wait()
}

// workers is capped because beyond a few threads the kernel's locks, not the cores, set the pace.
func workers() int { return min(max(runtime.GOMAXPROCS(0), 2), 12) }
