// Package verify is the gate. Every command gathers [Evidence] about an
// extension and hands it to [Decide], which does no I/O, so that the same
// evidence and [Policy] give the same verdict in CI, in a hook and at launch.
//
// The gate knows only what it is told. Where a rule of the policy applies and
// the evidence for it is absent, the verdict is incomplete. Whatever a caller
// tried and failed to gather belongs in [Evidence.Errors].
//
// A finding blocks from [Policy.FailOn] up, unless a [Waiver] names its rule
// and the extension's fingerprint. The gate's own [Rules], such as drift and an
// invalid signature, have a fixed weight that no policy lowers. The verdict is
// the worst of the findings'.
package verify

import (
	"time"

	"github.com/extlock/extlock"
)

// Question is what a caller wants to know.
type Question int

// The questions.
const (
	// Installed asks whether what is on disk may be loaded.
	Installed Question = iota
	// Candidate asks whether these bytes may be recorded or installed, as a
	// new extension or as the one that is recorded.
	Candidate
	// Replacement asks whether these bytes may take the record's place. That
	// they differ is expected; that their signer differs is not.
	Replacement
	// Content asks only about the files, wherever they came from.
	Content
)

// A Record is what a lock holds about an extension: the fingerprint of its
// lockfile.Entry, and the fields of the same names.
type Record struct {
	Fingerprint  string
	Signers      []extlock.Signer
	Capabilities []extlock.Capability
	// HadSignature is set if it came with a signature, even one that nobody had the key for.
	HadSignature bool
	// Waived are the findings that needed a waiver when it was recorded.
	Waived []extlock.Finding
	// Findings are the rule and severity of what a scan found in its files, for
	// a policy that is stricter than the one that it was recorded under.
	Findings []extlock.Finding
}

// An Attachment is something that an extension's record holds and its
// fingerprint does not cover: the packages that a server runs, or its tools.
// It has a digest of its own, so that a waiver lapses when it changes.
type Attachment struct {
	Digest   string // what a waiver of its findings has to name
	Findings []extlock.Finding
	// Recorded is like [Record.Findings], where it was not scanned again.
	Recorded []extlock.Finding
}

// Evidence is everything known about one extension.
type Evidence struct {
	Question    Question
	Kind        extlock.Kind
	Fingerprint string // of the bytes in hand; empty if there are none

	// Pin is where it came from, or zero if that is unknown.
	Pin extlock.Pin
	// Main is the package or image that a server without a pin runs. Rules
	// about signers apply to it.
	Main extlock.Pin
	// Runs lists what a server runs: its packages, image or remote address.
	Runs []extlock.Pin
	// Digests are further digests of what it runs, such as those of wheels.
	Digests []string
	// Tree is one digest of all its locked code that the fingerprint does not cover. An [Approval] names both.
	Tree string
	// Uncovered names, in words, the code that it runs and that a lock does not hold.
	Uncovered []string
	// Unconfined says, in words, why a server that it starts on this machine has no sandbox.
	Unconfined string
	// Grants are what its sandbox lets it reach, or nil if it has none.
	Grants *extlock.Grants
	// Published is the registry's time for the release, if it gives one.
	Published time.Time
	// Signature is nil when none was examined: the record's signers then stand.
	Signature *extlock.Signature
	// ApprovedSigners are names that a person gave for a change of signer.
	// "none" approves the loss of a signature.
	ApprovedSigners []string

	// Scanned is set when Findings holds a scan's, and so replaces Record.Waived.
	Scanned      bool
	Findings     []extlock.Finding
	Attachments  []Attachment
	Capabilities []extlock.Capability
	// Errors are what went wrong while gathering. An [extlock.Refusal] blocks,
	// and any other makes the verdict incomplete. Each [extlock.Problem] of an
	// artifact or a scan is one of them.
	Errors []error

	Record  *Record          // nil when it is not in a lock
	Changes []extlock.Change // against Record
	Absent  bool             // recorded, but not on disk
	HasLock bool             // its scope has a lock
	// LockLost is set when its scope had a lock and has none now.
	LockLost bool
	// Part is set for a plugin's skill or server: the plugin answers for its
	// source, its signature and its place in the lock.
	Part      bool
	Editable  bool // declared as the team's own work
	Generated bool // written by the host itself
	// Follows is set when the host may update it, and the host's own record
	// still names the same source.
	Follows bool
}

// A Judgement is a finding and what it counts for.
type Judgement struct {
	extlock.Finding
	Verdict extlock.Verdict `json:"verdict"`
	// Waiver is the reason of the waiver that covers it, if one does.
	Waiver string `json:"waiver,omitempty"`
	// Waivable is set when it blocks and a waiver would lift that.
	Waivable bool `json:"waivable,omitempty"`
	// Digest is what a waiver has to name, where that is not the fingerprint.
	Digest string `json:"digest,omitempty"`
	// Known is set by a report, for a finding that the extension had when it was locked. It changes no verdict.
	Known bool `json:"known,omitempty"`
}

// A Decision is the gate's answer.
type Decision struct {
	Verdict  extlock.Verdict
	Lock     extlock.LockState
	Findings []Judgement // worst first
	Approval *Approval   // the one that counts, if a catalogue has one
}

// Waived returns the rules and severities that a lock must record, so that a
// waiver's expiry is noticed later without a scan.
func (d Decision) Waived() []extlock.Finding {
	var waived []extlock.Finding
	seen := map[string]bool{}
	for _, j := range d.Findings {
		if j.Waiver != "" && !seen[j.Rule] {
			seen[j.Rule] = true
			waived = append(waived, extlock.Finding{Rule: j.Rule, Severity: j.Severity})
		}
	}
	return waived
}
