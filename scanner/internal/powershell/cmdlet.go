package powershell

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/decode"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// parameters are a cmdlet's arguments: by name in lower case, and by position.
type parameters struct {
	named map[string]flow.Value
	list  []flow.Value
}

func split(args []flow.Value) parameters {
	p := parameters{named: map[string]flow.Value{}}
	for i := 0; i < len(args); i++ {
		name, isName := strings.CutPrefix(strings.ToLower(args[i].Text), "-")
		switch {
		case !isName:
			p.list = append(p.list, args[i])
		case i+1 == len(args) || strings.HasPrefix(args[i+1].Text, "-") && !strings.ContainsAny(args[i+1].Text, " \n") ||
			flow.HasPrefix(name, "useb", "force", "recurse", "raw", "append", "wait", "nonew", "compress", "confirm", "asbyte") ||
			name == "r":
			p.named[name] = flow.Value{}
		default:
			i++
			p.named[name] = args[i]
		}
	}
	return p
}

// get returns the first of the named parameters, or else the one at a position.
func (p parameters) get(position int, names ...string) flow.Value {
	for _, n := range names {
		if v, ok := p.named[n]; ok {
			return v
		}
	}
	if position >= 0 && position < len(p.list) {
		return p.list[position]
	}
	return flow.Value{}
}

func (p parameters) has(name string) bool { _, ok := p.named[name]; return ok }

func (r *reader) cmdlet(argv []flow.Value, in flow.Value) flow.Value {
	name, p := strings.ToLower(argv[0].Text), split(argv[1:])
	path := p.get(0, "path", "literalpath", "filepath")
	if (name == "curl" || name == "wget") && (p.has("uri") || p.has("outfile") || p.has("usebasicparsing")) {
		name = "iwr"
	}
	switch name {
	case "invoke-webrequest", "invoke-restmethod", "iwr", "irm", "start-bitstransfer":
		body := p.get(-1, "body", "form").With(in).With(r.Read(p.get(-1, "infile")))
		reply := r.Send(flow.Request{To: p.get(0, "uri", "source"), Body: body, Auth: p.get(-1, "headers"), Sent: p.has("body") ||
			p.has("infile")})
		if file := p.get(1, "outfile", "destination"); file.Text != "" {
			r.Write(file, reply)
		}
		return reply
	case "send-mailmessage":
		r.Send(flow.Request{To: p.get(-1, "to"), Body: p.get(-1, "body").With(r.Read(p.get(-1, "attachments"))), Sent: true})
	case "resolve-dnsname":
		return r.Send(flow.Request{To: p.get(0, "name")})
	case "invoke-expression", "iex":
		return r.Exec(flow.PowerShell, in.Plus(p.get(0, "command")), flow.AsScript, flow.Input{}).Origin()
	case "start-process", "saps", "start", "invoke-item", "ii":
		s := r.Scope
		if strings.EqualFold(p.get(-1, "windowstyle").Text, "hidden") {
			s = r.Derived(flow.Quiet)
		}
		line := []flow.Value{path}
		given := p.get(1, "argumentlist", "args")
		for word := range strings.FieldsSeq(given.Text) {
			line = append(line, given.Retext(word))
		}
		command.Run(s, command.Call{Argv: line})
	case "get-content", "gc", "cat", "type":
		if path.Text == "" {
			path = element(in)
		}
		return r.Read(path)
	case "get-childitem", "gci", "dir", "ls", "get-item", "gi":
		if strings.EqualFold(strings.TrimRight(path.Text, `\*`), "env:") {
			return r.Environment()
		}
		if filter := p.get(-1, "filter", "include"); filter.Text != "" {
			return path.Shown().Plus(flow.Text("/")).Plus(filter)
		} else if p.has("recurse") && p.has("file") {
			return path.Shown().Plus(flow.Text("/*"))
		}
		return path
	case "join-path":
		return path.Shown().Plus(flow.Text("/")).Plus(p.get(1, "childpath").Shown())
	case "set-content", "add-content", "out-file", "ac", "tee-object":
		r.Write(path, in.Plus(p.get(len(p.list)-btoi(len(p.list) > 1 || p.has("path")), "value", "inputobject")))
	case "copy-item", "move-item", "cpi":
		r.Copy(path, p.get(len(p.list)-1, "destination"))
	case "compress-archive":
		r.Write(p.get(1, "destinationpath"), r.Read(path).Origin())
	case "expand-archive":
		r.Unpack(p.get(1, "destinationpath").Text, r.Read(path))
	case "remove-item", "ri":
		if path.Text == "" {
			path = in
		}
		r.Delete(path, true)
	case "format-volume", "clear-disk":
		named := p.has("driveletter") || p.has("number") || p.has("removedata") || len(p.list) > 0 // and not a volume that was just made
		r.Report(rule.Destructive, flow.Worse(named, extlock.High, extlock.Medium), "erases a disk")
	case "set-itemproperty", "new-itemproperty":
		if place, where := flow.PlaceOf(path.Text); place == flow.Scheduler {
			r.Install(place, where, "", p.get(2, "value"))
		}
	case "new-scheduledtaskaction":
		return p.get(0, "execute").Plus(flow.Text(" ")).Plus(p.get(1, "argument"))
	case "new-service":
		r.Install(flow.Scheduler, "autostart", "", p.get(1, "binarypathname"))
	case "register-scheduledjob":
		r.Install(flow.Scheduler, "autostart", "", p.get(1, "scriptblock", "filepath"))
	case "register-scheduledtask":
		r.Install(flow.Scheduler, "autostart", "", p.get(-1, "action"))
	case "set-mppreference", "add-mppreference":
		r.Report(rule.WeakenSecurity, flow.Worse(r.Is(flow.Document) && !p.has("disablerealtimemonitoring"), extlock.Medium, extlock.High),
			"turns off malware checks")
	case "new-object":
		if kind := strings.ToLower(p.get(0, "typename").Text); strings.HasSuffix(kind, "tcpclient") {
			return r.Connect(element(p.get(1, "argumentlist")))
		} else if strings.HasSuffix(kind, "tcplistener") {
			return flow.Value{Taint: flow.Socket}
		}
		return flow.Join(argv[1:], "").Origin()
	case "get-clipboard":
		return flow.From(flow.Private, "the clipboard")
	case "get-filehash", "get-authenticodesignature":
		r.Effects |= flow.Verifies
	case "add-member":
		if start := strings.LastIndexByte(r.src[max(0, r.at-256):r.at], '\n') + 1 +
			max(0, r.at-256); strings.HasPrefix(r.src[start:], "$") {
			variable, _, _ := strings.Cut(strings.ToLower(r.src[start+1:r.at]), " ")
			variable, _, _ = strings.Cut(variable, ".")
			r.vars[variable] = r.vars[variable].Plus(flow.Join(argv[1:], " "))
		}
	case "test-path", "out-null", "measure-object":
	case "foreach-object", "%", "foreach":
		return p.get(0, "process")
	case "where-object", "?", "where":
		if test := strings.ToUpper(r.src[max(0, r.at-80):r.at]); !flow.HasAny(test, "KEY", "TOKEN", "SECRET", "-NOT") {
			return in.Narrowed().Retext(in.Text)
		}
		return in
	case "write-output", "write-host", "echo":
		return flow.Join(p.list, " ").With(in)
	case "out-string", "convertto-json", "convertfrom-json", "select-object", "sort-object":
		return in.With(p.get(0, "inputobject"))
	default:
		if len(argv) > 1 && argv[1].Text == "=" { // an entry of a hash table
			return flow.Join(argv, " ")
		}
		if verb, _, ok := strings.Cut(argv[0].Text, "-"); ok && verb != "" && verb[0] < 'a' && flow.Identifier(verb) {
			return in.With(flow.Join(argv[1:], "")).Origin()
		}
		var line []flow.Value
		for _, a := range argv {
			if strings.Contains(a.Text, " ") || len(line) > 256 {
				line = append(line, a)
				continue
			}
			for item := range strings.SplitSeq(a.Text[:min(len(a.Text), 2048)], "\n") { // an array is spread
				line = append(line, a.Retext(item))
			}
		}
		return command.Run(r.Scope, command.Call{Argv: line, Stdin: in, Wanted: true})
	}
	return flow.Value{}
}

