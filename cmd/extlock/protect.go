package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) protectCommand() *cobra.Command {
	var opts command.ProtectOptions
	cmd := &cobra.Command{
		Use:   "protect",
		Short: "Lock, pin and hook every agent on this machine, behind one summary",
		Long: `Scans and locks your own skills, plugins and servers, has hosts run only the locked
bytes, and registers the hook. It then says what is enforced for each host, and
what is not. Run again, it does only what is new. A project has a lock of its own.`,
		Example: "  extlock protect\n  extlock protect --dry-run\n  extlock protect --undo",
		Args:    noArguments,
		RunE: a.reporting(func(ctx context.Context, options scope.Options, _ []string) (r *report.Report, err error) {
			if opts.Program, err = a.program(opts.Undo); err != nil {
				return nil, err
			}
			opts.Person = a.person()
			r, err = command.Protect(ctx, options, opts)
			a.ui.asked = false // a sandbox that is declined is no failure, and the verdict covers what else was skipped
			return r, err
		}),
	}
	cmd.Flags().BoolVar(&opts.Undo, "undo", false, "give every host's file its original bytes back, and keep the lock")
	a.dryRunFlag(cmd)
	a.yesFlag(cmd)
	return cmd
}
