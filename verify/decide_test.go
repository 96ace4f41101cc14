package verify_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

var now = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func ExampleDecide() {
	evidence := verify.Evidence{
		Kind:    extlock.Skill,
		Record:  &verify.Record{Fingerprint: "h1:..."},
		Changes: []extlock.Change{{Path: "run.sh", Type: extlock.Modified}},
	}
	d := verify.Decide(evidence, verify.Policy{}, time.Now())
	fmt.Println(d.Verdict, d.Lock, d.Findings[0].Rule, d.Findings[0].Path)
	// Output: block drifted drift run.sh
}

// outcome is the verdict, and the rules that did not pass.
func outcome(d verify.Decision) string {
	words := []string{string(d.Verdict)}
	for _, j := range d.Findings {
		if j.Verdict != extlock.Pass {
			words = append(words, j.Rule)
		}
	}
	return strings.Join(words, " ")
}

func TestDecide(t *testing.T) {
	type E = verify.Evidence
	type P = verify.Policy
	var (
		pin    = extlock.Pin{Type: extlock.SourceGit, Source: "github.com/acme/tools", Revision: "abc"}
		record = &verify.Record{Fingerprint: "h1:a", Capabilities: []extlock.Capability{"net:a.test"}}
		high   = []extlock.Finding{{Rule: "bad", Severity: extlock.High}}
		medium = []extlock.Finding{{Rule: "odd", Severity: extlock.Medium}}
		edit   = []extlock.Change{{Path: "f", Type: extlock.Modified}}
		alice  = extlock.Signer{Issuer: "https://id.test", Identity: "alice@example.com"}
		mallet = extlock.Signer{Issuer: "https://other.test", Identity: "alice@example.com"}
		signed = &verify.Record{Fingerprint: "h1:old", Signers: []extlock.Signer{alice}}
		by     = func(s extlock.Signer) *extlock.Signature {
			return &extlock.Signature{Status: extlock.Verified, Signers: []extlock.Signer{s}}
		}
		waived = &verify.Record{Fingerprint: "h1:a", Waived: high}
		tree   = func(findings []extlock.Finding) []verify.Attachment {
			return []verify.Attachment{{Digest: "h1:tree", Findings: findings}}
		}
		unsigned = &extlock.Signature{Status: extlock.Unsigned}
		waive    = func(rule, digest string, left time.Duration) P {
			return P{Waivers: []verify.Waiver{{Rule: rule, Digest: digest, Reason: "read", Expires: now.Add(left)}}}
		}
		wants = func(identities ...string) (p P) {
			for _, id := range identities {
				p.Signers = append(p.Signers,
					[]verify.SignerRule{{Sources: []string{"github.com/acme/*"}, Issuer: alice.Issuer, Identity: id}})
			}
			return p
		}
	)
	for name, c := range map[string]struct {
		e    E
		p    P
		want string
	}{
		"no lock":             {E{}, P{}, "pass"},
		"not in the lock":     {E{HasLock: true}, P{}, "block unlocked"},
		"lock required":       {E{}, P{RequireLock: true}, "block unlocked"},
		"lock lost":           {E{LockLost: true}, P{}, "block lock-lost"},
		"generated":           {E{HasLock: true, Generated: true}, P{}, "pass"},
		"editable is scanned": {E{HasLock: true, Editable: true, Findings: high}, P{}, "block bad"},
		"missing":             {E{Record: record, Absent: true}, P{}, "block missing"},
		"other bytes":         {E{Record: signed, Question: verify.Candidate}, P{}, "block drift"},
		"mode":                {E{Record: record, Changes: []extlock.Change{{Type: extlock.Mode}}}, P{}, "review mode"},
		"mode that runs":      {E{Record: record, Changes: []extlock.Change{{Type: extlock.Mode, Runs: true}}}, P{}, "block drift"},
		"litter":              {E{Record: record, Changes: []extlock.Change{{Type: extlock.Litter}}}, P{}, "pass"},
		"followed":            {E{Record: record, Changes: edit, Follows: true, Scanned: true}, P{}, "review followed"},
		"followed, can more": {E{Record: record, Changes: edit, Follows: true, Scanned: true,
			Capabilities: []extlock.Capability{"net:b.test"}}, P{}, "block drift new-capability"},

		"an error":       {E{Errors: []error{errors.New("x")}, Findings: medium}, P{}, "incomplete unchecked odd"},
		"block beats it": {E{Errors: []error{errors.New("x")}, Findings: high}, P{}, "block bad unchecked"},
		"a refusal": {E{Errors: []error{fmt.Errorf("x: %w", &extlock.Refusal{Rule: extlock.RuleLimit})}},
			waive("limit", "h1:a", time.Hour), "block limit"},
		"strict":         {E{Findings: medium}, P{Strict: true}, "block odd"},
		"fail_on lower":  {E{Findings: medium}, P{FailOn: extlock.Medium}, "block odd"},
		"fail_on higher": {E{Findings: high}, P{FailOn: extlock.Critical}, "review bad"},
		"drift still blocks": {E{Record: record, Changes: edit},
			P{FailOn: extlock.Critical, Waivers: waive("drift", "h1:a", time.Hour).Waivers}, "block drift"},

		"waived":              {E{Findings: high}, waive("bad", "h1:a", time.Hour), "pass"},
		"waiver, other bytes": {E{Findings: high}, waive("bad", "h1:b", time.Hour), "block bad"},
		"waiver expired":      {E{Findings: high}, waive("bad", "h1:a", 0), "block bad"},
		"expired, unscanned":  {E{Record: &verify.Record{Fingerprint: "h1:a", Waived: high}}, waive("bad", "h1:a", 0), "block bad"},

		"in a tree":              {E{Attachments: tree(high)}, waive("bad", "h1:a", time.Hour), "block bad"},
		"in a tree, waived":      {E{Attachments: tree(high)}, waive("bad", "h1:tree", time.Hour), "pass"},
		"tree's waiver, in file": {E{Findings: high, Attachments: tree(nil)}, waive("bad", "h1:tree", time.Hour), "block bad"},
		"tree, unscanned":        {E{Record: waived, Attachments: tree(nil)}, waive("bad", "h1:tree", time.Hour), "pass"},
		"tree, waiver expired":   {E{Record: waived, Attachments: tree(nil)}, waive("bad", "h1:tree", 0), "block bad"},
		"another tree's waiver":  {E{Record: waived, Attachments: tree(nil)}, waive("bad", "h1:old", time.Hour), "block bad"},
		"tree, found again":      {E{Record: waived, Attachments: tree(high)}, P{}, "block bad"},

		"allowed by both layers": {E{Pin: pin}, P{AllowSources: [][]string{{"github.com/*"}, {"github.com/acme"}}}, "pass"},
		"allowed by one":         {E{Pin: pin}, P{AllowSources: [][]string{{"npm:*"}, {"github.com/acme"}}}, "block denied-source"},
		"copied in":              {E{Kind: extlock.Skill}, P{AllowSources: [][]string{{"github.com/acme"}}}, "block denied-source"},
		"adopted, allowed":       {E{Kind: extlock.Skill}, P{AllowSources: [][]string{{verify.Adopted}}}, "pass"},
		"deep in a tree": {E{Runs: []extlock.Pin{{Source: "npm:a", Version: "1.0.0"}}},
			P{DenySources: []string{"npm:a@1.*"}}, "block denied-source"},
		"revoked commit": {E{Pin: pin}, P{DenyDigests: []string{"abc"}}, "block denied-digest"},
		"revoked, with CRLF": {E{Fingerprint: "h1:crlf", Record: record, Changes: []extlock.Change{{Type: extlock.LineEndings}}},
			P{DenyDigests: []string{"h1:a"}}, "block denied-digest line-endings"},
		"denied capability": {E{Record: record}, P{DenyCapabilities: []string{"net:*"}}, "block denied-capability"},
		"too new":           {E{Published: now.Add(-time.Hour)}, P{MinReleaseAge: 2 * time.Hour}, "block release-age"},

		"invalid": {E{Signature: &extlock.Signature{Status: extlock.Invalid}},
			waive("signature-invalid", "h1:a", time.Hour), "block signature-invalid"},
		"no trusted root": {E{Signature: &extlock.Signature{Status: extlock.Untrusted, Unchecked: true}}, P{}, "incomplete unchecked"},
		"untrusted is none": {E{Pin: pin, Signature: &extlock.Signature{Status: extlock.Untrusted}},
			P{RequireSignature: true}, "block signer-required"},
		"right signer":       {E{Pin: pin, Signature: by(alice)}, wants("*@example.com"), "pass"},
		"patterns anchor":    {E{Pin: pin, Signature: by(alice)}, wants("alice@example.co"), "block wrong-signer"},
		"other issuer":       {E{Pin: pin, Signature: by(mallet)}, wants(alice.Identity), "block wrong-signer"},
		"each layer counts":  {E{Pin: pin, Signature: by(alice)}, wants("bob@example.com", alice.Identity), "block wrong-signer"},
		"recorded, unsigned": {E{Pin: pin, Record: record}, wants(alice.Identity), "block signer-required"},
		"same signer":        {E{Question: verify.Replacement, Record: signed, Signature: by(alice)}, P{}, "pass"},
		"signer changed":     {E{Question: verify.Replacement, Record: signed, Signature: by(mallet)}, P{}, "block signer-changed"},
		"signature lost": {E{Question: verify.Replacement, Record: signed, Signature: unsigned, ApprovedSigners: []string{"bob"}},
			P{}, "block signer-changed"},
		"loss approved": {E{Question: verify.Replacement, Record: signed, Signature: unsigned,
			ApprovedSigners: []string{verify.NoSigner}}, P{}, "pass"},
	} {
		if c.e.Fingerprint == "" {
			c.e.Fingerprint = "h1:a"
		}
		if got := outcome(verify.Decide(c.e, c.p, now)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSourcePatterns(t *testing.T) {
	covers := func(pattern string, pin extlock.Pin) bool {
		return verify.SignerRule{Sources: []string{pattern}}.Covers(pin)
	}
	git := extlock.Pin{Source: "github.com/acme/tools", Path: "skills/pdf", Via: "plugin:pdf@market"}
	for pattern, want := range map[string]bool{
		"*": true, "github.com/acme/*": true, "GitHub.com/Acme": true, "https://github.com/acme/tools/": true,
		"github.com/*/tools/skills/p*": true,
		"plugin:*@market":              true, "github.com/acm": false, "github.com/acme/tools/skills/doc": false, "*.com/tools": false,
		"acme/tools": true, "github:acme/*": true, "git@github.com:acme/tools.git": true, "tools": false, "": false,
	} {
		if covers(pattern, git) != want {
			t.Errorf("%q: want %t", pattern, want)
		}
	}
	for pattern, pin := range map[string]extlock.Pin{
		"pypi:MCP_Server.Git": {Source: "pypi:mcp-server-git"}, "pypi:a_b==1.2.*": {Source: "pypi:a-b", Version: "1.2.3"},
		"pypi:acme_*":    {Source: "pypi:acme-x"},
		"clawhub:acme/*": {Source: "clawhub:@acme/pdf"}, "docker://ghcr.io/acme": {Source: "oci://ghcr.io/acme/x"},
		"https://www.github.com/acme": git,
	} {
		if !covers(pattern, pin) {
			t.Errorf("%q, which is spelled as a reference may be, does not cover %s", pattern, pin.Source)
		}
	}
	for _, source := range []string{
		"github.com/acme-evil/x", "github.com.example.com/acme/x", "example.com/github.com/acme/x",
		"github.com/acme/../evil/x", "./github.com/acme/x",
	} {
		if covers("github.com/acme/*", extlock.Pin{Source: source}) {
			t.Errorf("%s passes for acme", source)
		}
	}
}

func TestDecideSourceRefusesOnlyWhatCouldNeverPass(t *testing.T) {
	p := verify.Policy{AllowSources: [][]string{{"github.com/acme/tools/skills/pdf", "npm:@acme/a@1.*", "./vendor/*"}}}
	for source, want := range map[string]bool{
		"github.com/acme/tools": true, "npm:@acme/a": true, "./vendor/pdf": true, "github.com/vendor/pdf": false,
		"": true, "github.com/acme/other": false, "npm:@acme/ab": false,
	} {
		if got := verify.DecideSource(source, p).Verdict.Allowed(); got != want {
			t.Errorf("%q: got %t", source, got)
		}
	}
}
