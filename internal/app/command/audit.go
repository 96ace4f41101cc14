package command

import (
	"context"
	"errors"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/permit"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/verify"
)

// AuditOptions are the flags of audit.
type AuditOptions struct {
	Online bool     // also ask OSV about advisories
	Hosts  []string // only what these load
}

// Audit finds and scans everything that any host loads, in both scopes or with
// --global in the user's, and compares it with the locks that exist. It writes nothing.
func Audit(ctx context.Context, options scope.Options, opts AuditOptions) (*report.Report, error) {
	s, err := withSettings(options, scope.Mode{Command: "audit", Offline: !opts.Online})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := s.Sync(ctx); err != nil {
		return nil, err
	}
	scopes := []*scope.Scope{s.User, s.Project}
	if s.Global {
		scopes = scopes[:1]
	}
	r := s.NewReport()
	for _, each := range scopes {
		if err := readLockForAudit(r, each); err != nil {
			return nil, err
		}
	}
	v, err := survey.Take(scopes...)
	if err != nil {
		return nil, err
	}
	refs, err := v.ForHosts(v.Refs, opts.Hosts)
	if err != nil {
		return nil, err
	}
	rows, err := inspect(ctx, s, refs, evidence.Scanning)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		published := row.Key.Kind == extlock.Skill || row.Key.Kind == extlock.Plugin
		if published && row.Pin.IsZero() && row.Claim == nil && !row.Editable && !row.Generated {
			row.Remark(verify.RuleNoOrigin, "nothing says where it came from")
		}
		if row.IsServer() && row.Entry != nil {
			for _, denial := range permit.Denials(row.Ref) {
				row.Remark(verify.RuleSandboxDenied, "%s", denial)
			}
		}
	}
	if opts.Online || len(s.User.Config.OSVArchives) > 0 {
		lookUp := func(row *explain.Row) { row.Extension = evidence.WithAdvisories(ctx, row.Extension) }
		if err := scope.Each(ctx, s.UI, "looking up advisories", scope.Connections, rows, lookUp); err != nil {
			return nil, err
		}
	}
	for _, note := range v.Notes {
		if len(opts.Hosts) == 0 || survey.NamesHost(opts.Hosts, note.Host) {
			explain.Note(r, s.User, note.Host, note.Finding)
		}
	}
	r.AddProblems(v.Problems...)
	return explain.Report(s, r, worstOfEachKey(rows)...), nil
}

// readLockForAudit goes on without a lock that its signers did not sign, so that the rest is still listed.
func readLockForAudit(r *report.Report, s *scope.Scope) error {
	err := s.ReadLock()
	if refused, ok := errors.AsType[*scope.RefusedError](err); ok {
		r.Notes, r.Verdict = append(r.Notes, refused.Report.Notes...), r.Verdict.Worst(refused.Report.Verdict)
		s.Config.Policy.RequireLock, r.Unsigned = false, true // the note says it once
	} else if err != nil {
		return err
	}
	explain.NoteLostLock(r, s)
	explain.NoteOldLock(r, s)
	return nil
}

// worstOfEachKey lists what both locks hold once, as the lock that thinks worse of it has it.
func worstOfEachKey(rows []*explain.Row) []*explain.Row {
	worst := map[extlock.Key]*explain.Row{}
	for _, row := range rows {
		other := worst[row.Key]
		if other == nil || row.Judge().Verdict.Compare(other.Judge().Verdict) >= 0 {
			worst[row.Key] = row
		}
	}
	return survey.Filter(rows, func(row *explain.Row) bool { return worst[row.Key] == row })
}
