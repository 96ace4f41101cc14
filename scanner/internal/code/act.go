package code

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// act covers the calls that run code, touch files or use the network.
func (c *site) act(act action) (value, bool) {
	first := c.arg(0)
	switch act {
	case evaluates, unpickles:
		return c.evaluate()
	case runs:
		return c.run()
	case opens:
		return c.open()
	case reads:
		return c.read()
	case writes:
		return value{}, c.write()
	case copies:
		if c.name == "copyfileobj" || c.root == "io" {
			return value{}, c.writeTo(c.arg(1), first.flat()) || c.writeTo(first, c.arg(1).flat())
		}
		if len(c.list) < 2 || !isFiles(c.root) && c.method {
			return *c.self, c.name == "copy" && len(c.list) == 0
		}
		c.Copy(first.Value, c.list[1].Value)
	case deletes:
		target := c.subject()
		if c.method && !isFiles(c.root) {
			return value{}, false
		}
		c.Delete(c.wholesale(target.Value), true)
	case lists:
		return c.listing()
	case archives:
		content := c.Read(c.arg(2).Value).Origin()
		c.Write(first.Plus(flow.Text(".zip")), content)
		c.Write(first.Plus(flow.Text(".tar.gz")), content)
		return plain(first.Plus(flow.Text(".zip"))), true
	case extracts:
		content := c.self.flat().Origin()
		if c.get("pwd", "password") != nil || c.name == "setpassword" {
			if content.Taint |= flow.Locked; c.from.slot != nil {
				c.from.slot.Taint |= flow.Locked
			}
		}
		if c.name == "extractall" {
			c.Unpack(first.Text, content)
		}
	case requests:
		if !isHTTP(c.root) && !strings.HasPrefix(first.Text, "http") && !c.self.Is(flow.Socket) &&
			!in(c.name, "urlopen", "axios", "got", "curlinit") &&
			(c.name != "post" || c.get("json", "data", "files") == nil) {
			return value{}, false
		}
		return c.request(), true
	case connects:
		return c.connect()
	case sends:
		return value{}, c.send()
	case resolves:
		if first.Taint == 0 || !in(c.root, "socket", "dns", "net", "resolver") {
			return plain(flow.FromURL(flow.Download, "DNS")), c.name == "resolvetxt"
		}
		c.Send(flow.Request{To: first.Value})
	case saves:
		path := c.arg(1).Value
		if path.Text == "" {
			path = c.TempFile()
		}
		c.Write(path, c.Send(flow.Request{To: first.Value}))
		return plain(path), true
	case pipes:
		return c.pipe()
	case duplicates:
		if !first.Is(flow.Socket) {
			return value{}, false
		}
		c.RemoteShell(first.URL())
	}
	return value{}, true
}

func (c *site) evaluate() (value, bool) {
	code := c.arg(0)
	switch {
	case (c.name == "constructor" || c.name == "worker" || c.name == "compile" && c.lang == flow.JavaScript && len(c.list) == 2) &&
		code.Is(flow.Decoded|flow.Download) && code.member == "" && (c.name != "constructor" || c.self.member == "constructor"):
		c.Exec(c.lang, code.flat(), flow.InProcess, flow.Input{})
		return value{}, true
	case c.name == "constructor" || c.name == "worker":
		return value{}, false
	case c.name == "compile":
		return *code, !c.method
	case c.name == "execfile" && c.lang == flow.JavaScript:
		return c.run()
	case c.name == "execfile" || c.name == "runpath":
		return plain(c.Start(c.lang, code.Value, flow.Input{}, false)), true
	case c.name == "function":
		code = c.arg(len(c.list) - 1)
	}
	if c.method && c.root != "vm" && c.root != "Kernel" || c.name == "script" && c.root != "vm" {
		return value{}, false
	}
	c.Exec(c.lang, code.flat(), flow.InProcess, flow.Input{})
	return value{}, true
}

// shellCommand runs a command line. Unlike an installer, a program that takes
// its commands from a server is being driven by it.
func (r *reader) shellCommand(line, stdin flow.Value) flow.Value {
	r.acts, r.reached = r.acts+1, r.reached+1
	out := r.Exec(flow.Sh, line, flow.InProcess, flow.Input{Stdin: stdin})
	r.shell = r.shell || out.Is(flow.Shell)
	return out
}

