package command

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/source/mirror"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/verify"
)

// MirrorPush stores all that the scope's lock needs in a mirror. What the mirror has already is
// not fetched again, and what cannot be stored does not hold up the rest.
func MirrorPush(ctx context.Context, options scope.Options, target string) (*report.Report, error) {
	return reading(ctx, options, scope.Mode{Command: "mirror push"}, func(s *scope.Scope) (*report.Report, error) {
		if !strings.Contains(target, "://") {
			target = s.Abs(target)
		}
		if info, err := os.Stat(target); err == nil && !info.IsDir() {
			return nil, scope.Usagef("%s is not a folder", target)
		}
		to, err := s.OpenMirror(target)
		if err != nil {
			return nil, scope.Usage(err)
		}
		if s.Config.Mirror == target { // what it lacks has to come from the sources
			s.Config.Mirror = ""
		}
		v, err := survey.TakeLocked(s)
		if err != nil {
			return nil, err
		}
		p := &pusher{scope: s, to: to, items: map[string]func() (bool, error){}}
		// One fault of the mirror's own is said once, and not for each extension.
		if _, err := to.Has(ctx, mirror.Key("none")); err != nil {
			return nil, err
		}
		locked := survey.Filter(v.Refs, func(ref *extension.Ref) bool { return ref.Entry != nil })
		rows, err := scope.Map(ctx, s.UI, "pushing", scope.Connections, locked, func(ref *extension.Ref) *explain.Row {
			return p.push(ctx, *ref)
		})
		if err != nil {
			return nil, err
		}
		r := s.NewReport()
		explain.NoteUnplaced(r, s, v)
		if sent := p.sent.Load(); sent > 0 {
			explain.Note(r, s, target, verify.NewFinding(verify.RuleNote, "", fmt.Sprintf("was sent %.1f MB", max(0.1, float64(sent)/1e6))))
		}
		return explain.Report(s, r, rows...), nil
	})
}

type pusher struct {
	scope *scope.Scope
	to    *mirror.Mirror
	sent  atomic.Int64

	mu sync.Mutex
	// items says by key whether the mirror lacked one before this push, so that the copies of an extension agree.
	items map[string]func() (bool, error)
	trees sync.Mutex // each tree's packages are moved side by side already
}

func (p *pusher) lacked(ctx context.Context, key string) (bool, error) {
	p.mu.Lock()
	if p.items[key] == nil {
		p.items[key] = sync.OnceValues(func() (bool, error) {
			has, err := p.to.Has(ctx, key)
			return !has && err == nil, err
		})
	}
	ask := p.items[key]
	p.mu.Unlock()
	return ask()
}

func (p *pusher) push(ctx context.Context, ref extension.Ref) *explain.Row {
	row := explain.NewRow(evidence.OfEntry(ref), decide.Install)
	if !row.Allowed() { // policy is asked before any source is
		return row
	}
	if !ref.Sourced() && len(ref.Entry.AllCode()) == 0 {
		row.Action = report.Skipped
		row.Note("was adopted, so its files go wherever its folder does")
		return row
	}
	changed := ref.Sourced() && p.pushFiles(ctx, row)
	for _, code := range ref.Entry.AllCode() {
		if code.Image != "" {
			row.Note("its image is not mirrored, since its container engine pulls that: %s", code.Image)
		} else if row.Allowed() {
			changed = p.pushTree(ctx, row, evidence.LaunchOf(&ref), code.Packages) || changed
		}
	}
	if changed && row.Allowed() {
		row.Action = report.Pushed
	}
	return row
}

// pushFiles reports whether the mirror lacked the extension's own item.
func (p *pusher) pushFiles(ctx context.Context, row *explain.Row) bool {
	key := evidence.MirrorKey(*row.Entry)
	lacked, err := p.lacked(ctx, key)
	if row.Fail(err); !lacked || p.scope.DryRun {
		return lacked
	}
	var files []tree.Entry
	if row.Extension, files = evidence.ForMirror(ctx, row.Ref); row.Allowed() {
		sent, err := p.to.Put(ctx, key, files...)
		p.sent.Add(sent)
		row.Fail(err)
	}
	return true
}

// pushTree reports whether the mirror lacked any of the packages.
func (p *pusher) pushTree(ctx context.Context, row *explain.Row, launch cmdline.Launch, packages []extlock.Package) bool {
	p.trees.Lock()
	defer p.trees.Unlock()
	byKey := map[string]extlock.Package{}
	for _, each := range packages {
		if key := deps.MirrorKey(each); key != "" {
			byKey[key] = each
		}
		if each.Build {
			row.Note("%s is built from its source, and what that build fetches is not mirrored", each.Name)
		}
	}
	keys := slices.Sorted(maps.Keys(byKey))
	var lacking []extlock.Package
	faults, err := scope.Map(ctx, scope.Silent{}, "", scope.Connections, keys, func(key string) error {
		_, err := p.lacked(ctx, key)
		return err
	})
	if err = cmp.Or(append(faults, err)...); err == nil {
		for _, key := range keys {
			if lacked, _ := p.lacked(ctx, key); lacked {
				lacking = append(lacking, byKey[key])
			}
		}
	}
	if err == nil && !p.scope.DryRun {
		var sent int64
		sent, err = deps.Push(ctx, row.DepsOptions(launch), p.to, packages, lacking)
		p.sent.Add(sent)
	}
	row.Fail(err)
	return len(lacking) > 0
}
