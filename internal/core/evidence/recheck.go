package evidence

import (
	"context"

	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// An entry's findings and capabilities usually stand in for a scan. But a lock
// is plain text, so they cannot answer a rule that was written above its author.

// entryInDoubt reports whether a locked copy has to be scanned although it has an entry.
func (d draft) entryInDoubt() bool {
	return d.Entry != nil && (d.findingsInDoubt() || d.Scope.Config.CapabilitiesDeniedAbove)
}

func (d draft) findingsInDoubt() bool {
	if d.Scope.Config.FailOnSetAbove {
		return true
	}
	// An entry may be one that a command has made only to compare files, and such an entry has no findings.
	locked, inLock := d.Scope.Lock.Get(d.Entry.Key)
	return inLock && locked.Findings == nil && d.Entry.Findings == nil && d.Scope.Lock.Version() == lockfile.Latest
}

// checkEntry scans a locked copy, and keeps only what the rules in question
// would refuse. Its lesser findings were seen when it was approved.
func (d draft) checkEntry(ctx context.Context, files *tree.Tree) {
	scanned := extend(d.Extension)
	scanned.Findings = nil
	scanned.scan(ctx, files)
	d.Errors = scanned.Errors
	if d.Scope.Config.CapabilitiesDeniedAbove {
		d.Rechecked = scanned.Capabilities
	}
	if !d.findingsInDoubt() {
		return
	}
	for _, f := range scanned.Findings {
		if f.Severity.Compare(d.Scope.Config.Policy.FailOn) >= 0 {
			d.Findings = append(d.Findings, f)
		}
	}
}
