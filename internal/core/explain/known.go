package explain

import (
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// An Age says how a finding stands to the release that is locked.
type Age int

// The ages.
const (
	New       Age = iota
	Recurring     // that release had it too, in a file that has changed since
	Untouched     // that release had it, in the very same file
)

// AgeOf returns a finding's age. Where the releases have not been compared, it goes by the lock alone.
func (r *Row) AgeOf(j verify.Judgement) Age {
	entry := r.Entry
	if entry == nil || !records(*entry, j.Finding) {
		return New
	}
	if age, compared := r.Ages[j.Finding]; compared {
		return age
	}
	same := r.sameFile(j.Path) || r.Fingerprint == entry.Fingerprint()
	if j.Digest != "" {
		same = j.Digest == definition.CodeDigest(entry.AllCode()) || j.Digest == definition.ToolsDigest(entry.Tools)
	}
	if same {
		return Untouched
	}
	return New
}

func (r *Row) sameFile(path string) bool {
	was, existed := r.Entry.Files.Lookup(path)
	is, _ := r.Table.Lookup(path)
	return existed && was == is
}

func records(entry lockfile.Entry, f extlock.Finding) bool {
	lists := [][]extlock.Finding{entry.Waived}
	if found := entry.Findings; found != nil {
		lists = append(lists, found.Files, found.Packages, found.Tools)
	}
	return slices.ContainsFunc(slices.Concat(lists...), func(old extlock.Finding) bool {
		return old.Rule == f.Rule && old.Severity == f.Severity
	})
}

// markKnown marks the findings that were decided on when the extension was locked.
// Nobody here has decided on what a stranger's lock holds.
func (r *Row) markKnown(result decide.Result) {
	if !r.Scope.Trusted || !r.Purpose.Has(decide.Load|decide.Accept|decide.Replace) {
		return
	}
	for i, j := range result.Findings {
		result.Findings[i].Known = r.AgeOf(j) != New || j.Rule == verify.RuleNote && r.Entry != nil && r.sameFile(j.Path)
	}
	for _, part := range result.Parts {
		for i, j := range part.Findings {
			same := func(o verify.Judgement) bool { return o.Rule == j.Rule && o.Line == j.Line && o.Message == j.Message }
			part.Findings[i].Known = slices.ContainsFunc(result.Findings, same) &&
				!slices.ContainsFunc(result.Findings, func(o verify.Judgement) bool { return same(o) && !o.Known })
		}
	}
}
