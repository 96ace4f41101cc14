package command

import (
	"fmt"

	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
)

// Pruned is what prune deletes.
type Pruned struct {
	Schema  int             `json:"schema"`
	DryRun  bool            `json:"dry_run"`
	Deleted []store.Surplus `json:"deleted"`
}

// Prune deletes what no lock on this machine needs from the cache. With all, it
// also deletes state that could not be had again, once agree has not failed.
func Prune(options scope.Options, all bool, agree func(*Pruned) error) (*Pruned, error) {
	s, err := scope.Open(options, scope.Mode{Command: "prune", Offline: true})
	if err != nil {
		return nil, err
	}
	result := &Pruned{Schema: 1, DryRun: s.DryRun, Deleted: s.Store.Surplus(config.LockName, all, deps.TreesOf)}
	if s.DryRun || len(result.Deleted) == 0 {
		return result, nil
	}
	if all {
		if err := agree(result); err != nil {
			return nil, err
		}
	}
	for _, surplus := range result.Deleted {
		if err := surplus.Delete(); err != nil {
			return nil, fmt.Errorf("cannot delete all of %s: %w", surplus.What, err)
		}
		s.Log(s.Event("pruned", surplus.What))
	}
	return result, nil
}
