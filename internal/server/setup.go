package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/confedit"
	"github.com/extlock/extlock/internal/secret"
)

// A Setup is what a person adds to the launch that a source offers.
type Setup struct {
	Args []string
	Env  []string // NAME, which the host fills in, or NAME=VALUE
}

// IsZero reports whether it adds nothing.
func (s Setup) IsZero() bool { return len(s.Args)+len(s.Env) == 0 }

// Apply returns def with the arguments and variables. It refuses a credential,
// since a setup is written to a file that is shared.
func (s Setup) Apply(def extlock.Definition) (extlock.Definition, error) {
	if s.IsZero() {
		return def, nil
	}
	if def.Command == "" {
		return def, errors.New("a remote server takes no arguments or variables")
	}
	argv, env := append(Argv(def), s.Args...), map[string]string{}
	maps.Copy(env, def.Env)
	for _, word := range s.Env {
		name, value, literal := strings.Cut(word, "=")
		if !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(name) {
			return def, fmt.Errorf("%q is not the name of a variable", name)
		}
		if env[name] = value; !literal {
			env[name] = "${" + name + "}"
		}
		if _, passed := def.Env[name]; !passed && def.Command == "docker" { // a container sees only those that are named
			argv = slices.Insert(argv, 2, "-e", name)
		}
	}
	def, err := Starting(def, argv)
	if err == nil && len(s.Env) > 0 {
		raw, _ := json.Marshal(env) // only strings
		def.Env = env
		def.Raw, err = confedit.Set(def.Raw, confedit.JSON, []string{"env"}, raw)
	}
	if err != nil {
		return def, err
	}
	if masked, _ := secret.MaskV1(def.Raw, nil); len(masked.Secrets) > 0 {
		return def, fmt.Errorf("%s would be a credential in extlock.toml; pass it by name, with --env NAME or '${NAME}'", masked.Secrets[0].Where)
	}
	return def, nil
}
