package code

import (
	"strings"

	"github.com/extlock/extlock/scanner/internal/data"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// imports reads an import statement of Python or JavaScript.
func (r *reader) imports() bool {
	if r.lang == flow.JavaScript {
		found := r.spell(r.at) == "import"
		if found {
			r.importJS()
		}
		return found
	}
	if r.lang != flow.Python {
		return false
	}
	dotted := func() string {
		from := r.at
		for r.at < r.end && (r.at == from || !r.peek().first) && r.spell(r.at) != "import" &&
			(strings.HasPrefix(r.spell(r.at), ".") || r.peek().kind == name && (r.at == from || r.tokens[r.at-1].kind != name)) {
			r.at++
		}
		if r.at == from {
			return ""
		}
		return r.src[r.tokens[from].from:r.tokens[r.at-1].to]
	}
	if r.take("import") {
		for more := true; more; more = r.take(",") {
			path := dotted()
			if top, _, _ := strings.Cut(path, "."); !r.take("as") {
				*r.scope.slot(top) = r.module(top)
			} else {
				*r.scope.slot(r.spell(r.at)) = r.module(path)
				r.at++
			}
		}
		return true
	}
	if !r.take("from") {
		return false
	}
	path := dotted()
	module := r.module(path)
	r.take("import")
	if r.take("*") {
		if from := r.load(&module); from != nil {
			for i, n := range from.names[:min(len(from.names), 256)] {
				*r.scope.slot(n) = *from.fields[i]
			}
		}
		return true
	}
	stop := r.at
	for stop < r.end && (stop == r.at || !r.tokens[stop].first) && r.tokens[stop].char != ';' {
		stop = r.next(stop)
	}
	for ; r.at < min(stop, r.end); r.at++ {
		if word := r.spell(r.at); r.peek().kind == name {
			v, slot := r.field(&module, word)
			if slot == nil && v.Taint == 0 && !standard(module.root) {
				if inner := r.module(strings.TrimSuffix(path, ".") + "." + word); r.load(&inner) != nil {
					v = inner
				}
			}
			if r.spell(r.at+1) == "as" {
				r.at += 2
			}
			*r.scope.slot(r.spell(r.at)) = v
		}
	}
	return true
}

func (r *reader) importJS() {
	from := r.at + 1
	for r.at = from; r.at < min(r.end, from+16) && r.peek().kind != literal; {
		r.at = r.next(r.at)
	}
	if r.peek().kind != literal {
		r.at = from
		return
	}
	module := r.module(r.src[r.peek().from:r.peek().to])
	if r.at == from {
		r.load(&module)
	}
	for i := from; i < r.at-1; i = r.next(i) {
		if r.opens(i, '{') {
			r.bind(i, r.next(i), module)
		} else if word := r.spell(i); r.tokens[i].kind == name && word != "as" && word != "type" {
			v := module
			if exported := r.load(&module).get("default"); exported != nil && r.spell(i-1) != "as" {
				v = *exported
			} else if loaded := r.load(&module); loaded != nil && loaded.parsed { // a JSON file
				v = value{obj: loaded}
			}
			*r.scope.slot(word) = v
		}
	}
	r.at++
}

// module returns a library by its first name, or a file of the bundle.
func (r *reader) module(path string) value {
	path = strings.TrimPrefix(path, "node:")
	root := path[:strings.IndexAny(path+".", "./")]
	v := value{root: root, member: root}
	switch root { // these are called as they are
	case "ws":
		v.member = "WebSocket"
	case "node-fetch":
		v.member = "fetch"
	}
	if r.lang == flow.Python && !standard(root) || root == "" {
		v.obj = r.object(object{module: path})
	} else if r.lang == flow.Python {
		v.member = path[strings.LastIndexByte(path, '.')+1:]
	}
	return v
}

// standard spares a search of the bundle for the commonest libraries.
func standard(root string) bool {
	switch root {
	case "os", "sys", "re", "json", "typing", "pathlib", "subprocess", "argparse", "time", "datetime", "collections",
		"dataclasses", "__future__",
		"urllib", "requests", "socket", "base64", "shutil", "http", "logging", "math", "tempfile", "numpy", "pandas", "httpx":
		return true
	}
	return false
}

// load reads a module of the bundle, and returns its scope.
func (r *reader) load(v *value) *object {
	if v == nil || v.obj == nil || v.obj.module == "" {
		return nil
	}
	if v.obj.target != nil || v.obj.parsed {
		return v.obj.target
	}
	v.obj.parsed = true
	path := v.obj.module
	endings := []string{"", ".js", ".ts", ".mjs", ".cjs", "/index.js", ".rb"}
	if r.lang == flow.Python {
		path, endings = strings.ReplaceAll(strings.TrimLeft(path, "."), ".", "/"), []string{".py", "/__init__.py"}
	} else if strings.HasSuffix(path, ".js") {
		path, endings = strings.TrimSuffix(path, ".js"), []string{".js", ".ts"}
	}
	if scope, ok := r.modules[r.File.Path+"\x00"+path]; ok {
		v.obj.target = scope
		return scope
	}
	if r.modules == nil {
		r.modules = map[string]*object{}
	}
	r.modules[r.File.Path+"\x00"+path] = nil
	for _, ending := range endings {
		f, ok := r.Borrow(path + ending)
		if !ok {
			continue
		}
		scope := r.modules[f.Path]
		if f.Lang == flow.Data {
			scope = parse(f.Text)
		}
		if scope == nil {
			scope = r.object(object{})
			r.modules[f.Path] = scope
			exports := value{obj: scope}
			*scope.slot("exports"), *scope.slot("module") = exports, value{obj: r.object(object{})}
			*scope.get("module").obj.slot("exports") = exports
			if r.run(r.In(f), r.lang, f.Text, scope, false); scope.get("module").obj != nil {
				if replaced := scope.get("module").obj.get("exports"); replaced != nil && replaced.obj != scope && replaced.obj != nil {
					*scope.slot("default") = *replaced
					for i, n := range replaced.obj.names {
						*scope.slot(n) = *replaced.obj.fields[i]
					}
				}
			}
		}
		v.obj.target, r.modules[r.File.Path+"\x00"+path] = scope, scope
		return scope
	}
	return nil
}

// parse gives the fields of a small data file of the bundle.
func parse(content string) *object {
	top := &object{parsed: true}
	if len(content) > 8<<10 || !flow.HasPrefix(content, "{", "[") {
		return top
	}
	data.Walk(content, func(keys []string, _ int, leaf string) {
		at := &value{obj: top}
		for _, key := range keys {
			if at.obj == nil {
				at.obj = new(object)
			}
			if !strings.HasPrefix(key, "#") {
				at = at.obj.slot(key)
				continue
			}
			at.obj.list, at.obj.parsed = true, false
			at.obj.push(value{})
			at = &at.obj.items[len(at.obj.items)-1]
		}
		at.Text = leaf
	})
	return top
}
