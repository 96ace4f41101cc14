package cmdline

import (
	"cmp"
	"maps"
	"slices"
)

// Unwrap returns what is inside "extlock run --id KEY -- CMD...". It accepts no other flag or spelling.
func Unwrap(argv []string) (inner []string, id string, ok bool) {
	if len(argv) < 6 || !isExtlock(argv[0]) || argv[1] != "run" || argv[2] != "--id" || argv[3] == "" || argv[4] != "--" {
		return nil, "", false
	}
	return argv[5:], argv[3], true
}

// isExtlock refuses a relative path, which any repository could supply.
func isExtlock(word string) bool {
	return (word == base(word) || isAbs(word)) && among("extlock extlock.exe", base(word))
}

// extlockGrammar lists the flags of extlock that take a value.
var extlockGrammar = grammar{values: "-C --directory --home --format --id --host --name --skill --kind --env --since --deadline " +
	"--bundle --certificate-identity --certificate-oidc-issuer --key --root --signer --to --trusted-root --waive " +
	"--in --note --by --digest --if-older --machine --mutable --read --write --writable --net --listen"}

// pinnedCommand is [Unwrap] for any spelling and flags. It returns nil for another command.
func pinnedCommand(argv []string) []string {
	end := slices.Index(argv, "--")
	if end < 0 || !isExtlock(argv[0]) {
		return nil
	}
	if a := extlockGrammar.parse(argv[1:end]); a.value("--id") == "" || !slices.Equal(a.operands, []string{"run"}) {
		return nil
	}
	return from(argv, end+1)
}

func isExtlockCommand(word string) bool {
	return among("audit scan check add remove lock install verify update accept diff pin run hook guard demo trust policy sign "+
		"catalog mirror list sandbox protect undo prune quarantine explain version completion", word)
}

// extlock records a call, and returns the command that run or guard would start.
func (t *tracer) extlock(args []string, env map[string]string) []string {
	a := extlockGrammar.parse(args)
	own := a.operands
	var inner []string
	if among("run guard", at(own, 0)) && a.dashes > 0 {
		own, inner = own[:a.dashes], own[a.dashes:]
	}
	// What stands before the command is the value of a flag that the grammar lacks.
	if i := slices.IndexFunc(own, isExtlockCommand); i > 0 && own[0] != "help" {
		own = own[i:]
	}
	if len(own) == 0 || own[0] == "help" || slices.ContainsFunc(a.options, func(o option) bool {
		return among("-h --help", o.name) && o.value == ""
	}) {
		return nil
	}
	call := &Call{Command: plain(own[0]), Args: plainAll(from(own, 1)), Flags: map[string]string{}, Env: plainMap(maps.Clone(env))}
	if among("hook quarantine policy cache catalog mirror", call.Command) && len(call.Args) > 0 {
		call.Command, call.Args = call.Command+" "+call.Args[0], from(call.Args, 1)
	}
	call.Settings = plainAll(a.all("--env"))
	for _, o := range a.options {
		call.Flags[plain(o.name)] = cmp.Or(plain(o.value), "true")
	}
	t.effects = append(t.effects, Effect{Extlock: call})
	return inner
}
