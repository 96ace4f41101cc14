package command

import (
	"cmp"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/verify"
)

// keepSigner writes the signer that add was given into extlock.toml, for just
// what is being added, so that updates and teammates are held to it too.
func (a *adder) keepSigner() error {
	if a.SignedBy == (SignedBy{}) {
		return nil
	}
	s := a.scope
	var sources []string
	for _, p := range a.planned {
		pin := cmp.Or(p.Pin, p.Main)
		source := strings.TrimSuffix(pin.Source+"//"+pin.Path, "//")
		rule := verify.SignerRule{Sources: []string{source}, Base: s.Config.Policy.Base}
		if verify.CheckPattern(source) != nil || !rule.Covers(pin) {
			return scope.Usagef("no pattern names %s exactly, so write a [[signer]] table for it in extlock.toml", source)
		}
		if !slices.Contains(sources, source) && !s.Config.AlreadyDemands(s.Layer, pin) {
			sources = append(sources, source)
		}
	}
	if sources == nil {
		return nil
	}
	trust := s.Config.Demanded()
	return a.change.RequireSigner(config.Signer{
		Sources: sources, Key: string(slices.Concat(trust.Keys...)), Root: string(slices.Concat(trust.Roots...)),
	})
}
