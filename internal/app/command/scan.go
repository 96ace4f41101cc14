package command

import (
	"context"

	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
)

// Scan gives the findings and capabilities of folders, archives or files, whatever any lock says of them.
func Scan(ctx context.Context, options scope.Options, paths []string) (*report.Report, error) {
	s, err := withSettings(options, scope.Mode{Command: "scan", Offline: !options.SecondOpinion})
	if err != nil {
		return nil, err
	}
	var bundles []*evidence.Bundle
	for _, path := range paths {
		found, err := evidence.BundlesAt(s, s.Abs(path))
		if err != nil {
			return nil, err
		}
		bundles = append(bundles, found...)
	}
	// Only a bundle's lines are kept, so that a large scan stays small.
	lines, err := scope.Map(ctx, s.UI, "scanning", scope.Cores, bundles, func(bundle *evidence.Bundle) []report.Extension {
		return explain.NewRow(bundle.Scan(ctx, s), decide.Scan).Lines()
	})
	if err != nil {
		return nil, err
	}
	r := s.NewReport()
	r.Extensions = make([]report.Extension, 0, len(lines))
	for i := range lines {
		r.Add(lines[i]...)
		lines[i] = nil
	}
	return explain.Report(s, r), nil
}
