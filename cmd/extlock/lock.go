package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) lockCommand() *cobra.Command {
	var opts command.LockOptions
	cmd := &cobra.Command{
		Use:   "lock",
		Short: "Record what is declared or present, and not yet locked",
		Long: `Locks each source in extlock.toml and adopts each extension that is already here.
It leaves out what is blocked, mends a lock with git conflict markers, and changes
a recorded fingerprint only if you accept that, on a terminal.`,
		Example: `  extlock lock
  extlock lock --global
  extlock lock --upgrade
  extlock lock --check --since origin/main --trust`,
		Args: takes(0, 0, "no names (to approve only one: extlock accept NAME)"),
		RunE: a.reporting(func(ctx context.Context, options scope.Options, _ []string) (*report.Report, error) {
			opts.Person = a.person()
			return command.Lock(ctx, options, opts)
		}),
	}
	f := cmd.Flags()
	f.BoolVar(&opts.Check, "check", false, "write nothing, and fail if the lock is out of date")
	f.StringVar(&opts.Since, "since", "", "with --check, derive again each entry changed since git revision `REV`")
	f.BoolVar(&opts.Probe, "probe", false, "start or contact each server that passes, and record its tools")
	f.BoolVar(&opts.Prune, "prune", false, "drop entries that are neither declared nor present")
	f.BoolVar(&opts.Upgrade, "upgrade", false, "give the lock the latest version of the format, and show what that adds")
	f.BoolVar(&a.dryRun, "dry-run", false, "with --upgrade, show what it would add, and change nothing")
	f.BoolVarP(&a.yes, "yes", "y", false, "do not ask about what is blocked, changed or gone")
	return cmd
}
