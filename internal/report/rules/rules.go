// Package rules gathers every rule that a finding can name.
package rules

import (
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/source/advisory"
	"github.com/extlock/extlock/internal/source/opinion"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/scanner"
	"github.com/extlock/extlock/verify"
)

// A Group is the rules of one part of extlock.
type Group struct {
	Title string
	Rules []extlock.Rule
}

// Groups returns each rule once, with the part that describes it first.
func Groups() []Group {
	groups := []Group{
		{"The gate", verify.Rules()},
		{"Content", slices.Concat(scanner.Rules(), opinion.Rules())},
		{"Servers and hooks", definition.Rules()},
		{"Hosts", host.Rules()},
		{"Registries and advisories", slices.Concat(registry.Rules(), advisory.Rules())},
	}
	seen := map[string]bool{}
	for i, g := range groups {
		groups[i].Rules = slices.DeleteFunc(slices.Clone(g.Rules), func(r extlock.Rule) bool {
			repeated := seen[r.ID]
			seen[r.ID] = true
			return repeated
		})
	}
	return groups
}

// All returns the rules of every group.
func All() []extlock.Rule {
	var all []extlock.Rule
	for _, g := range Groups() {
		all = append(all, g.Rules...)
	}
	return all
}
