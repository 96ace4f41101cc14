package reach

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// An outline is what one file says about the others.
type outline struct {
	mentions []mention
	passes   []string // the words that it may pass to a program as a subcommand
	branches []flow.Branch
	branched bool // they were looked for
	size     int  // of the text that the offsets are in; 0 if it was read in parts
}

// A mention is one file being named by another.
type mention struct {
	file    string
	through string // the package manifest that stands between them, if any
	offset  int
	loose   bool // it may well be a namesake in the user's project
}

// wordsFor returns the subcommands under which a position runs, or nil if it always does.
func (o *outline) wordsFor(at flow.Position) []string {
	if at.Size != o.size || at.Part > 0 { // the offset is in another form of the text
		return nil
	}
	return flow.Subcommands(o.branches, at.Offset)
}

// outline reads a file. It looks for subcommands only where the host runs the file, since the agent may choose any.
func (g *Graph) outline(v visit) *outline {
	if o, ok := g.outlines[v.path]; ok && (o.branched || !v.auto) {
		return o
	}
	file, o := v.path, &outline{branched: v.auto}
	g.outlines[file] = o
	e, ok := g.Tree.Lookup(file)
	r := g.newReader(file, o)
	switch {
	case isGroup(file):
		o.mentions = g.members(file)
	case !ok:
	case e.Link != "":
		r.link(e)
	case path.Base(file) == "pyproject.toml": // only a command that asks for one of its programs leads on
	case path.Base(file) == "package.json":
		o.mentions = g.pack(file).installed()
	default:
		r.read(e)
	}
	return o
}

// A reader makes the outline of one file.
type reader struct {
	*Graph
	*outline
	file      string
	lang      flow.Language
	home      string // of a document: its skill's folder, or else its own
	declares  bool   // it is a manifest, or lists what a host starts
	current   string // the line being read
	importing bool   // it is a Python import
	word      word
	offset    int // of the word being read
	seen      map[mention]bool

	folders  []string        // those that it names, which count if it loads by a computed name
	computed []string        // the names that it loads code by, and does not spell out there
	spelled  map[string]bool // its variables that hold the name of a file
	anchors  map[string]bool // and those that hold a folder of the bundle
	named    int             // how many names of files it has met
	pending  []*pack         // packages whose scripts any word of a settings file may name
}

func (g *Graph) newReader(file string, o *outline) *reader {
	home := cmp.Or(g.skillFolder(file), path.Dir(file))
	r := &reader{Graph: g, outline: o, file: file, home: home}
	r.declares = isDeclaration(strings.ToLower(file)) || isManifest(strings.ToLower(file))
	r.seen, r.spelled, r.anchors = map[mention]bool{}, map[string]bool{}, map[string]bool{}
	return r
}

func (r *reader) add(files ...string) {
	for _, file := range files {
		r.note(mention{file: file})
	}
}

func (r *reader) note(m mention) {
	r.index.work++
	r.named++
	m.loose = m.loose || m.through == "" && !r.firm(m.file)
	// Outside the branches, one mention of a file is as good as another.
	m.offset = r.offset
	if flow.Subcommands(r.branches, m.offset) == nil {
		m.offset = -1
	}
	if m.file != r.file && !r.seen[m] {
		r.seen[m] = true
		r.mentions = append(r.mentions, m)
	}
}

func (r *reader) addFolder(dir string) { r.add(group(dir, everything)) }

func (r *reader) link(e tree.Entry) {
	target := path.Join(path.Dir(e.Path), e.Link)
	if r.index.has(target) {
		r.add(target)
	} else if r.index.folders[target] {
		r.addFolder(target)
	}
}

func (r *reader) read(e tree.Entry) {
	r.Texts(e, func(f flow.File) {
		r.lang = f.Lang
		if r.branched && int64(len(f.Text)) == e.Size {
			r.size, r.branches = len(f.Text), branches(f.Lang, f.Text)
		}
		r.text(f.Text)
	})
	r.offset, r.current = -1, ""
	if slices.ContainsFunc(r.computed, func(name string) bool { return !r.known(name) }) {
		r.loadsAny()
	}
	r.companions()
	for _, p := range r.pending {
		for _, word := range r.passes {
			r.noteAll(p.asked(word))
		}
	}
}

const (
	longLine    = 300 // a longer line is minified, so a name in it may have nothing to do with a load in it
	maxComputed = 1000
)

func (r *reader) text(text string) {
	if r.lang == flow.Data && (strings.Contains(text, `\/`) || strings.Contains(text, `\u00`)) {
		text = unescaped(text)
	}
	importing := false
	offset := 0
	// A script's loads have no word of their own, and any word of a declaration may be an argument.
	whole := r.lang == flow.Sh || r.lang == flow.PowerShell || r.declares
	wanted := r.index.inSource
	if r.lang == flow.Markdown || r.lang == flow.Data {
		wanted = r.index.inProse
	}
	for offset < len(text) && !r.index.exhausted() {
		start, line := offset, firstLine(text[offset:])
		offset += len(line)
		if !whole && !importing && !wanted.in(line) {
			continue
		}
		trimmed := strings.TrimLeft(line, " \t")
		if (start == 0 || text[start-1] == '\n') && isComment(r.lang, trimmed) {
			continue
		}
		imports := importing || r.lang != flow.JavaScript && len(r.index.stems) > 0 && isImport(trimmed)
		named := r.named
		r.line(line, start, imports)
		if r.lang != flow.Markdown && r.lang != flow.Data {
			r.code(trimmed, r.named > named)
		}
		if imports { // a list of names may go on in brackets
			importing = (importing || strings.Contains(line, "import (")) && !strings.Contains(line, ")")
		}
	}
}

// firstLine returns the first line of a text. One that is minified is cut after a statement, or else after a word.
func firstLine(text string) string {
	const most = 2 * longLine
	if i := strings.IndexByte(text[:min(len(text), most)], '\n'); i >= 0 {
		return text[:i+1]
	}
	rest := text[min(most, len(text)):min(len(text), 8*most)]
	if i := strings.IndexAny(rest, ";\n"); i >= 0 {
		return text[:most+i+1]
	}
	if i := strings.LastIndexAny(rest, " ,"); i >= 0 && len(text) > 8*most {
		return text[:most+i+1]
	}
	return text[:min(len(text), 8*most)]
}

// code notes what a line of code says about the names by which it loads more.
func (r *reader) code(line string, namesFile bool) {
	r.learn(line, namesFile)
	if (!namesFile || len(line) > longLine) && len(r.computed) < maxComputed {
		computedNames(r.lang, line, func(name string) { r.computed = append(r.computed, strings.Clone(name)) })
	}
}

func isComment(lang flow.Language, line string) bool {
	switch lang {
	case flow.Sh, flow.Python, flow.Ruby, flow.Perl, flow.PowerShell:
		return strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "#!")
	case flow.JavaScript, flow.CLike, flow.PHP:
		return flow.HasPrefix(line, "//", "* ") && !strings.Contains(line, "*/")
	}
	return false
}

func isImport(line string) bool {
	return strings.Contains(line, "import ") &&
		(flow.HasPrefix(line, "import ", "from ") || flow.HasAny(line, "; import ", ": import ", "from ", "-c "))
}
