package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) removeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove NAME...",
		Short: "Take extensions out of extlock.toml, the lock and their hosts",
		Long: `The reverse of add. Whatever could not be fetched again is set aside, not deleted.
What only its host can uninstall is unlocked, and left where it is.`,
		Example: "  extlock remove pdf\n  extlock remove pdf docx --dry-run",
		Args:    takes(1, many, "the name of an extension"),
		RunE: a.reporting(func(ctx context.Context, options scope.Options, args []string) (*report.Report, error) {
			return command.Remove(ctx, options, args)
		}),
	}
	a.dryRunFlag(cmd)
	a.idleYesFlag(cmd)
	return cmd
}
