package chat

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"emend/cmd/emend/chat/internal/style"
	"emend/cmd/emend/internal/render"
	"emend/server"
	"emend/workspace"
)

var errNoDraft = errors.New("this session has no hunks to review")

// hunks returns what is left to decide.
func (c *conversation) hunks() ([]workspace.Hunk, error) {
	draft, err := c.draft()
	return draft.Hunks, err
}

func (c *conversation) draft() (server.Draft, error) {
	id := c.id()
	if id == "" {
		return server.Draft{}, nil
	}
	draft, err := c.service.Draft(id)
	draft.Hunks = slices.DeleteFunc(draft.Hunks, func(h workspace.Hunk) bool { return h.State == workspace.StateUnsaved })
	return draft, err
}

func (c *conversation) draftPaths() (found []server.Completion) {
	hunks, _ := c.hunks() // completion is a courtesy
	for _, h := range hunks {
		name := h.Path
		if strings.ContainsAny(name, ` "`) {
			name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
		found = append(found, server.Completion{Text: name})
	}
	return slices.Compact(found)
}

// selected returns the hunks that an argument names by id, file or folder. No argument names them all.
func (c *conversation) selected(argument string) ([]workspace.Hunk, error) {
	hunks, err := c.hunks()
	if err != nil {
		return nil, err
	}
	if len(hunks) == 0 {
		return nil, errNoDraft
	}
	if argument == "" || argument == "--all" {
		return hunks, nil
	}
	named := func(word string) func(workspace.Hunk) bool {
		name := path.Clean(filepath.ToSlash(word))
		return func(h workspace.Hunk) bool {
			return h.ID == word || h.Path == name || h.Path == strings.TrimPrefix(name, "@") || name == "." || strings.HasPrefix(h.Path, name+"/")
		}
	}
	names := []string{argument}
	if !slices.ContainsFunc(hunks, named(argument)) {
		if argument == "all" {
			return hunks, nil
		}
		reader := csv.NewReader(strings.NewReader(strings.ReplaceAll(argument, "\n", " ")))
		reader.Comma, reader.TrimLeadingSpace = ' ', true
		if names, err = reader.Read(); err != nil {
			return nil, errors.New(`put a path that holds a space between double quotes, as in "my notes.md"`)
		}
	}
	for _, name := range names {
		if name == "" || !slices.ContainsFunc(hunks, named(name)) {
			return nil, fmt.Errorf("the draft has no file or hunk %q; /diff shows it", name)
		}
	}
	return slices.DeleteFunc(hunks, func(h workspace.Hunk) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return named(name)(h) })
	}), nil
}

func selection(hunks ...workspace.Hunk) (sel workspace.Selection) {
	for _, h := range hunks {
		sel.Hunks = append(sel.Hunks, h.ID)
	}
	return sel
}

func (c *conversation) diff(_ context.Context, argument string) error {
	if argument == "--accepted" {
		return c.acceptedDiff()
	}
	hunks, err := c.selected(argument)
	if err != nil {
		return err
	}
	patch, err := c.service.Diff(c.id(), selection(hunks...))
	if err != nil {
		return err
	}
	c.showPatch(string(patch))
	for _, h := range hunks {
		if h.State == workspace.StateConflict {
			c.warn(hunkName(h) + " conflicts with your own change, and is left out; /review shows it")
		}
	}
	return nil
}

func (c *conversation) acceptedDiff() error {
	if c.id() == "" {
		return errNoSession
	}
	patch, files, err := c.service.AcceptedDiff(c.id())
	if err != nil {
		return err
	}
	if c.showPatch(string(patch)); len(files) == 0 {
		c.note("This session has put nothing into your files.")
	}
	for _, f := range files {
		if f.Drifted {
			c.warn(f.Path + " has changed since this session wrote it")
		}
	}
	return nil
}

func (c *conversation) showPatch(patch string) {
	if patch != "" {
		patch = strings.TrimSuffix(render.Style{Colour: c.page().Color}.Patch([]byte(patch)), "\n")
		c.say(pick(c.plain, patch, style.Untab(patch)))
	}
}

func (c *conversation) accept(ctx context.Context, argument string) error {
	hunks, err := c.selected(argument)
	if err != nil {
		return err
	}
	return c.acceptHunks(ctx, hunks...)
}

func (c *conversation) acceptHunks(ctx context.Context, hunks ...workspace.Hunk) error {
	var result server.Accepted
	err := c.onAnyBranch(ctx, "Accept here anyway", func(anyBranch bool) (err error) {
		result, err = c.service.Accept(ctx, c.id(), selection(hunks...), anyBranch)
		return err
	})
	if len(result.Unsaved) > 0 {
		c.warn("save " + strings.Join(result.Unsaved, ", ") + " in your editor to keep the change")
	}
	if len(result.Install) > 0 {
		c.warn("some dependencies were installed only in the sandbox; run: " + strings.Join(result.Install, "; "))
	}
	return err
}

// onAnyBranch tries again if the change was made on another branch and the user wants it all the same.
func (c *conversation) onAnyBranch(ctx context.Context, yes string, try func(anyBranch bool) error) error {
	err := try(false)
	b, ok := errors.AsType[*workspace.BranchError](err)
	if ok && c.confirm(ctx, "Another branch is checked out", fmt.Sprintf("The change was made on %s, and you are on %s.", b.Drafted, b.Current), yes) {
		return try(true)
	}
	return err
}

func (c *conversation) reject(_ context.Context, argument string) error {
	names, reason, _ := strings.Cut(" "+argument+" ", " -- ")
	hunks, err := c.selected(strings.TrimSpace(names))
	if err == nil {
		_, err = c.service.Reject(c.id(), selection(hunks...), strings.TrimSpace(reason))
	}
	return err
}

func (c *conversation) undo(ctx context.Context, argument string) error {
	u := server.Undo{All: strings.TrimPrefix(argument, "--") == "all"}
	switch {
	case u.All && c.id() == "":
		return errNoSession
	case u.All:
		u.Session = c.id()
	default:
		u.ID = argument
	}
	return c.onAnyBranch(ctx, "Undo here anyway", func(anyBranch bool) error {
		u.AnyBranch = anyBranch
		undone, err := c.service.Undo(ctx, u)
		for _, a := range undone {
			if a.Session == "" || a.Session != c.id() { // this session's are in its events
				c.note("Undid the %s of %s.", a.Kind, strings.Join(a.Files, ", "))
			}
		}
		return err
	})
}

func (c *conversation) verify(ctx context.Context, _ string) (err error) {
	id := c.id()
	if id == "" {
		if id, err = c.service.NewSession(); err != nil {
			return err
		}
	}
	turn, err := c.service.Verify(ctx, id)
	return c.started(ctx, turn, err)
}
