package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) updateCommand() *cobra.Command {
	var opts command.UpdateOptions
	cmd := &cobra.Command{
		Use:   "update [NAME...]",
		Short: "Resolve references again, show what changed, and ask",
		Long: `Asks each locked source for what its reference means now, and resolves servers'
packages again. It skips an adopted extension, which has no source. On a terminal
it asks about one extension at a time, riskiest first.`,
		Example: `  extlock update --dry-run
  extlock update pdf --patch`,
		RunE: a.reporting(func(ctx context.Context, options scope.Options, args []string) (*report.Report, error) {
			opts.Person = a.person()
			return command.Update(ctx, options, args, opts)
		}),
	}
	patchFlag(cmd, &opts.Patch)
	a.secondOpinionFlag(cmd)
	a.dryRunFlag(cmd)
	cmd.Flags().StringArrayVar(&opts.Signers, "signer", nil, "approve a change of signer to `WHO`, or to none")
	a.yesFlag(cmd)
	return cmd
}
