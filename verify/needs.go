package verify

import "github.com/extlock/extlock"

// A Need is a kind of evidence without which some rule cannot be applied. Several are joined with |.
type Need uint

// The needs.
const (
	NeedsFingerprint Need = 1 << iota
	NeedsOrigin
	NeedsCapabilities
	NeedsReleaseTime
	NeedsSignature
	NeedsCoverage
	// NeedsIdentity is a fingerprint too. For what is locked, a comparison of the files that it covers is enough.
	NeedsIdentity
)

// A demand ties a policy key to the evidence that its rule needs.
type demand struct {
	key     string // as a message names it
	need    Need
	applies func(Policy, extlock.Pin) bool
	unset   func(*Policy)
}

// demands has a row for each policy key that needs evidence. What callers
// gather, and what the gate calls unchecked, both follow from it.
var demands = []demand{
	{
		key: "deny_digests", need: NeedsFingerprint,
		applies: func(p Policy, _ extlock.Pin) bool { return len(p.DenyDigests) > 0 },
		unset:   func(p *Policy) { p.DenyDigests = nil },
	},
	{
		key: "the catalogues", need: NeedsIdentity,
		applies: func(p Policy, _ extlock.Pin) bool { return len(p.Catalogs) > 0 || p.RequireApproval },
		unset:   func(p *Policy) { p.Catalogs, p.RequireApproval = nil, false },
	},
	{
		key: "the rules about sources", need: NeedsOrigin,
		applies: func(p Policy, _ extlock.Pin) bool { return len(p.AllowSources)+len(p.DenySources) > 0 },
		unset:   func(p *Policy) { p.AllowSources, p.DenySources = nil, nil },
	},
	{
		key: "deny_capabilities", need: NeedsCapabilities,
		applies: func(p Policy, _ extlock.Pin) bool { return len(p.DenyCapabilities) > 0 },
		unset:   func(p *Policy) { p.DenyCapabilities = nil },
	},
	{
		key: "require_full_coverage", need: NeedsCoverage,
		applies: func(p Policy, _ extlock.Pin) bool { return p.RequireFullCoverage },
		unset:   func(p *Policy) { p.RequireFullCoverage = false },
	},
	{
		key: "min_release_age", need: NeedsReleaseTime,
		applies: func(p Policy, pin extlock.Pin) bool { return p.MinReleaseAge > 0 && hasReleaseTimes(pin) },
		unset:   func(p *Policy) { p.MinReleaseAge = 0 },
	},
	{
		key: "the rules about signers", need: NeedsSignature,
		applies: Policy.WantsSignature,
		unset:   func(p *Policy) { p.RequireSignature, p.Signers = false, nil },
	},
}

func hasReleaseTimes(pin extlock.Pin) bool {
	return pin.Type == extlock.SourceNPM || pin.Type == extlock.SourcePyPI || pin.Type == extlock.SourceClawHub
}

// Needs returns the evidence that the rules ask for about an extension from a
// source. The zero pin stands for an extension of unknown origin.
func (p Policy) Needs(pin extlock.Pin) (needs Need) {
	for _, d := range demands {
		if d.applies(p, pin) {
			needs |= d.need
		}
	}
	return needs
}

// Without returns the policy without the rules that have any of these needs,
// for a caller that will apply them later, when the evidence exists.
func (p Policy) Without(needs Need) Policy {
	for _, d := range demands {
		if d.need&needs != 0 {
			d.unset(&p)
		}
	}
	return p
}
