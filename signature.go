package extlock

import (
	"cmp"
	"time"
)

// SignatureStatus is the outcome of checking an extension's signatures.
type SignatureStatus string

// The signature statuses.
const (
	Verified  SignatureStatus = "verified"
	Untrusted SignatureStatus = "untrusted" // present, but under a key or root that nobody configured
	Invalid   SignatureStatus = "invalid"
	Unsigned  SignatureStatus = "unsigned"
)

// A Signer is who made a verified signature. Every field comes from a
// certificate or a key, never from a claim beside it.
type Signer struct {
	Issuer     string `json:"issuer,omitempty"`     // the OIDC issuer of a keyless certificate
	Identity   string `json:"identity,omitempty"`   // the certificate's subject
	Repository string `json:"repository,omitempty"` // whose code was built
	Workflow   string `json:"workflow,omitempty"`   // which workflow built it, without its ref
	Key        string `json:"key,omitempty"`        // "sha256:" and the digest of a public key's DER
	Root       string `json:"root,omitempty"`       // "sha256:" and the digest of a root certificate's DER
}

// IsZero reports whether s names nobody.
func (s Signer) IsZero() bool { return s == Signer{} }

// String returns the signer's name, which stays the same from one release to
// the next although a workflow's subject names the release's tag.
func (s Signer) String() string {
	return cmp.Or(s.Workflow, s.Repository, s.Identity, s.Key, s.Root)
}

// A Signature is what was learned from all of an extension's attestations.
type Signature struct {
	Status SignatureStatus `json:"status"`
	// Signers are the authors whose signatures verified.
	Signers []Signer `json:"signers,omitempty"`
	// Registry is set when the registry's own signature verified. That says
	// who served the bytes, and nothing of who wrote them.
	Registry bool `json:"registry,omitempty"`
	// Reason explains a status other than verified or unsigned.
	Reason string `json:"reason,omitempty"`
	// Differs lists the files that are not as they were signed.
	Differs []Change `json:"differs,omitempty"`
	// Uncovered lists the files that a verified signature leaves out.
	Uncovered []string `json:"uncovered,omitempty"`
	// Unchecked is set when a signature could not be checked at all, for
	// want of Sigstore's trusted root.
	Unchecked bool `json:"unchecked,omitempty"`
}

// AttestationFormat says how to read an [Attestation].
type AttestationFormat string

// The formats, each with what [Attestation.Data] holds.
const (
	// DetachedBundle is a Sigstore bundle that lay beside a file.
	DetachedBundle AttestationFormat = "sigstore-bundle"
	// GitHubAttestation is one Sigstore bundle from GitHub's attestation API.
	GitHubAttestation AttestationFormat = "github"
	// NPMSignatures is a version's dist.signatures array.
	NPMSignatures AttestationFormat = "npm-signatures"
	// NPMAttestations is the reply of npm's attestations endpoint.
	NPMAttestations AttestationFormat = "npm-attestations"
	// PyPIProvenance is a PEP 740 provenance object.
	PyPIProvenance AttestationFormat = "pypi-provenance"
	// CosignBundle is the Sigstore bundle in an OCI referrer.
	CosignBundle AttestationFormat = "cosign-bundle"
	// CosignLegacy is one simple-signing layer of an OCI ".sig" tag.
	CosignLegacy AttestationFormat = "cosign-legacy"
)

// An Attestation is signature material as a source served it, unverified,
// together with the thing that it has to be about.
type Attestation struct {
	Format AttestationFormat
	Data   []byte
	// Subject is the name that must be signed, where the format signs one:
	// "name@version" for npm, the file name for PyPI, the repository for OCI.
	Subject string
	// Digests are those of the bytes actually fetched, in hex, by algorithm
	// ("sha256", "sha512").
	Digests map[string]string
	// Annotations are those of a [CosignLegacy] layer.
	Annotations map[string]string
	// Keys is the reply of an npm registry's keys endpoint.
	Keys []byte
	// Published is the registry's time for the release, by which its keys expire.
	Published time.Time
}
