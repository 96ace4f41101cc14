package command

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
)

// Remove takes extensions out of extlock.toml, the lock and their hosts.
// Whatever could not be fetched again is set aside, not deleted.
func Remove(ctx context.Context, options scope.Options, names []string) (*report.Report, error) {
	return writing(ctx, options, "remove", func(s *scope.Scope) (*report.Report, error) {
		v, err := survey.Take(s)
		if err != nil {
			return nil, err
		}
		refs, tables, err := removable(v, names)
		if err != nil {
			return nil, err
		}
		change := stage.New(s)
		if err := undeclare(s, v, change, refs, tables); err != nil {
			return nil, err
		}
		rows, err := inspect(ctx, s, refs, evidence.Hashing)
		if err == nil {
			err = uninstallAll(ctx, s, change, rows)
		}
		if err != nil {
			return nil, err
		}
		for _, d := range tables {
			row := declaredRow(s, d)
			row.MarkRemoved(report.Removed)
			rows = append(rows, row)
		}
		return commit(s, change, s.NewReport(), rows)
	})
}

// removable returns what the names stand for: extensions, or else tables that were never locked.
func removable(v *survey.Survey, names []string) (refs []*extension.Ref, tables []scope.Declaration, err error) {
	for _, name := range names {
		named, err := v.Choose(v.Refs, []string{name}, unfitForRemove)
		if err == nil {
			refs = append(refs, survey.Filter(named, func(ref *extension.Ref) bool { return !slices.Contains(refs, ref) })...)
			continue
		}
		unlocked := v.UnlockedSources()
		i := slices.IndexFunc(unlocked, func(d scope.Declaration) bool { return name == d.Source || name == d.Name || name == d.Skill })
		if i < 0 {
			return nil, nil, err
		}
		tables = append(tables, unlocked[i])
	}
	return refs, tables, nil
}

func unfitForRemove(ref *extension.Ref) string {
	if ref.Entry != nil || ref.Decl != nil || ref.Removable() {
		return ""
	}
	why := "is not in the lock, and extlock cannot take it away: that is for its host or for you"
	if step, ok := explain.HostUninstall(*ref); ok {
		why += "\n" + step.Why + ": " + step.Command
	}
	return why
}

// undeclare deletes the tables that are about nothing else, and takes the
// removed copies' hosts out of those that still have other copies.
func undeclare(s *scope.Scope, v *survey.Survey, change *stage.Change, removed []*extension.Ref, tables []scope.Declaration) error {
	for _, d := range slices.Backward(v.Declarations) {
		described := func(ref *extension.Ref) bool { return survey.Describes(d, ref) }
		named := slices.ContainsFunc(tables, func(table scope.Declaration) bool { return table.Index == d.Index })
		if !named && !slices.ContainsFunc(removed, described) {
			continue
		}
		staying := survey.Filter(v.Refs, func(ref *extension.Ref) bool { return described(ref) && !slices.Contains(removed, ref) })
		var err error
		if len(staying) == 0 {
			err = change.Undeclare(d)
		} else {
			err = change.SetHosts(d, survey.Filter(d.Hosts, func(id string) bool {
				key, err := s.Machine.Target(id, staying[0].Key.Kind, s.Kind, staying[0].Name)
				return err != nil || !slices.ContainsFunc(removed, func(ref *extension.Ref) bool {
					return slices.Contains(ref.Keys(), key)
				})
			}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func uninstallAll(ctx context.Context, s *scope.Scope, change *stage.Change, rows []*explain.Row) error {
	for _, row := range slices.SortedStableFunc(slices.Values(rows), lastFirst) {
		if err := uninstall(ctx, change, row); err != nil {
			return &store.RolledBackError{Cause: err}
		}
		if row.Entry != nil {
			change.Forget(row.Entry.Key)
			s.SetInstalled(row.Entry.Key, "")
		}
	}
	for _, row := range rows {
		if err := change.RemoveUnusedBundle(row.Ref); err != nil {
			return err
		}
	}
	return nil
}

// lastFirst orders entries so that deleting one from a list moves none that is still to go.
func lastFirst(a, b *explain.Row) int {
	return slices.CompareFunc(b.Pointer, a.Pointer, func(x, y string) int { return cmp.Or(len(x)-len(y), strings.Compare(x, y)) })
}

// uninstall stages the removal of an extension from its hosts.
func uninstall(ctx context.Context, change *stage.Change, row *explain.Row) error {
	ext := row.Extension
	row.MarkRemoved(report.Removed)
	if ext.Absent {
		return nil
	}
	if !ext.Removable() {
		row.Action = report.Unlocked
		row.Note("was left where it is, and its host still loads it")
		if step, ok := explain.HostUninstall(ext.Ref); ok {
			row.Next = []report.Step{step}
		}
		return nil
	}
	keep := irreplaceable(ctx, ext)
	if keep && ext.Scope.DryRun {
		row.Note("would be kept in the quarantine, since no source could give it back")
	}
	if ext.IsDefined() {
		return change.RemoveDefinition(ext, keep)
	}
	return change.RemoveFolder(ext, keep)
}

// irreplaceable reports whether an extension holds something that no source could give back.
func irreplaceable(ctx context.Context, ext *extension.Extension) bool {
	if ext.IsDefined() { // an entry that a person wrote may hold the only copy of a credential
		return !ext.Sourced() || ext.Edited()
	}
	if ext.OnlyCopy() || ext.Edited() || len(ext.Unread) > 0 || ext.HasRepository {
		return true
	}
	// A source on disk has no history.
	return ext.Entry.Pin.Type == extlock.SourceLocal && !evidence.SourceHas(ctx, ext.Ref)
}
