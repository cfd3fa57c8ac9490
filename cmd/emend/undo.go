package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"emend/server"
	"emend/workspace"
	"emend/workspace/text"
)

func (a *app) undoCommand() *cobra.Command {
	var u server.Undo
	var listing bool
	cmd := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Take an accept back",
		Long: `Take back the newest accept, checkpoint restore or host command's changes. Its hunks are pending again.
Your later edits elsewhere in the file are kept. If one overlaps, nothing is changed.`,
		Example: `  emend undo
  emend undo --list
  emend undo --all     # every accept of the session`,
		Args:       takes(0, 1),
		SuggestFor: []string{"revert"},
		RunE: a.with(func(ctx context.Context, s *server.Service, args []string) error {
			if len(args) > 0 && (u.All || listing || args[0] == "") {
				return errors.New("pass one of an accept's id, --all and --list")
			}
			if listing {
				accepts, err := s.Accepts(a.session)
				if err != nil {
					return err
				}
				return list(a, accepts, "There is nothing to undo.", func(one workspace.Accept) []string {
					return []string{one.ID, when(one.Time), one.Session, cmp.Or(one.Label, one.Kind), files(one.Files)}
				})
			}
			if u.Session = a.session; len(args) > 0 {
				u.ID = args[0]
			}
			return a.undo(ctx, s, u)
		}),
	}
	cmd.Flags().BoolVarP(&u.All, "all", "a", false, "take back every accept of the session")
	cmd.Flags().BoolVarP(&listing, "list", "l", false, "list what can be undone, newest first")
	cmd.Flags().BoolVar(&u.AnyBranch, "any-branch", false, "go ahead although another branch is checked out")
	cmd.MarkFlagsMutuallyExclusive("all", "list")
	return cmd
}

func (a *app) undo(ctx context.Context, s *server.Service, u server.Undo) error {
	undone := []workspace.Accept{}
	err := a.acrossBranches(ctx, s, &u.AnyBranch, func() error {
		some, err := s.Undo(ctx, u)
		undone = append(undone, some...)
		return err
	})
	if a.json {
		return cmp.Or(err, a.JSON(map[string]any{"undone": undone}))
	}
	for _, one := range undone {
		again := ""
		if one.Kind == "accept" {
			again = " " + text.Count(len(one.Hunks), "hunk") + " pending again."
		}
		a.Sayf("Undid %s (%s) in %s.%s", one.ID, cmp.Or(one.Label, one.Kind), files(one.Files), again)
	}
	return err
}
