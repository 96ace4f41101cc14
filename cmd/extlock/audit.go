package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/workspace"
)

func (a *app) auditCommand() *cobra.Command {
	var online bool
	var hosts []string
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show everything that your agents load, and what to do about it",
		Long: `Finds every extension of every host, in the project and in your home folder,
scans it, and compares it with the locks that exist. It needs no configuration,
makes no request and writes nothing.`,
		Example: `  extlock audit
  extlock audit --format html > audit.html
  extlock audit --home /mnt/image/home/dev`,
		Args: noArguments,
		RunE: a.reporting(func(ctx context.Context, w *workspace.Workspace, _ []string) (*report.Report, error) {
			return w.Audit(ctx, online, hosts)
		}),
	}
	cmd.Flags().BoolVar(&online, "online", false, "also look packages up in OSV")
	onlyHostFlag(cmd, &hosts)
	return cmd
}
