package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/workspace"
)

func (a *app) acceptCommand() *cobra.Command {
	var probe bool
	cmd := &cobra.Command{
		Use:   "accept NAME...",
		Short: "Take what is on disk as the new record",
		Long: `Shows what changed, runs the gate, and asks. An edited extension is then known
only by its bytes: it loses its pin and its signer.`,
		Example: "  extlock accept pdf\n  extlock accept --probe files",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.reporting(func(ctx context.Context, w *workspace.Workspace, args []string) (*report.Report, error) {
			return w.Accept(ctx, args, probe)
		}),
	}
	cmd.Flags().BoolVar(&probe, "probe", false, "also start or contact a server, and record its tools anew")
	a.yesFlag(cmd)
	return cmd
}
