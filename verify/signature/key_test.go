package signature_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha512"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify/signature"
)

func signedByKey(key *signature.Key, content string) extlock.Attestation {
	return extlock.Attestation{
		Format: extlock.DetachedBundle, Data: must(key.SignFile(strings.NewReader(content))), Digests: digestsOf([]byte(content)),
	}
}

func TestDetachedBundleByKey(t *testing.T) {
	key, other := newKey(), newKey()
	a, trust := signedByKey(key, "file"), keyed(other.PublicKey(), key.PublicKey())
	want := extlock.Signer{Key: must(signature.KeyID(key.PublicKey()))}
	expectSigner(t, check(trust, a), want)
	expectSigner(t, signature.CheckDigest(trust, a.Data, strings.ToUpper(a.Digests["sha256"])), want)
	expect(t, signature.CheckDigest(trust, a.Data, "abc"), extlock.Invalid, "64 hex digits")
	expect(t, signature.CheckFile(trust, a.Data, iotest.ErrReader(errors.New("bad disk"))), extlock.Untrusted, "bad disk")
	expect(t, check(keyed(other.PublicKey()), a), extlock.Invalid, "signed by another key than the configured one")
	expect(t, check(keyed(), a), extlock.Untrusted, "no key is configured")
	expect(t, check(keyed([]byte("text")), a), extlock.Untrusted, "not a PEM public key")
	expect(t, check(trust, with(a, flip(a.Data, "messageSignature.signature"))), extlock.Invalid, altered)

	// The hint is a claim: the key that verifies names the signer.
	const hint = "verificationMaterial.publicKey.hint"
	expectSigner(t, check(trust, with(a, set(a.Data, hint, get(signedByKey(other, "").Data, hint)))), want)

	for path, value := range map[string]any{
		"mediaType": nil, "messageSignature": nil, "verificationMaterial": nil, "messageSignature.signature": nil,
		"messageSignature.messageDigest": nil, "messageSignature.messageDigest.algorithm": "SHA3_256",
		"messageSignature.messageDigest.digest": "AA==",
	} {
		expect(t, check(trust, with(a, set(a.Data, path, value))), extlock.Invalid, "malformed")
	}
	a.Digests = digestsOf([]byte("other"))
	expect(t, check(trust, a), extlock.Invalid, differs)
	expect(t, check(keyed(), a), extlock.Invalid, differs)
	a.Digests = nil
	expect(t, check(trust, a), extlock.Untrusted, "not checked")
}

