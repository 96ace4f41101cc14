package workspace

import (
	"context"
	"errors"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/verify"
)

// Audit finds and scans everything that any host loads, in both scopes or with
// --global in the user's, and compares it with the locks that exist. It writes
// nothing, and only with online does it ask about advisories.
func (w *Workspace) Audit(ctx context.Context, online bool, hosts []string) (*report.Report, error) {
	w.network.offline = !online
	if err := w.configure(); err != nil {
		return nil, err
	}
	scopes := []*scope{w.user, w.project}
	if w.opts.Global {
		scopes = scopes[:1]
	}
	r := w.newReport("audit")
	for _, s := range scopes {
		err := w.readLock(s, "audit")
		// A lock that its signers did not sign counts for nothing, and the rest is still listed.
		if refused, ok := errors.AsType[*RefusedError](err); ok {
			r.Notes, r.Verdict = append(r.Notes, refused.Report.Notes...), r.Verdict.Worst(refused.Report.Verdict)
			s.cfg.Policy.RequireLock, r.Unsigned = false, true // the note says it once
		} else if err != nil {
			return nil, err
		}
		w.noteLost(r, s)
		w.noteOldLock(r, s)
	}
	v, err := w.survey(scopes...)
	if err != nil {
		return nil, err
	}
	if v.subjects, err = w.forHosts(v.subjects, hosts); err != nil {
		return nil, err
	}
	if err := w.inspectAll(ctx, v.subjects, scanning); err != nil {
		return nil, err
	}
	for _, u := range v.subjects {
		if kind := u.Key.Kind; (kind == extlock.Skill || kind == extlock.Plugin) && u.ev.Pin.IsZero() && u.Claim == nil && !u.ev.Editable && !u.ev.Generated {
			u.raise(verify.RuleNoOrigin, "nothing says where it came from")
		}
	}
	if online || len(w.user.cfg.OSVArchives) > 0 {
		if err := each(ctx, w, "looking up advisories", connections, v.subjects, func(u *subject) { w.lookUpInstalled(ctx, u) }); err != nil {
			return nil, err
		}
	}
	// What both locks hold is listed once, as the lock that thinks worse of it has it.
	worst := map[extlock.Key]*subject{}
	for _, u := range v.subjects {
		if other := worst[u.Key]; other == nil || w.decide(u).Verdict.Compare(w.decide(other).Verdict) >= 0 {
			worst[u.Key] = u
		}
	}
	v.subjects = slices.DeleteFunc(v.subjects, func(u *subject) bool { return worst[u.Key] != u })
	for _, n := range v.notes {
		if len(hosts) == 0 || namesHost(hosts, n.Host) {
			w.note(r, w.user, n.Host, n.Finding)
		}
	}
	r.AddProblems(v.problems...)
	return w.report(r, v.subjects...), nil
}
