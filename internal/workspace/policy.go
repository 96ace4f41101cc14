package workspace

import (
	"github.com/extlock/extlock/internal/state/config"
)

// PolicyInForce is the rules of a scope, each with the layer that it came from.
type PolicyInForce struct {
	Schema   int              `json:"schema"`
	Scope    string           `json:"scope"`
	Dir      string           `json:"dir"`
	Trusted  bool             `json:"trusted"`
	Settings []config.Setting `json:"settings"`
}

// Policy returns the rules in force.
func (w *Workspace) Policy() (PolicyInForce, error) {
	if err := w.configure(); err != nil {
		return PolicyInForce{}, err
	}
	s := w.scope
	return PolicyInForce{Schema: 1, Scope: string(s.kind), Dir: s.dir, Trusted: s.trusted, Settings: s.cfg.Settings}, nil
}
