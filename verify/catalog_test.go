package verify_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

type records struct {
	approvals   map[string][]verify.Approval
	revocations map[string][]verify.Revocation
	fault       error
}

func (r records) Approvals(key string) ([]verify.Approval, error) { return r.approvals[key], r.fault }
func (r records) Revocations(key string) ([]verify.Revocation, error) {
	return r.revocations[key], r.fault
}

func TestCatalogs(t *testing.T) {
	type E = verify.Evidence
	type C = verify.Catalog
	held := records{
		approvals: map[string][]verify.Approval{
			"h1:a":       {{Waivers: []verify.Waiver{{Rule: "bad", Reason: "read"}, {Rule: "old", Reason: "read", Expires: now}}}},
			"h1:server":  {{Tree: "h1:tree"}},
			"h1:revoked": {{}},
			"h1:boxed":   {{Grants: &extlock.Grants{Write: []string{"."}}}},
		},
		revocations: map[string][]verify.Revocation{
			"h1:revoked": {{}}, "h1:badtree": {{}}, "": {{Source: "github.com/evil"}, {Source: "npm:@evil/*"}},
			"npm:pad": {{InRange: func(version string) bool { return strings.HasPrefix(version, "1.") }}},
		},
	}
	team := C{Records: held, Published: now.Add(-time.Hour), MaxAge: time.Hour, Approves: true, Trusted: true}
	with := func(change func(*C)) C { c := team; change(&c); return c }
	pad := func(versions ...string) (pins []extlock.Pin) {
		for _, version := range versions {
			pins = append(pins, extlock.Pin{Type: extlock.SourceNPM, Source: "npm:pad", Version: version})
		}
		return pins
	}
	found := func(rule string) []extlock.Finding { return []extlock.Finding{{Rule: rule, Severity: extlock.High}} }
	record, damaged := &verify.Record{Fingerprint: "h1:a"}, records{held.approvals, nil, errors.New("damaged")}
	for name, c := range map[string]struct {
		evidence E
		catalog  C
		want     string
	}{
		"approved":        {E{Fingerprint: "h1:a"}, team, "pass"},
		"unapproved":      {E{Fingerprint: "h1:b"}, team, "block unapproved"},
		"unread":          {E{}, team, "incomplete unchecked"},
		"a lower layer's": {E{Fingerprint: "h1:a"}, with(func(c *C) { c.Approves = false }), "block unapproved"},
		"its tree":        {E{Fingerprint: "h1:server", Tree: "h1:tree"}, team, "pass"},
		"another tree":    {E{Fingerprint: "h1:server", Tree: "h1:other"}, team, "block unapproved"},
		"no tree":         {E{Fingerprint: "h1:server"}, team, "block unapproved"},
		"fewer grants":    {E{Fingerprint: "h1:boxed", Grants: &extlock.Grants{Read: []string{"."}}}, team, "pass"},
		"more grants":     {E{Fingerprint: "h1:boxed", Grants: &extlock.Grants{Net: []string{"*"}}}, team, "block unapproved"},
		"no sandbox":      {E{Fingerprint: "h1:boxed", Unconfined: "has no grants"}, team, "block unconfined"},
		"waived":          {E{Fingerprint: "h1:a", Findings: found("bad")}, team, "pass"},
		"waiver expired":  {E{Fingerprint: "h1:a", Findings: found("old")}, team, "block old"},
		"not trusted":     {E{Fingerprint: "h1:a", Findings: found("bad")}, with(func(c *C) { c.Trusted = false }), "block bad"},
		"revoked":         {E{Fingerprint: "h1:revoked"}, team, "block revoked"},
		"in a scan":       {E{Question: verify.Content, Fingerprint: "h1:revoked"}, team, "block revoked"},
		"revoked tree":    {E{Fingerprint: "h1:server", Tree: "h1:badtree"}, team, "block revoked"},
		"revoked source":  {E{Fingerprint: "h1:a", Pin: extlock.Pin{Source: "github.com/evil/x"}}, team, "block revoked"},
		"revoked scope":   {E{Fingerprint: "h1:a", Runs: []extlock.Pin{{Source: "npm:@evil/x"}}}, team, "block revoked"},
		"in range":        {E{Fingerprint: "h1:a", Runs: pad("2.0.0", "1.2.0")}, team, "block revoked"},
		"out of range":    {E{Fingerprint: "h1:a", Runs: pad("", "2.0.0")}, team, "pass"},
		"floating":        {E{Fingerprint: "h1:a", Runs: pad("")}, team, "incomplete unchecked"},
		"too old":         {E{Fingerprint: "h1:a"}, with(func(c *C) { c.MaxAge-- }), "incomplete catalog-stale"},
		"old, revoked":    {E{Fingerprint: "h1:revoked"}, with(func(c *C) { c.MaxAge-- }), "block revoked catalog-stale"},
		"no copy":         {E{Fingerprint: "h1:a"}, C{Approves: true}, "incomplete catalog-stale"},
		"own work":        {E{Fingerprint: "h1:b", Editable: true}, team, "pass"},
		"instructions":    {E{Fingerprint: "h1:b", Kind: extlock.Instructions}, C{}, "pass"},
		"crlf":            {E{Fingerprint: "h1:b", Record: record, Changes: changed(extlock.LineEndings)}, team, "review line-endings"},
		"drift":           {E{Fingerprint: "h1:b", Record: record, Changes: changed(extlock.Modified)}, team, "block drift"},
		"unreadable":      {E{Fingerprint: "h1:a"}, with(func(c *C) { c.Records = damaged }), "incomplete catalog-stale"},
	} {
		if got := outcome(verify.Decide(c.evidence, verify.Policy{Catalogs: []C{c.catalog}, RequireApproval: true}, now)); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
	policy := verify.Policy{Catalogs: []C{team}, RequireApproval: true}
	followed := E{Fingerprint: "h1:b", Record: record, Changes: changed(extlock.Modified), Follows: true, Scanned: true}
	if got := outcome(verify.Decide(followed, policy, now)); got != "block unapproved followed" {
		t.Errorf("what a host has updated: %s", got)
	}
}

func changed(how extlock.ChangeType) []extlock.Change {
	return []extlock.Change{{Path: "SKILL.md", Type: how}}
}
