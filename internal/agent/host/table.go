package host

import (
	"slices"

	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// A table is how a host's file lists MCP servers.
type table struct {
	manifest.Dialect
	syntax conf.Syntax
	at     []string
	// pick finds the table where a host accepts several places; at is then
	// only where a new one goes.
	pick func(doc *conf.Value) (at []string, ok bool)
	off  func(entry *conf.Value) bool
	skip func(entry *conf.Value) bool // entries that are not servers

	// The rest is for writing.
	list      bool   // a new table is an array
	variable  string // a format for a variable's name; "" if none is expanded
	defaults  bool   // ${NAME:-default} works
	terse     bool   // the type is left out where it is implied
	stdioOnly bool
	fields    func(name string) []conf.Member // what every entry needs
}

// mcpServers returns the most common table.
func mcpServers(syntax conf.Syntax, variable string) table {
	return table{Dialect: manifest.Common(), syntax: syntax, at: []string{"mcpServers"}, variable: variable}
}

func enabledFalse(entry *conf.Value) bool { return entry.Get("enabled").False() }

func (t table) find(doc *conf.Value) (*conf.Value, []string) {
	at := t.at
	if t.pick != nil {
		if picked, ok := t.pick(doc); ok {
			at = picked
		}
	}
	if len(at) == 0 {
		return manifest.Unwrapped(doc), nil
	}
	return doc.Get(at...), at
}

func (t table) read(doc *conf.Value) ([]manifest.Part, []error) {
	v, at := t.find(doc)
	if t.skip != nil && v.Is(conf.Object) {
		v = conf.NewObject(slices.DeleteFunc(slices.Clone(v.Members), func(m conf.Member) bool { return t.skip(m.Value) })...)
	}
	t.URLWins = t.URLWins && !v.Is(conf.Array) // CowAgent infers a type only in an object
	return t.Servers(v, at...)
}
