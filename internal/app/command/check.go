package command

import (
	"context"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
)

// Checked is the result of [Check].
type Checked struct {
	*report.Report
	// Judged are the extensions in the report, in its order and without their parts.
	Judged []*extension.Extension
}

// Check runs the whole gate on a reference, and writes only to the cache.
func Check(ctx context.Context, options scope.Options, want evidence.Want, by SignedBy) (checked Checked, err error) {
	checked.Report, err = reading(ctx, options, scope.Mode{Command: "check"}, func(s *scope.Scope) (*report.Report, error) {
		if by.Bundle != "" {
			return checkFile(s, want.Reference, by)
		}
		rows, err := check(ctx, s, want, by)
		for _, row := range rows {
			row.Purpose |= decide.Export
			checked.Judged = append(checked.Judged, row.Extension)
		}
		return explain.NewReport(s, rows...), err
	})
	return checked, err
}

func check(ctx context.Context, s *scope.Scope, want evidence.Want, by SignedBy) (rows []*explain.Row, err error) {
	if err := by.demand(s); err != nil {
		return nil, err
	}
	request, err := want.Request(s)
	if err != nil {
		return nil, err
	}
	// A signer that is asked for has to be found in the bytes, and not in a lock.
	if by == (SignedBy{}) {
		if rows, err := installedAt(ctx, s, request); rows != nil || err != nil {
			return rows, err
		}
	}
	candidates, err := evidence.FromSource(ctx, s, request)
	for _, candidate := range candidates {
		row := explain.NewRow(evidence.WithOpinion(ctx, evidence.WithFormat(evidence.Checked(candidate)), nil), decide.Install)
		evidence.Cache(row.Case)
		rows = append(rows, row)
	}
	return rows, err
}

// installedAt checks a path that is a locked or editable extension's own folder
// as what it is: an installed copy, and not a source. For any other it returns nothing.
func installedAt(ctx context.Context, s *scope.Scope, request evidence.Request) ([]*explain.Row, error) {
	if request.Reference.Type() != extlock.SourceLocal || len(request.Skills) > 0 {
		return nil, nil
	}
	v, err := survey.Take(s)
	if err != nil {
		return nil, err
	}
	path := s.Resolve(request.Reference.String())
	for _, ref := range v.Refs {
		if ref.Path == path && !ref.IsDefined() && (ref.Entry != nil || ref.Editable) {
			installed := evidence.WithOpinion(ctx, evidence.WithFormat(evidence.OnDisk(ctx, *ref, evidence.Holding)), nil)
			return []*explain.Row{explain.NewRow(installed, decide.Load)}, ctx.Err()
		}
	}
	return nil, nil
}
