// Package decide says whether an extension is allowed for a purpose. It is the
// only package that does, and it does no I/O.
//
// [Judge] turns what was gathered into the evidence for [verify.Decide], which
// applies the policy and the lock. The conditions that depend on what a command
// is about to do, such as trust in the project, are in conditions.go.
package decide

import (
	"fmt"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// A Purpose is what a command is about to do with an extension.
type Purpose uint

// The purposes for what is on disk.
const (
	Load   Purpose = 1 << iota // let its host load it
	Use                        // let a model use it now
	Edit                       // let a model write to it, while it is in no lock
	Watch                      // let it stay while guard runs
	Start                      // start it as a server
	Pin                        // have its host start it through extlock
	Listed                     // keep its entry, wherever its files are
	Adopt                      // lock it as it is
	Accept                     // lock it as it is, in place of its entry
	Grant                      // change its sandbox, and nothing else of its entry

	// The purposes for what comes from a source.

	Install // lock or install it
	Arrive  // let another installer install it
	Replace // lock it in place of its entry

	// The purposes that ask nothing about a lock.

	Scan   // say what its files hold
	Remove // take it away, which approves nothing

	// These are added to another purpose.

	Probe   // also start it, to read its tools
	Resolve // only fetch what it runs, which is how its signature becomes known
	Fetch   // only fetch more of it, so an approval is not asked for yet
	Export  // also hand its name and its files to a program that installs it
	Hold    // also make it the copy of a plugin that the user's host loads
	Confine // also start an agent that is to load nothing but what was approved
)

// Has reports whether p includes any of the given purposes.
func (p Purpose) Has(some Purpose) bool { return p&some != 0 }

func (p Purpose) question() verify.Question {
	switch {
	case p.Has(Adopt | Install | Arrive):
		return verify.Candidate
	case p.Has(Accept | Replace):
		return verify.Replacement
	case p.Has(Scan | Remove):
		return verify.Content
	}
	return verify.Installed
}

// A Case is an extension, and what a command means to do with it.
type Case struct {
	*extension.Extension
	Purpose Purpose
	// ApprovedSigners are the names that a person gave for a change of signer.
	ApprovedSigners []string
	// Granting is the sandbox that the command is about to give it, if it is.
	Granting *extlock.Grants
	// Remarks and Failures are what the command found beside the extension's
	// own evidence, such as a place that is taken.
	Remarks  []extlock.Finding
	Failures []error
}

// For returns the case of an extension and a purpose.
func For(ext *extension.Extension, purpose Purpose) Case {
	return Case{Extension: ext, Purpose: purpose}
}

// Remark adds a finding of one of the gate's own rules.
func (c *Case) Remark(rule, format string, args ...any) {
	c.RemarkAt(rule, "", fmt.Sprintf(format, args...))
}

// RemarkAt is [Case.Remark] for one of the extension's files.
func (c *Case) RemarkAt(rule, path, message string) {
	c.Remarks = append(slices.Clip(c.Remarks), verify.NewFinding(rule, path, message))
}

// Note adds a remark that changes no verdict.
func (c *Case) Note(format string, args ...any) { c.Remark(verify.RuleNote, format, args...) }

// Fail adds the errors that are not nil.
func (c *Case) Fail(errs ...error) {
	for _, err := range errs {
		if err != nil {
			c.Failures = append(slices.Clip(c.Failures), err)
		}
	}
}

// A Result is the gate's answer for an extension and for each of its parts.
type Result struct {
	verify.Decision
	Evidence verify.Evidence // what the gate was told
	Parts    []verify.Decision
}

// Worst returns the worst verdict of the extension and its parts.
func (r Result) Worst() extlock.Verdict {
	worst := r.Verdict
	for _, part := range r.Parts {
		worst = worst.Worst(part.Verdict)
	}
	return worst
}

// Allowed reports whether the gate lets the extension and all its parts through.
func (r Result) Allowed() bool { return r.Worst().Allowed() }

// Found reports whether the extension has a finding of a rule.
func (r Result) Found(rule string) bool {
	return slices.ContainsFunc(r.Findings, func(j verify.Judgement) bool { return j.Rule == rule })
}

// Judge decides a case.
func (c Case) Judge() Result { return c.judgeUnder(c.Scope.Config.Policy) }

// Allowed reports whether the gate lets the extension and all its parts through.
func (c Case) Allowed() bool { return c.Judge().Allowed() }

// Recordable is [Case.Allowed] for as much as could be checked. A server whose
// registry is out of reach can still have its definition locked.
func (c Case) Recordable() bool {
	if len(c.Gaps) > 0 {
		c.Extension = c.Clone()
		c.Gaps = nil
	}
	return c.Allowed()
}

// VerdictIfTrusted returns the extension's verdict if the project's waivers counted.
func (c Case) VerdictIfTrusted() extlock.Verdict {
	policy := c.Scope.Config.Policy
	policy.Waivers = slices.Concat(policy.Waivers, c.Scope.Config.Withheld)
	policy.Catalogs = slices.Clone(policy.Catalogs)
	for i := range policy.Catalogs {
		policy.Catalogs[i].Trusted = true
	}
	return c.judgeUnder(policy).Verdict
}

// NewEntry returns the entry that locks the extension.
func (c Case) NewEntry() lockfile.Entry {
	entry := c.AsEntry()
	entry.Waived = c.Judge().Waived()
	return entry
}

// FilledEntry returns the extension's entry with the fields that it lacked.
func (c Case) FilledEntry() lockfile.Entry {
	entry, found := *c.Entry, c.NewEntry()
	entry.Code, entry.Servers, entry.Tools = found.Code, found.Servers, found.Tools
	if len(entry.AllCode()) != len(c.Entry.AllCode()) {
		entry.Coverage, entry.Uncovered = found.Coverage, found.Uncovered
	}
	if !entry.Sourced() && found.Sourced() {
		entry.Pin, entry.Reference, entry.Skill = found.Pin, found.Reference, found.Skill
	}
	if entry.Findings != nil && found.Findings != nil {
		found.Findings.Files = entry.Findings.Files
		entry.Findings = found.Findings
	}
	if len(entry.Signers) == 0 {
		entry.Signers = found.Signers
	}
	entry.Capabilities = slices.Compact(slices.Sorted(slices.Values(slices.Concat(entry.Capabilities, found.Capabilities))))
	for _, f := range found.Waived {
		if !slices.Contains(entry.Waived, f) {
			entry.Waived = append(slices.Clip(entry.Waived), f)
		}
	}
	return entry
}

// judgeUnder asks the gate, and asks again if a condition of the purpose is not met.
func (c Case) judgeUnder(policy verify.Policy) Result {
	result := c.ask(policy)
	known := len(c.Remarks) + len(c.Failures)
	c.addConditions(result)
	if len(c.Remarks)+len(c.Failures) > known {
		return c.ask(policy)
	}
	return result
}

func (c Case) ask(policy verify.Policy) Result {
	policy = c.applicable(policy)
	evidence := c.evidence()
	spared := c.AwaitsUpgrade() && c.Purpose.Has(Load|Use|Edit)
	if spared {
		evidence, policy.RequireLock = c.beforeUpgrade(evidence), false
	}
	result := Result{Evidence: evidence, Decision: verify.Decide(evidence, policy, c.Scope.Now)}
	if c.Purpose.Has(Remove) || spared && !c.Scanned {
		return result
	}
	for _, part := range c.Parts {
		decision := verify.Decide(c.partEvidence(part, result), policy, c.Scope.Now)
		if result.Lock == extlock.Drifted && c.driftsIn(part) {
			decision.Verdict = decision.Verdict.Worst(result.Verdict)
		}
		result.Parts = append(result.Parts, decision)
	}
	return result
}

// driftsIn reports whether some of a plugin's drift is in one of its parts.
func (c Case) driftsIn(part extension.Part) bool {
	return slices.ContainsFunc(c.Changes, func(change extlock.Change) bool {
		_, own := part.Within(change.Path)
		return own && verify.IsDrift(change)
	})
}

// applicable leaves out the rules that have to wait. An edit is judged when the
// extension is used, and a package's signature once a release of it is chosen.
func (c Case) applicable(policy verify.Policy) verify.Policy {
	if _, fetches := c.Self().Launch(); fetches && (c.Purpose.Has(Resolve) || c.Offer != nil) && c.Self().Code.IsZero() {
		policy.RequireFullCoverage = policy.RequireFullCoverage && c.Self().Unpinnable // its packages are about to be locked
	}
	policy.RequireApproval = policy.RequireApproval && !c.Purpose.Has(Resolve|Fetch) // an approval covers its packages too
	switch {
	case c.Purpose.Has(Edit):
		return policy.Without(^verify.Need(0))
	case c.Purpose.Has(Resolve) && c.IsServer() && c.Self().Code.IsZero():
		return policy.Without(verify.NeedsSignature)
	}
	return policy
}

// Finding weighs a finding that is about a host or a lock, and no extension.
func Finding(s *scope.Scope, f extlock.Finding) verify.Decision {
	return verify.Decide(verify.Evidence{Question: verify.Content, Findings: []extlock.Finding{f}}, s.Config.Policy, s.Now)
}

// Source judges a source by its name alone, so that nothing is asked of one
// that policy rules out. It returns the reason if it is ruled out.
func Source(s *scope.Scope, source string) (extlock.Finding, bool) {
	decision := verify.DecideSource(source, s.Config.Policy)
	if decision.Verdict.Allowed() {
		return extlock.Finding{}, true
	}
	return decision.Findings[0].Finding, false
}
