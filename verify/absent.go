package verify

import (
	"cmp"
	"slices"

	"github.com/extlock/extlock"
)

// absent makes the verdict incomplete where a rule applies, and the evidence
// that it needs was not given. Evidence that failed is reported already, and so
// is an extension that blocks whatever the rest would say.
func (j *judge) absent() {
	settled := slices.ContainsFunc(j.out, func(f Judgement) bool { return !f.Verdict.Allowed() })
	if settled || j.Part || j.Question == Content {
		return
	}
	if j.Fingerprint == "" && !j.Editable && j.Record != nil {
		j.raise(RuleUnchecked, "", "was not compared with the lock, since its files were not read")
	} else if j.Fingerprint == "" && len(j.policy.DenyDigests) > 0 {
		j.raise(RuleUnchecked, "", "has no fingerprint, so deny_digests could not be applied")
	}
	if j.Fingerprint == "" && j.Pin.IsZero() && j.hasOrigin() && j.Record == nil && j.policy.restrictsAdopted() {
		j.raise(RuleUnchecked, "", "has no known source, so the rules about sources could not be applied")
	}
	if j.Record == nil && !j.Scanned && len(j.Capabilities) == 0 && len(j.policy.DenyCapabilities) > 0 {
		j.raise(RuleUnchecked, "", "was not scanned, so deny_capabilities could not be applied")
	}
	if j.Question != Installed && j.Record == nil && j.policy.MinReleaseAge > 0 && j.Published.IsZero() && hasReleaseTimes(j.Pin) {
		j.raise(RuleUnchecked, "", "has no time of release, so min_release_age could not be applied")
	}
	j.absentSignature()
}

func hasReleaseTimes(pin extlock.Pin) bool {
	return pin.Type == extlock.SourceNPM || pin.Type == extlock.SourcePyPI || pin.Type == extlock.SourceClawHub
}

func (j *judge) absentSignature() {
	known := cmp.Or(j.Pin, j.Main)
	if !known.IsZero() || j.needsOrigin() || j.Fingerprint == "" && j.hasOrigin() {
		if j.Signature == nil && j.Record == nil && j.policy.WantsSignature(known) {
			j.raise(RuleUnchecked, "", "has to be signed, and its signature was not examined")
		}
		return
	}
	// A server's package has a signature only once one release of it is locked.
	for _, pin := range j.Runs {
		isPackage := pin.Type == extlock.SourceNPM || pin.Type == extlock.SourcePyPI || pin.Type == extlock.SourceOCI
		if j.Kind == extlock.MCP && !j.Generated && isPackage && j.policy.WantsSignature(pin) {
			j.raise(RuleUnchecked, "", "runs %s, which has to be signed, and its signature was not examined", pin.Source)
			return
		}
	}
}
