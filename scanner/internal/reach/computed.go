package reach

import (
	"path"
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// loaders are the calls that load code by a name, in any language.
var loaders = []string{
	"require(", "import(", "import_module(", "__import__(", "run_path(", "run_module(", "spec_from_file_location(", "SourceFileLoader(",
	"iter_modules(", "walk_packages(", "require_relative(", "exec(open(",
}

// computedNames yields each name by which a line loads code, if the line does not spell it out.
func computedNames(lang flow.Language, line string, yield func(name string)) {
	if lang == flow.Sh || lang == flow.PowerShell {
		runVariables(line, yield)
		return
	}
	if !flow.HasAny(line, "require", "mport", "run_", "spec_from", "Loader(", "_modules(", "_packages(", "exec(") {
		return
	}
	for _, loader := range loaders {
		for rest := line; ; {
			before, after, found := strings.Cut(rest, loader)
			if !found {
				break
			}
			rest = after
			// A bundler's own __require and a method such as db.import are no loaders.
			own := before != "" && (inPath[before[len(before)-1]] && (lang == flow.JavaScript && !strings.HasSuffix(before, "module.")))
			if !own && !spellsName(after) {
				yield(after[:min(len(after), 200)])
			}
		}
	}
}

// known reports whether a computed name is made from a variable that holds a file's name.
func (r *reader) known(name string) bool {
	name, _, _ = strings.Cut(name, ";")
	for variable := range variables(name) {
		if r.spelled[variable] {
			return !strings.Contains(name, "+") && strings.Count(name, "$") <= 1
		}
	}
	return false
}

// spellsName reports whether a call's arguments, which start the text, say which file or folder is meant.
func spellsName(arguments string) bool {
	arguments = strings.TrimLeft(arguments[:min(len(arguments), 300)], " ")
	if arguments == "" || arguments[0] == ')' {
		return true
	}
	if !isQuote(arguments[0]) {
		return false
	}
	name, after, _ := strings.Cut(arguments[1:], arguments[:1])
	return !flow.HasAny(name, "${", `\x`, `\u`) && strings.HasPrefix(strings.TrimLeft(after, " "), ")")
}

// runVariables yields each file that a line of shell sources or interprets, if its name ends in a variable.
func runVariables(line string, yield func(name string)) {
	if !strings.Contains(line, "$") {
		return
	}
	previous := ""
	for field := range strings.FieldsSeq(line[:min(len(line), 1024)]) {
		switch previous {
		case "source", ".", "sh", "bash", "zsh", "python", "python3", "node", "bun", "ruby", "perl", "&":
			if strings.Contains(flow.Base(field), "$") && !flow.HasAny(field, "$@", "$*", "$0", "$(dirname") {
				yield(field)
			}
		}
		previous = field
	}
}

// folderInCode notes a folder of the bundle that code names.
func (r *reader) folderInCode(w word, line string) {
	dir, open := folderIn(w)
	if !open {
		dir = w.text
	}
	if !w.quoted && !w.anchored || strings.Trim(dir, "./") == "" && r.lang != flow.Data || dir == "" {
		return
	}
	if !open && r.lang == flow.Python {
		dir = strings.ReplaceAll(strings.Trim(dir, "."), ".", "/")
	}
	if !r.index.folderNames[flow.Base(strings.TrimRight(dir, "/"))] {
		return
	}
	found, ok := r.index.folder(r.file, ".", dir)
	own := ok && (r.fromOwnFolder(w, line) || r.near(found+"/") || r.lang == flow.Python && strings.HasSuffix(line[:w.end], "."))
	switch {
	case !ok:
	case r.lang == flow.Data && isManifest(strings.ToLower(r.file)):
		// A manifest names the folders of its commands, subagents and skills.
		r.add(group(found, prompts))
		r.project(found)
	case r.lang == flow.Data:
		if r.declares {
			r.project(found)
		}
	case own && (open || followedByVariable(line[w.end:])):
		r.addFolder(found)
	case own && !followedByString(line[w.end:]):
		r.folders = append(r.folders, found)
	}
}

// nextPart returns the first byte of what is joined to the end of a string, or 0.
func nextPart(rest string) byte {
	if rest == "" || !isQuote(rest[0]) {
		return 0
	}
	rest = strings.TrimLeft(rest[1:min(len(rest), 16)], " ")
	if rest == "" || strings.IndexByte(",/+", rest[0]) < 0 {
		return 0
	}
	if next := strings.TrimLeft(rest[1:], " "); next != "" {
		return next[0]
	}
	return 0
}

func followedByVariable(rest string) bool {
	next := nextPart(rest)
	return next == '`' || next|0x20 >= 'a' && next|0x20 <= 'z'
}

func followedByString(rest string) bool {
	next := nextPart(rest)
	return next == '"' || next == '\''
}

// loadsAny adds what a load by a computed name may reach: the file's own folder,
// and those that it names. At the top of a repository, that folder's own files stand for it.
func (r *reader) loadsAny() {
	if dir := path.Dir(r.file); dir == "." && r.isRepository() {
		r.add(group(dir, direct))
	} else {
		r.addFolder(dir)
	}
	for _, dir := range r.folders {
		r.addFolder(dir)
	}
}

// companions adds the files that are loaded with this one, though it does not name them.
func (r *reader) companions() {
	dir, name := path.Split(r.file)
	switch ext := path.Ext(name); {
	case ext == ".py":
		for _, file := range r.index.below(dir + "__pycache__") {
			if strings.HasPrefix(path.Base(file), strings.TrimSuffix(name, "py")) {
				r.add(file)
			}
		}
		if r.index.has(dir + "__init__.py") {
			r.add(dir + "__init__.py")
		}
	case r.lang == flow.CLike:
		// These are compiled together, and their imports do not name files.
		top := path.Dir(r.file)
		for _, manifest := range [...]string{"go.mod", "Cargo.toml", "pom.xml", "Package.swift"} {
			if file, ok := r.index.exact(r.file, manifest); ok {
				top = path.Dir(file)
			}
		}
		r.add(group(top, ext))
	case name == "plugin.yaml" || name == "plugin.yml" || name == "raven-plugin.toml":
		r.addFolder(path.Dir(r.file)) // the host imports the folder as a Python package
	}
}
