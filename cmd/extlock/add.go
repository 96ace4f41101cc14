package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/workspace"
)

func (a *app) addCommand() *cobra.Command {
	var want workspace.Want
	var hosts []string
	cmd := &cobra.Command{
		Use:   "add REF",
		Short: "Check a skill, plugin or server, then declare, lock and install it",
		Example: `  extlock add anthropics/skills --skill pdf --host claude-code
  extlock add npm:@acme/skills@^2//skills/review --yes
  extlock add ./vendor/notes.zip --global --host nanobot`,
		Args: cobra.ExactArgs(1),
		RunE: a.reporting(func(ctx context.Context, w *workspace.Workspace, args []string) (*report.Report, error) {
			want.Reference = args[0]
			return w.Add(ctx, want, hosts)
		}),
	}
	wantFlags(cmd, &want)
	cmd.Flags().StringSliceVar(&hosts, "host", nil, "install it for this `HOST` (default: those in use here)")
	a.yesFlag(cmd)
	return cmd
}
