package command

import (
	"github.com/extlock/extlock/internal/core/scope"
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
func Policy(options scope.Options) (PolicyInForce, error) {
	s, err := withSettings(options, scope.Mode{Command: "policy"})
	if err != nil {
		return PolicyInForce{}, err
	}
	return PolicyInForce{Schema: 1, Scope: string(s.Kind), Dir: s.Dir, Trusted: s.Trusted, Settings: s.Config.Settings}, nil
}
