package workspace

import (
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/lockfile"
)

// tidy gives a locked copy its execute bits back, and clears its cached bytecode.
func (w *Workspace) tidy(ctx context.Context, u *subject) {
	if u.Key.Root == enabledRoot {
		return
	}
	exec := map[string]bool{}
	for _, c := range u.ev.Changes {
		if f, _ := u.entry.Files.Lookup(c.Path); c.Type == extlock.Mode && f.Mode != lockfile.Link && !u.edited() {
			exec[c.Path] = f.Mode == lockfile.Executable
		}
	}
	u.fail(w.repair(ctx, u, exec))
}

// repair sets execute bits and deletes bytecode caches, which Python would run
// in place of the source that was checked. It then inspects the copy again.
func (w *Workspace) repair(ctx context.Context, u *subject, exec map[string]bool) error {
	var bytecode []string
	for _, c := range u.ev.Changes {
		if c.Type == extlock.Litter && c.Runs {
			bytecode = append(bytecode, c.Path)
		}
	}
	if len(exec)+len(bytecode) == 0 || u.Key.Kind.Defined() || u.ev.Editable || len(u.ev.Errors) > 0 {
		return nil
	}
	// The folder itself may be a link, so it is a file in it that must be in reach.
	if _, err := u.scope.place(u.Path, u.Path+"/file"); err != nil {
		return err
	}
	if err := store.Mend(u.Path, exec, bytecode); err != nil {
		return err
	}
	u.ev.Findings, u.mutable, u.action = slices.Clone(u.Findings), nil, report.Restored
	w.inspect(ctx, u, hashing)
	return nil
}
