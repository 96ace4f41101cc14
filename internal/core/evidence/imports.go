package evidence

import (
	"context"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// withImports adds to a file of instructions the files that it imports. They are named as a definition's scripts are.
func (d draft) withImports(files *tree.Tree) (*tree.Tree, error) {
	s := d.Scope
	entries := slices.Clone(files.Entries())
	names := map[string]bool{}
	d.Imported = host.Imports(d.Path, s.Home, s.Limits(), func(path string) bool {
		name := s.ScriptName(path)
		_, inProject := store.Within(store.Real(s.Dir), store.Real(path))
		switch rel, _ := strings.CutPrefix(name, scope.ProjectScripts+"/"); {
		case !s.IsUser() && !inProject:
			d.note("imports %s, which is outside the project and was not checked", s.Short(path))
		case d.MutablePatterns().Match(rel, false) && (d.Entry == nil || !d.Entry.Files.Holds(name)):
			d.raiseAt(verify.RuleMutable, name, "is mutable, so it was not checked")
		case names[name]:
			d.note("imports %s, which the lock cannot tell from another import, and which was not checked", s.Short(path))
		case s.Lock.Version() < lockfile.Latest:
			if d.Entry != nil {
				d.raise(verify.RuleLockUpgrade, "imports %s, which a lock of version 1 cannot hold; run: %s",
					s.Short(path), s.Command("lock --upgrade"))
			}
		default:
			names[name] = true
			return true
		}
		return false
	})
	for _, path := range d.Imported {
		file, err := tree.Dir(path, s.Limits(), nil)
		if err != nil {
			return nil, err
		}
		for _, entry := range file.Entries() {
			entry.Path = s.ScriptName(path)
			entries = append(entries, entry)
		}
	}
	return tree.New(entries), nil
}

// importsInGitForm is [draft.snapshot] for the imports, which lie elsewhere than the file itself.
func (d draft) importsInGitForm(ctx context.Context, frozen *tree.Tree) (*tree.Tree, error) {
	isImport := func(e tree.Entry) bool { return strings.Contains(e.Path, "/") }
	own, err := d.Scope.InGitForm(ctx, d.Path, frozen.Filter(func(e tree.Entry) bool { return !isImport(e) }))
	if err != nil {
		return nil, err
	}
	imported, err := d.scriptsInGitForm(ctx, frozen.Filter(isImport))
	if err != nil {
		return nil, err
	}
	return tree.New(slices.Concat(own.Entries(), imported.Entries())), nil
}
