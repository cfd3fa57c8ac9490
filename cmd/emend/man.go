package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// manCommand writes its own roff, since cobra's generator links a Markdown parser that slows every start.
func (a *app) manCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "man",
		Short:   "Print the manual page",
		Example: "  emend man > ~/.local/share/man/man1/emend.1",
		Hidden:  true,
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var page strings.Builder
			root := cmd.Root()
			fmt.Fprintf(&page, ".TH EMEND 1 \"\" \"Emend %s\"\n.SH NAME\nemend \\- %s\n.SH DESCRIPTION\n", version, root.Short)
			describeInRoff(&page, root)
			return a.Show(page.String())
		},
	}
}

func describeInRoff(page *strings.Builder, cmd *cobra.Command) {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "\n.", "\n\\&.").Replace
	fmt.Fprintf(page, ".SS %s\n%s\n", escape(cmd.UseLine()), escape(cmp.Or(cmd.Long, cmd.Short+".")))
	for _, block := range []string{cmd.LocalFlags().FlagUsagesWrapped(72), cmd.Example} {
		if block != "" {
			fmt.Fprintf(page, ".PP\n.nf\n%s\n.fi\n", escape(strings.TrimRight(block, "\n")))
		}
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			describeInRoff(page, sub)
		}
	}
}