func TestEd25519(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	trust, a := keyed(pemOf("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(public)))), signedByKey(newKey(), "file")
	digest := sha512.Sum512([]byte("file"))
	prehashed := set(a.Data, "messageSignature", object{"messageDigest": object{"algorithm": "SHA2_512", "digest": digest[:]},
		"signature": must(private.Sign(nil, digest[:], crypto.SHA512))})
	expect(t, check(trust, with(a, prehashed)), extlock.Verified, "")
	expect(t, check(trust, with(a, flip(prehashed, "messageSignature.signature"))), extlock.Invalid, "")

	image := newInstance().signImage(authority{}.issue("unused", nil), "a", nil)
	image.Annotations = map[string]string{"dev.cosignproject.cosign/signature": base64.StdEncoding.EncodeToString(ed25519.Sign(private,
		image.Data))}
	expect(t, check(trust, image), extlock.Verified, "")
	expect(t, check(trust, with(image, append(image.Data, ' '))), extlock.Invalid, "")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	private, in := newECDSA(), newInstance()
	crlf := func(data []byte) []byte {
		return append(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")), "\r\n"...)
	}
	for _, save := range []func([]byte) []byte{
		func(data []byte) []byte { return append([]byte("\ufeff"), crlf(data)...) },
		func(data []byte) []byte {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf(data)))
		},
	} {
		key := must(signature.LoadKey(save(privatePEM(private)), nil))
		a := signedByKey(key, "file")
		expectSigner(t, check(keyed(save(key.PublicKey())), with(a, save(a.Data))), extlock.Signer{Key: key.ID()})
		expectSigner(t, check(rooted(save(in.root)), with(a, save(in.signFile(in.certify(author, nil), []byte("file"), today)))), byAuthor)
		if got, want := must(signature.RootIDs(save(in.ca.pem()))), must(signature.RootIDs(in.ca.pem())); !slices.Equal(got, want) {
			t.Errorf("RootIDs = %v, want %v", got, want)
		}
	}
}

func TestSeveralSignatures(t *testing.T) {
	one, two, in := newKey(), newKey(), newInstance()
	trust := keyed(one.PublicKey(), two.PublicKey())
	a, b := signedByKey(one, "file"), signedByKey(two, "file")
	if got := check(trust, a, b, a); len(got.Signers) != 2 || !reflect.DeepEqual(got, check(trust, b, a)) {
		t.Errorf("the order or a repeat changed the result: %+v", got)
	}
	expect(t, check(trust, a, with(b, []byte("{}"))), extlock.Invalid, "malformed")
	files := changed(signedWith(skill(), must(one.SignTree("demo", skill()))), "new", file(""))
	expectDiffers(t, signature.Check(trust, []extlock.Attestation{a}, files), "added new")

	keyless := with(a, in.signFile(in.certify(author, nil), []byte("file"), today))
	got := check(trust, a, keyless)
	expect(t, got, extlock.Verified, "not checked")
	if !got.Unchecked || len(got.Signers) != 1 {
		t.Errorf("one verified and one unchecked: %+v", got)
	}
	trust.TrustedRoot = rooted(newInstance().root).TrustedRoot
	expectSigner(t, check(trust, keyless, a), extlock.Signer{Key: one.ID()})
	expect(t, check(trust, extlock.Attestation{Format: "new"}), extlock.Untrusted, "not known")
	expect(t, check(trust), extlock.Unsigned, "")
}

func TestLimits(t *testing.T) {
	many := "[" + strings.Repeat("{},", 100) + "{}]"
	a := signedByKey(newKey(), "")
	for format, data := range map[extlock.AttestationFormat]string{
		extlock.NPMSignatures:   many,
		extlock.NPMAttestations: `{"attestations": ` + many + `}`,
		extlock.PyPIProvenance:  `{"attestation_bundles": [{"attestations": ` + many + `}]}`,
		extlock.DetachedBundle: string(set(a.Data, "verificationMaterial",
			object{"x509CertificateChain": object{"certificates": json.RawMessage(many)}})),
	} {
		expect(t, check(keyed(), extlock.Attestation{Format: format, Data: []byte(data)}), extlock.Invalid, "and the limit is")
	}
	expect(t, signature.Check(keyed(), nil, signedWith(skill(), make([]byte, 64<<20+1))), extlock.Invalid, "limit of 64 MiB")
	if got := check(keyed(), with(a, set(a.Data, "mediaType", strings.Repeat("x", 1<<20)))); got.Status != extlock.Invalid ||
		len(got.Reason) > 1000 {
		t.Errorf("%s with a reason of %d bytes", got.Status, len(got.Reason))
	}
}

func TestKeyFiles(t *testing.T) {
	private := newECDSA()
	key := must(signature.LoadKey(privatePEM(private), func() ([]byte, error) { panic("a plain key needs no password") }))
	openssl := append(pemOf("EC PARAMETERS", []byte{6}), pemOf("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(private)))...)
	if got := must(signature.LoadKey(openssl, nil)).ID(); got != key.ID() ||
		got != "sha256:"+digestsOf(must(x509.MarshalPKIXPublicKey(private.Public())))["sha256"] {
		t.Errorf("ID = %s", got)
	}
	for want, text := range map[string][]byte{
		"no BEGIN block":       nil,
		"PUBLIC KEY, not a":    key.PublicKey(),
		"ECDSA or RSA":         privatePEM(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))),
		"P-256":                privatePEM(must(ecdsa.GenerateKey(elliptic.P224(), rand.Reader))),
		"is not for this key":  append(privatePEM(private), authority{}.issue("other", nil).pem()...),
		"encrypted by OpenSSL": pemOf("ENCRYPTED PRIVATE KEY", nil),
		"is not supported":     pemOf("DSA PRIVATE KEY", nil),
		"no password":          pemOf("ENCRYPTED SIGSTORE PRIVATE KEY", nil),
	} {
		if _, err := signature.LoadKey(text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("LoadKey: got %v, want %q", err, want)
		}
	}
	for want, text := range map[string][]byte{
		"PRIVATE KEY, not a PUBLIC KEY": privatePEM(private),
		"must hold one":                 append(key.PublicKey(), newKey().PublicKey()...),
		"not a public key":              pemOf("PUBLIC KEY", []byte{0}),
	} {
		if id, err := signature.KeyID(text); id != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("KeyID: got %q, %v, want %q", id, err, want)
		}
	}
	if _, err := signature.RootIDs(key.PublicKey()); err == nil {
		t.Error("RootIDs accepted a key")
	}
}

