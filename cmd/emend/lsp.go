package main

import (
	"os"

	"github.com/spf13/cobra"

	"emend/server/lsp"
)

func (a *app) lspCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "lsp",
		Short:       "Serve an editor as a language server, over stdio",
		Long:        "Serve an editor as a language server. It starts without trust or a key, and asks when the first task comes.",
		Example:     "  emend lsp\n  emend lsp --provider anthropic --edits verified",
		Args:        takes(0, 0),
		Annotations: map[string]string{configures: "all"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return lsp.Serve(cmd.Context(), os.Stdin, os.Stdout, a.editorOptions())
		},
	}
	cmd.Flags().Bool("stdio", true, "use stdin and stdout, as it always does; some editors pass this")
	return cmd
}
