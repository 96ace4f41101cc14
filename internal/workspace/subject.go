package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/config"
	"github.com/extlock/extlock/internal/host"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/verify"
)

// A subject is one extension that a command looks at, on disk or on its way
// there, with everything learned about it so far.
type subject struct {
	host.Item
	scope *scope
	parts []host.Item
	entry *lockfile.Entry // nil if it is not locked
	decl  *declaration    // nil if it is not declared

	ev      verify.Evidence
	files   *tree.Tree // held only where they will be installed
	table   lockfile.Table
	mutable []string // the paths that were left out as mutable
	server  serverFacts
	code    lockfile.Code            // what a server runs
	servers map[string]lockfile.Code // what a plugin's servers run
	tools   []extlock.Tool
	// offered is a server's launch as its source gave it, before any host's spelling.
	offered    *extlock.Definition
	replaces   *subject // what is in its place now, once it is to be written
	unpinnable bool     // its code has no fixed content
	learned    bool     // code or tools were found that its entry lacks
	gaps       []error  // why its code could not be pinned this time
	// remote is set for a plugin that the project enables, and that its host
	// has not fetched on this machine.
	remote bool

	reference, skill, description string

	action  report.Action
	state   extlock.LockState // to show in place of the gate's, for a candidate that was not installed
	diff    *report.Diff
	changes []extlock.Change // to show in place of those in ev
	next    []report.Step    // in place of the usual advice
}

func (u *subject) fail(err error) {
	if err != nil {
		u.ev.Errors = append(u.ev.Errors, err)
	}
}

// raise adds one of the gate's own findings.
func (u *subject) raise(rule, format string, args ...any) {
	u.ev.Findings = append(u.ev.Findings, verify.Finding(rule, "", fmt.Sprintf(format, args...)))
}

// against gives a subject the record that it answers to.
func (u *subject) against(e lockfile.Entry) {
	u.entry = &e
	u.ev.Record = &verify.Record{Fingerprint: e.Fingerprint(), Signers: e.Signers, Capabilities: e.Capabilities, Waived: e.Waived}
}

// keys are all the names that a lock may know it by.
func (u *subject) keys() []extlock.Key { return append([]extlock.Key{u.Key}, u.Aliases...) }

// A survey is what some scopes hold, on disk and in their locks.
type survey struct {
	subjects []*subject
	decls    []declaration // of the last scope
	problems []extlock.Problem
	notes    []host.Note

	byReference map[string][]*subject // those that are locked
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
			word := cmp.Or(d.ref.String(), d.Name, filepath.Base(config.Abs(d.Path, s.dir, w.opts.Home)))
			about[word] = append(about[word], d)
		}
		for _, u := range w.pair(s, inventory) {
			candidates := about[u.Name]
			if base := filepath.Base(u.Path); base != u.Name {
				candidates = slices.Concat(candidates, about[base])
			}
			if u.entry != nil && u.entry.Reference != "" {
				candidates = slices.Concat(about[u.entry.Reference], candidates)
				v.byReference[u.entry.Reference] = append(v.byReference[u.entry.Reference], u)
			}
			w.declare(u, candidates)
			if u.entry != nil && !u.Key.Kind.Defined() { // its own row says what is wrong there
				v.problems = slices.DeleteFunc(v.problems, func(p extlock.Problem) bool { return p.Path == u.Path })
			}
			v.subjects = append(v.subjects, u)
		}
	}
	return v, nil
}

func (w *Workspace) pair(s *scope, inventory host.Inventory) []*subject {
	var subjects []*subject
	seen := map[extlock.Key]bool{}
	var parent *subject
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
		parent = w.newSubject(s, item)
		subjects = append(subjects, parent)
		// Should two keys of one folder both be locked, the second is checked on its own, below.
		for _, key := range parent.keys() {
			if e, ok := s.lock.Get(key); ok {
				parent.locked(e)
				seen[key] = true
				break
			}
		}
	}
	for _, e := range s.lock.Entries() {
		if !seen[e.Key] {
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
		HasLock: s.lock != nil, LockLost: s.lockText == nil && s.memory.HadLock,
	}}
}

// used narrows the hosts that would load from a place to its owner and those
// that are set up here.
func (w *Workspace) used(hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(id string) bool { return id != hosts[0] && !slices.Contains(w.inUse, id) })
}

