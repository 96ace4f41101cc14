package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) addCommand() *cobra.Command {
	var want evidence.Want
	var opts command.AddOptions
	cmd := &cobra.Command{
		Use:   "add REF [-- ARG...]",
		Short: "Check a skill, plugin or server, then declare, lock and install it",
		Long: `Shows what REF is and can do, and asks. What follows "--" becomes a server's
arguments. Without --host, it is for the hosts in use here that load from this
scope, or else for the shared folders .agents and .claude.`,
		Example: `  extlock add anthropics/skills --skill pdf --host claude-code
  extlock add npm:@acme/skills@^2//skills/review --yes
  extlock add acme/skills --skill notes --key acme.pub
  extlock add ./vendor/notes.zip --global --host nanobot
  extlock add npm:@modelcontextprotocol/server-filesystem --name files -- .
  extlock add pypi:acme-server --env ACME_TOKEN`,
		RunE: a.reporting(func(ctx context.Context, options scope.Options, _ []string) (*report.Report, error) {
			opts.Person = a.person()
			return command.Add(ctx, options, want, opts)
		}),
	}
	wantFlags(cmd, &want)
	cmd.Flags().StringSliceVar(&opts.Hosts, "host", nil, "install it for this `HOST`; may be repeated")
	cmd.Flags().StringVar(&opts.SignedBy.Key, "key", "", "require a signature by the public key in `FILE`, now and in each update")
	cmd.Flags().StringVar(&opts.SignedBy.Root, "root", "", "likewise, require a certificate under the authority in `FILE`")
	cmd.MarkFlagsMutuallyExclusive("key", "root")
	a.secondOpinionFlag(cmd)
	a.dryRunFlag(cmd)
	a.yesFlag(cmd)
	return cmd
}
