package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/lockfile"
)

// release is set by the linker in a release build.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return cmp.Or(release, "devel")
}

func (a *app) versionCommand() *cobra.Command {
	type result struct {
		Schema  int    `json:"schema"`
		Version string `json:"version"`
		Lock    int    `json:"lock_version"`
	}
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  extlock version",
		Args:    noArguments,
		RunE: a.plain(func(*cobra.Command, []string) error {
			return show(a, result{1, version(), lockfile.Latest}, func(out io.Writer, r result) error {
				_, err := fmt.Fprintln(out, "extlock", r.Version)
				return err
			})
		}),
	}
}
