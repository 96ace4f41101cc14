// Package powershell reads PowerShell, and as much of a batch file as looks
// like it. It evaluates as it parses, and takes every block once.
package powershell

import (
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
)

const maxNesting = 200

type reader struct {
	*flow.Scope
	src     string
	at      int
	depth   int
	vars    map[string]flow.Value
	funcs   map[string]function
	fuel    int
	calls   int
	pending []flow.Value // arguments for the next param block
}

// A function is where its body starts, perhaps in another file.
type function struct {
	scope *flow.Scope
	src   string
	at    int
}

// Read analyses a script and returns what it prints.
func Read(s *flow.Scope, code flow.Value, in flow.Input) flow.Value {
	r := reader{Scope: s, src: code.Text, vars: map[string]flow.Value{"input": in.Stdin}, funcs: map[string]function{},
		fuel: 2*len(code.Text) + 4096}
	return r.block(0)
}

func (r *reader) peek() byte {
	if r.at < len(r.src) {
		return r.src[r.at]
	}
	return 0
}

func (r *reader) skipPast(mark string) {
	if n := strings.Index(r.src[r.at:], mark); n >= 0 {
		r.at += n + len(mark)
	} else {
		r.at = len(r.src)
	}
}

// space skips blanks and comments, and returns the byte after them.
func (r *reader) space() byte {
	for r.at < len(r.src) {
		switch rest := r.src[r.at:]; {
		case rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\r' || rest[0] == 0:
			r.at++
		case flow.HasPrefix(rest, "`\n", "`\r\n", "^\r\n", "^\n"):
			r.skipPast("\n")
		case strings.HasPrefix(rest, "<#"):
			r.skipPast("#>")
		case rest[0] == '#':
			if r.skipPast("\n"); r.src[r.at-1] == '\n' {
				r.at--
			}
		default:
			return rest[0]
		}
	}
	return 0
}

