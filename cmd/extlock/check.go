package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/project"
)

func (a *app) checkCommand() *cobra.Command {
	var want evidence.Want
	var by project.Signer
	cmd := &cobra.Command{
		Use:   "check REF [-- ARG...]",
		Short: "Run the whole gate on a reference or path, and install nothing",
		Long: `Resolves and fetches REF, checks its signature, scans it, applies the policy and
compares it with its lock entry, if it has one. With --bundle, REF is any file,
or a sha256: digest, and only its signature is checked.`,
		Example: `  extlock check anthropics/skills --skill pdf
  extlock check ./downloads/notes.zip && unzip ./downloads/notes.zip
  extlock check release.tgz --bundle release.tgz.sigstore.json --key cosign.pub`,
		RunE: a.inProject(func(ctx context.Context, p *project.Project, _ []string) (*project.Report, error) {
			results, err := p.Check(ctx, project.Request{
				Reference: want.Reference, Skills: want.Skills, Name: want.Name, Kind: want.Kind,
				Args: want.Args, Env: want.Env, Signer: by, SecondOpinion: a.secondOpinion,
			})
			return results.Report(), err
		}),
	}
	wantFlags(cmd, &want)
	a.secondOpinionFlag(cmd)
	f := cmd.Flags()
	f.StringVar(&by.Bundle, "bundle", "", "check the file against this Sigstore bundle `FILE`")
	f.StringVar(&by.Key, "key", "", "require a signature by the public key in `FILE`")
	f.StringVar(&by.Identity, "certificate-identity", "", "require a keyless signature by exactly this `IDENTITY`")
	f.StringVar(&by.Issuer, "certificate-oidc-issuer", "", "the `URL` of that identity's issuer")
	f.StringVar(&by.Root, "root", "", "require a certificate under the authority in `FILE`")
	f.StringVar(&by.TrustedRoot, "trusted-root", "", "Sigstore's trusted root, from `FILE`")
	cmd.MarkFlagsRequiredTogether("certificate-identity", "certificate-oidc-issuer")
	cmd.MarkFlagsMutuallyExclusive("bundle", "second-opinion")
	return cmd
}
