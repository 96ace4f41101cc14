package engine

import (
	"path"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// parts gathers capabilities by folder or file.
type parts struct {
	mu  sync.Mutex
	can map[string]*flow.Collector // its keys do not change
}

// ScanParts is [Bundle.Scan], and also returns the capabilities of the files at
// or below each path.
func (b *Bundle) ScanParts(out *flow.Collector, paths []string) map[string][]extlock.Capability {
	if len(paths) == 0 {
		b.Scan(out)
		return nil
	}
	b.parts = &parts{can: map[string]*flow.Collector{}}
	for _, p := range paths {
		b.parts.can[path.Clean(p)] = new(flow.Collector)
	}
	b.Scan(out)
	found := map[string][]extlock.Capability{}
	for _, p := range paths {
		_, found[p], _ = b.parts.can[path.Clean(p)].Results()
	}
	return found
}

// credited scans a file, and gives its capabilities to each part that holds it.
func (b *Bundle) credited(e tree.Entry, out *flow.Collector) {
	if b.parts == nil {
		b.file(e, out)
		return
	}
	var own flow.Collector
	b.file(e, &own)
	out.Merge(&own)
	b.parts.mu.Lock()
	defer b.parts.mu.Unlock()
	for at := e.Path; ; at = path.Dir(at) {
		if part := b.parts.can[at]; part != nil {
			part.MergeCapabilities(&own)
		}
		if at == "." || at == "/" {
			return
		}
	}
}
