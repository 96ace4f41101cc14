package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/confine/sandbox"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) sandboxCommand() *cobra.Command {
	var opts command.SandboxOptions
	var appArmor bool
	cmd := &cobra.Command{
		Use:   "sandbox [NAME]",
		Short: "Confine a pinned MCP server to the files and hosts that you grant",
		Long: `From its next start the server sees the system, its own code and a private home
folder, and beyond that only what is granted. Grants go in extlock.toml and the
lock. With no flag, it proposes some, or takes your edit of extlock.toml. With
no name, it lists each server's grants, and what this machine can enforce.`,
		Example: `  extlock sandbox files
  extlock sandbox notes --write ~/notes --net api.example.com
  extlock sandbox notes --learn`,
		Args: takes(0, 1, "at most one server's name"),
	}
	change := a.reporting(func(ctx context.Context, options scope.Options, args []string) (*report.Report, error) {
		return command.Sandbox(ctx, options, args[0], opts)
	})
	list := a.plain(a.work(func(ctx context.Context, options scope.Options, _ []string) error {
		sandboxes, err := command.ListSandboxes(ctx, options)
		if err != nil {
			return err
		}
		return show(a, sandboxes, command.WriteSandboxes)
	}))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		granting := len(opts.Add.Lines()) > 0
		switch changing := granting || opts.Learn || opts.Off; {
		case appArmor && (changing || len(args) > 0):
			return errors.New("--apparmor takes no name and no other flag")
		case appArmor:
			return a.printAppArmorProfile()
		case opts.Off && (granting || opts.Learn):
			return errors.New("--off takes every grant away, so it goes with no other flag")
		case len(args) > 0:
			return change(cmd, args)
		case changing:
			return errors.New("sandbox needs a server's name with that flag")
		}
		return list(cmd, args)
	}
	f := cmd.Flags()
	grantFlags(cmd, &opts.Add)
	f.BoolVar(&opts.Learn, "learn", false, "record what it uses, to propose that next time")
	f.BoolVar(&opts.Off, "off", false, "take its sandbox away")
	f.BoolVar(&appArmor, "apparmor", false, "print the AppArmor profile that Ubuntu needs for the full sandbox")
	a.dryRunFlag(cmd)
	a.yesFlag(cmd)
	return cmd
}

func (a *app) printAppArmorProfile() error {
	program, err := os.Executable()
	if err != nil {
		return failure{err}
	}
	profile, err := sandbox.AppArmorProfile(program)
	if err != nil {
		return failure{err}
	}
	_, err = fmt.Fprint(a.stdout, profile)
	return err
}

func grantFlags(cmd *cobra.Command, grants *extlock.Grants) {
	f := cmd.Flags()
	f.StringArrayVar(&grants.Read, "read", nil, "let it read `PATH`; may be repeated")
	f.StringArrayVar(&grants.Write, "write", nil, "let it read and write `PATH`; may be repeated")
	f.StringSliceVar(&grants.Net, "net", nil, "let it reach `HOST[:PORT]`, *.HOST, or * for any public one; ports 80 and 443 by default")
	f.IntSliceVar(&grants.Listen, "listen", nil, "let this machine call it on `PORT`, as a sign-in does")
}
