package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
)

type asides struct {
	Schema int           `json:"schema"`
	Items  []store.Aside `json:"items"`
}

func (a *app) quarantineCommand() *cobra.Command {
	list := a.plain(a.work(func(_ context.Context, options scope.Options, _ []string) error {
		items, err := command.Quarantined(options)
		if err != nil {
			return err
		}
		return show(a, asides{1, items}, func(out io.Writer, list asides) error { return listAsides(out, list, shortener(options)) })
	}))
	cmd := &cobra.Command{
		Use:   "quarantine",
		Short: "List what was set aside, or put it back",
		Long:  "Lists what guard, remove, update and install --restore moved away instead of deleting.",
		Example: `  extlock quarantine
  extlock quarantine restore ID`,
		Args: noArguments,
		RunE: list,
	}
	cmd.AddCommand(&cobra.Command{Use: "list", Short: "List what was set aside", Example: "  extlock quarantine list --format json",
		Args: noArguments, RunE: list}, a.restoreCommand())
	return cmd
}

func listAsides(out io.Writer, list asides, short func(string) string) error {
	var b strings.Builder
	for _, item := range list.Items {
		fmt.Fprintln(&b, report.Message(fmt.Sprintf("%s  %s\n%s\nkept in %s",
			report.Visible(item.ID), report.Visible(short(item.From)), report.Visible(item.Reason), report.Visible(short(item.Path)))))
	}
	if len(list.Items) == 0 {
		b.WriteString("nothing is in quarantine\n")
	} else {
		b.WriteString("Take one out: extlock quarantine restore ID\n" +
			"Nothing here expires; delete what you no longer want from where it is kept.\n")
	}
	_, err := io.WriteString(out, b.String())
	return err
}

func (a *app) restoreCommand() *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "restore ID",
		Short: "Put something back where it was",
		Long: `It never overwrites, and it approves nothing: follow it with extlock lock or
extlock accept, or a running guard moves it away again.`,
		Example: `  extlock quarantine restore ID
  extlock quarantine restore ID --to ~/review/notes`,
		Args: takes(1, 1, "one ID, as extlock quarantine lists them"),
		RunE: a.plain(a.work(func(_ context.Context, options scope.Options, args []string) error {
			item, err := command.Unquarantine(options, args[0], to)
			if err != nil {
				return err
			}
			return done(a, asides{1, []store.Aside{item}}, func(out io.Writer, list asides) error {
				_, err := fmt.Fprintf(out, "restored %s\n  That approves nothing. See what it needs: extlock audit\n",
					report.Visible(shortener(options)(list.Items[0].Path)))
				return err
			})
		})),
	}
	cmd.Flags().StringVar(&to, "to", "", "put it at `PATH` instead")
	a.idleYesFlag(cmd)
	return cmd
}
