package signature

import (
	"crypto"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/extlock/extlock/internal/syntax/text"
)

const (
	bundleV01  = "application/vnd.dev.sigstore.bundle+json;version=0.1"
	bundleV02  = "application/vnd.dev.sigstore.bundle+json;version=0.2"
	bundleV03  = "application/vnd.dev.sigstore.bundle.v0.3+json"
	bundleV03a = "application/vnd.dev.sigstore.bundle+json;version=0.3"

	inToto       = "application/vnd.in-toto+json"
	statementV1  = "https://in-toto.io/Statement/v1"
	statementV01 = "https://in-toto.io/Statement/v0.1"

	slsaV1          = "https://slsa.dev/provenance/v1"
	slsaV02         = "https://slsa.dev/provenance/v0.2"
	cosignSignature = "https://sigstore.dev/cosign/sign/v1"

	// maxChain bounds the work that one bundle's certificates can cause.
	maxChain = 16
)

// A statement is an in-toto statement.
type statement struct {
	Type          string          `json:"_type"`
	Subject       []namedDigests  `json:"subject"`
	PredicateType string          `json:"predicateType"`
	Predicate     json.RawMessage `json:"predicate"`
}

type namedDigests struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// A signed is a well-formed Sigstore bundle, of which nothing is verified yet.
type signed struct {
	proto     *protobundle.Bundle
	chain     []*x509.Certificate // leaf first; none if a bare key signed
	signature []byte

	// Either a message signature's digest is signed, or a DSSE envelope.
	algorithm string
	digest    []byte
	envelope  []byte
	statement *statement
}

func parseBundle(data []byte) (*signed, error) {
	var b protobundle.Bundle
	// Early model-signing releases wrote fields that the format does not have.
	if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(text.Decode(data), &b); err != nil {
		return nil, fmt.Errorf("not a Sigstore bundle: %w", err)
	}
	return newSigned(&b)
}

func newSigned(b *protobundle.Bundle) (*signed, error) {
	switch b.GetMediaType() {
	case bundleV01, bundleV02, bundleV03, bundleV03a:
	case "":
		return nil, errors.New("not a Sigstore bundle: it has no mediaType (cosign 2 writes one with --new-bundle-format)")
	default:
		return nil, fmt.Errorf("the bundle type %q is not supported", b.GetMediaType())
	}
	s := &signed{proto: b}
	if err := s.readMaterial(b.GetVerificationMaterial()); err != nil {
		return nil, err
	}
	if err := s.readContent(); err != nil {
		return nil, err
	}
	if len(s.signature) == 0 {
		return nil, errors.New("the bundle's signature is empty")
	}
	return s, nil
}

func (s *signed) readMaterial(m *protobundle.VerificationMaterial) error {
	if m.GetPublicKey() != nil {
		return nil
	}
	certs := m.GetX509CertificateChain().GetCertificates()
	if leaf := m.GetCertificate(); leaf != nil {
		certs = []*protocommon.X509Certificate{leaf}
	}
	if len(certs) == 0 {
		return errors.New("the bundle names neither a key nor a certificate")
	}
	if len(certs) > maxChain {
		return fmt.Errorf("the bundle holds %d certificates, and the limit is %d", len(certs), maxChain)
	}
	for _, raw := range certs {
		cert, err := x509.ParseCertificate(raw.GetRawBytes())
		if err != nil {
			return fmt.Errorf("the bundle's certificate: %w", err)
		}
		s.chain = append(s.chain, cert)
	}
	return nil
}

