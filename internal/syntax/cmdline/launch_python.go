package cmdline

import (
	"cmp"
	"slices"
	"strings"
)

var uvGrammar = grammar{ordered: true,
	values: "--from -w --with --with-editable --with-requirements -c --constraints --constraint -b --build-constraints " +
		"--overrides --override --env-file --python-platform --torch-backend --index --default-index -i --index-url " +
		"--extra-index-url -f --find-links " +
		"--index-strategy --keyring-provider -P --upgrade-package --upgrade-group --resolution --prerelease --prerelease-package " +
		"--fork-strategy " +
		"--exclude-newer --exclude-newer-package --no-sources-package --reinstall-package --link-mode -C --config-setting " +
		"--config-settings " +
		"--config-settings-package --no-build-isolation-package --no-build-package --no-binary-package --cache-dir " +
		"--refresh-package -p --python " +
		"--python-preference --color --allow-insecure-host --trusted-host --directory --project --config-file --extra --no-extra " +
		"--group --no-group " +
		"--only-group --no-editable-package --package"}

func (l *Launch) uv(r reader, args []string) {
	// Options may stand before, between and after the words of the sub-command.
	var options, verbs []string
	rest := args
	for len(verbs) == 0 || len(verbs) == 1 && verbs[0] == "tool" {
		a := uvGrammar.parse(rest)
		options = append(options, rest[:len(rest)-len(a.operands)]...)
		verbs, rest = append(verbs, at(a.operands, 0)), from(a.operands, 1)
	}
	switch a := uvGrammar.parse(append(options, rest...)); strings.Join(verbs, " ") {
	case "tool run", "tool uvx":
		l.Launcher = "uvx"
		l.Args = from(a.operands, 1)
		l.uvTool(r, a)
	case "run":
		l.Args = from(a.operands, 1)
		l.uvOptions(a)
		l.uvRun(r, a)
	default:
		l.Args = args
		l.opaque("uv %s starts no known server", verbs[0])
	}
}

func (l *Launch) uvx(r reader, args []string) {
	a := uvGrammar.parse(args)
	l.Args = from(a.operands, 1)
	l.uvTool(r, a)
}

func (l *Launch) uvTool(r reader, a arguments) {
	if older := r.env["UV_INDEX_URL"]; older != "" { // a later one takes its place
		l.Resolver = append(l.Resolver, "UV_DEFAULT_INDEX="+older)
	}
	for _, setting := range [][2]string{
		{"UV_DEFAULT_INDEX", "--default-index -i --index-url"}, {"UV_INDEX", "--index"}, {"PIP_INDEX_URL", ""},
		{"UV_INDEX_STRATEGY", "--index-strategy"}, {"UV_PRERELEASE", "--prerelease"}, {"UV_RESOLUTION", "--resolution"},
		{"UV_EXCLUDE_NEWER", "--exclude-newer"},
	} {
		if value := cmp.Or(a.value(setting[1]), r.env[setting[0]]); value != "" {
			l.Resolver = append(l.Resolver, setting[0]+"="+value)
		}
	}
	l.pythonTool(a.value("--from"), a.operands)
	l.uvOptions(a)
}

// pythonTool is the part that uvx and pipx share.
func (l *Launch) pythonTool(spec string, operands []string) {
	if len(operands) == 0 {
		l.opaque("%s is given nothing to run", l.Launcher)
		return
	}
	p := pythonPackage(cmp.Or(spec, operands[0]))
	l.Packages, l.Bin = []Package{p}, operands[0]
	if spec == "" {
		l.Bin = base(p.Name)
	}
	l.runs = append([]string{l.Bin}, l.Args...)
	if spec == "" && p.FromAddress() { // only the source knows the package's name
		l.Bin = ""
	}
}

