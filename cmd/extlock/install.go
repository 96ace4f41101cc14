package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) installCommand() *cobra.Command {
	var restore bool
	cmd := &cobra.Command{
		Use:   "install [NAME...]",
		Short: "Put exactly the locked bytes in place",
		Long: `Takes each locked extension from the cache or its pinned source, and refuses
any byte that is not in the lock. It leaves a copy that was edited alone, unless
--restore is given.`,
		Example: `  extlock install
  extlock install --offline
  extlock install --restore pdf`,
		RunE: a.reporting(func(ctx context.Context, options scope.Options, args []string) (*report.Report, error) {
			return command.Install(ctx, options, args, restore)
		}),
	}
	cmd.Flags().BoolVar(&restore, "restore", false, "set edited copies aside, and replace them")
	a.idleYesFlag(cmd)
	return cmd
}
