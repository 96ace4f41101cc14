package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
)

// A Catalog is the last verified copy of a team's approvals and revocations.
// Its revocations always count, since they only tighten.
type Catalog struct {
	Name      string  // what messages call it
	Records   Records // nil if there is no verified copy
	Published time.Time
	// MaxAge is how long after Published the copy is good for; zero for ever.
	MaxAge time.Duration
	// Approves is set when its approvals meet [Policy.RequireApproval].
	Approves bool
	// Trusted is set when the waivers of its approvals count.
	Trusted bool
}

// Records look a catalogue up. They answer from memory, and are safe for concurrent use.
type Records interface {
	// Approvals returns the approvals of a fingerprint, the latest first.
	Approvals(fingerprint string) ([]Approval, error)
	// Revocations returns the revocations whose Digest or Package is key. For
	// the empty key, it returns those that have a Source.
	Revocations(key string) ([]Revocation, error)
}

// An Approval says that someone reviewed the bytes of one fingerprint.
type Approval struct {
	Catalog  string // the gate fills this in, and Trusted
	Trusted  bool
	By, Note string
	Time     time.Time
	// Tree is the [Evidence.Tree] that was reviewed with it.
	Tree string
	// Grants, unless they are nil, say that it is approved only in a sandbox, and with no more than these.
	Grants *extlock.Grants
	// Waivers count where the approval does. One without a Digest is about the extension's own files.
	Waivers []Waiver
}

// A Revocation withdraws whatever has its Digest, comes from its Source, or is a release of its Package.
type Revocation struct {
	Digest  string // as in [Policy.DenyDigests], with its prefix
	Source  string // a pattern, as in [Policy.DenySources]
	Package string // as [extlock.Pin.Source]
	// InRange narrows Package to some versions, unless it is nil.
	InRange  func(version string) bool
	What     string // all that, for people
	By, Note string
	Time     time.Time
}

// Stale says why the copy cannot be relied on at the time now, or returns "".
func (c Catalog) Stale(now time.Time) string {
	switch {
	case c.Records == nil:
		return "this machine has no verified copy of the catalogue " + c.Name
	case c.MaxAge > 0 && now.Sub(c.Published) > c.MaxAge:
		return fmt.Sprintf("this machine's copy of the catalogue %s was published at %s, which is longer ago than its max_age",
			c.Name, c.Published.UTC().Format(time.RFC3339))
	}
	return ""
}

// catalogs applies revocations and approvals. It has to come before findings
// are weighed, since an approval brings waivers.
func (j *judge) catalogs() {
	if len(j.policy.Catalogs) == 0 && !j.policy.RequireApproval {
		return
	}
	fingerprint, current := j.Fingerprint, true
	if j.Record != nil && j.Question == Installed && !slices.ContainsFunc(j.Changes, IsDrift) {
		fingerprint = j.Record.Fingerprint
	}
	for _, c := range j.policy.Catalogs {
		if why := c.Stale(j.now); why != "" && j.Question != Content && !j.Part && j.Kind != extlock.Instructions {
			j.raise(RuleCatalogStale, "", "%s", why)
		}
		current = current && (c.Records != nil || !c.Approves)
		if c.Records != nil {
			j.revocations(c, fingerprint)
		}
	}
	nearMiss := j.approvals(fingerprint)
	drifted := j.Record != nil && j.Question == Installed && fingerprint != j.Record.Fingerprint && !j.Follows && !j.Editable
	switch {
	case !j.needsApproval() || fingerprint == "":
	case j.approval != nil && j.approval.Grants != nil && j.Unconfined != "":
		j.raise(RuleUnconfined, "", "%s, and is approved only in a sandbox", j.Unconfined)
	case j.approval != nil || !current:
	case drifted, j.raised(RuleRevoked): // to ask for an approval would not help
	case !slices.ContainsFunc(j.policy.Catalogs, func(c Catalog) bool { return c.Approves }):
		j.raise(RuleUnapproved, "", "is not approved: the layer of policy that requires approval names no [[catalog]]")
	default:
		j.raise(RuleUnapproved, "", "%s", cmp.Or(nearMiss, "is in no catalogue's approvals, and policy requires one"))
	}
}

func (j *judge) raised(rule string) bool {
	return slices.ContainsFunc(j.out, func(o Judgement) bool { return o.Rule == rule })
}

func (j *judge) needsApproval() bool {
	ownWork := j.Editable && !j.policy.ApprovalBindsEditable
	exempt := j.Question == Content || j.Part || j.Generated || j.Kind == extlock.Instructions || ownWork
	return j.policy.RequireApproval && !exempt
}

