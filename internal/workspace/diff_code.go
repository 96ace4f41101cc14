package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/contents"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

// A release is the files of a package that a server's command names. The rest
// of its tree is compared only by name, version and hash.
type release struct {
	extlock.Package
	files lockfile.Table
}

// releases gathers those of e that the other entry does not have.
func (w *Workspace) releases(ctx context.Context, held contents.Set, c *comparison, e, other lockfile.Entry) ([]release, error) {
	var found []release
	for _, code := range e.AllCode() {
		fresh := slices.DeleteFunc(slices.Clone(code.Packages), func(p extlock.Package) bool { return !p.Top || locks(other, p) })
		if len(fresh) == 0 {
			continue
		}
		for _, pin := range server.Pins(lockfile.Code{Packages: fresh}) {
			if err := mayAsk(c.scope, pin); err != nil {
				return nil, err
			}
		}
		t, err := deps.Confirm(ctx, w.depsOptions(c.subject, w.installedLaunch(c.installed)), code.Packages)
		if err != nil {
			return nil, err
		}
		for _, p := range fresh {
			fsys, err := t.Files(ctx, p)
			if err != nil {
				return nil, err
			}
			files, err := tree.From(fsys, c.scope.cfg.Limits)
			if err != nil {
				return nil, err
			}
			table, err := lockfile.Hash(files, c.scope.cfg.Limits)
			if err != nil {
				return nil, err
			}
			held.Add(files.Entries()...)
			found = append(found, release{p, table})
		}
	}
	return found, nil
}

func locks(e lockfile.Entry, p extlock.Package) bool {
	return slices.ContainsFunc(e.AllCode(), func(code lockfile.Code) bool {
		return slices.ContainsFunc(code.Packages, func(q extlock.Package) bool {
			return q.Top && q.String() == p.String() && q.Digest == p.Digest && slices.Equal(q.Wheels, p.Wheels)
		})
	})
}

// mayAsk keeps a lock under review from sending extlock where policy forbids.
func mayAsk(s *scope, pin extlock.Pin) error {
	if d := verify.DecideSource(pin.Source, s.cfg.Policy); !d.Verdict.Allowed() {
		return fmt.Errorf("its source was not asked: %s", d.Findings[0].Message)
	}
	return nil
}

// installedLaunch returns how a server on disk is started, which may name its registry.
func (w *Workspace) installedLaunch(u *subject) (l cmdline.Launch) {
	if u != nil && u.Key.Kind == extlock.MCP && u.Definition != nil {
		if _, err := w.describe(u); err == nil {
			l, _ = u.server.Fetches()
		}
	}
	return l
}

// scanDefinition scans a definition that is new or changed. A lock shows too
// little of one, so it has to be the one on disk.
func (w *Workspace) scanDefinition(c *comparison) {
	was, _ := c.old.Files.Lookup(lockfile.DefinitionPath)
	is, _ := c.next.Files.Lookup(lockfile.DefinitionPath)
	if !c.Key.Kind.Defined() || was == is {
		return
	}
	if u, held := c.installed, (contents.Set{}); u != nil && u.Definition != nil {
		if definition, err := w.describe(u); err == nil {
			held.Add(definition)
		}
		if _, same := held[is.SHA256]; same {
			found := scanner.ScanDefinition(u.server.plain, scanner.Options{Kind: c.Key.Kind, Name: c.Name, Limits: c.scope.cfg.Limits})
			c.ev.Findings, c.ev.Runs = append(c.ev.Findings, found.Findings...), slices.Clone(u.server.Runs)
			return
		}
	}
	c.raise(verify.RuleNote, "its new definition is not the one on disk, so it was not scanned")
}

// releaseFiles lists the files of releases under the names that findings have.
func releaseFiles(releases []release) lockfile.Table {
	var table lockfile.Table
	for _, r := range releases {
		for _, f := range r.files {
			f.Path = r.Name + "!" + f.Path
			table = append(table, f)
		}
	}
	slices.SortFunc(table, func(a, b lockfile.File) int { return strings.Compare(a.Path, b.Path) })
	return table
}
