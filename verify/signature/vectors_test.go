package signature_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/verify/signature"
)

func workflowSigner(repo, file, ref string) extlock.Signer {
	repo = "https://github.com/" + repo
	workflow := repo + "/.github/workflows/" + file
	return extlock.Signer{Issuer: actions, Identity: workflow + "@" + ref, Repository: repo, Workflow: workflow}
}

func tarball(tb testing.TB, name string) []byte {
	tb.Helper()
	return must(os.ReadFile(testenv.Package(tb, name)))
}

func with(a extlock.Attestation, data []byte) extlock.Attestation { a.Data = data; return a }

// expectChangesFail changes, one at a time, each thing that a sound attestation
// depends on. bundle is the path of a DSSE bundle inside its data.
func expectChangesFail(t *testing.T, a extlock.Attestation, bundle string) {
	t.Helper()
	trust, entry := publicGood(t), bundle+"verificationMaterial.tlogEntries.0."
	other := a
	other.Digests = digestsOf([]byte("other bytes"))
	expect(t, check(trust, other), extlock.Invalid, differs)
	expect(t, check(signature.Trust{}, other), extlock.Invalid, differs)
	expect(t, check(trust, with(a, flip(a.Data, bundle+"dsseEnvelope.signatures.0.sig"))), extlock.Invalid, altered)
	expect(t, check(trust, with(a, pad(a.Data, bundle+"dsseEnvelope.payload"))), extlock.Invalid, altered)
	expect(t, check(trust, with(a, flip(a.Data, entry+"inclusionPromise.signedEntryTimestamp"))), extlock.Invalid, "log entry")
	expect(t, check(trust, with(a, set(a.Data, entry+"integratedTime", "1600000000"))), extlock.Invalid, "log entry")
	expect(t, check(trust, with(a, a.Data[:len(a.Data)/2])), extlock.Invalid, "malformed")
}

func TestNPMAttestations(t *testing.T) {
	for _, c := range []struct {
		vector, subject, tarball string
		signer                   extlock.Signer
	}{
		{"playwright-cli-0.1.1", "@playwright/cli@0.1.1", "playwright-cli-0.1.1.tgz",
			workflowSigner("microsoft/playwright-cli", "publish.yml", "refs/tags/v0.1.1")},
		{"sigstore-0.4.0", "sigstore@0.4.0", "sigstore-0.4.0.tgz",
			workflowSigner("sigstore/sigstore-js", "publish.yml", "refs/tags/v0.4.0")},
		{"sigstore-1.3.0", "sigstore@1.3.0", "sigstore-1.3.0.tgz",
			workflowSigner("sigstore/sigstore-js", "release.yml", "refs/heads/main")},
		{"gundam-visor", "gundam-visor@1.0.1", "", workflowSigner("ramonpetgrave64/gundam-visor", "npm-publish.yml", "refs/tags/v1.0.1")},
	} {
		t.Run(c.vector, func(t *testing.T) {
			trust := publicGood(t)
			a := extlock.Attestation{Format: extlock.NPMAttestations, Subject: c.subject,
				Data: vector(t, "npm/"+c.vector+".attestations.json"), Keys: vector(t, "npm/keys.json")}
			if c.tarball != "" {
				a.Digests = digestsOf(tarball(t, c.tarball))
			} else {
				statement := decoded(a.Data, "attestations.0.bundle.dsseEnvelope.payload")
				a.Digests = map[string]string{"sha512": get(statement, "subject.0.digest.sha512").(string)}
			}
			for keys, registry := range map[string]bool{string(a.Keys): true, string(vector(t, "npm/keys.tuf.json")): true, "": false} {
				a := a
				a.Keys = []byte(keys)
				got := check(trust, a)
				expectSigner(t, got, c.signer)
				if got.Registry != registry {
					t.Errorf("Registry = %v with %d bytes of keys", got.Registry, len(keys))
				}
			}
			for i := range 2 {
				at := fmt.Sprint("attestations.", i)
				expectChangesFail(t, a, at+".bundle.")
				expect(t, check(trust, with(a, set(a.Data, at+".predicateType", "https://example.com/other"))),
					extlock.Invalid, "another predicate type")

				alone := with(a, set(a.Data, "attestations", []any{get(a.Data, at)}))
				publish := strings.Contains(get(a.Data, at+".predicateType").(string), "/publish/")
				if got := check(trust, alone); got.Registry != publish || (got.Status == extlock.Unsigned) != publish {
					t.Errorf("attestation %d alone: %+v", i, got)
				}
				alone.Subject = "other-" + c.subject
				expect(t, check(trust, alone), extlock.Invalid, "signed for another name")
			}
			a.Keys = set(set(a.Keys, "keys.0.expires", "2022-01-01T00:00:00Z"), "keys.1.expires", "2022-01-01T00:00:00Z")
			expect(t, check(trust, a), extlock.Invalid, "expiry")
		})
	}
}

