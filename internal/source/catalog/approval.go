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
	Waivers   []Waiver  `toml:"waiver,omitempty"`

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

// Covers reports whether it has all the fingerprints and waivers of another approval of the same bytes.
func (a Approval) Covers(other Approval) bool {
	lacksFingerprint := func(f string) bool { return !slices.Contains(a.Fingerprints(), f) }
	lacksWaiver := func(w Waiver) bool {
		return !slices.ContainsFunc(a.Waivers, func(have Waiver) bool { return have.forGate() == w.forGate() })
	}
	return !slices.ContainsFunc(other.Fingerprints(), lacksFingerprint) && !slices.ContainsFunc(other.Waivers, lacksWaiver)
}

func (a Approval) validate() error {
	notFingerprint := func(s string) bool { return !strings.HasPrefix(s, "h1:") || config.CheckDigest(s) != nil }
	switch {
	case slices.ContainsFunc(a.Fingerprints(), notFingerprint) || a.Tree != "" && notFingerprint(a.Tree):
		return errors.New(`needs the whole fingerprint, as in digest = "h1:..."`)
	case a.By == "" || a.Time.IsZero():
		return errors.New("needs by and time")
	}
	for _, w := range a.Waivers {
		if err := config.CheckWaiver(w.Rule, cmp.Or(w.Digest, a.Digest), w.Reason); err != nil {
			return fmt.Errorf("[[waiver]] %w", err)
		}
	}
	return nil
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
	if e.Pin.Type == extlock.SourceGit {
		a.Version = fmt.Sprintf("%.12s", e.Pin.Revision)
	}
	return a
}