func (l *Launch) uvOptions(a arguments) {
	l.Dir = under(l.Dir, a.value("--directory"))
	l.Python = a.value("-p --python")
	l.Registry = cmp.Or(a.value("--default-index -i --index-url"), a.value("--index"))
	if name, url, ok := strings.Cut(l.Registry, "="); ok && !strings.Contains(name, ":") {
		l.Registry = url
	}
	for _, list := range a.all("-w --with --with-editable") {
		for _, spec := range requirements(list) {
			l.Packages = append(l.Packages, pythonPackage(spec))
		}
	}
	if len(a.all("--default-index -i --index-url --index")) > 1 {
		l.opaque("it uses several indexes")
	}
	for _, o := range a.options {
		if among("--with-requirements -c --constraints --constraint --overrides --override --extra-index-url -f --find-links "+
			"--config-file --env-file", o.name) {
			l.opaque("its option %s changes what uv installs or runs", o.name)
		}
	}
}

// requirements splits at the commas that begin a name, and so not in "a[x,y]" or "a>1,<2".
func requirements(list string) (specs []string) {
	start, brackets := 0, 0
	for i, c := range list {
		switch {
		case c == '[':
			brackets++
		case c == ']':
			brackets--
		case c == ',' && brackets == 0 && !hasPrefix(strings.TrimLeft(list[i+1:], " "), "< > = ! ~"):
			specs, start = append(specs, strings.TrimSpace(list[start:i])), i+1
		}
	}
	return append(specs, strings.TrimSpace(list[start:]))
}

func (l *Launch) uvRun(r reader, a arguments) {
	l.opaque("uv run installs the dependencies of a project or script when it starts")
	switch name := at(a.operands, 0); {
	case a.has("-m --module") || strings.Contains(name, "://"):
	case a.has("-s --script --gui-script") || isScript(name):
		l.Script = under(l.Dir, name)
	case among("mcp fastmcp", name) && at(a.operands, 1) == "run":
		if i := slices.IndexFunc(a.operands, func(w string) bool { return strings.Contains(w, ".py") }); i > 0 {
			l.Script = under(l.Dir, a.operands[i][:strings.LastIndex(a.operands[i], ".py")+3])
		}
	default:
		r.dir, l.Bin, l.runs = l.Dir, name, a.operands
		l.Script = r.launch(a.operands).Script
	}
}

func (l *Launch) pipx(_ reader, args []string) {
	g := grammar{values: "--spec --with -i --index-url --pip-args --python-args --python --backend", ordered: true}
	a := g.parse(args)
	if at(a.operands, 0) != "run" {
		l.Args = args
		l.opaque("pipx %s starts no known server", at(a.operands, 0))
		return
	}
	a = g.parse(a.operands[1:])
	l.Args = from(a.operands, 1)
	l.Python, l.Registry = a.value("--python"), a.value("-i --index-url")
	if name := at(a.operands, 0); a.has("--path") || strings.HasSuffix(name, ".py") && !a.has("--spec") {
		if !strings.Contains(name, "://") {
			l.Script = under(l.Dir, name)
		}
		l.opaque("pipx installs the dependencies of %s when it starts", name)
		return
	}
	l.pythonTool(a.value("--spec"), a.operands)
	for _, spec := range a.all("--with") {
		l.Packages = append(l.Packages, pythonPackage(spec))
	}
	if a.has("--pip-args --python-args --system-site-packages") {
		l.opaque("its options change what pipx installs or runs")
	}
}

func (l *Launch) python(r reader, args []string) {
	// -m and -c end the options.
	g := grammar{values: "-W -X -m -c --check-hash-based-pycs", ordered: true}
	for i := 0; i < len(args) && isOption(args[i]); {
		var a arguments
		rest := g.option(&a, args[i], args[i+1:])
		i = len(args) - len(rest)
		switch module := a.value("-m"); {
		case among("pipx uv", module):
			l.Launcher = module
			launcher(module)(l, r, rest)
			return
		case a.has("-m -c"):
			l.Args, l.Bin = from(rest, 0), module
			if module == "" {
				l.opaque("it runs code from its command line")
			}
			l.opaque("it runs the installed Python module %s", module)
			return
		}
	}
	l.interpret(args, g.parse(args), "")
}
