package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) mirrorCommand() *cobra.Command {
	push := &cobra.Command{
		Use:   "push TARGET",
		Short: "Store all that the lock needs in a folder or an oci:// repository",
		Long: `That is each extension's files, signatures and time of release, and each server's
packages for every platform. It sends only what the mirror lacks. A machine whose
setting mirror or EXTLOCK_MIRROR names it then installs with no other network.`,
		Example: `  extlock mirror push /mnt/usb/mirror
  extlock mirror push oci://registry.example.com/agents/mirror`,
		Args: takes(1, 1, "one folder or oci:// address"),
		RunE: a.reporting(func(ctx context.Context, options scope.Options, args []string) (*report.Report, error) {
			if args[0] == "" {
				return nil, scope.Usagef("an empty argument is no folder or address")
			}
			return command.MirrorPush(ctx, options, args[0])
		}),
	}
	a.dryRunFlag(push)
	a.idleYesFlag(push)
	cmd := &cobra.Command{
		Use: "mirror", Short: "Keep a copy of all that a lock needs", Example: "  extlock mirror push ./mirror",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(push)
	return cmd
}
