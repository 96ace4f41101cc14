package reach

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// An index finds the files that a written name may mean.
type index struct {
	tree        *tree.Tree
	named       map[string][]string // by the last element of the path
	folders     map[string]bool
	folderNames map[string]bool
	stems       map[string]bool // the names of Python modules
	// inProse has the names of the files, the folders and the tools. inSource also has
	// the words by which code loads a file or finds its folder.
	inProse, inSource *filter
	bare              bool // some file has no extension, so that any word may be its name
	work              int  // files that were listed or compared
}

// maxWork is far more than real bundles take. Past it every file counts as reached.
const maxWork = 20_000_000

func (x *index) exhausted() bool { return x.work > maxWork }

func newIndex(t *tree.Tree) *index {
	x := &index{tree: t, named: map[string][]string{}, folders: map[string]bool{".": true}}
	x.stems = map[string]bool{}
	x.folderNames = map[string]bool{".": true, "..": true}
	for _, e := range t.Entries() {
		name := path.Base(e.Path)
		key := strings.ToLower(lastWord(name))
		x.named[key] = append(x.named[key], e.Path)
		if flow.HasSuffix(name, ".py", ".pyc") {
			x.stems[strings.TrimSuffix(name, path.Ext(name))] = true
		}
		x.bare = x.bare || !strings.Contains(name, ".") && name != "LICENSE"
		for dir := path.Dir(e.Path); !x.folders[dir]; dir = path.Dir(dir) {
			x.folders[dir], x.folderNames[path.Base(dir)] = true, true
		}
	}
	x.inProse = newFilter(len(x.named) + len(x.folderNames) + len(tools))
	for _, names := range []iter.Seq[string]{maps.Keys(x.named), maps.Keys(x.folderNames), slices.Values(tools)} {
		for name := range names {
			x.inProse.add(name)
		}
	}
	x.inSource = &filter{bits: slices.Clone(x.inProse.bits), shift: x.inProse.shift}
	for _, word := range slices.Concat(loaders, ownMarks, sourceWords) {
		x.inSource.add(word)
	}
	return x
}

var sourceWords = []string{"from", "CLAUDE_PLUGIN_ROOT", "pluginRoot"}

// lastWord returns the end of a name from after its last space or the like. That is all of it that [words] yields in one piece.
func lastWord(name string) string {
	i := len(name)
	for i > 0 && inPath[name[i-1]] && name[i-1] != '/' {
		i--
	}
	return name[i:]
}

// ancestors yields the folders that hold a file, from the nearest to ".".
func ancestors(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := path.Dir(file); yield(dir) && dir != "." && dir != "/"; {
			dir = path.Dir(dir)
		}
	}
}

func (x *index) has(file string) bool {
	_, ok := x.tree.Lookup(file)
	return ok
}

// below returns the files in a folder, at any depth.
func (x *index) below(dir string) (files []string) {
	entries, prefix := x.tree.Entries(), strings.TrimPrefix(dir+"/", "./")
	i, _ := slices.BinarySearchFunc(entries, prefix, func(e tree.Entry, p string) int { return strings.Compare(e.Path, p) })
	for ; i < len(entries) && strings.HasPrefix(entries[i].Path, prefix); i++ {
		files = append(files, entries[i].Path)
	}
	x.work += len(files)
	return files
}

func isBelow(file, dir string) bool { return dir == "." || strings.HasPrefix(file, dir+"/") }

// namesakes returns the files whose last element is that of name. Letter case
// is ignored, as it is on macOS and Windows.
func (x *index) namesakes(name string) []string {
	return x.named[strings.ToLower(lastWord(name))]
}

// exact returns the file that name means in the folder of from, or in the nearest folder above it.
func (x *index) exact(from, name string) (string, bool) {
	for dir := range ancestors(from) {
		if file := path.Join(dir, name); x.has(file) {
			return file, true
		}
	}
	return "", false
}

// endingIn returns the files whose paths share the most trailing elements with name, and how many they share.
func (x *index) endingIn(name string) (files []string, shared int) {
	x.work += len(x.namesakes(name))
	if x.exhausted() {
		return nil, 0
	}
	for _, file := range x.namesakes(name) {
		switch n := max(1, sharedElements(file, name)); {
		case n > shared:
			files, shared = append(files[:0], file), n
		case n == shared:
			files = append(files, file)
		}
	}
	return files, shared
}

