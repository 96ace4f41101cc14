package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/verify"
)

// A Matter is one extension that a person has to decide on, with its copies for several hosts.
type Matter struct {
	Rows []*explain.Row
	// What says what has happened to it, such as "is new".
	What string
	// Others are the answers that the command can carry out, apart from taking it as it is.
	Others []Answer
	// Patches returns the lines that changed. It may be nil.
	Patches func() []report.Patch
	// Again, if not nil, gathers the evidence that was left out while it was blocked. It may replace Rows.
	Again func()

	// Answer is [Accept], [Skip] or one of Others, once it is decided.
	Answer Answer
	// Waivers have to be written if it is accepted. They take the place of Lapsed.
	Waivers, Lapsed []verify.Waiver
}

func (m *Matter) row() *explain.Row { return m.Rows[0] }

// allowed reports whether it can be taken as it is. For one that is gone, that means to forget it.
func (m *Matter) allowed() bool {
	return !slices.ContainsFunc(m.Rows, func(row *explain.Row) bool { return !row.Absent && !row.Allowed() })
}

// Vouched reports whether reviewers have answered for it already.
func (m *Matter) Vouched() bool {
	return len(m.Waivers) == 0 && !slices.ContainsFunc(m.Rows, func(row *explain.Row) bool { return !row.Vouched() })
}

// blockers returns the findings that keep it from being taken.
func (m *Matter) blockers() []verify.Judgement {
	return slices.DeleteFunc(m.row().Judge().Findings, func(j verify.Judgement) bool { return j.Verdict != extlock.Block })
}

// Needed returns the waivers that would let it through, or nil if none would.
func (m *Matter) Needed() []verify.Waiver {
	if m.allowed() || !m.row().Scope.TrustedOnceWritten() {
		return nil
	}
	return report.Waivable(m.row().Lines()[0])
}

// lapsed returns the waiver that covered a finding in the release that is locked, and whether there is one.
func (m *Matter) lapsed(j verify.Judgement) (verify.Waiver, bool) {
	entry := m.row().Entry
	if entry == nil {
		return verify.Waiver{}, false
	}
	digests := []string{entry.Fingerprint()}
	if j.Digest != "" {
		digests = []string{definition.CodeDigest(entry.AllCode()), definition.ToolsDigest(entry.Tools)}
	}
	for _, w := range slices.Backward(m.row().Scope.Config.Policy.Waivers) {
		if w.Rule == j.Rule && slices.Contains(digests, w.Digest) {
			return w, true
		}
	}
	return verify.Waiver{}, false
}

// renewable reports whether all that blocks it was waived before, in files that have not changed.
func (m *Matter) renewable() bool {
	return !slices.ContainsFunc(m.blockers(), func(j verify.Judgement) bool {
		_, waived := m.lapsed(j)
		return !waived || m.row().AgeOf(j) != explain.Untouched
	})
}

// formerReason returns the reason that was given for its last waivers, or "".
func (m *Matter) formerReason() string {
	var reasons []string
	for _, j := range m.blockers() {
		if w, ok := m.lapsed(j); ok && !slices.Contains(reasons, w.Reason) {
			reasons = append(reasons, w.Reason)
		}
	}
	return strings.Join(reasons, "; ")
}

// newSigner returns who has signed it in place of the signer that is locked, if nothing else blocks it.
func (m *Matter) newSigner() string {
	signature, blockers := m.row().Signature, m.blockers()
	if signature == nil || len(signature.Signers) == 0 || len(blockers) != 1 || blockers[0].Rule != verify.RuleSignerChanged {
		return ""
	}
	return signature.Signers[0].String()
}

// risk returns what is new in it, as numbers of which the first weighs most. They are all zero if nothing is.
func (m *Matter) risk() []int {
	row := m.row()
	diff := *cmp.Or(row.Diff, new(report.Diff))
	blocks, findings := 0, 0
	for _, line := range row.Lines() {
		for _, j := range line.Findings {
			about := j.Rule == verify.RuleDrift || j.Rule == verify.RuleMissing || j.Rule == verify.RuleNewCapability
			switch {
			case j.Known && (j.Verdict != extlock.Block || m.renewable()), about || definition.Floats(j.Finding):
			case j.Verdict == extlock.Block && j.Severity == extlock.Critical:
				blocks += 1000
			case j.Verdict == extlock.Block:
				blocks++
			case j.Verdict != extlock.Pass:
				findings++
			}
		}
	}
	return []int{
		blocks, one(diff.Signer != nil), one(diff.Source != nil && row.Entry != nil), findings,
		len(diff.Capabilities.Added) + len(diff.Tools.Added) + len(diff.Grants.Added) + newPackages(diff.Packages),
		one(!m.allowed() || diff.Definition != nil || diff.Sandbox != nil || row.Entry == nil), one(row.Absent),
	}
}

func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// newPackages counts the packages that it did not have in any release, and those that have install scripts.
func newPackages(packages report.Sets) (n int) {
	name := func(line string) string {
		words := append(strings.Fields(line), "")
		return words[0] + " " + words[1][:max(strings.LastIndexAny(words[1], "@="), 0)]
	}
	had := map[string]bool{}
	for _, line := range packages.Removed {
		had[name(line)] = true
	}
	for _, line := range packages.Added {
		n += one(!had[name(line)] || slices.Contains(strings.Fields(line), "scripts"))
	}
	return n
}
