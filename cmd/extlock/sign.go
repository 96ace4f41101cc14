package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/extlock/extlock/internal/app/command"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

func (a *app) signCommand() *cobra.Command {
	var key string
	var lock bool
	cmd := &cobra.Command{
		Use:   "sign (DIR | --lock) --key FILE",
		Short: "Sign a skill's folder or the lock",
		Long: `A folder gets skill.oms.sig, and the lock a Sigstore bundle beside it. The key is
cosign's or a PEM key. Its password comes from COSIGN_PASSWORD, or the terminal.`,
		Example: `  extlock sign ./skills/release --key cosign.key
  extlock sign --lock --key cosign.key`,
		Args: takes(0, 1, "one folder, or --lock"),
		RunE: a.plain(a.work(func(ctx context.Context, options scope.Options, args []string) error {
			if lock == (len(args) == 1) || !lock && args[0] == "" {
				return scope.Usagef("name a folder, or pass --lock")
			}
			type result struct {
				Schema int    `json:"schema"`
				File   string `json:"file"`
				Key    string `json:"key"`
			}
			file, id, err := command.Sign(ctx, options,
				command.SignOptions{Dir: strings.Join(args, ""), KeyFile: key, Password: a.password})
			if err != nil {
				return err
			}
			return done(a, result{1, file, id}, func(out io.Writer, r result) error {
				_, err := fmt.Fprintf(out, "wrote %s, signed by key %s\n", report.Visible(r.File), r.Key)
				return err
			})
		})),
	}
	cmd.Flags().StringVar(&key, "key", "", "the private key `FILE`")
	cmd.Flags().BoolVar(&lock, "lock", false, "sign the lock")
	a.idleYesFlag(cmd)
	_ = cmd.MarkFlagRequired("key") // fails only for a flag that does not exist
	return cmd
}

func (a *app) password() ([]byte, error) {
	stdin, isFile := a.stdin.(*os.File)
	switch password, set := a.env.Lookup("COSIGN_PASSWORD"); {
	case set:
		return []byte(password), nil
	case !isFile || !a.ui.interactive():
		return nil, errors.New("the key is encrypted, and there is no terminal to ask on; set COSIGN_PASSWORD")
	}
	fmt.Fprint(a.stderr, "Password for the key: ")
	defer fmt.Fprintln(a.stderr)
	return term.ReadPassword(int(stdin.Fd()))
}
