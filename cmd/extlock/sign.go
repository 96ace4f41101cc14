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
	var opts command.SignOptions
	var newKey string
	cmd := &cobra.Command{
		Use:   "sign [DIR... | --lock] (--key FILE | --new-key FILE)",
		Short: "Sign skills' folders or the lock, or make a key",
		Long: `A folder gets skill.oms.sig, and the lock a Sigstore bundle beside it. The key is
extlock's own, cosign's, OpenSSH's or a PEM key. Its password comes from
COSIGN_PASSWORD, or the terminal. A new key that gets none is not encrypted.`,
		Example: `  extlock sign --new-key ~/keys/acme
  extlock sign skills/* --key ~/keys/acme
  extlock sign --lock --key cosign.key`,
		RunE: a.plain(a.work(func(ctx context.Context, options scope.Options, dirs []string) error {
			if opts.Lock && len(dirs) > 0 || !opts.Lock && len(dirs) == 0 && newKey == "" {
				return scope.Usagef("name a folder, or pass --lock")
			}
			opts.Dirs, opts.Password = dirs, a.password
			switch {
			case newKey != "":
				opts.KeyFile, opts.NewKey, opts.Password = newKey, true, a.newPassword
			case opts.KeyFile == "":
				return scope.Usagef("name your private key with --key, or make one: extlock sign --new-key FILE")
			}
			signed, err := command.Sign(ctx, options, opts)
			if err != nil {
				return err
			}
			return done(a, signed, func(out io.Writer, r command.Signed) error {
				_, err := io.WriteString(out, signedText(r, shortener(options)))
				return err
			})
		})),
	}
	cmd.Flags().StringVar(&opts.KeyFile, "key", "", "the private key `FILE`")
	cmd.Flags().StringVar(&newKey, "new-key", "", "make a private key in `FILE`, and its public key in FILE.pub")
	cmd.Flags().BoolVar(&opts.Lock, "lock", false, "sign the lock")
	cmd.MarkFlagsMutuallyExclusive("key", "new-key")
	a.idleYesFlag(cmd)
	return cmd
}

func signedText(r command.Signed, short func(string) string) string {
	var b strings.Builder
	if key := r.NewKey; key != nil {
		care := "has no password, so keep it secret"
		if key.Encrypted {
			care = "is encrypted with your password"
		}
		fmt.Fprintf(&b, "wrote the private key %s, which %s\n", report.Visible(short(key.Private)), care)
		fmt.Fprintf(&b, "wrote the public key %s, which your users need\n", report.Visible(short(key.Public)))
	}
	for _, file := range r.Files {
		fmt.Fprintf(&b, "wrote %s\n", report.Visible(short(file)))
	}
	if len(r.Files) > 0 {
		fmt.Fprintf(&b, "signed by key %s\n", r.Key)
	}
	return b.String()
}

const passwordVariable = "COSIGN_PASSWORD"

func (a *app) password() ([]byte, error) {
	switch password, set := a.env.Lookup(passwordVariable); {
	case set:
		return []byte(password), nil
	case !a.ui.interactive():
		return nil, errors.New("the key is encrypted, and there is no terminal to ask on; set " + passwordVariable)
	}
	return a.askPassword("Password for the key: ", "")
}

// newPassword returns none where there is nobody to ask.
func (a *app) newPassword() ([]byte, error) {
	if password, set := a.env.Lookup(passwordVariable); set || !a.ui.interactive() {
		return []byte(password), nil
	}
	return a.askPassword("Password for the new key, or just Enter: ", "The same again: ")
}

// askPassword reads a line from the terminal without showing it. With a second prompt, it has that line repeated.
func (a *app) askPassword(prompt, repeat string) ([]byte, error) {
	// In raw mode Ctrl-C only ends the line, so the terminal is always put back as it was.
	fd := int(a.stdin.(*os.File).Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	defer term.Restore(fd, before) //nolint:errcheck // there is nothing else to try
	screen := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{a.stdin, a.stderr}, "")
	password, err := screen.ReadPassword(prompt)
	again := password
	if err == nil && password != "" && repeat != "" {
		again, err = screen.ReadPassword(repeat)
	}
	switch {
	case err != nil:
		fmt.Fprint(a.stderr, "\r\n")
		return nil, errDeclined
	case again != password:
		return nil, errors.New("the two passwords differ")
	}
	return []byte(password), nil
}
