package decide

import (
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/verify"
)

// addReviewed tells the gate what a catalogue approves and revokes by, beside the fingerprint.
func (c Case) addReviewed(e *verify.Evidence) {
	if len(c.Scope.Config.Policy.Catalogs) == 0 {
		return
	}
	installed := c.Installed()
	if c.Entry != nil && !c.Purpose.Has(Accept|Replace) { // a difference from that is drift
		installed = c.Entry.Installed
	}
	e.Tree = definition.TreeDigest(c.Code(), installed)
	if e.Grants = c.Granting; !c.Purpose.Has(Grant) { // grants that are too wide must not keep a person from changing them
		e.Grants = c.Grants()
	}
	for _, part := range c.Parts {
		e.Digests = append(e.Digests, c.DigestOf(part))
	}
}

// ApprovedOnlyInSandbox reports whether the approval that lets a server run has grants.
func ApprovedOnlyInSandbox(ext *extension.Extension) bool {
	if !ext.Scope.Config.Policy.RequireApproval {
		return false
	}
	approval := For(ext, Start).Judge().Approval
	return approval != nil && approval.Grants != nil
}

// Revoked reports whether a catalogue revokes any of some packages or images.
func Revoked(s *scope.Scope, pins ...extlock.Pin) bool {
	policy := verify.Policy{Catalogs: s.Config.Policy.Catalogs, Base: s.Config.Policy.Base}
	decision := verify.Decide(verify.Evidence{Part: true, Runs: pins}, policy, s.Now)
	return slices.ContainsFunc(decision.Findings, func(j verify.Judgement) bool { return j.Rule == verify.RuleRevoked })
}
