// Package signature checks who signed an extension, and that they signed these
// bytes under this name. It also signs files and skill folders with a key.
//
// It works on the bytes that it is given: it opens no file by name and no
// connection. It reports facts. Whether a signer is an acceptable one is for
// policy to say, so a sound keyless signature by anyone at all is
// [extlock.Verified], with that someone among the signers.
//
// The statuses of several signatures combine in this order:
//
//   - [extlock.Invalid] if any of them is wrong;
//   - [extlock.Verified] if an author's verified;
//   - [extlock.Untrusted] if one is under a key or root that is not configured,
//     or could not be checked;
//   - [extlock.Unsigned] otherwise. A registry's own signature names no author,
//     and only sets [extlock.Signature.Registry].
package signature

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"

	"github.com/extlock/extlock"
)

// Trust is what signatures are checked against.
type Trust struct {
	// TrustedRoot returns Sigstore's trusted_root.json. It is called only when
	// a signature needs it. If it is nil or fails, that signature is unchecked.
	TrustedRoot func() ([]byte, error)
	// Keys are PEM public keys. When there are any, a signature by another key
	// is invalid.
	Keys [][]byte
	// Roots are PEM certificates of the authorities that issue long-lived
	// signing certificates.
	Roots [][]byte
	// Now is when such a certificate must be valid. Zero means the present.
	Now time.Time
}

// A checker is one call's view of a [Trust].
type checker struct {
	Trust
	sigstore func() (*root.TrustedRoot, error)
}

func newChecker(trust Trust) *checker {
	return &checker{trust, sync.OnceValues(func() (*root.TrustedRoot, error) { return loadRoot(trust.TrustedRoot) })}
}

// Check checks every attestation, and the [OMSFile] of files if there is one.
// files may be nil. Check is safe for concurrent use.
func Check(trust Trust, attestations []extlock.Attestation, files fs.FS) extlock.Signature {
	c := newChecker(trust)
	var all []result
	for _, a := range attestations {
		all = append(all, c.attestation(a))
	}
	if files != nil {
		all = append(all, c.tree(files))
	}
	return combine(all...)
}

func (c *checker) attestation(a extlock.Attestation) result {
	switch a.Format {
	case extlock.DetachedBundle:
		return about("signature", c.detached(a))
	case extlock.GitHubAttestation:
		return about("GitHub attestation", c.listed(a))
	case extlock.CosignBundle:
		return about("cosign signature", c.listed(a))
	case extlock.CosignLegacy:
		return about("cosign signature", c.legacy(a))
	case extlock.NPMSignatures:
		return about("npm registry signature", npmSignatures(a))
	case extlock.NPMAttestations:
		return about("npm attestation", c.npmAttestations(a))
	case extlock.PyPIProvenance:
		return about("PyPI attestation", c.pypi(a))
	}
	return unchecked("the signature format %q is not known", a.Format)
}

// CheckFile checks a file against a Sigstore bundle that holds a message
// signature, or an in-toto statement of any predicate type about the file.
func CheckFile(trust Trust, bundle []byte, artifact io.Reader) extlock.Signature {
	s, err := parseBundle(bundle)
	if err != nil {
		return malformed(err)
	}
	digests, err := digestAll(artifact, s.algorithms())
	if err != nil {
		return unchecked("the file cannot be read: %v", err)
	}
	return newChecker(trust).bundle(s, subject{digests: digests})
}

// CheckDigest is [CheckFile] for a file that is known by its SHA-256, in hex.
func CheckDigest(trust Trust, bundle []byte, sha256hex string) extlock.Signature {
	if raw, err := hex.DecodeString(sha256hex); err != nil || len(raw) != sha256.Size {
		return invalid("%q is not a SHA-256 digest of 64 hex digits", sha256hex)
	}
	s, err := parseBundle(bundle)
	if err != nil {
		return malformed(err)
	}
	return newChecker(trust).bundle(s, subject{digests: map[string]string{"sha256": strings.ToLower(sha256hex)}})
}

// bundle checks both who signed s and what they signed.
func (c *checker) bundle(s *signed, want subject) result {
	return both(c.signer(s), s.covers(want))
}

func (c *checker) detached(a extlock.Attestation) result {
	s, err := parseBundle(a.Data)
	if err != nil {
		return malformed(err)
	}
	return vouching(s, c.bundle(s, subject{digests: a.Digests}), cosignSignature, slsaV1, slsaV02)
}

// listed checks one of the bundles that a service lists for a digest. Such a
// list also holds what others say of the artifact, such as an SBOM or a scan,
// under their own keys. That is not a signature, good or bad.
func (c *checker) listed(a extlock.Attestation) result {
	s, err := parseBundle(a.Data)
	if err != nil {
		return malformed(err)
	}
	if !s.asserts(cosignSignature, slsaV1, slsaV02) {
		return result{}
	}
	return c.bundle(s, subject{digests: a.Digests})
}

// vouching withholds trust from a sound statement whose predicate type does not
// claim the artifact as the signer's.
func vouching(s *signed, r result, predicates ...string) result {
	if r.Status == extlock.Verified && !s.asserts(predicates...) {
		return untrusted("its predicate type %q does not say who made the file", s.statement.PredicateType)
	}
	return r
}
