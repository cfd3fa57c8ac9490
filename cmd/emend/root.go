package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"emend/workspace/text"
)

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := a.runCommand()
	root.Use, root.Version = `emend ["TASK"]`, version
	root.Short = "A coding agent that tests a change before it touches your files"
	root.Long = `Emend is a coding agent. A change is tested before it touches your files, and you take it hunk by hunk.

With a task, it runs one turn. With none, it opens a chat.`
	root.Example = `  emend                                 # chat
  emend "add a --verbose flag"          # one task; its changes wait in a draft
  emend diff && emend accept --all      # look, then take them
  go test ./... 2>&1 | emend "why?"     # piped input goes with the task
  emend demo                            # see it work, with no key`
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Args, root.PersistentPreRunE = notATypo, a.readFlags
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd == root {
			if typo := notATypo(root, cmd.Flags().Args()); typo != nil {
				return typo
			}
		}
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	a.addFlags(root)
	a.chatWithoutTask(root)

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Work", a.runCommand(), a.fixCommand(), a.verifyCommand(), a.mapCommand())
	group("Review", a.diffCommand(), a.acceptCommand(), a.rejectCommand(), a.undoCommand())
	group("Sessions", a.sessionsCommand(), a.followCommand(), a.approveCommand(), a.denyCommand(), a.steerCommand(), a.cancelCommand(),
		a.logCommand(), a.reportCommand(), a.evaluationsCommand())
	group("Git", a.commitCommand(), a.checkpointCommand())
	group("Set-up", a.demoCommand(), a.setupCommand(), a.modelsCommand(), a.trustCommand(), a.configCommand(), a.doctorCommand(), a.mcpCommand(), a.memoryCommand(), a.loginCommand(), a.logoutCommand())
	group("Editors", a.lspCommand(), a.acpCommand())
	root.AddCommand(a.manCommand())
	return root
}

// notATypo keeps a mistyped command from being sent to a model as a task.
func notATypo(root *cobra.Command, args []string) error {
	if len(args) == 0 || len(args) > 2 || len(args[0]) < 3 || strings.ContainsAny(args[0], " \t\n") {
		return nil
	}
	word := args[0]
	root.SuggestionsMinimumDistance = 1 + len(word)/7
	meant := root.SuggestionsFor(word)
	letters := func(s string) []byte { return slices.Sorted(slices.Values([]byte(s))) }
	for _, cmd := range root.Commands() {
		if slices.Equal(letters(cmd.Name()), letters(word)) {
			meant = []string{cmd.Name()}
		}
	}
	// These are commands of other agents, and flags or a task here.
	if instead, ok := map[string]string{"version": "--version", "resume": "--resume ID", "continue": "--continue", "init": "/init"}[word]; ok && (len(args) == 1 || word == "resume") {
		meant = []string{instead}
	}
	if len(meant) == 0 {
		return nil
	}
	return fmt.Errorf("there is no command %q; did you mean `emend %s`? To send it as a task, use `emend run %s`",
		word, meant[0], text.Line(strings.Join(args, " "), 80))
}

// takes checks how many arguments a command has. A most below 0 is no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
		switch {
		case len(args) < least:
			return fmt.Errorf("something is missing; the form is `%s`", usage)
		case most < 0 || len(args) <= most:
			return nil
		case cmd.HasSubCommands():
			return fmt.Errorf("`%s` has no command %q; `%[1]s --help` lists them", cmd.CommandPath(), args[0])
		case cmd.Parent() == cmd.Root():
			return fmt.Errorf("too many arguments for `%s`. If this is a task, put it in quotes", usage)
		}
		return fmt.Errorf("too many arguments for `%s`", usage)
	}
}
