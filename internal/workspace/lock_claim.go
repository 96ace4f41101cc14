package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/installer"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify"
)

// claimed returns the reference that another installer left, as a lock would
// spell it, or "" if there is none that holds on every machine.
func (w *Workspace) claimed(u *subject) string {
	if u.Claim == nil {
		return ""
	}
	ref, err := registry.Parse(u.Claim.Reference)
	if err != nil || ref.Type() == extlock.SourceLocal {
		return ""
	}
	// A marketplace's name is only this machine's word for it, and can be given to another.
	if at := strings.LastIndex(ref.String(), "@"); ref.Type() == registry.Marketplace {
		market, err := registry.Parse(w.machine.Marketplaces()[ref.String()[at+1:]])
		if err == nil && market.Type() != extlock.SourceLocal {
			return ref.String()[:at+1] + market.String()
		}
	}
	return ref.String()
}

// checkClaims asks the source that another installer named, for each subject
// that is known only by its bytes.
func (l *locker) checkClaims(ctx context.Context, subjects []*subject) error {
	if l.opts.Check {
		return nil
	}
	claimants := slices.DeleteFunc(slices.Clone(subjects), func(u *subject) bool {
		settled := u.entry != nil && (u.entry.Sourced() || u.decl != nil && u.decl.Source != "" || u.edited() || l.offline() || u.scope.memory.Refuted[u.Key.String()] == u.ev.Fingerprint)
		return settled || u.ev.Editable || u.ev.Generated || u.table == nil || u.Key.Kind.Defined() || u.Key.Root == enabledRoot || l.claimed(u) == ""
	})
	return each(ctx, l.Workspace, "checking origins", connections, claimants, func(u *subject) { l.checkClaim(ctx, u) })
}

// checkClaim makes a claim the pin only if the source has these very bytes.
func (w *Workspace) checkClaim(ctx context.Context, u *subject) {
	reference := w.claimed(u)
	unproven := func(why string) {
		u.raise(verify.RuleNote, "%s says it came from %s, but %s; it is locked by its bytes alone", u.Claim.Installer, reference, why)
	}
	if w.offline() {
		unproven("that was not checked offline")
		return
	}
	c, err := w.claimedRelease(ctx, u, reference)
	switch {
	case err != nil:
		unproven("that could not be checked: " + strings.SplitN(err.Error(), "\n", 2)[0])
		w.refute(u, err)
	case c.table == nil:
		w.refute(u, errors.Join(c.ev.Errors...))
		unproven("that could not be checked: " + w.decide(c).Findings[0].Message)
	default:
		differs, allowed := installer.Compare(u.Claim.Installer, c.table, u.table)
		if why := installer.Rewritten(u.Claim.Installer, c.ev.Pin, c.files, u.Path, differs, u.scope.cfg.Limits); why != "" {
			u.raise(verify.RuleNote, "matches %s, allowing for %s. The source cannot give these very bytes, so there is no pin until it is added from there", reference, why)
			w.refute(u, nil)
			return
		}
		if len(differs) > 0 {
			unproven("the source differs in " + strings.Join(differs[:min(len(differs), 5)], ", "))
			w.refute(u, nil)
			return
		}
		if len(allowed) > 0 {
			u.raise(verify.RuleNote, "matches %s, allowing for what %s changes: %s", reference, u.Claim.Installer, strings.Join(allowed, "; "))
		}
		u.ev.Pin, u.reference, u.skill, u.ev.Published = c.ev.Pin, reference, c.skill, c.ev.Published
		u.ev.Errors, u.learned = append(u.ev.Errors, c.ev.Errors...), true
		for _, f := range c.ev.Findings {
			if !slices.Contains(u.ev.Findings, f) && f.Path == "" {
				u.ev.Findings = append(u.ev.Findings, f)
			}
		}
		if c.ev.Fingerprint == u.ev.Fingerprint {
			u.ev.Signature = c.ev.Signature
			w.keep(c)
		}
	}
}

// refute remembers a claim that its source did not bear out, so that the next
// lock does not ask again. An outage settles nothing.
func (w *Workspace) refute(u *subject, why error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if memory := &u.scope.memory; !errors.Is(why, registry.ErrUnreachable) {
		if memory.Refuted == nil {
			memory.Refuted = map[string]string{}
		}
		memory.Refuted[u.Key.String()] = u.ev.Fingerprint
	}
}

// claimedRelease fetches the release that a claim names, or else the newest.
func (w *Workspace) claimedRelease(ctx context.Context, u *subject, reference string) (*subject, error) {
	ref, err := registry.Parse(reference)
	if err != nil {
		return nil, err
	}
	exact := reference
	switch base, _, _ := strings.Cut(reference, "#"); {
	case ref.Type() == extlock.SourceGit && u.Claim.Revision != "":
		exact = base + "#" + u.Claim.Revision
	case ref.Type() == extlock.SourceClawHub && u.Claim.Version != "" && !strings.HasSuffix(reference, "@"+u.Claim.Version):
		exact += "@" + u.Claim.Version
	}
	req := request{kind: u.Key.Kind}
	if req.ref, err = registry.Parse(exact); err != nil {
		return nil, err
	}
	candidates, err := w.resolve(ctx, req)
	if err != nil { // the source holds several
		req.skills = []string{u.Name}
		candidates, err = w.resolve(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	if c := candidates[0]; exact != reference && c.table != nil {
		// A commit can be fetched from a repository whose branches never had it.
		return c, w.client(u.scope).Confirm(ctx, ref, c.ev.Pin)
	}
	return candidates[0], nil
}
