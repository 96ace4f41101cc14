package workspace

import (
	"context"
	"time"

	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/confedit"
)

// Waive adds to extlock.toml, for ninety days, the waivers that would let each
// of a report's blocked extensions through.
func (w *Workspace) Waive(ctx context.Context, r *report.Report, reason string) error {
	if err := w.begin(ctx, "lock"); err != nil {
		return err
	}
	type waiver struct {
		Rule    string        `json:"rule"`
		Digest  string        `json:"digest"`
		Reason  string        `json:"reason"`
		Expires confedit.Date `json:"expires"`
	}
	written := map[waiver]bool{}
	for _, e := range r.Extensions {
		for _, needed := range report.Waivable(e) {
			v := waiver{needed.Rule, needed.Digest, reason, confedit.Date(w.now.Add(report.WaiverLife).Format(time.DateOnly))}
			if written[v] {
				continue
			}
			written[v] = true
			if err := w.scope.setInManifest(v, "waiver", "-"); err != nil {
				return err
			}
		}
	}
	return w.commit(r)
}

// MayWaive reports whether a waiver in the scope's extlock.toml would count.
func (w *Workspace) MayWaive() bool {
	return w.configure() == nil && w.scope.trusted && w.scope.cfg.Forbidden == ""
}
