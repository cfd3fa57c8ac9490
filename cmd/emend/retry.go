package main

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"emend/server"
	"emend/server/config"
)

func retryCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:         "retry",
		Short:       "Go on with a turn that failed or was cut short",
		Long:        "Go on from where the session's last turn stopped. No call runs twice. Its --check commands still have to pass. Other flags, such as --edits, are not remembered.",
		Example:     "  emend retry\n  emend retry --provider openai",
		Annotations: turnCommand(),
		RunE: a.withTurn(func(ctx context.Context, s *server.Service, _ []string) error {
			return runTask(ctx, a, s, server.Task{Retry: true})
		}),
	}
}

// givenFlags spells the flags that set this run's settings, each after a space.
func (a *app) givenFlags() (flags string) {
	for _, name := range slices.Sorted(maps.Keys(settingFlags)) {
		setting, _ := config.Lookup(name)
		values, _ := a.overrides[setting.Name].([]string)
		if value, ok := a.overrides[setting.Name].(string); ok {
			values = []string{value}
		}
		for _, value := range values {
			switch {
			case setting.Type != "boolean":
				flags += " --" + name + " " + server.ShellWord(value)
			case value == "true":
				flags += " --" + name
			default:
				flags += " --" + name + "=false"
			}
		}
	}
	return flags
}
