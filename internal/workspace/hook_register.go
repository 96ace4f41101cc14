package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/report"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/lockfile"
)

// HookOptions are the flags of hook install and hook uninstall.
type HookOptions struct {
	Hosts     []string // none means those that are set up
	Uninstall bool
	Program   string // this program's absolute path
}

// Registered is what hook install or hook uninstall did.
type Registered struct {
	Schema int              `json:"schema"`
	DryRun bool             `json:"dry_run"`
	Hosts  []RegisteredHost `json:"hosts"`
	Left   []string         `json:"left"` // what a person still has to do
}

// RegisteredHost is the result for one host.
type RegisteredHost struct {
	Host string `json:"host"`
	Path string `json:"path"`
	// Action is "installed", "removed", "unchanged" or "skipped".
	Action string   `json:"action"`
	Left   []string `json:"left"`
}

const hookUnchanged = "unchanged"

// A registrar stages one run of hook install or hook uninstall.
type registrar struct {
	*Workspace
	HookOptions
	view *survey
}

// RegisterHook makes hosts ask extlock, or stop. Its entries are extensions
// too, so a lock that exists gains or loses them in the same transaction.
func (w *Workspace) RegisterHook(ctx context.Context, opts HookOptions) (*Registered, error) {
	if err := w.begin(ctx, "hook"); err != nil {
		return nil, err
	}
	v, err := w.survey(w.scope)
	if err != nil {
		return nil, err
	}
	g := registrar{w, opts, v}
	result := &Registered{Schema: 1, DryRun: w.opts.DryRun}
	chosen, err := g.chosen(result)
	if err != nil {
		return nil, err
	}
	var events []report.Event
	for _, r := range chosen {
		done, err := g.register(ctx, r, result.Hosts)
		if err != nil {
			return nil, fmt.Errorf("cannot edit %s: %w; nothing was changed", done.Path, err)
		}
		if done.Action == hookUnchanged && opts.Uninstall && len(opts.Hosts) == 0 {
			continue
		}
		if result.Hosts = append(result.Hosts, done); done.Action != hookUnchanged && done.Action != string(report.Skipped) {
			events = append(events, report.Event{Time: w.now.UTC(), Event: done.Action, Command: "hook", Dir: w.scope.dir, Host: r.Host, Kind: extlock.Hook, Name: "extlock"})
		}
	}
	if s := w.scope; !opts.Uninstall && s == w.project && len(chosen) > 0 {
		result.Left = append(result.Left, "hosts look for extlock on their PATH; where it is missing, most let every call through")
		if s.lock != nil && !s.trusted {
			result.Left = append(result.Left, "this project's lock approves nothing for the hook until you run: extlock trust")
		}
	}
	if err := w.commit(w.newReport("hook")); err != nil {
		return nil, err
	}
	if w.writing {
		w.log(events...)
	}
	return result, nil
}

// chosen returns the registrations that were asked for, or else that apply here.
func (g registrar) chosen(result *Registered) ([]hook.Registration, error) {
	all := hook.Registrations()
	var ids, global []string
	var chosen []hook.Registration
	for _, r := range all {
		ids = append(ids, r.Host)
		switch asked, fits := slices.Contains(g.Hosts, r.Host), r.Project != "" || g.scope == g.user; {
		case asked && !fits:
			return nil, usagef("%s reads no hook from a project; use --global", r.Host)
		case asked, len(g.Hosts) == 0 && fits && (g.Uninstall || slices.Contains(g.inUse, r.Host)):
			chosen = append(chosen, r)
		case len(g.Hosts) == 0 && !g.Uninstall && slices.Contains(g.inUse, r.Host):
			global = append(global, r.Host)
		}
	}
	for _, id := range g.Hosts {
		if err := g.knownHost(id); err != nil {
			return nil, &UsageError{err}
		} else if !slices.Contains(ids, id) {
			return nil, usagef("extlock cannot register with %s; it can with %s\nWatch that host's folders instead: extlock guard -- COMMAND", id, strings.Join(ids, ", "))
		}
	}
	if len(global) > 0 {
		result.Left = append(result.Left, fmt.Sprintf("for %s, where a project cannot register a hook: extlock hook install --global", strings.Join(global, ", ")))
	}
	if len(chosen)+len(global) == 0 && !g.Uninstall {
		return nil, usagef("found no host that extlock can register with; name one with --host: %s\nFor any other, watch its folders instead: extlock guard -- COMMAND", strings.Join(ids, ", "))
	}
	return chosen, nil
}

