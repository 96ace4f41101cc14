package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) pinCommand() *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use:   "pin [NAME...]",
		Short: "Have hosts start locked MCP servers through extlock run",
		Long: `Rewrites each server's command in its host's settings, and nothing else in the
file. The server then runs only the locked bytes, with only its own variables.`,
		Example: `  extlock pin
  extlock pin --global files
  extlock pin --undo`,
		RunE: a.reporting(func(ctx context.Context, options scope.Options, args []string) (*report.Report, error) {
			return command.Pin(ctx, options, args, undo)
		}),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "give the entries their own commands back")
	a.dryRunFlag(cmd)
	a.idleYesFlag(cmd)
	return cmd
}
