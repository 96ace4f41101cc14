package definition

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/internal/syntax/secret"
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
	if err := s.holdsCredential(); err != nil {
		return def, err
	}
	argv, env := append(Argv(def), s.Args...), map[string]string{}
	maps.Copy(env, def.Env)
	for _, word := range s.Env {
		name, value, literal := strings.Cut(word, "=")
		if !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(name) {
			return def, fmt.Errorf("%q is not the name of a variable", name)
		}
		env[name] = value
		if !literal {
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
	if masked, _ := secret.MaskV2(def.Raw, nil); len(masked.Secrets) > 0 {
		return def, credentialIn(masked.Secrets[0].Where)
	}
	return def, nil
}

// holdsCredential refuses whatever a report would hide, which is more than a
// fingerprint masks.
func (s Setup) holdsCredential() error {
	for _, word := range s.Env {
		name, value, _ := strings.Cut(word, "=")
		if secret.Redact(name) != name {
			return credentialIn("the name of a variable")
		}
		if _, fallback, ok := strings.Cut(value, ":-"); ok && strings.HasPrefix(value, "${") {
			value = strings.TrimSuffix(fallback, "}")
		}
		if pair, _ := json.Marshal(map[string]string{name: value}); secret.Redact(string(pair)) != string(pair) ||
			secretValue(name, value) {
			return credentialIn(name)
		}
	}
	for i, arg := range s.Args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(s.Args) {
			value = s.Args[i+1]
		}
		if strings.HasPrefix(flag, "--") && !strings.HasPrefix(value, "-") && secretValue(flag, value) {
			return credentialIn(flag)
		}
	}
	if list, _ := json.Marshal(s.Args); secret.Redact(string(list)) != string(list) { // only strings
		return credentialIn("an argument")
	}
	return nil
}

// secretValue reports whether a name is one for a credential, and its value is
// written out. A report would show one that could be a command or a path.
func secretValue(name, value string) bool {
	probe := name + "=k3Xw9Qm2Zp7Lr5Vt"
	return len(value) >= 8 && secret.Redact(probe) != probe && !regexp.MustCompile(`^\$\{[\w:]+}$`).MatchString(value)
}

func credentialIn(what string) error {
	return fmt.Errorf("%s would be a credential in extlock.toml; pass it by name, with --env NAME or '${NAME}'", what)
}
