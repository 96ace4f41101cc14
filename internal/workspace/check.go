package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
)

// A Want is a reference as a person typed it, and which part of it they mean.
type Want struct {
	Reference string
	Skills    []string
	Name      string
	Kind      extlock.Kind
	server.Setup
}

// parse reads what was typed. Its paths start at the working directory.
func (w *Workspace) parse(want Want) (request, error) {
	if want.Kind != "" && !slices.Contains([]extlock.Kind{extlock.Skill, extlock.Plugin, extlock.MCP}, want.Kind) {
		return request{}, usagef("--kind is %q; use skill, plugin or mcp", want.Kind)
	}
	if want.Name != "" && (len(want.Skills) > 1 || slices.Contains(want.Skills, "*")) {
		return request{}, usagef("--name cannot name several skills; add them one at a time")
	}
	text := want.Reference
	ref, err := registry.Parse(text)
	_, absent := os.Stat(filepath.Join(w.opts.Cwd, text))
	switch onDisk := absent == nil && text != "" && !strings.HasPrefix(text, "-"); {
	case err != nil && onDisk:
		ref, err = registry.Parse(filepath.Join(w.opts.Cwd, text))
	case err != nil:
	case ref.Type() == extlock.SourceLocal:
		file, folder, nested := strings.Cut(text, "//")
		if file = config.Abs(file, w.opts.Cwd, w.opts.Home); nested {
			file += "//" + folder
		}
		ref, err = registry.Parse(file)
	case onDisk && !strings.Contains(text, ":"):
		// A cloned repository must not stand in for one on GitHub by having a folder of its name.
		return request{}, usagef("%s is both a path here and a repository; write ./%[1]s or github:%[1]s", text)
	}
	if err != nil {
		return request{}, &UsageError{err}
	}
	return request{ref: w.client(w.scope).Portable(ref), skills: want.Skills, name: want.Name, kind: want.Kind, setup: want.Setup, typed: true}, nil
}

// Check runs the whole gate on a reference, and writes only to the cache.
func (w *Workspace) Check(ctx context.Context, want Want, by SignedBy) (*report.Report, error) {
	if err := w.open(ctx, "check"); err != nil {
		return nil, err
	}
	if by.Bundle != "" {
		return w.checkFile(want.Reference, by)
	}
	if err := w.demand(by); err != nil {
		return nil, err
	}
	req, err := w.parse(want)
	if err != nil {
		return nil, err
	}
	// A signer that is asked for has to be found in the bytes, and not in a lock.
	if by == (SignedBy{}) {
		if installed, err := w.installedAt(ctx, req); installed != nil || err != nil {
			return installed, err
		}
	}
	candidates, err := w.resolve(ctx, req)
	if err != nil {
		return nil, err
	}
	for _, u := range candidates {
		if folder, ok := w.sourceFolder(u); ok {
			u.Path = folder
		} else if u.ev.Pin.Type == extlock.SourceLocal {
			u.Path = config.Abs(u.ev.Pin.Source, u.scope.dir, w.opts.Home)
		}
		e, recorded := w.recordOf(u)
		if u.offered != nil {
			if recorded {
				u.Key = e.Key
			}
			u.fail(w.spell(u))
		}
		if recorded && u.files != nil {
			u.compareTo(e)
		}
		w.keep(u)
	}
	return w.report(w.newReport("check"), candidates...), nil
}

// installedAt checks a path that is a locked or editable extension's own
// folder as what it is: an installed copy, and not a source.
func (w *Workspace) installedAt(ctx context.Context, req request) (*report.Report, error) {
	if req.ref.Type() != extlock.SourceLocal || len(req.skills) > 0 {
		return nil, nil
	}
	v, err := w.survey(w.scope)
	if err != nil {
		return nil, err
	}
	path := config.Abs(req.ref.String(), w.scope.dir, w.opts.Home)
	for _, u := range v.subjects {
		if u.Path == path && !u.Key.Kind.Defined() && (u.entry != nil || u.ev.Editable) {
			w.inspect(ctx, u, scanning)
			return w.report(w.newReport("check"), u), nil
		}
	}
	return nil, nil
}

// recordOf finds the entry that a candidate would take the place of: one from
// the same source, or else one of its name, since a host goes by the name.
func (w *Workspace) recordOf(u *subject) (lockfile.Entry, bool) {
	entries := u.scope.lock.Entries()
	sameSource := func(e lockfile.Entry) bool { return e.Pin.Source == u.ev.Pin.Source && e.Pin.Path == u.ev.Pin.Path }
	sameBytes := func(e lockfile.Entry) bool { return e.Fingerprint() == u.ev.Fingerprint }
	sameName := func(e lockfile.Entry) bool { return e.Name == u.Name }
	for _, test := range []func(lockfile.Entry) bool{
		func(e lockfile.Entry) bool { return (sameSource(e) || sameName(e)) && sameBytes(e) }, sameName, sameSource,
	} {
		if i := slices.IndexFunc(entries, func(e lockfile.Entry) bool { return e.Key.Kind == u.Key.Kind && test(e) }); i >= 0 {
			return entries[i], true
		}
	}
	return lockfile.Entry{}, false
}
