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
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/watch"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/verify"
)

// An approval is how a subject was when the gate last allowed it.
type approval struct {
	fingerprint string
	record      *verify.Record
	standing    string   // see [standingOf]; empty once it has to be inspected again
	mutable     []string // relative to the subject
}

// standingOf is what the gate's answer depends on, besides files and rules.
func standingOf(u *subject, realPath string) string {
	var inline []byte
	if u.Definition != nil {
		inline = u.Definition.Raw
	}
	return fmt.Sprint(realPath, u.entry != nil, u.kept, u.ev.Generated, u.ev.Absent, u.Files, u.Findings, string(inline))
}

func (g *Guard) approve(u *subject) {
	g.approved[u.Key] = approval{u.ev.Fingerprint, u.ev.Record, standingOf(u, store.Real(u.Path)), u.mutable}
}

// outdated reports whether a subject is just as it was when it was allowed,
// and it is the lock that has changed, as with a git pull.
func (g *Guard) outdated(u *subject) bool {
	last, known := g.approved[u.Key]
	sameRecord := last.record != nil && u.ev.Record != nil && last.record.Fingerprint == u.ev.Record.Fingerprint
	return known && !sameRecord && len(u.ev.Errors) == 0 && last.fingerprint == u.ev.Fingerprint
}

// look returns every subject that the gate does not allow now, and those that
// it does. It reads only the extensions that batch touches.
func (g *Guard) look(ctx context.Context, batch watch.Batch) (refused, allowed []*subject) {
	w := g.w
	w.now = time.Now()
	slices.Sort(w.secrets)
	w.secrets = slices.Compact(w.secrets)

	trusted := w.project.trusted
	refused = g.reread()
	subjects, problems, err := g.survey()
	for _, path := range g.changedRules(subjects) {
		batch.All = true
		g.log("reloaded", nil, path+" has changed")
		w.opts.UI.Notice(path + " has changed, and applies from now on")
	}
	batch.All = batch.All || trusted != w.project.trusted
	if err != nil {
		clear(g.approved) // or what this batch touched would be passed over
		return append(refused, g.trouble(w.scope, "", w.scope.layer.Path, err)), nil
	}
	var touched []*subject
	for _, u := range subjects {
		// Every scope has a lock by now, if only its baseline.
		u.ev.HasLock = true
		for _, key := range u.keys() {
			if e, ok := g.baseline[key]; ok && u.entry == nil {
				u.against(e)
			} else if _, locked := u.scope.lock.Get(key); locked {
				delete(g.baseline, key)
			}
		}
		// A definition is cheap, and its scripts may be anywhere.
		if path := store.Real(u.Path); !u.Key.Kind.Defined() && g.approved[u.Key].standing == standingOf(u, path) && !batch.Touches(path) {
			allowed = append(allowed, u)
		} else {
			touched = append(touched, u)
		}
	}
	// An approval lasts only while its subject stays, so what comes back is new.
	staying := map[extlock.Key]approval{}
	for _, u := range allowed {
		staying[u.Key] = g.approved[u.Key]
	}
	for _, u := range touched {
		if a, ok := g.approved[u.Key]; ok && !u.ev.Absent {
			a.standing = ""
			staying[u.Key] = a
		}
	}
	g.approved = staying
	_ = w.inspectAll(context.WithoutCancel(ctx), touched, hashing) // it fails only when cancelled
	for _, u := range touched {
		if w.allowed(u) {
			g.approve(u)
			allowed = append(allowed, u)
		} else {
			refused = append(refused, u)
		}
	}
	return append(refused, problems...), allowed
}

// reread reads the settings and the locks again. Where one is gone or broken
// the last good one stays in force, so harming it gains nothing.
func (g *Guard) reread() (troubles []*subject) {
	w := g.w
	keep := func(s *scope, path string, err error) {
		u := g.trouble(s, "", path, fmt.Errorf("%w\nWhat was last read stays in force", err))
		u.ev.Editable = true // nothing loads from it
		troubles = append(troubles, u)
	}
	user, project, machine := *w.user, *w.project, w.machine
	err := w.configure()
	for i, s := range g.scopes {
		if had := []scope{user, project}[i].layer; err == nil && had.Exists && !s.layer.Exists {
			err = fmt.Errorf("%s is gone", had.Path)
		} else if err == nil {
			_, err = w.declarations(s)
		}
	}
	if err != nil {
		*w.user, *w.project, w.machine = user, project, machine
		keep(w.scope, config.ManifestName, err)
	}
	for _, s := range g.scopes {
		lock, lockText := s.lock, s.lockText
		// Parsing a large lock is most of a look. A signature is another file, so it is checked anyway.
		if now, err := text.ReadRaw(s.lockPath(), s.cfg.Limits); err == nil && lock != nil && bytes.Equal(now, lockText) && len(s.cfg.Policy.LockSigners) == 0 {
			continue
		}
		err := w.readLock(s, "guard")
		switch {
		case err != nil:
			err = errors.New(describeRefusal(err))
		case s.lock == nil && lock != nil:
			err = errors.New("is gone")
		case s.lock != nil && lock == nil && !s.trusted:
			err = errors.New("has appeared in a project that is not trusted (see: extlock trust)")
		default:
			continue
		}
		s.lock, s.lockText = lock, lockText
		keep(s, s.lockPath(), err)
	}
	return troubles
}

