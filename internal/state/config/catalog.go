package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/verify"
)

type catalogSection struct {
	Source, ID                        string
	Key, Issuer, Identity, Repository string
	MaxAge                            duration `mapstructure:"max_age"`
}

func (c catalogSection) signer() Signer {
	return Signer{Key: c.Key, Issuer: c.Issuer, Identity: c.Identity, Repository: c.Repository}
}

func (c catalogSection) validate() error {
	switch {
	case c.Source == "":
		return errors.New("needs a source: a folder, or a git, https or oci:// address")
	case c.Key+c.Identity+c.Repository == "":
		return errors.New("needs the key that signs it, or an issuer with an identity")
	}
	return c.signer().validate()
}

// A Subscription is a layer's [[catalog]] tables for one source.
type Subscription struct {
	Source string // as it was written
	Dir    string // where a relative source starts
	// Publishers holds one for each table. Any of them may sign.
	Publishers []Publisher
	MaxAge     time.Duration
}

// A Publisher is who may sign a catalogue.
type Publisher struct {
	Rule verify.SignerRule
	Key  []byte // in PEM; nil for a keyless one
	ID   string // the catalogue's own name for itself, if that is pinned
}

// Subscriptions returns the catalogues that the layer names, with their keys read.
func (l *Layer) Subscriptions(home string) (all []Subscription, err error) {
	m := merger{home: home}
	for _, table := range l.file.Catalog {
		a, err := m.anchor(l, table.signer())
		if err != nil {
			return nil, fmt.Errorf("%s: [[catalog]] %s: %w", l.Path, table.Key, err)
		}
		i := slices.IndexFunc(all, func(s Subscription) bool { return s.Source == table.Source })
		if i < 0 {
			i, all = len(all), append(all, Subscription{Source: table.Source, Dir: filepath.Dir(l.Path)})
		}
		a.rule.Base = verify.Base{}
		all[i].Publishers = append(all[i].Publishers, Publisher{Rule: a.rule, Key: a.key, ID: table.ID})
		if age := time.Duration(table.MaxAge); age > 0 {
			all[i].MaxAge = min(age, cmp.Or(all[i].MaxAge, age))
		}
	}
	return all, nil
}

// A CatalogPolicy is the rules that a catalogue carries.
type CatalogPolicy struct {
	Text string `json:"text,omitempty"`
	// Keys holds the key and root files that the text names, by their paths in it.
	Keys map[string]string `json:"keys,omitempty"`
}

// ReadCatalogPolicy reads and checks the policy in a catalogue's folder. The file need not exist.
func ReadCatalogPolicy(path string) (CatalogPolicy, error) {
	l, err := Read(System, path, nil, "")
	if err != nil {
		return CatalogPolicy{}, err
	}
	policy := CatalogPolicy{Text: string(text.Decode(l.Text)), Keys: map[string]string{}}
	if _, err := policy.JoinTo(l, verify.Catalog{Name: path}); err != nil {
		return CatalogPolicy{}, err
	}
	var m merger
	for _, signer := range slices.Concat(l.file.Signer, l.file.LockSigner) {
		a, err := m.anchor(l, signer)
		if err != nil {
			return CatalogPolicy{}, fmt.Errorf("%s: %s: %w", path, signer.Key+signer.Root, err)
		}
		if name := signer.Key + signer.Root; name != "" && !isPEM(name) {
			policy.Keys[name] = string(slices.Concat(a.key, a.root))
		}
	}
	return policy, nil
}

// JoinTo returns a catalogue as a layer that ranks with the one that names it.
// For [Merge], it has to follow that one.
func (p CatalogPolicy) JoinTo(owner *Layer, catalog verify.Catalog) (*Layer, error) {
	l := &Layer{Level: owner.Level, Path: catalog.Name, Exists: p.Text != "", joined: &joined{owner, catalog, p.Keys}}
	var document map[string]any
	err := toml.Unmarshal([]byte(p.Text), &document)
	for _, key := range slices.Sorted(maps.Keys(document)) {
		if !slices.Contains([]string{"policy", "signer", "lock_signer", "advisories"}, key) {
			err = keyError(key, "cannot be set by a catalogue, which holds only [policy], [[signer]], [[lock_signer]] and advisories")
		}
	}
	if err == nil && l.Exists {
		err = l.decode([]byte(p.Text), nil, "")
	}
	if err != nil {
		return nil, l.place(err, []byte(p.Text))
	}
	return l, nil
}

// joined is what a catalogue's layer has beside its rules.
type joined struct {
	owner   *Layer
	catalog verify.Catalog
	keys    map[string]string
}

// owner returns the layer whose rank l has: itself, or for a catalogue the one that names it.
func (l *Layer) owner() *Layer {
	if l.joined != nil {
		return l.joined.owner
	}
	return l
}

// readKey reads a file that a signer's table names. A catalogue's rules cannot name one on this machine.
func (m *merger) readKey(l *Layer, path string) ([]byte, error) {
	if l.joined == nil {
		return text.ReadFile(m.path(l, path), m.Limits)
	}
	return []byte(l.joined.keys[path]), nil
}

func requiresApproval(f *file) bool {
	return f.Policy.RequireApproval != nil && *f.Policy.RequireApproval
}

// addCatalog puts a catalogue in the policy. Ignored says why its layer's waivers do not count, if they do not.
func (m *merger) addCatalog(l *Layer, ignored string) {
	catalog := l.joined.catalog
	// A lower layer's catalogue must not approve what a higher layer wants approved.
	catalog.Approves, catalog.Trusted = !m.above(l, requiresApproval), ignored == ""
	m.Policy.Catalogs = append(m.Policy.Catalogs, catalog)
	m.CatalogsWithheld = m.CatalogsWithheld || ignored == untrusted
	m.note(l.owner(), "catalog", catalog.Name, "")
	if !catalog.Approves {
		m.note(l.owner(), "catalog.approvals", catalog.Name, "a higher layer requires approval")
	}
	if !catalog.Trusted {
		m.note(l.owner(), "catalog.waivers", catalog.Name, ignored)
	}
}
