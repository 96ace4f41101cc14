package command

import (
	"context"
	"os"

	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/state/store"
)

// Trust lets the project's own files count from now on. With forget, it wipes
// all that is remembered of the scope. It returns the scope's folder.
func Trust(ctx context.Context, options scope.Options, forget bool) (string, error) {
	s, err := scope.Open(options, scope.Mode{Command: "trust", Write: true})
	if err != nil {
		return "", err
	}
	defer s.Close()
	if err := s.Acquire(ctx); err != nil {
		return "", err
	}
	if forget && !s.IsUser() && s.InheritsTrust() {
		s.UI.Alert("this worktree stays trusted as long as its main checkout is: " + s.MainCheckout())
	}
	if forget {
		return s.Dir, s.Store.Remember(store.Memory{Dir: s.Dir})
	}
	if s.IsUser() {
		return "", scope.Usagef("your own configuration is always trusted; only --forget goes with --global")
	}
	if err := s.ReadSettings(); err != nil {
		return "", err
	}
	_, noLock := os.Stat(s.LockPath())
	s.Remember(func(m *store.Memory) { m.Trusted, m.HadLock = true, m.HadLock || noLock == nil })
	return s.Dir, s.SaveMemory()
}
