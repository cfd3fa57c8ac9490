package draft

import (
	"path"
	"slices"
	"strings"

	"emend/workspace/hunk"
)

// Respells reports whether a move changes only the case of a file's own name. Where the file system ignores case, both
// names then lead to the file, before the move and after it, and only the folder's list tells which one it has.
func Respells(from, to string) bool {
	return from != to && strings.EqualFold(from, to) && path.Dir(from) == path.Dir(to)
}

// Exact returns no file for one that was found under another spelling of its name.
func (f File) Exact() File {
	if f.Alias != nil && f.Alias() {
		return File{}
	}
	return f
}

// source returns the user's file that a path's hunks apply to.
func source(path string, hunks []Hunk, files Files) File {
	if slices.ContainsFunc(hunks, func(h Hunk) bool { return h.Kind == hunk.Move && Respells(path, h.To) }) {
		return files(path).Exact()
	}
	return files(path)
}

// target returns what the user has where a move would put its file.
func target(from, to string, files Files) File {
	if Respells(from, to) {
		return files(to).Exact()
	}
	return files(to)
}

// Spelling returns the view's name for the user's file at path, which answers to both while a move respells it.
func (d *Draft) Spelling(path string, files Files) string {
	for _, h := range d.Hunks(path) {
		if h.Kind == hunk.Move && Respells(path, h.To) && files(h.To).Exists() && d.Resolve(path, files).Dest == h.To {
			return h.To
		}
	}
	return path
}