func TestNPMRegistrySignatures(t *testing.T) {
	for _, name := range []string{"lodash", "openai-codex"} {
		var packument struct {
			Name     string
			Versions map[string]struct {
				Dist struct {
					Integrity  string
					Signatures json.RawMessage
				}
			}
		}
		must(0, json.Unmarshal(vector(t, "npm/"+name+".packument-excerpt.json"), &packument))
		a := extlock.Attestation{Format: extlock.NPMSignatures, Keys: vector(t, "npm/keys.json"), Published: today}
		for version, v := range packument.Versions {
			digest := must(base64.StdEncoding.DecodeString(strings.TrimPrefix(v.Dist.Integrity, "sha512-")))
			a.Subject, a.Data, a.Digests = packument.Name+"@"+
				version, v.Dist.Signatures, map[string]string{"sha512": hex.EncodeToString(digest)}
		}
		last := fmt.Sprint(bytes.Count(a.Data, []byte(`"sig"`))-1, ".sig")
		expiring := set(a.Keys, "keys.1.expires", "2026-06-01T00:00:00.000Z")
		for how, c := range map[string]struct {
			change   func(*extlock.Attestation)
			status   extlock.SignatureStatus
			reason   string
			registry bool
		}{
			"as served":       {func(*extlock.Attestation) {}, extlock.Unsigned, "", true},
			"no keys":         {func(a *extlock.Attestation) { a.Keys = nil }, extlock.Unsigned, "", false},
			"unreadable keys": {func(a *extlock.Attestation) { a.Keys = []byte("<html>") }, extlock.Untrusted, "not checked", false},
			"unlisted key": {func(a *extlock.Attestation) {
				a.Keys = set(a.Keys, "keys.1.keyid", "x")
			}, extlock.Untrusted, "does not list", false},
			"other bytes":      {func(a *extlock.Attestation) { a.Digests = digestsOf(nil) }, extlock.Invalid, differs, false},
			"other version":    {func(a *extlock.Attestation) { a.Subject += "1" }, extlock.Invalid, differs, false},
			"last one altered": {func(a *extlock.Attestation) { a.Data = flip(a.Data, last) }, extlock.Invalid, altered, false},
			"after expiry":     {func(a *extlock.Attestation) { a.Keys = expiring }, extlock.Invalid, "expired on 2026-06-01", false},
			"before expiry": {func(a *extlock.Attestation) {
				a.Keys, a.Published = expiring, today.AddDate(-1, 0, 0)
			}, extlock.Unsigned, "", true},
			"no time": {func(a *extlock.Attestation) { a.Keys, a.Published = expiring, time.Time{} }, extlock.Unsigned, "", true},
		} {
			t.Run(name+"/"+how, func(t *testing.T) {
				a := a
				c.change(&a)
				got := check(signature.Trust{}, a)
				expect(t, got, c.status, c.reason)
				if got.Registry != c.registry {
					t.Errorf("Registry = %v", got.Registry)
				}
			})
		}
	}
}

func TestProvenanceBesideATarball(t *testing.T) {
	file, bundle := tarball(t, "sigstore-2.0.0.tgz"), vector(t, "npm/sigstore-2.0.0.provenance.sigstore.json")
	want := workflowSigner("sigstore/sigstore-js", "release.yml", "refs/heads/main")
	a := extlock.Attestation{Format: extlock.DetachedBundle, Data: bundle, Digests: digestsOf(file)}
	expectSigner(t, check(publicGood(t), a), want)
	expectChangesFail(t, a, "")
	expectSigner(t, signature.CheckFile(publicGood(t), bundle, bytes.NewReader(file)), want)
	expect(t, signature.CheckFile(publicGood(t), bundle, bytes.NewReader(file[1:])), extlock.Invalid, differs)
	expect(t, signature.CheckDigest(publicGood(t), bundle, a.Digests["sha256"]), extlock.Untrusted, "names the file by sha512")
}

