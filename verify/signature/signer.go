package signature

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"time"

	"github.com/extlock/extlock"
)

const damaged = "the signature does not match the content that it carries, so one of them was altered"

// signer finds out who made s. It does not look at what s is about.
func (c *checker) signer(s *signed) result {
	if len(s.chain) == 0 {
		return c.byKey(s.by, s.proto.GetVerificationMaterial().GetPublicKey().GetHint())
	}
	// This much needs no trust, so a forgery is invalid even offline.
	if !s.by(s.chain[0].PublicKey) {
		return invalid(damaged)
	}
	if isKeyless(s.chain[0]) {
		return c.keyless(s)
	}
	return c.byCertificate(s.chain)
}

// byKey tries every configured key. The hint is not signed, so it only chooses
// the wording of a failure.
func (c *checker) byKey(made func(crypto.PublicKey) bool, hint string) result {
	if len(c.Keys) == 0 {
		return untrusted("signed with a key, and no key is configured for this source; add and check take one with --key")
	}
	fault := invalid("signed by another key than the configured one")
	for _, data := range c.Keys {
		key, err := parsePublicKey(data)
		switch {
		case err != nil:
			fault = unchecked("a configured key: %v", err)
		case made(key.key):
			return verified(extlock.Signer{Key: key.id()})
		case hint == key.cosignHint() || hint == key.omsHint():
			fault = invalid(damaged)
		}
	}
	return fault
}

func (k publicKey) cosignHint() string {
	return base64.StdEncoding.EncodeToString(sum(crypto.SHA256, k.der))
}

func (k publicKey) omsHint() string { return hex.EncodeToString(sum(crypto.SHA256, k.pem())) }

// byCertificate checks a long-lived certificate. Nothing proves when it signed,
// so it has to be valid now.
func (c *checker) byCertificate(chain []*x509.Certificate) result {
	leaf := chain[0]
	opts := x509.VerifyOptions{
		Roots:         x509.NewCertPool(), // never nil, which would mean the system's roots
		Intermediates: x509.NewCertPool(),
		CurrentTime:   c.Now,
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
	}
	var roots []*x509.Certificate
	for _, data := range c.Roots {
		certs, err := parseCertificates(data)
		if err != nil {
			return unchecked("a configured root: %v", err)
		}
		roots = append(roots, certs...)
	}
	if !claimsAny(chain, roots) {
		top := chain[len(chain)-1]
		return untrusted("signed by %q under %q, which is not a configured root", leaf.Subject, top.Issuer)
	}
	for _, cert := range roots {
		opts.Roots.AddCert(cert)
	}
	for _, cert := range chain[1:] {
		opts.Intermediates.AddCert(cert)
	}
	paths, err := leaf.Verify(opts)
	if bad, ok := errors.AsType[x509.CertificateInvalidError](err); ok && bad.Reason == x509.Expired {
		return invalid("the certificate %q has expired or is not yet valid: it holds from %s to %s", bad.Cert.Subject,
			bad.Cert.NotBefore.Format(time.DateOnly), bad.Cert.NotAfter.Format(time.DateOnly))
	}
	if err != nil {
		return invalid("the certificate %q does not verify under the configured root: %v", leaf.Subject, err)
	}
	if leaf.KeyUsage != 0 && leaf.KeyUsage&x509.KeyUsageDigitalSignature == 0 {
		return invalid("the certificate %q is not for signing", leaf.Subject)
	}
	if _, err := newPublicKey(leaf.PublicKey); err != nil {
		return invalid("the certificate %q: %v", leaf.Subject, err)
	}
	var signers []extlock.Signer
	for _, path := range paths {
		signers = append(signers, extlock.Signer{Identity: leaf.Subject.String(), Root: idOf(path[len(path)-1].Raw)})
	}
	return verified(signers...)
}

// claimsAny reports whether a certificate of chain is one of the authorities or
// names one as its issuer. A chain that does and then fails is wrong; one that
// does not is only a stranger's.
func claimsAny(chain, authorities []*x509.Certificate) bool {
	for _, cert := range chain {
		for _, ca := range authorities {
			if cert.Equal(ca) {
				return true
			}
			if !bytes.Equal(cert.RawIssuer, ca.RawSubject) {
				continue
			}
			// Names repeat: Sigstore's staging instance has the same ones.
			if len(ca.SubjectKeyId) > 0 && bytes.Equal(cert.AuthorityKeyId, ca.SubjectKeyId) || cert.CheckSignatureFrom(ca) == nil {
				return true
			}
		}
	}
	return false
}
