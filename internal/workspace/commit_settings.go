package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/confedit"
	"github.com/extlock/extlock/internal/store"
	"github.com/extlock/extlock/internal/text"
)

// An edit is a host's settings file as a command has changed it so far.
type edit struct {
	read, doc []byte
	keep      string // why the file as it was has to be set aside
}

// editSettings changes a host's settings file in memory, until the commit.
func (w *Workspace) editSettings(path, keep string, change func(doc []byte, syntax confedit.Syntax) ([]byte, error)) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	e := w.edits[path]
	if e == nil {
		doc, err := text.ReadRaw(path, w.scope.cfg.Limits)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		e = &edit{read: doc, doc: doc}
	}
	doc, err := change(e.doc, confedit.SyntaxOf(path))
	if err != nil {
		return fmt.Errorf("cannot edit %s: %w", path, err)
	}
	if e.doc = doc; keep != "" {
		e.keep = keep
	}
	if w.edits == nil {
		w.edits = map[string]*edit{}
	}
	w.edits[path] = e
	return nil
}

func (w *Workspace) stageEdits() error {
	defer clear(w.edits)
	perm := fs.FileMode(0o666)
	if w.scope.kind == extlock.User {
		perm = 0o600 // credentials tend to end up in it
	}
	for _, path := range slices.Sorted(maps.Keys(w.edits)) {
		e := w.edits[path]
		// A running host writes its own file, and takes no turn for it.
		if now, _ := text.ReadRaw(path, w.scope.cfg.Limits); !slices.Equal(now, e.read) {
			return fmt.Errorf("%s was changed by another program meanwhile", path)
		}
		if err := w.putFile(path, e.doc, perm, store.Replace{Keep: e.keep}); err != nil {
			return err
		}
	}
	return nil
}

// deleteDefinition takes an entry out of its settings file. Unless extlock
// wrote it, the file as it was is set aside: the entry may hold the only copy
// of a credential.
func (w *Workspace) deleteDefinition(u *subject) error {
	keep := ""
	if u.handWritten() {
		keep = "as it was before " + u.Name + " was removed"
	}
	return w.editSettings(u.Path, keep, func(doc []byte, syntax confedit.Syntax) ([]byte, error) {
		return confedit.Delete(doc, syntax, u.Pointer)
	})
}

// handWritten reports whether a definition is other than extlock wrote it.
func (u *subject) handWritten() bool { return u.entry == nil || !u.entry.Sourced() || u.edited() }