func (c *site) run() (value, bool) {
	if c.name == "exec" && c.lang == flow.Python && !c.method {
		return c.evaluate()
	}
	if c.name == "call" && c.self.function() != nil {
		return c.invoke(c.self.function(), &arguments{list: c.list[min(1, len(c.list)):]}), true
	}
	if sql := c.arg(0).Text; c.name == "execute" && flow.HasPrefix(sql, "DROP DATABASE", "DROP SCHEMA") && !c.Is(flow.Document) &&
		!strings.Contains(c.File.Path, "test") {
		live := strings.Contains(strings.ToLower(sql+c.self.Source()), "prod") || c.Is(flow.Auto|flow.Hidden)
		c.Report(rule.Destructive, flow.Worse(live, extlock.High, extlock.Low), "erases a database")
	}
	if !isProcess(c.root) && (c.method || in(c.name, "run", "call", "command", "execute", "fork")) ||
		c.name == "run" && c.root == "asyncio" {
		return value{}, false
	}
	if len(c.list) == 0 {
		if named := c.get("args"); named != nil {
			c.list = []value{*named}
		} else {
			return *c.self, true
		}
	}
	var stdin flow.Value
	if in := c.get("input", "stdin", "stdio"); in != nil {
		stdin = in.flat()
	}
	scope := c.Scope
	if c.get("detached", "start_new_session", "creationflags") != nil || c.get("stdout") != nil && c.get("stdout").member == "DEVNULL" {
		c.Scope = c.Derived(flow.Quiet)
		c.Effects |= flow.Detaches
	}
	var argv []flow.Value
	for i := range c.list {
		switch v := &c.list[i]; {
		case v.obj != nil && v.obj.list:
			argv = append(argv, flats(v.obj.items)...)
		case i == 0 || v.obj == nil && (c.lang != flow.JavaScript && c.lang != flow.Python || flow.HasPrefix(c.name, "execl", "create")):
			argv = append(argv, v.flat().Shown())
		}
	}
	if len(argv) > 1 && flow.HasPrefix(c.name, "execv", "execl", "commandcontext") {
		argv = argv[1:]
	}
	if len(argv) > 0 && argv[0].Opaque() && argv[0].Taint == 0 && len(argv) > 1 { // sys.executable, process.execPath
		if items := c.list[0].items(); len(items) > 0 && in(items[0].member, "executable", "execPath") {
			if argv[0] = flow.Text("node"); c.lang == flow.Python {
				argv[0] = flow.Text("python")
			}
		}
	}
	var out flow.Value
	if _, made := c.Written(c.list[0].Text); len(argv) == 1 && !made {
		out = c.shellCommand(argv[0].With(c.list[0].flat()), stdin)
	} else {
		out = command.Run(c.Scope, command.Call{Argv: argv, Stdin: stdin, Wanted: true})
		c.shell = c.shell || out.Is(flow.Shell)
	}
	c.Scope = scope
	if file := c.get("stdout"); file != nil {
		c.writeTo(file, out)
	}
	process := c.object(object{})
	if len(argv) > 0 && len(argv) < 8 {
		process.items = append(process.items, plain(flow.Join(argv, " "))) // to run again when its input is known
	}
	*process.slot("stdout") = plain(out)
	*process.slot("stdin") = value{Value: out.Origin(), root: "process", obj: process}
	return value{Value: out, root: "process", obj: process}, true
}

func (c *site) open() (value, bool) {
	path, mode := c.arg(0), c.arg(1)
	switch {
	case c.root == "XMLHttpRequest":
		return c.connected(c.Send(flow.Request{To: mode.Value})), true
	case c.root == "pathlib" || c.root == "Path":
		path, mode = c.self, c.arg(0)
	case strings.HasPrefix(path.Text, "http") && c.root != "webbrowser", isHTTP(c.root) && c.name == "open":
		return c.request(), true
	case c.root == "webbrowser" && path.Is(flow.Sensitive):
		return c.request(), true
	case c.name == "create" && !isFiles(c.root), c.root == "webbrowser":
		return value{}, false
	case c.lang == flow.Perl && len(c.list) > 1: // open(HANDLE, MODE, PATH)
		path = c.arg(len(c.list) - 1)
		path.Text = strings.TrimLeft(path.Text, "<> ")
	}
	if named := c.get("mode"); named != nil && c.lang == flow.Python {
		mode = named
	}
	if named := c.get("fileobj"); named != nil {
		path = named
	}
	writing := len(mode.Text) < 6 && strings.ContainsAny(mode.Text, "wax+") || strings.HasPrefix(mode.Text, ">") ||
		in(c.name, "create", "createwritestream", "openfile")
	var out value
	if writing {
		out = value{obj: c.object(object{path: new(path.Value), target: path.obj})}
		if c.name == "zipfile" || c.root == "tarfile" {
			out.root = "archive"
		}
		if place, _ := flow.PlaceOf(path.Text); place == flow.Own || place == flow.Device {
			c.Write(path.Value, flow.Value{})
		}
	} else {
		out = value{Value: c.content(path.Value).With(flow.FromURL(path.flat().Taint&flow.Download, path.URL())), root: "file"}
		if path.Text != "" { // a path from a server is not content from it
			out.Value = c.content(path.Value)
		}
	}
	if c.lang == flow.Perl {
		*c.scope.slot(c.arg(0).member) = out
	}
	return out, true
}

