package signature

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
)

type parsedRoot struct {
	data []byte
	root *root.TrustedRoot
}

// lastRoot spares a run that checks many packages from parsing one root for each.
var lastRoot atomic.Pointer[parsedRoot]

func loadRoot(source func() ([]byte, error)) (*root.TrustedRoot, error) {
	if source == nil {
		return nil, errors.New("Sigstore's trusted root is not available") //nolint:staticcheck // a proper name
	}
	data, err := source()
	if err != nil {
		return nil, err
	}
	if last := lastRoot.Load(); last != nil && bytes.Equal(last.data, data) {
		return last.root, nil
	}
	trusted, err := root.NewTrustedRootFromJSON(text.Decode(data))
	if err != nil {
		return nil, fmt.Errorf("the trusted root is not a valid trusted_root.json: %w", err)
	}
	lastRoot.Store(&parsedRoot{bytes.Clone(data), trusted})
	return trusted, nil
}

// isKeyless reports whether Fulcio's mark, an OIDC issuer, is on a certificate.
func isKeyless(leaf *x509.Certificate) bool {
	return slices.ContainsFunc(leaf.Extensions, func(e pkix.Extension) bool {
		//nolint:staticcheck // Old certificates have only the deprecated extension.
		return e.Id.Equal(certificate.OIDIssuerV2) || e.Id.Equal(certificate.OIDIssuer)
	})
}

// keyless checks a short-lived certificate, its log entry and its time. Early
// npm provenance carries a whole chain, of which only the leaf is used.
func (c *checker) keyless(s *signed) result {
	b, err := bundle.NewBundle(s.proto)
	if err != nil {
		return malformed(err)
	}
	trusted, err := c.sigstore()
	if err != nil {
		return unchecked("%v", err)
	}
	if !claimsAny(s.chain[:1], authorities(trusted)) {
		return untrusted("its certificate is from %q, an authority that is not in the trusted root", s.chain[0].Issuer)
	}
	// A private instance, such as GitHub's, may run neither kind of log. Which
	// proofs are due is up to the trusted root, never to the bundle.
	opts := []verify.VerifierOption{verify.WithObserverTimestamps(1)}
	if len(trusted.RekorLogs()) > 0 {
		opts = append(opts, verify.WithTransparencyLog(1))
	}
	if len(trusted.CTLogs()) > 0 {
		opts = append(opts, verify.WithSignedCertificateTimestamps(1))
	}
	out, err := verifyProofs(b, s, trusted, verify.WithoutIdentitiesUnsafe(), opts...)
	if err != nil {
		return invalid("the certificate, log entry or timestamp is wrong: %v", err)
	}
	return verified(signerOf(out.Signature.Certificate))
}

// verifyProofs has sigstore-go check a bundle against itself. What it is about
// is compared by [signed.covers], and who signed it by policy.
func verifyProofs(
	b *bundle.Bundle, s *signed, material root.TrustedMaterial, who verify.PolicyOption, opts ...verify.VerifierOption,
) (*verify.VerificationResult, error) {
	v, err := verify.NewVerifier(material, append(opts, verify.WithoutStatementPredicate())...)
	if err != nil {
		return nil, err
	}
	what := verify.WithoutArtifactUnsafe()
	if s.statement == nil {
		what = verify.WithArtifactDigest(s.algorithm, s.digest)
	}
	out, err := v.Verify(b, verify.NewPolicy(what, who))
	if err != nil {
		// The library's text may go on with a dump of bytes, or a nil cause.
		cause, _, _ := strings.Cut(err.Error(), "\n")
		cause = strings.Replace(cause, "calculated root:", "the proof does not lead to the log's root", 1)
		return nil, errors.New(strings.TrimSuffix(cause, "; error: %!w(<nil>)"))
	}
	return out, nil
}

func authorities(trusted *root.TrustedRoot) []*x509.Certificate {
	var certs []*x509.Certificate
	for _, ca := range trusted.FulcioCertificateAuthorities() {
		if ca, ok := ca.(*root.FulcioCertificateAuthority); ok {
			certs = append(append(certs, ca.Root), ca.Intermediates...)
		}
	}
	return certs
}

// signerOf names a certificate's holder. With a reusable workflow the subject
// is in another repository than the code, so the extensions come first.
func signerOf(cert *certificate.Summary) extlock.Signer {
	s := extlock.Signer{
		Issuer:     cert.Issuer,
		Identity:   cert.SubjectAlternativeName,
		Repository: cert.SourceRepositoryURI,
		Workflow:   withoutRef(cert.BuildConfigURI),
	}
	repo, _, isWorkflow := strings.Cut(s.Identity, "/.github/workflows/")
	if s.Repository != "" || !isWorkflow || !strings.HasPrefix(repo, "https://") {
		return s
	}
	// Certificates from before 2023 name the source only in an older extension,
	// without its host, or not at all.
	host, _, _ := strings.Cut(strings.TrimPrefix(repo, "https://"), "/")
	s.Repository = repo
	if cert.GithubWorkflowRepository != "" {
		s.Repository = "https://" + host + "/" + cert.GithubWorkflowRepository
	}
	if s.Repository == repo {
		s.Workflow = cmp.Or(s.Workflow, withoutRef(s.Identity))
	}
	return s
}

// withoutRef drops "@refs/tags/pkg@1.0" or "@commit". Both a ref and a file's
// name may hold an @, and "ci.yml@x.yml" must not pass for "ci.yml".
func withoutRef(uri string) string {
	if before, _, ok := strings.Cut(uri, "@refs/"); ok {
		return before
	}
	if at := strings.LastIndexByte(uri, '@'); at >= 0 {
		return uri[:at]
	}
	return uri
}
