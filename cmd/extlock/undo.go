package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo",
		Short: "Take back the last change, files included",
		Long: `Puts the lock, extlock.toml, hosts' settings and extensions' files back as they
were before the last command that changed them. It needs no network. Run it again
to go further back.`,
		Example: "  extlock undo --dry-run\n  extlock undo --global",
		Args:    takes(0, 0, "no names (for one extension's locked files: extlock install --restore NAME)"),
		RunE: a.plain(a.work(func(ctx context.Context, options scope.Options, _ []string) error {
			result, err := command.Undo(ctx, options, func(u *command.Undone) error {
				return a.ui.agree(a.undoPlan(report.Redacted(u), options), "Take it back?")
			})
			if err != nil {
				return err
			}
			return done(a, result, func(out io.Writer, u *command.Undone) error {
				var p page
				if !a.ui.agreed {
					p = a.undoPlan(u, options)
				}
				short := shortener(options)
				for _, move := range u.SetAside {
					p.add("What was in %s is kept in %s", short(move.From), short(move.To))
				}
				if !u.DryRun && u.Earlier > 0 {
					p.add("undone; %s before it can be undone too", report.Plural(u.Earlier, "change"))
				} else if !u.DryRun {
					p.add("undone")
				}
				return a.write(out, p)
			})
		})),
	}
	a.dryRunFlag(cmd)
	a.yesFlag(cmd)
	return cmd
}

func (a *app) undoPlan(u *command.Undone, options scope.Options) (p page) {
	short := shortener(options)
	p.add("The last change is extlock %s, of %s:", u.Command, u.Time.Local().Format("2006-01-02 15:04"))
	var deeds, places groups
	for _, deed := range u.Changes {
		deeds.add(deed.Action, deed.Name)
	}
	deeds.addTo(&p, a.most())
	p.add("Taking it back:")
	for _, place := range u.Places {
		places.add(map[report.Action]string{report.Restored: "restores", report.Removed: "removes"}[place.Action], short(place.Path))
	}
	places.addTo(&p, a.most())
	for _, place := range u.Places {
		if place.ChangedSince && place.File {
			p.add("  %s has other edits since then, which stay", short(place.Path))
		} else if place.ChangedSince {
			p.add("  %s has changed since then, so it is set aside first", short(place.Path))
		}
	}
	return p
}