// place returns a registration's key, without an item, and its path.
func (g registrar) place(r hook.Registration) (extlock.Key, string) {
	key := extlock.Key{Kind: r.Kind, Root: r.Root, Path: r.User}
	if g.scope == g.project {
		key.Root, key.Path = "project", r.Project
	}
	if key.Root == "" { // wherever the host's settings turn out to be
		for _, p := range g.machine.LoadPaths() {
			if _, err := os.Stat(p.Path); err == nil && p.Hosts[0] == r.Host && filepath.Base(p.Path) == r.User {
				return key, p.Path
			}
		}
		return key, ""
	}
	located := key
	if r.Kind.Defined() {
		located.Item = "extlock"
	}
	return key, g.pathOf(g.scope, located)
}

func (g registrar) register(ctx context.Context, r hook.Registration, earlier []RegisteredHost) (RegisteredHost, error) {
	key, path := g.place(r)
	done := RegisteredHost{Host: r.Host, Path: path, Action: hookUnchanged}
	if !g.Uninstall && r.Left != "" {
		done.Left = []string{r.Left}
	}
	var changed bool
	var err error
	switch i := slices.IndexFunc(earlier, func(e RegisteredHost) bool { return e.Path == path }); {
	case path == "" && g.Uninstall && slices.Contains(g.inUse, r.Host):
		err = fmt.Errorf("no %s was found from here, so the host %w; run this in its checkout", r.User, hook.ErrTaken)
	case path == "" && g.Uninstall:
	case path == "":
		err = fmt.Errorf("no %s was found, so the host %w", r.User, hook.ErrTaken)
	case i >= 0: // two hosts read one file
		done.Action = earlier[i].Action
	case r.Kind == extlock.Plugin:
		changed, err = g.plugin(ctx, key, path)
	default:
		changed, err = g.settings(ctx, r, key, path)
	}
	switch {
	case errors.Is(err, hook.ErrTaken):
		done.Action, done.Left, err = string(report.Skipped), append([]string{err.Error()}, done.Left...), nil
	case changed && g.Uninstall:
		done.Action = string(report.Removed)
	case changed:
		done.Action = string(report.Installed)
	}
	return done, err
}

func (g registrar) settings(ctx context.Context, r hook.Registration, key extlock.Key, path string) (changed bool, err error) {
	program := g.Program
	if g.scope == g.project { // the file is committed
		program = "extlock"
	}
	change := func(doc []byte, _ confedit.Syntax) ([]byte, error) {
		switch {
		case g.Uninstall && bytes.Contains(bytes.ToLower(text.Decode(doc)), []byte("extlock")):
			return r.Remove(path, doc)
		case g.Uninstall:
			return doc, nil
		case r.Host == hook.CowAgent && g.unpinned(r.Host) != "":
			return doc, fmt.Errorf("server %q does not start through extlock, so the allow-list %w; first run: extlock lock --global && extlock pin --global", g.unpinned(r.Host), hook.ErrTaken)
		}
		return r.Add(path, doc, program)
	}
	before, err := readIfPresent(path, g.scope.cfg.Limits)
	if err != nil {
		return false, err
	}
	after, err := change(before, confedit.SyntaxOf(path))
	if changed = !bytes.Equal(before, after); err != nil || g.opts.DryRun {
		return changed, err
	}
	if r.Kind == extlock.Hook {
		if err := g.relock(ctx, key, path, hook.Entries(before), hook.Entries(after)); err != nil {
			return false, err
		}
	}
	if !changed {
		return false, nil
	}
	return true, g.editSettings(path, "", change)
}

