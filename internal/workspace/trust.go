package workspace

import (
	"context"
	"errors"
	"os"

	"github.com/extlock/extlock/internal/config"
	"github.com/extlock/extlock/internal/store"
)

// Trust lets the project's own files count from now on, or with forget, wipes
// all that is remembered of the scope. It returns the scope's folder.
func (w *Workspace) Trust(ctx context.Context, forget bool) (string, error) {
	s := w.scope
	if err := w.acquire(ctx); err != nil {
		return "", err
	}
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

// PolicyInForce is the rules of a scope, each with the layer that it came from.
type PolicyInForce struct {
	Schema   int              `json:"schema"`
	Scope    string           `json:"scope"`
	Dir      string           `json:"dir"`
	Trusted  bool             `json:"trusted"`
	Settings []config.Setting `json:"settings"`
}

// Policy returns the rules in force.
func (w *Workspace) Policy() (PolicyInForce, error) {
	if err := w.configure(); err != nil {
		return PolicyInForce{}, err
	}
	s := w.scope
	return PolicyInForce{Schema: 1, Scope: string(s.kind), Dir: s.dir, Trusted: s.trusted, Settings: s.cfg.Settings}, nil
}
