package review

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/lockfile"
)

// changedSettings returns the risky settings that the new side has and the old
// one lacks. They come from the settings files themselves, since a change that
// leaves the lock alone is the one that a reviewer most needs to see.
func changedSettings(ctx context.Context, s *scope.Scope, old, next side) ([]host.Item, error) {
	var items []host.Item
	switch {
	case next.onDisk:
		items = slices.DeleteFunc(s.Machine.Inventory(s.Kind).Items, func(it host.Item) bool { return it.Key.Kind != extlock.Settings })
	case next.commit != "" && old.commit != "" && !s.IsUser():
		changed, err := s.Git().Output(ctx, "diff-tree", "-r", "-z", "--name-only", "--relative", old.commit, next.commit)
		if err != nil {
			return nil, err
		}
		for file := range strings.SplitSeq(string(changed), "\x00") {
			items = append(items, settingsAt(ctx, s, next.commit, file)...)
		}
	}
	if old.commit == "" || s.IsUser() {
		return items, nil
	}
	before := map[string][]host.Item{}
	return slices.DeleteFunc(items, func(item host.Item) bool {
		file := item.Key.Path
		if _, read := before[file]; !read {
			before[file] = settingsAt(ctx, s, old.commit, file)
		}
		return slices.ContainsFunc(before[file], func(was host.Item) bool {
			return was.Key == item.Key && bytes.Equal(was.Definition.Raw, item.Definition.Raw)
		})
	}), nil
}

func settingsAt(ctx context.Context, s *scope.Scope, commit, file string) []host.Item {
	return s.Machine.SettingsAt(file, func() []byte {
		data, _ := s.Git().Output(ctx, "cat-file", "blob", commit+":./"+file) // a commit that lacks the file has no settings in it
		return data
	})
}

// unapprovedSettings returns a line for each of the settings that the new lock does not hold as it is.
func unapprovedSettings(ctx context.Context, s *scope.Scope, items []host.Item, lock *lockfile.Lock) []report.Extension {
	s.Lock = lock
	var lines []report.Extension
	for _, item := range items {
		ref, action := extension.NewRef(s, item), report.Added
		if entry, locked := lock.Get(item.Key); locked {
			ref, action = ref.WithEntry(entry), report.Changed
		}
		row := explain.NewRow(evidence.OnDisk(ctx, ref, evidence.Scanning), decide.Load)
		if ref.Entry == nil || row.Edited() {
			row.Action = action
			lines = append(lines, row.Lines()...)
		}
	}
	return lines
}
