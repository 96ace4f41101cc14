package main

import (
	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
)

func (a *app) scanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan PATH...",
		Short: "List the findings and capabilities of folders, archives or files",
		Long: `A path that is a skill, a plugin or a server's package is one extension.
Otherwise each skill and plugin below it is. Nothing is run, and no lock is read.`,
		Example: `  extlock scan ./skills
  extlock scan bundle.zip --format sarif`,
		Args:   takes(1, many, "a folder, an archive or a file"),
		PreRun: func(*cobra.Command, []string) { a.room = 40 << 20 }, // it makes much garbage and keeps little
		RunE:   a.reporting(command.Scan),
	}
	a.secondOpinionFlag(cmd)
	return cmd
}
