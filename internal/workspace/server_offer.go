package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	server "github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/source/pick"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/scanner"
)

// bundleVariable is how an MCPB bundle names its own folder.
const bundleVariable = "${__dirname}"

// asServer makes a candidate the server that its source offers.
func (w *Workspace) asServer(ctx context.Context, u *subject, a *registry.Artifact) {
	u.takeOffer(a)
	u.server.Facts = server.Describe(*u.offered, nil, server.Loose)
	u.absorb(scanner.ScanDefinition(*u.offered, scanner.Options{Kind: extlock.MCP, Name: u.Name}))
	if w.allowed(u) {
		w.pinCode(ctx, u)
	}
	// A tree that is missing now would be resolved later, unseen.
	u.ev.Errors, u.gaps = append(u.ev.Errors, u.gaps...), nil
}

// takeOffer gives a candidate its source's launch, with its own setup.
func (u *subject) takeOffer(a *registry.Artifact) {
	def, err := u.setup.Apply(*pick.Launch(a))
	u.fail(err)
	if u.offered = &def; !u.offersBundle() {
		u.files = tree.New(nil) // its launcher fetches the package
	}
}

func (u *subject) offersBundle() bool { return strings.Contains(string(u.offered.Raw), bundleVariable) }

// bundleDir is where a server's own files are installed, and how its entry names that place.
func (s *scope) bundleDir(name string) (path, written string) {
	if s.kind == extlock.User {
		path = filepath.Join(s.dir, "servers", name)
		return path, filepath.ToSlash(path)
	}
	return filepath.Join(s.dir, ".extlock", "servers", name), "./.extlock/servers/" + name
}

// bundledFiles returns the files of a server that was installed from a
// bundle. All of them count, and not only the script that starts it.
func (w *Workspace) bundledFiles(u *subject) ([]tree.Entry, error) {
	dir, written := u.scope.bundleDir(u.Name)
	if !filepath.IsLocal(u.Name) || !slices.ContainsFunc(server.Argv(u.server.plain), func(word string) bool { return strings.Contains(word+"/", written+"/") }) {
		return nil, nil
	}
	files := u.files
	if u.offered == nil {
		prefix, patterns := w.scriptName(u.scope, dir)+"/", u.patterns()
		disk, err := tree.Dir(dir, u.scope.cfg.Limits, func(name string, isDir bool) bool {
			return patterns.Match(name, isDir) && (u.entry == nil || !u.entry.Files.Holds(prefix+name))
		})
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		files = disk
	}
	entries := slices.Clone(files.Entries())
	for i := range entries {
		entries[i].Path = w.scriptName(u.scope, dir) + "/" + entries[i].Path
	}
	return entries, nil
}

// spell gives an offered server the entry that it has in the file of its key,
// and so its fingerprint. With no place yet, it has the usual spelling.
func (w *Workspace) spell(u *subject) (err error) {
	def := *u.offered
	_, written := u.scope.bundleDir(u.Name)
	fill := func(s string) string { return strings.ReplaceAll(s, bundleVariable, written) }
	def.Command, def.Cwd, def.Args, def.Env = fill(def.Command), fill(def.Cwd), slices.Clone(def.Args), maps.Clone(def.Env)
	for i, arg := range def.Args {
		def.Args[i] = fill(arg)
	}
	for name, value := range def.Env {
		def.Env[name] = fill(value)
	}
	if u.Key.Root != "" {
		if u.Pointer, def.Raw, err = w.machine.ServerEntry(u.Key, def); err != nil {
			return err
		}
	}
	u.Definition, u.Dir = &def, u.scope.dir
	earlier := len(u.ev.Findings)
	entries, err := w.definitionFiles(u)
	if err != nil {
		return err
	}
	// That it is not pinned yet is what add goes on to say.
	u.ev.Findings = append(u.ev.Findings[:earlier], slices.DeleteFunc(u.ev.Findings[earlier:], func(f extlock.Finding) bool {
		return f.Rule == server.RuleFloatingTree
	})...)
	u.table, err = lockfile.Hash(tree.New(entries), u.scope.cfg.Limits)
	u.ev.Fingerprint = u.table.Fingerprint()
	return err
}

