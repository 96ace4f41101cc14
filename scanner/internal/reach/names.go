package reach

import (
	"cmp"
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// line resolves each word of a line that starts at the given offset.
func (r *reader) line(line string, start int, imports bool) {
	r.current, r.importing = line, imports
	var last, module string
	arguments := 0 // how many more words may be a program's arguments
	resolved := 0  // where the last word that named a file ends
	for w := range words(line) {
		if w.end == resolved { // the last part of a joined path
			continue
		}
		r.offset, r.word = start+w.offset, w
		before := r.named
		switch {
		case r.lang == flow.JavaScript && w.quoted: // ".." and a package's name are in no filter
			r.inCode(w, line)
		case !r.index.inProse.in(w.text) && !r.declares:
		case r.lang == flow.Markdown:
			r.inDocument(w, line)
		default:
			r.inCode(w, line)
		}
		switch {
		case imports && last == "from":
			module = w.text
			r.add(r.index.python(r.file, line[w.offset:w.end])...)
		case imports && module != "":
			r.add(r.index.python(r.file, strings.TrimSuffix(module, ".")+"."+w.text)...)
		case imports, last == "-m":
			r.add(r.index.python(r.file, w.text)...)
		}
		if r.named > before {
			resolved = w.end
		}
		r.tool(w, line)
		// In settings the arguments stand apart from the command, so any word may be one.
		if r.named > before {
			arguments = 8
		} else if arguments > 0 && r.lang != flow.Markdown || r.declares {
			arguments--
			r.passes = append(r.passes, strings.Clone(w.text))
		}
		last = w.text
	}
}

func (r *reader) inDocument(w word, line string) {
	name := w.text
	// A plain word is a file's name only where it stands as code, or names a program of the plugin's.
	if strings.ContainsAny(name, "./") || w.anchored || r.index.bare && (w.quoted || strings.ContainsAny(name, "-_")) {
		r.add(r.index.inDocument(r.file, r.home, strings.TrimPrefix(name, "@"), w.anchored)...)
	} else if r.index.bare && r.index.has("bin/"+name) {
		r.add("bin/" + name)
	}
	dir, isFolder := folderIn(w)
	if !isFolder && !flow.HasPrefix(strings.TrimLeft(line[w.end:], "`*\" "), "folder", "director") {
		return
	}
	dir = cmp.Or(dir, name)
	top := r.home
	if strings.Contains(line[max(0, w.offset-24):w.end], "PLUGIN_ROOT") {
		top = "."
	}
	if found, ok := r.index.folder(r.file, top, dir); ok && found != "." && found != r.home {
		r.addFolder(found)
	}
}

// folderIn returns the folder of a word that stops before a file's name is complete.
func folderIn(w word) (string, bool) {
	if !w.open && !strings.HasSuffix(w.text, "/") {
		return "", false
	}
	i := strings.LastIndexByte(w.text, '/')
	return w.text[:max(i, 0)], i > 0
}

func (r *reader) inCode(w word, line string) {
	name := w.text
	// A key such as "license" names no file, though LICENSE has no ending either.
	if r.lang == flow.Data && w.quoted && strings.HasPrefix(line[w.end:], `":`) && !strings.Contains(name, ".") {
		return
	}
	shell := r.lang == flow.Sh || r.lang == flow.PowerShell || r.lang == flow.Data
	// In a language, an unquoted word with a dot is a member of an object, unless it is in a longer string.
	if strings.ContainsAny(name, "./") || r.index.bare && (shell || w.quoted || w.anchored) {
		if files := r.index.inCode(r.file, name); files != nil {
			r.add(files...)
			return
		}
	}
	switch {
	case r.lang == flow.JavaScript && w.quoted:
		r.inJavaScript(w, line)
	case r.lang == flow.Python && w.quoted && strings.Contains(name, "."), r.declares:
		r.add(r.index.python(r.file, name)...) // "pkg.module", "pkg.module:main", or what follows "-m"
	case r.lang == flow.Ruby || r.lang == flow.Perl || r.lang == flow.PHP || r.lang == flow.PowerShell:
		for _, ending := range [...]string{".rb", ".pm", ".php", ".psm1"} {
			r.add(r.index.inCode(r.file, name+ending)...)
		}
	}
	r.folderInCode(w, line)
}

func (r *reader) inJavaScript(w word, line string) {
	before := strings.TrimRight(line[max(0, w.offset-12):w.offset-1], " (")
	imported := flow.HasSuffix(before, "from", "import", "require", "resolve")
	if w.anchored || imported && strings.Contains(w.text, "/") || w.text == "." || w.text == ".." {
		r.add(r.index.module(r.file, w.text)...)
	}
	if imported && !w.anchored {
		r.dependency(w.text)
	}
}
