package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) policyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "policy",
		Short:   "Print the rules in force, and the layer that each came from",
		Example: "  extlock policy\n  extlock policy --global",
		Args:    noArguments,
		RunE: a.plain(a.work(func(_ context.Context, options scope.Options, _ []string) error {
			p, err := command.Policy(options)
			if err != nil {
				return err
			}
			return show(a, p, printPolicy)
		})),
	}
}

func printPolicy(out io.Writer, p command.PolicyInForce) error {
	trust := "trusted"
	if !p.Trusted {
		trust = "not trusted"
	}
	fmt.Fprintf(out, "%s scope in %s, %s\n\n", p.Scope, report.Visible(p.Dir), trust)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, s := range p.Settings {
		layer := strings.TrimSpace(s.Layer + " " + s.From)
		if s.Ignored != "" {
			layer += " (ignored: " + s.Ignored + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", s.Name, report.Visible(s.Value), report.Visible(layer))
	}
	return table.Flush()
}
