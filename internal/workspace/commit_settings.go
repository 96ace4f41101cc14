package workspace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/internal/syntax/text"
)

// A settingsEdit changes the text of a host's settings file.
type settingsEdit func(doc []byte, syntax confedit.Syntax) ([]byte, error)

// An edit is a host's settings file as a command has changed it so far.
type edit struct {
	path      string // as the host names it
	read, doc []byte // nil for no file
	keep      string // why the file as it was has to be set aside
	// changes made doc from read. They are made again if the host saves the file before the commit.
	changes []settingsEdit
}

// editSettings changes a host's settings file in memory, until the commit. A
// change that leaves no text deletes the file.
func (w *Workspace) editSettings(path, keep string, change settingsEdit) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	target := store.Real(path) // two hosts may share one file through a link
	e := w.edits[target]
	if e == nil {
		doc, err := readIfPresent(path, w.scope.cfg.Limits)
		if err != nil {
			return err
		}
		e = &edit{path: path, read: doc, doc: doc}
	}
	doc, err := change(e.doc, confedit.SyntaxOf(path))
	if err != nil {
		return fmt.Errorf("cannot edit %s: %w", path, err)
	}
	e.doc, e.keep, e.changes = doc, cmp.Or(keep, e.keep), append(e.changes, change)
	if w.edits == nil {
		w.edits = map[string]*edit{}
	}
	w.edits[target] = e
	return nil
}

func readIfPresent(path string, limits extlock.Limits) ([]byte, error) {
	data, err := text.ReadRaw(path, limits)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// editEntry is [Workspace.editSettings] for a change that holds only while an
// entry is as the survey found it. An entry with no definition was not there.
func (w *Workspace) editEntry(entry host.Item, keep string, change settingsEdit) error {
	if err := w.editSettings(entry.Path, keep, change); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.editedEntries = append(w.editedEntries, entry)
	return nil
}

// catchUp makes the changes again on what a running host has saved since.
func (e *edit) catchUp(limits extlock.Limits) error {
	now, err := readIfPresent(e.path, limits)
	if err != nil || bytes.Equal(now, e.read) && (now == nil) == (e.read == nil) {
		return err
	}
	e.read, e.doc = now, now
	for _, change := range e.changes {
		if e.doc, err = change(e.doc, confedit.SyntaxOf(e.path)); err != nil {
			return &store.ChangedError{Path: e.path}
		}
	}
	return nil
}

// checkEntries fails if an entry that is being edited has changed since the survey.
func (w *Workspace) checkEntries() error {
	if len(w.editedEntries) == 0 {
		return nil
	}
	found := map[extlock.Key]host.Item{}
	for _, item := range w.machine.Inventory(w.scope.kind).Items {
		for _, key := range append([]extlock.Key{item.Key}, item.Aliases...) {
			found[key] = item
		}
	}
	for _, was := range w.editedEntries {
		now := found[was.Key]
		same := now.Definition == nil && was.Definition == nil
		if now.Definition != nil && was.Definition != nil {
			same = bytes.Equal(now.Definition.Raw, was.Definition.Raw) && slices.Equal(now.Pointer, was.Pointer)
		}
		if !same {
			return &store.ChangedError{Path: was.Path}
		}
	}
	return nil
}

func (w *Workspace) stageEdits() error {
	defer func() { w.edits, w.editedEntries = nil, nil }()
	edits := slices.SortedFunc(maps.Values(w.edits), func(a, b *edit) int { return strings.Compare(a.path, b.path) })
	for _, e := range edits {
		if err := e.catchUp(w.scope.cfg.Limits); err != nil {
			return err
		}
	}
	// This comes after the files are read, so that the store notices any later save.
	if err := w.checkEntries(); err != nil {
		return err
	}
	for _, e := range edits {
		if err := w.stageEdit(e); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) stageEdit(e *edit) error {
	perm := fs.FileMode(0o666)
	if w.scope.kind == extlock.User {
		perm = 0o600 // credentials tend to end up in it
	}
	old := store.Replace{Was: store.SeenFile(e.read), Keep: e.keep}
	switch info, _ := os.Lstat(e.path); {
	case bytes.Equal(e.doc, e.read):
		return nil
	case e.doc != nil:
		return w.putFile(e.path, e.doc, perm, old)
	case info != nil && !info.Mode().IsRegular(): // the link is the user's
		return w.putFile(e.path, []byte("{}\n"), perm, old)
	}
	place, err := w.scope.place(filepath.Dir(e.path), e.path)
	if err != nil {
		return err
	}
	return w.tx.Remove(place, old)
}

// deleteDefinition takes an entry out of its settings file. Unless extlock
// wrote it, the file as it was is set aside: the entry may hold the only copy
// of a credential.
func (w *Workspace) deleteDefinition(u *subject) error {
	keep := ""
	if u.handWritten() {
		keep = "as it was before " + u.Name + " was removed"
	}
	return w.editEntry(u.Item, keep, func(doc []byte, syntax confedit.Syntax) ([]byte, error) {
		left, err := confedit.Delete(doc, syntax, u.Pointer)
		return append([]byte{}, left...), err // an empty file stays
	})
}

// handWritten reports whether a definition is other than extlock wrote it.
func (u *subject) handWritten() bool { return u.entry == nil || !u.entry.Sourced() || u.edited() }
