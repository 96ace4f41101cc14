package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/workspace"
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
		RunE: a.reporting(func(ctx context.Context, w *workspace.Workspace, args []string) (*report.Report, error) {
			return w.Install(ctx, args, restore)
		}),
	}
	cmd.Flags().BoolVar(&restore, "restore", false, "set edited copies aside, and replace them")
	a.idleYesFlag(cmd)
	return cmd
}
