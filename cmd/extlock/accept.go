package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) acceptCommand() *cobra.Command {
	var opts command.AcceptOptions
	cmd := &cobra.Command{
		Use:   "accept NAME...",
		Short: "Take what is on disk as the new record",
		Long: `Shows what changed, runs the gate, and asks. An edited extension is then known
only by its bytes: it loses its source and its signer.`,
		Example: "  extlock accept pdf --patch\n  extlock accept --probe files",
		Args:    takes(1, many, "the name of an extension"),
		RunE: a.reporting(func(ctx context.Context, options scope.Options, args []string) (*report.Report, error) {
			return command.Accept(ctx, options, args, opts)
		}),
	}
	cmd.Flags().BoolVar(&opts.Probe, "probe", false, "also start or contact a server, and record its tools anew")
	patchFlag(cmd, &opts.Patch)
	a.dryRunFlag(cmd)
	a.yesFlag(cmd)
	return cmd
}
