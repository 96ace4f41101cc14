package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// A survey is what some scopes hold, on disk and in their locks.
type survey struct {
	subjects []*subject
	kept     []*subject    // what answers to a [keeper]
	decls    []declaration // of the last scope
	problems []extlock.Problem
	notes    []host.Note

	byReference map[string][]*subject // those that are locked
	index       func() *index         // made on first use
}

// lockedFor returns the subjects whose entries were made from a declaration.
func (v *survey) lockedFor(d declaration) []*subject {
	return slices.DeleteFunc(slices.Clone(v.byReference[d.ref.String()]), func(u *subject) bool { return !d.asksFor(*u.entry) })
}

// survey pairs the inventory with the locks and the declarations. It reads no
// extension's files.
func (w *Workspace) survey(scopes ...*scope) (*survey, error) {
	var kinds []extlock.Scope
	for _, s := range scopes {
		kinds = append(kinds, s.kind)
	}
	inventory := w.machine.Inventory(kinds...)
	w.inUse, w.defined = inventory.InUse, map[extlock.Key]bool{}
	for _, item := range inventory.Items {
		if item.Key.Kind == extlock.MCP {
			w.defined[item.Key] = true
		}
	}
	v := &survey{problems: slices.Clone(inventory.Problems), notes: inventory.Notes, byReference: map[string][]*subject{}}
	v.index = sync.OnceValue(func() *index { return newIndex(v.subjects) })
	explained := map[string]bool{}
	for _, s := range scopes {
		var err error
		if v.decls, err = w.declarations(s); err != nil {
			return nil, err
		}
		if s == w.project {
			inventory.Items = append(inventory.Items, w.enabledPlugins(len(scopes) > 1)...)
		}
		// Indexed by a word that any subject of theirs must have, or thousands would be tried on each.
		about := map[string][]declaration{}
		for _, d := range v.decls {
			word := w.wordFor(s, d)
			about[word] = append(about[word], d)
		}
		paired := w.pair(s, inventory)
		s.shared, s.onDisk = sharedNames(paired), namesOnDisk(paired)
		for _, u := range paired {
			if u.kept {
				// It is only looked at from here, and not even that beside its own project.
				if v.kept = append(v.kept, u); !w.writing && !w.opts.DryRun && (len(scopes) == 1 || u.scope.away) {
					v.subjects = append(v.subjects, u)
				}
				continue
			}
			candidates := about[u.Name]
			if base := filepath.Base(u.Path); base != u.Name {
				candidates = slices.Concat(candidates, about[base])
			}
			if u.entry != nil && u.entry.Reference != "" {
				candidates = slices.Concat(about[u.entry.Reference], candidates)
				v.byReference[u.entry.Reference] = append(v.byReference[u.entry.Reference], u)
			}
			w.attach(u, candidates)
			if u.entry != nil && !u.Key.Kind.Defined() && len(v.problems) > 0 { // its own row says what is wrong there
				explained[u.Path] = true
			}
			v.subjects = append(v.subjects, u)
		}
	}
	v.problems = slices.DeleteFunc(v.problems, func(p extlock.Problem) bool { return explained[p.Path] })
	return v, nil
}

// surveyLocked surveys the command's scope, which has to have a lock.
func (w *Workspace) surveyLocked() (*survey, error) {
	if err := w.requireLock(); err != nil {
		return nil, err
	}
	return w.survey(w.scope)
}

// pair gives each of a scope's items its entry, and adds the entries that have no item.
func (w *Workspace) pair(s *scope, inventory host.Inventory) []*subject {
	var subjects []*subject
	seen := make(map[extlock.Key]bool, len(inventory.Items))
	var parent *subject
	kept := keepers{}
	s.elsewhere = nil
	for _, item := range inventory.Items {
		if item.Parent != nil {
			if parent != nil && parent.Key == *item.Parent {
				item.Hosts = w.used(item.Hosts)
				parent.parts = append(parent.parts, item)
			}
			continue
		}
		// A place can be in both scopes, as when an agent of the user's works in the project.
		lockedBy := func(s *scope) bool {
			return slices.ContainsFunc(item.Aliases, func(key extlock.Key) bool { _, ok := s.lock.Get(key); return ok })
		}
		if parent = nil; item.Scope != s.kind && !lockedBy(s) || s == w.project && s.lock == nil && lockedBy(w.user) {
			continue
		}
		if s == w.user {
			if k := kept.of(w, userKey(item)); k != nil {
				parent = k.subject(w, item)
				subjects = append(subjects, parent)
				continue
			}
		}
		parent = w.newSubject(s, item)
		subjects = append(subjects, parent)
		// Should two keys of one folder both be locked, the second is checked on its own, below.
		for _, key := range parent.keys() {
			if e, ok := s.lock.Get(key); ok {
				// A plugin that extlock put in a skills folder keeps the name that it was added by.
				if parent.locked(e); item.Name == e.Name+skillsDir {
					parent.Name = e.Name
				}
				seen[key] = true
				break
			}
		}
	}
	for _, e := range s.lock.Entries() {
		if !seen[e.Key] && kept.of(w, e.Key) == nil {
			if u := w.unlisted(s, e, inventory.Problems); u != nil {
				subjects = append(subjects, u)
			}
		}
	}
	return subjects
}

