package workspace

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/verify"
)

// agentRoot starts the root of a key in the working folder of one of the user's agents.
const agentRoot = "openagents@"

// A keeper is an agent's working folder that is also a trusted project with a
// lock. What is in it answers to that lock alone, from either scope, or two
// locks would fight over one file.
type keeper struct {
	*Workspace
	decls []declaration
}

// keepers holds those of one survey by root, and nil for a root that has none.
type keepers map[string]*keeper

// of returns the keeper of a key of the user's, or nil.
func (all keepers) of(w *Workspace, key extlock.Key) *keeper {
	if !strings.HasPrefix(key.Root, agentRoot) {
		return nil
	}
	k, known := all[key.Root]
	if !known {
		if _, err := w.locate(w.user, key); err == nil {
			k = w.openKeeper(filepath.Clean(strings.TrimSuffix(w.pathOf(w.user, key), filepath.FromSlash(key.Path))))
			all[key.Root] = k
		}
	}
	if key.Root = string(extlock.Project); k != nil {
		if _, err := k.locate(k.project, key); err == nil {
			return k
		}
	}
	return nil
}

// openKeeper returns nil unless dir has a lock that counts. Anything wrong with
// it leaves the folder to the user's lock, so harming it gains nothing.
func (w *Workspace) openKeeper(dir string) *keeper {
	if !config.HoldsScope(dir) {
		return nil
	}
	opts := w.opts
	opts.Cwd, opts.Global, opts.Trust = dir, false, false
	other, err := Open(opts)
	if err != nil || other.scope != other.project || other.configure() != nil || !other.project.trusted ||
		other.readLock(other.project, "verify") != nil || other.project.lock == nil {
		return nil
	}
	decls, err := other.declarations(other.project)
	if other.project.away = dir != w.project.dir; err != nil {
		return nil
	}
	return &keeper{other, decls}
}

// subject returns an item of the user's as the keeper's lock has it.
func (k *keeper) subject(w *Workspace, item host.Item) *subject {
	u := w.newSubject(k.project, item)
	u.kept = true
	key := userKey(item)
	key.Root = string(extlock.Project)
	if key.Kind.Defined() { // the key that pin wrote
		u.Aliases = append(slices.Clip(u.Aliases), key)
	}
	e, locked := k.project.lock.Get(key)
	// The project's key is that of the real folder, which this agent may reach only by a link.
	if rel, inside := store.Within(store.Real(k.project.dir), store.Real(item.Path)); !locked && inside {
		key.Path = rel
		e, locked = k.project.lock.Get(key)
	}
	if locked {
		u.locked(e)
	}
	w.attach(u, k.decls)
	return u
}

// userKey returns an item's key in an agent's folder, if it has one.
func userKey(item host.Item) extlock.Key {
	if i := slices.IndexFunc(item.Aliases, func(key extlock.Key) bool { return strings.HasPrefix(key.Root, agentRoot) }); i >= 0 && item.Scope == extlock.Project {
		return item.Aliases[i]
	}
	return item.Key
}

// noteKept says what a command that writes has left to other locks.
func (w *Workspace) noteKept(r *report.Report, v *survey) {
	var said []*scope
	for _, u := range v.kept {
		if s := u.scope; !slices.Contains(said, s) {
			said = append(said, s)
			w.note(r, w.scope, s.lockPath(), verify.NewFinding(verify.RuleNote, "", "is the lock of a folder that an agent works in, so that folder is left to it"))
		}
	}
}