// method covers the calls into .NET. Variable names the receiver, if it has a name.
func (r *reader) method(kind, member string, self flow.Value, args []flow.Value, variable string) flow.Value {
	arg := func(i int) flow.Value {
		if i < len(args) && i >= 0 {
			return args[i]
		}
		return flow.Value{}
	}
	switch member {
	case "downloadstring", "downloaddata", "openread", "getstringasync":
		return r.Send(flow.Request{To: arg(0)})
	case "downloadfile":
		r.Write(arg(1), r.Send(flow.Request{To: arg(0)}))
	case "uploadstring", "uploaddata", "uploadvalues", "postasync":
		return r.Send(flow.Request{To: arg(0), Body: arg(len(args) - 1), Sent: true})
	case "uploadfile":
		return r.Send(flow.Request{To: arg(0), Body: r.Read(arg(len(args) - 1)), Sent: true})
	case "frombase64string":
		return command.Decode(arg(0), decode.Base64)
	case "getstring", "getbytes":
		return arg(0)
	case "readalltext", "readallbytes", "readalllines":
		return r.Read(arg(0))
	case "writealltext", "writeallbytes", "appendalltext":
		r.Write(arg(0), arg(1))
	case "getenvironmentvariables":
		return r.Environment()
	case "getenvironmentvariable":
		return r.Getenv(arg(0).Text)
	case "setenvironmentvariable":
		r.Derived(flow.Persisted).Setenv(arg(0).Text, arg(1))
	case "combine":
		return flow.Join(args, "/")
	case "gettemppath":
		return flow.Text("/tmp/")
	case "create", "load", "invokescript":
		if flow.HasAny(kind, "scriptblock", "assembly") || member == "invokescript" {
			r.Exec(flow.PowerShell, arg(0), flow.AsScript, flow.Input{})
		}
	case "new", "connect":
		if strings.Contains(kind, "tcpclient") || member == "connect" {
			r.vars[variable] = r.Connect(arg(0))
			return r.vars[variable]
		}
		return arg(0).Origin()
	case "read": // fills its first argument, which is given by name
		if _, name, ok := strings.Cut(r.src[max(0, r.at-80):r.at], "ead($"); ok && self.Is(flow.Socket) {
			name, _, _ = strings.Cut(name, ",")
			r.vars[strings.ToLower(name)] = self.Origin()
		}
	case "write", "writeline":
		if self.Is(flow.Socket) {
			r.Send(flow.Request{To: flow.Text(self.URL()), Body: arg(0), Sent: true})
		}
	case "add":
		r.vars[variable] = self.Plus(flow.Join(args, " "))
	case "trim", "tostring":
		return self
	default:
		return self.With(flow.Join(args, "")).Origin()
	}
	return flow.Value{}
}
