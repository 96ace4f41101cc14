package workspace

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/cmdline"
	"github.com/extlock/extlock/internal/deps"
	"github.com/extlock/extlock/internal/server"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

// confirmCode checks the code in an entry that is taken on nobody's word.
func (l *locker) confirmCode(ctx context.Context, u *subject) {
	launches := u.launches()
	for _, name := range append([]string{""}, slices.Sorted(maps.Keys(u.servers))...) {
		code, launch := u.codeOf(name), launches[name]
		switch {
		case code.IsZero():
		case !server.Satisfies(code, launch):
			u.raise(verify.RuleLockForged, "locks other packages or another image than its command asks for")
		case code.Image != "":
			ref, err := registry.Parse("oci://" + code.Image)
			var a *registry.Artifact
			if err == nil {
				a, err = l.client(u.scope).Resolve(ctx, ref)
			}
			if u.fail(err); err == nil {
				u.ev.Main = extlock.Pin{}
				l.vouch(u, a)
			}
		default:
			l.confirmTree(ctx, u, launch, code)
		}
	}
}

func (l *locker) confirmTree(ctx context.Context, u *subject, launch cmdline.Launch, code lockfile.Code) {
	t, err := deps.Confirm(ctx, l.depsOptions(u, launch), code.Packages)
	if r, ok := errors.AsType[*extlock.Refusal](err); ok {
		u.raise(verify.RuleLockForged, "%v", r)
		return
	}
	u.fail(err)
	u.ev.Main = extlock.Pin{}
	for _, p := range t.Top {
		files, err := t.Files(ctx, p)
		if u.fail(err); err == nil && u.offered == nil {
			u.absorbFrom(p, scanner.Scan(ctx, files, scanner.Options{Kind: extlock.MCP, Name: p.Name, Limits: u.scope.cfg.Limits}))
			l.vouchPackage(ctx, u, launch, p)
		}
	}
	l.advise(ctx, u, pinsOf(code), launch)
}
