package definition

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/secret"
)

// Shown is what a lock shows of a server's entry, in whichever host's spelling.
type Shown struct {
	Argv      []string // none for a remote server
	Variables []string // only their names
}

// ReadShown reads the definition of a lock's entry.
func ReadShown(definition string) Shown {
	entry, _ := conf.Parse([]byte(definition), conf.JSON) // what is no JSON shows nothing
	words := func(fields ...*conf.Value) (all []string) {
		for _, field := range fields {
			if field.Str() != "" {
				all = append(all, field.Str())
			}
			for _, item := range field.List() {
				all = append(all, item.Str())
			}
		}
		return all
	}
	shown := Shown{Variables: words(entry.Get("env"), entry.Get("envs"), entry.Get("environment"),
		entry.Get("env_vars"), entry.Get("env_keys"))}
	for _, s := range spellings() {
		if command := words(entry.Get(s.command...)); command != nil {
			shown.Argv = slices.Concat(command, words(entry.Get(s.args...)))
			break
		}
	}
	return shown
}

// Holds reports whether s ends in the arguments of part, and has its variables.
func (s Shown) Holds(part Shown) bool {
	args := part.Argv[min(1, len(part.Argv)):]
	return len(s.Argv) > len(args) && slices.Equal(s.Argv[len(s.Argv)-len(args):], args) &&
		!slices.ContainsFunc(part.Variables, func(name string) bool { return !slices.Contains(s.Variables, name) })
}

// Plain returns the launch of a package or an image as it was before any
// [Setup]: it ends in the package, or in the package's command.
func (s Shown) Plain() (extlock.Definition, bool) {
	argv := slices.Clone(s.Argv)
	for len(argv) > 3 && argv[0] == "docker" && argv[2] == "-e" {
		argv = slices.Delete(argv, 2, 4)
	}
	masked := func(word string) bool {
		return strings.Contains(word, secret.Hidden) || strings.Contains(word, secret.Redacted)
	}
	for end := 2; end <= len(argv) && !masked(argv[end-1]); end++ {
		def := Launch(argv[:end]...)
		if l := cmdline.Parse(def); len(l.Packages) == 1 && l.Opaque == "" &&
			!slices.Contains([]string{"--package", "-p", "--from"}, argv[end-2]) {
			return def, true
		}
	}
	return extlock.Definition{}, false
}

// Launch returns the definition that only starts a command.
func Launch(argv ...string) extlock.Definition {
	def := extlock.Definition{Transport: extlock.Stdio, Command: argv[0], Args: slices.Clone(argv[1:])}
	def.Raw, _ = json.Marshal(struct { // only strings
		Command string   `json:"command"`
		Args    []string `json:"args,omitempty"`
	}{def.Command, def.Args})
	return def
}
