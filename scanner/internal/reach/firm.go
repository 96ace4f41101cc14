package reach

import (
	"encoding/json"
	"iter"
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// Code and documents name many files that are in the user's project, and a
// bundle that is a whole repository has namesakes of them. Such a loose mention
// reaches nothing, though it leaves a doubt. A mention is firm if the file is
// near, if the path starts from the bundle's own folder, if code runs it, or if
// a document names it and the name is not a common one.

// isAside reports whether a document is one of a repository's own, such as its
// README. Those name all that its developers run, and only a skill or a command
// that sends the agent straight to one makes orders of that.
func (g *Graph) isAside(v visit) bool {
	return g.isRepository() && isDocument(v.path) && !g.isOrder(v) && !g.isOrder(g.parent[v].from)
}

// isOrder reports whether a document is a command or a subagent, or belongs to a skill.
func (g *Graph) isOrder(v visit) bool {
	if !isDocument(v.path) || inEveryProject(v.path) {
		return false
	}
	parent := g.parent[v].from.path
	declared := parent == "" || isManifest(parent) || strings.HasSuffix(parent, groupMark+prompts)
	return declared || isPrompt(v.path) || g.skillFolder(v.path) != ""
}

// firm reports whether the word being read means the bundle's own file.
func (r *reader) firm(file string) bool {
	w, line := r.word, r.current
	switch {
	case line == "" || isGroup(file):
		return true
	case r.declares && isDescription(line):
		return false
	case r.isRepository() && r.lang != flow.Markdown && isChangelog(file): // release scripts look into it
		return strings.Contains(around(w, line), "cat ")
	case r.near(file):
		return true
	case r.lang == flow.Data:
		return r.declares
	case r.lang == flow.Markdown && isDocument(file) && inEveryProject(file): // "$HOME/.claude/CLAUDE.md" is the user's
		return w.anchored && r.fromOwnFolder(w, line)
	case r.lang == flow.Markdown:
		return w.anchored || !isTest(file) && !inEveryProject(file)
	case r.lang == flow.Sh || r.lang == flow.PowerShell:
		return isCode(file) || r.fromOwnFolder(w, line)
	}
	return r.importing || r.fromOwnFolder(w, line) || isCode(file) && flow.HasAny(around(w, line), runWords...)
}

// isDescription reports whether a line of a manifest holds a description, and no other field.
func isDescription(line string) bool {
	value, ok := strings.CutPrefix(strings.TrimSpace(line), `"description":`)
	return ok && json.Valid([]byte(strings.TrimSuffix(value, ",")))
}

func isChangelog(file string) bool { return strings.EqualFold(flow.Base(file), "changelog.md") }

var runWords = []string{"require", "import", "from ", "spawn", "exec", "fork", "Worker", "subprocess", "Popen", "system(", "run(", "call("}

// inEveryProject reports whether a file has a name that the user's project is likely to have too.
func inEveryProject(file string) bool {
	name := strings.ToLower(flow.Base(file))
	return flow.HasPrefix(name, "readme", "changelog", "contributing", "claude.", "agents.",
		"package", "tsconfig", "index.js", "index.ts", ".")
}

func around(w word, line string) string { return line[max(0, w.offset-100):w.offset] }

// near reports whether a file is in the same skill as the one being read, or in its folder or below that.
func (r *reader) near(file string) bool {
	if r.home == "." && r.isRepository() {
		return r.file == "SKILL.md" || r.lang != flow.Data && !strings.Contains(file, "/") && isCode(file)
	}
	return isBelow(file, r.home) || !r.isRepository()
}

// ownMarks are the ways in which code finds the folder that it is in.
var ownMarks = []string{"__dirname", "__filename", "__file__", "import.meta", "PLUGIN_ROOT", "SKILL_DIR",
	"BASH_SOURCE", `"$0"`, "PSScriptRoot"}

// fromOwnFolder reports whether a path starts from where the bundle is.
func (r *reader) fromOwnFolder(w word, line string) bool {
	return strings.HasPrefix(w.text, "./") || strings.HasPrefix(w.text, "../") || r.holdsOwnFolder(line[max(0, w.offset-100):w.end])
}

func (r *reader) holdsOwnFolder(text string) bool {
	if flow.HasAny(text, ownMarks...) {
		return true
	}
	for variable := range variables(text) {
		if r.anchors[variable] || strings.Contains(variable, "luginRoot") || strings.Contains(variable, "plugin_root") {
			return true
		}
	}
	return false
}

// learn notes the variable to which a line gives the bundle's folder, or the name of one of its files.
func (r *reader) learn(line string, namesFile bool) {
	target, value, assigns := strings.Cut(line, "=")
	if !assigns || len(target) > 80 || len(line) > longLine {
		return
	}
	target, _, _ = strings.Cut(target, ":") // its type
	target = strings.TrimSpace(target)
	variable := target[strings.LastIndexAny(target, " .$")+1:]
	if !flow.Identifier(variable) {
		return
	}
	if namesFile {
		r.spelled[strings.Clone(variable)] = true
	} else if flow.HasAny(value, "/", "ath", "dirname", "join", "resolve", "parent", "ROOT") && r.holdsOwnFolder(value) {
		r.anchors[strings.Clone(variable)] = true
		r.index.inSource.add(variable)
	}
}

func variables(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(c rune) bool { return c != '_' && (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') })
}
