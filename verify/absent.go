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
	}
	for _, d := range demands {
		if lack := j.lacks(d.need); lack != "" && d.applies(j.policy, j.Pin) {
			j.raise(RuleUnchecked, "", "%s, so %s could not be applied", lack, d.key)
		}
	}
	j.absentSignature()
}

// lacks says how the evidence falls short of a need, or returns "" if it does
// not. A signature may be that of a package, so [judge.absentSignature] looks for it.
func (j *judge) lacks(need Need) string {
	unread, unlocked := j.Fingerprint == "", j.Record == nil
	switch {
	case (need == NeedsFingerprint || need == NeedsIdentity) && unread && (unlocked || j.Editable):
		return "has no fingerprint"
	case need == NeedsOrigin && unread && unlocked && j.Pin.IsZero() && j.hasOrigin() && j.policy.restrictsAdopted():
		return "has no known source"
	case (need == NeedsCapabilities || need == NeedsCoverage) && unlocked && !j.Scanned && len(j.Capabilities) == 0:
		return "was not scanned"
	case need == NeedsReleaseTime && unlocked && j.Question != Installed && j.Published.IsZero():
		return "has no time of release"
	}
	return ""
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
