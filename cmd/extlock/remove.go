package main

import (
	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
)

func (a *app) removeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove NAME...",
		Short: "Take extensions out of extlock.toml, the lock and their hosts",
		Long: `The reverse of add. Whatever could not be fetched again is set aside, not deleted.
What only its host can uninstall is unlocked, and left where it is.`,
		Example: "  extlock remove pdf\n  extlock remove pdf docx --dry-run",
		Args:    takes(1, many, "the name of an extension"),
		RunE:    a.reporting(command.Remove),
	}
	a.dryRunFlag(cmd)
	a.idleYesFlag(cmd)
	return cmd
}
