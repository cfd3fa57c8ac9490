package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"emend/server"
	"emend/server/config"
)

func (a *app) trustCommand() *cobra.Command {
	var listing, revoke bool
	cmd := &cobra.Command{
		Use:   "trust [DIR]",
		Short: "Let Emend read a folder",
		Long:  "Record your trust in a folder, without asking. " + server.TrustQuestion,
		Example: `  emend trust
  emend trust --list
  emend trust --revoke ~/src/old-project`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				a.dir = args[0]
			}
			dirs, err := config.Locate()
			switch {
			case err != nil:
				return err
			case listing:
				folders, err := dirs.TrustedFolders()
				if err != nil {
					return err
				}
				return list(a, folders, "No folder is trusted yet.", func(f config.TrustedFolder) []string { return []string{when(f.Time), f.Path} })
			case revoke: // with no Service, since the folder may be gone
				folder, err := filepath.Abs(a.dir)
				if err = cmp.Or(err, dirs.Revoke(folder)); err != nil {
					return err
				}
				return a.done(map[string]any{"path": folder, "trusted": false}, "%s is no longer trusted.", folder)
			}
			return a.with(func(_ context.Context, s *server.Service, _ []string) error {
				if err := s.Trust(); err != nil {
					return err
				}
				return a.done(map[string]any{"path": s.Root(), "trusted": true}, "Trusted %s. %s", s.Root(), server.TrustQuestion)
			})(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&listing, "list", false, "list the trusted folders")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the trust back")
	cmd.MarkFlagsMutuallyExclusive("list", "revoke")
	return cmd
}

// settleTrust asks about a folder that is not trusted yet. If it returns nil, the folder is trusted.
func (a *app) settleTrust(ctx context.Context, s *server.Service) error {
	if s.Trusted() {
		return nil
	}
	if a.canAsk(s) {
		a.Sayf("%s is new to Emend. If you trust it, %s", s.Root(), server.TrustQuestion)
		yes, err := a.Confirm(ctx, "Trust this folder?")
		if err != nil {
			return err
		}
		if yes {
			return s.Trust()
		}
	}
	_, refusal := s.Sessions()
	return refusal
}

// explainTrust points a user who stands inside a workspace to its root.
func explainTrust(s *server.Service, err error) error {
	if !errors.Is(err, server.ErrUntrusted) {
		return err
	}
	for dir := s.Root(); dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if trusted, _ := s.Dirs().Trusted(dir); trusted {
			return fmt.Errorf("%w. For the workspace that holds it, pass -C %s", err, shellWord(dir))
		}
	}
	return err
}