func pypiVector(tb testing.TB) extlock.Attestation {
	const file = "pypi_attestations-0.0.19.tar.gz"
	return extlock.Attestation{Format: extlock.PyPIProvenance, Subject: file, Data: vector(tb, "pypi/"+file+".provenance.json"),
		Digests: map[string]string{"sha256": "9bb1add04b1b4e182be6b0b80931593f7a291eb49d69b4fd728a5d4cbcdc4bd3"}}
}

func TestPyPI(t *testing.T) {
	a, trust := pypiVector(t), publicGood(t)
	want := workflowSigner("trailofbits/pypi-attestations", "release.yml", "refs/tags/v0.0.19")
	expectSigner(t, check(trust, a), want)
	expectSigner(t, check(trust, with(a, set(a.Data, "attestation_bundles.0.publisher.repository", "acme/other"))), want)

	const at = "attestation_bundles.0.attestations.0."
	expect(t, check(trust, with(a, flip(a.Data, at+"envelope.signature"))), extlock.Invalid, altered)
	expect(t, check(trust, with(a, pad(a.Data, at+"envelope.statement"))), extlock.Invalid, altered)
	expect(t, check(trust, with(a, set(a.Data, at+"verification_material.transparency_entries", nil))), extlock.Invalid, "log entry")
	expect(t, check(trust, with(a, set(a.Data, "attestation_bundles", nil))), extlock.Invalid, "malformed")

	a.Subject = "PyPI-Attestations-0.0.19.tar.gz"
	expectSigner(t, check(trust, a), want)
	for _, a.Subject = range []string{"pypi_attestations-0.0.20.tar.gz", "pypiattestations-0.0.19.tar.gz", ""} {
		expect(t, check(trust, a), extlock.Invalid, "signed for another name")
	}
	a.Digests = digestsOf(nil)
	expect(t, check(trust, a), extlock.Invalid, differs)
}

func githubVector(tb testing.TB) extlock.Attestation {
	return extlock.Attestation{Format: extlock.GitHubAttestation, Data: vector(tb, "github/reusable-workflow.sigstore.json"),
		Digests: map[string]string{"sha256": "49a3aa6075e0f49f82843e74b5baa614ad2a588e6675612bf108a0a008c5ac25"}}
}

func TestGitHubReusableWorkflowIsNotTheAuthor(t *testing.T) {
	a := githubVector(t)
	want := workflowSigner("malancas/attest-demo", "shared.yml", "")
	want.Identity = "https://github.com/github/artifact-attestations-workflows/.github/workflows/attest.yml" +
		"@09b495c3f12c7881b3cc17209a327792065c1a1d"
	expectSigner(t, check(publicGood(t), a), want)
	expectChangesFail(t, a, "")
	expect(t, check(publicGood(t), with(a, flip(a.Data, "verificationMaterial.certificate.rawBytes"))), extlock.Invalid, "")
}

func TestTrustedRoot(t *testing.T) {
	a := githubVector(t)
	for reason, trust := range map[string]signature.Trust{
		"not available":                 {},
		"no route":                      {TrustedRoot: func() ([]byte, error) { return nil, errors.New("no route") }},
		"not a valid trusted_root.json": rooted([]byte("{}")),
	} {
		got := check(trust, a)
		expect(t, got, extlock.Untrusted, reason)
		if !got.Unchecked {
			t.Errorf("%s: not marked as unchecked", reason)
		}
	}

	// Two roots at once: neither may be taken for the other.
	good, stranger := publicGood(t), rooted(newInstance().root)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { expect(t, check(good, a), extlock.Verified, "") })
		wg.Go(func() { expect(t, check(stranger, a), extlock.Untrusted, "not in the trusted root") })
	}
	wg.Wait()

	calls := 0
	counting := signature.Trust{TrustedRoot: func() ([]byte, error) { calls++; return good.TrustedRoot() }}
	signature.Check(counting, nil, nvidiaSkill(t))
	check(counting, signedByKey(newKey(), "file"))
	if calls != 0 {
		t.Errorf("the root was fetched %d times with no keyless signature", calls)
	}
	check(counting, a, pypiVector(t))
	if calls != 1 {
		t.Errorf("the root was fetched %d times for two signatures", calls)
	}
}
