package cmdline

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Relay is a program that does work of its own, such as fetching secrets, and
// then starts a command. Unlike a wrapper, it cannot be left out.
type Relay struct {
	// Before and After are its arguments around the command.
	Before, After []string
	Command       []string
	EnvFiles      []string
	asLine        bool // it takes the command as one string, for a shell
}

// relays gives the sub-commands with which each starts a command, and its options that take a value.
var relays = map[string]struct {
	verbs, values string
	operands      int
}{
	"op":               {verbs: "run", values: "--env-file --account --environment"},
	"doppler":          {verbs: "run", values: "-p --project -c --config -t --token"},
	"infisical":        {verbs: "run", values: "-e --env --path --projectId --token"},
	"mise":             {verbs: "x exec"},
	"fnm":              {verbs: "exec", values: "--using"},
	"volta":            {verbs: "run", values: "--node --npm"},
	"asdf":             {verbs: "exec"},
	"aws-vault":        {verbs: "exec", operands: 1},
	"dotenv":           {values: "-e -f --file -v -c"},
	"dotenv-cli":       {values: "-e -v -c"},
	"dotenvx":          {verbs: "run", values: "-f --env-file -e --env"},
	"@dotenvx/dotenvx": {verbs: "run", values: "-f --env-file -e --env"},
	"envmcp":           {values: "-e --env-file"},
}

// RelayedBy returns the command among the arguments of a program or package, if that is a relay.
func RelayedBy(name string, args []string) (Relay, bool) {
	option := map[string]string{"supergateway": "--stdio", "doppler": "--command", "infisical": "--command"}[name]
	if i := slices.Index(args, option); option != "" && i >= 0 && i+1 < len(args) {
		command, simple := OneCommand(args[i+1], nil)
		if !simple {
			command = []string{"sh", "-c", args[i+1]}
		}
		return Relay{Before: args[:i+1], After: args[i+2:], Command: command, asLine: true}, true
	}
	rules, ok := relays[name]
	if !ok {
		return Relay{}, false
	}
	g := grammar{values: rules.values, ordered: true}
	rest := g.parse(args).operands
	if among(rules.verbs, at(rest, 0)) || name == "dotenv" && at(rest, 0) == "run" {
		rest = g.parse(rest[1:]).operands
	} else if rules.verbs != "" {
		return Relay{}, false
	}
	// What stands before "--" is the relay's own, unless the command has begun.
	if i := slices.Index(rest, "--"); i >= 0 && (name == "mise" || rules.operands > 0) && at(args, len(args)-len(rest)-1) != "--" {
		rest = rest[i+1:]
	} else {
		rest = from(rest, rules.operands)
	}
	r := Relay{Before: args[:len(args)-len(rest)], Command: rest}
	own := grammar{values: rules.values}.parse(r.Before)
	r.EnvFiles = own.all("--env-file -f --file")
	if among("dotenv dotenv-cli envmcp", name) {
		r.EnvFiles = append(r.EnvFiles, own.all("-e")...)
	}
	switch {
	case r.EnvFiles != nil:
	case name == "envmcp":
		r.EnvFiles = []string{".env.mcp"}
	case strings.Contains(name, "dotenv"):
		r.EnvFiles = []string{".env"}
	}
	return r, len(rest) > 0
}

// Around returns the relay's arguments with another command in place of its own.
func (r Relay) Around(command []string) ([]string, error) {
	if !r.asLine {
		return slices.Concat(r.Before, command, r.After), nil
	}
	quoted := make([]string, len(command))
	for i, word := range command {
		var err error
		if quoted[i], err = syntax.Quote(word, syntax.LangPOSIX); err != nil {
			return nil, err
		}
	}
	return slices.Concat(r.Before, []string{strings.Join(quoted, " ")}, r.After), nil
}

// Relayed returns the relay that a launch starts, if it starts one.
func (l Launch) Relayed() (Relay, bool) {
	if len(l.Packages) == 1 {
		return RelayedBy(l.Packages[0].Name, l.Args)
	}
	return RelayedBy(l.Launcher, l.Args)
}

// OneCommand returns the words of a script that does nothing but start one
// command, with fixed words and its own arguments.
func OneCommand(script string, args []string) (words []string, ok bool) {
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(script)}, "")
	if err != nil {
		return nil, false
	}
	w := newWalker(nil)
	w.args, w.text = append([]string{"sh"}, args...), script
	for _, stmt := range file.Stmts {
		call, isCall := stmt.Cmd.(*syntax.CallExpr)
		if words != nil || !isCall || len(stmt.Redirs) > 0 || stmt.Background || stmt.Negated || len(call.Args) == 0 {
			return nil, false
		}
		substitutes := false
		syntax.Walk(call, func(n syntax.Node) bool {
			_, isStatement := n.(*syntax.Stmt)
			substitutes = substitutes || isStatement
			return !substitutes
		})
		if substitutes {
			return nil, false
		}
		if call.Args[0].Lit() == "set" && len(call.Args) > 1 && isOption(call.Args[1].Lit()) && call.Args[1].Lit() != "--" {
			continue
		}
		words = w.words(call.Args)
		if at(words, 0) == "exec" {
			words = words[1:]
		}
		for _, a := range call.Assigns {
			words = slices.Insert(words, 0, "env", a.Name.Value+"="+w.word(a.Value))
		}
	}
	needsShell := func(word string) bool { return strings.ContainsAny(word, unknown+"*") || strings.HasPrefix(word, "~") }
	return words, len(words) > 0 && w.err == nil && !slices.ContainsFunc(words, needsShell)
}

// IsRelay reports whether a program, named as [ProgramName] does, can be a [Relay].
func IsRelay(name string) bool {
	_, ok := relays[name]
	return ok || name == "supergateway"
}
