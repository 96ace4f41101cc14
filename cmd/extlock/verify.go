package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/workspace"
)

func (a *app) verifyCommand() *cobra.Command {
	var opts workspace.VerifyOptions
	cmd := &cobra.Command{
		Use:   "verify [NAME...]",
		Short: "Compare the disk with the lock and the policy",
		Long:  "Names every file that differs. It needs no network and no cache, and does not scan again.",
		Example: `  extlock verify
  extlock verify pdf --patch
  extlock verify --global --quiet`,
		RunE: a.reporting(func(ctx context.Context, w *workspace.Workspace, args []string) (*report.Report, error) {
			return w.Verify(ctx, args, opts)
		}),
	}
	cmd.Flags().BoolVar(&opts.Probe, "probe", false, "also start or contact each server, and compare its tools")
	patchFlag(cmd, &opts.Patch)
	onlyHostFlag(cmd, &opts.Hosts)
	return cmd
}