// putServer stages a server's entry, and its bundle if it has one.
func (w *Workspace) putServer(u *subject, old store.Replace) error {
	path, pointer, def := u.Path, slices.Clone(u.Pointer), *u.Definition
	if was := u.replaces; was != nil && was.Pointer != nil {
		path, pointer = was.Path, was.Pointer
		if was.server.pinned && def.Command != "" {
			var err error
			if def, err = server.Starting(def, server.Wrap(was.Definition.Command, u.Key, def)); err != nil {
				return err
			}
			u.server.pinned = true
		}
	} else if last := len(pointer) - 1; pointer[last] != u.Key.Item {
		pointer[last] = "-" // the end of a list, however many are added
	}
	found := host.Item{Key: u.Key, Path: path}
	if was := u.replaces; was != nil && !was.ev.Absent {
		found.Definition, found.Pointer = was.Definition, was.Pointer
	}
	if doc, _ := readIfPresent(path, u.scope.cfg.Limits); found.Definition == nil {
		// What a host cannot read as a server is not listed, and is still someone's text.
		if _, err := confedit.Get(doc, confedit.SyntaxOf(path), pointer); err == nil {
			old.Keep = "as it was before " + u.Name + " was replaced"
		}
	}
	err := w.editEntry(found, old.Keep, func(doc []byte, syntax confedit.Syntax) ([]byte, error) {
		return confedit.Set(doc, syntax, pointer, def.Raw)
	})
	dir, _ := u.scope.bundleDir(u.Name)
	if err != nil || !u.offersBundle() || !w.firstFor(dir) {
		return err
	}
	place, err := u.scope.place(u.scope.dir, dir)
	if err != nil {
		return err
	}
	return w.tx.PutTree(place, u.files, store.Replace{Was: store.Unread(), Keep: "a server's files, before they were replaced"})
}

// firstFor reports whether a folder, which several hosts may share, is not staged yet.
func (w *Workspace) firstFor(dir string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bundles == nil {
		w.bundles = map[string]bool{}
	}
	first := !w.bundles[dir]
	w.bundles[dir] = true
	return first
}

// deleteBundles sets aside the files of removed servers that no host runs any more.
func (w *Workspace) deleteBundles(removed []*subject) error {
	for _, u := range removed {
		dir, _ := u.scope.bundleDir(u.Name)
		uses := func(e lockfile.Entry) bool { return e.Files.Holds(w.scriptName(u.scope, dir)) }
		if u.entry == nil || !u.Key.Kind.Defined() || !uses(*u.entry) || slices.ContainsFunc(u.scope.lock.Entries(), uses) || !w.firstFor(dir) {
			continue
		}
		place, err := u.scope.place(u.scope.dir, dir)
		if err == nil {
			err = w.discard(place, store.Replace{Was: store.Unread(), Keep: "removed"})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// In the cache, an offered server is its launch and its bundle.
const offerFile, offerDir = "launch.json", "bundle"

func (u *subject) offer() *tree.Tree {
	launch, _ := json.Marshal(u.offered) // it holds only strings and valid JSON
	entries := []tree.Entry{tree.Bytes(offerFile, launch)}
	for _, e := range u.files.Entries() {
		e.Path = offerDir + "/" + e.Path
		entries = append(entries, e)
	}
	return tree.New(entries)
}

// obtainServer gives a candidate the launch that its entry was made from.
func (w *Workspace) obtainServer(ctx context.Context, u *subject, cached bool) {
	e, want := *u.entry, u.ev.Record.Fingerprint
	if t, err := w.store.Cached(want, u.scope.cfg.Limits); cached && err == nil && !w.unproven(u) {
		c := *u
		c.offered, c.files = new(extlock.Definition), t.Sub(offerDir)
		if data, err := fs.ReadFile(t, offerFile); err == nil && json.Unmarshal(data, c.offered) == nil && w.spell(&c) == nil && c.ev.Fingerprint == want {
			*u = c
			w.scan(ctx, u, u.files)
			return
		}
	}
	a, err := w.refetchServer(ctx, u)
	if err == nil {
		err = w.cut(ctx, u, a, ".")
	}
	if u.ev.Pin, u.ev.Fingerprint = e.Pin, want; err != nil {
		u.fail(fetchError(err))
		return
	}
	if !cached || w.unproven(u) {
		w.checkSignature(u, a.Attestations, u.files)
	}
	code := u.files
	u.takeOffer(a)
	if u.fail(w.spell(u)); len(u.ev.Errors) == 0 && u.ev.Fingerprint != want {
		u.fail(&extlock.Refusal{Rule: extlock.RuleSourceChanged, Reason: e.Pin.Source + " now gives another launch than was locked, or its args or env in extlock.toml have changed"})
	}
	u.ev.Fingerprint = want
	w.scan(ctx, u, code)
	w.keep(u)
}

// refetchServer asks the catalogue, where one gave the launch, and else the source.
func (w *Workspace) refetchServer(ctx context.Context, u *subject) (a *registry.Artifact, err error) {
	pin := u.entry.Pin
	if ref, parseErr := registry.Parse(pin.Via); parseErr == nil {
		a, err = w.client(u.scope).Resolve(ctx, ref)
	} else {
		a, err = w.client(u.scope).Fetch(ctx, pin)
	}
	if err == nil && (pick.Launch(a) == nil || a.Pin.Source != pin.Source || a.Pin.Revision != pin.Revision) {
		err = &extlock.Refusal{Rule: extlock.RuleSourceChanged, Reason: fmt.Sprintf("%s no longer offers the server that was locked", pin.Source)}
	}
	return a, err
}
