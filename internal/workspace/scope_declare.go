package workspace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
)

// A declaration is an [[extension]] table, and its place among them.
type declaration struct {
	config.Declaration
	index int
	ref   registry.Reference // when it has a source
}

// declarations returns a scope's tables. Their sources are spelled as a lock
// spells them.
func (w *Workspace) declarations(s *scope) ([]declaration, error) {
	list := make([]declaration, 0, len(s.layer.Declarations()))
	for i, d := range s.layer.Declarations() {
		decl := declaration{Declaration: d, index: i}
		if d.Source != "" {
			ref, err := registry.Parse(d.Source)
			if err != nil {
				return nil, usagef("%s: %w", s.layer.Path, err)
			}
			decl.ref = w.client(s).Portable(ref)
		}
		for _, id := range d.Hosts {
			if err := w.knownHost(id); err != nil {
				return nil, usagef("%s: %w", s.layer.Path, err)
			}
		}
		list = append(list, decl)
	}
	return list, nil
}

// asksFor reports whether an entry was made from this declaration.
func (d declaration) asksFor(e lockfile.Entry) bool {
	return d.Source != "" && d.ref.String() == e.Reference && d.Skill == e.Skill &&
		(d.Name == "" || d.Name == e.Name) && (d.Kind == "" || d.Kind == e.Key.Kind)
}

// mayMean reports whether a declaration that has no entry, and has not been
// resolved, looks like it is about a subject.
func (d declaration) mayMean(u *subject) bool {
	if d.Name != "" || d.Skill != "" {
		return u.Name == cmp.Or(d.Name, d.Skill)
	}
	return u.entry != nil && u.entry.Pin.Source == d.ref.Source() || strings.HasSuffix(d.Source, "/"+u.Name)
}

// wordFor returns a word that any subject of a declaration has: its reference,
// its name, or the last name in its path.
func (w *Workspace) wordFor(s *scope, d declaration) string {
	if word := cmp.Or(d.ref.String(), d.Name); word != "" {
		return word
	}
	return filepath.Base(config.Abs(d.Path, s.dir, w.opts.Home))
}

// describes reports whether a declaration is about a subject.
func (w *Workspace) describes(d declaration, u *subject) bool {
	switch {
	case d.Source != "":
		return u.entry != nil && d.asksFor(*u.entry)
	case d.Kind != "" && d.Kind != u.Key.Kind || d.Name != "" && d.Name != u.Name:
		return false
	case d.Path == "":
		return true
	}
	path := config.Abs(d.Path, u.scope.dir, w.opts.Home)
	return path == u.Path || filepath.Base(path) == filepath.Base(u.Path) && store.Real(path) == store.Real(u.Path)
}

// editManifest changes extlock.toml in memory, until the commit.
func (s *scope) editManifest(edit func(doc []byte) ([]byte, error)) (err error) {
	if s.manifest == nil {
		s.manifest = slices.Clone(s.layer.Text)
	}
	if s.manifest, err = edit(s.manifest); err != nil {
		return usagef("cannot edit %s: %w", s.layer.Path, err)
	}
	if s.manifest == nil {
		s.manifest = []byte{}
	}
	return nil
}

func (s *scope) setInManifest(value any, pointer ...string) error {
	raw, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.editManifest(func(doc []byte) ([]byte, error) { return confedit.Set(doc, confedit.TOML, pointer, raw) })
}

// declare adds a table. Once one has been added, the next is simply appended:
// a checked edit reads the whole file, and a source may hold hundreds of skills.
func (s *scope) declare(d config.Declaration) error {
	if !s.declaring || !bytes.Contains(s.manifest, []byte("[[extension]]")) || bytes.Contains(s.manifest, []byte("\r")) {
		s.declaring = true
		return s.setInManifest(d, "extension", "-")
	}
	alone := scope{layer: s.layer, manifest: []byte{}}
	err := alone.setInManifest(d, "extension", "-")
	if !bytes.HasSuffix(s.manifest, []byte("\n")) {
		s.manifest = append(s.manifest, '\n')
	}
	s.manifest = append(append(s.manifest, '\n'), alone.manifest...)
	return err
}

func (s *scope) setHosts(d declaration, hosts []string) error {
	if slices.Equal(hosts, d.Hosts) {
		return nil
	}
	return s.setInManifest(hosts, "extension", strconv.Itoa(d.index), "hosts")
}

func (s *scope) undeclare(d declaration) error {
	return s.editManifest(func(doc []byte) ([]byte, error) {
		return confedit.Delete(doc, confedit.TOML, []string{"extension", strconv.Itoa(d.index)})
	})
}

// defaultHosts is for a declaration that names none. It cannot depend on what
// one machine has, so it is the two folders that nearly every host reads.
func defaultHosts(kind extlock.Kind) []string {
	if kind == extlock.Skill {
		return []string{"agents", "claude-code"}
	}
	return []string{"claude-code"}
}

func (w *Workspace) knownHost(id string) error {
	name, _, _ := strings.Cut(id, "/") // an agent of a host is HOST/AGENT
	if slices.Contains(w.machine.IDs(), name) {
		return nil
	}
	return fmt.Errorf("there is no host %q; the hosts are %s", id, strings.Join(w.machine.IDs(), ", "))
}

// targets returns the keys that an extension has for some hosts, once each.
func (w *Workspace) targets(hosts []string, kind extlock.Kind, name string) ([]extlock.Key, error) {
	var keys []extlock.Key
	var places []string
	for _, id := range hosts {
		key, err := w.machine.Target(id, kind, w.scope.kind, name)
		if err != nil {
			return nil, &UsageError{err}
		}
		// One host's folder may be a link to another's.
		path := store.Real(w.pathOf(w.scope, key)) + "#" + key.Item
		if !slices.Contains(places, path) {
			keys, places = append(keys, key), append(places, path)
		}
	}
	return keys, nil
}
