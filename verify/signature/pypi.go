package signature

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protodsse "github.com/sigstore/protobuf-specs/gen/pb-go/dsse"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/pkgname"
)

const pypiPublish = "https://docs.pypi.org/attestations/publish/v1"

// A pypiAttestation is a Sigstore bundle as PEP 740 spells it.
type pypiAttestation struct {
	Version  int
	Envelope struct{ Statement, Signature []byte }
	Material struct {
		Certificate []byte
		Entries     []json.RawMessage `json:"transparency_entries"`
	} `json:"verification_material"`
}

// pypi checks a provenance object. Its "publisher" is not signed, and not read.
func (c *checker) pypi(a extlock.Attestation) result {
	var provenance struct {
		Version int
		Bundles []struct{ Attestations []pypiAttestation } `json:"attestation_bundles"`
	}
	if err := json.Unmarshal(a.Data, &provenance); err != nil {
		return malformed(err)
	}
	if provenance.Version > 1 {
		return unchecked("provenance version %d is not supported", provenance.Version)
	}
	var attestations []pypiAttestation
	for _, b := range provenance.Bundles {
		attestations = append(attestations, b.Attestations...)
	}
	if len(attestations) == 0 {
		return malformed(errors.New("the provenance holds no attestation"))
	}
	if len(attestations) > maxSignatures {
		return tooMany(len(attestations))
	}
	want := subject{digests: a.Digests, name: a.Subject, same: sameDistribution}
	var all []result
	for _, attestation := range attestations {
		s, err := attestation.signed()
		if err != nil {
			return malformed(err)
		}
		all = append(all, vouching(s, c.bundle(s, want), pypiPublish, slsaV1))
	}
	return combine(all...)
}

func (a pypiAttestation) signed() (*signed, error) {
	if a.Version != 1 {
		return nil, fmt.Errorf("attestation version %d is not supported", a.Version)
	}
	material := &protobundle.VerificationMaterial{Content: &protobundle.VerificationMaterial_Certificate{
		Certificate: &protocommon.X509Certificate{RawBytes: a.Material.Certificate},
	}}
	for _, raw := range a.Material.Entries {
		entry := new(protorekor.TransparencyLogEntry)
		if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(raw, entry); err != nil {
			return nil, fmt.Errorf("the log entry: %w", err)
		}
		material.TlogEntries = append(material.TlogEntries, entry)
	}
	return newSigned(envelopeBundle(material, a.Envelope.Statement, a.Envelope.Signature))
}

func envelopeBundle(material *protobundle.VerificationMaterial, payload, sig []byte) *protobundle.Bundle {
	return &protobundle.Bundle{MediaType: bundleV03, VerificationMaterial: material, Content: &protobundle.Bundle_DsseEnvelope{
		DsseEnvelope: &protodsse.Envelope{PayloadType: inToto, Payload: payload, Signatures: []*protodsse.Signature{{Sig: sig}}},
	}}
}

// sameDistribution compares file names, in which build tools spell one project
// with either case and any of "-", "_" and ".".
func sameDistribution(signed, want string) bool {
	split := func(file string) (project, rest string) {
		at := strings.IndexByte(file, '-')
		if !strings.HasSuffix(file, ".whl") {
			at = strings.LastIndexByte(file, '-')
		}
		at = max(at, 0)
		return pkgname.Python(file[:at]), file[at:]
	}
	p, prest := split(signed)
	q, qrest := split(want)
	return p == q && prest == qrest
}
