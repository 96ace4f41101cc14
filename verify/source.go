package verify

import (
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
)

// DecideSource judges a source by its name alone, so that nothing is asked of
// one that policy rules out. A pass says only that it is worth fetching.
func DecideSource(source string, p Policy) Decision {
	j := judge{policy: Policy{DenySources: p.DenySources, Base: p.Base}}
	if source != "" {
		j.allow(extlock.Pin{Source: source})
	}
	// An allowed pattern may go on into a folder or a version, not known yet.
	mayCover := func(pattern string) bool { return pattern != Adopted && parsePattern(pattern, p.Base).mayCover(source) }
	for _, list := range p.AllowSources {
		if source != "" && len(j.out) == 0 && !slices.ContainsFunc(list, mayCover) {
			j.notAllowed(source)
		}
	}
	return j.decision(extlock.Unlocked)
}

// source applies the rules about where an extension came from.
func (j *judge) source() {
	j.denyDigest(j.Fingerprint, "its fingerprint")
	if j.Record != nil && j.Question == Installed && j.Record.Fingerprint != j.Fingerprint && !slices.ContainsFunc(j.Changes, IsDrift) {
		j.denyDigest(j.Record.Fingerprint, "its fingerprint")
	}
	for _, digest := range j.Digests {
		j.denyDigest(digest, "the digest of something that it runs")
	}
	if j.Question == Content {
		return
	}
	if j.policy.RequireFullCoverage && len(j.Uncovered) > 0 {
		j.raise(RuleUncovered, "", "runs code that is not locked, and policy requires full coverage: %s", strings.Join(j.Uncovered, "; "))
	}
	if j.policy.RequireSandbox && j.Unconfined != "" {
		j.raise(RuleUnconfined, "", "%s, and policy requires a sandbox", j.Unconfined)
	}
	if !j.Pin.IsZero() || j.needsOrigin() {
		j.allow(j.Pin)
	}
	for _, pin := range j.Runs {
		// A launch's own spelling adds nothing where its release is known.
		known := pin.Source == j.Pin.Source || pin.Version == "" && pin.Revision == "" &&
			slices.ContainsFunc(j.Runs, func(o extlock.Pin) bool { return o.Source == pin.Source && o.Version+o.Revision != "" })
		if !known || pin.Revision != "" && pin.Revision != j.Pin.Revision {
			j.allow(pin)
		}
	}
	if age := j.now.Sub(j.Published); !j.Published.IsZero() && j.policy.MinReleaseAge > 0 && age < j.policy.MinReleaseAge {
		j.raise(RuleReleaseAge, "", "was published %s ago, and policy asks for %s; it is old enough at %s",
			max(age, 0).Round(time.Minute), j.policy.MinReleaseAge, j.Published.Add(j.policy.MinReleaseAge).UTC().Format(time.RFC3339))
	}
}

// needsOrigin reports whether rules about sources and signers apply although
// there is no pin. Otherwise copying a folder into place would dodge them.
func (j *judge) needsOrigin() bool {
	return j.hasOrigin() && j.Fingerprint != ""
}

// hasOrigin reports whether the extension is of a kind that someone else published.
func (j *judge) hasOrigin() bool {
	ownWork := j.Editable && !j.policy.BindsEditable
	return (j.Kind == extlock.Skill || j.Kind == extlock.Plugin) && !ownWork && !j.Generated && !j.Part
}

func (j *judge) allow(pin extlock.Pin) {
	j.denyDigest(pin.Revision, "the revision of "+pin.Source)
	name := pin.Source
	if pin.IsZero() {
		name = "an unknown source"
	}
	for _, pattern := range j.policy.DenySources {
		if j.policy.Base.matchAny([]string{pattern}, pin) {
			j.raise(RuleDeniedSource, "", "comes from %s, which policy denies (%s)", name, pattern)
			return
		}
	}
	for _, list := range j.policy.AllowSources {
		if !j.policy.Base.matchAny(list, pin) {
			j.notAllowed(name)
			return
		}
	}
}

func (j *judge) notAllowed(source string) {
	j.raise(RuleDeniedSource, "", "comes from %s, which is not in allow_sources", source)
}

func (j *judge) denyDigest(digest, what string) {
	// A SHA-256 is often copied without its prefix.
	denied := func(d string) bool { return d == digest || "sha256:"+d == digest }
	if digest != "" && slices.ContainsFunc(j.policy.DenyDigests, denied) {
		j.raise(RuleDeniedDigest, "", "%s, %s, is in deny_digests", what, digest)
	}
}
