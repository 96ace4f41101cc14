package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
)

// use checks the extension behind a name, at the moment of its use. A name that
// no file declares is the host's own, or its account's, and no lock could hold it.
func (h *hookRun) use(ctx context.Context, use hook.Use) *objection {
	named := slices.DeleteFunc(slices.Clone(h.subjects(ctx)), func(u *subject) bool {
		return u.ev.Absent || !use.Names(u.Item, "") && !slices.ContainsFunc(u.parts, func(part host.Item) bool { return use.Names(part, u.Name) })
	})
	// Of several with one name, those count that this host would take.
	for _, likely := range []func(*subject) bool{
		func(u *subject) bool { return slices.Contains(u.Hosts, h.call.Host) },
		func(u *subject) bool { return u.State != host.Disabled },
	} {
		if slices.ContainsFunc(named, likely) {
			named = slices.DeleteFunc(named, func(u *subject) bool { return !likely(u) })
		}
	}
	return firstObjection(named, func(u *subject) *objection { return h.loadable(ctx, u) })
}

// loadable judges what is on disk, after clearing its cached bytecode.
func (h *hookRun) loadable(ctx context.Context, u *subject) *objection {
	if o := h.unusable(u.scope, u.title()); o != nil {
		return o
	}
	h.inspectForUse(ctx, u)
	return h.verdict(u)
}

func (h *hookRun) inspectForUse(ctx context.Context, u *subject) {
	// Without a record there is nothing to compare, and only policy could ask for more.
	policy := u.scope.cfg.Policy
	asked := u.needsScan() || len(policy.DenyDigests)+len(policy.DenySources)+len(policy.AllowSources) > 0
	if u.entry == nil && !u.ev.Editable && !u.Key.Kind.Defined() && !asked || u.ev.Fingerprint != "" {
		return
	}
	if h.inspect(ctx, u, hashing); u.entry != nil && u.scope.trusted {
		h.tidy(ctx, u)
	}
	if !u.ev.Editable {
		u.requireTrust()
	}
}

// sessionState tells a session that is starting what it must not use.
func (h *hookRun) sessionState(ctx context.Context) string {
	subjects := slices.DeleteFunc(lockable(h.subjects(ctx)), func(u *subject) bool {
		return h.broken[u.scope] != nil || u.scope.lock == nil && !u.ev.LockLost && !u.scope.cfg.Policy.RequireLock
	})
	if err := each(ctx, h.Workspace, "checking", cores, subjects, func(u *subject) { h.inspectForUse(ctx, u) }); err != nil {
		return "the extensions were not checked"
	}
	var lines []string
	for _, s := range []*scope{h.project, h.user} {
		if o := h.unusable(s, fmt.Sprintf("the %s's extensions", s.kind)); o != nil {
			lines = append(lines, report.Visible(o.reason)+o.steps())
		}
	}
	const most = 10
	refused := 0
	for _, u := range subjects {
		if h.allowed(u) {
			continue
		}
		if refused++; refused <= most {
			o := h.verdict(u)
			lines = append(lines, report.Visible(o.reason)+o.steps())
		}
	}
	if refused > most {
		lines = append(lines, fmt.Sprintf("and %d more; see them all: extlock audit", refused-most))
	}
	switch {
	case len(lines) > 0:
		return report.Redacted("do not use these, and tell the person that you work for; the commands are theirs to run:\n"+strings.Join(lines, "\n"), h.secrets...)
	case h.project.lock == nil && h.user.lock == nil:
		return "there is no lock, so the extensions that are here were not checked; new ones are refused"
	}
	return fmt.Sprintf("the extensions match the lock (%d checked)", len(subjects))
}
