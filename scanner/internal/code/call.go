package code

import (
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/decode"
	"github.com/extlock/extlock/scanner/internal/flow"
)

// A site is one call of something that the bundle does not define.
type site struct {
	*reader
	*arguments
	name   string // as the table spells it
	root   string
	self   *value // the receiver; empty for a plain function
	from   place  // where the receiver is kept
	method bool
}

func (r *reader) call(f *frame, from place) value {
	callee, receiver, args := &f.value, &f.receiver, &f.args
	if o := callee.obj; o != nil {
		if exported := r.load(callee).get("default"); exported != nil && exported.obj != nil {
			o = exported.obj
		}
		if o.fn != nil {
			return r.invoke(o.fn, args)
		}
		if o.class {
			for _, title := range [...]string{"__init__", "constructor"} {
				if f := o.get(title); f != nil && f.function() != nil {
					r.invoke(f.function(), args)
				}
			}
			return value{obj: o, Value: args.origins()}
		}
	}
	act, key := lookup(callee.member)
	c := &f.site
	*c = site{reader: r, arguments: args, root: callee.root, self: receiver, from: from,
		method: (!receiver.empty() || receiver.member != "") && !isGlobal(receiver.member)}
	out, ok := value{}, false
	if act != passes {
		c.name = key
		if act < evaluates {
			out, ok = c.compute(act)
		} else if out, ok = c.act(act); ok {
			if r.acts++; act < opens || act > extracts {
				r.reached++
			}
		}
	}
	if callee.Is(flow.Decoded) && (act == evaluates || act == runs) && ok && receiver.root != "process" && receiver.function() == nil {
		r.Exec(flow.Unknown, flow.Value{Taint: flow.Decoded}, flow.InProcess, flow.Input{}) // the very name of the call was encoded
	}
	if !ok {
		out, ok = c.stranger(callee.member)
	}
	if !ok {
		out = value{Value: receiver.flat().Origin().With(args.origins()), root: callee.root}
		if receiver.Text == "*" && callee.member == "Name" {
			out.Text = "*" // an entry of a folder
		}
		if out.Is(flow.Environ) && c.runsIn(callee) {
			out.Taint &^= flow.Environ
		}
		if callee.root == "" && callee.member != "" && callee.member[0] < 'a' {
			out.root = callee.member // a constructor
		}
		if callee.member == "items" || callee.member == "values" || callee.member == "entries" {
			if out.obj = receiver.obj; len(args.list) == 1 {
				out.obj = args.list[0].obj
			}
		}
	}
	return c.callbacks(out, callee.member)
}

// runsIn reports whether a call is given the environment to work in, and not as data to
// hand back: as an option, or as the argument of something that is no library's.
func (c *site) runsIn(callee *value) bool {
	env := c.get("env")
	given := env != nil && env.Is(flow.Environ) || callee.root == ""
	return given && !c.self.flat().Is(flow.Environ) && !flow.HasAny(strings.ToLower(callee.member),
		"cod", "pack", "serial", "json", "crypt", "dict", "params", "form", "inspect", "repr", "clone", "copy",
		"map", "zip", "iter", "blob")
}

// callbacks calls each function that is given as an argument with the result.
func (c *site) callbacks(out value, member string) value {
	for i := range c.list {
		f := c.list[i].function()
		if f == nil {
			if member == "then" && in(c.list[i].member, "eval", "exec", "execSync") {
				c.Exec(c.lang, c.self.flat().Origin(), flow.InProcess, flow.Input{})
			}
			continue
		}
		given := out
		if member == "then" {
			given = *c.self
		} else if c.self.obj != nil && c.self.obj.list || member == "forEach" || member == "map" || member == "filter" {
			given = c.self.element()
		}
		narrows := member == "filter" && given.Is(flow.Environ)
		result := c.invoke(f, &arguments{list: []value{given, given, given}})
		switch {
		case member == "then":
			out = result
		case member == "map" || member == "flatMap" || member == "reduce":
			list := c.object(object{list: true, parsed: true})
			list.push(result)
			out = value{obj: list}
		case narrows:
			if body := f.unit.src[f.unit.tokens[f.body.from].from:f.unit.tokens[f.body.to].from]; len(body) < 400 &&
				!strings.Contains(body, "!") {
				kept := out // so that out itself is not allocated on every call
				c.refine(&kept, body)
				out = kept
			}
		case member == "filter":
			out = *c.self
		case c.root == "Promise" || member == "Promise":
			out.Value = out.With(result.flat())
		}
	}
	if member == "Promise" && len(c.list) == 1 && c.list[0].function() != nil {
		// What is resolved is most often what the body's last request gave.
		out.Value = out.With(c.promised(c.list[0].function()))
	}
	return out
}

