package script

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A span is the tokens from one index up to another.
type span struct{ from, to int }

// values are the strings that an expression may have. A list is one string, with item before each element.
type values []string

const (
	item = "\x01"
	// unset is the value of a variable of the environment that is not known. A default takes its place.
	unset = Unknown + "$"

	maxValues = 16
	maxSteps  = 2000
)

func anything() values { return values{Unknown} }

func (r *reader) at(i int) token {
	if i < 0 || i >= len(r.tokens) {
		return token{}
	}
	return r.tokens[i]
}

// is reports whether the token at i is one of these words or signs.
func (r *reader) is(i int, texts ...string) bool {
	t := r.at(i)
	return t.kind != literal && t.kind != none && slices.Contains(texts, t.text)
}

// next returns the index after a token, or after all that it brackets.
func (r *reader) next(i int) int {
	if t := r.at(i); t.kind == opener {
		return int(t.match) + 1
	}
	return i + 1
}

// split cuts a span at these words or signs, outside brackets.
func (r *reader) split(s span, at ...string) []span {
	var parts []span
	for i := s.from; i < s.to; i = r.next(i) {
		if r.is(i, at...) {
			parts, s.from = append(parts, span{s.from, i}), i+1
		}
	}
	if s.from < s.to {
		parts = append(parts, s)
	}
	return parts
}

// inside returns the arguments or elements in the bracket at i.
func (r *reader) inside(i int) []span { return r.split(span{i + 1, r.next(i) - 1}, ",") }

// expressionAt returns the expression that starts at i.
func (r *reader) expressionAt(from int) span {
	i := from
	for ; i < len(r.tokens) && r.at(i).kind != closer && !r.is(i, ";", ","); i = r.next(i) {
		continues := !r.Python && (r.at(i).kind == sign || r.at(i-1).kind == sign)
		if r.at(i).first && i > from && !continues {
			break
		}
	}
	return span{from, i}
}

// eval returns what an expression may be.
func (r *reader) eval(s span) values {
	r.steps = 0
	return r.value(s)
}

func (r *reader) value(s span) values {
	if r.steps++; s.from >= s.to || r.steps > maxSteps {
		return anything()
	}
	if parts := r.split(s, "?", ":"); !r.Python && len(parts) == 3 {
		return either(r.value(parts[1]), r.value(parts[2]))
	}
	if parts := r.split(s, "if", "else"); r.Python && len(parts) == 3 {
		return either(r.value(parts[0]), r.value(parts[2]))
	}
	for _, operator := range []struct {
		signs   []string
		combine func(a, b values) values
	}{{[]string{"||", "??", "or"}, orElse}, {[]string{"+"}, sum}, {[]string{"/"}, joined}} {
		if parts := r.split(s, operator.signs...); len(parts) > 1 {
			result := r.value(parts[0])
			for _, part := range parts[1:] {
				result = operator.combine(result, r.value(part))
			}
			return result
		}
	}
	return r.chain(s)
}

func either(a, b values) values {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
	if len(all) > maxValues {
		return anything()
	}
	return all
}

func orElse(a, b values) values {
	return either(slices.DeleteFunc(slices.Clone(a), func(v string) bool { return v == unset || v == "" }), b)
}

func pairwise(a, b values, f func(x, y string) string) (all values) {
	for _, x := range a {
		for _, y := range b {
			all = append(all, f(x, y))
		}
	}
	if slices.ContainsFunc(all, func(v string) bool { return len(v) > 1<<16 }) {
		return anything()
	}
	return either(all, nil)
}

func sum(a, b values) values {
	return pairwise(a, b, func(x, y string) string {
		if x != "" && y != "" && strings.HasPrefix(x, item) != strings.HasPrefix(y, item) {
			return item + strings.TrimPrefix(x, item) + item + strings.TrimPrefix(y, item)
		}
		return x + y
	})
}

func joined(a, b values) values {
	return pairwise(a, b, func(x, y string) string {
		if filepath.IsAbs(y) {
			return y
		}
		return x + "/" + y
	})
}

func parent(v values) values {
	return pairwise(v, values{""}, func(path, _ string) string {
		if strings.Contains(path, Unknown) {
			return Unknown
		}
		return filepath.Dir(filepath.Clean(path))
	})
}

