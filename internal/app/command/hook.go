package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/stage"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/text"
)

// HookOptions are the flags of hook install and hook uninstall.
type HookOptions struct {
	Hosts     []string // none means those that are set up
	Uninstall bool
	Program   string // this program's absolute path
	// ForLaterPlugins sets up the check of plugins as they start, although there is none yet.
	ForLaterPlugins bool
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
	Host   string        `json:"host"`
	Path   string        `json:"path"`
	Action report.Action `json:"action"` // installed, removed, skipped or [Unchanged]
	Left   []string      `json:"left"`
	// ChecksPlugins is set if it asks extlock before it starts a plugin's hook or server.
	ChecksPlugins bool `json:"checks_plugins,omitempty"`
}

// Unchanged is the action for a host whose settings were as they should be.
const Unchanged report.Action = "unchanged"

// RegisterHook makes hosts ask extlock, or stop. Its entries are extensions
// too, so a lock that exists gains or loses them in the same change.
func RegisterHook(ctx context.Context, options scope.Options, opts HookOptions) (*Registered, error) {
	result := &Registered{Schema: 1, DryRun: options.DryRun}
	_, err := writing(ctx, options, "hook", func(s *scope.Scope) (*report.Report, error) {
		v, err := survey.Take(s)
		if err != nil {
			return nil, err
		}
		g := &registrar{HookOptions: opts, scope: s, survey: v, change: stage.New(s), result: result}
		if err := g.stage(ctx); err != nil {
			return nil, err
		}
		if err := g.change.Commit(s.NewReport()); err != nil || s.DryRun {
			return nil, err
		}
		s.Log(g.events...)
		return nil, nil //nolint:nilnil // its result is no report
	})
	return result, err
}

type registrar struct {
	HookOptions
	scope  *scope.Scope
	survey *survey.Survey
	change *stage.Change
	result *Registered
	events []report.Event // for the log, once the change is made
}

func (g *registrar) stage(ctx context.Context) error {
	s := g.scope
	chosen, err := g.choose()
	if err != nil {
		return err
	}
	for _, registration := range chosen {
		done, err := g.register(ctx, registration)
		if err != nil {
			return &store.RolledBackError{Cause: fmt.Errorf("cannot edit %s: %w", done.Path, err)}
		}
		if done.Action == Unchanged && g.Uninstall && len(g.Hosts) == 0 {
			continue
		}
		g.result.Hosts = append(g.result.Hosts, done)
		if done.Action == report.Installed || done.Action == report.Removed {
			event := s.Event(string(done.Action), "")
			event.Dir, event.Host, event.Kind, event.Name = s.Dir, done.Host, extlock.Hook, "extlock"
			g.events = append(g.events, event)
			g.change.Did(done.Action, extlock.Hook, "extlock in "+done.Host)
		}
	}
	if !g.Uninstall && !s.IsUser() && len(chosen) > 0 {
		g.leave("hosts look for extlock on their PATH; where it is missing, most let every call through")
		if slices.ContainsFunc(chosen, func(r hook.Registration) bool { return r.Host == hook.ClaudeCode }) {
			g.leaveClaudeNotes()
		}
		if s.Lock != nil && !s.Trusted {
			g.leave("this project's lock approves nothing for the hook until you run: extlock trust")
		}
	}
	return nil
}

func (g *registrar) leave(todo string) { g.result.Left = append(g.result.Left, todo) }

// leaveClaudeNotes says where a project's entries for Claude Code fall short.
func (g *registrar) leaveClaudeNotes() {
	if g.scope.InUse(hook.Copilot) {
		g.leave("Copilot CLI also runs Claude Code's entries, and denies every call where those do not find extlock")
	}
	for _, r := range hook.Registrations() {
		if r.Host != hook.ClaudeCode {
			continue
		}
		_, path := registrationPlace(g.scope.User, r)
		own, _ := text.ReadRaw(path, g.scope.Limits()) // a file that cannot be read registers nothing
		if len(hook.Entries(own)) == 0 {
			g.leave("started in a subfolder, Claude Code loads this project's skills but not its hook; " +
				"to cover that: extlock hook install --global --host claude-code")
		}
	}
}

