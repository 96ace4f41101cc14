package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/workspace"
)

func (a *app) removeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove NAME",
		Short:   "Take an extension out of extlock.toml, the lock and its hosts",
		Long:    "The reverse of add. Whatever could not be fetched again is set aside, not deleted.",
		Example: "  extlock remove pdf",
		Args:    cobra.ExactArgs(1),
		RunE: a.reporting(func(ctx context.Context, w *workspace.Workspace, args []string) (*report.Report, error) {
			return w.Remove(ctx, args[0])
		}),
	}
	a.yesFlag(cmd) // it never asks, but a script should not have to know that
	return cmd
}