// chain evaluates a value with the members, calls and indexes that follow it.
func (r *reader) chain(s span) values {
	for r.is(s.from, "await", "new") {
		s.from++
	}
	result, i := r.head(s)
	for i < s.to {
		name := r.at(i + 1).text
		switch {
		case r.is(i, "as", "!"): // TypeScript
			return result
		case !r.is(i, ".", "?."):
			return anything()
		case r.is(i+2, "("):
			result, i = r.method(result, name, r.inside(i+2)), r.next(i+2)
		case name == "parents" && r.is(i+2, "["):
			levels, err := strconv.Atoi(r.at(i + 3).text)
			if err != nil || levels > maxValues {
				return anything()
			}
			for range levels + 1 {
				result = parent(result)
			}
			i = r.next(i + 2)
		case name == "parent":
			result, i = parent(result), i+2
		case name == "href" || name == "pathname":
			i += 2
		default:
			return anything()
		}
	}
	return result
}

// head evaluates the start of a chain, and returns where that ends.
func (r *reader) head(s span) (values, int) {
	i := s.from
	switch t := r.at(i); {
	case t.kind == literal:
		return values{strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n").Replace(t.text)}, i + 1
	case r.is(i, "("):
		return r.value(span{i + 1, r.next(i) - 1}), r.next(i)
	case r.is(i, "["):
		return r.list(r.inside(i)), r.next(i)
	case t.kind != word:
		return anything(), s.to
	}
	// The longest dotted name that has a meaning is taken.
	for end := min(i+5, s.to); end > i; end-- {
		name := ""
		for _, t := range r.tokens[i:end] {
			name += t.text
		}
		if r.is(end, "(", "[") && end < s.to {
			if result, ok := r.function(name, r.inside(end)); ok {
				return result, r.next(end)
			}
		} else if result, ok := r.constant(name); ok {
			return result, end
		}
	}
	if r.bind(); r.is(i+1, "(") && len(r.functions[r.at(i).text]) == 1 {
		return r.anyOf(r.results(r.functions[r.at(i).text][0])), r.next(i + 1)
	}
	return r.variable(i), i + 1
}

func (r *reader) list(elements []span) values {
	result := values{""}
	for _, e := range elements {
		next := sum(values{""}, r.value(e))
		if r.is(e.from, "...", "*") {
			next = r.value(span{e.from + 1, e.to})
		}
		result = pairwise(result, next, func(x, y string) string { return x + item + strings.TrimLeft(y, item) })
	}
	return result
}

func (r *reader) constant(name string) (values, bool) {
	switch name {
	case "__file__", "__filename", "import.meta.url", "import.meta.filename", "import.meta.path":
		return values{r.Path}, true
	case "__dirname", "import.meta.dirname", "import.meta.dir":
		return parent(values{r.Path}), true
	case "process.execPath":
		return values{"node"}, true
	case "sys.executable":
		return values{OwnPython}, true
	}
	if variable, ok := strings.CutPrefix(name, "process.env."); ok && variable != "" {
		return r.environment(variable), true
	}
	return nil, false
}

func (r *reader) environment(name string) values {
	if value, ok := r.Vars[name]; ok {
		return values{value}
	}
	return values{unset}
}

func (r *reader) function(name string, args []span) (values, bool) {
	arg := func(i int) values {
		if i >= len(args) {
			return anything()
		}
		return r.value(args[i])
	}
	if name == "shlex.split" { // the words of a line, which is read as the shell would
		return arg(0), true
	}
	for _, module := range []string{"os.", "path.", "pathlib.", "url.", "fs.", "shutil."} {
		name = strings.TrimPrefix(name, module)
	}
	switch name {
	case "join", "resolve", "Path":
		return r.method(arg(0), "joinpath", args[min(1, len(args)):]), true
	case "dirname":
		return parent(arg(0)), true
	case "abspath", "realpath", "realpathSync", "normpath", "normalize", "str", "String", "fspath",
		"fileURLToPath", "pathToFileURL", "which":
		return arg(0), true
	case "expanduser":
		return r.method(arg(0), name, nil), true
	case "URL":
		return joined(parent(arg(1)), arg(0)), true
	case "process.cwd", "getcwd", "Path.cwd":
		return values{r.Dir}, true
	case "homedir", "Path.home":
		return r.environment("HOME"), true
	case "environ", "environ.get", "getenv":
		if value := r.environment(arg(0)[0]); value[0] != unset || len(args) < 2 {
			return value, true
		}
		return arg(1), true
	}
	return nil, false
}

func (r *reader) method(of values, name string, args []span) values {
	switch name {
	case "resolve", "absolute", "toString", "as_posix", "strip", "trim":
		return of
	case "expanduser":
		return pairwise(of, r.environment("HOME"), func(path, home string) string {
			if rest, ok := strings.CutPrefix(path, "~/"); ok {
				return home + "/" + rest
			}
			return path
		})
	case "with_name":
		return r.method(parent(of), "joinpath", args)
	case "joinpath":
		for _, arg := range args {
			of = joined(of, r.value(arg))
		}
		return of
	}
	return anything()
}
