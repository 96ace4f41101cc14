package workspace

import (
	"context"
	"errors"
	"os"

	"github.com/extlock/extlock/internal/state/store"
)

// Trust lets the project's own files count from now on, or with forget, wipes
// all that is remembered of the scope. It returns the scope's folder.
func (w *Workspace) Trust(ctx context.Context, forget bool) (string, error) {
	s := w.scope
	if err := w.acquire(ctx); err != nil {
		return "", err
	}
	w.tellRecovery(s)
	if forget {
		return s.dir, w.store.Remember(store.Memory{Dir: s.dir})
	}
	if s == w.user {
		return "", &UsageError{errors.New("your own configuration is always trusted; only --forget goes with --global")}
	}
	if err := w.configure(); err != nil {
		return "", err
	}
	_, err := os.Stat(s.lockPath())
	s.memory.Trusted, s.memory.HadLock = true, s.memory.HadLock || err == nil
	return s.dir, w.store.Remember(s.memory)
}