func (w *Workspace) newSubject(s *scope, item host.Item) *subject {
	item.Scope, item.Hosts = s.kind, w.used(item.Hosts)
	return &subject{Item: item, scope: s, remote: item.Key.Root == enabledRoot && item.Path == "", ev: verify.Evidence{
		Kind: item.Key.Kind, Findings: slices.Clone(item.Findings), Generated: item.Generated,
		HasLock: s.lock != nil, LockLost: s.lost(),
	}}
}

// used narrows the hosts that would load from a place to its owner and those
// that are set up here.
func (w *Workspace) used(hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(id string) bool { return id != hosts[0] && !slices.Contains(w.inUse, id) })
}

// at returns the subject in the place that a key names, whatever is there.
func (w *Workspace) at(s *scope, key extlock.Key, name string) (*subject, error) {
	place, err := w.locate(s, key)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(place.Base, filepath.FromSlash(place.Rel))
	u := w.newSubject(s, host.Item{Key: key, Name: name, Path: path, Hosts: place.Hosts, State: host.Active})
	_, err = os.Lstat(path)
	u.ev.Absent = key.Kind.Defined() || key.Root == enabledRoot || err != nil && !errors.Is(err, fs.ErrPermission)
	return u, nil
}

// unlisted returns the subject of an entry that no host lists: its folder is
// gone, has lost its manifest, or its file cannot be read.
func (w *Workspace) unlisted(s *scope, e lockfile.Entry, problems []extlock.Problem) *subject {
	u, err := w.at(s, e.Key, e.Name)
	if err != nil && strings.HasPrefix(e.Key.Root, agentRoot) && slices.Contains(w.inUse, strings.TrimSuffix(agentRoot, "@")) {
		// Its agent is gone or renamed, which must not take the check with it.
		u = w.newSubject(s, host.Item{Key: e.Key, Name: e.Name})
		u.ev.Absent = true
		u.raise(verify.RuleNote, "no agent in daemon.yaml loads from %s/%s now", e.Key.Root, e.Key.Path)
	} else if err != nil {
		s.elsewhere = append(s.elsewhere, e.Name)
		return nil
	}
	u.locked(e)
	if e.Key.Kind.Defined() && slices.ContainsFunc(problems, func(p extlock.Problem) bool { return p.Path == u.Path }) {
		u.ev.Absent = false
		u.fail(errors.New("its file has an error, so it could not be compared with the lock"))
	}
	return u
}

func (w *Workspace) pathOf(s *scope, key extlock.Key) string {
	place, _ := w.locate(s, key) // callers have keys that a host made
	return filepath.Join(place.Base, filepath.FromSlash(place.Rel))
}

// attach gives a subject the tables that are about it, merged into one.
func (w *Workspace) attach(u *subject, decls []declaration) {
	for _, d := range decls {
		switch {
		case !w.describes(d, u):
		case u.decl == nil:
			u.decl = &d
		default:
			u.decl.Mutable = slices.Concat(u.decl.Mutable, d.Mutable)
			u.decl.Editable, u.decl.Follow = u.decl.Editable || d.Editable, u.decl.Follow || d.Follow
		}
	}
	if u.decl != nil && u.scope.cfg.Exceptions {
		u.ev.Editable = u.decl.Editable && !u.ev.Absent
	}
}

// lockable leaves out the instruction files that nobody asked to have locked.
func lockable(subjects []*subject) []*subject {
	return slices.DeleteFunc(slices.Clone(subjects), func(u *subject) bool {
		return u.Key.Kind == extlock.Instructions && u.entry == nil && u.decl == nil
	})
}
