package signature_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify/signature"
)

const (
	author     = "author@example.com"
	provenance = "https://slsa.dev/provenance/v1"
)

var byAuthor = extlock.Signer{Issuer: actions, Identity: author}

func TestKeylessFile(t *testing.T) {
	in, file := newInstance(), []byte("file")
	trust, leaf := rooted(in.root), in.certify(author, nil)
	bundle := in.signFile(leaf, file, today)
	run := func(trust signature.Trust, bundle []byte) extlock.Signature {
		return signature.CheckFile(trust, bundle, bytes.NewReader(file))
	}
	trust.Now = today.AddDate(10, 0, 0) // the log's time counts, not ours
	expectSigner(t, run(trust, bundle), byAuthor)
	expect(t, signature.CheckFile(trust, bundle, bytes.NewReader(nil)), extlock.Invalid, differs)
	expect(t, run(trust, in.signFile(leaf, file, today.Add(time.Hour))), extlock.Invalid, "outside certificate validity")
	expect(t, run(trust, set(bundle, "verificationMaterial.tlogEntries", nil)), extlock.Invalid, "log entry")

	stranger := newInstance() // with the same names, as Sigstore's staging instance has
	got := run(rooted(stranger.root), bundle)
	expect(t, got, extlock.Untrusted, "not in the trusted root")
	if got.Unchecked {
		t.Error("a stranger's signature is marked as unchecked")
	}
	expect(t, run(trust, stranger.signFile(leaf, file, today)), extlock.Invalid, "log entry")

	forger := in
	forger.ca = authority{}.issue("test instance", asCA)
	forger.ca.cert.SubjectKeyId = in.ca.cert.SubjectKeyId
	expect(t, run(trust, forger.signFile(forger.certify(author, nil), file, today)), extlock.Invalid, "leaf certificate")

	// A root inside the bundle neither harms it nor vouches for it.
	carrying := set(bundle, "verificationMaterial.x509CertificateChain.certificates",
		[]object{{"rawBytes": leaf.cert.Raw}, {"rawBytes": in.ca.cert.Raw}})
	expectSigner(t, run(trust, carrying), byAuthor)
	expect(t, run(rooted(stranger.root), carrying), extlock.Untrusted, "not in the trusted root")

	withCT := set(in.root, "ctlogs", get(in.root, "tlogs"))
	expect(t, run(rooted(withCT), bundle), extlock.Invalid, "signed certificate timestamp")
	expect(t, run(rooted(set(in.root, "tlogs", nil)), bundle), extlock.Invalid, "timestamps")
}

func TestInstanceWithoutALog(t *testing.T) {
	in := newInstance()
	root, stamp := in.stamping()
	leaf := in.certify(author, nil)
	bundle := set(in.signFile(leaf, nil, today), "verificationMaterial.tlogEntries", nil)
	image := in.signImage(leaf, "a", nil)
	delete(image.Annotations, "dev.sigstore.cosign/bundle")
	for at, status := range map[time.Time]extlock.SignatureStatus{
		today.Add(time.Minute): extlock.Verified, today.Add(time.Hour): extlock.Invalid,
	} {
		stamped := set(bundle, "verificationMaterial.timestampVerificationData",
			object{"rfc3161Timestamps": []object{{"signedTimestamp": stamp(decoded(bundle, "messageSignature.signature"), at)}}})
		expect(t, signature.CheckFile(rooted(root), stamped, bytes.NewReader(nil)), status, "")
		withLog := set(root, "tlogs", get(in.root, "tlogs"))
		expect(t, signature.CheckFile(rooted(withLog), stamped, bytes.NewReader(nil)), extlock.Invalid, "log inclusion")

		sig := must(base64.StdEncoding.DecodeString(image.Annotations["dev.cosignproject.cosign/signature"]))
		image.Annotations["dev.sigstore.cosign/rfc3161timestamp"] = string(must(json.Marshal(object{"SignedRFC3161Timestamp": stamp(sig,
			at)})))
		expect(t, check(rooted(root), image), status, "")
	}
}

func TestSignerComesFromTheCertificate(t *testing.T) {
	const repo, dir = "https://github.com/acme/tools", "/.github/workflows/"
	const shared = "https://github.com/other/builder" + dir + "build.yml@refs/tags/v1"
	in := newInstance()
	for _, c := range []struct {
		identity             string
		extensions           map[int]string
		repository, workflow string
	}{
		{shared, map[int]string{sourceRepository: repo, buildConfig: repo + dir + "ci.yml@refs/tags/@acme/a@1.0.0"},
			repo, repo + dir + "ci.yml"},
		{shared, map[int]string{sourceRepository: repo, buildConfig: repo + dir + "ci.yml@x.yml@refs/heads/main"},
			repo, repo + dir + "ci.yml@x.yml"},
		{shared, map[int]string{sourceRepository: repo, buildConfig: repo + dir + "ci.yml@09b495c3"}, repo, repo + dir + "ci.yml"},
		{shared, map[int]string{oldRepository: "acme/tools"}, repo, ""},
		{repo + dir + "ci.yml@refs/heads/main", nil, repo, repo + dir + "ci.yml"},
		{"https://example.com/service", nil, "", ""},
	} {
		got := signature.CheckDigest(rooted(in.root), in.signFile(in.certify(c.identity, c.extensions), nil, today),
			digestsOf(nil)["sha256"])
		expectSigner(t, got, extlock.Signer{Issuer: actions, Identity: c.identity, Repository: c.repository, Workflow: c.workflow})
	}
}

