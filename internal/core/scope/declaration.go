package scope

import (
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
)

// A Declaration is an [[extension]] table of extlock.toml.
type Declaration struct {
	config.Declaration
	Index int // its place among the tables
	// SandboxIndex is the place of the table that has its sandbox, where several are merged into this one.
	SandboxIndex int
	Reference    registry.Reference // its source, spelled as a lock spells it
}

// Declarations returns the scope's tables.
func (s *Scope) Declarations() ([]Declaration, error) {
	list := make([]Declaration, len(s.Layer.Declarations()))
	for i, table := range s.Layer.Declarations() {
		list[i] = Declaration{Declaration: table, Index: i}
		if table.Source != "" {
			reference, err := registry.Parse(table.Source)
			if err != nil {
				return nil, Usagef("%s: %w", s.Layer.Path, err)
			}
			list[i].Reference = s.Client().Portable(reference)
		}
		if err := s.CheckHosts(table.Hosts...); err != nil {
			return nil, Usagef("%s: %w", s.Layer.Path, err)
		}
	}
	return list, nil
}

// HasSource reports whether there is a declaration, and it asks for a source.
func (d *Declaration) HasSource() bool { return d != nil && d.Source != "" }

// Setup returns what the declaration adds to a server's launch. A nil one adds nothing.
func (d *Declaration) Setup() definition.Setup {
	if d == nil {
		return definition.Setup{}
	}
	return definition.Setup{Args: d.Args, Env: d.Env}
}

// AsksFor reports whether an entry was made from the declaration.
func (d *Declaration) AsksFor(entry lockfile.Entry) bool {
	sameSource := d.Source != "" && d.Reference.String() == entry.Reference && d.Skill == entry.Skill
	return sameSource && (d.Name == "" || d.Name == entry.Name) && (d.Kind == "" || d.Kind == entry.Key.Kind)
}
