package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) diffCommand() *cobra.Command {
	var opts review.Options
	cmd := &cobra.Command{
		Use:   "diff [OLD [NEW]]",
		Short: "Show what changed between two locks",
		Long: `OLD and NEW are git revisions or lock files: by default, HEAD and the working copy.
Files come from the cache, the disk, git or their source, and count only if they
have the lock's hashes. The verdict is that of what is new.`,
		Example: `  extlock diff
  extlock diff origin/main --patch
  extlock diff v1.0 v1.1 --format markdown`,
		Args: takes(0, 2, "at most two revisions or locks"),
		RunE: a.reporting(func(ctx context.Context, options scope.Options, args []string) (*report.Report, error) {
			if slices.Contains(args, "") {
				return nil, scope.Usagef("an empty argument is no revision or lock")
			}
			args = append(args, "", "")
			opts.Old, opts.New = args[0], args[1]
			return review.Diff(ctx, options, opts)
		}),
	}
	patchFlag(cmd, &opts.Patch)
	return cmd
}
