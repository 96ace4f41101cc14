package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/syntax/grant"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// An Approval is one file of a catalogue's folder.
type Approval struct {
	Kind    extlock.Kind `toml:"kind,omitempty"`
	Name    string       `toml:"name,omitempty"`
	Source  string       `toml:"source,omitempty"`
	Version string       `toml:"version,omitempty"`
	Digest  string       `toml:"digest"`
	// Spellings are the fingerprints that the same server has in the settings of other hosts.
	Spellings []string  `toml:"spellings,omitempty,multiline"`
	Tree      string    `toml:"tree,omitempty"`
	By        string    `toml:"by"`
	Time      time.Time `toml:"time"`
	Note      string    `toml:"note,omitempty"`
	// Grants are the lines of the widest sandbox that a server may have. They are nil if it needs none.
	Grants  *[]string `toml:"grants,omitempty,multiline"`
	Waivers []Waiver  `toml:"waiver,omitempty"`

	// Entry is what was reviewed. It is nil for an approval that was written by hand.
	Entry *lockfile.Entry `toml:"-"`
	// File is its path in the folder, once it has been read or written.
	File string `toml:"-"`
}

// A Waiver goes with an approval.
type Waiver struct {
	Rule string `toml:"rule" json:"rule"`
	// Digest is set for a finding in a server's packages or tools.
	Digest  string          `toml:"digest,omitempty" json:"digest,omitempty"`
	Reason  string          `toml:"reason" json:"reason"`
	Expires *toml.LocalDate `toml:"expires,omitempty" json:"expires,omitempty"` // the last day on which it counts
}

// WaiverOf returns a waiver of the policy as an approval of a fingerprint holds it.
func WaiverOf(w verify.Waiver, fingerprint string) Waiver {
	kept := Waiver{Rule: w.Rule, Reason: w.Reason}
	if w.Digest != fingerprint {
		kept.Digest = w.Digest
	}
	if !w.Expires.IsZero() {
		year, month, day := w.Expires.UTC().Add(-time.Second).Date()
		kept.Expires = &toml.LocalDate{Year: year, Month: int(month), Day: day}
	}
	return kept
}

func (w Waiver) forGate() verify.Waiver {
	waiver := verify.Waiver{Rule: w.Rule, Digest: w.Digest, Reason: w.Reason}
	if w.Expires != nil {
		waiver.Expires = w.Expires.AsTime(time.UTC).AddDate(0, 0, 1)
	}
	return waiver
}

// Fingerprints returns all that it approves.
func (a Approval) Fingerprints() []string { return append([]string{a.Digest}, a.Spellings...) }

// Covers reports whether it has the grants, and all the fingerprints and waivers, of another approval of the same bytes.
func (a Approval) Covers(other Approval) bool {
	lacksFingerprint := func(f string) bool { return !slices.Contains(a.Fingerprints(), f) }
	lacksWaiver := func(w Waiver) bool {
		return !slices.ContainsFunc(a.Waivers, func(have Waiver) bool { return have.forGate() == w.forGate() })
	}
	return a.grantsKey() == other.grantsKey() &&
		!slices.ContainsFunc(other.Fingerprints(), lacksFingerprint) && !slices.ContainsFunc(other.Waivers, lacksWaiver)
}

func (a Approval) validate() error {
	notFingerprint := func(s string) bool { return !strings.HasPrefix(s, "h1:") || config.CheckDigest(s) != nil }
	switch {
	case slices.ContainsFunc(a.Fingerprints(), notFingerprint) || a.Tree != "" && notFingerprint(a.Tree):
		return errors.New(`needs the whole fingerprint, as in digest = "h1:..."`)
	case a.By == "" || a.Time.IsZero():
		return errors.New("needs by and time")
	}
	if _, err := parseGrants(a.Grants); err != nil {
		return fmt.Errorf("grants: %w", err)
	}
	for _, w := range a.Waivers {
		if err := config.CheckWaiver(w.Rule, cmp.Or(w.Digest, a.Digest), w.Reason); err != nil {
			return fmt.Errorf("[[waiver]] %w", err)
		}
	}
	return nil
}

func parseGrants(lines *[]string) (*extlock.Grants, error) {
	if lines == nil {
		return nil, nil
	}
	grants, err := extlock.ParseGrants(*lines)
	return &grants, cmp.Or(err, grant.Check(grants))
}

// grantsKey is the same for two approvals just when their grants are.
func (a Approval) grantsKey() string {
	if a.Grants == nil {
		return ""
	}
	return fmt.Sprintf("%q", slices.Sorted(slices.Values(*a.Grants)))
}

// Replaces reports whether it takes the place of an earlier approval. Two of one server with different sandboxes
// stand side by side, since each project uses one. But one with no sandbox would make the other pointless.
func (a Approval) Replaces(earlier Approval) bool {
	sameBytes := earlier.Tree == a.Tree && slices.Contains(earlier.Fingerprints(), a.Digest)
	return sameBytes && (a.Grants == nil || earlier.Grants == nil || a.grantsKey() == earlier.grantsKey())
}

// ReleaseOf returns an entry's pin, or for an adopted server that of the package that it runs.
func ReleaseOf(e lockfile.Entry) extlock.Pin {
	if i := slices.IndexFunc(e.Code.Packages, func(p extlock.Package) bool { return p.Top }); i >= 0 && !e.Sourced() {
		return definition.Pins(e.Code)[i]
	}
	return e.Pin
}

// family returns the folder of the approvals that an entry may be another release of.
func family(e lockfile.Entry) string {
	name := string(e.Key.Kind) + " " + e.Name
	if pin := ReleaseOf(e); !pin.IsZero() && pin.Type != extlock.SourceLocal { // a path differs from one project to the next
		name = pin.Source + " " + pin.Path
	}
	return path.Join(approvalsDir, slug(name))
}

// NewApproval returns the approval of an entry, by nobody yet.
func NewApproval(e lockfile.Entry) Approval {
	a := Approval{
		Kind: e.Key.Kind, Name: e.Name, Source: e.Pin.Source, Version: ReleaseOf(e).Version,
		Digest: e.Fingerprint(), Tree: definition.TreeDigest(e.AllCode(), e.Installed), Entry: &e,
	}
	if e.Sandbox != nil {
		a.Grants = new(e.Sandbox.Lines())
	}
	if e.Pin.Type == extlock.SourceGit {
		a.Version = fmt.Sprintf("%.12s", e.Pin.Revision)
	}
	return a
}
