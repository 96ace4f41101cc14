package workspace

import (
	"context"
	"errors"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/report"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/verify"
)

// Pin rewrites locked servers' entries to start through extlock run, or with
// undo, gives them their own commands back.
func (w *Workspace) Pin(ctx context.Context, names []string, undo bool) (*report.Report, error) {
	if err := w.begin(ctx, "pin"); err != nil {
		return nil, err
	}
	if err := w.requireLock(); err != nil && !undo {
		return nil, err
	}
	v, err := w.survey(w.scope)
	if err != nil {
		return nil, err
	}
	subjects, err := w.choose(v.subjects, names, func(u *subject) string {
		switch {
		case u.Key.Kind != extlock.MCP && (undo || len(u.launches()) == 0):
			return "is no server, and only a server is pinned"
		case u.ev.Absent:
			return "is in the lock, but in no host's settings"
		case u.ev.Generated:
			return "is written by its host, which would undo a pin"
		}
		return ""
	})
	if err != nil {
		return nil, err
	}
	if err := w.inspectAll(ctx, subjects, hashing); err != nil {
		return nil, err
	}
	var changing []*subject
	for _, u := range subjects {
		switch {
		case u.Key.Kind != extlock.MCP:
			u.insidePlugin()
		case undo && (u.Definition == nil || u.Definition.Command == u.server.plain.Command):
			w.leave(u, "")
		case undo || w.readyToPin(ctx, u):
			changing = append(changing, u)
		}
	}
	if undo {
		w.unpinAll(changing)
	} else {
		w.pinAll(changing)
	}
	r := w.newReport("pin")
	w.noteEmpty(r, v)
	w.noteKept(r, v)
	if err := w.commit(r); err != nil {
		return nil, err
	}
	return w.report(r, subjects...), nil
}

// readyToPin reports whether a server's entry is to be rewritten, and otherwise says why not.
func (w *Workspace) readyToPin(ctx context.Context, u *subject) bool {
	def := u.server.plain
	_, fetches := u.server.Fetches()
	if fetches { // these say to do what is being done
		u.ev.Findings = slices.DeleteFunc(u.ev.Findings, server.Floats)
	}
	switch {
	case u.server.pinned || u.Definition == nil || !w.allowed(u):
		return false
	case def.Transport != extlock.Stdio:
		u.raise(verify.RuleNote, "is remote, so there is nothing to start; its address is locked, and verify --probe compares its tools")
		return false
	case u.Pointer == nil:
		u.fail(errors.New("comes from a variable, not from a file that can be rewritten"))
	case fetches && u.code.IsZero():
		u.fail(errors.New("what it runs is not locked yet"))
		u.suggest("Lock that first", "lock")
	case !u.scope.trusted:
		u.raise(verify.RuleUntrusted, "would not start: the project is not trusted")
	case len(u.code.Packages) > 0 && !w.offline() && !w.opts.DryRun:
		_, err := w.ensure(ctx, u) // a host gives a first start little time
		u.fail(err)
	}
	return w.allowed(u)
}

// pinAll rewrites the servers' entries. In YAML, one that others refer to cannot
// change until they have values of their own, so those that fail are tried again.
func (w *Workspace) pinAll(left []*subject) {
	faults := map[*subject]error{}
	for tried := 0; tried != len(left); {
		tried = len(left)
		left = slices.DeleteFunc(left, func(u *subject) bool {
			faults[u] = w.pin(u)
			return faults[u] == nil
		})
	}
	for _, u := range left {
		u.fail(faults[u])
	}
}

func (w *Workspace) pin(u *subject) error {
	program, err := w.launcher(u.scope)
	if err != nil {
		return err
	}
	err = w.editCommand(u, func(e server.Entry, doc []byte) ([]byte, error) {
		if e.Definition.Command != u.server.plain.Command { // it is pinned under an old key
			return e.Repin(doc, program, u.entry.Key)
		}
		return e.Pin(doc, program, u.entry.Key)
	})
	if err == nil {
		u.action, u.server.pinned = report.Pinned, true
	}
	return err
}

