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
	have := segments(source)
	// An allowed pattern may go on into a folder or a version, not known yet.
	widen := func(pattern string) string {
		want := segments(spelledAsSource(pattern))
		want = want[:min(len(want), len(have))]
		last, name := want[len(want)-1], have[len(want)-1]
		if strings.HasPrefix(last, name+"@") || strings.HasPrefix(last, name+"==") {
			want[len(want)-1] = name
		}
		return strings.Join(want, "/")
	}
	j := judge{policy: Policy{DenySources: p.DenySources}}
	for _, list := range p.AllowSources {
		wide := make([]string, len(list))
		for i, pattern := range list {
			wide[i] = widen(pattern)
		}
		j.policy.AllowSources = append(j.policy.AllowSources, wide)
	}
	if source != "" {
		j.allow(extlock.Pin{Source: source})
	}
	return j.decision(extlock.Unlocked)
}

// source applies the rules about where an extension came from.
func (j *judge) source() {
	j.denyDigest(j.Fingerprint, "its fingerprint")
	if j.Record != nil && j.Question == Installed && j.Record.Fingerprint != j.Fingerprint && !slices.ContainsFunc(j.Changes, IsDrift) {
		j.denyDigest(j.Record.Fingerprint, "its fingerprint")
	}
	if j.Question == Content {
		return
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
	return (j.Kind == extlock.Skill || j.Kind == extlock.Plugin) && (!j.Editable || j.policy.BindsEditable) && !j.Generated && !j.Part && j.Fingerprint != ""
}

func (j *judge) allow(pin extlock.Pin) {
	j.denyDigest(pin.Revision, "the revision of "+pin.Source)
	name := pin.Source
	if pin.IsZero() {
		name = "an unknown source"
	}
	for _, pattern := range j.policy.DenySources {
		if matchAny([]string{pattern}, pin) {
			j.raise(RuleDeniedSource, "", "comes from %s, which policy denies (%s)", name, pattern)
			return
		}
	}
	for _, list := range j.policy.AllowSources {
		if !matchAny(list, pin) {
			j.raise(RuleDeniedSource, "", "comes from %s, which is not in allow_sources", name)
			return
		}
	}
}

func (j *judge) denyDigest(digest, what string) {
	if digest != "" && slices.Contains(j.policy.DenyDigests, digest) {
		j.raise(RuleDeniedDigest, "", "%s, %s, is in deny_digests", what, digest)
	}
}
