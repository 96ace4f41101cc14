package command

import (
	"cmp"
	"context"
	"errors"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/start"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/verify"
)

// Install puts the locked bytes in place. With restore, a copy that was edited
// is set aside and replaced. What cannot be installed does not hold up the rest.
func Install(ctx context.Context, options scope.Options, names []string, restore bool) (*report.Report, error) {
	return writing(ctx, options, "install", func(s *scope.Scope) (*report.Report, error) {
		v, err := survey.TakeLocked(s)
		if err != nil {
			return nil, err
		}
		refs, err := v.Choose(v.Refs, names, survey.NotLocked)
		if err != nil {
			return nil, err
		}
		rows, err := inspect(ctx, s, refs, evidence.Hashing)
		if err != nil {
			return nil, err
		}
		r, change := s.NewReport(), stage.New(s)
		if err := install(ctx, s, change, r, rows, restore); err != nil {
			return nil, err
		}
		if len(names) == 0 {
			for _, d := range v.UnlockedSources() {
				row := declaredRow(s, d)
				row.Remark(verify.RuleLockOutdated, notLockedYet)
				rows = append(rows, row)
			}
		}
		if err := write(change, r, rows); err != nil {
			return nil, err
		}
		for _, row := range rows {
			restoreLinks(row)
		}
		return explain.Report(s, r, rows...), nil
	})
}

func install(ctx context.Context, s *scope.Scope, change *stage.Change, r *report.Report, rows []*explain.Row, restore bool) error {
	var wanted []*explain.Row
	for _, row := range rows {
		switch needed := needsFiles(row.Extension, restore); {
		case needed && row.OnlyHostInstalls() && (row.Absent || !row.Holdable()):
			row.Note("is installed by its host, so install it again there")
		case needed:
			wanted = append(wanted, row)
		case row.IsSetting() && row.Absent:
		case !row.Sourced() && (row.Absent || restore && row.Edited()):
			row.Note("was adopted, so there is no source to install it from")
		default:
			tidied, err := stage.Tidy(ctx, row.Extension)
			if tidied != row.Extension {
				row.Extension, row.Action = tidied, report.Restored
			}
			row.Fail(err)
		}
	}
	if err := scope.Each(ctx, s.UI, "checking servers", 1, rows, func(row *explain.Row) {
		installTrees(ctx, r, row, restore)
	}); err != nil {
		return err
	}
	faults, err := scope.Map(ctx, s.UI, "installing", scope.Connections, wanted, func(row *explain.Row) error {
		return reinstall(ctx, change, row)
	})
	return cmp.Or(append(faults, err)...)
}

func needsFiles(ext *extension.Extension, restore bool) bool {
	hasFiles := ext.Sourced() || ext.Held() || restore && ext.Restorable() // lock or pin has left a copy in the cache
	leftToHost := ext.IsEnabled() && !ext.Held() && (!restore || !ext.Holdable())
	if !hasFiles || ext.Editable || leftToHost {
		return false
	}
	damaged := ext.Edited() || ext.HasChange(extlock.LineEndings)
	return ext.Absent || restore && damaged || ext.Edited() && ext.Superseded()
}

// installTrees builds the tree of each pinned server, so that it starts with the network off.
func installTrees(ctx context.Context, r *report.Report, row *explain.Row, restore bool) {
	for _, server := range row.PinnedServers() {
		if len(server.Self().Code.Packages) > 0 && row.Allowed() {
			installTree(ctx, r, row, server, restore)
		}
	}
}

func installTree(ctx context.Context, r *report.Report, row *explain.Row, server *extension.Extension, restore bool) {
	_, err := start.Tree(ctx, server)
	for range 2 { // an edit may show in the shared tree, and then in the server's own copy
		edited, isEdited := errors.AsType[*deps.EditedError](err)
		if !isEdited || !restore {
			break
		}
		err = restoreTree(ctx, r, row, server, edited.Dir)
	}
	row.Fail(err)
}

func restoreTree(ctx context.Context, r *report.Report, row *explain.Row, server *extension.Extension, dir string) error {
	aside, err := row.Scope.Store.Quarantine(dir, "the edited tree of "+row.Name)
	if err != nil {
		return err
	}
	r.SetAside, row.Action = append(r.SetAside, report.Move{From: aside.From, To: aside.Path}), report.Restored
	if err := start.TreeMoved(server, dir, aside.Path); err != nil {
		return err
	}
	_, err = start.Tree(ctx, server)
	return err
}

// reinstall gets a row's locked bytes, and stages them if the gate allows. The row is then about the new copy.
func reinstall(ctx context.Context, change *stage.Change, row *explain.Row) error {
	if row.IsServer() && !row.Sourced() {
		return restoreEntry(ctx, change, row)
	}
	old, oldState := row.Extension, row.Judge().Lock
	row.Case, row.Outcome = decide.For(evidence.OfEntry(old.Ref), decide.Install), explain.Outcome{}
	if old.Holdable() {
		row.Purpose |= decide.Hold
	} else {
		_, err := row.Destination()
		row.Fail(err)
	}
	if row.Allowed() { // policy is asked before any source is
		row.Extension = evidence.FromLock(ctx, old.Ref)
	}
	if !row.Allowed() {
		row.LockState = oldState
		return nil
	}
	row.Action = report.Installed
	if !old.Absent && !old.Superseded() {
		row.Action, row.ShownChanges = report.Restored, old.Changes
	}
	err := placement{row, old}.put(ctx, change)
	row.Extension = row.WithoutTree()
	suggestPin(row)
	return err
}