// approvals finds the approval that counts, and takes on the waivers that go with
// any. It says why an approval of the fingerprint does not fit, if one does not.
func (j *judge) approvals(fingerprint string) (nearMiss string) {
	for _, c := range j.policy.Catalogs {
		if c.Records == nil || fingerprint == "" {
			continue
		}
		found, err := c.Records.Approvals(fingerprint)
		j.unreadable(c, err)
		for _, a := range found {
			a.Catalog, a.Trusted = c.Name, c.Trusted
			switch beyond := a.lacks(j.Grants); {
			case !c.Approves:
			case a.Tree != j.Tree:
				nearMiss = cmp.Or(nearMiss, "is approved only together with its packages, and these are not the ones that were reviewed")
			case beyond != nil:
				nearMiss = "has grants that its approval does not: " + strings.Join(beyond, ", ")
			case j.approval == nil || j.approval.Grants != nil && a.Grants == nil:
				j.approval = &a
			}
			if a.Tree != j.Tree {
				continue
			}
			for _, w := range a.Waivers {
				if w.Digest = cmp.Or(w.Digest, fingerprint); c.Trusted {
					j.policy.Waivers = append(slices.Clip(j.policy.Waivers), w)
				}
			}
		}
	}
	return nearMiss
}

// lacks returns those of a sandbox's grants that the approval does not allow.
func (a Approval) lacks(grants *extlock.Grants) (beyond []string) {
	if a.Grants == nil || grants == nil {
		return nil
	}
	allowed := a.Grants.With(extlock.Grants{Read: a.Grants.Write}).Lines()
	for _, line := range grants.Lines() {
		if !slices.Contains(allowed, line) {
			beyond = append(beyond, line)
		}
	}
	return beyond
}

func (j *judge) unreadable(c Catalog, err error) {
	if err != nil {
		j.raise(RuleCatalogStale, "", "this machine's copy of the catalogue %s cannot be read: %v", c.Name, err)
	}
}

// revocations blocks what a catalogue has withdrawn, among the extension's own bytes and all that it runs.
func (j *judge) revocations(c Catalog, fingerprint string) {
	lookUp := func(key string) []Revocation {
		found, err := c.Records.Revocations(key)
		j.unreadable(c, err)
		return found
	}
	var pins []extlock.Pin
	if j.Question != Content {
		pins = slices.DeleteFunc(append([]extlock.Pin{j.Pin}, j.Runs...), extlock.Pin.IsZero)
	}
	digests := slices.Clone(j.Digests)
	if !j.Part { // its plugin's row says that
		digests = append(digests, fingerprint, j.Fingerprint, j.Tree)
	}
	for _, pin := range pins {
		digests = append(digests, pin.Revision)
	}
	for _, digest := range digests {
		if digest != "" {
			for _, r := range lookUp(digest) {
				j.revoked(c, r, "")
			}
		}
	}
	if len(pins) == 0 {
		return
	}
	// A server has hundreds of packages, and most patterns are about repositories.
	others := slices.DeleteFunc(slices.Clone(pins), func(pin extlock.Pin) bool { return isPackage(pin.Source) && pin.Via == "" })
	for _, r := range lookUp("") {
		pattern, among := parsePattern(r.Source, j.policy.Base), others
		if start := pattern.places[0][0]; isPackage(start) || strings.Contains(start, "*") {
			among = pins
		}
		if i := slices.IndexFunc(among, pattern.covers); i >= 0 {
			j.revoked(c, r, among[i].Source)
		}
	}
	for _, pin := range pins {
		// A registry's address may stand before the name, and a release is the same at any of them.
		name := pin.Source
		if _, rest, found := strings.Cut(name, "#"); found && pin.Type == extlock.SourceNPM {
			name = "npm:" + rest
		}
		resolvesIt := func(other extlock.Pin) bool { return other.Source == pin.Source && other.Version != "" }
		for _, r := range lookUp(strings.ToLower(name)) {
			switch {
			case pin.Version == "" && slices.ContainsFunc(pins, resolvesIt):
			case r.InRange == nil || pin.Version != "" && r.InRange(pin.Version):
				j.revoked(c, r, strings.TrimSuffix(pin.Source+"@"+pin.Version, "@"))
			case pin.Version == "" && j.Question == Installed && !j.Part:
				j.raise(RuleUnchecked, "", "runs %s at a version that is not locked, and the catalogue %s revokes %s", name, c.Name, r.What)
			}
		}
	}
}

// revoked reports a revocation. Found is what it matched, unless that is its digest.
func (j *judge) revoked(c Catalog, r Revocation, found string) {
	what := r.What
	if found != "" && found != r.What {
		what = found + " is covered by " + r.What + ", which"
	}
	message := fmt.Sprintf("%s was revoked in %s by %s on %s", what, c.Name, r.By, r.Time.Format(time.DateOnly))
	j.raise(RuleRevoked, "", "%s", strings.TrimSuffix(message+": "+r.Note, ": "))
}
