package command

import (
	"context"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/app/review"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
)

// ProtectOptions are the flags of protect.
type ProtectOptions struct {
	Undo    bool
	Program string // this program's absolute path
	// Person, if not nil, decides on what is blocked, changed or gone.
	Person review.Person
}

// Protect locks and pins what hosts load for the user, and registers the hook,
// once one summary of all that is agreed to. It does only what is not done yet.
func Protect(ctx context.Context, options scope.Options, opts ProtectOptions) (*report.Report, error) {
	options.Global = true
	return writing(ctx, options, "protect", func(s *scope.Scope) (*report.Report, error) {
		p := &protector{ProtectOptions: opts, scope: s}
		if opts.Undo {
			return p.undo(ctx)
		}
		return p.protect(ctx)
	})
}

type protector struct {
	ProtectOptions
	scope *scope.Scope

	pins     []*explain.Row // the servers and plugins, as pin left them
	confined []*explain.Row
	hooks    Registered
	files    []string // the hosts' files that are edited
}

func (p *protector) protect(ctx context.Context) (*report.Report, error) {
	s := p.scope
	l, err := planLock(ctx, s, LockOptions{Person: p.Person})
	if err != nil {
		return nil, err
	}
	l.change.EnsureLock()
	preview, err := p.rehearse(func(p *protector) (*report.Report, error) {
		r := l.notes()
		asPlanned := func(context.Context, *scope.Scope) (*survey.Survey, error) { return survey.Take(s) }
		if err := p.enforce(ctx, r, asPlanned); err != nil {
			return nil, err
		}
		return p.report(r, l.rows), nil
	})
	if err != nil || s.DryRun || len(preview.Extensions)+len(preview.Protection.Hosts) == 0 {
		return preview, err
	}
	if preview.Protection.HasWork(preview) {
		if err := s.UI.Confirm(preview, "Protect this machine?"); err != nil {
			return nil, err
		}
	}
	r := l.notes()
	if err := l.finish(ctx, r); err != nil {
		return nil, err
	}
	if err := p.enforce(ctx, r, surveyAgain); err != nil {
		return nil, err
	}
	if p.Person != nil {
		if err := p.offerSandboxes(ctx, r); err != nil {
			return nil, err
		}
	}
	return p.report(r, l.rows), nil
}

// rehearse returns the report of a dry run. It stages no file, which would hold up every hook while the question waits.
func (p *protector) rehearse(run func(*protector) (*report.Report, error)) (*report.Report, error) {
	defer func(was bool) { p.scope.DryRun = was }(p.scope.DryRun)
	p.scope.DryRun = true
	return run(new(*p))
}

// enforce pins, and then registers the hook, since one host's registration depends on the pins.
func (p *protector) enforce(ctx context.Context, r *report.Report, look func(context.Context, *scope.Scope) (*survey.Survey, error)) error {
	s := p.scope
	v, err := look(ctx, s)
	if err != nil {
		return err
	}
	change := stage.New(s)
	if p.pins, err = pinUnlessHandedBack(ctx, s, change, v.Refs); err != nil {
		return err
	}
	if err := p.write(change, r, p.pins); err != nil {
		return err
	}
	if v, err = look(ctx, s); err != nil {
		return err
	}
	if !slices.ContainsFunc(hook.Registrations(), func(r hook.Registration) bool { return s.InUse(r.Host) }) {
		return nil
	}
	g := p.registrar(v, stage.New(s))
	if err := g.stage(ctx); err != nil {
		return err
	}
	if err := p.write(g.change, r, nil); err != nil || s.DryRun {
		return err
	}
	s.Log(g.events...)
	return nil
}

func (p *protector) registrar(v *survey.Survey, change *stage.Change) *registrar {
	opts := HookOptions{Uninstall: p.Undo, Program: p.Program, ForLaterPlugins: true}
	return &registrar{HookOptions: opts, scope: p.scope, survey: v, change: change, result: &p.hooks}
}

func (p *protector) write(change *stage.Change, r *report.Report, rows []*explain.Row) error {
	if !p.scope.DryRun {
		p.scope.Remember(func(m *store.Memory) { m.Protected = true })
	}
	change.KeepOriginals()
	p.noteFiles(change)
	return write(change, r, rows)
}

