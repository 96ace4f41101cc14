package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) trustCommand() *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let this project's waivers and other exceptions count",
		Long: `Until you trust it, a project's extlock.toml can only tighten the defaults, and
its .npmrc and its local sources outside the project are not used. Read those
files first. In CI, pass --trust to a command instead.`,
		Example: `  extlock trust
  extlock trust --forget`,
		Args: noArguments,
		RunE: a.plain(a.work(func(ctx context.Context, options scope.Options, _ []string) error {
			dir, err := command.Trust(ctx, options, forget)
			if err != nil {
				return err
			}
			type result struct {
				Schema  int    `json:"schema"`
				Dir     string `json:"dir"`
				Trusted bool   `json:"trusted"`
			}
			return done(a, result{1, dir, !forget}, func(out io.Writer, r result) error {
				verb := "trusted"
				if forget {
					verb = "forgot"
				}
				_, err := fmt.Fprintln(out, verb, report.Visible(r.Dir))
				return err
			})
		})),
	}
	cmd.Flags().BoolVar(&forget, "forget", false, "end the trust, and forget that there was a lock here")
	a.idleYesFlag(cmd)
	return cmd
}
