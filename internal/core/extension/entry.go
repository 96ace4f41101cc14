package extension

import (
	"slices"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

// AsEntry returns what a lock would hold of the extension, but for its waived
// findings, which depend on the verdict.
func (e *Extension) AsEntry() lockfile.Entry {
	self := e.Self()
	entry := lockfile.Entry{
		Key: e.Key, Name: secret.Redact(e.Name), Reference: e.Reference, Skill: e.Skill, Pin: e.Pin, Files: e.Table, Links: e.Links(),
		Capabilities: report.Redacted(e.Capabilities, self.Secrets...),
		Definition:   self.Shown, Installed: e.Installed(), Tools: self.Tools, Sandbox: e.Grants(),
	}
	entry.Coverage, entry.Uncovered = e.Coverage()
	if e.Scope.Lock.Version() < lockfile.Latest && entry.Coverage == lockfile.CoverageFull && !self.Local && self.Code.IsZero() {
		entry.Coverage = lockfile.CoverageDefinition // as version 1 has always had it
	}
	entry.Uncovered = report.Redacted(entry.Uncovered, self.Secrets...)
	entry.Code, entry.Servers = e.codeByName()
	if e.Signature != nil {
		entry.Signers = e.Signature.Signers
	}
	if !e.Unrecorded && e.Scope.Lock.Version() == lockfile.Latest {
		entry.Findings = &lockfile.Findings{
			Files:    summarise(e.Findings, e.Recorded.Files),
			Packages: summarise(e.InPackages, e.Recorded.Packages),
			Tools:    summarise(e.InTools, e.Recorded.Tools),
		}
	}
	return entry
}

// summarise keeps each rule and severity of the scanner's, from medium up. Other
// findings are made again at each check, or change with time, as advisories do.
func summarise(lists ...[]extlock.Finding) []extlock.Finding {
	var kept []extlock.Finding
	for _, f := range slices.Concat(lists...) {
		if f.Severity.Compare(extlock.Medium) >= 0 && scannerRules()[f.Rule] {
			kept = append(kept, extlock.Finding{Rule: f.Rule, Severity: f.Severity})
		}
	}
	slices.SortFunc(kept, extlock.Finding.Compare)
	return slices.Compact(kept)
}

var scannerRules = sync.OnceValue(func() map[string]bool {
	ids := map[string]bool{host.RuleRiskySetting: true} // it stands in for a scan of the setting
	for _, rule := range scanner.Rules() {
		ids[rule.ID] = true
	}
	return ids
})

// SignatureOf returns the signature that an entry records.
func SignatureOf(entry lockfile.Entry) *extlock.Signature {
	if len(entry.Signers) == 0 {
		return &extlock.Signature{Status: extlock.Unsigned}
	}
	return &extlock.Signature{Status: extlock.Verified, Signers: entry.Signers}
}

// WaivedIn returns those of its entry's waived findings that a waiver places
// under a digest. The entry itself does not say where they were found.
func (r Ref) WaivedIn(digest string) []extlock.Finding {
	var found []extlock.Finding
	for _, f := range r.Entry.Waived {
		names := func(w verify.Waiver) bool { return w.Rule == f.Rule && w.Digest == digest }
		if slices.ContainsFunc(r.Scope.Config.Policy.Waivers, names) {
			f.Message = "needed a waiver when it was locked"
			found = append(found, f)
		}
	}
	return found
}

// HasRule reports whether any of the findings is of a rule.
func HasRule(findings []extlock.Finding, rule string) bool {
	return slices.ContainsFunc(findings, func(f extlock.Finding) bool { return f.Rule == rule })
}
