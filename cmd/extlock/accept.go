package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) acceptCommand() *cobra.Command {
	var opts command.AcceptOptions
	var mine bool
	var mutable []string
	cmd := &cobra.Command{
		Use:   "accept [NAME...]",
		Short: "Decide on what is new, changed or gone",
		Long: `Shows what changed, runs the gate, and asks. With no name it goes through all
that needs a decision, riskiest first, and takes one key for each. An edited
extension is then known only by its bytes: it loses its source and its signer.`,
		Example: `  extlock accept
  extlock accept pdf --patch
  extlock accept notes --mine
  extlock accept --probe files`,
		Args: func(cmd *cobra.Command, args []string) error {
			waives := opts.Waive != nil
			switch {
			case waives && strings.TrimSpace(opts.Note) == "":
				return errors.New("--waive needs a reason: pass --note")
			case !waives && opts.Note != "":
				return errors.New("--note goes with --waive")
			case !a.dryRun && a.person() == nil || mine || mutable != nil || waives || opts.Probe:
				return takes(1, many, "the name of an extension")(cmd, args)
			}
			return nil
		},
		RunE: a.reporting(func(ctx context.Context, options scope.Options, args []string) (*report.Report, error) {
			if mine || mutable != nil {
				return command.Except(ctx, options, args, mutable)
			}
			if opts.Waive == nil {
				opts.Person = a.person()
			}
			return command.Accept(ctx, options, args, opts)
		}),
	}
	f := cmd.Flags()
	f.BoolVar(&opts.Probe, "probe", false, "also start or contact a server, and record its tools anew")
	f.BoolVar(&mine, "mine", false, "declare it as your own work, which may change without a question")
	f.StringSliceVar(&opts.Waive, "waive", nil, "waive the findings of this `RULE` for 90 days; may be repeated")
	f.StringVar(&opts.Note, "note", "", "the reason for the waivers, as `TEXT`")
	f.StringArrayVar(&mutable, "mutable", nil, "declare that it makes the files of this `PATTERN` as it is used; may be repeated")
	cmd.MarkFlagsMutuallyExclusive("mine", "mutable", "waive")
	cmd.MarkFlagsMutuallyExclusive("mine", "mutable", "probe")
	patchFlag(cmd, &opts.Patch)
	a.dryRunFlag(cmd)
	a.yesFlag(cmd)
	return cmd
}
