package workspace

import (
	"slices"
	"strings"

	"github.com/extlock/extlock"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// changedSetup reports a server whose args or env in extlock.toml are not those
// that it was locked with. Like another source, only update takes them.
func (w *Workspace) changedSetup(u *subject) {
	if u.Key.Kind != extlock.MCP || u.entry == nil || u.decl == nil || u.decl.Source == "" {
		return
	}
	same, err := w.sameSetup(u)
	if u.fail(err); err == nil && !same {
		u.raise(verify.RuleLockOutdated, "has other args or env in extlock.toml than it was locked with")
		u.suggest("See the change, and approve it", "update", u.selector())
	}
}

// sameSetup asks no source. For a package or an image, the lock shows all that
// the source gave, so the entry is made again. A catalogue or a bundle may add
// arguments and variables of its own, and then the declared ones have to be among them.
func (w *Workspace) sameSetup(u *subject) (bool, error) {
	e, setup := u.entry, u.decl.setup()
	locked := server.ReadShown(e.Definition)
	launch, whole := locked.Plain()
	if whole = whole && e.Pin.Via == "" && slices.Contains([]extlock.SourceType{extlock.SourceNPM, extlock.SourcePyPI, extlock.SourceOCI}, e.Pin.Type); !whole {
		if setup.IsZero() {
			return true, nil
		}
		launch = server.Launch("server")
	}
	launch, err := setup.Apply(launch)
	if err != nil {
		return false, err
	}
	again := w.fromLock(u)
	again.offered, again.files = &launch, tree.New(nil)
	if err := w.spell(again); err != nil {
		return false, err
	}
	recorded, _ := e.Files.Lookup(lockfile.DefinitionPath)
	asLocked := func(t lockfile.Table) bool { f, _ := t.Lookup(lockfile.DefinitionPath); return f == recorded }
	if whole {
		return asLocked(again.table), nil
	}
	// The lock has no values, but a copy that matches it does.
	for name, value := range launch.Env {
		if have := u.server.plain.Env[name]; asLocked(u.table) && have != value && (!strings.Contains(value, "${") || have != "" && !strings.ContainsAny(have, "${")) {
			return false, nil
		}
	}
	return locked.Holds(server.ReadShown(again.server.shown)), nil
}
