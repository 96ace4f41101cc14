package tree

import (
	"fmt"
	"strings"

	"github.com/extlock/extlock"
)

// A budget counts what a tree has used of its limits.
type budget struct {
	limits  extlock.Limits
	entries int
	bytes   int64
}

func newBudget(l extlock.Limits) *budget { return &budget{limits: l.OrDefault()} }

// spend is called before a file is read, so that a refusal is quick.
func (b *budget) spend(path string, size int64) error {
	b.entries++
	var reason string
	switch l := b.limits; {
	case size < 0 || size > l.FileBytes:
		reason = fmt.Sprintf("is larger than the limit of %s for one file (limits.file_bytes)", Size(l.FileBytes))
	case b.bytes+size > l.BundleBytes:
		reason = fmt.Sprintf("takes the bundle past the limit of %s (limits.bundle_bytes)", Size(l.BundleBytes))
	case b.entries > l.Entries:
		reason = fmt.Sprintf("takes the bundle past the limit of %d entries (limits.entries)", l.Entries)
	case strings.Count(path, "/") >= l.PathDepth:
		reason = fmt.Sprintf("is deeper than the limit of %d folders (limits.path_depth)", l.PathDepth)
	default:
		b.bytes += size
		return nil
	}
	return &extlock.Refusal{Rule: extlock.RuleLimit, Path: path, Reason: reason}
}

// Size writes a byte count in the largest binary unit that divides it.
func Size(n int64) string {
	unit := "bytes"
	for _, next := range []string{"KiB", "MiB", "GiB"} {
		if n == 0 || n%1024 != 0 {
			break
		}
		n, unit = n/1024, next
	}
	return fmt.Sprintf("%d %s", n, unit)
}