func (w *Workspace) unpinAll(subjects []*subject) {
	var unpinned []*subject
	for _, u := range subjects {
		if err := w.editCommand(u, server.Entry.Unpin); err != nil {
			u.fail(err)
			continue
		}
		unpinned = append(unpinned, u)
	}
	for _, u := range unpinned {
		u.server.pinned = false
		w.leave(u, report.Unpinned)
		u.fail(w.editCommand(u, func(e server.Entry, doc []byte) ([]byte, error) { return e.Restore(doc), nil }))
		if w.allowListed(u) {
			u.raise(verify.RuleNote, allowListNote)
			u.suggest("Take the allow-list out", "hook uninstall --host", hook.CowAgent)
		}
	}
}

// leave keeps a server's standing in its row, and nothing that could block:
// undoing a pin approves nothing.
func (w *Workspace) leave(u *subject, action report.Action) {
	state := w.decide(u).Lock
	u.gone(action)
	u.state = state
}

func (w *Workspace) editCommand(u *subject, change func(server.Entry, []byte) ([]byte, error)) error {
	return w.editEntry(u.Item, "", func(doc []byte, syntax confedit.Syntax) ([]byte, error) {
		return change(server.Entry{Syntax: syntax, Pointer: u.Pointer, Definition: *u.Definition}, doc)
	})
}

// insidePlugin says what to do about servers whose entries are a plugin's own bytes.
func (u *subject) insidePlugin() {
	u.next = []report.Step{}
	launches := u.launches()
	for _, part := range u.parts {
		l, ok := launches[part.Name]
		if !ok || part.Key.Kind != extlock.MCP {
			continue
		}
		reference := l.Packages[0].Reference()
		if i := slices.IndexFunc(u.servers[part.Name].Packages, func(p extlock.Package) bool { return p.Top }); i >= 0 {
			reference = u.servers[part.Name].Packages[i].String()
		}
		u.raise(verify.RuleNote, "its server %s still floats: pinning it would change the plugin's bytes", part.Name)
		u.next = append(u.next, u.scope.step("Switch the plugin's own off in its host, add yours, and pin that", "add", reference, "--kind", "mcp", "--name", part.Name))
	}
}

// launcher is how a host's entry names extlock. A project's is shared, so it
// relies on PATH. A user's has to work from a desktop app, which has none to speak of.
func (w *Workspace) launcher(s *scope) (string, error) {
	if s.kind == extlock.Project {
		return "extlock", nil
	}
	path, err := launch.Self(w.opts.Env)
	if err == nil && !slices.Contains(s.memory.Launchers, path) {
		s.memory.Launchers = append(s.memory.Launchers, path)
	}
	return path, err
}

// unpinned returns a subject's definition as it is without extlock run, and
// whether it has that. Any other program that is called extlock is drift.
func (w *Workspace) unpinned(u *subject) (extlock.Definition, bool) {
	def := *u.Definition
	if u.Key.Kind != extlock.MCP || def.Command == "" {
		return def, false
	}
	wrapped, pinned := server.Unwrap(def)
	argv := wrapped.Argv
	key, _ := extlock.ParseKey(wrapped.ID)
	own := slices.Contains(u.keys(), key)
	// An entry that was renamed keeps its old key, which then starts nothing.
	pinned = pinned && u.Parent == nil && key.Kind == extlock.MCP && (own || !w.defined[key]) &&
		(def.Command == "extlock" || slices.Contains(u.scope.memory.Launchers, def.Command) || launch.IsSelf(def.Command))
	if !pinned && len(def.Args) > 0 {
		return def, false
	} else if !pinned {
		argv = server.Argv(def)
	}
	plain, err := server.Starting(def, argv)
	if err != nil {
		return def, false
	}
	return plain, pinned && own
}
