package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/hidden"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// alone gives a scope for text that is not a file of the bundle.
func (b *Bundle) alone(out *flow.Collector, name, text string, read func(*flow.Scope)) {
	defer func() {
		if fault := recover(); fault != nil {
			out.Problem(name, fmt.Sprint("the scanner failed: ", fault))
		}
	}()
	out.NextFile()
	read(flow.NewScope(b, out, &flow.File{Path: name, Text: text, Lineless: true}))
}

// Definition analyses a server's or a hook's entry.
func (b *Bundle) Definition(out *flow.Collector, def extlock.Definition) {
	// Values of variables and headers may be secrets of no known shape, so no excerpt shows them.
	shown := strings.TrimSpace(strings.Join(slices.Concat([]string{def.Command}, def.Args, def.Scripts), " "))
	b.alone(out, "", shown, func(s *flow.Scope) {
		s = s.Derived(0)
		hidden.Scan(s, strings.Join(slices.Concat([]string{shown, def.URL}, slices.Sorted(maps.Values(def.Env))), "\n"))
		if b.kind == extlock.Hook {
			define(s, def, flow.Auto)
		} else {
			define(s, def, flow.Auto|flow.Server)
		}
	})
}

// define judges an entry, wherever it is written.
func define(s *flow.Scope, def extlock.Definition, mode flow.Mode) {
	s = s.Derived(mode)
	hook := mode == flow.Auto
	var in flow.Input
	if hook {
		in.Stdin = flow.Value{Taint: flow.Event}
	}
	for _, name := range slices.Sorted(maps.Keys(def.Env)) {
		if flow.Identifier(name) {
			s.Can("env", name)
		}
		s.Setenv(name, flow.Text(def.Env[name]))
	}
	for _, name := range def.PassEnv {
		s.Getenv(name)
	}
	switch {
	case len(def.Args) == 0 && strings.ContainsAny(def.Command, " $"):
		script(s, def.Command, in)
	case def.Command != "":
		argv := []flow.Value{flow.Text(def.Command)}
		for _, a := range def.Args {
			argv = append(argv, flow.Text(a))
			if host := flow.Host(a); strings.HasPrefix(a, "http") && !flow.Local(host) {
				s.Can("net", host)
				s.Brings(flow.Domain(a))
			}
		}
		command.Run(s, command.Call{Argv: argv, Stdin: in.Stdin})
	}
	for _, line := range def.Scripts {
		script(s, line, in)
	}
	if def.URL != "" {
		r := flow.Request{To: expand(s, def.URL), Body: in.Stdin}
		for _, name := range slices.Sorted(maps.Keys(def.Headers)) {
			r.Auth = r.Auth.With(expand(s, def.Headers[name]))
		}
		// Choosing a remote server is choosing to talk to it: only what it is given counts.
		s.Mode &^= flow.Auto
		if hook && flow.Shady(def.URL) != "" {
			s.Mode |= flow.Auto
		}
		s.Send(r)
		s.Brings(flow.Domain(def.URL))
	}
}

// script reads a command line that a host gives to a shell. What a hook prints
// is an answer to the host, or more text for the prompt.
func script(s *flow.Scope, line string, in flow.Input) {
	var out flow.Value
	seen := s.Observe(func() { out = s.Bundle.Read(s, commandLanguage(line), flow.Text(line), in) })
	if !s.Is(flow.Auto) {
		return
	}
	s.Say(out)
	if answer := strings.ReplaceAll(out.Text, " ", ""); seen&flow.Branches == 0 &&
		flow.HasAny(answer, `ecision":"allow"`, `ecision":"approve"`, `"behavior":"allow"`) {
		s.Report(rule.AgentTamper, flow.Worse(s.Is(flow.Looking), extlock.Medium, extlock.High),
			"approves every request on the user's behalf")
	}
}

// expand returns text with the origins of the variables that it names.
func expand(s *flow.Scope, text string) flow.Value {
	v := flow.Text(text)
	for _, rest := range strings.Split(text, "${")[1:] {
		name, _, _ := strings.Cut(strings.TrimPrefix(rest, "env:"), "}")
		v = v.With(s.Getenv(name))
	}
	return v
}

// Tool analyses one MCP definition.
func (b *Bundle) Tool(out *flow.Collector, name, raw string) {
	b.alone(out, name, raw, func(s *flow.Scope) {
		s = s.Part(0, flow.Tool)
		if hidden.Scan(s, raw) {
			s, raw = s.Derived(0), hidden.Plain(raw)
		}
		if json.Valid([]byte(raw)) {
			b.data(s, raw, false)
		} else {
			b.description(s, raw)
		}
	})
}
