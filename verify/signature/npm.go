package signature

import (
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	sigstore "github.com/sigstore/sigstore/pkg/signature"

	"github.com/extlock/extlock"
)

const npmPublish = "https://github.com/npm/attestation/tree/main/specs/publish/v0.1"

type registryKey struct {
	key     crypto.PublicKey
	expires time.Time // zero for never
}

// parseRegistryKeys reads a registry's keys, by key id, as its keys endpoint or
// Sigstore's TUF repository gives them.
func parseRegistryKeys(data []byte) (map[string]registryKey, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var reply struct {
		Keys []struct {
			KeyID     string // "keyid" or "keyId"
			Key       []byte
			Expires   time.Time
			PublicKey struct {
				RawBytes []byte
				ValidFor struct{ End time.Time }
			}
		}
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		return nil, fmt.Errorf("the registry's keys: %w", err)
	}
	keys := map[string]registryKey{}
	for _, k := range reply.Keys {
		if k.Key == nil {
			k.Key, k.Expires = k.PublicKey.RawBytes, k.PublicKey.ValidFor.End
		}
		key, err := x509.ParsePKIXPublicKey(k.Key)
		if err != nil {
			return nil, fmt.Errorf("the registry's key %q: %w", k.KeyID, err)
		}
		keys[k.KeyID] = registryKey{key, k.Expires}
	}
	return keys, nil
}

func unlistedKey(id string) result {
	return untrusted("made by the key %q, which the registry does not list", id)
}

// npmSignatures checks dist.signatures. As npm does, it demands that all verify,
// and passes over a registry that publishes no keys, which is true of most mirrors.
func npmSignatures(a extlock.Attestation) result {
	var signatures []struct {
		KeyID string
		Sig   []byte
	}
	if err := json.Unmarshal(a.Data, &signatures); err != nil {
		return malformed(err)
	}
	if len(signatures) > maxSignatures {
		return tooMany(len(signatures))
	}
	keys, err := parseRegistryKeys(a.Keys)
	if err != nil {
		return unchecked("%v", err)
	}
	if len(keys) == 0 || len(signatures) == 0 {
		return result{}
	}
	digest, err := hex.DecodeString(a.Digests["sha512"])
	if err != nil || len(digest) == 0 {
		return unchecked("the tarball's SHA-512 is not known")
	}
	message := []byte(a.Subject + ":sha512-" + base64.StdEncoding.EncodeToString(digest))
	var all []result
	for _, s := range signatures {
		switch key, ok := keys[s.KeyID]; {
		case !ok:
			all = append(all, unlistedKey(s.KeyID))
		case !verifyBytes(key.key, message, s.Sig):
			return invalid("the file differs from what was signed as %s, or the signature was altered", a.Subject)
		case !key.expires.IsZero() && !a.Published.Before(key.expires):
			return invalid("its key expired on %s, before the release was published on %s",
				key.expires.Format(time.DateOnly), a.Published.Format(time.DateOnly))
		default:
			all = append(all, result{Registry: true})
		}
	}
	return combine(all...)
}

// npmAttestations checks provenance, which the author's build signs, and the
// publish attestation, which the registry signs.
func (c *checker) npmAttestations(a extlock.Attestation) result {
	var reply struct {
		Attestations []struct {
			PredicateType string
			Bundle        json.RawMessage
		}
	}
	if err := json.Unmarshal(a.Data, &reply); err != nil {
		return malformed(err)
	}
	if reply.Attestations == nil {
		return malformed(errors.New("the reply has no list of attestations"))
	}
	if len(reply.Attestations) > maxSignatures {
		return tooMany(len(reply.Attestations))
	}
	want := subject{digests: a.Digests, name: "pkg:npm/" + a.Subject, same: samePurl}
	var all []result
	for _, entry := range reply.Attestations {
		switch s, err := parseBundle(entry.Bundle); {
		case err != nil:
			return malformed(err)
		case s.statement == nil || s.statement.PredicateType != entry.PredicateType:
			return malformed(fmt.Errorf("what is listed as %q has another predicate type", entry.PredicateType))
		case len(s.chain) == 0:
			all = append(all, both(c.byRegistry(s, a.Keys), s.covers(want)))
		default:
			all = append(all, vouching(s, c.bundle(s, want), slsaV1, slsaV02))
		}
	}
	return combine(all...)
}

func samePurl(signed, want string) bool {
	name, err := url.PathUnescape(signed)
	return err == nil && name == want
}

// byRegistry checks an attestation under a registry key, which has to have been
// valid when the log took the entry.
func (c *checker) byRegistry(s *signed, keysReply []byte) result {
	keys, err := parseRegistryKeys(keysReply)
	if err != nil {
		return unchecked("%v", err)
	}
	id := s.proto.GetVerificationMaterial().GetPublicKey().GetHint()
	key, ok := keys[id]
	switch {
	case len(keys) == 0:
		return result{}
	case !ok:
		return unlistedKey(id)
	case !s.by(key.key):
		return invalid(damaged)
	case !s.asserts(npmPublish):
		return untrusted("the registry's key signed the predicate type %q, not a publication", s.statement.PredicateType)
	}
	b, err := bundle.NewBundle(s.proto)
	if err != nil {
		return malformed(err)
	}
	trusted, err := c.sigstore()
	if err != nil {
		return unchecked("%v", err)
	}
	if !loggedIn(b, trusted) {
		return untrusted("the publication is in no log of the trusted root")
	}
	verifier, err := sigstore.LoadVerifier(key.key, hashFor(key.key))
	if err != nil {
		return unchecked("the registry's key %q: %v", id, err)
	}
	material := root.TrustedMaterialCollection{trusted, root.NewTrustedPublicKeyMaterialFromMapping(
		map[string]*root.ExpiringKey{id: root.NewExpiringKey(verifier, time.Time{}, key.expires)})}
	if _, err := verifyProofs(b, s, material, verify.WithKey(), verify.WithTransparencyLog(1),
		verify.WithObserverTimestamps(1)); err != nil {
		return invalid("the publication's log entry is wrong, or later than its key's expiry: %v", err)
	}
	return result{Registry: true}
}

func loggedIn(b *bundle.Bundle, trusted *root.TrustedRoot) bool {
	for _, entry := range b.GetVerificationMaterial().GetTlogEntries() {
		if trusted.RekorLogs()[hex.EncodeToString(entry.GetLogId().GetKeyId())] != nil {
			return true
		}
	}
	return false
}
