package command

import (
	"context"
	"fmt"
	"slices"

	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/lockfile"
)

// mend reads a lock with conflict markers. Where both sides changed an entry,
// the files that the merge left on disk, or else extlock.toml, say which holds.
func mend(ctx context.Context, s *scope.Scope) error {
	giveUp := fmt.Sprintf("\nTake one side (git checkout --ours %s), then run: extlock verify", s.LockPath())
	lock, conflicts, err := lockfile.Mend(s.LockText)
	if err != nil {
		return scope.Usagef("%s %w%s", s.LockPath(), err, giveUp)
	}
	for _, conflict := range conflicts {
		lock.Set(conflict.Ours)
	}
	if err := s.CheckPlaces(lock); err != nil {
		return err
	}
	s.Lock = lock
	v, err := survey.Take(s)
	if err != nil {
		return err
	}
	onDisk := func(entry lockfile.Entry) bool {
		ref, err := v.Occupant(entry.Key, entry.Name)
		return err == nil && !ref.Absent && !evidence.OnDisk(ctx, ref.WithEntry(entry), evidence.Hashing).Edited()
	}
	declared := func(entry lockfile.Entry) bool {
		return slices.ContainsFunc(v.Declarations, func(d scope.Declaration) bool { return d.AsksFor(entry) })
	}
	for _, conflict := range conflicts {
		sides := survey.Prefer([]lockfile.Entry{conflict.Ours, conflict.Theirs}, onDisk, declared)
		if len(sides) > 1 && !slices.Equal(conflict.Ours.Files, conflict.Theirs.Files) {
			return scope.Usagef("%s: both sides of the merge changed %s, and nothing here says which holds%s",
				s.LockPath(), conflict.Ours.Key, giveUp)
		}
		lock.Set(sides[0])
	}
	s.UI.Notice("mended the merge conflict in " + s.LockPath())
	return nil
}
