package workspace

import (
	"cmp"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

func (w *Workspace) decide(u *subject) verify.Decision {
	return verify.Decide(u.evidence(), u.policy(), w.now)
}

func (u *subject) policy() verify.Policy {
	p := u.scope.cfg.Policy
	if u.provisional {
		p.RequireSignature, p.Signers = false, nil
		if u.ev.Fingerprint == "" {
			p.DenyDigests, p.DenyCapabilities, p.AllowSources, p.DenySources = nil, nil, nil, nil
		}
	}
	return p
}

// mayResolve reports whether what a subject runs may be fetched, which is how its signature becomes known.
func (w *Workspace) mayResolve(u *subject) bool {
	early := *u
	early.provisional = u.Key.Kind == extlock.MCP && u.code.IsZero()
	return w.allowed(&early)
}

// allowed reports whether the gate lets a subject and all its parts through.
func (w *Workspace) allowed(u *subject) bool {
	return !slices.ContainsFunc(w.rows(u), func(e report.Extension) bool { return !e.Verdict.Allowed() })
}

// recordable is [Workspace.allowed] for what was checked of a subject. A server
// whose registry is out of reach can still have its definition locked.
func (w *Workspace) recordable(u *subject) bool {
	checked := *u
	checked.gaps = nil
	return w.allowed(&checked)
}

// record returns the entry that locks a subject under a key.
func (w *Workspace) record(u *subject, key extlock.Key) lockfile.Entry {
	e := lockfile.Entry{
		Key: key, Name: secret.Redact(u.Name), Reference: u.reference, Skill: u.skill, Pin: u.ev.Pin, Files: u.table,
		Waived: w.decide(u).Waived(), Capabilities: report.Redacted(u.ev.Capabilities, u.server.secrets...),
		Definition: u.server.shown, Coverage: u.coverage(), Code: u.code, Servers: u.servers, Tools: u.tools, Findings: u.findings(),
	}
	if u.ev.Signature != nil {
		e.Signers = u.ev.Signature.Signers
	}
	return e
}

// report adds subjects to r, each with what to do next.
func (w *Workspace) report(r *report.Report, subjects ...*subject) *report.Report {
	r.Extensions = slices.Grow(r.Extensions, len(subjects))
	for _, u := range subjects {
		r.Add(w.advisedRows(u)...)
	}
	return w.seal(r)
}

// advisedRows adds the next step to a subject's rows.
func (w *Workspace) advisedRows(u *subject) []report.Extension {
	rows := w.rows(u)
	if rows[0].Next = u.next; u.next == nil {
		rows[0].Next = w.advice(u, rows[0])
	}
	return rows
}

// rows judges a subject, and then each of its parts.
func (w *Workspace) rows(u *subject) []report.Extension {
	ev := u.evidence()
	ev.Errors = slices.Concat(ev.Errors, u.gaps)
	row := newRow(u.Item, ev, verify.Decide(ev, u.policy(), w.now))
	row.Description, row.Reference, row.Pin, row.Files = u.description, u.reference, u.ev.Pin, len(u.table)
	row.Action, row.Diff, row.Lock = u.action, u.diff, cmp.Or(u.state, row.Lock)
	row.NoWaivers = u.scope.cfg.Forbidden != "" || w.trustWouldHelp(u, row)
	row.Patches = u.patches
	u.showServer(&row)
	if u.changes != nil {
		row.Changes = slices.Clone(u.changes)
	}
	for i, c := range row.Changes {
		if c.Path == lockfile.DefinitionPath {
			row.Changes[i].Path, row.Changes[i].Detail = filepath.Base(cmp.Or(u.Path, u.Name)), itsEntry
		}
	}
	if e := u.entry; e != nil {
		if row.Origin = report.Adopted; !u.ev.Pin.IsZero() {
			row.Origin = report.Sourced
		}
		if u.ev.Absent {
			row.Digest = u.ev.Record.Fingerprint
		}
		if !u.ev.Scanned {
			row.Capabilities = e.Capabilities
		}
		if u.ev.Signature == nil && len(e.Signers) > 0 && row.Lock == extlock.Locked {
			row.Signature = *signatureOf(*e)
			if w.unproven(u) {
				row.Signature = extlock.Signature{Status: extlock.Untrusted, Reason: "only the lock names its signer, and the project is not trusted"}
			}
		}
	}
	rows := []report.Extension{row}
	for _, part := range u.parts {
		rows = append(rows, w.partRow(u, part, row))
	}
	return rows
}

// itsEntry keeps a change of a definition from reading as one of its whole file.
const itsEntry = "its definition, in this file"

func newRow(item host.Item, ev verify.Evidence, d verify.Decision) report.Extension {
	row := report.Extension{
		Kind: item.Key.Kind, Name: item.Name, Path: item.Path, Hosts: item.Hosts, Scope: item.Scope,
		State: string(cmp.Or(item.State, host.Active)), Lock: d.Lock, Digest: ev.Fingerprint, Verdict: d.Verdict,
		Signature: extlock.Signature{Status: extlock.Unsigned}, Capabilities: ev.Capabilities, Changes: ev.Changes, Findings: d.Findings,
	}
	if item.Key.Root != "" {
		row.Key = item.Key.String()
	}
	if ev.Signature != nil {
		row.Signature = *ev.Signature
	}
	if c := item.Claim; c != nil {
		row.Claim = &report.Claim{Installer: c.Installer, Reference: c.Reference, Version: cmp.Or(c.Version, c.Revision)}
	}
	return row
}

// partRow judges a plugin's skill, server or hook by its share of the plugin's
// evidence, so that no file is read twice.
func (w *Workspace) partRow(u *subject, item host.Item, parent report.Extension) report.Extension {
	dir := u.pathOfPart(item)
	if item.Key.Root == "" { // it goes wherever its plugin will
		item.Hosts = u.Hosts
		if u.Path != "" {
			item.Path = filepath.Join(u.Path, filepath.FromSlash(dir))
		}
	}
	prefix := dir + "/"
	own := func(path string) (string, bool) {
		if rest, ok := strings.CutPrefix(path, prefix); ok {
			return rest, true
		}
		return path, path == dir
	}
	item.Scope = u.Scope
	part := &subject{Item: item, scope: u.scope, ev: verify.Evidence{
		Question: u.ev.Question, Kind: item.Key.Kind, Part: true, Findings: slices.Clone(item.Findings),
		Fingerprint: u.ev.Fingerprint, // which is what a waiver names
	}}
	if u.ev.Record != nil && u.ev.Question == verify.Installed && parent.Lock == extlock.Locked {
		part.ev.Fingerprint = u.ev.Record.Fingerprint
	}
	for _, f := range u.ev.Findings {
		var ok bool
		if f.Path, ok = own(f.Path); ok {
			part.ev.Findings = append(part.ev.Findings, f)
		}
	}
	from := func(path string) int {
		return sort.Search(len(u.table), func(i int) bool { return u.table[i].Path >= path })
	}
	for _, f := range u.table[from(dir):from(dir+"0")] { // "0" follows "/"
		var ok bool
		if f.Path, ok = own(f.Path); ok {
			part.table = append(part.table, f)
		}
	}
	if item.Definition != nil {
		w.describePart(part, u.ev.Scanned)
		if item.Key.Kind == extlock.MCP {
			part.code = u.servers[item.Name]
		}
	}
	row := newRow(item, part.ev, w.decide(part))
	row.Parent, row.ParentKey, row.Lock, row.Digest = u.Name, parent.Key, parent.Lock, ""
	if item.Definition == nil {
		row.Capabilities = u.partsCan[dir]
	}
	if len(part.table) > 0 {
		row.Digest = part.table.Fingerprint()
	}
	for _, c := range u.ev.Changes {
		var ok bool
		if c.Path, ok = own(c.Path); ok {
			row.Changes = append(row.Changes, c)
		}
	}
	if parent.Lock == extlock.Drifted {
		if row.Lock = extlock.Locked; slices.ContainsFunc(row.Changes, verify.IsDrift) {
			row.Lock, row.Verdict = extlock.Drifted, row.Verdict.Worst(parent.Verdict)
		}
	}
	part.showServer(&row)
	return row
}

// note reports a finding about a host or a lock, weighed like any other.
func (w *Workspace) note(r *report.Report, s *scope, about string, f extlock.Finding, next ...report.Step) {
	r.AddNotes(about, verify.Decide(verify.Evidence{Question: verify.Content, Findings: []extlock.Finding{f}}, s.cfg.Policy, w.now), next...)
}

// noteOldLock says that a lock lacks what the latest version holds.
func (w *Workspace) noteOldLock(r *report.Report, s *scope) {
	message := "has version 1, which records no findings for a stricter fail_on to judge"
	if s.lock.Version() == lockfile.Latest {
		var names []string
		for _, e := range s.lock.Entries() {
			if e.Findings == nil {
				names = append(names, e.Name)
			}
		}
		if names == nil {
			return
		}
		message = "records no findings for " + strings.Join(report.Few(names, 5), ", ")
	}
	w.note(r, s, s.lockPath(), verify.NewFinding(verify.RuleLockUpgrade, "", message+"; run: "+s.command("lock --upgrade")))
}

// noteLost reports a lock that has vanished.
func (w *Workspace) noteLost(r *report.Report, s *scope) {
	if s.lost() {
		w.note(r, s, s.lockPath(), verify.NewFinding(verify.RuleLockLost, "", "was here, and is gone"), s.step("Restore it, or if it was removed on purpose", "trust --forget"))
	}
}
