package verify_test

import (
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

func TestAbsentEvidenceIsUnchecked(t *testing.T) {
	type E = verify.Evidence
	type P = verify.Policy
	npm := extlock.Pin{Type: extlock.SourceNPM, Source: "npm:tools", Version: "1.0.0"}
	signer := [][]verify.SignerRule{{{Sources: []string{"npm:tools"}, Key: "sha256:k"}}}
	for name, c := range map[string]struct {
		E
		P
	}{
		"a candidate's signature": {E{Question: verify.Candidate, Kind: extlock.Skill, Fingerprint: "h1:a", Pin: npm},
			P{RequireSignature: true}},
		"a named signer":     {E{Kind: extlock.Skill, Fingerprint: "h1:a", Pin: npm}, P{Signers: signer}},
		"an adopted skill's": {E{Kind: extlock.Skill, Fingerprint: "h1:a"}, P{RequireSignature: true}},
		"an unread skill's":  {E{Kind: extlock.Skill}, P{RequireSignature: true}},
		"a floating package's": {E{Kind: extlock.MCP, Fingerprint: "h1:a", Runs: []extlock.Pin{npm},
			Record: &verify.Record{Fingerprint: "h1:a"}}, P{Signers: signer}},
		"an unread skill's source": {E{Kind: extlock.Skill}, P{AllowSources: [][]string{{"npm:*"}}}},
		"a fingerprint to deny":    {E{Kind: extlock.Hook}, P{DenyDigests: []string{"h1:b"}}},
		"a fingerprint to compare": {E{Kind: extlock.Skill, Record: &verify.Record{Fingerprint: "h1:a"}}, P{}},
		"capabilities":             {E{Kind: extlock.Skill, Fingerprint: "h1:a"}, P{DenyCapabilities: []string{"net:*"}}},
		"unlisted capabilities": {E{Scanned: true, Capabilities: []extlock.Capability{"net:*"}},
			P{DenyCapabilities: []string{"net:a.test"}}},
		"a release's time": {E{Question: verify.Candidate, Fingerprint: "h1:a", Pin: npm}, P{MinReleaseAge: time.Hour}},
	} {
		if got := outcome(verify.Decide(c.E, c.P, now)); got != "incomplete unchecked" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestLitterDoesNotExplainAnotherFingerprint(t *testing.T) {
	for change, want := range map[extlock.ChangeType]string{extlock.Litter: "block drift", extlock.LineEndings: "review line-endings"} {
		e := verify.Evidence{
			Fingerprint: "h1:b", Record: &verify.Record{Fingerprint: "h1:a"}, Changes: []extlock.Change{{Path: "f", Type: change}},
		}
		if got := outcome(verify.Decide(e, verify.Policy{}, now)); got != want {
			t.Errorf("%s: got %s, want %s", change, got, want)
		}
	}
}

func TestRecordedFindingsMeetALaterPolicy(t *testing.T) {
	medium := []extlock.Finding{{Rule: "odd", Severity: extlock.Medium}}
	inFiles := verify.Evidence{Fingerprint: "h1:a", Record: &verify.Record{Fingerprint: "h1:a", Findings: medium}}
	inTree := verify.Evidence{Fingerprint: "h1:a", Record: &verify.Record{Fingerprint: "h1:a"}, Scanned: true,
		Attachments: []verify.Attachment{{Digest: "h1:tree", Recorded: medium}}}
	strict := func(waived string) verify.Policy {
		return verify.Policy{FailOn: extlock.Medium, Waivers: []verify.Waiver{{Rule: "odd", Digest: waived, Reason: "read"}}}
	}
	for i, c := range []struct {
		verify.Evidence
		verify.Policy
		want string
	}{
		{inFiles, verify.Policy{}, "pass"},
		{inFiles, strict("h1:other"), "block odd"},
		{inFiles, strict("h1:a"), "pass"},
		{inTree, strict("h1:a"), "block odd"},
		{inTree, strict("h1:tree"), "pass"},
	} {
		if got := outcome(verify.Decide(c.Evidence, c.Policy, now)); got != c.want {
			t.Errorf("%d: got %s, want %s", i, got, c.want)
		}
	}
}

func TestAPatternHoldsOrIsRefused(t *testing.T) {
	const commit, digest = "9d2f1ae187231d8199c64b5b762e1bdf2244733d", "sha256:aaaabbbb"
	git := extlock.Pin{Type: extlock.SourceGit, Source: "github.com/acme/tools", Version: "v1", Revision: commit, Path: "skills/pdf"}
	npm := extlock.Pin{Type: extlock.SourceNPM, Source: "npm:@acme/tools", Version: "1.2.0", Path: "skills/pdf"}
	image := extlock.Pin{Type: extlock.SourceOCI, Source: "oci://docker.io/library/alpine", Revision: digest}
	denies := func(pattern string, pin extlock.Pin) bool {
		return !verify.Decide(verify.Evidence{Pin: pin}, verify.Policy{DenySources: []string{pattern}}, now).Verdict.Allowed()
	}
	for pin, patterns := range map[extlock.Pin][]string{
		git: {"acme/tools#" + commit, "acme/tools#9D2F1AE", "acme/tools@" + commit,
			"acme/tools#v1", "acme/tools/skills/pdf#v*", "acme/tools@pdf",
			"git+https://github.com/acme/tools.git//skills/pdf#" + commit, "acme/tools.git#v1//skills/pdf",
			"HTTPS://GitHub.com/acme/tools/", "github.com/acme/**"},
		npm:   {"npm:@acme/tools@1.2.0//skills/pdf", "npm:@acme/*", "npm:@acme/tools@1.*", "npm:@acme"},
		image: {"docker://alpine", "oci://docker.io/alpine", "oci://alpine@" + digest},
	} {
		for _, pattern := range patterns {
			if err := verify.CheckPattern(pattern); err != nil || !denies(pattern, pin) {
				t.Errorf("%s does not hold: %v", pattern, err)
			}
			if !verify.DecideSource(pin.Source, verify.Policy{AllowSources: [][]string{{pattern}}}).Verdict.Allowed() {
				t.Errorf("%s does not let its source be asked", pattern)
			}
		}
	}
	branch := git
	branch.Version, branch.Revision = "9d2f1ae", "1111111111"
	if denies("acme/tools#9d2f1ae", branch) || denies("acme/tools#v2", git) {
		t.Error("a pattern covers another commit")
	}
	for _, pattern := range []string{
		"", "npm:tools@^1", "npm:tools@latest", "npm:tools@1.x", "pypi:tools>=1", "pypi:tools[cli]",
		"acme/{a,b}", "acme/tool?", "acme/a, acme/b",
		"github.com/**/tools", "oci://ghcr.io/acme/tools:1", "docker://alpine:edge",
		"https://github.com/acme/tools/tree/main/pdf", "gitlab.com/a/b/-/tree/main",
		"./vendor/**/a", "./vendor/?", "/srv/{a,b}", "~other/share", "$HOME/share", "file://share", "file:///srv/**/a",
	} {
		if verify.CheckPattern(pattern) == nil {
			t.Errorf("%q is not refused", pattern)
		}
	}
}

func TestARootedPatternMatchesEverySpellingOfAFolder(t *testing.T) {
	for base, patterns := range map[verify.Base][]string{
		{Dir: "/home/me/work", Home: "/home/me"}: {
			"/home/me/share", "/home/*/share/", "~/share", "file:///home/me/sh%61re", "git+file://localhost/home/me/share",
		},
		{Dir: `C:\Users\me\work`, Home: `C:\Users\me`}: {`C:\Users\me\share`, "c:/users/*/share", `~\share`, "file:///C:/Users/me/share"},
	} {
		home := strings.ReplaceAll(base.Home, `\`, "/")
		for source, want := range map[string]bool{
			"../share/b": true, "~/share/b": true, home + "/share": true, "file:///" + strings.TrimPrefix(home, "/") + "/share/b": true,
			"./share/b": false, "../shared": false, "../../../share": false, "github.com/me/share": false,
		} {
			for _, pattern := range patterns {
				denied := !verify.DecideSource(source, verify.Policy{DenySources: []string{pattern}, Base: base}).Verdict.Allowed()
				allowed := verify.DecideSource(source, verify.Policy{AllowSources: [][]string{{pattern}}, Base: base}).Verdict.Allowed()
				if err := verify.CheckPattern(pattern); err != nil || denied != want || allowed != want {
					t.Errorf("%s against %s: denied %t, allowed %t, error %v", pattern, source, denied, allowed, err)
				}
			}
		}
	}
}