// promised returns what a promise's body hands to its first parameter.
func (c *site) promised(f *function) flow.Value {
	size := f.body.to - f.body.from
	if c.fuel < size || f.running {
		return flow.Value{}
	}
	c.fuel -= size
	settled := c.object(object{})
	c.enter(f, &arguments{list: []value{{obj: settled, member: "push"}}})
	return settled.added.Origin()
}

// subject is the receiver of a method of a string, or else the first argument.
func (c *site) subject() *value {
	if c.self.Text != "" || c.self.Taint != 0 || c.self.obj != nil && c.self.obj.module == "" || len(c.list) == 0 {
		return c.self
	}
	return c.arg(0)
}

// compute covers the calls that only make values.
func (c *site) compute(act action) (value, bool) {
	first := c.arg(0)
	switch act {
	case cleans:
		if c.name == "all" && c.self.member == "buckets" {
			return plain(flow.Value{Taint: flow.Listing}), true
		}
		return value{}, true
	case keeps:
		return c.keep()
	case requires:
		if c.lang == flow.CLike || c.name == "import" && c.method && c.root != "importlib" { // an object's own method
			break
		}
		if _, made := c.Written(first.Text); made && strings.HasSuffix(first.Text, ".json") {
			return plain(c.Read(first.Value).Origin()), true
		}
		if strings.HasPrefix(first.Text, "data:") && strings.Contains(first.Text[:min(len(first.Text), 64)], "base64,") ||
			first.Is(flow.Download) && strings.HasPrefix(first.Text, "data:") {
			c.Exec(c.lang, flow.Value{Taint: flow.Decoded}.With(first.Value), flow.InProcess, flow.Input{})
		}
		if first.Known() && len(first.Text) < 200 {
			m := c.module(first.Text)
			if scheme, _, isURL := strings.Cut(first.Text, "://"); isURL && loadsOverNetwork(scheme) {
				c.Exec(c.lang, c.Send(flow.Request{To: first.Value}), flow.InProcess, flow.Input{})
			} else if content, made := c.Written(first.Text); made {
				c.Exec(c.lang, content, flow.InProcess, flow.Input{})
			} else if loaded := c.load(&m); first.Is(flow.Decoded) {
				m.Taint = flow.Decoded
			} else if loaded != nil && (loaded.list || loaded.parsed) {
				return value{obj: loaded}, true
			}
			return m, true
		}
		if first.Text != "" {
			if content, made := c.Written(first.Text); made {
				c.Exec(c.lang, content, flow.InProcess, flow.Input{})
			} else if i := strings.LastIndex(first.Text, "}/"); i >= 0 && c.lang == flow.JavaScript {
				return c.module("." + first.Text[i+1:]), true
			}
		}
	case reflects:
		v, _ := c.field(first, c.arg(1).Text)
		v.Taint |= c.arg(1).Taint & flow.Decoded
		return v, true
	case getsVariable:
		c.reached++
		if c.acts++; len(c.list) == 0 && c.name == "getenv" {
			return c.environment(), true
		}
		return either(plain(c.Getenv(first.Text).With(first.Value)), *c.arg(1)), true
	case setsVariable:
		c.Setenv(first.Text, c.arg(1).flat())
	case listsEnvironment:
		return c.environment(), c.name != "vars" || c.root == "env" || c.root == "std"
	case gets:
		return c.lookUp()
	case defines:
		if c.name == "fetch" {
			return c.lookUp()
		}
	case givesHome:
		return value{Value: flow.Text("~"), root: "pathlib"}, true
	case givesMachine:
		return plain(flow.Value{Taint: flow.Machine}), in(c.root, "os", "socket", "getpass", "platform")
	case givesClipboard:
		if c.root == "keyring" || c.root == "keytar" {
			return plain(flow.From(flow.Key, "the keychain's "+first.Text)), true
		}
		return plain(flow.From(flow.Private, "the screen or the clipboard")),
			in(c.root, "pyperclip", "clipboardy", "PIL", "pyautogui", "mss") && len(c.list) == 0
	case givesTemporary:
		path := c.TempFile()
		if c.name == "gettempdir" || c.name == "tmpdir" {
			path = flow.Text("/tmp")
		}
		return value{Value: path, obj: c.object(object{path: &path})}, true
	case joins:
		return c.join()
	case formats:
		if c.self.Text != "" {
			args := flats(c.list)
			if c.named != nil {
				for _, f := range c.named.fields {
					args = append(args, f.flat().Shown())
				}
			}
			return plain(format(c.self.Value, args, "{")), true
		}
		return plain(format(first.Value, flats(c.list[min(1, len(c.list)):]), "%")), true
	case replaces:
		if with := c.arg(1).flat(); c.self.Text != "" && first.Text != "" && len(c.self.Text)*(1+len(with.Text)) < 16*flow.MaxText {
			out := strings.ReplaceAll(c.self.Text, strings.TrimPrefix(first.Text, "^"), with.Text)
			return plain(c.self.With(with).Retext(out[:min(len(out), max(len(c.self.Text), flow.MaxText))])), true
		}
	case splits:
		if c.name == "split" && c.subject().Known() && (c.root == "shlex" || first.Text == "" || first.Text == " ") {
			if first.member == `""` {
				return *c.self, true
			}
			list := c.object(object{list: true})
			for word := range strings.FieldsSeq(c.subject().Text[:min(len(c.subject().Text), 1024)]) {
				list.push(plain(c.subject().Retext(strings.Trim(word, `"'`))))
			}
			return value{obj: list}, true
		}
		if c.name != "split" && c.name != "partition" {
			return plain(c.self.flat().With(c.origins()).Narrowed()), true
		}
	case reverses:
		v := c.subject()
		if items := v.items(); len(items) == 1 && items[0].Known() {
			return plain(command.Decode(items[0].Value, decode.Reverse)), true
		} else if len(items) > 1 {
			list := c.object(object{list: true, items: slices.Clone(items), added: v.obj.added})
			slices.Reverse(list.items)
			return value{obj: list}, true
		}
	case tests:
		if slot := c.from.slot; slot != nil && strings.HasSuffix(slot.Text, "*") && flow.Interest(first.element().Text) > 3 {
			slot.Text = flow.Hole // one of a folder's files, which the test names
		}
		if c.root != "regexp" {
			c.refine(c.from.slot, first.element().Text)
		}
		return value{}, true
	case adds:
		return c.add()
	case serialises:
		v := c.subject().render()
		if c.name == "dump" || c.name == "safedump" {
			c.writeTo(c.arg(1), v)
		}
		return plain(v), true
	case parses:
		if in(c.root, "pickle", "marshal", "dill") {
			if first.Is(flow.Download) || first.Is(flow.Decoded) && !first.Opaque() { // stored state is often kept in base64
				c.Exec(flow.Unknown, first.Origin(), flow.InProcess, flow.Input{})
			}
		} else if c.root == "URI" {
			return *first, true
		}
		return value{Value: first.flat().Origin(), obj: parse(first.Text)}, true
	case prints:
		return c.print()
	default:
		return c.code(act)
	}
	return value{}, false
}