// FuzzCheck gives every parser the same bytes. None may verify, since no seed
// was signed for these digests or files.
func FuzzCheck(f *testing.F) {
	in, key := newInstance(), newKey()
	leaf, trust := in.certify(author, nil), rooted(in.root)
	trust.Keys, trust.Roots = [][]byte{key.PublicKey()}, [][]byte{in.ca.pem()}
	attested := in.attest(leaf, statementOf(provenance, object{"name": "pkg:npm/a@1", "digest": digestsOf(nil)}))
	image := in.signImage(leaf, "a", nil)
	const entry = "dev.sigstore.cosign/bundle"
	for _, seed := range []string{
		string(signedByKey(key, "").Data), string(in.signFile(leaf, nil, today)),
		string(attested), string(must(key.SignTree("a", skill()))),
		`{"attestations": [{"predicateType": "` + provenance + `", "bundle": ` + string(attested) + `}]}`,
		`{"version": 1, "attestation_bundles": [{"attestations": [{"version": 1, ` +
			`"verification_material": {"transparency_entries": [{}]}}]}]}`,
		`[{"keyid": "a", "sig": "AA=="}]`, `{"keys": [{"keyid": "a", "key": "AA==", "expires": null}]}`,
		string(image.Data), image.Annotations[entry],
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		logged := in.signImage(leaf, "a", nil)
		logged.Annotations[entry] = string(data)
		results := []extlock.Signature{signature.Check(trust, nil, signedWith(fstest.MapFS{}, data)), check(trust, logged)}
		for _, format := range []extlock.AttestationFormat{extlock.DetachedBundle, extlock.CosignBundle, extlock.CosignLegacy,
			extlock.NPMSignatures, extlock.NPMAttestations, extlock.PyPIProvenance} {
			results = append(results, check(trust, extlock.Attestation{Format: format, Data: data, Keys: data, Subject: "a@1",
				Digests: digestsOf([]byte("never signed")), Annotations: image.Annotations}))
		}
		for _, got := range results {
			if got.Status == extlock.Verified || got.Registry || (got.Status == extlock.Unsigned) != (got.Reason == "") {
				t.Errorf("got %+v", got)
			}
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	key, trust := newKey(), publicGood(b)
	trust.Keys, trust.Roots = [][]byte{key.PublicKey()}, [][]byte{vector(b, "oms/nv-agent-root-cert.pem")}
	run := func(name string, want extlock.SignatureStatus, files fs.FS, attestations ...extlock.Attestation) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if got := signature.Check(trust, attestations, files); got.Status != want {
					b.Fatal(got)
				}
			}
		})
	}
	run("unsigned", extlock.Unsigned, skill())
	run("key", extlock.Verified, nil, signedByKey(key, "file"))
	run("keyless", extlock.Verified, nil, githubVector(b))
	run("certificate", extlock.Verified, nvidiaSkill(b))
}