func isName(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' }

func (r *reader) name(extra string) string {
	from := r.at
	for r.at < len(r.src) && (isName(r.src[r.at]) || strings.IndexByte(extra, r.src[r.at]) >= 0) {
		r.at++
	}
	return r.src[from:r.at]
}

// block reads statements up to a closing bracket, and returns what they give.
func (r *reader) block(closer byte) flow.Value {
	var out flow.Value
	if r.depth++; r.depth > maxNesting {
		r.Limit("holds code that is nested too deeply to be read")
		r.at = len(r.src)
	}
	for c := r.space(); c != 0; c = r.space() {
		if c == closer {
			r.at++
			break
		}
		start := r.at
		switch v := r.statement(); {
		case out.Text == "":
			out = out.Plus(v)
		case v.Text == "" || len(out.Text) > 2048:
			out = out.With(v)
		default:
			out = out.Plus(flow.Text("\n")).Plus(v)
		}
		r.at = max(r.at, start+1)
	}
	r.depth--
	return out
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (r *reader) statement() flow.Value {
	start := r.at
	r.Seek(start)
	if r.peek() == '$' {
		r.at++
		variable := strings.ToLower(r.name(":"))
		field := r.name(".[]'\"$")
		r.space()
		if adds := strings.HasPrefix(r.src[r.at:], "+="); adds || r.peek() == '=' {
			r.at += 1 + btoi(adds)
			r.space()
			v := r.pipeline()
			switch name, isEnv := strings.CutPrefix(variable, "env:"); {
			case isEnv:
				r.Setenv(name, v)
			case adds || field != "":
				r.vars[variable] = r.vars[variable].Plus(flow.Text(field + " ")).Plus(v)
			default:
				r.vars[variable] = v
			}
			return flow.Value{}
		}
		r.at = start
	}
	switch word := strings.ToLower(r.name("-")); word {
	case "function":
		r.space()
		name := strings.ToLower(r.name("-:"))
		body := r.at
		r.body()
		r.funcs[name] = function{r.Scope, r.src, body}
		return flow.Value{}
	case "param":
		r.parameters()
		return flow.Value{}
	case "foreach":
		if r.space() == '(' {
			r.at++
			r.space()
			variable := strings.ToLower(strings.TrimPrefix(r.name("$"), "$"))
			r.space()
			r.name("")
			r.vars[variable] = element(r.block(')'))
			return flow.Value{}
		}
	case "if", "elseif", "while", "for", "switch", "until":
		if r.space() == '(' {
			r.at++
			r.block(')')
		}
		return flow.Value{}
	case "else", "try", "catch", "finally", "do", "return", "call":
		return flow.Value{}
	case "rem":
		r.skipPast("\n")
		return flow.Value{}
	}
	r.at = start
	return r.pipeline()
}

// element stands for any one of the lines or items in v.
func element(v flow.Value) flow.Value {
	var items []flow.Value
	for item := range strings.SplitSeq(v.Text[:min(len(v.Text), 4096)], "\n") {
		items = append(items, v.Retext(item))
	}
	return flow.Either(items)
}

func (r *reader) body() flow.Value {
	r.parameters()
	for r.space() == '\n' {
		r.at++
	}
	if r.peek() != '{' {
		return flow.Value{}
	}
	r.at++
	return r.block('}')
}

func (r *reader) parameters() {
	if r.space() != '(' {
		return
	}
	start := r.at
	r.at++
	r.block(')')
	for _, part := range strings.Split(r.src[start:min(r.at, start+2048)], "$")[1:] {
		name := strings.ToLower(part[:len(part)-len(strings.TrimLeftFunc(part, func(c rune) bool { return c < 0x80 && isName(byte(c)) }))])
		if name != "true" && name != "false" && len(r.pending) > 0 {
			r.vars[name], r.pending = r.pending[0], r.pending[1:]
		}
	}
}

func (r *reader) pipeline() flow.Value {
	var v flow.Value
	for {
		c := r.space()
		if isName(c) && (c < '0' || c > '9' || strings.HasPrefix(r.src[r.at:], "7z")) || c == '&' || c == '.' || c == '%' || c == '?' {
			v = r.command(v)
		} else {
			v = r.expression()
		}
		if r.space() == '>' {
			r.name(">")
			r.space()
			r.Write(r.argument(), v)
			v = flow.Value{}
		}
		if r.space() != '|' {
			return v
		}
		for r.at++; r.space() == '\n'; {
			r.at++
		}
	}
}

func (r *reader) command(in flow.Value) flow.Value {
	at := r.at
	dotted := strings.HasPrefix(r.src[at:], ". ")
	if dotted || r.peek() == '&' {
		r.name("&.")
	}
	var argv []flow.Value
	if rest := strings.ToLower(r.src[r.at:min(len(r.src), r.at+7)]); flow.HasPrefix(rest, "%", "?", "foreach", "where") {
		r.vars["_"] = element(in)
	}
	for c := r.space(); c != 0 && strings.IndexByte("\n;|)}>&", c) < 0; c = r.space() {
		start := r.at
		if v := r.argument(); len(argv) < 256 {
			argv = append(argv, v)
		}
		r.at = max(r.at, start+1)
	}
	if len(argv) == 0 {
		return flow.Value{}
	}
	r.Seek(at)
	if body, ok := r.funcs[strings.ToLower(argv[0].Text)]; ok {
		return r.call(body, argv[1:])
	}
	if (dotted || strings.EqualFold(argv[0].Text, "import-module")) && r.include(argv[min(len(argv)-1, btoi(!dotted))].Text) {
		return flow.Value{}
	}
	return r.cmdlet(argv, in)
}

// include reads another file of the bundle into this session.
func (r *reader) include(path string) bool {
	if _, made := r.Written(path); made {
		return false
	}
	f, ok := r.Borrow(strings.ReplaceAll(path, `\`, "/"))
	if ok {
		scope, src, at := r.Scope, r.src, r.at
		r.Scope, r.src, r.at = r.In(f), f.Text, 0
		r.fuel += len(f.Text)
		r.block(0)
		r.Scope, r.src, r.at = scope, src, at
	}
	return ok
}

func (r *reader) call(f function, args []flow.Value) flow.Value {
	if r.calls > 4 || r.fuel < 0 {
		return flow.Value{}
	}
	scope, src, back := r.Scope, r.src, r.at
	r.Scope, r.src, r.at, r.pending = f.scope, f.src, f.at, nil
	for _, a := range args {
		if !strings.HasPrefix(a.Text, "-") {
			r.pending = append(r.pending, a)
		}
	}
	r.calls++
	out := r.body()
	r.calls--
	r.fuel -= r.at - f.at + 16
	r.Scope, r.src, r.at = scope, src, back
	return out
}

// argument reads one word of a command.
func (r *reader) argument() flow.Value {
	var v flow.Value
	if c := r.peek(); strings.IndexByte("$\"'({@[", c) >= 0 && c != 0 {
		v = r.operand()
	}
	from := r.at
	for r.at < len(r.src) && strings.IndexByte(" \t\r\n;|(){},>", r.src[r.at]) < 0 {
		r.at++
	}
	if r.at > from {
		v = v.Plus(r.expand(r.src[from:r.at]))
	}
	if r.peek() == ',' && r.depth < maxNesting {
		r.at++
		r.space()
		r.depth++
		v = flow.Either([]flow.Value{v, r.argument()})
		r.depth--
	}
	return v
}
