package lsp

import (
	"encoding/json"
	"sync"
	"time"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// A document is a file that is open in the editor.
type document struct {
	uri     uri.URI // as the editor spells it
	rel     string  // "" outside the workspace
	text    string
	version int32
	open    bool
	edit    *pendingEdit
}

// documents mirror the editor's text. The lock is held while the Service is told, so that the two never differ.
type documents struct {
	sync.Mutex
	open map[string]*document // by absolute path
	// typed is when the last change came, and cursor is where the user was last seen.
	typed  time.Time
	cursor protocol.Location
}

func (d *documents) at(path string) (document, bool) {
	d.Lock()
	defer d.Unlock()
	if found, ok := d.open[path]; ok {
		return *found, true
	}
	return document{}, false
}

// byName returns the workspace's open files.
func (d *documents) byName() map[string]document {
	d.Lock()
	defer d.Unlock()
	open := make(map[string]document, len(d.open))
	for _, one := range d.open {
		// Of two names for one file, always pick the same.
		if other, twice := open[one.rel]; one.rel != "" && (!twice || one.uri < other.uri) {
			open[one.rel] = *one
		}
	}
	return open
}

func (d *documents) point(u uri.URI, at protocol.Position) {
	d.Lock()
	defer d.Unlock()
	d.cursor = protocol.Location{URI: u, Range: protocol.Range{Start: at, End: at}}
}

func (c *connection) didOpen(p *protocol.DidOpenTextDocumentParams) {
	item := p.TextDocument
	path := pathOf(item.URI)
	if path == "" {
		return
	}
	d := &document{uri: item.URI, rel: c.client.relative(path), text: item.Text, version: item.Version, open: true}
	c.docs.Lock()
	defer c.docs.Unlock()
	c.docs.open[path] = d
	if d.rel != "" {
		c.docs.cursor = protocol.Location{URI: d.uri}
	}
	if s := c.service.Load(); s != nil {
		s.OpenBuffer(path, d.text)
	}
	c.board.changed.ring()
}

func (c *connection) didChange(p *protocol.DidChangeTextDocumentParams) {
	path := pathOf(p.TextDocument.URI)
	c.docs.Lock()
	defer c.docs.Unlock()
	d := c.docs.open[path]
	if d == nil {
		return
	}
	for _, change := range p.ContentChanges {
		switch change := change.(type) {
		case *protocol.TextDocumentContentChangePartial:
			d.text = c.client.rules.Splice(d.text, change.Range, change.Text)
			c.docs.cursor = protocol.Location{URI: d.uri, Range: protocol.Range{Start: change.Range.Start, End: change.Range.Start}}
		case *protocol.TextDocumentContentChangeWholeDocument:
			d.text = change.Text
		}
		d.edit.see(d.text)
	}
	d.version = p.TextDocument.Version
	if d.edit == nil {
		c.docs.typed = time.Now()
	}
	if s := c.service.Load(); s != nil {
		s.ChangeBuffer(path, d.text)
	}
	d.edit.wake()
}

func (c *connection) didSave(p *protocol.DidSaveTextDocumentParams) {
	if s := c.service.Load(); s != nil {
		s.SaveBuffer(pathOf(p.TextDocument.URI))
	}
}

func (c *connection) didClose(p *protocol.DidCloseTextDocumentParams) { c.forget(p.TextDocument.URI) }

func (c *connection) forget(u uri.URI) bool {
	path := pathOf(u)
	c.docs.Lock()
	defer c.docs.Unlock()
	d := c.docs.open[path]
	if d == nil {
		return false
	}
	delete(c.docs.open, path)
	d.open = false
	d.edit.wake()
	if s := c.service.Load(); s != nil {
		s.CloseBuffer(path)
	}
	c.board.changed.ring()
	return true
}

// loseTrack stops following a document after a change to it could not be read: edits to a wrong text would damage it.
func (c *connection) loseTrack(params []byte) {
	var p struct{ TextDocument struct{ URI uri.URI } }
	if json.Unmarshal(params, &p) == nil && c.forget(p.TextDocument.URI) {
		c.say(protocol.MessageTypeWarning, "a change to %s could not be read, so its unsaved text is not seen. Save it and open it again.", pathOf(p.TextDocument.URI))
	}
}

// document returns the file that a request is about, which the editor need not have opened.
func (c *connection) document(u uri.URI) document {
	path := pathOf(u)
	if d, ok := c.docs.at(path); ok || path == "" {
		return d
	}
	return document{uri: u, rel: c.client.relative(path)}
}