// noteFiles adds the hosts' files that a change edits. A dry run stages no registration, so those are asked apart.
func (p *protector) noteFiles(change *stage.Change) {
	files := slices.Concat(p.files, change.SettingsFiles())
	for _, host := range p.hooks.Hosts {
		if host.Action == report.Installed || host.Action == report.Removed {
			files = append(files, host.Path)
		}
	}
	p.files = slices.Compact(slices.Sorted(slices.Values(files)))
}

// pinUnlessHandedBack stages a pin for each locked server and plugin, unless a person has unpinned it.
func pinUnlessHandedBack(ctx context.Context, s *scope.Scope, change *stage.Change, refs []*extension.Ref) ([]*explain.Row, error) {
	refs = survey.Filter(refs, func(ref *extension.Ref) bool {
		handedBack := slices.Contains(s.Memory().Unpinned, ref.Key.String())
		return ref.Entry != nil && !ref.InAgentProject && unfitForPin(ref, false) == "" && !handedBack
	})
	rows, err := inspect(ctx, s, refs, evidence.Hashing)
	if err != nil {
		return nil, err
	}
	return rows, stagePins(ctx, change, rows)
}

// keepProtected pins the servers and plugins that a command has just approved, in a scope that protect has set up.
func keepProtected(ctx context.Context, s *scope.Scope, r *report.Report, rows []*explain.Row) error {
	approving := []report.Action{report.Accepted, report.Locked, report.Added, report.Restored}
	approved := map[extlock.Key]*explain.Row{}
	for _, row := range rows {
		runs := row.IsServer() || row.Key.Kind == extlock.Plugin
		if runs && !row.Pinned() && slices.Contains(approving, row.Action) {
			approved[row.Key] = row
		}
	}
	if len(approved) == 0 || !s.Memory().Protected || !s.Writing() || s.Mode.Command == "protect" || len(s.Config.Policy.LockSigners) > 0 {
		return nil
	}
	v, err := surveyAgain(ctx, s)
	if err != nil {
		return err
	}
	change := stage.New(s)
	change.KeepOriginals()
	refs := survey.Filter(v.Refs, func(ref *extension.Ref) bool { return approved[ref.Key] != nil })
	pins, err := pinUnlessHandedBack(ctx, s, change, refs)
	if err != nil {
		return err
	}
	for _, pin := range pins {
		row := approved[pin.Key]
		row.Fail(pin.Failures...)
		if pin.Action == report.Pinned {
			row.StaysPinned = true
			row.SuggestNothing()
			s.UI.Notice("pinning " + row.Name + " too, since this machine is protected")
		}
	}
	return write(change, r, pins)
}

// undo hands everything back in one change. The lock stays, so that the decisions in it are not lost.
func (p *protector) undo(ctx context.Context) (*report.Report, error) {
	s := p.scope
	preview, err := p.rehearse(func(p *protector) (*report.Report, error) { return p.handBack(ctx) })
	if err != nil || s.DryRun {
		return preview, err
	}
	if preview.Protection.HasWork(preview) {
		if err := s.UI.Confirm(preview, "Take the protection off?"); err != nil {
			return nil, err
		}
	}
	s.Remember(func(m *store.Memory) { m.Protected, m.Unpinned = false, nil })
	return p.handBack(ctx)
}

func (p *protector) handBack(ctx context.Context) (*report.Report, error) {
	s := p.scope
	v, err := survey.Take(s)
	if err != nil {
		return nil, err
	}
	refs := survey.Filter(v.Refs, func(ref *extension.Ref) bool { return unfitForPin(ref, true) == "" })
	rows, err := inspect(ctx, s, refs, evidence.Hashing)
	if err != nil {
		return nil, err
	}
	change := stage.New(s)
	g := p.registrar(v, change)
	err = stageUnpins(ctx, change, rows, true)
	if err == nil {
		err = g.stage(ctx)
	}
	if err == nil {
		err = change.BackToOriginals()
	}
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		row.SuggestNothing()
	}
	p.noteFiles(change)
	r := s.NewReport()
	r.Protection = &report.Protection{Undo: true, Hosts: p.hookedHosts(), Files: p.files}
	if r, err = commit(s, change, r, rows); err == nil && !s.DryRun {
		s.Log(g.events...)
	}
	return r, err
}
