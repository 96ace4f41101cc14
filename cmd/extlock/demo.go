package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/cmd/extlock/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Lock an example skill, change it, and see the change refused",
		Long:    "Runs offline in a temporary folder with a temporary home, and touches nothing else.",
		Example: "  extlock demo",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.format != "text" {
				return fmt.Errorf("--format is %q; the demo is only text", a.format)
			}
			err := demo.Run(cmd.Context(), a.stdout, func(ctx context.Context, env, args []string) int {
				inner := &app{
					stdout: a.stdout, stderr: a.stderr, env: append(env, "NO_COLOR="+a.env.Get("NO_COLOR"), "TERM="+a.env.Get("TERM")),
				}
				return inner.execute(ctx, args)
			})
			if err != nil {
				return failure{err}
			}
			return nil
		},
	}
}