// choose returns the registrations that were asked for, or else those that apply here.
func (g *registrar) choose() (chosen []hook.Registration, err error) {
	var known, onlyGlobal []string
	for _, r := range hook.Registrations() {
		known = append(known, r.Host)
		asked, fits := slices.Contains(g.Hosts, r.Host), r.Project != "" || g.scope.IsUser()
		implied := len(g.Hosts) == 0 && (g.Uninstall || g.scope.InUse(r.Host))
		switch {
		case asked && !fits:
			return nil, scope.Usagef("%s reads no hook from a project; use --global", r.Host)
		case fits && (asked || implied):
			chosen = append(chosen, r)
		case implied && !g.Uninstall:
			onlyGlobal = append(onlyGlobal, r.Host)
		}
	}
	for _, id := range g.Hosts {
		if err := g.scope.CheckHosts(id); err != nil {
			return nil, err
		}
		if !slices.Contains(known, id) {
			return nil, scope.Usagef("extlock cannot register with %s; it can with %s\n"+
				"Watch that host's folders instead: extlock guard -- COMMAND", id, strings.Join(known, ", "))
		}
	}
	if len(onlyGlobal) > 0 {
		g.leave(fmt.Sprintf("for %s, where a project cannot register a hook: extlock hook install --global",
			strings.Join(onlyGlobal, ", ")))
	}
	if len(chosen)+len(onlyGlobal) == 0 && !g.Uninstall {
		return nil, scope.Usagef("found no host that extlock can register with; name one with --host: %s\n"+
			"For any other, watch its folders instead: extlock guard -- COMMAND", strings.Join(known, ", "))
	}
	return chosen, nil
}

// registrationPlace returns a registration's key, without an item, and its path. The path is empty if it is not found.
func registrationPlace(s *scope.Scope, r hook.Registration) (extlock.Key, string) {
	key := extlock.Key{Kind: r.Kind, Root: r.Root, Path: r.User}
	if !s.IsUser() {
		key.Root, key.Path = "project", r.Project
	}
	if key.Root != "" {
		located := key
		if r.Kind.Defined() {
			located.Item = "extlock"
		}
		return key, s.PathOf(located)
	}
	for _, load := range s.Machine.LoadPaths() { // it goes wherever the host's settings turn out to be
		if _, err := os.Stat(load.Path); err == nil && load.Hosts[0] == r.Host && filepath.Base(load.Path) == r.User {
			return key, load.Path
		}
	}
	return key, ""
}

func (g *registrar) register(ctx context.Context, r hook.Registration) (done RegisteredHost, err error) {
	key, path := registrationPlace(g.scope, r)
	done = RegisteredHost{Host: r.Host, Path: path, Action: Unchanged}
	if !g.Uninstall && r.Left != "" {
		done.Left = []string{r.Left}
	}
	changed := false
	earlier := slices.IndexFunc(g.result.Hosts, func(other RegisteredHost) bool { return other.Path == path })
	switch {
	case path == "" && g.Uninstall && g.scope.InUse(r.Host):
		err = fmt.Errorf("no %s was found from here, so the host %w; run this in its checkout", r.User, hook.ErrTaken)
	case path == "" && g.Uninstall:
	case path == "":
		err = fmt.Errorf("no %s was found, so the host %w", r.User, hook.ErrTaken)
	case earlier >= 0: // two hosts read one file
		done.Action = g.result.Hosts[earlier].Action
	case r.Kind == extlock.Plugin:
		changed, err = g.registerPlugin(ctx, key)
	default:
		changed, err = g.registerInSettings(ctx, r, key, path)
	}
	switch {
	case errors.Is(err, hook.ErrTaken):
		done.Action, done.Left = report.Skipped, append([]string{err.Error()}, done.Left...)
		return done, nil
	case changed && g.Uninstall:
		done.Action = report.Removed
	case changed:
		done.Action = report.Installed
	}
	if err == nil && r.Host == hook.ClaudeCode {
		err = g.gatePlugins(&done)
	}
	return done, err
}