func (s *signed) readContent() error {
	if m := s.proto.GetMessageSignature(); m != nil {
		s.signature, s.digest = m.GetSignature(), m.GetMessageDigest().GetDigest()
		s.algorithm = strings.Replace(m.GetMessageDigest().GetAlgorithm().String(), "SHA2_", "sha", 1)
		if h := hashNamed(s.algorithm); h == 0 || h.Size() != len(s.digest) {
			return errors.New("the bundle's digest is not one of SHA-256, SHA-384 or SHA-512")
		}
		return nil
	}
	e := s.proto.GetDsseEnvelope()
	switch {
	case e == nil:
		return errors.New("the bundle holds no signature")
	case len(e.GetSignatures()) != 1:
		return fmt.Errorf("the envelope holds %d signatures, not one", len(e.GetSignatures()))
	case e.GetPayloadType() != inToto:
		return fmt.Errorf("the payload type is %q, not an in-toto statement", e.GetPayloadType())
	}
	s.signature, s.envelope, s.statement = e.GetSignatures()[0].GetSig(), envelopeBytes(e.GetPayload()), new(statement)
	if err := json.Unmarshal(e.GetPayload(), s.statement); err != nil {
		return fmt.Errorf("the statement: %w", err)
	}
	if t := s.statement.Type; t != statementV1 && t != statementV01 {
		return fmt.Errorf("the statement type %q is not supported", t)
	}
	if len(s.statement.Subject) == 0 {
		return errors.New("the statement has no subject")
	}
	return nil
}

// envelopeBytes returns what a DSSE signature over a statement signs.
func envelopeBytes(payload []byte) []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(inToto), inToto, len(payload), payload)
}

// by reports whether the holder of key made the signature.
func (s *signed) by(key crypto.PublicKey) bool {
	if s.statement != nil {
		return verifyBytes(key, s.envelope, s.signature)
	}
	return verifyDigest(key, hashNamed(s.algorithm), s.digest, s.signature)
}

// asserts reports whether s is a plain signature or has one of the predicates.
func (s *signed) asserts(predicates ...string) bool {
	return s.statement == nil || slices.Contains(predicates, s.statement.PredicateType)
}

func (s *signed) subjects() []namedDigests {
	if s.statement != nil {
		return s.statement.Subject
	}
	return []namedDigests{{Digest: map[string]string{s.algorithm: hex.EncodeToString(s.digest)}}}
}

// algorithms returns the supported digest algorithms by which s names files.
func (s *signed) algorithms() []string {
	seen := map[string]bool{}
	for _, sub := range s.subjects() {
		for name := range sub.Digest {
			if hashNamed(name) != 0 {
				seen[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// A subject is the thing that a signature has to be about.
type subject struct {
	digests map[string]string
	name    string                        // empty where the format signs no name
	same    func(signed, got string) bool // compares names
}

// covers returns the zero result if one of s's subjects has both the digest and
// the name that are wanted.
func (s *signed) covers(want subject) result {
	var otherBytes, otherName result
	for _, sub := range s.subjects() {
		switch compared, fault := compareDigests(sub.Digest, want.digests); {
		case !compared:
		case fault.Status != "":
			otherBytes = fault
		case want.same != nil && !want.same(sub.Name, want.name):
			otherName = signedFor(sub.Name, want.name)
		default:
			return result{}
		}
	}
	switch used := s.algorithms(); {
	case otherName.Status != "":
		return otherName
	case otherBytes.Status != "":
		return otherBytes
	case len(used) == 0:
		return malformed(errors.New("the statement has no SHA-256, SHA-384 or SHA-512 digest"))
	default:
		return unchecked("the signature names the file by %s, and that digest of it is not known", strings.Join(used, " or "))
	}
}

// compareDigests compares by every strong algorithm that both sides have.
func compareDigests(signed, got map[string]string) (compared bool, fault result) {
	for _, name := range []string{"sha256", "sha384", "sha512"} {
		if _, ok := signed[name]; !ok || got[name] == "" {
			continue
		}
		if !strings.EqualFold(signed[name], got[name]) {
			return true,
				invalid("the file differs from what was signed (signed %s:%.16s, found %[1]s:%.16[3]s)", name, signed[name], got[name])
		}
		compared = true
	}
	return compared, result{}
}

func signedFor(signed, want string) result {
	return invalid("signed for another name: %q, not %q", signed, want)
}
