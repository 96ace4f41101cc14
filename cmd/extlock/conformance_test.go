//go:build corpus

package main_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/dev/testserver"
)

func fetched(t *testing.T, variable, what string) string {
	t.Helper()
	dir := os.Getenv(variable)
	if dir == "" {
		t.Fatalf("set %s to %s", variable, what)
	}
	return dir
}

func TestCheckGivesEachConformanceVerdict(t *testing.T) {
	dir := fetched(t, "EXTLOCK_TEST_CONFORMANCE", "a copy of sigstore/sigstore-conformance at a73de49")
	bundles, _ := filepath.Glob(filepath.Join(dir, "test", "assets", "bundle-verify", "*", "bundle.sigstore.json"))
	if len(bundles) != 70 {
		t.Fatalf("%d cases, want 70", len(bundles))
	}
	for _, bundle := range bundles {
		dir := filepath.Dir(bundle)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			a := newAccount(t)
			file := func(name, fallback string) string {
				if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
					return fallback
				}
				return filepath.Join(dir, name)
			}
			text := func(name, fallback string) string {
				if file(name, "") == "" {
					return fallback
				}
				return strings.TrimSpace(a.read(file(name, "")))
			}
			signer := []string{"--certificate-oidc-issuer", text("issuer", "https://token.actions.githubusercontent.com"),
				"--certificate-identity", text("identity",
					"https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/"+
						".github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main")}
			if key := file("key.pub", ""); key != "" {
				signer = []string{"--key", key}
			}
			root := file("trusted_root.json", testenv.Shared(t, "vectors", "sigstore", "trusted_root.json"))
			artifact := file("artifact", file("../a.txt", ""))
			for _, subject := range []string{artifact, "sha256:" + testserver.SHA256([]byte(a.read(artifact)))} {
				out := a.try(slices.Concat([]string{"check", subject, "--bundle", bundle, "--trusted-root", root}, signer)...)
				// A crash has exit code 2 as well, and is no verdict.
				if (out.code != 0) != strings.HasSuffix(dir, "_fail") || strings.Contains(out.said, "goroutine ") {
					t.Errorf("%s: exit code %d\n%s", subject, out.code, out.said)
				}
			}
		})
	}
}

func TestCheckVerifiesNVIDIASkills(t *testing.T) {
	dir := filepath.Join(fetched(t, "EXTLOCK_TEST_CORPUS", "the folder that holds NVIDIA+skills at 7149a88"), "NVIDIA+skills")
	signatures, _ := filepath.Glob(filepath.Join(dir, "skills", "*", "skill.oms.sig"))
	a, verified, failed := newAccount(t), 0, map[string]string{}
	for _, file := range signatures {
		skill := filepath.Dir(file)
		out := a.try("check", skill, "--root", filepath.Join(dir, "nv-agent-root-cert.pem"))
		if len(out.Extensions) == 0 {
			t.Fatalf("%s: %s", skill, out.said)
		}
		status := out.Extensions[0].Signature.Status
		if status == "verified" {
			verified++
			continue
		}
		failed[filepath.Base(skill)] = status
		if out.code != 1 {
			t.Errorf("%s is %s, with exit code %d", skill, status, out.code)
		}
	}
	want := map[string]string{
		"amc-run-rtsp-calibration": "untrusted", "deepstream-run-mv3dt": "untrusted", "deepstream-sop": "untrusted",
		"amc-run-sample-calibration": "invalid", "amc-run-video-calibration": "invalid", "amc-setup-calibration-stack": "invalid",
		"deepstream-dev": "invalid", "earth2studio-create-datasource": "invalid",
		"earth2studio-create-diagnostic": "invalid", "earth2studio-create-prognostic": "invalid",
	}
	if verified != 333 || !maps.Equal(failed, want) {
		t.Errorf("%d verified, and these failed: %v", verified, failed)
	}
}
