package reach

import (
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock/scanner/internal/data"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// A pack is the manifest of an npm or a Python package. Being named in it does
// not reach a file: something has to ask for that script, program or module.
type pack struct {
	*Graph
	file     string
	name     string
	scripts  map[string]string
	programs []entry  // "bin", or console scripts
	modules  []string // what importing the package loads
	hosted   []string // what OpenClaw and its like load as an extension
}

type entry struct{ name, target string }

func (g *Graph) pack(file string) *pack {
	if p, ok := g.packs[file]; ok {
		return p
	}
	p := &pack{Graph: g, file: file, scripts: map[string]string{}}
	g.packs[file] = p
	if e, ok := g.Tree.Lookup(file); ok {
		g.Texts(e, func(f flow.File) {
			if text := strings.Clone(f.Text); path.Base(file) == "entry_points.txt" {
				p.readEntryPoints(text)
			} else {
				data.Walk(text, p.visit)
			}
		})
	}
	return p
}

func (p *pack) visit(keys []string, _ int, value string) {
	if len(keys) == 0 {
		return
	}
	switch top, last := keys[0], keys[len(keys)-1]; {
	case top == "name" && len(keys) == 1:
		p.name = value
	case top == "scripts" && len(keys) == 2:
		p.scripts[last] = value
	case top == "bin", top == "server" && last == "entry_point":
		p.programs = append(p.programs, entry{last, value})
	case top == "main" || top == "module" || top == "exports" || top == "imports":
		p.modules = append(p.modules, value)
	case slices.Contains(keys, "extensions") || top == "openclaw":
		p.hosted = append(p.hosted, value)
	case len(keys) > 1 && strings.HasSuffix(keys[len(keys)-2], "scripts"): // pyproject.toml
		p.programs = append(p.programs, entry{last, value})
	}
}

func (p *pack) readEntryPoints(text string) {
	for line := range strings.Lines(text) {
		if name, target, ok := strings.Cut(line, "="); ok {
			p.programs = append(p.programs, entry{strings.TrimSpace(name), strings.TrimSpace(target)})
		}
	}
}

// resolve returns the files that one of the manifest's values names.
func (p *pack) resolve(target string) (found []mention) {
	var files []string
	file := path.Join(path.Dir(p.file), target)
	dir, _, wildcard := strings.Cut(file, "*")
	module, _, _ := strings.Cut(target, ":")
	switch {
	case p.index.has(file):
		files = []string{file}
	case wildcard:
		files = p.index.below(path.Dir(dir + "x"))
	case path.Ext(p.file) == ".json":
		files = p.index.module(p.file, "./"+target)
	default:
		files = p.index.python(p.file, module)
	}
	for _, file := range files {
		found = append(found, mention{file: file, through: p.file})
	}
	return found
}

// imported returns what importing the package loads.
func (p *pack) imported() (found []mention) {
	for _, target := range p.modules {
		found = append(found, p.resolve(target)...)
	}
	if len(p.modules) == 0 && path.Base(p.file) == "package.json" {
		found = p.resolve("index.js")
	}
	return found
}

// started returns the program of that name, or with no name every program.
func (p *pack) started(name string) (found []mention) {
	for _, e := range p.programs {
		// A "bin" that is a plain string is named after its package.
		if name == "" || e.name == name || e.name == "bin" && path.Base(p.name) == name {
			found = append(found, p.resolve(e.target)...)
		}
	}
	return found
}

// installed returns what the package manager runs when it installs the package.
func (p *pack) installed() (found []mention) {
	for _, script := range [...]string{"preinstall", "install", "postinstall"} {
		found = append(found, p.run(script)...)
	}
	for i := range found {
		found[i].through = ""
	}
	return found
}

// run returns the files that a script names, with those of the scripts that run before and after it.
func (p *pack) run(script string) (found []mention) {
	if _, ok := p.scripts[script]; !ok {
		return nil
	}
	key := p.file + "\x00" + script
	if found, ok := p.ran[key]; ok {
		return slices.Clone(found)
	}
	p.ran[key] = nil // scripts may run one another
	r := p.newReader(p.file, new(outline))
	r.lang, r.declares = flow.Sh, false
	r.text(p.scripts["pre"+script] + "\n" + p.scripts[script] + "\n" + p.scripts["post"+script])
	for _, m := range r.mentions {
		found = append(found, mention{file: m.file, through: p.file})
	}
	p.ran[key] = found
	return slices.Clone(found)
}

// manifestsIn returns the manifests of the package whose top is dir.
func (g *Graph) manifestsIn(dir string) (packs []*pack) {
	for _, name := range [...]string{"package.json", "pyproject.toml", "manifest.json"} {
		if file := path.Join(dir, name); g.index.has(file) {
			packs = append(packs, g.pack(file))
		}
	}
	for _, file := range g.index.namesakes("entry_points.txt") {
		if path.Dir(path.Dir(file)) == dir {
			packs = append(packs, g.pack(file))
		}
	}
	return packs
}

// programs returns the files that a server or a hook is started by. It returns
// none unless each program that could be meant is in the bundle.
func (g *Graph) programs(launch Launch) (found []mention) {
	for _, file := range launch.Files {
		file = path.Clean(file)
		files := append(g.index.below(file), file)
		if !g.index.has(file) && !g.index.folders[file] {
			return nil
		}
		for _, file := range files {
			found = append(found, mention{file: file})
		}
	}
	if len(launch.Files) > 0 && launch.Program == "" {
		return found
	}
	packs := g.manifestsIn(".")
	for _, p := range packs {
		found = append(found, p.started(launch.Program)...)
	}
	if len(found) == 0 {
		return nil
	}
	if g.Launch == nil { // it may also be imported, or run with "python -m"
		for _, p := range packs {
			found = append(found, p.imported()...)
		}
		for _, file := range g.index.namesakes("__main__.py") {
			found = append(found, mention{file: file})
		}
	}
	return found
}

// pluginModules returns the code that a host imports from a plugin's package.
func (g *Graph) pluginModules() (found []mention) {
	if !g.index.has("package.json") {
		return nil
	}
	p := g.pack("package.json")
	for _, target := range p.hosted {
		found = append(found, p.resolve(target)...)
	}
	if g.index.has("openclaw.plugin.json") {
		found = append(found, p.imported()...)
	}
	return found
}

// dependency adds a package that lies in the bundle, as a copy or in a workspace.
func (r *reader) dependency(spec string) {
	parts := strings.SplitN(spec, "/", 3)
	name := parts[0]
	if strings.HasPrefix(name, "@") && len(parts) > 1 {
		name += "/" + parts[1]
	}
	if dir, ok := r.index.folder(r.file, ".", "node_modules/"+name); ok {
		r.addFolder(dir)
		return
	}
	if r.workspaces == nil {
		r.workspaces = map[string]*pack{}
		for _, file := range r.index.namesakes("package.json") {
			r.workspaces[r.pack(file).name] = r.pack(file)
		}
	}
	if p := r.workspaces[name]; p != nil && name != "" {
		found := p.imported()
		if len(found) == 0 {
			r.addFolder(path.Dir(p.file))
		}
		r.noteAll(found)
	}
}

func (r *reader) noteAll(found []mention) {
	for _, m := range found {
		r.note(m)
	}
}

// asked returns what a package runs for one word of a command line.
func (p *pack) asked(word string) []mention {
	found := p.run(word)
	if word != "" {
		found = append(found, p.started(word)...)
	}
	if word == "." {
		found = slices.Concat(found, p.started(""), p.imported())
	}
	return found
}
