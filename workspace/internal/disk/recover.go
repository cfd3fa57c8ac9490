package disk

import (
	"os"
	"path"
	"slices"

	"emend/workspace/draft"
)

// Done reports whether every step has been made.
func (b Batch) Done() bool {
	return !slices.ContainsFunc(b.Steps, func(s Step) bool {
		now := b.now(s)
		chmod := s.Before.Exists() && s.Before.Mode != s.After.Mode
		return now.Err != nil || !draft.Same(now.Content, s.After.Content) || chmod && now.Mode != s.After.Mode
	})
}

// RollBack restores what an interrupted Run had changed, and can itself be interrupted and called again.
// It leaves alone, and returns, the files that someone else has written since.
func (b Batch) RollBack() (foreign []string, err error) {
	back := Batch{Root: b.Root}
	for _, s := range b.Steps {
		if err := os.Remove(b.abs(s.Temp)); err != nil && !Missing(err) {
			if _, statErr := os.Lstat(b.abs(s.Temp)); statErr == nil {
				return nil, explain(s.Temp, err)
			}
		}
		switch now := b.now(s); {
		case now.Err != nil:
			foreign = append(foreign, s.Path)
		case now.Equal(s.Before):
		case draft.Same(now.Content, s.After.Content) || s.InPlace && s.torn(now):
			s.Before, s.After, s.Keep = now, s.Before, path.Dir(s.Temp)
			back.Steps = append(back.Steps, s)
		default:
			foreign = append(foreign, s.Path)
		}
	}
	if _, err := back.Run(); err != nil {
		return foreign, err
	}
	for _, s := range b.Steps {
		if !s.Before.Exists() {
			b.prune(s.Path, path.Dir(s.Temp))
		}
	}
	return foreign, nil
}

// torn reports whether a file is what rewriting it in place, in either direction, leaves when cut short: a stretch
// of the old bytes, a stretch of the new, and the old again. A write is only ever cut at a block's edge, which
// tells it from an edit by the user.
func (s Step) torn(now draft.File) bool {
	const block = 512
	if !now.Exists() {
		return false
	}
	data, before, after := now.Content.Data, s.Before.Content.Data, s.After.Content.Data
	if len(data) != len(before) && len(data) != len(after) && (len(data)%block != 0 || len(data) < len(before)) {
		return false
	}
	// overwritten reports whether data[from:to] is what writing top over bottom gives.
	overwritten := func(top, bottom string, from, to int) bool {
		if len(top) < len(bottom) && to > len(top) {
			seam := max(from, len(top))
			return to <= len(bottom) && data[from:seam] == top[min(from, len(top)):] && data[seam:to] == bottom[seam:to]
		}
		return to <= len(top) && data[from:to] == top[from:to]
	}
	for from := 0; from < len(data); from += block {
		to := min(from+block, len(data))
		if !overwritten(before, after, from, to) && !overwritten(after, before, from, to) {
			return false
		}
	}
	return true
}
