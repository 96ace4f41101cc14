// Package cmdline says what a command line means: which code a server's or
// hook's command would run, and what a shell call would install or write.
// Nothing is executed.
package cmdline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// A Launch is a command as its launcher would read it. Variables stay as
// written. Of "extlock run", it describes the command inside.
type Launch struct {
	// Launcher is the program behind any wrappers, in lower case and without
	// folder or suffix: "npx", "uvx", "docker", "node". "uv tool run" is "uvx".
	Launcher string
	// Packages are what the launcher fetches, the one that it runs first.
	Packages []Package
	// Bin is the command to run from Packages. It is empty where an npm package's manifest decides.
	Bin  string
	Args []string          // the server's own
	Env  map[string]string // set by wrappers such as env
	Dir  string            // where a wrapper or option moves to first
	// Script is the local script or program that runs, with Dir before it if it is relative.
	Script string
	// Preload are further local files that run, in the same form: those of node -r, or that a shell reads first.
	Preload  []string
	Remote   string // the server's URL, also behind a bridge such as mcp-remote
	Registry string // the registry or index that the entry chooses
	// Resolver is what the entry tells uv about indexes and versions, as uv's variables in the form NAME=VALUE.
	Resolver []string
	Python   string // the interpreter that it asks uv or pipx for
	// Opaque says why the code that runs cannot be pinned. The other fields
	// still hold what is known, but do not suffice to start the command.
	Opaque string

	runs []string // a command that the launcher passes on to
}

// Ecosystem returns the kind of all that the launcher fetches: npm, pypi or oci.
// It is empty if that is nothing, or is of several kinds.
func (l Launch) Ecosystem() (kind extlock.SourceType) {
	for i, p := range l.Packages {
		own := p.Type
		switch {
		case !p.FromAddress():
		case among("uv uvx pipx", l.Launcher):
			own = extlock.SourcePyPI
		default:
			own = extlock.SourceNPM
		}
		if own == extlock.SourceLocal || i > 0 && own != kind {
			return ""
		}
		kind = own
	}
	return kind
}

// FromAddress reports whether any of its packages is a repository or an archive.
func (l Launch) FromAddress() bool { return slices.ContainsFunc(l.Packages, Package.FromAddress) }

// maxNesting bounds wrappers, shells and functions inside one another.
const maxNesting = 32

// Parse reads a server's definition. For a hook's Scripts, use [ParseScript].
func Parse(def extlock.Definition) Launch {
	command := strings.TrimSpace(def.Command)
	if command == "" || def.URL != "" && def.Transport != "" && def.Transport != extlock.Stdio {
		switch {
		case def.URL != "":
			return Launch{Remote: def.URL, Opaque: "it runs on a remote server"}
		case len(def.Scripts) > 0:
			return reader{env: def.Env}.script(def.Scripts[0], nil)
		}
		return Launch{Opaque: "it has neither a command nor a URL"}
	}
	r := reader{env: def.Env}
	switch {
	case !isLine(command):
		return r.launch(append([]string{command}, def.Args...))
	case len(def.Args) == 0 && (strings.ContainsAny(command, "|&;`\n") || strings.Contains(command, "$(")):
		return r.script(command, nil)
	}
	words := fields(command)
	if _, ok := assignment(at(words, 0)); ok {
		words = slices.Insert(words, 0, "env")
	}
	return r.launch(append(words, def.Args...))
}

