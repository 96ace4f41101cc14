package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
)

func (a *app) pruneCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Free the space that no lock on this machine needs",
		Long: `Deletes cached extensions and package trees that nothing uses. With --all it asks,
and also deletes what could not be had again: the history of undo, the quarantine,
and the data of servers and projects that are gone.`,
		Example: "  extlock prune\n  extlock prune --all --dry-run",
		Args:    takes(0, 0, "no names (to drop entries from a lock: extlock lock --prune)"),
		RunE: a.plain(a.work(func(_ context.Context, options scope.Options, _ []string) error {
			result, err := command.Prune(options, all, func(p *command.Pruned) error {
				return a.ui.agree(prunePage(p, "would delete"), "Delete them for good?")
			})
			if err != nil {
				return err
			}
			return done(a, result, func(out io.Writer, p *command.Pruned) error {
				if p.DryRun {
					return a.write(out, prunePage(p, "would delete"))
				}
				return a.write(out, prunePage(p, "deleted"))
			})
		})),
	}
	cmd.Flags().BoolVar(&all, "all", false, "also delete the history, the quarantine, and the data of what is gone")
	a.dryRunFlag(cmd)
	a.yesFlag(cmd)
	return cmd
}

func prunePage(pruned *command.Pruned, verb string) (p page) {
	for _, surplus := range pruned.Deleted {
		p.add("%s %9s  %s", verb, fmt.Sprintf("%.1f MiB", float64(surplus.Bytes)/(1<<20)), surplus.What)
	}
	if p == nil {
		p.add("nothing to delete")
	}
	return p
}
