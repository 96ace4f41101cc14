package command

import (
	"cmp"
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/start"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/lockfile"
)

// Pin rewrites locked servers' entries to start through extlock run, and keeps
// locked plugins from their hosts' own updates. With undo, it hands both back.
func Pin(ctx context.Context, options scope.Options, names []string, undo bool) (*report.Report, error) {
	return writing(ctx, options, "pin", func(s *scope.Scope) (*report.Report, error) {
		if err := s.RequireLock(); err != nil && !undo {
			return nil, err
		}
		v, err := survey.Take(s)
		if err != nil {
			return nil, err
		}
		refs, err := v.Choose(v.Refs, names, func(ref *extension.Ref) string { return unfitForPin(ref, undo) })
		if err != nil {
			return nil, err
		}
		rows, err := inspect(ctx, s, refs, evidence.Hashing)
		if err != nil {
			return nil, err
		}
		r, change := s.NewReport(), stage.New(s)
		servers := survey.Filter(rows, func(row *explain.Row) bool { return row.IsServer() })
		plugins := survey.Filter(rows, func(row *explain.Row) bool { return !row.IsServer() })
		if undo {
			unpinAll(change, servers)
			err = unpinPlugins(ctx, change, plugins, len(names) == 0 && s.IsUser())
		} else {
			pinAll(ctx, change, servers)
			err = pinPlugins(ctx, change, plugins)
		}
		if err != nil {
			return nil, &store.RolledBackError{Cause: err}
		}
		explain.NoteEmptyProject(r, s, v)
		explain.NoteAgentProjects(r, v)
		return commit(s, change, r, rows)
	})
}

func unfitForPin(ref *extension.Ref, undo bool) string {
	hostInstalls := ref.Key.Kind == extlock.Plugin && (ref.Claim != nil || ref.IsEnabled()) && !ref.Installable()
	switch {
	case ref.Hold != nil && (undo || !ref.Absent):
	case !ref.IsServer() && (undo || !hostInstalls && !evidence.Unread(*ref).Fetching()):
		return "is no server, and no plugin that its host updates, so there is nothing to pin"
	case ref.Absent:
		return "is in the lock, but in no host's settings"
	case ref.IsAbove():
		return "is in a folder above the project; pin it from there"
	case ref.AwaitsUpgrade():
		return "is not in the lock\nUpgrade the lock, which also locks this: " + ref.Scope.Command("lock --upgrade")
	case ref.Generated:
		return "is written by its host, which would undo a pin"
	}
	return ""
}

// pinAll rewrites the servers' entries. In YAML, one that others refer to cannot
// change until they have values of their own, so those that fail are tried again.
func pinAll(ctx context.Context, change *stage.Change, rows []*explain.Row) {
	left := survey.Filter(rows, func(row *explain.Row) bool { return readyToPin(ctx, row) })
	faults := map[*explain.Row]error{}
	for tried := 0; tried != len(left); {
		tried = len(left)
		left = survey.Filter(left, func(row *explain.Row) bool {
			faults[row] = pin(change, row)
			return faults[row] != nil
		})
	}
	for _, row := range left {
		row.Fail(faults[row])
	}
}

// readyToPin reports whether a server's entry is to be rewritten, and otherwise says why not.
func readyToPin(ctx context.Context, row *explain.Row) bool {
	if cannotBeLocked(ctx, row) {
		row.Note("is not pinned, since there is no locked tree to start in its launcher's place")
		return false
	}
	row.Purpose = decide.Pin
	self := row.Self()
	switch {
	case self.Pinned || row.Definition == nil || !row.Allowed():
		return false
	case !row.NeedsPin():
		row.Note("is remote, so there is nothing to start; its address is locked, and verify --probe compares its tools")
		return false
	case len(self.Code.Packages) > 0 && !row.Scope.Offline && !row.Scope.DryRun:
		_, err := start.Tree(ctx, row.Extension) // a host gives a first start little time
		row.Fail(err)
	}
	return row.Allowed()
}

// cannotBeLocked reports whether lock would leave a server's packages out again, and has the row say why.
func cannotBeLocked(ctx context.Context, row *explain.Row) bool {
	launch, fetches := row.Self().Launch()
	if !fetches || launch.FromAddress() || !row.Self().Code.IsZero() || row.Entry == nil || row.Scope.Offline || !row.Allowed() {
		return false
	}
	tried := evidence.WithCode(ctx, row.Extension)
	if tried.Self().Unpinnable {
		row.Extension = tried
	}
	return tried.Self().Unpinnable
}

func pin(change *stage.Change, row *explain.Row) error {
	program, err := launcher(row.Scope)
	if err != nil {
		return err
	}
	key := cmp.Or(row.Entry, &lockfile.Entry{Key: row.Key}).Key
	err = editCommand(change, row, func(entry definition.Entry, doc []byte) ([]byte, error) {
		if hasLauncher(row) { // it is pinned under an old key
			return entry.Repin(doc, program, key)
		}
		return entry.Pin(doc, program, key)
	})
	if err == nil {
		row.Action = report.Pinned
	}
	return err
}

// hasLauncher reports whether a server's entry starts extlock run, under any key.
func hasLauncher(row *explain.Row) bool {
	return row.Definition != nil && row.Definition.Command != row.Self().Definition.Command
}

// launcher is how a host's entry names extlock. A project's is shared, so it
// relies on PATH. A user's has to work from a desktop app, which has no PATH to speak of.
func launcher(s *scope.Scope) (string, error) {
	if !s.IsUser() {
		return "extlock", nil
	}
	path, err := launch.Self(s.Env)
	s.Remember(func(m *store.Memory) {
		if err == nil && !slices.Contains(m.Launchers, path) {
			m.Launchers = append(m.Launchers, path)
		}
	})
	return path, err
}

func unpinAll(change *stage.Change, rows []*explain.Row) {
	var unpinned []*explain.Row
	for _, row := range rows {
		if !hasLauncher(row) {
			leave(row, "")
		} else if err := editCommand(change, row, definition.Entry.Unpin); err != nil {
			row.Fail(err)
		} else {
			unpinned = append(unpinned, row)
		}
	}
	// An alias can be written again only once what it refers to is unpinned too.
	for _, row := range unpinned {
		leave(row, report.Unpinned)
		row.Fail(editCommand(change, row, func(entry definition.Entry, doc []byte) ([]byte, error) { return entry.Restore(doc), nil }))
		if allowListed(row.Extension) {
			row.Note(allowListNote)
			row.Suggest("Take the allow-list out", "hook uninstall --host", hook.CowAgent)
		}
	}
}

// leave keeps a server's standing in its row, and nothing that could block. Undoing a pin approves nothing.
func leave(row *explain.Row, action report.Action) {
	state := row.Judge().Lock
	row.MarkRemoved(action)
	row.LockState = state
}

func editCommand(change *stage.Change, row *explain.Row, edit func(definition.Entry, []byte) ([]byte, error)) error {
	return change.EditEntry(row.Ref, func(doc []byte, syntax confedit.Syntax) ([]byte, error) {
		return edit(definition.Entry{Syntax: syntax, Pointer: row.Pointer, Definition: *row.Definition}, doc)
	})
}