func TestStatements(t *testing.T) {
	in, file := newInstance(), digestsOf([]byte("file"))
	leaf, trust := in.certify(author, nil), rooted(in.root)
	about := func(name string, digests map[string]string) object { return object{"name": name, "digest": digests} }
	run := func(format extlock.AttestationFormat, predicate string, subjects ...object) extlock.Signature {
		data := in.attest(leaf, statementOf(predicate, subjects...))
		if format == extlock.NPMAttestations {
			data = []byte(`{"attestations": [{"predicateType": "` + predicate + `", "bundle": ` + string(data) + `}]}`)
		}
		return check(trust, extlock.Attestation{Format: format, Data: data, Subject: "@acme/a@1.0.0", Digests: file})
	}
	const purl, scan = "pkg:npm/%40acme/a@1.0.0", "https://example.com/scan"
	for _, format := range []extlock.AttestationFormat{
		extlock.DetachedBundle, extlock.GitHubAttestation, extlock.CosignBundle, extlock.NPMAttestations,
	} {
		expectSigner(t, run(format, provenance, about("other", digestsOf(nil)), about(purl, file)), byAuthor)
		expect(t, run(format, provenance, about(purl, map[string]string{"sha256": file["sha256"], "sha512": digestsOf(nil)["sha512"]})),
			extlock.Invalid, differs)
		expect(t, run(format, provenance, about(purl, map[string]string{"sha256": ""})), extlock.Invalid, differs)
		expect(t, run(format, provenance, about(purl, map[string]string{"sha1": "00"})), extlock.Invalid, "malformed")
		expect(t, run(format, provenance), extlock.Invalid, "no subject")
	}
	// The name and the digest have to be those of one subject.
	expect(t, run(extlock.NPMAttestations, provenance, about(purl, digestsOf(nil)), about("pkg:npm/b@1.0.0", file)),
		extlock.Invalid, "another name")

	expect(t, run(extlock.DetachedBundle, scan, about(purl, file)), extlock.Untrusted, "does not say who made")
	expect(t, run(extlock.NPMAttestations, scan, about(purl, file)), extlock.Untrusted, "does not say who made")
	expect(t, run(extlock.GitHubAttestation, scan, about(purl, file)), extlock.Unsigned, "")
	expect(t, run(extlock.CosignBundle, scan, about(purl, file)), extlock.Unsigned, "")
}

func TestKeylessLegacyImage(t *testing.T) {
	in := newInstance()
	trust, leaf := rooted(in.root), in.certify(author, nil)
	a := in.signImage(leaf, "example.com/acme/tools", []byte("manifest"))
	expectSigner(t, check(trust, a), byAuthor)
	expect(t, check(signature.Trust{}, a), extlock.Untrusted, "not checked")
	expect(t, check(trust, with(a, append(a.Data, ' '))), extlock.Invalid, altered)

	annotated := func(name, value string) extlock.Attestation {
		b := a
		b.Annotations = maps.Clone(a.Annotations)
		b.Annotations[name] = value
		return b
	}
	const entry = "dev.sigstore.cosign/bundle"
	expect(t, check(trust, annotated(entry, "")), extlock.Invalid, "log entry")
	expect(t, check(trust, annotated(entry, string(set([]byte(a.Annotations[entry]), "Payload.logIndex", 8)))),
		extlock.Invalid, "log entry")
	expect(t, check(trust, annotated(entry, in.signImage(leaf, "example.com/other", nil).Annotations[entry])), extlock.Invalid, "log entry")
	for _, name := range []string{
		"dev.cosignproject.cosign/signature", "dev.sigstore.cosign/certificate", entry, "dev.sigstore.cosign/rfc3161timestamp",
	} {
		expect(t, check(trust, annotated(name, "{")), extlock.Invalid, "malformed")
	}
	a.Digests = digestsOf(nil)
	expect(t, check(trust, a), extlock.Invalid, differs)

	for _, signedAs := range []string{"example.com/acme/tools", ""} {
		copied := in.signImage(leaf, signedAs, nil)
		copied.Subject = "mirror.example.com/tools"
		expectSigner(t, check(trust, copied), byAuthor)
	}
}
