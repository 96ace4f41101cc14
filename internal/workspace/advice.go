package workspace

import (
	"errors"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/deps"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server"
	"github.com/extlock/extlock/verify"
)

// advice returns the commands that deal with what the gate found.
func (w *Workspace) advice(u *subject, row report.Extension) []report.Step {
	var steps []report.Step
	name := u.selector()
	add := func(why, verb string, words ...string) {
		if step := u.scope.step(why, verb, words...); !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	if row.Verdict != extlock.Pass && w.trustWouldHelp(u, row) {
		return []report.Step{{Why: "Its exception in extlock.toml counts once you trust the project", Command: "extlock trust"}}
	}
	if why := u.scope.cfg.Forbidden; why != "" && row.Verdict == extlock.Block &&
		(u.withheld() || slices.ContainsFunc(row.Findings, func(j verify.Judgement) bool { return j.Waivable })) {
		add("No waiver, editable or mutable counts here, since "+why, "policy")
	}
	if slices.ContainsFunc(u.ev.Errors, func(err error) bool { _, ok := errors.AsType[*deps.EditedError](err); return ok }) {
		add("Set its tree aside, and build it again", "install --restore", name)
	}
	if u.scope.cfg.Sealed && row.Verdict == extlock.Block && u.withheld() {
		add("No editable, mutable or follow counts here, since a higher layer wants the lock signed", "policy")
	}
	sourced := u.entry != nil && u.entry.Sourced()
	for _, f := range row.Findings {
		if f.Verdict == extlock.Pass {
			continue
		}
		switch f.Rule {
		case server.RuleUnpinned, server.RuleFloatingTree:
			if _, ok := u.server.Fetches(); ok && !u.unpinnable && u.Key.Kind == extlock.MCP && u.entry != nil && row.Lock == extlock.Locked {
				if u.code.IsZero() {
					add("Lock what it runs", "lock")
				}
				add("Have the host run only that", "pin", name)
			}
		case verify.RuleDrift:
			switch {
			case u.diff != nil && u.ev.Question == verify.Installed:
				add("Read the new text, and approve it", "accept --probe", name)
			case u.Key.Root == enabledRoot && sourced:
				add("If its marketplace has this version, approve it", "update", name)
			case u.ev.Question != verify.Installed:
				add("See the change, and approve it", "update", name)
			case sourced:
				add("Keep the change", "accept", name)
				add("Undo it", "install --restore", name)
			default:
				add("Keep the change", "accept", name)
				add("Set it aside", "remove", name)
			}
		case verify.RuleFollowed:
			add("Record it", "accept", name)
		case verify.RuleMissing:
			if sourced {
				add("Put it back", "install")
			}
			add("Forget it", "remove", name)
		case verify.RuleUnlocked:
			add("Approve it", "lock")
			add("Set it aside", "remove", name)
		case verify.RuleLockLost:
			add("Restore the lock from version control, or if it was removed on purpose", "trust --forget")
		case verify.RuleLockOutdated:
			add("Bring the lock up to date", "lock")
		case verify.RuleLockStale:
			add("Drop the entry", "lock --prune")
		case verify.RuleMode, verify.RuleBytecodeCache:
			add("Mend it", "install")
		case verify.RuleUntrusted:
			add("Read extlock.toml and .npmrc, then", "trust")
		case extlock.RuleSourceChanged:
			add("See what it has now", "update", name)
		case verify.RuleSignerChanged:
			add("If the publisher confirms it", "update", name, "--signer", signerName(row.Signature))
		case verify.RuleDeniedSource, verify.RuleDeniedDigest, verify.RuleDeniedCapability, verify.RuleReleaseAge,
			verify.RuleSignerRequired, verify.RuleWrongSigner:
			add("See the rules in force", "policy")
		}
	}
	return steps
}

func signerName(sig extlock.Signature) string {
	if len(sig.Signers) == 0 {
		return verify.NoSigner
	}
	return sig.Signers[0].String()
}

// trustWouldHelp reports whether the lack of trust changed a result.
func (w *Workspace) trustWouldHelp(u *subject, row report.Extension) bool {
	if u.scope.trusted || u.scope.cfg.Forbidden != "" {
		return false
	}
	if u.withheld() && !u.scope.cfg.Sealed && (u.decl.Editable || u.decl.Follow && row.Lock == extlock.Drifted ||
		slices.ContainsFunc(row.Changes, func(c extlock.Change) bool { return c.Type == extlock.Added && u.decl.Mutable.Match(c.Path, false) })) {
		return true
	}
	policy := u.scope.cfg.Policy
	policy.Waivers = slices.Concat(policy.Waivers, u.scope.cfg.Withheld)
	return len(u.scope.cfg.Withheld) > 0 && verify.Decide(u.ev, policy, w.now).Verdict != row.Verdict
}
