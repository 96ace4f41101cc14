//go:build corpus

package signature_test

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify/signature"
)

func folder(t *testing.T, variable, what string) string {
	t.Helper()
	dir := os.Getenv(variable)
	if dir == "" {
		t.Fatalf("set %s to %s", variable, what)
	}
	return dir
}

func TestNVIDIASkills(t *testing.T) {
	dir := filepath.Join(folder(t, "EXTLOCK_TEST_CORPUS", "the folder that holds NVIDIA+skills at 7149a88"), "NVIDIA+skills")
	trust := signature.Trust{Roots: [][]byte{must(os.ReadFile(filepath.Join(dir, "nv-agent-root-cert.pem")))}, Now: today}
	verified, failed := 0, map[string]extlock.SignatureStatus{}
	for _, file := range must(filepath.Glob(filepath.Join(dir, "skills", "*", signature.OMSFile))) {
		skill := filepath.Dir(file)
		got := signature.Check(trust, nil, os.DirFS(skill))
		if got.Status == extlock.Verified {
			verified++
			continue
		}
		failed[filepath.Base(skill)] = got.Status
		t.Log(filepath.Base(skill), got.Reason)
		added := slices.DeleteFunc(got.Differs, func(c extlock.Change) bool { return c.Type != extlock.Added })
		if filepath.Base(skill) == "earth2studio-create-prognostic" && len(added) != 2 {
			t.Errorf("unsigned files of %s: %v, want two", skill, added)
		}
	}
	want := map[string]extlock.SignatureStatus{
		"amc-run-rtsp-calibration": extlock.Untrusted, "deepstream-run-mv3dt": extlock.Untrusted, "deepstream-sop": extlock.Untrusted,
		"amc-run-sample-calibration": extlock.Invalid, "amc-run-video-calibration": extlock.Invalid,
		"amc-setup-calibration-stack": extlock.Invalid,
		"deepstream-dev":              extlock.Invalid, "earth2studio-create-datasource": extlock.Invalid,
		"earth2studio-create-diagnostic": extlock.Invalid, "earth2studio-create-prognostic": extlock.Invalid,
	}
	if verified != 333 || !maps.Equal(failed, want) {
		t.Errorf("%d verified, and these failed: %v", verified, failed)
	}
}

func TestConformance(t *testing.T) {
	dir := filepath.Join(folder(t, "EXTLOCK_TEST_CONFORMANCE", "a copy of sigstore/sigstore-conformance at a73de49"),
		"test", "assets", "bundle-verify")
	cases := must(filepath.Glob(filepath.Join(dir, "*", "bundle.sigstore.json")))
	if len(cases) != 70 {
		t.Fatalf("%d cases, want 70", len(cases))
	}
	for _, file := range cases {
		name := filepath.Base(filepath.Dir(file))
		t.Run(name, func(t *testing.T) {
			read := func(base string, fallback []byte) []byte {
				data, err := os.ReadFile(filepath.Join(dir, name, base))
				if errors.Is(err, fs.ErrNotExist) {
					return fallback
				}
				return must(data, err)
			}
			artifact := read("artifact", read("../a.txt", nil))
			trust := rooted(read("trusted_root.json", vector(t, "sigstore/trusted_root.json")))
			identity := read("identity",
				[]byte("https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/"+
					".github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main"))
			wanted := func(s extlock.Signer) bool {
				return s.Identity == string(bytes.TrimSpace(identity)) &&
					s.Issuer == string(bytes.TrimSpace(read("issuer", []byte(actions))))
			}
			if key := read("key.pub", nil); key != nil {
				trust.Keys = [][]byte{key}
				wanted = func(s extlock.Signer) bool { return s.Key == must(signature.KeyID(key)) }
			}
			bundle := must(os.ReadFile(file))
			for how, got := range map[string]extlock.Signature{
				"file":   signature.CheckFile(trust, bundle, bytes.NewReader(artifact)),
				"digest": signature.CheckDigest(trust, bundle, digestsOf(artifact)["sha256"]),
			} {
				passed := got.Status == extlock.Verified && slices.ContainsFunc(got.Signers, wanted)
				if passed == strings.HasSuffix(name, "_fail") {
					t.Errorf("by %s: %+v", how, got)
				} else if how == "file" {
					t.Log(got.Status, got.Reason)
				}
			}
		})
	}
}