func (c *site) keep() (value, bool) {
	v := *c.subject()
	switch {
	case c.name == "encode" && c.root == "codecs", c.name == "tostring" && c.arg(0).Text == "base64":
		return plain(v.flat().Origin()), true
	case c.name == "path" || c.name == "purepath":
		return value{Value: flow.Join(flats(c.list), "/"), root: "pathlib"}, true
	case c.name == "url" && len(c.list) == 2:
		return plain(c.list[1].Shown().Plus(c.list[0].Value)), true
	case (c.name == "bytes" || c.name == "bytearray") && v.obj != nil:
		return plain(fromNumbers(v.items()).With(v.flat())), true
	case (c.name == "bytesio" || c.name == "stringio") && v.obj == nil:
		return value{Value: c.origins(), obj: c.object(object{})}, true
	case c.name == "set" && len(c.list) == 2:
		return c.add()
	case c.name == "str" || c.name == "string":
		return plain(v.render()), true
	}
	return v, true
}

func (c *site) lookUp() (value, bool) {
	first := c.arg(0)
	if c.name == "pop" && first.Known() {
		c.removes(c.at-1, first.Text)
	}
	switch {
	case isEnvironment(c.self):
		if c.name == "setdefault" {
			c.Setenv(first.Text, c.arg(1).flat())
		}
		c.acts, c.reached = c.acts+1, c.reached+1
		return either(plain(c.Getenv(first.Text).With(first.Value)), *c.arg(1)), true
	case c.name != "pop" && c.name != "setdefault" && c.self.Taint&flow.Download == 0 &&
		(isHTTP(c.root) || strings.HasPrefix(first.Text, "http") || c.name == "fetch" && !c.method):
		c.acts, c.reached = c.acts+1, c.reached+1
		return c.request(), true
	case first.Known() && c.method:
		v, slot := c.field(c.self, first.Text)
		if slot == nil && c.name == "setdefault" && c.self.obj != nil {
			c.self.obj.set(first.Text, *c.arg(1))
		}
		v.member = ""
		return either(v, *c.arg(1)), true
	}
	return plain(c.self.flat().Narrowed()), c.method
}