func sharedElements(a, b string) (n int) {
	for a != "" && b != "" {
		i, j := strings.LastIndexByte(a, '/'), strings.LastIndexByte(b, '/')
		if !strings.EqualFold(a[i+1:], b[j+1:]) {
			break
		}
		a, b, n = a[:max(i, 0)], b[:max(j, 0)], n+1
	}
	return n
}

// inCode returns the files that a name in code may mean. The folder that it is
// relative to is often computed, so any file with that ending will do.
func (x *index) inCode(from, name string) []string {
	if len(x.namesakes(name)) == 0 {
		return nil
	}
	if file, ok := x.exact(from, name); ok {
		return []string{file}
	}
	if _, ok := x.folder(from, ".", name); ok {
		return nil
	}
	files, shared := x.endingIn(name)
	if shared == 1 && len(files) > 1 && strings.Contains(strings.TrimLeft(name, "./"), "/") {
		return nil // a common name, in a folder that the bundle does not have
	}
	return files
}

// inDocument is stricter than [index.inCode], since most of the files that a
// document names are in the user's project. Home is the document's skill or folder.
func (x *index) inDocument(from, home, name string, anchored bool) []string {
	if len(x.namesakes(name)) == 0 {
		return nil
	}
	placed := anchored || strings.Contains(name, "/")
	if file, ok := x.exact(from, name); ok && (placed || isBelow(file, home) || path.Ext(file) != "") {
		return []string{file}
	}
	files, shared := x.endingIn(name)
	if shared > 1 || len(files) == 1 && isCode(files[0]) && (path.Ext(name) != "" || strings.Contains("/"+files[0], "/bin/")) {
		return files
	}
	return slices.DeleteFunc(files, func(file string) bool { return !isBelow(file, home) })
}

var moduleEndings = []string{".js", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".jsx", ".json", ".node"}

// module returns the files that a JavaScript import may mean. It may leave out
// the extension or "index", or give the extension that TypeScript compiles to.
func (x *index) module(from, name string) (files []string) {
	stem := strings.TrimSuffix(name, "/")
	if ext := path.Ext(stem); slices.Contains(moduleEndings, ext) {
		stem = strings.TrimSuffix(stem, ext)
	}
	relative := strings.HasPrefix(name, ".")
	for _, stem := range [...]string{stem, stem + "/index"} {
		for _, ending := range moduleEndings {
			candidate := stem + ending
			if len(x.namesakes(candidate)) == 0 {
				continue
			}
			if file := path.Join(path.Dir(from), candidate); x.has(file) {
				files = append(files, file)
			} else if !relative {
				// An alias such as "@/lib/a" stands for a folder that is not known.
				if found, shared := x.endingIn(candidate); shared >= strings.Count(candidate, "/") {
					files = append(files, found...)
				}
			}
		}
		if files != nil {
			break
		}
	}
	return files
}

// python returns the files that a dotted name may load: each module on the way, and a package's own files.
func (x *index) python(from, dotted string) (files []string) {
	name := strings.TrimLeft(dotted, ".")
	dots := len(dotted) - len(name)
	if !x.inProse.in(name) {
		return nil
	}
	stem := strings.Repeat("../", max(0, dots-1))
	for part := range strings.SplitSeq(name, ".") {
		stem += part
		var candidates []string
		if x.folderNames[part] {
			candidates = []string{stem + "/__init__.py", stem + "/__main__.py"}
		}
		if x.stems[part] {
			candidates = append(candidates, stem+".py", stem+".pyc")
		}
		for _, candidate := range candidates {
			if len(x.namesakes(candidate)) == 0 {
				continue
			}
			if file, ok := x.exact(from, candidate); ok {
				files = append(files, file)
			} else if found, shared := x.endingIn(candidate); dots == 0 && shared > strings.Count(candidate, "/") {
				files = append(files, found...) // sys.path may hold any folder
			}
		}
		stem += "/"
	}
	return files
}

// folder returns the folder that name means, seen from a file and from no higher than top.
func (x *index) folder(from, top, name string) (string, bool) {
	for dir := range ancestors(from) {
		if found := path.Join(dir, name); x.folders[found] {
			return found, true
		}
		if dir == top {
			break
		}
	}
	return "", false
}
