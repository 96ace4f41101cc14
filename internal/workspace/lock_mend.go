package workspace

import (
	"context"
	"slices"

	"github.com/extlock/extlock/lockfile"
)

// mend reads a lock with conflict markers. Where both sides changed an entry,
// the files that the merge left on disk, or else extlock.toml, say which holds.
func (w *Workspace) mend(ctx context.Context) error {
	s := w.scope
	const giveUp = "\nTake one side (git checkout --ours %s), then run: extlock verify"
	lock, conflicts, err := lockfile.Mend(s.lockText)
	if err != nil {
		return usagef("%s %w"+giveUp, s.lockPath(), err, s.lockPath())
	}
	for _, c := range conflicts {
		lock.Set(c.Ours)
	}
	if err := w.locatable(s, lock); err != nil {
		return err
	}
	s.lock = lock
	v, err := w.survey(s)
	if err != nil {
		return err
	}
	for _, c := range conflicts {
		onDisk := func(e lockfile.Entry) bool {
			u, err := w.occupant(v, e.Key, e.Name)
			if err != nil || u.ev.Absent {
				return false
			}
			u.against(e)
			w.inspect(ctx, u, hashing)
			return !u.edited()
		}
		declared := func(e lockfile.Entry) bool {
			return slices.ContainsFunc(v.decls, func(d declaration) bool { return d.asksFor(e) })
		}
		sides := []lockfile.Entry{c.Ours, c.Theirs}
		for _, holds := range []func(lockfile.Entry) bool{onDisk, declared} {
			if left := slices.DeleteFunc(slices.Clone(sides), func(e lockfile.Entry) bool { return !holds(e) }); len(left) > 0 {
				sides = left
			}
		}
		if len(sides) > 1 && !slices.Equal(c.Ours.Files, c.Theirs.Files) {
			return usagef("%s: both sides of the merge changed %s, and nothing here says which holds"+giveUp, s.lockPath(), c.Ours.Key, s.lockPath())
		}
		lock.Set(sides[0])
	}
	w.opts.UI.Notice("mended the merge conflict in " + s.lockPath())
	return nil
}
