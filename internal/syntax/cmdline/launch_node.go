package cmdline

import (
	"cmp"
	"slices"
	"strings"
)

// npmSwitches are npm's options that take no value. To npx any other takes the next word.
const npmSwitches = "y yes n no q quiet s silent d dd ddd verbose g global f force a all l long h help usage v version versions " +
	"ws iwr local porcelain readonly always-spawn ignore-existing shell-auto-fallback allow-same-version audit bin-links browser " +
	"bypass-2fa color commit-hooks dangerously-allow-all-scripts description dev dry-run engine-strict expect-results foreground-scripts " +
	"format-package-lock fund git-tag-version global-style if-present ignore-scripts include-staged include-workspace-root " +
	"include-attestations init-private install-links json legacy-bundling legacy-peer-deps link offline omit-lockfile-registry-resolved " +
	"optional package-lock package-lock-only parseable allow-scripts-pending allow-scripts-pin prefer-dedupe prefer-offline " +
	"prefer-online " +
	"production progress provenance read-only rebuild-bundle save save-bundle save-dev save-exact save-optional save-peer save-prod " +
	"packages-all shrinkwrap sign-git-commit sign-git-tag strict-peer-deps strict-allow-scripts strict-ssl timing unicode " +
	"update-notifier workspaces workspaces-update"

// npmArguments reads options as npx does if ordered, else as npm does. The names have no dashes.
func npmArguments(args []string, ordered bool) arguments {
	var a arguments
	for i := 0; i < len(args); i++ {
		switch word := args[i]; {
		case word == "--":
			a.operands = append(a.operands, args[i+1:]...)
			return a
		case !isOption(word) && ordered:
			a.operands = args[i:]
			return a
		case !isOption(word):
			a.operands = append(a.operands, word)
		default:
			name, value, joined := strings.Cut(strings.TrimLeft(word, "-"), "=")
			if name == "p" && !ordered {
				name = "parseable"
			}
			// npx skips the word after --no-fund, but npm, which then reads the line, takes it for the package.
			if !joined && !strings.HasPrefix(name, "no-") && !among(npmSwitches, name) && i+1 < len(args) &&
				(!isOption(args[i+1]) || among("p package c call cache userconfig shell", name)) {
				i++
				value = args[i]
			}
			a.options = append(a.options, option{name, value})
		}
	}
	return a
}

func (l *Launch) npx(r reader, args []string) {
	a := npmArguments(args, true)
	l.Args = from(a.operands, 1)
	l.npmExec(r, a)
}

func (l *Launch) npm(r reader, args []string) {
	a := npmArguments(args, false)
	if !among("exec exe x", at(a.operands, 0)) {
		l.Args = args
		l.opaque("npm %s runs whatever a package.json says", at(a.operands, 0))
		return
	}
	a.operands = a.operands[1:]
	l.Args = from(a.operands, 1)
	l.npmExec(r, a)
}

func (l *Launch) npmExec(r reader, a arguments) {
	l.Registry = a.value("registry reg")
	specs := a.all("p package")
	if len(specs) == 0 {
		specs = strings.Fields(cmp.Or(r.env["npm_config_package"], r.env["NPM_CONFIG_PACKAGE"]))
	}
	l.nodePackages(specs, a.operands, a.value("c call"))
	for _, o := range a.options {
		switch {
		case strings.HasSuffix(o.name, ":registry") && len(l.Packages) > 0 &&
			strings.HasPrefix(l.Packages[0].Name, strings.TrimSuffix(o.name, ":registry")+"/"):
			l.Registry = o.value
		case among("no n no-install no-yes", o.name) || o.name == "yes" && o.value == "false":
			l.opaque("it runs only a copy that is already installed")
		case o.name == "tag" && len(l.Packages) > 0 && l.Packages[0].Version == "":
			l.Packages[0].Version = o.value
		case among("userconfig globalconfig prefix C w workspace shell script-shell before node-options", o.name):
			l.opaque("its option --%s changes what npm runs", o.name)
		}
	}
}

