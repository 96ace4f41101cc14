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
		Short: "Have hosts run only the locked bytes of MCP servers and plugins",
		Long: `Rewrites each server's command in its host's settings, and nothing else in the
file. The server then runs only the locked bytes, with only its own variables.
A plugin that its host installed stays as it is locked until extlock update.`,
		Example: `  extlock pin
  extlock pin --global files
  extlock pin --undo`,
		RunE: a.reporting(func(ctx context.Context, options scope.Options, args []string) (*report.Report, error) {
			return command.Pin(ctx, options, args, undo)
		}),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "give servers their own commands back, and plugins to their hosts")
	a.dryRunFlag(cmd)
	a.idleYesFlag(cmd)
	return cmd
}
