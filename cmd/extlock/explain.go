package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report/rules"
)

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "explain [RULE]",
		Short:   "Say what a rule means and what to do about it, or list the rules",
		Example: "  extlock explain\n  extlock explain download-exec",
		Args:    takes(0, 1, "at most one rule"),
		ValidArgsFunction: func(*cobra.Command, []string, string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
			for _, r := range rules.All() {
				ids = append(ids, cobra.CompletionWithDesc(r.ID, r.Title))
			}
			return ids, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: a.plain(func(_ *cobra.Command, args []string) error {
			all := rules.All()
			if len(args) == 0 {
				return show(a, ruleList{1, all}, listRules)
			}
			i := slices.IndexFunc(all, func(r extlock.Rule) bool { return r.ID == args[0] })
			if i < 0 {
				return failure{scope.Usagef("there is no rule %q\nList them: extlock explain", args[0])}
			}
			return show(a, ruleList{1, all[i : i+1]}, printRule)
		}),
	}
}

type ruleList struct {
	Schema int            `json:"schema"`
	Rules  []extlock.Rule `json:"rules"`
}

func listRules(out io.Writer, list ruleList) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, r := range list.Rules {
		fmt.Fprintf(table, "%s\t%s\t%s\n", r.ID, r.Severity, r.Title)
	}
	return table.Flush()
}

func printRule(out io.Writer, list ruleList) error {
	r := list.Rules[0]
	text := fmt.Sprintf("%s (%s): %s\n\n%s\n\n%s\n", r.ID, r.Severity, r.Title, r.Why, r.Advice)
	if len(r.OWASP) > 0 {
		text += "\nOWASP: " + strings.Join(r.OWASP, ", ") + "\n"
	}
	_, err := io.WriteString(out, text)
	return err
}
