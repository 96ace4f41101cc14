package registry

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// An mcpInput is an argument, variable or header in a server.json.
type mcpInput struct {
	Type, Name, ValueHint, Format, Description string
	Value, Default                             json.RawMessage
	IsRequired                                 bool
	Variables                                  map[string]mcpInput
}

// text returns the input's value, with ${NAME} for what the user must give.
// It is not ok if that is optional and has no default.
func (in mcpInput) text() (value string, ok bool) {
	value = cmp.Or(scalar(in.Value), scalar(in.Default))
	if value == "" {
		return variable(cmp.Or(in.Name, in.ValueHint, "argument")), in.IsRequired
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(in.Variables)) {
		v := in.Variables[key]
		v.Name, v.Variables = key, nil
		filled, known := v.text()
		if !known && !in.IsRequired && strings.Contains(value, "{"+key+"}") {
			return "", false
		}
		pairs = append(pairs, "${"+key+"}", filled, "{"+key+"}", filled)
	}
	return strings.NewReplacer(pairs...).Replace(value), true
}

// settings returns the variables or headers that are required or have a set
// value. For the rest the server has its own default.
func settings(inputs []mcpInput) map[string]string {
	values := map[string]string{}
	for _, in := range inputs {
		if value, ok := in.text(); ok && word(in.Name, "._-") && (in.IsRequired || scalar(in.Value) != "") {
			values[in.Name] = value
		}
	}
	return values
}

// arguments returns the words of a command line. A listing cannot say that a
// required flag takes no value, so switches are the flags known to take none.
func arguments(inputs []mcpInput, switches ...string) (words []string) {
	for _, in := range inputs {
		value, ok := in.text()
		named := in.Type == "named"
		bare := in.Value == nil && in.Default == nil && in.ValueHint == ""
		switch {
		case named && in.Format == "boolean":
			if value == "true" || bare && in.IsRequired {
				words = append(words, in.Name)
			}
		case named && bare && in.IsRequired && slices.Contains(switches, in.Name):
			words = append(words, in.Name)
		case named && bare && in.Format == "" && !in.IsRequired && in.Description == "":
			words = append(words, in.Name)
		case named && ok:
			words = append(words, in.Name, value)
		case ok:
			words = append(words, value)
		}
	}
	return words
}

// launcherOptions are the options that a listing may pass to a launcher. Any
// other could make it start something that is not the pinned package.
type launcherOptions struct {
	implied []string // in the launch already, or of no effect
	plain   []string // these take a value
	notable []string // so do these, and they widen what the server can reach
	naming  string   // it names the package, and the next word is the command
}

func optionsOf(launcher string) launcherOptions {
	switch launcher {
	case "npx":
		return launcherOptions{implied: []string{"-y", "--yes", "-q", "--quiet"}, naming: "--package"}
	case "uvx":
		return launcherOptions{implied: []string{"-q", "--quiet", "--refresh"}, plain: []string{"-p", "--python"}, naming: "--from"}
	}
	return launcherOptions{implied: []string{"run", "-i", "--interactive", "--rm", "--init"},
		plain:   []string{"-e", "--env", "--name", "--platform", "-w", "--workdir", "-u", "--user", "-m", "--memory"},
		notable: []string{"-v", "--volume", "--mount", "-p", "--publish", "--network", "--net", "--add-host", "--env-file"}}
}

// configure adds the listing's arguments and variables to the plain launch of its package.
func (p mcpPackage) configure(a *Artifact, pkg Reference) error {
	d := *a.Server
	env := settings(p.EnvironmentVariables)
	for name := range env {
		if upper := strings.ToUpper(name); strings.HasPrefix(upper, "NPM_CONFIG_") ||
			strings.HasPrefix(upper, "UV_") || upper == "DOCKER_HOST" {
			return refuse(extlock.RuleUnpinnable, "its listing sets %s, which could make the launcher start something else", name)
		}
	}
	maps.Copy(env, d.Env)
	d.Env = env
	if p.RegistryType != "mcpb" { // a bundle's manifest has its own arguments
		args, err := p.launchArguments(a, pkg, d)
		if err != nil {
			return err
		}
		d.Args = slices.Concat(args, arguments(p.PackageArguments, "--stdio"))
	}
	a.Server = definition(d)
	return nil
}

func (p mcpPackage) launchArguments(a *Artifact, pkg Reference, d extlock.Definition) ([]string, error) {
	known := optionsOf(d.Command)
	// The plain launch ends in SPEC, or in the naming option, SPEC and a command.
	at := len(d.Args) - 1
	spec := d.Args[at]
	if i := slices.Index(d.Args, known.naming); i >= 0 {
		at, spec = i, d.Args[i+1]
	}
	head, tail := slices.Clone(d.Args[:at]), slices.Clone(d.Args[at:])
	isPackage := func(s string) bool {
		rest, ok := strings.CutPrefix(s, p.Identifier)
		return s == pkg.name || ok && (rest == "" || strings.ContainsAny(rest[:1], "@=") && !strings.ContainsAny(rest, ":/"))
	}
	words, named := arguments(p.RuntimeArguments, append([]string{"--stdio"}, known.implied...)...), false
	for len(words) > 0 && (strings.HasPrefix(words[0], "-") || slices.Contains(known.implied, words[0])) {
		option, value, joined := strings.Cut(words[0], "=")
		words = words[1:]
		if slices.Contains(known.implied, option) {
			continue
		}
		if !joined && len(words) > 0 {
			value, words = words[0], words[1:]
		}
		switch {
		case (option == known.naming || d.Command == "npx" && option == "-p") && isPackage(value):
			named = true
			continue
		case value == "" || !slices.Contains(known.plain, option) && !slices.Contains(known.notable, option):
			return nil, refuse(extlock.RuleUnpinnable,
				"its listing passes %s to %s, which could make it start something else; add %s by itself instead",
				option, d.Command, pkg.source)
		case slices.Contains(known.notable, option):
			a.note(ruleRuntimeArgs, extlock.Medium, "the listing passes %s %s to %s", option, value, d.Command)
		}
		head = append(head, option, value)
	}
	// What is left is the server's own. Before the package, its first word
	// would be taken for the package to run.
	switch {
	case len(words) > 0 && named && word(words[0], "._-"):
		tail, words = []string{known.naming, spec, words[0]}, words[1:]
	case len(words) > 0 && isPackage(words[0]):
		words = words[1:]
	}
	if d.Command == "docker" {
		for _, name := range slices.Sorted(maps.Keys(d.Env)) {
			head = append(head, "-e", name)
		}
	}
	return slices.Concat(head, tail, words), nil
}
