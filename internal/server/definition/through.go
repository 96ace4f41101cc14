package definition

import (
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/script"
)

// A Passage is the way from an entry's command to a launcher that stands
// behind relays such as op run, or in a script that does nothing else.
type Passage struct {
	Hops []Hop
	// Inner is the launch at the end, and Words its command.
	Inner cmdline.Launch
	Words []string
}

// A Hop is one relay on the way.
type Hop struct {
	cmdline.Relay
	Program string
	Launch  cmdline.Launch // it has a package if a launcher fetches the relay too
}

// maxHops bounds relays and scripts inside one another.
const maxHops = 6

// runScript starts a script as "python SCRIPT" does, which an isolated interpreter would not let import its neighbours.
const runScript = `import os, runpy, sys; del sys.argv[0]; sys.path.insert(0, os.path.dirname(os.path.realpath(sys.argv[0]))); ` +
	`runpy.run_path(sys.argv[0], run_name="__main__")`

// Through finds the passage of a command, if it has one whose packages fit in one tree. Read returns the text of a script.
func Through(def extlock.Definition, read func(script string) string) (*Passage, bool) {
	p := &Passage{Words: Argv(def), Inner: cmdline.Parse(def)}
	steps := 0
	for ; steps < maxHops && len(p.Words) > 0; steps++ {
		l := p.Inner
		if cmdline.ProgramName(p.Words[0]) != l.Launcher || l.Dir != "" {
			break // a wrapper or an option does more than could be kept
		}
		next, ok := scriptCommand(l, read)
		if relay, relayed := l.Relayed(); relayed {
			p.Hops = append(p.Hops, Hop{Relay: relay, Program: p.Words[0], Launch: l})
			next, ok = relay.Command, true
		}
		if !ok {
			break
		}
		inner := Launch(next...)
		inner.Env = def.Env
		p.Words, p.Inner = next, cmdline.Parse(inner)
	}
	if inline, ok := inlineLaunch(p.Words, p.Inner, read); ok {
		p.Inner, steps = inline, steps+1
	}
	_, fetches := Facts{Launches: []cmdline.Launch{p.Launch()}}.Fetches()
	return p, steps > 0 && fetches && len(p.Inner.Packages) > 0
}

// scriptCommand returns the command of a shell script that only starts one.
func scriptCommand(l cmdline.Launch, read func(string) string) ([]string, bool) {
	shells := []string{"sh", "bash", "dash", "zsh"}
	if l.Script == "" || l.Opaque != "" || len(l.Preload)+len(l.Packages) > 0 {
		return nil, false
	}
	byShell, byItself := slices.Contains(shells, l.Launcher), cmdline.ProgramName(l.Script) == l.Launcher
	if !byShell && !byItself {
		return nil, false
	}
	text := read(l.Script)
	first, _, _ := strings.Cut(text, "\n")
	namesShell := func(word string) bool { return slices.Contains(shells, path.Base(word)) }
	if !byShell && (!strings.HasPrefix(first, "#!") || !slices.ContainsFunc(strings.Fields(first), namesShell)) {
		return nil, false
	}
	return cmdline.OneCommand(text, l.Args)
}

// inlineLaunch reads "uv run" of a script that lists its own dependencies as a launch of those.
func inlineLaunch(words []string, l cmdline.Launch, read func(string) string) (cmdline.Launch, bool) {
	if l.Launcher != "uv" || l.Script == "" || l.Dir != "" {
		return l, false
	}
	start, _ := cmdline.ReadStart(words)
	requirements, inline := script.InlineDependencies(read(l.Script))
	if !inline || start.File != l.Script || start.Other != "" || len(start.EnvFiles) > 0 {
		return l, false
	}
	l.Opaque, l.Bin, l.Args = "", "python", slices.Concat([]string{"-c", runScript, l.Script}, l.Args)
	for _, requirement := range requirements {
		p := cmdline.PythonPackage(requirement)
		if p.Type != extlock.SourcePyPI || strings.Contains(requirement, ";") {
			return l, false
		}
		l.Packages = append(l.Packages, p)
	}
	return l, true
}

// Launch returns the inner launch with the packages of the relays too.
func (p *Passage) Launch() cmdline.Launch {
	l := p.Inner
	for _, hop := range p.Hops {
		l.Packages = slices.Concat(l.Packages, hop.Launch.Packages)
	}
	return l
}

// AddFetched adds a package that is fetched somewhere behind the definition's own commands.
func (f *Facts) AddFetched(p cmdline.Package) {
	if slices.Contains(f.References, p.Reference()) {
		return
	}
	hold := f.hold
	if l, ok := f.Fetches(); !ok || !slices.Contains(l.Packages, p) {
		f.hold = Loose
	}
	f.pkg(p)
	f.hold = hold
}
