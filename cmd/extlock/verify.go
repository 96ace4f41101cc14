package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/project"
)

func (a *app) verifyCommand() *cobra.Command {
	var request project.VerifyRequest
	cmd := &cobra.Command{
		Use:   "verify [NAME...]",
		Short: "Compare the disk with the lock and the policy",
		Long: "Names every file that differs. It needs no network and no cache, and does not scan again.\n" +
			"The installed tree of a pinned server is checked too, as run would check it.",
		Example: `  extlock verify
  extlock verify pdf --patch
  extlock verify --global --quiet`,
		RunE: a.inProject(func(ctx context.Context, p *project.Project, args []string) (*project.Report, error) {
			request.Names = args
			return p.Verify(ctx, request)
		}),
	}
	cmd.Flags().BoolVar(&request.Probe, "probe", false, "also start or contact each server, and compare its tools")
	patchFlag(cmd, &request.Patch)
	onlyHostFlag(cmd, &request.Hosts)
	return cmd
}
