package main_test

import (
	"slices"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

// BenchmarkCheckBundle verifies one bundle. The target is to be no slower than cosign.
func BenchmarkCheckBundle(b *testing.B) {
	a, cosign := releaseAccount(b), testenv.Program(b, "cosign")
	a.write(testserver.Files{"tool.tgz": "any file"})
	signer := testserver.NewCosign(b)
	signer.SignFile(a.project + "/tool.tgz")
	root := []string{"--trusted-root", testenv.Shared(b, "vectors", "sigstore", "trusted_root.json")}
	for _, c := range []struct {
		name           string
		shared, cosign []string
	}{
		{"key", []string{"tool.tgz", "--bundle", "tool.tgz.sigstore.json", "--key", signer.PublicKey},
			[]string{"verify-blob", "--insecure-ignore-tlog"}},
		{"keyless", []string{"sha256:49a3aa6075e0f49f82843e74b5baa614ad2a588e6675612bf108a0a008c5ac25",
			"--bundle", testenv.Shared(b, "vectors", "github", "reusable-workflow.sigstore.json"),
			"--certificate-oidc-issuer", "https://token.actions.githubusercontent.com", "--certificate-identity",
			"https://github.com/github/artifact-attestations-workflows/.github/workflows/attest.yml@" +
				"09b495c3f12c7881b3cc17209a327792065c1a1d"}, []string{"verify-blob"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var ours, theirs cost
			for b.Loop() {
				ours.add(b, a.command(a.program, slices.Concat([]string{"check"}, c.shared, root)...), 0)
				theirs.add(b, a.command(cosign, slices.Concat(c.cosign, c.shared, root)...), 0)
			}
			ours.beside(b, theirs, "cosign")
		})
	}
}