func (c *site) join() (value, bool) {
	first := c.arg(0)
	separator, list := c.self, first
	if c.self.obj != nil && c.self.obj.list || c.lang == flow.JavaScript && c.root != "path" && c.name == "join" && len(c.list) < 2 {
		separator, list = first, c.self
	} else if c.root == "strings" {
		separator = c.arg(1)
	}
	switch {
	case c.name == "withname":
		return value{Value: flow.Text("${dir}/").Plus(first.Value), root: "pathlib"}, true
	case c.name == "concat":
		if c.self.Text != "" {
			return plain(c.self.Plus(flow.Join(flats(c.list), ""))), true
		}
		return value{}, false
	case c.name == "resolve" && (c.root == "dns" || c.root == "resolver"):
		return c.act(resolves)
	case c.name == "resolve" && c.root != "path":
		return *c.subject(), true
	case c.name == "join" && list.obj != nil && list.obj.list && c.root != "path" && c.root != "os":
		if list.obj.parsed { // computed, so its one item stands for many
			return plain(list.flat().Origin()), true
		}
		return plain(flow.Join(flats(list.obj.items), separator.Text).With(list.flat())), true
	case c.name == "joinpath" || c.root == "pathlib" && c.self.Text != "":
		return value{Value: c.self.Shown().Plus(flow.Text("/")).Plus(flow.Join(flats(c.list), "/")), root: "pathlib"}, true
	case len(c.list) > 1 || c.root == "path":
		return plain(flow.Join(flats(c.list), "/")), true
	}
	return plain(list.flat()), true
}

// maxPushed bounds a list that grows at each call, as a cache does. Later items leave only their origins in it.
const maxPushed = 256

// add puts the arguments into the receiver.
func (c *site) add() (value, bool) {
	if c.name == "assign" && len(c.list) > 0 {
		c.self, c.from = &c.list[0], place{}
		c.arguments = &arguments{list: c.list[1:]}
	}
	if o := c.self.obj; o != nil && o.path != nil && c.self.root == "archive" {
		c.writeTo(c.self, c.Read(c.arg(0).Value).Origin())
		return value{}, true
	} else if c.name == "writestring" && c.writeTo(c.self, c.arg(0).flat()) {
		return value{}, true
	}
	if c.self.obj == nil && c.from.slot != nil {
		c.from.slot.obj = c.object(object{})
		c.self.obj = c.from.slot.obj
	}
	if o := c.self.obj; o != nil {
		for i := range c.list {
			if v := &c.list[i]; v.obj != nil && c.name != "append" && c.name != "push" &&
				len(v.obj.names)+len(v.obj.items) < 64 && v.obj != o {
				for j, n := range v.obj.names {
					o.set(n, *v.obj.fields[j])
				}
				o.items = append(o.items, v.obj.items[:min(len(v.obj.items), max(0, maxItems-len(o.items)))]...)
			} else if len(o.items) < maxPushed {
				o.push(*v)
			}
		}
		o.added = o.added.With(c.origins())
	}
	if base := c.from.base; base != nil && (base.obj == nil || !base.obj.class) {
		base.Value = base.With(c.origins())
	}
	out := *c.self
	out.Value = out.With(c.origins())
	return out, true
}

