package stage

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/internal/syntax/text"
)

// An Edit changes the text of a host's settings file. If it leaves nil, the file is deleted.
type Edit func(doc []byte, syntax confedit.Syntax) ([]byte, error)

// A settingsFile is a host's file as a command has changed it so far.
type settingsFile struct {
	path  string       // as the host names it
	read  []byte       // nil for no file
	owner *scope.Scope // whose folders it may lie in
	keep  string       // why the file as it was has to be set aside
	// edits made draft from read. They are made again if the host saves the file before the commit.
	edits []tableEdit
	draft
}

// EditSettings changes a host's settings file in memory, until the commit.
func (c *Change) EditSettings(path string, edit Edit) error {
	return c.edit(host.Item{Path: path}, "", edit)
}

// EditEntry is [Change.EditSettings] for an edit that holds only while a server
// or hook is as the survey found it.
func (c *Change) EditEntry(entry extension.Ref, edit Edit) error { return c.edit(entry.Item, "", edit) }

// EditInsideEntry is [Change.EditEntry] for an edit that neither reads nor changes anything else.
func (c *Change) EditInsideEntry(entry extension.Ref, edit Edit) error {
	return c.editTable(entry.Item, "", tableEdit{edit, entry.Pointer[:max(len(entry.Pointer)-1, 0)]})
}

// edit changes the file of an item. An item with a key and no definition is an
// entry that must still be absent. Keep is why the old file has to be set aside, if it has to.
func (c *Change) edit(item host.Item, keep string, edit Edit) error {
	return c.editTable(item, keep, tableEdit{edit: edit})
}

func (c *Change) editTable(item host.Item, keep string, next tableEdit) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	target := store.Real(item.Path) // two hosts may share one file through a link
	file := c.settings[target]
	if file == nil {
		doc, err := text.ReadIfPresent(item.Path, c.scope.Limits())
		if err != nil {
			return err
		}
		file = &settingsFile{path: item.Path, read: doc, draft: draft{whole: doc}, owner: c.scope}
	}
	if err := file.apply(next, confedit.SyntaxOf(item.Path)); err != nil {
		return fmt.Errorf("cannot edit %s: %w", item.Path, err)
	}
	file.keep, file.edits = cmp.Or(keep, file.keep), append(file.edits, next)
	c.settings[target] = file
	if item.Key.Root != "" {
		c.entries = append(c.entries, item)
	}
	return nil
}

// SettingsFiles returns the hosts' files that the change would alter.
func (c *Change) SettingsFiles() (paths []string) {
	for _, file := range c.settings {
		if !bytes.Equal(file.text(), file.read) {
			paths = append(paths, file.path)
		}
	}
	return slices.Sorted(slices.Values(paths))
}

func (c *Change) stageSettings() error {
	files := slices.SortedFunc(maps.Values(c.settings), func(a, b *settingsFile) int { return strings.Compare(a.path, b.path) })
	for _, file := range files {
		if err := file.catchUp(c.scope.Limits()); err != nil {
			return err
		}
	}
	// This comes after the files are read, so that the store notices any later save.
	if err := c.checkEntries(); err != nil {
		return err
	}
	for _, file := range files {
		if err := c.stageSettingsFile(file); err != nil {
			return err
		}
	}
	return c.stageOriginals()
}

// catchUp makes the edits again on what a running host has saved since.
func (f *settingsFile) catchUp(limits extlock.Limits) error {
	now, err := text.ReadIfPresent(f.path, limits)
	if err != nil || bytes.Equal(now, f.read) && (now == nil) == (f.read == nil) {
		return err
	}
	f.read, f.draft = now, draft{whole: now}
	for _, edit := range f.edits {
		if f.apply(edit, confedit.SyntaxOf(f.path)) != nil {
			return &store.ChangedError{Path: f.path}
		}
	}
	return nil
}

// checkEntries fails if an entry that is being edited has changed since the survey.
func (c *Change) checkEntries() error {
	if len(c.entries) == 0 {
		return nil
	}
	found := map[extlock.Key]host.Item{}
	for _, item := range c.scope.Machine.Inventory(c.scope.Kind).Items {
		for _, key := range append([]extlock.Key{item.Key}, item.Aliases...) {
			found[key] = item
		}
	}
	for _, was := range c.entries {
		if !sameEntry(was, found[was.Key]) {
			return &store.ChangedError{Path: was.Path}
		}
	}
	return nil
}

func sameEntry(a, b host.Item) bool {
	if a.Definition == nil || b.Definition == nil {
		return a.Definition == b.Definition
	}
	return bytes.Equal(a.Definition.Raw, b.Definition.Raw) && slices.Equal(a.Pointer, b.Pointer)
}

func (c *Change) stageSettingsFile(file *settingsFile) error {
	perm := fs.FileMode(0o666)
	if file.owner.IsUser() {
		perm = 0o600 // credentials tend to end up in it
	}
	old := store.Replace{Was: store.SeenFile(file.read), Keep: file.keep}
	info, _ := os.Lstat(file.path)
	switch {
	case bytes.Equal(file.text(), file.read):
		return nil
	case file.text() != nil:
		return putFile(file.owner, file.path, file.text(), perm, old)
	case info != nil && !info.Mode().IsRegular(): // the link is the user's, so it stays
		return putFile(file.owner, file.path, []byte("{}\n"), perm, old)
	}
	place, err := file.owner.WritePlace(filepath.Dir(file.path), file.path)
	if err != nil {
		return err
	}
	return c.remove(place, old)
}