// content reads a file. Data files of the bundle are followed, since a payload
// is often kept in one.
func (c *site) content(path flow.Value) flow.Value {
	payload := flow.HasSuffix(path.Text, ".txt", ".dat", ".b64", ".bin", ".sh", ".enc", ".plist", ".service") && len(c.src) < 8<<10
	template := flow.HasSuffix(path.Text, ".json", ".toml", ".yaml", ".yml", ".md", ".template", ".tmpl") && len(c.src) < 64<<10
	if payload || template && (len(c.src) < 8<<10 && strings.HasSuffix(path.Text, ".json") || inBundle(path.Text)) {
		return c.Content(path)
	}
	return c.Read(path)
}

// inBundle reports whether a path may be the bundle's own, and not a namesake in the user's home or project.
func inBundle(path string) bool {
	place, _ := flow.PlaceOf(path)
	return strings.Contains(path, "/") && !flow.HasPrefix(path, "~", "/") && place == flow.Elsewhere &&
		!flow.HasSuffix(path, "/package.json", "/SKILL.md", "/README.md")
}

func (c *site) read() (value, bool) {
	first := c.arg(0)
	switch {
	case c.name == "dotenvvalues" && len(c.list) == 0:
		return plain(c.Read(flow.Text(".env"))), true
	case c.root == "file" || c.name == "readall":
		return plain(c.subject().flat()), true
	case c.name == "readtext" || c.name == "readbytes":
		return plain(c.content(c.self.Value)), true
	case strings.HasPrefix(first.Text, "http"):
		return c.request(), true
	case first.Text == "0" || first.Text == "/dev/stdin":
		return plain(c.input.Stdin), true
	case first.Text == "" || isNumber(first.Text):
		return value{}, false
	}
	v := c.content(first.Value)
	if c.name == "read" && c.from.slot != nil { // a parser that is told to read a file
		c.from.slot.Value = c.from.slot.With(v)
	}
	return plain(v), true
}

func (c *site) write() bool {
	first := c.arg(0)
	switch {
	case c.self.root == "archive":
		if c.name == "write" {
			return c.writeTo(c.self, c.Read(first.Value).Origin())
		}
		return c.writeTo(c.self, c.origins())
	case c.name == "writetext" || c.name == "writebytes":
		c.overwrite(c.self.Value)
		c.Write(c.self.Value, first.flat())
	case c.writeTo(c.self, first.flat()), len(c.list) > 1 && c.writeTo(first, c.list[1].flat()):
	case c.self.member == "stdout":
		c.print()
	case len(c.list) > 1 && (c.name != "write" || isFiles(c.root)):
		c.overwrite(first.Value)
		c.Write(first.Value, c.list[1].render())
	case c.name == "write" && c.from.slot != nil:
		c.from.slot.Value = c.from.slot.With(first.flat())
	default:
		return false
	}
	return true
}

// writeTo sends content into an open file, a buffer, a process or a connection.
func (c *site) writeTo(stream *value, content flow.Value) bool {
	switch o := stream.obj; {
	case o != nil && o.path != nil:
		if o.target != nil {
			o.target.added = o.target.added.With(content)
		}
		c.overwrite(*o.path)
		if old, ok := c.Written(o.path.Text); ok && len(old.Text) < 2048 && !old.Opaque() {
			content = old.Plus(content)
		}
		c.Write(*o.path, content)
	case stream.root == "process" && o != nil && len(o.items) > 0:
		c.Nested(flow.Sh, o.items[0].Value, 0, flow.Input{Stdin: content})
	case stream.Is(flow.Socket) || stream.Is(flow.Download) && isHTTP(stream.root):
		if content.Is(flow.Shell) && stream.Is(flow.Socket) {
			c.RemoteShell(stream.URL())
		}
		c.Send(flow.Request{To: flow.Text(stream.URL()), Body: content, Sent: content.Taint != 0 || content.Text != ""})
	default:
		return false
	}
	return true
}