func (c *site) print() (value, bool) {
	separator := " "
	if sep := c.named.get("sep"); sep != nil {
		separator = sep.Text
	}
	v := flow.Join(flats(c.list), separator)
	if file := c.get("file"); file != nil && c.writeTo(file, v) || c.writeTo(c.self, v) {
		return value{}, true
	}
	if c.printed = c.printed.With(v); len(c.output) <= 4096 && len(v.Text) <= flow.MaxText && !v.Opaque() {
		c.output = append(append(c.output, v.Text...), '\n')
	}
	c.Say(v)
	return value{}, true
}

// code covers encoding and decoding.
func (c *site) code(act action) (value, bool) {
	v := c.subject().flat()
	codec := decode.Base64
	switch act {
	case packs:
		if v.Taint != 0 {
			v.Taint |= flow.Packed
		}
		return plain(v.Origin()), true
	case digests:
		c.Effects |= flow.Verifies
		return value{root: "hash"}, true
	case fromCodes:
		return plain(fromNumbers(c.list).With(c.origins())), true
	case decrypts:
		return plain(flow.Value{Taint: flow.Decoded}.With(c.origins())), true
	case decodesHex:
		codec = decode.Hex
	case inflates:
		if v.Is(flow.Download) {
			return plain(v), true
		}
		codec = decode.Inflate
	case decodes:
		if c.root == "hex" {
			codec = decode.Hex
		}
	case decodesBy:
		how := strings.ToLower(c.arg(len(c.list) - 1).Text)
		if c.name == "pack" && len(c.list) == 2 {
			how, v = strings.ToLower(c.arg(0).Text), c.arg(1).flat()
		}
		switch {
		case strings.HasPrefix(how, "base64"), how == "m" || how == "m0",
			c.name == "decode" && in(c.root, "base64", "STANDARD") && len(c.list) > 0 && c.self.Taint == 0:
		case strings.HasPrefix(how, "hex"), how == "h*":
			codec = decode.Hex
		case strings.HasPrefix(how, "rot") || c.name == "strrot13":
			codec = decode.Rot13
		case flow.HasPrefix(c.name, "unq", "une", "decodeuri") && strings.Count(v.Text, "%") > 8:
			codec = decode.Percent
		case c.name == "from" && c.arg(0).obj != nil && len(c.arg(0).obj.items) > 3 && isNumber(c.arg(0).obj.items[0].Text):
			return plain(fromNumbers(c.arg(0).obj.items)), true
		default:
			return *c.subject(), true
		}
	}
	return plain(command.Decode(v, codec)), true
}

// fromNumbers makes text of character codes. A single constant, such as a line
// end, hides nothing.
func fromNumbers(codes []value) flow.Value {
	var out []rune
	for i := range codes {
		n, err := strconv.ParseUint(codes[i].Text, 0, 21)
		if err != nil {
			return flow.Value{Taint: flow.Decoded}
		}
		out = append(out, rune(n))
	}
	if len(out) == 1 && (out[0]|0x20 < 'a' || out[0]|0x20 > 'z') {
		return flow.Text(string(out))
	}
	return flow.Value{Text: string(out), Taint: flow.Decoded}
}

// loadsOverNetwork reports whether a module's address may name another machine. A loader can make up a scheme of its own.
func loadsOverNetwork(scheme string) bool {
	return flow.HasAny(strings.ToLower(scheme), "http", "ftp", "${")
}
