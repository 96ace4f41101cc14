// Package command holds what a person can ask of extlock, in a file for each
// command. A command only puts the steps of internal/core in order: it opens a
// scope, surveys it, gathers evidence, has that decided, and then explains the
// result or stages a change.
//
// To add a command, write its file here, and its flags in a file of the same name
// in cmd/extlock. If it changes a scope, the hook has to refuse it to a model:
// see agent/hook/tool.go and syntax/cmdline/extlock.go.
package command

import (
	"context"

	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
)

// reading runs a command that changes nothing, with its scope loaded.
func reading(
	ctx context.Context, opts scope.Options, mode scope.Mode, do func(*scope.Scope) (*report.Report, error),
) (*report.Report, error) {
	s, err := scope.Open(opts, mode)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := s.Load(ctx); err != nil {
		return nil, err
	}
	return do(s)
}

// writing runs a command that may change its scope, and logs the result.
func writing(ctx context.Context, opts scope.Options, name string, do func(*scope.Scope) (*report.Report, error)) (*report.Report, error) {
	return reading(ctx, opts, scope.Mode{Command: name, Write: true}, func(s *scope.Scope) (*report.Report, error) {
		r, err := do(s)
		logResult(s, r)
		return r, err
	})
}

func logResult(s *scope.Scope, r *report.Report) {
	if r != nil && s.Writing() {
		s.Log(r.Events(s.Now)...)
	}
}

// withSettings opens a scope for a command that reads no lock, or reads the locks itself.
func withSettings(opts scope.Options, mode scope.Mode) (*scope.Scope, error) {
	s, err := scope.Open(opts, mode)
	if err == nil {
		err = s.ReadSettings()
	}
	return s, err
}

// inspect returns a row for each place, with the evidence that is on disk.
func inspect(ctx context.Context, s *scope.Scope, refs []*extension.Ref, depth evidence.Depth) ([]*explain.Row, error) {
	found, err := evidence.AllOnDisk(ctx, s.UI, refs, depth)
	return explain.NewRows(found, decide.Load), err
}

// write commits a change, and tells undo what its rows say. It adds to r what it sets aside.
func write(change *stage.Change, r *report.Report, rows []*explain.Row) error {
	for _, row := range rows {
		change.Did(row.Action, row.Key.Kind, row.Name)
	}
	return change.Commit(r)
}

// commit writes a change, and reports on its rows.
func commit(s *scope.Scope, change *stage.Change, r *report.Report, rows []*explain.Row) (*report.Report, error) {
	if err := write(change, r, rows); err != nil {
		return nil, err
	}
	return explain.Report(s, r, rows...), nil
}

// commitApproved is [commit] for a change that may approve a server or plugin.
func commitApproved(
	ctx context.Context, s *scope.Scope, change *stage.Change, r *report.Report, rows []*explain.Row,
) (*report.Report, error) {
	if err := write(change, r, rows); err != nil {
		return nil, err
	}
	if err := keepProtected(ctx, s, r, rows); err != nil {
		return nil, err
	}
	return explain.Report(s, r, rows...), nil
}

// surveyAgain reads a scope anew, after a command has written to it.
func surveyAgain(ctx context.Context, s *scope.Scope) (*survey.Survey, error) {
	if err := s.Load(ctx); err != nil {
		return nil, err
	}
	return survey.Take(s)
}

// declaredRow returns the row of a source that is declared and not locked.
func declaredRow(s *scope.Scope, d scope.Declaration) *explain.Row {
	return explain.NewRow(evidence.Unresolved(s, evidence.Declared(d)), decide.Install)
}

const notLockedYet = "is in extlock.toml, and not in the lock"
