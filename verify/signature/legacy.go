package signature

import (
	"crypto"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"

	"github.com/extlock/extlock"
)

// The annotations of a layer under a ".sig" tag.
const (
	legacySignature   = "dev.cosignproject.cosign/signature"
	legacyCertificate = "dev.sigstore.cosign/certificate"
	legacyChain       = "dev.sigstore.cosign/chain"
	legacyLogEntry    = "dev.sigstore.cosign/bundle"
	legacyTimestamp   = "dev.sigstore.cosign/rfc3161timestamp"
)

// legacy checks a simple-signing layer: the layer is what is signed, and it
// names the manifest. It names a repository too, which cosign gives no meaning, so that an image can be copied.
func (c *checker) legacy(a extlock.Attestation) result {
	sig, err := base64.StdEncoding.DecodeString(a.Annotations[legacySignature])
	if err != nil || len(sig) == 0 {
		return malformed(errors.New("the layer has no signature in base64"))
	}
	if a.Annotations[legacyCertificate] == "" {
		made := func(key crypto.PublicKey) bool { return verifyBytes(key, a.Data, sig) }
		return both(c.byKey(made, ""), legacyCovers(a))
	}
	s, err := legacyBundle(a, sig)
	if err != nil {
		return malformed(err)
	}
	return both(c.signer(s), legacyCovers(a))
}

func legacyCovers(a extlock.Attestation) result {
	var payload struct {
		Critical struct {
			Type  string
			Image struct {
				Digest string `json:"docker-manifest-digest"`
			}
		}
	}
	if err := json.Unmarshal(a.Data, &payload); err != nil {
		return malformed(err)
	}
	claim := payload.Critical
	if claim.Type != "cosign container image signature" {
		return malformed(fmt.Errorf("the layer's type is %q, not an image signature", claim.Type))
	}
	algorithm, digest, _ := strings.Cut(claim.Image.Digest, ":")
	switch compared, fault := compareDigests(map[string]string{algorithm: digest}, a.Digests); {
	case !compared:
		return invalid("the file differs from what was signed (signed %q)", claim.Image.Digest)
	case fault.Status != "":
		return fault
	}
	return result{}
}

// legacyBundle rebuilds a layer as a version 0.1 bundle, the last to accept a
// log's promise in place of its proof.
func legacyBundle(a extlock.Attestation, sig []byte) (*signed, error) {
	certs, err := parseCertificates([]byte(a.Annotations[legacyCertificate]))
	if err != nil {
		return nil, err
	}
	issuers, err := certificatesIn(pemBlocks([]byte(a.Annotations[legacyChain])))
	if err != nil {
		return nil, err
	}
	material := chainMaterial(append(certs, issuers...))
	if note := a.Annotations[legacyLogEntry]; note != "" {
		entry, err := legacyEntry(note)
		if err != nil {
			return nil, fmt.Errorf("the log entry: %w", err)
		}
		material.TlogEntries = append(material.TlogEntries, entry)
	}
	if note := a.Annotations[legacyTimestamp]; note != "" {
		var stamp struct{ SignedRFC3161Timestamp []byte }
		if err := json.Unmarshal([]byte(note), &stamp); err != nil {
			return nil, fmt.Errorf("the timestamp: %w", err)
		}
		material.TimestampVerificationData = &protobundle.TimestampVerificationData{
			Rfc3161Timestamps: []*protocommon.RFC3161SignedTimestamp{{SignedTimestamp: stamp.SignedRFC3161Timestamp}},
		}
	}
	h := crypto.SHA256
	if other := hashFor(certs[0].PublicKey); other != h && verifyDigest(certs[0].PublicKey, other, sum(other, a.Data), sig) {
		h = other
	}
	b := messageBundle(material, h, sum(h, a.Data), sig)
	b.MediaType = bundleV01
	return newSigned(b)
}

func legacyEntry(note string) (*protorekor.TransparencyLogEntry, error) {
	var entry struct {
		SignedEntryTimestamp []byte
		Payload              struct {
			Body                     []byte
			IntegratedTime, LogIndex int64
			LogID                    string
		}
	}
	if err := json.Unmarshal([]byte(note), &entry); err != nil {
		return nil, err
	}
	var body struct{ Kind, APIVersion string }
	if err := json.Unmarshal(entry.Payload.Body, &body); err != nil {
		return nil, err
	}
	id, err := hex.DecodeString(entry.Payload.LogID)
	return &protorekor.TransparencyLogEntry{
		LogIndex:          entry.Payload.LogIndex,
		LogId:             &protocommon.LogId{KeyId: id},
		KindVersion:       &protorekor.KindVersion{Kind: body.Kind, Version: body.APIVersion},
		IntegratedTime:    entry.Payload.IntegratedTime,
		InclusionPromise:  &protorekor.InclusionPromise{SignedEntryTimestamp: entry.SignedEntryTimestamp},
		CanonicalizedBody: entry.Payload.Body,
	}, err
}
