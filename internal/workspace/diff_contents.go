package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/contents"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

// gather looks for an entry's files, nearest first, until it has them all.
func (w *Workspace) gather(ctx context.Context, held contents.Set, c *comparison, e lockfile.Entry, commits []string) error {
	lacking := func() bool { return len(held.Lacks(e.Files)) > 0 }
	if lacking() {
		if cached, err := w.store.Cached(e.Fingerprint(), c.scope.cfg.Limits); err == nil {
			held.Add(cached.Entries()...)
		}
	}
	if lacking() && c.installed != nil {
		w.gatherInstalled(ctx, held, c.installed, e.Files)
	}
	for _, commit := range commits {
		if lacking() {
			held.AddObjects(ctx, w.git(), w.objectNames(c, e, held.Lacks(e.Files), commit), c.scope.cfg.Limits)
		}
	}
	switch {
	case !lacking():
		return nil
	case !e.Sourced() || e.Key.Kind.Defined():
		return errors.New("they are not in the cache, on disk or in git, and have no source")
	}
	if err := mayAsk(c.scope, e.Pin); err != nil {
		return err
	}
	fetched := w.newSubject(c.scope, host.Item{Key: e.Key, Name: e.Name})
	artifact, err := w.client(c.scope).Fetch(ctx, e.Pin)
	if err == nil {
		err = w.cut(ctx, fetched, artifact, ".")
	}
	if err != nil {
		return err
	}
	if held.Add(fetched.files.Entries()...); lacking() {
		return fmt.Errorf("%s has another %s than the lock", e.Pin.Source, held.Lacks(e.Files)[0].Path)
	}
	return nil
}

// objectNames says where a commit may have some files: in the extension's
// place, or in its local source.
func (w *Workspace) objectNames(c *comparison, e lockfile.Entry, files lockfile.Table, commit string) []string {
	var names []string
	add := func(file string) {
		if rel, ok := store.Within(c.scope.dir, file); ok && !strings.Contains(rel, "\n") {
			names = append(names, commit+":./"+rel)
		}
	}
	for _, f := range files {
		switch script, ok := strings.CutPrefix(f.Path, projectScripts+"/"); {
		case e.Key.Kind.Defined() && ok:
			add(filepath.Join(c.scope.dir, script))
		case c.Path == "":
		case len(e.Files) == 1 && f.Path == path.Base(e.Key.Path):
			add(c.Path)
		default:
			add(filepath.Join(c.Path, f.Path))
		}
		if e.Pin.Type == extlock.SourceLocal {
			add(filepath.Join(config.Abs(e.Pin.Source, c.scope.dir, w.opts.Home), e.Pin.Path, f.Path))
		}
	}
	return names
}

// An edition is what could be had of one entry's files.
type edition struct {
	files    lockfile.Table
	releases []release
	err      error
}

// compareContents finds what the locks alone do not say: new findings, and the
// lines that changed.
func (w *Workspace) compareContents(ctx context.Context, c *comparison, commits []string, patch bool) {
	c.changes = append([]extlock.Change{}, c.old.Files.Diff(c.next.Files)...)
	if c.action == report.Removed {
		return
	}
	held := contents.Set{}
	obtain := func(e, other lockfile.Entry) (found edition) {
		if len(c.changes) > 0 {
			found.files, found.err = e.Files, w.gather(ctx, held, c, e, commits)
		}
		if found.err == nil {
			found.releases, found.err = w.releases(ctx, held, c, e, other)
		}
		return found
	}
	next, old := obtain(c.next, c.old), obtain(c.old, c.next)
	if next.err != nil {
		c.unavailable(patch, "its new files were not scanned: "+next.err.Error())
	} else if w.scanChange(ctx, c, held, old, next); old.err != nil {
		c.unavailable(patch, "its old files could not be had, so a finding may not be new: "+old.err.Error())
	}
	if w.scanDefinition(c); !patch {
		return
	}
	c.patches = held.Patches(old.files, next.files)
	// The whole of a first release would bury the rest.
	if len(old.releases) > 0 && len(next.releases) > 0 {
		c.patches = append(c.patches, held.Patches(releaseFiles(old.releases), releaseFiles(next.releases))...)
	}
}

// unavailable is a remark, unless contents were asked for. It never blocks: it
// is for lock --check --since to say whether a source bears an entry out.
func (c *comparison) unavailable(wanted bool, message string) {
	if wanted {
		c.fail(errors.New(message))
	} else {
		c.raise(verify.RuleNote, "%s", message)
	}
}

