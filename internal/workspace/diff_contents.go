package workspace

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/config"
	"github.com/extlock/extlock/internal/contents"
	"github.com/extlock/extlock/internal/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/store"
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
		if disk, err := w.load(c.installed); err == nil {
			if disk, err = w.snapshot(ctx, c.installed, disk.Filter(func(f tree.Entry) bool { return e.Files.Holds(f.Path) && !f.Special })); err == nil {
				held.Add(disk.Entries()...)
			}
		}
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
			c.ev.Findings = append(c.ev.Findings, f)
		}
	}
	// The lock's own list is only a claim, which could leave one out.
	gained := slices.DeleteFunc(after.Capabilities, func(can extlock.Capability) bool { return slices.Contains(before.Capabilities, can) })
	c.next.Capabilities = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.next.Capabilities, gained))))
}
