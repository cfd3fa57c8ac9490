package main

import (
	"os"

	"github.com/spf13/cobra"

	"emend/server/acp"
)

func (a *app) acpCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "acp",
		Short:       "Serve an editor by the Agent Client Protocol, over stdio",
		Long:        "Serve an editor such as Zed as its agent. It starts without trust or a key, and asks when the first task comes.",
		Example:     "  emend acp\n  emend acp --provider anthropic",
		Args:        takes(0, 0),
		Annotations: map[string]string{configures: "all"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return acp.Serve(cmd.Context(), os.Stdin, os.Stdout, a.editorOptions())
		},
	}
}