// isLine tells a command with its arguments from a path with spaces.
func isLine(command string) bool {
	words := strings.Fields(command)
	if strings.ContainsAny(command[:1], `"'`) {
		return true
	}
	return len(words) > 1 && (!strings.ContainsAny(words[0], `/\`) || launcher(program(words[0])) != nil || isScript(words[0]) ||
		slices.ContainsFunc(words[1:], func(w string) bool { return isOption(w) || isPath(w) || hasPrefix(w, `$ " '`) }))
}

func isScript(word string) bool {
	return hasSuffix(strings.ToLower(word),
		".js .mjs .cjs .ts .mts .cts .tsx .py .pyw .pyz .sh .bash .rb .pl .php .jar .dll .ps1 .exe .cmd .bat")
}

// ParseScript reads each command of a shell line, in order, leaving out those
// such as cd, test and echo that run no further code.
func ParseScript(script string) []Launch {
	launches, _ := reader{}.commands(script, nil)
	return launches
}

// A reader holds what wrappers have set up for the command inside them.
type reader struct {
	env   map[string]string // the entry's and the wrappers'
	set   map[string]string // the wrappers'
	dir   string
	depth int
}

func (r reader) with(vars map[string]string) reader {
	if len(vars) > 0 {
		env, set := map[string]string{}, map[string]string{}
		maps.Copy(env, r.env)
		maps.Copy(set, r.set)
		maps.Copy(env, vars)
		maps.Copy(set, vars)
		r.env, r.set = env, set
	}
	return r
}

// under returns name as seen from outside dir.
func under(dir, name string) string {
	if dir == "" || name != "" && (isAbs(name) || hasPrefix(name, "$ ~ %")) {
		return name
	}
	if name == "" {
		return dir
	}
	return strings.TrimRight(dir, `/\`) + "/" + strings.TrimPrefix(name, "./")
}

// launcher returns the function that reads a program's arguments, or nil.
func launcher(name string) func(*Launch, reader, []string) {
	switch name {
	case "npx":
		return (*Launch).npx
	case "npm":
		return (*Launch).npm
	case "pnpm", "yarn", "bun":
		return (*Launch).manager
	case "pnpx", "bunx":
		return (*Launch).dlx
	case "uv":
		return (*Launch).uv
	case "uvx":
		return (*Launch).uvx
	case "pipx":
		return (*Launch).pipx
	case "docker", "podman", "nerdctl":
		return (*Launch).container
	case "node", "nodejs", "tsx", "ts-node":
		return (*Launch).node
	case "deno":
		return (*Launch).deno
	case "ruby", "perl", "php", "java", "dotnet", "osascript":
		return (*Launch).interpreter
	case "sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "cmd", "pwsh", "powershell", "source", ".":
		return (*Launch).shell
	}
	if among("python pythonw py pypy", strings.TrimRight(name, digits+".")) {
		return (*Launch).python
	}
	return nil
}

func (r reader) launch(argv []string) Launch {
	r.depth++
	if len(argv) == 0 || r.depth > maxNesting {
		return Launch{Opaque: "its wrappers hold no command"}
	}
	if inner := pinnedCommand(argv); inner != nil {
		return r.launch(inner)
	}
	word := argv[0]
	// Whatever its name, a program that comes with the project or plugin is its own code.
	own := word != base(word) && !isAbs(word) && !hasPrefix(word, "~ % $HOME/ ${HOME} ${userHome} ${env:")
	if w, ok := WrappedBy(argv); ok && !own && !w.endsLaunch {
		r.dir = under(r.dir, w.dir)
		l := r.with(w.env).launch(w.Argv)
		if w.alters {
			l.opaque("it runs through %s", program(word))
		}
		return l
	}
	l := Launch{Launcher: program(word), Env: r.set, Dir: r.dir}
	switch read := launcher(l.Launcher); {
	case read != nil && (!own || strings.Contains(word, "venv") || strings.Contains(word, "node_modules")):
		read(&l, r, argv[1:])
	case read != nil:
		read(&l, r, argv[1:])
		l.Preload = append(l.Preload, under(r.dir, word))
		l.opaque("it is started by its own copy of %s", l.Launcher)
	case isExtlock(word) && at(argv, 1) == "hook": // an upgrade is no drift
		l.Args = from(argv, 1)
		l.opaque("extlock does not lock itself")
	case word != base(word):
		l.Script, l.Args = under(r.dir, word), from(argv, 1)
	default:
		l.Args = from(argv, 1)
		l.opaque("%s is whichever program of that name is on PATH", word)
	}
	l.settle(r)
	return l
}

func (l *Launch) opaque(format string, args ...any) {
	l.Opaque = cmp.Or(l.Opaque, fmt.Sprintf(format, args...))
}

// settle adds what follows from the packages and the environment, whatever the launcher.
func (l *Launch) settle(r reader) {
	name := cmp.Or(l.Bin, l.Launcher)
	for i, p := range l.Packages {
		switch {
		case strings.ContainsAny(p.Spec, "$`") || strings.Count(p.Spec, "%") > 1 && !strings.Contains(p.Spec, "://"):
			l.opaque("a variable chooses the package: %s", p.Spec)
		case p.Type == extlock.SourceLocal:
			l.opaque("it installs from the path %s", p.Name)
		}
		if i == 0 {
			name = cmp.Or(l.Bin, p.Name)
			l.Registry = cmp.Or(l.Registry, registryOf(p, r.env))
		}
	}
	if options := r.env["NODE_OPTIONS"]; options != "" {
		l.preload(nodeGrammar.parse(fields(options)))
	}
	if among("mcp-remote mcp-proxy supergateway", name) {
		if i := slices.IndexFunc(l.Args, func(w string) bool {
			return hasPrefix(w, "http:// https://")
		}); i >= 0 && !slices.Contains(l.Args, "--stdio") {
			l.Remote = l.Args[i]
		} else if name == "mcp-remote" {
			l.Remote = at(grammar{values: "--header --transport --host --resource"}.parse(l.Args).operands, 0)
		} else {
			l.opaque("%s starts another command", name)
		}
	}
	if name == "@smithery/cli" && slices.Contains(l.Args, "run") {
		l.opaque("%s fetches the server when it starts", name)
	}
	if launcher(name) != nil && !among("cmd source", name) && len(l.Packages) > 0 && l.Script == "" &&
		l.Packages[0].Type != extlock.SourceOCI && r.depth < maxNesting {
		r.dir = l.Dir
		inner := r.launch(append([]string{name}, l.Args...)) // npx tsx server.ts
		l.Script = inner.Script
		if inner.Opaque != "" || len(inner.Packages) > 0 {
			l.opaque("%s starts other code", name)
		}
		l.Preload = append(l.Preload, inner.Preload...)
	}
	slices.Sort(l.Preload)
	l.Preload = slices.Compact(l.Preload)
}

func registryOf(p Package, env map[string]string) string {
	switch p.Type {
	case extlock.SourcePyPI:
		return cmp.Or(env["UV_DEFAULT_INDEX"], env["UV_INDEX_URL"], env["UV_INDEX"], env["PIP_INDEX_URL"])
	case extlock.SourceNPM:
		return cmp.Or(env["npm_config_registry"], env["NPM_CONFIG_REGISTRY"])
	}
	return ""
}