// locked makes a subject the installed copy of an entry.
func (u *subject) locked(e lockfile.Entry) {
	u.against(e)
	u.ev.Pin, u.reference, u.skill = e.Pin, e.Reference, e.Skill
	u.code, u.servers, u.tools = e.Code, e.Servers, e.Tools
	if i := slices.IndexFunc(e.Code.Packages, func(p extlock.Package) bool { return p.Top }); i >= 0 || e.Code.Image != "" {
		u.ev.Main = pinsOf(e.Code)[max(i, 0)]
	}
	for _, code := range e.AllCode() {
		u.ev.Runs = append(u.ev.Runs, pinsOf(code)...)
	}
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
	if err != nil {
		return nil // it belongs to another project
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

// declare attaches the tables that are about a subject, merged into one.
func (w *Workspace) declare(u *subject, decls []declaration) {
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

// patterns are the paths that may appear in a subject without being checked.
func (u *subject) patterns() config.Patterns {
	if u.decl == nil || !u.scope.cfg.Exceptions {
		return u.Mutable
	}
	return slices.Concat(config.Patterns(u.Mutable), u.decl.Mutable)
}

// withheld reports whether it is declared with an exception that does not count.
func (u *subject) withheld() bool {
	return u.decl != nil && !u.scope.cfg.Exceptions && (u.decl.Editable || len(u.decl.Mutable) > 0 || u.decl.Follow)
}

// matches reports whether a word on the command line names a subject: by its
// name, its key or its path.
func (w *Workspace) matches(word string, u *subject) bool {
	return word == u.Name || u.entry != nil && word == u.entry.Name ||
		slices.ContainsFunc(u.keys(), func(k extlock.Key) bool { return k.String() == word }) ||
		!u.Key.Kind.Defined() && strings.ContainsAny(word, `/\`) && config.Abs(word, w.opts.Cwd, w.opts.Home) == u.Path
}

// choose returns the subjects that words name, or all of them for no words.
// The copies of one extension for several hosts go by one name.
func (w *Workspace) choose(subjects []*subject, words []string) ([]*subject, error) {
	if len(words) == 0 {
		return subjects, nil
	}
	var chosen []*subject
	for _, word := range words {
		found := slices.DeleteFunc(slices.Clone(subjects), func(u *subject) bool { return !w.matches(word, u) })
		if len(found) == 0 {
			return nil, usagef("the %s scope has no extension %q\nSee what there is: extlock audit", w.scope.kind, word)
		}
		if slices.ContainsFunc(found[1:], func(u *subject) bool { return identity(u) != identity(found[0]) }) {
			return nil, ambiguous(word, found)
		}
		for _, u := range found {
			if !slices.Contains(chosen, u) {
				chosen = append(chosen, u)
			}
		}
	}
	return chosen, nil
}

func identity(u *subject) string {
	if u.entry == nil || u.entry.Reference == "" {
		return u.Key.String()
	}
	return fmt.Sprint(u.Key.Kind, u.entry.Reference, "\x00", u.entry.Skill)
}

func ambiguous(word string, found []*subject) error {
	var keys []string
	for _, u := range found {
		keys = append(keys, shellWord(u.Key.String()))
	}
	return usagef("%q names several extensions; use one of these keys:\n%s", word, strings.Join(keys, "\n"))
}

// selector is the shortest word that names u among all, for a suggested command.
func selector(u *subject, shared map[string]bool) string {
	name, key := u.Name, u.Key
	if u.entry != nil {
		name, key = u.entry.Name, u.entry.Key
	}
	if shared[name] || strings.HasPrefix(name, "-") || report.Visible(name) != name {
		return shellWord(key.String())
	}
	return shellWord(name)
}

// sharedNames returns the names that [Workspace.choose] would find ambiguous.
func sharedNames(subjects []*subject) map[string]bool {
	first, shared := map[string]string{}, map[string]bool{}
	for _, u := range subjects {
		name := string(u.Scope) + u.Name
		if id, ok := first[name]; !ok {
			first[name] = identity(u)
		} else if id != identity(u) {
			shared[u.Name] = true
		}
	}
	return shared
}
