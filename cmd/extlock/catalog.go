package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
)

func (a *app) catalogCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "catalog",
		Short: "Keep a team's approvals and revocations, or show those that you subscribe to",
		Long: `A catalogue is a folder that reviewers keep in git, and publish as one signed
file. A [[catalog]] table in extlock.toml subscribes to it. Alone, this command
shows the last verified copy of each catalogue, and makes no request.`,
		Example: `  extlock catalog approve anthropics/skills --skill pdf --in ./catalog
  extlock catalog publish --in ./catalog --key catalog.key
  extlock catalog sync`,
		Args: cobra.NoArgs,
		RunE: a.syncing(&command.SyncOptions{Status: true}),
	}
	cmd.AddCommand(a.approveCommand(), a.revokeCommand(), a.publishCommand(), a.rotateCommand(), a.syncCommand())
	return cmd
}

func inFlag(cmd *cobra.Command, in *string) {
	cmd.Flags().StringVar(in, "in", "", "the catalogue's folder, `DIR`")
	_ = cmd.MarkFlagRequired("in") // fails only for a flag that does not exist
}

func (a *app) decisionFlags(cmd *cobra.Command, d *command.Decision) {
	inFlag(cmd, &d.In)
	cmd.Flags().StringVar(&d.Note, "note", "", "say why, in this `TEXT`")
	cmd.Flags().StringVar(&d.By, "by", "", "record `WHO` decided, in place of git's user.email")
	a.dryRunFlag(cmd)
	a.yesFlag(cmd)
}

func (a *app) approveCommand() *cobra.Command {
	var opts command.ApproveOptions
	var words []string
	cmd := &cobra.Command{
		Use:   "approve (NAME | REF)... --in DIR [-- ARG...]",
		Short: "Review an extension, and record its approval",
		Long: `Shows what it can do and what has changed since the nearest approved release,
and asks. NAME is one of this scope's extensions. REF, --env and what follows
"--" are as for add. A server is approved with its launch and all its packages.`,
		Example: `  extlock catalog approve pdf --in ../catalog --note 'read by two of us'
  extlock catalog approve npm:@acme/server@2.1.0 --kind mcp --in ../catalog`,
		Args: func(cmd *cobra.Command, args []string) error {
			if words = args; cmd.ArgsLenAtDash() >= 0 {
				words, opts.Want.Args = args[:cmd.ArgsLenAtDash()], args[cmd.ArgsLenAtDash():]
			}
			if len(opts.Waive) > 0 && opts.Note == "" {
				return errors.New("--waive needs a --note, which is the waiver's reason")
			}
			return takes(1, many, "a name or a reference")(cmd, words)
		},
		RunE: a.reporting(func(ctx context.Context, options scope.Options, _ []string) (*report.Report, error) {
			return command.CatalogApprove(ctx, options, words, opts)
		}),
	}
	args := cmd.Args
	wantFlags(cmd, &opts.Want)
	cmd.Args = args
	cmd.Flags().StringVar(&opts.Digest, "digest", "", "refuse it unless it has this `FINGERPRINT`")
	cmd.Flags().StringSliceVar(&opts.Waive, "waive", nil, "waive the findings of this `RULE`; may be repeated")
	cmd.Flags().BoolVar(&opts.Edited, "edited", false, "approve the copy on disk, although it differs from the lock")
	cmd.Flags().BoolVar(&opts.Sandbox, "sandbox", false, "approve a server only in a sandbox, which any grant implies")
	grantFlags(cmd, &opts.Grants)
	a.decisionFlags(cmd, &opts.Decision)
	return cmd
}

func (a *app) revokeCommand() *cobra.Command {
	var decision command.Decision
	cmd := &cobra.Command{
		Use:   "revoke WHAT --in DIR",
		Short: "Record that a digest, a source, or some releases of a package must not be used",
		Long:  "A revocation overrides every approval, and reaches each package of a server's tree.",
		Example: `  extlock catalog revoke 'npm:left-pad@>=1.3.0 <1.3.2' --in ../catalog --note 'stolen token'
  extlock catalog revoke github.com/acme/old-tools --in ../catalog`,
		Args: takes(1, 1, "one digest, source or package, in quotes if it has a range"),
		RunE: a.plain(a.work(func(ctx context.Context, options scope.Options, args []string) error {
			result, err := command.CatalogRevoke(ctx, options, args[0], decision)
			if err != nil {
				return err
			}
			return done(a, result, printRevoked)
		})),
	}
	a.decisionFlags(cmd, &decision)
	return cmd
}

