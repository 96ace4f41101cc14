package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/extlock/extlock/internal/core/evidence"
)

// The flags and argument counts that several commands share.

func (a *app) yesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "do not ask; it never overrides a block")
}

// idleYesFlag is for a command that writes and never asks, which a script should not have to know.
func (a *app) idleYesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "has no effect, since this command never asks")
}

func (a *app) dryRunFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, "say what would change, and change nothing")
}

func (a *app) secondOpinionFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.secondOpinion, "second-opinion", false, "also send the prose to the model that you have configured")
}

func patchFlag(cmd *cobra.Command, patch *bool) {
	cmd.Flags().BoolVarP(patch, "patch", "p", false, "also show the lines that changed")
}

// onlyHostFlag narrows a command to some hosts.
func onlyHostFlag(cmd *cobra.Command, hosts *[]string) {
	cmd.Flags().StringSliceVar(hosts, "host", nil, "only for this `HOST`; may be repeated")
}

// wantFlags are the flags and arguments that say what is wanted of a source.
func wantFlags(cmd *cobra.Command, want *evidence.Want) {
	f := cmd.Flags()
	f.StringSliceVar(&want.Skills, "skill", nil, "which of the source's skills, by `NAME` or folder; '*' for all")
	f.StringVar(&want.Name, "name", "", "call it `NAME` here")
	f.StringVar((*string)(&want.Kind), "kind", "", "take it as this `KIND`: skill, plugin or mcp")
	f.StringArrayVar(&want.Env, "env", nil, "give a server the host's variable `NAME`, or NAME=VALUE; may be repeated")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		// A reference may itself follow "--".
		if at := cmd.ArgsLenAtDash(); at >= 0 && len(args) > 0 {
			args, want.Args = args[:max(at, 1)], args[max(at, 1):]
		}
		if len(args) > 0 {
			want.Reference = args[0]
		}
		return takes(1, 1, "one reference")(cmd, args)
	}
}

// refuseEmptyFlags keeps a script's unset variable from switching a check off,
// as it would in --since "$BASE".
func refuseEmptyFlags(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if list, ok := f.Value.(pflag.SliceValue); f.Value.String() == "" || ok && len(list.GetSlice()) == 0 {
			err = fmt.Errorf("--%s is empty; give it a value, or leave it out", f.Name)
		}
	})
	return err
}

// refuseUnknownHelp makes help on no command wrong usage, where cobra would exit with 0.
func refuseUnknownHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, args []string) error {
			_, _, err := root.Find(args)
			return err
		}
	}
}

// many is as the most that [takes] allows.
const many = math.MaxInt

// takes checks the number of a command's arguments, and names what it wants.
func takes(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		name := strings.TrimPrefix(cmd.CommandPath(), "extlock ")
		switch {
		case len(args) < least:
			return fmt.Errorf("%s needs %s", name, what)
		case len(args) > most:
			return fmt.Errorf("%s takes %s, and got %d", name, what, len(args)) // one may be a secret that lost its flag
		}
		return nil
	}
}

func noArguments(cmd *cobra.Command, args []string) error {
	return takes(0, 0, "no arguments")(cmd, args)
}
