package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
)

func (a *app) listCommand() *cobra.Command {
	var opts command.ListOptions
	var lines bool
	list := a.work(func(ctx context.Context, options scope.Options, _ []string) error {
		inventory, home, err := command.List(ctx, options, opts)
		if err != nil {
			return err
		}
		a.ui.clear()
		for _, problem := range inventory.Problems {
			a.ui.Alert(problem.Path + ": " + problem.Message)
			a.conclude(extlock.Incomplete)
		}
		switch {
		case lines:
			return inventory.JSONLines(a.stdout)
		case a.format == "json":
			return inventory.JSON(a.stdout)
		}
		return inventory.Text(a.stdout, home, a.style(a.stdout))
	})
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List each extension and package, locked or not",
		Long: `For a server that is not pinned, it gives the versions in the caches of npx and
uv. --format jsonl writes one flat row a line, with no secrets, for a log tool
to collect. The exit code is 0 whatever is listed, and 3 if a place was not read.`,
		Example: "  extlock list\n  extlock list --all --format jsonl",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			if lines = a.format == "jsonl"; lines {
				a.format = "json"
			} else if a.format != "text" && a.format != "json" {
				return fmt.Errorf("--format is %q; this command's is text, json or jsonl", a.format)
			}
			return list(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&opts.All, "all", false, "your own scope, and every project that extlock has seen")
	cmd.Flags().StringVar(&opts.Machine, "machine", "", "call this machine `NAME`, in place of its host name")
	return cmd
}
