package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/project"
)

func (a *app) auditCommand() *cobra.Command {
	var request project.AuditRequest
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
		RunE: a.inProject(func(ctx context.Context, p *project.Project, _ []string) (*project.Report, error) {
			return p.Audit(ctx, request)
		}),
	}
	cmd.Flags().BoolVar(&request.Online, "online", false, "also look packages up in OSV")
	onlyHostFlag(cmd, &request.Hosts)
	return cmd
}