// nodePackages is the part that npx and its kin share.
func (l *Launch) nodePackages(specs, operands []string, call string) {
	for _, spec := range specs {
		l.Packages = append(l.Packages, npmPackage(spec))
	}
	switch {
	case call != "":
		l.runs = []string{"sh", "-c", call}
		l.opaque("it runs a shell command")
	case len(operands) == 0:
		l.opaque("%s is given nothing to run", l.Launcher)
	case len(specs) > 0:
		l.Bin, l.runs = operands[0], operands
		l.first(func(p Package) bool { return base(p.Name) == l.Bin })
	default:
		l.Packages = []Package{npmPackage(operands[0])}
		l.runs = append([]string{l.Packages[0].Name}, l.Args...)
	}
}

// first moves the package that provides Bin to the front.
func (l *Launch) first(provides func(Package) bool) {
	if i := slices.IndexFunc(l.Packages, provides); i > 0 {
		l.Packages[0], l.Packages[i] = l.Packages[i], l.Packages[0]
	}
}

// dlx reads pnpm dlx, yarn dlx and bunx.
func (l *Launch) dlx(_ reader, args []string) {
	a := grammar{values: "-p --package --allow-build --reporter --registry --loglevel --cpu --os --libc", ordered: true}.parse(args)
	l.Args = from(a.operands, 1)
	l.Registry = a.value("--registry --config.registry")
	call := ""
	if a.has("-c --shell-mode") {
		call = strings.Join(a.operands, " ")
	}
	l.nodePackages(a.all("-p --package"), a.operands, call)
}

// manager reads pnpm, yarn and bun.
func (l *Launch) manager(r reader, args []string) {
	g := grammar{
		values: "--package --registry --reporter --loglevel -C --dir --cwd -F --filter -r --preload --require --import " +
			"--env-file --config -e --eval", ordered: true,
	}
	a := g.parse(args)
	before, verb := args[:len(args)-len(a.operands)], at(a.operands, 0)
	if verb == "dlx" || verb == "x" && l.Launcher == "bun" {
		l.dlx(r, slices.Concat(before, a.operands[1:]))
		return
	}
	if verb == "run" || verb == "exec" {
		a = g.parse(slices.Concat(before, a.operands[1:]))
	}
	l.Args = from(a.operands, 1)
	l.Dir = under(l.Dir, a.value("-C --dir --cwd"))
	l.preload(a)
	if name := at(a.operands, 0); l.Launcher == "bun" && isScript(name) {
		l.Script = under(l.Dir, name)
	} else {
		l.runs = a.operands
		l.opaque("%s runs whatever a package.json says", l.Launcher)
	}
}

var nodeGrammar = grammar{ordered: true,
	values: "-r --require --import --loader --experimental-loader -e --eval -p --print -pe -C --conditions " +
		"--env-file --env-file-if-exists --input-type --title --inspect-port --watch-path --run --disable-warning " +
		"--redirect-warnings --icu-data-dir " +
		"--openssl-config --dns-result-order --unhandled-rejections --max-http-header-size --allow-fs-read --allow-fs-write " +
		"--tsconfig -P --project"}

func (l *Launch) node(_ reader, args []string) {
	a := nodeGrammar.parse(args)
	if l.Launcher == "tsx" && at(a.operands, 0) == "watch" {
		a = nodeGrammar.parse(a.operands[1:])
	}
	l.preload(a)
	l.interpret(args, a, "-e --eval -p --print -pe --run")
}

func (l *Launch) preload(a arguments) {
	for _, name := range a.all("-r --require --import --loader --experimental-loader --preload") {
		if name = strings.TrimPrefix(name, "file://"); isPath(name) || hasPrefix(name, "$ %") {
			l.Preload = append(l.Preload, under(l.Dir, name))
		} else if !strings.HasPrefix(name, "node:") {
			l.opaque("it loads the installed module %s", name)
		}
	}
}

func (l *Launch) deno(_ reader, args []string) {
	g := grammar{values: "-c --config --import-map --cert --location --seed -L --log-level"}
	i := slices.IndexFunc(args, func(w string) bool { return among("run x serve", w) })
	g.ordered = true
	a := g.parse(args[i+1:])
	l.Args = from(a.operands, 1)
	switch name := at(a.operands, 0); {
	case strings.HasPrefix(name, "npm:") || at(args, i) == "x" && !strings.Contains(name, ":"):
		l.nodePackages(nil, a.operands, "")
	case isScript(name) && !strings.Contains(name, "://") && !strings.HasPrefix(name, "jsr:"):
		l.Script = under(l.Dir, name)
	}
	l.opaque("deno fetches what a program imports when it starts")
}