// unpinned names a local server of a host that an allow-list of extlock alone would stop.
func (g registrar) unpinned(id string) string {
	for _, u := range g.view.subjects {
		if def := u.Definition; u.Key.Kind == extlock.MCP && def != nil && def.Transport == extlock.Stdio && u.State == host.Active && slices.Contains(u.Hosts, id) {
			if _, pinned := server.Unwrap(*def); !pinned {
				return u.Name
			}
		}
	}
	return ""
}

// relock makes a lock that exists hold extlock's entries in a file as they will be.
func (g registrar) relock(ctx context.Context, key extlock.Key, path string, before, after []manifest.Part) error {
	if g.scope.lock == nil {
		return nil
	}
	for _, part := range before {
		key.Item = part.Item
		g.scope.lock.Delete(key)
	}
	for _, part := range after {
		key.Item = part.Item
		u := g.newSubject(g.scope, host.Item{Key: key, Name: part.Name, Path: path, Definition: part.Definition, Pointer: part.Pointer})
		if g.inspect(ctx, u, recording); len(u.ev.Errors) > 0 {
			return u.ev.Errors[0]
		}
		g.asCandidate(u)
		g.scope.set(g.record(u, key))
	}
	return nil
}

// plugin stages Raven's gate. Whatever else is in its place is set aside.
func (g registrar) plugin(ctx context.Context, key extlock.Key, path string) (changed bool, err error) {
	workspace := filepath.Dir(filepath.Dir(g.pathOf(g.user, extlock.Key{Kind: extlock.Skill, Root: "raven-workspace", Path: "skills/any"})))
	u := g.newSubject(g.scope, host.Item{Key: key, Name: hook.RavenGate, Path: path})
	if err := u.hold(hook.RavenPlugin(g.Program, workspace)); err != nil {
		return false, err
	}
	disk, err := g.at(g.scope, key, hook.RavenGate)
	if err != nil {
		return false, err
	}
	disk.against(lockfile.Entry{Key: key, Files: u.table})
	g.inspect(ctx, disk, hashing)
	changed = disk.ev.Absent != g.Uninstall || disk.edited()
	if g.opts.DryRun {
		return changed, nil
	}
	if g.scope.lock != nil {
		if g.scope.lock.Delete(key); !g.Uninstall {
			g.assess(ctx, u)
			g.asCandidate(u)
			g.scope.set(g.record(u, key))
		}
	}
	old := store.Replace{Was: disk.seen(nil)}
	if disk.hadRepository || disk.edited() {
		old.Keep = "was not the gate that this extlock writes"
	}
	place, err := g.destination(u)
	switch {
	case err != nil || !changed:
		return false, err
	case g.Uninstall:
		return true, g.tx.Remove(place, old)
	}
	return true, g.tx.PutTree(place, u.files, old)
}

const allowListNote = "does not start until it is pinned, since CowAgent's allow-list holds only extlock"

// allowListed reports whether a server's host has been told to start nothing but extlock.
func (w *Workspace) allowListed(u *subject) bool {
	if u.Key.Kind != extlock.MCP || u.server.plain.Command == "" || u.scope != w.user || !slices.Contains(u.Hosts, hook.CowAgent) {
		return false
	}
	return slices.ContainsFunc(hook.Registrations(), func(r hook.Registration) bool {
		if r.Host != hook.CowAgent {
			return false
		}
		_, path := registrar{Workspace: w}.place(r)
		before, _ := text.ReadRaw(path, u.scope.cfg.Limits) // one that cannot be read has no list
		after, err := r.Remove(path, before)
		return before != nil && err == nil && !bytes.Equal(before, after)
	})
}
