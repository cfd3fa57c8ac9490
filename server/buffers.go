package server

import (
	"path/filepath"
	"strings"

	"emend/workspace"
)

// OpenBuffer says that an editor has the file at an absolute path open, with this text.
func (s *Service) OpenBuffer(path, text string) {
	s.sync(func() { s.buffers[path] = text }, func(w *workspace.Workspace) { w.OpenBuffer(path, text) })
}

// ChangeBuffer gives an open file's whole new text. It is cheap enough for every keystroke.
func (s *Service) ChangeBuffer(path, text string) {
	s.sync(func() { s.buffers[path] = text }, func(w *workspace.Workspace) { w.ChangeBuffer(path, text) })
}

// SaveBuffer says that the editor has written the file.
func (s *Service) SaveBuffer(path string) {
	s.sync(func() {}, func(w *workspace.Workspace) {
		w.SaveBuffer(path)
		// A new secret pattern keeps unsaved text out of the store, which cannot wait for the next turn.
		if strings.HasSuffix(filepath.ToSlash(path), "/.emend/config.json") {
			if _, _, err := s.reopen(); err != nil {
				s.warn(err.Error())
			}
		}
	})
}

// CloseBuffer says that the editor has closed the file, and dropped whatever was unsaved.
func (s *Service) CloseBuffer(path string) {
	s.sync(func() { delete(s.buffers, path) }, func(w *workspace.Workspace) { w.CloseBuffer(path) })
}

// SetEditor names the editor through which open files are changed.
func (s *Service) SetEditor(e workspace.Editor) {
	s.sync(func() { s.editor = e }, func(w *workspace.Workspace) { w.SetEditor(e) })
}

// sync passes an editor's news to the workspace, or holds it until the workspace is open.
func (s *Service) sync(hold func(), pass func(*workspace.Workspace)) {
	s.mu.Lock()
	p := s.place
	if p == nil {
		hold()
	}
	s.mu.Unlock()
	if p != nil {
		pass(p.workspace)
	}
}
