package stage

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/internal/tree"
)

// A host keeps its plugins in the user's folders, also those that a project enables.
// So these are the only writes of a project's command that leave the project.

// Hold makes a plugin's host load next's files, and no update of its own. Running is the copy that it loads now.
func (c *Change) Hold(ctx context.Context, next, running *extension.Extension, release host.Release) error {
	if err := c.follow(ctx, running.Hold.Take(release), next, running); err != nil {
		return err
	}
	c.scope.SetInstalled(next.Entry.Key, next.Fingerprint)
	return nil
}

// GiveBack leaves held plugins to their hosts again, as they are. They have to hold their files.
func (c *Change) GiveBack(ctx context.Context, plugins []*extension.Extension) error {
	var holds []*host.Hold
	for _, plugin := range plugins {
		holds = append(holds, plugin.Hold)
		if err := c.follow(ctx, plugin.Hold.GiveBack(), plugin, plugin); err != nil {
			return err
		}
	}
	markets := c.scope.Machine.GiveBackMarkets(holds)
	for _, dir := range markets.Remove {
		if _, err := os.Lstat(dir); err != nil {
			continue
		}
		if err := c.remove(userPlace(dir),
			store.Replace{Was: store.Unread(), Keep: "was pinned, and its host has uninstalled it"}); err != nil {
			return err
		}
	}
	c.emptied = c.scope.Machine.OwnFolders()
	return c.EditUserFiles(markets.Edits...)
}

// EditUserFiles changes files in the user's folders, whichever scope the command is about.
func (c *Change) EditUserFiles(edits ...host.Edit) error {
	for _, edit := range edits {
		apply := func(doc []byte, _ confedit.Syntax) ([]byte, error) { return edit.Apply(doc) }
		if err := c.EditSettings(edit.Path, apply); err != nil {
			return err
		}
		c.mu.Lock()
		c.settings[store.Real(edit.Path)].owner = c.scope.User
		c.mu.Unlock()
	}
	return nil
}

// PutUserProgram stages a script in the user's folders, in place of the text that was read there. No text removes it.
func (c *Change) PutUserProgram(path string, text, was []byte) error {
	old := store.Replace{Was: store.SeenFile(was)}
	switch {
	case c.scope.DryRun || slices.Equal(text, was):
		return nil
	case text == nil:
		c.emptied = c.scope.Machine.OwnFolders()
		return c.remove(userPlace(path), old)
	}
	return c.scope.Tx().PutFile(userPlace(path), text, 0o755, old)
}

func userPlace(path string) store.Place { return store.Beside(filepath.Dir(path), path) }

func (c *Change) follow(ctx context.Context, steps host.Steps, next, running *extension.Extension) error {
	for _, dir := range steps.Put {
		if err := c.putCopy(evidence.CopyIn(ctx, dir, running), next, running); err != nil {
			return err
		}
	}
	for _, dir := range steps.Remove {
		old := evidence.CopyIn(ctx, dir, running)
		replace := replacing(old, next)
		replace.Carry = nil
		if slices.Equal(old.Table, next.Table) && len(old.Errors) == 0 {
			replace.Keep = "" // the same files stay elsewhere
		}
		if old.Absent {
			continue
		}
		if err := c.remove(userPlace(dir), replace); err != nil {
			return err
		}
	}
	return c.EditUserFiles(steps.Edits...)
}

// putCopy puts next's files in old's place. Where the plugin moves, what is mutable in it goes along.
func (c *Change) putCopy(old, next, running *extension.Extension) error {
	moves := old.Path != running.Path && len(running.Unread) > 0
	same := !old.Absent && len(old.Errors) == 0 && slices.Equal(old.Table, next.Table)
	if c.scope.DryRun || same && !moves {
		return nil
	}
	files, replace := next.OwnFiles(), replacing(old, next)
	if moves {
		all, err := tree.Dir(running.Path, c.scope.Limits(), nil)
		if err != nil {
			return err
		}
		mutable := all.Filter(func(e tree.Entry) bool {
			return !next.Table.Holds(e.Path) && slices.ContainsFunc(running.Unread, func(name string) bool {
				_, within := store.Within(name, e.Path)
				return within
			})
		})
		files = tree.New(slices.Concat(files.Entries(), mutable.Entries()))
		replace.Carry = nil
		if len(old.Unread) > 0 {
			replace.Keep = "held mutable files of an earlier copy"
		}
	}
	return c.scope.Tx().PutTree(userPlace(old.Path), files, replace)
}

// removeEmpty deletes a folder and those below it, as far as they hold no file.
func removeEmpty(dir string, depth int) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() && depth > 0 {
			removeEmpty(filepath.Join(dir, entry.Name()), depth-1)
		}
	}
	_ = os.Remove(dir) // this fails for a folder that is still in use
}