func (a *app) publishCommand() *cobra.Command {
	var opts command.PublishOptions
	var cosign bool
	cmd := &cobra.Command{
		Use:   "publish --in DIR (--key FILE | --cosign [-- ARG...]) [--to oci://HOST/NAME]",
		Short: "Check a catalogue's folder, and sign all of it as one file",
		Long: `Writes extlock.catalog into the folder: commit it, upload it, or push it with
--to. With --cosign, "cosign sign-blob" signs: keyless, unless what follows "--"
names a key. With --dry-run the folder is only checked, which needs no key.`,
		Example: `  extlock catalog publish --in . --key catalog.key
  extlock catalog publish --in . --cosign --to oci://ghcr.io/acme/catalog`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cosign && opts.KeyFile != "" || !cosign && opts.KeyFile == "" && !a.dryRun {
				return errors.New("pass either --key or --cosign")
			}
			if cosign && cmd.ArgsLenAtDash() == 0 {
				return nil
			}
			return noArguments(cmd, args)
		},
		RunE: a.plain(a.work(func(ctx context.Context, options scope.Options, args []string) error {
			opts.Password, opts.CosignArgs, opts.Terminal = a.password, args, a.stderr
			result, err := command.CatalogPublish(ctx, options, opts)
			if err != nil {
				return err
			}
			return done(a, result, printPublished)
		})),
	}
	inFlag(cmd, &opts.In)
	cmd.Flags().StringVar(&opts.KeyFile, "key", "", "the private key `FILE`")
	cmd.Flags().BoolVar(&cosign, "cosign", false, "have cosign sign")
	cmd.Flags().StringVar(&opts.To, "to", "", "also push it to this oci:// `ADDRESS`")
	cmd.Flags().BoolVar(&opts.Lift, "lift", false, "go on although a revocation is gone that was published before")
	a.dryRunFlag(cmd)
	a.idleYesFlag(cmd)
	return cmd
}

func (a *app) rotateCommand() *cobra.Command {
	opts := command.RotateOptions{Password: a.password}
	cmd := &cobra.Command{
		Use:   "rotate --in DIR --key FILE --to FILE.pub",
		Short: "Hand a catalogue over from its key to a new one",
		Long: `Subscribers follow at their next sync, with no change to their settings, and
from then on refuse the old key.`,
		Example: "  extlock catalog rotate --in . --key old.key --to new.key.pub",
		Args:    noArguments,
		RunE: a.plain(a.work(func(_ context.Context, options scope.Options, _ []string) error {
			result, err := command.CatalogRotate(options, opts)
			if err != nil {
				return err
			}
			return done(a, result, printRotated)
		})),
	}
	inFlag(cmd, &opts.In)
	cmd.Flags().StringVar(&opts.KeyFile, "key", "", "the private key `FILE` that signs it now")
	cmd.Flags().StringVar(&opts.To, "to", "", "the public key `FILE` of the next")
	_, _ = cmd.MarkFlagRequired("key"), cmd.MarkFlagRequired("to") // they fail only for a flag that does not exist
	a.dryRunFlag(cmd)
	a.idleYesFlag(cmd)
	return cmd
}

func (a *app) syncCommand() *cobra.Command {
	var opts command.SyncOptions
	var ifOlder string
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Fetch and check every catalogue that you subscribe to",
		Long: `A catalogue that is older than the last one, cut short or wrongly signed is
refused, and the last good copy stays. verify, run and the hook read only that.`,
		Example: "  extlock catalog sync\n  extlock catalog sync --all --if-older 1h --quiet",
		Args:    noArguments,
		PreRunE: func(*cobra.Command, []string) (err error) {
			opts.IfOlder, err = config.ParseDuration(cmp.Or(ifOlder, "0"))
			return err
		},
		RunE: a.syncing(&opts),
	}
	cmd.Flags().BoolVar(&opts.All, "all", false, "also those of every project that you trust")
	cmd.Flags().StringVar(&ifOlder, "if-older", "", "skip one that was synced within this `TIME`, such as 1h")
	a.dryRunFlag(cmd)
	a.idleYesFlag(cmd)
	return cmd
}

func (a *app) syncing(opts *command.SyncOptions) runner {
	return a.plain(a.work(func(ctx context.Context, options scope.Options, _ []string) error {
		result, err := command.CatalogSync(ctx, options, *opts)
		if err != nil {
			return err
		}
		if a.conclude(result.Verdict); result.Verdict.Allowed() {
			return done(a, result, printSynced)
		}
		return show(a, result, printSynced)
	}))
}
