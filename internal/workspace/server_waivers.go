package workspace

import (
	"cmp"
	"slices"
	"sync"

	"github.com/extlock/extlock"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

// evidence is all that the gate is told. A server's packages and tools are
// attached under digests of their own, so that a waiver lapses when they change.
func (u *subject) evidence() verify.Evidence {
	ev := u.ev
	recorded := ev.Record != nil && len(ev.Record.Waived) > 0
	if len(u.inCode)+len(u.recorded.Packages) > 0 || ev.Record != nil && u.hasCode() && (recorded || ev.Scanned) {
		ev.Attachments = append(ev.Attachments, verify.Attachment{Digest: server.CodeDigest(u.allCode()), Findings: u.inCode, Recorded: u.recorded.Packages})
	}
	if len(u.inTools)+len(u.recorded.Tools) > 0 || recorded && len(u.tools) > 0 {
		ev.Attachments = append(ev.Attachments, verify.Attachment{Digest: server.ToolsDigest(u.tools), Findings: u.inTools, Recorded: u.recorded.Tools})
	}
	if len(u.scope.cfg.Policy.DenyDigests) > 0 {
		for _, code := range u.allCode() {
			for _, p := range code.Packages {
				ev.Digests = append(ev.Digests, p.Digest)
				for _, wheel := range p.Wheels {
					ev.Digests = append(ev.Digests, "sha256:"+wheel)
				}
			}
		}
	}
	return ev
}

func (u *subject) hasCode() bool { return !u.code.IsZero() || len(u.servers) > 0 }

func (u *subject) allCode() []lockfile.Code {
	return lockfile.Entry{Code: u.code, Servers: u.servers}.AllCode()
}

// waivedIn returns those of its entry's waived findings that a waiver places
// under a digest. The lock itself does not say where they were found.
func (u *subject) waivedIn(digest string) []extlock.Finding {
	var found []extlock.Finding
	for _, f := range u.entry.Waived {
		if slices.ContainsFunc(u.scope.cfg.Policy.Waivers, func(w verify.Waiver) bool { return w.Rule == f.Rule && w.Digest == digest }) {
			f.Message = "needed a waiver when it was locked"
			found = append(found, f)
		}
	}
	return found
}

// keepTools carries the recorded tools, and what was waived in them, over to a new record.
func (u *subject) keepTools() {
	if u.tools = u.entry.Tools; len(u.tools) > 0 {
		u.inTools = u.waivedIn(server.ToolsDigest(u.tools))
		u.recorded.Tools = cmp.Or(u.entry.Findings, new(lockfile.Findings)).Tools
		u.unscanned = u.entry.Findings == nil
	}
}

// keepWaived does the same for code that stays as it is, and is not scanned again.
func (u *subject) keepWaived() {
	u.inCode = u.waivedIn(server.CodeDigest(u.allCode()))
	for _, f := range u.entry.Waived {
		if !hasRule(u.inCode, f.Rule) && !hasRule(u.inTools, f.Rule) {
			u.ev.Findings = append(u.ev.Findings, f)
		}
	}
}

func hasRule(findings []extlock.Finding, rule string) bool {
	return slices.ContainsFunc(findings, func(f extlock.Finding) bool { return f.Rule == rule })
}

// findings returns what a lock records of a subject's findings, or nil if it records none.
func (u *subject) findings() *lockfile.Findings {
	if u.unscanned || u.scope.lock.Version() < lockfile.Latest {
		return nil
	}
	return &lockfile.Findings{
		Files:    summarise(u.ev.Findings, u.recorded.Files),
		Packages: summarise(u.inCode, u.recorded.Packages),
		Tools:    summarise(u.inTools, u.recorded.Tools),
	}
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
	ids := map[string]bool{}
	for _, rule := range scanner.Rules() {
		ids[rule.ID] = true
	}
	return ids
})