// scanChange keeps the findings and capabilities that the old files lack.
func (w *Workspace) scanChange(ctx context.Context, c *comparison, held contents.Set, old, next edition) {
	scan := func(e edition) verify.Evidence {
		u := w.newSubject(c.scope, host.Item{Key: c.Key, Name: c.Name})
		if e.err != nil {
			return u.ev
		}
		if len(e.files) > 0 {
			w.scan(ctx, u, held.Tree(e.files))
		}
		for _, r := range e.releases {
			u.absorbFrom(r.Package, scanner.Scan(ctx, held.Tree(r.files), scanner.Options{Kind: extlock.MCP, Name: r.Name, Limits: c.scope.cfg.Limits}))
		}
		u.ev.Findings = append(u.ev.Findings, u.inCode...)
		return u.ev
	}
	before, after := scan(old), scan(next)
	c.ev.Errors = append(c.ev.Errors, after.Errors...)
	untouched := func(name string) bool {
		name, _, _ = strings.Cut(name, "!")
		was, ok := old.files.Lookup(name)
		is, _ := next.files.Lookup(name)
		return ok && was == is
	}
	// A finding that only moved to another line is not new.
	known := map[extlock.Finding]int{}
	for _, f := range before.Findings {
		f.Line = 0
		known[f]++
	}
	for _, f := range after.Findings {
		same := f
		same.Line = 0
		if known[same]--; known[same] < 0 && (old.err == nil || !untouched(f.Path)) {
			if slices.ContainsFunc(next.releases, func(r release) bool { return !c.next.Sourced() && strings.HasPrefix(f.Path, r.Name+"!") }) {
				c.inCode, c.code, c.servers = append(c.inCode, f), c.next.Code, c.next.Servers
			} else {
				c.ev.Findings = append(c.ev.Findings, f)
			}
		}
	}
	// The lock's own list is only a claim, which could leave one out.
	gained := slices.DeleteFunc(after.Capabilities, func(can extlock.Capability) bool { return slices.Contains(before.Capabilities, can) })
	c.next.Capabilities = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.next.Capabilities, gained))))
}

// gatherInstalled adds those of a table's files that are in a subject's place.
func (w *Workspace) gatherInstalled(ctx context.Context, held contents.Set, u *subject, table lockfile.Table) {
	u = &subject{Item: u.Item, scope: u.scope, entry: u.entry, decl: u.decl} // loading leaves remarks
	disk, err := w.load(u)
	if err != nil {
		return
	}
	disk = disk.Filter(func(f tree.Entry) bool { return table.Holds(f.Path) && !f.Special })
	if frozen, err := disk.Freeze(); err == nil {
		held.Add(frozen.Entries()...)
		if tracked, err := w.snapshot(ctx, u, frozen); err == nil {
			held.Add(tracked.Entries()...)
		}
	}
}

// showEdits gives a subject on disk the lines in which it differs from its entry.
func (w *Workspace) showEdits(ctx context.Context, u *subject) {
	var old lockfile.Entry
	if u.entry != nil {
		old = *u.entry
	}
	if len(u.table) == 0 || u.ev.Editable || u.ev.Generated || u.entry != nil && !u.edited() {
		return
	}
	held := contents.Set{}
	w.gatherInstalled(ctx, held, u, u.table)
	_ = w.gather(ctx, held, &comparison{subject: u}, old, []string{"HEAD"}) // each patch says what it lacks
	u.patches = held.Patches(old.Files, u.table)
}

// showUpdate gives a candidate the lines in which next differs from its entry,
// in its own files and in the packages that its command names.
func (w *Workspace) showUpdate(ctx context.Context, u, disk *subject, next lockfile.Entry) {
	held, c, old := contents.Set{}, &comparison{subject: u, installed: &subject{Item: disk.Item, scope: disk.scope, entry: disk.entry, decl: disk.decl}}, *u.entry
	if u.files != nil {
		held.Add(u.files.Entries()...)
	}
	_ = w.gather(ctx, held, c, old, []string{"HEAD"}) // each patch says what it lacks
	u.patches = held.Patches(old.Files, next.Files)
	before, err := w.releases(ctx, held, c, old, next)
	after, laterErr := w.releases(ctx, held, c, next, old)
	if err = cmp.Or(err, laterErr); err != nil {
		u.raise(verify.RuleNote, "its packages could not be compared: %v", err)
	} else if len(before) > 0 && len(after) > 0 {
		u.patches = append(u.patches, held.Patches(releaseFiles(before), releaseFiles(after))...)
	}
}
