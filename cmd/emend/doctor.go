package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"emend/server"
	"emend/workspace/text"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Check the set-up, and say how to fix it",
		Long:    "Check the keys, the keyring, the sandbox, git, the store and the watcher. It exits 1 if one of them fails.",
		Example: "  emend doctor\n  emend doctor --sandbox docker --json",
		Args:    takes(0, 0),
		RunE: a.with(func(ctx context.Context, s *server.Service, _ []string) (err error) {
			a.Progress("checking")
			findings := s.Doctor(ctx)
			a.Progress("")
			if a.json {
				err = a.JSON(findings)
			} else {
				err = a.Show(a.describe(findings))
			}
			if slices.ContainsFunc(findings, func(f server.Finding) bool { return f.Status == "fail" }) {
				return cmp.Or[error](err, exit(exitError))
			}
			return err
		}),
	}
}

func (a *app) describe(findings []server.Finding) (lines string) {
	for _, f := range findings {
		paint := a.Out.Yellow
		switch f.Status {
		case "ok":
			paint = a.Out.Green
		case "fail":
			paint = a.Out.Red
		}
		lines += fmt.Sprintf("%s  %-8s  %s\n", paint(fmt.Sprintf("%-4s", f.Status)), f.Name, text.Line(f.Detail, 2000))
		if f.Fix != "" {
			lines += fmt.Sprintf("%16sFix: %s\n", "", text.Line(f.Fix, 2000))
		}
	}
	return lines
}
