package reach

import (
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// project adds what a launcher may start in a folder that settings point it at.
func (r *reader) project(dir string) {
	for _, p := range r.manifestsIn(dir) {
		r.noteAll(p.started(""))
		r.noteAll(p.imported())
		r.noteAll(p.run("start"))
	}
}

// tool adds what a package manager, a test runner or a build tool finds by itself.
func (r *reader) tool(w word, line string) {
	rest := line[w.end:min(len(line), w.end+160)]
	if !slices.Contains(tools, w.text) || !r.commands(w, line) {
		return
	}
	if r.lang == flow.Data && !isQuote((rest + " ")[0]) { // a line of settings may hold several commands
		before := line[:w.offset]
		rest, _, _ = strings.Cut(strings.ReplaceAll(rest, `\"`, ""), `"`)
		line = before[max(0, strings.LastIndex(before, `"command"`)):] + rest
	}
	switch w.text {
	case "node", "deno":
		if strings.HasPrefix(strings.TrimLeft(rest, `"', [`), ".") {
			r.packageCommand(rest[:min(len(rest), 8)], line)
		}
	case "npm", "pnpm", "yarn", "bun", "uv", "poetry":
		r.packageCommand(rest, line)
	case "pytest", "unittest", "jest", "vitest", "mocha", "bats", "--test":
		if r.lang == flow.Sh || r.lang == flow.Markdown && r.skillFolder(r.file) != "" {
			r.add(group(r.home, tests))
		}
	case "make", "just", "docker":
		for _, name := range [...]string{"Makefile", "justfile", "Dockerfile"} {
			if file := path.Join(r.home, name); r.index.has(file) {
				r.add(file)
			}
		}
	case "go", "cargo":
		if flow.HasPrefix(rest, " run", " build", " install", " test") && r.lang != flow.CLike {
			r.add(group(r.home, ".go"), group(r.home, ".rs"))
		}
	}
}

var tools = []string{
	"node", "deno", "npm", "pnpm", "yarn", "bun", "uv", "poetry", "pytest", "unittest", "jest", "vitest", "mocha", "bats", "--test",
	"make", "just", "docker", "go", "cargo",
}

// commands reports whether a word stands where it could be a program that is run.
func (r *reader) commands(w word, line string) bool {
	switch r.lang {
	case flow.Sh, flow.PowerShell, flow.Markdown:
		return true
	case flow.Data:
		return r.declares
	}
	return w.quoted && flow.HasAny(around(w, line), "spawn", "exec", "subprocess", "system(", "run(")
}

// packageCommand adds the scripts and programs that a package manager's arguments name.
func (r *reader) packageCommand(arguments, line string) {
	// A document's commands run in the user's project, unless they are for the skill's or the plugin's own folder. So do a hook's.
	listed := r.lang == flow.Data && isQuote((arguments + " ")[0]) // its arguments are other strings
	foreign := (r.lang == flow.Markdown || r.lang == flow.Data && !listed && r.isRepository()) && !strings.Contains(line, "PLUGIN_ROOT")
	var packs []*pack
	for dir := range ancestors(r.file) {
		if !foreign || r.lang == flow.Markdown && isBelow(dir+"/", r.home) {
			packs = append(packs, r.manifestsIn(dir)...)
		}
	}
	if r.lang == flow.Markdown && r.home != "." {
		packs = append(packs, r.manifestsIn(r.home+"/scripts")...)
	}
	if listed {
		for _, p := range packs {
			if !slices.Contains(r.pending, p) {
				r.pending = append(r.pending, p)
			}
		}
	}
	if len(packs) == 0 {
		return
	}
	// A program's commands most often run there too.
	inLanguage := r.lang != flow.Markdown && r.lang != flow.Data && r.lang != flow.Sh
	elsewhere := r.isRepository() && inLanguage && !r.holdsOwnFolder(line[:min(len(line), longLine)])
	arguments, _, _ = strings.Cut(arguments, "`")
	for w := range words(arguments) {
		for _, p := range packs {
			for _, m := range p.asked(w.text) {
				m.loose = elsewhere
				r.note(m)
			}
		}
	}
}