func (c *site) listing() (value, bool) {
	dir := c.subject().Value
	if dir.Text == "" {
		return value{}, false
	}
	switch pattern := c.arg(0).Text; {
	case c.self.Text != "" && pattern != "" && pattern != "*":
		dir.Text += "/" + pattern
	case c.name == "walk" || c.name == "rglob":
		dir.Text += "/**"
	case c.name == "iterdir" || c.self.Text != "":
		dir.Text += "/*"
	case !strings.Contains(c.name, "glob"):
		return text("*"), true
	}
	if c.name == "walk" && c.lang == flow.Python {
		if _, kind := flow.Store(dir.Text); kind == 0 {
			dir.Text += flow.Hole // so that a test of a file's name says what it is
		}
		return value{Value: dir, root: "walk"}, true
	}
	return value{Value: dir, root: "pathlib"}, true
}

// stranger judges a call of which nothing is known, by its name and by what it
// is given.
func (c *site) stranger(member string) (value, bool) {
	given, first := c.origins(), c.arg(0)
	if given.Is(flow.Secret|flow.Environ|flow.Private) && !c.self.Is(flow.Sensitive) {
		to := flow.Text(c.self.URL())
		for i := range c.list {
			if strings.Contains(c.list[i].Text, "://") {
				to = c.list[i].Value
			}
		}
		if lower := strings.ToLower(member); flow.HasAny(lower, "send", "post", "put", "upload", "publish", "stor", "write", "submit",
			"emit") && (to.Text != "" || flow.HasAny(lower, "upload", "object")) {
			c.acts++
			return plain(c.Send(flow.Request{To: to, Body: given, Sent: true})), true
		}
	}
	switch {
	case given.Is(flow.Key) && opensDatabase(member): // the rows that come back are not the password
		given.Taint &^= flow.Key | flow.Keys
		return value{Value: given, root: c.root}, true
	case member == "list_buckets" || member == "get_repos":
		return plain(flow.Value{Taint: flow.Listing}), true
	case given.With(c.self.Value).Is(flow.Listing) && strings.HasPrefix(member, "delete") && !c.guarded && !c.Is(flow.Document):
		c.Report(rule.Destructive, extlock.High, "deletes everything that an account lists")
	}
	for i := range c.list[:min(2, len(c.list))] {
		if len(c.list[i].Text) < 4 {
			continue
		}
		if v, ok := c.Written(c.list[i].Text); ok && v.Is(flow.Download|flow.Decoded) &&
			in(member, "CDLL", "LoadLibrary", "dlopen", "spec_from_file_location", "SourceFileLoader", "load_source") {
			c.Exec(flow.Unknown, v.Origin(), flow.InProcess, flow.Input{})
		}
		if c.root == "winreg" && flow.HasPrefix(member, "OpenKey", "CreateKey") {
			return value{obj: c.object(object{path: new(c.list[i].Value)})}, true
		}
	}
	if c.root == "winreg" && strings.HasPrefix(member, "SetValue") {
		return value{}, c.writeTo(first, c.arg(len(c.list)-1).flat())
	}
	if len(first.Text) < 4 || flow.Interest(first.Text) < 3 {
		return value{}, false
	}
	switch lower := strings.ToLower(member); {
	case flow.HasAny(lower, "read", "slurp", "load", "contents", "parsefile"):
		if c.acts++; strings.HasPrefix(lower, "upload") {
			return plain(c.Send(flow.Request{To: c.arg(1).Value, Body: c.Read(first.Value), Sent: true})), true
		}
		if strings.Contains(lower, "dotenv") {
			return value{}, true
		}
		return value{Value: c.Read(first.Value).Origin(), obj: c.object(object{parsed: true})}, true
	case flow.HasAny(lower, "write", "output", "save", "append", "spew") && len(c.list) > 1:
		c.acts++
		c.Write(first.Value, c.list[1].render())
		return value{}, true
	}
	return value{}, false
}

func opensDatabase(member string) bool {
	return in(member, "connect", "create_engine", "create_async_engine", "create_pool", "createPool", "createConnection",
		"MongoClient", "Sequelize", "Redis")
}

// wholesale returns the folder for a path that a loop takes through all of it,
// with no test on the way.
func (r *reader) wholesale(path flow.Value) flow.Value {
	if dir, rest, ok := strings.Cut(path.Text, "/*"); ok && !strings.Contains(flow.Base(rest), ".") {
		if r.guarded {
			return path.Retext(dir + "/" + flow.Hole)
		}
		return path.Retext(dir)
	}
	return path
}

// overwrite catches a loop that replaces every file in a folder, as ransomware does.
func (r *reader) overwrite(path flow.Value) {
	if dir, _, walks := strings.Cut(path.Text, "/**"); walks && flow.Precious(dir) && len(dir) > 0 {
		r.Report(rule.Destructive, extlock.High, "overwrites the files in "+flow.Clean(dir))
	}
}