// changedRules returns the locks and settings files that differ from last time.
func (g *Guard) changedRules(subjects []*subject) (changed []string) {
	note := func(path string, content []byte) {
		if g.rules[path] != string(content) {
			g.rules[path], changed = string(content), append(changed, path)
		}
	}
	for _, s := range g.scopesOf(subjects) {
		note(s.lockPath(), s.lockText)
		// One that cannot be used was not taken up, and [Guard.reread] says so.
		if content, err := text.ReadRaw(s.layer.Path, s.cfg.Limits); err == nil {
			if _, err := config.Read(s.layer.Level, s.layer.Path, nil, g.w.opts.Cwd); err == nil {
				note(s.layer.Path, content)
			}
		}
	}
	return changed
}

// scopesOf returns the guard's own scopes, and the keepers' that subjects answer to.
func (g *Guard) scopesOf(subjects []*subject) []*scope {
	scopes := slices.Clone(g.scopes)
	for _, u := range subjects {
		if !slices.Contains(scopes, u.scope) {
			scopes = append(scopes, u.scope)
		}
	}
	return scopes
}

// survey lists each scope as verify does, and gives a subject to each place
// that could not be read.
func (g *Guard) survey() (subjects, problems []*subject, err error) {
	type unread struct {
		*scope
		extlock.Problem
	}
	var places []unread
	for _, s := range g.scopes {
		v, err := g.w.survey(s)
		if err != nil {
			return nil, nil, err
		}
		subjects = append(subjects, lockable(v.subjects)...)
		for _, p := range v.problems {
			places = append(places, unread{s, p})
		}
	}
	// An agent's working folder can be in both scopes, and one approval is enough.
	place := func(u *subject) string { return fmt.Sprint(u.Key.Kind, u.Path, u.Key.Item) }
	covered := func(u *subject) bool { return u.entry != nil || u.ev.Editable || u.ev.Generated }
	elsewhere := map[string]bool{}
	for _, u := range subjects {
		elsewhere[place(u)] = elsewhere[place(u)] || covered(u)
	}
	subjects = slices.DeleteFunc(subjects, func(u *subject) bool {
		return !covered(u) && elsewhere[place(u)] || u.kept && !u.scope.away && len(g.scopes) > 1
	})

	for _, p := range places {
		if slices.ContainsFunc(subjects, func(u *subject) bool { return !u.Key.Kind.Defined() && inside(u.Path, p.Path) }) {
			continue // that extension's fingerprint covers it
		}
		// A host may load a folder that no lock can name, or that cannot be listed.
		var kind extlock.Kind
		in, err := os.Lstat(p.Path)
		if load, ok := g.loadPathOf(p.Path); ok && err == nil && (!in.Mode().IsRegular() || filepath.Ext(p.Path) == ".md") {
			kind = load.Kind
		}
		problems = append(problems, g.trouble(p.scope, kind, p.Path, errors.New(p.Message)))
	}
	return subjects, problems, nil
}

// trouble returns a subject for a place that could not be checked.
func (g *Guard) trouble(s *scope, kind extlock.Kind, path string, err error) *subject {
	u := &subject{Item: host.Item{Key: extlock.Key{Kind: kind}, Name: filepath.Base(path), Path: path}, scope: s}
	u.fail(err)
	return u
}

func inside(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, dir+string(filepath.Separator))
}

// loadPathOf returns the nearest folder above path that hosts load from.
func (g *Guard) loadPathOf(path string) (nearest host.LoadPath, ok bool) {
	for _, load := range g.reach.Loads {
		if !load.File && load.Path != path && inside(load.Path, path) && len(load.Path) > len(nearest.Path) {
			nearest, ok = load, true
		}
	}
	return nearest, ok
}

// watch points the watcher at all that a verdict depends on.
func (g *Guard) watch(subjects []*subject) {
	w := g.w
	g.reach = w.machine.Reach()
	t := watch.Targets{Files: g.reach.Settings, Folders: g.reach.Searched,
		Anchors: []string{w.opts.Home, w.project.dir}, Limit: w.scope.cfg.Limits.OrDefault().Entries}
	for _, s := range g.scopesOf(subjects) {
		t.Files = append(t.Files, s.layer.Path, s.lockPath(), filepath.Join(s.dir, config.LockSignatureName))
	}
	for _, load := range g.reach.Loads {
		switch {
		case load.Kind == extlock.Instructions: // an agent writes its memory all day; those that are locked follow
		case load.Scope == extlock.Project && len(g.scopes) == 1:
		case load.File:
			t.Files = append(t.Files, load.Path)
		default:
			t.Trees = append(t.Trees, load.Path)
		}
	}
	for _, u := range subjects {
		for _, script := range u.server.Scripts {
			if path := w.scriptPath(u, script); path != "" {
				t.Files = append(t.Files, path)
			}
		}
		for _, name := range u.Files {
			t.Files = append(t.Files, filepath.Join(u.Path, filepath.FromSlash(name)))
		}
		if u.Key.Root == "" || u.Path == "" || u.Key.Kind.Defined() || u.Files != nil {
			continue
		}
		t.Trees = append(t.Trees, u.Path)
		for _, name := range append([]string{".git"}, g.approved[u.Key].mutable...) {
			t.Skip = append(t.Skip, filepath.Join(u.Path, filepath.FromSlash(name)))
		}
	}
	g.watcher.Set(t)
}
