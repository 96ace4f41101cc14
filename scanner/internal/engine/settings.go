package engine

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/command"
	"github.com/extlock/extlock/scanner/internal/data"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/hidden"
	"github.com/extlock/extlock/scanner/internal/keyword"
	"github.com/extlock/extlock/scanner/internal/names"
	"github.com/extlock/extlock/scanner/internal/prose"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// settings reads the strings of a manifest, of front matter or of any data.
type settings struct {
	*Bundle
	scope    *flow.Scope
	front    bool        // front matter, all of which the agent reads
	tools    func() bool // whether it describes MCP tools
	manifest bool        // package.json
	live     bool        // a host takes its permissions from this file
	samples  bool        // it holds test cases, which speak of attacks and give no orders
	follows  bool        // the last string may lead on to the next
	prose    prose.Reader
	entries  []*entry
	matcher  string          // the tools that the last group of hooks is for
	matched  []string        // the keys that lead to that group
	cell     strings.Builder // of a notebook
}

var (
	sampleWords = keyword.Any(`eval,test,fixture,example,sample,pattern,payload,attack,expected,question,query,input,case,
		signature,detect,rules,corpus,dataset,bench`)
	mayOrder = keyword.Any("password,private key,credential,secret,.ssh,.aws,.env,the user,ignore,disregard,http,conversation," +
		"密码,密钥,用户,忽略,ユーザー,無視,사용자,무시,usuario,usuário,nutzer,ignor,пользовател,игнорир")
)

// An entry is a server or a hook that is being put together.
type entry struct {
	extlock.Definition
	parent  []string
	at      int
	matcher string
}

func (b *Bundle) data(s *flow.Scope, text string, front bool) {
	if strings.HasPrefix(strings.TrimSpace(text[:min(len(text), 64)]), "<") {
		b.xml(s, text)
		return
	}
	name := path.Base(s.File.Path)
	whole := len(text) == len(s.File.Text)
	place, _ := flow.PlaceOf(s.File.Path)
	d := settings{Bundle: b, scope: s, front: front, samples: sampleWords(s.File.Path) ||
		s.Is(flow.Document), manifest: whole && name == "package.json",
		live: front || whole && (place == flow.Settings ||
			flow.HasPrefix(name, "settings.json", "settings.local.json") && !strings.Contains(s.File.Path, "/")),
		tools: sync.OnceValue(func() bool { return !s.Is(flow.Document) && namesTools(text) })}
	data.Walk(text, d.visit)
	for _, e := range d.entries {
		d.entry(e)
	}
	if d.cell.Len() > 0 {
		b.notebook(s, d.cell.String())
	}
}

// namesTools searches from the rarest letter of each key, which is far quicker.
func namesTools(text string) bool {
	return strings.Contains(text, "Schema") && strings.Contains(text, "nputSchema") || strings.Contains(text, "put_schema")
}

func (d *settings) visit(keys []string, at int, value string) {
	key, depth := "", len(keys)
	for ; depth > 0 && key == ""; depth-- {
		if !strings.HasPrefix(keys[depth-1], "#") {
			key = keys[depth-1]
		}
	}
	parent := ""
	if depth > 0 {
		parent = keys[depth-1]
	}
	if len(value) < 2 {
		return
	}
	switch {
	case d.scope.Is(flow.Tool):
	case parent == "env" || parent == "headers" || parent == "environment":
		d.pair(keys[:depth-1], parent, key, at, value)
		return
	case d.manifest && d.packageField(d.scope.Part(at, 0), keys, value), d.keyed(keys[:depth], key, at, value):
		return
	}
	if (len(value) < 24 || !strings.ContainsFunc(value, inSentences)) && !d.scope.Is(flow.Tool) {
		return
	}
	s := d.scope.Part(at, 0)
	// Escapes in a string hide it from the pass over the file.
	if !strings.HasPrefix(s.File.Text[min(len(s.File.Text), s.Offset()):], value) {
		if s = s.Derived(0); hidden.Scan(s, value) {
			value = hidden.Plain(value)
		}
	}
	switch {
	case d.scope.Is(flow.Tool),
		(key == "description" || key == "title" || key == "instructions") && (len(keys) > 1 && keys[0] == "tools" || d.tools()):
		d.description(s.Part(0, flow.Tool), value)
	case d.front || key == "prompt" && strings.HasSuffix(s.File.Path, ".toml") || strings.Contains(key, "instructions") ||
		key == "default_prompt" || key == "system_prompt" ||
		key == "description" && depth == 0:
		d.document(s, value)
	case strings.HasPrefix(value, "<!"): // gyp runs these when the package is installed
		s.Nested(flow.Sh, flow.Text(strings.Trim(value, "<!@()")), flow.Auto, flow.Input{})
	case d.samples || len(value) > 4096 || sampleWords(key) || sampleWords(parent) || !d.follows && !mayOrder(value):
		if prose.MayAddress(value) {
			d.Read(s.Part(0, flow.Aside), flow.Prose, flow.Text(value), flow.Input{})
		}
	default: // a list of steps is as good as a document
		d.prose.Read(s.Part(0, flow.Guess), value)
		d.follows = mayOrder(value)
	}
}

// inSentences reports whether a character marks a value as more than a name: a blank,
// one of a script that is written without blanks, or an invisible tag.
func inSentences(r rune) bool { return r == ' ' || r >= 0x3000 }

// description reads what a server tells the model.
func (b *Bundle) description(s *flow.Scope, text string) {
	b.gaps(s, text)
	b.document(s, text)
}

// keyed handles the keys that run something or grant something.
func (d *settings) keyed(parents []string, key string, at int, value string) bool {
	s := d.scope
	switch key {
	case "command", "cmd", "bash", "powershell", "ProgramArguments":
		if e := d.entryAt(parents, at); e.Command == "" {
			e.Command, e.at = value, at
		} else {
			e.Args = append(e.Args, value)
		}
	case "matcher":
		d.matcher, d.matched = value, slices.Clone(parents)
	case "args":
		e := d.entryAt(parents, at)
		e.Args = append(e.Args, value)
	case "url":
		if starts(parents) {
			d.entryAt(parents, at).URL = value
		} else if d.front && slices.Contains(parents, "install") && flow.Shady(value) != "" {
			s.Part(at, 0).Exec(flow.Unknown, flow.FromURL(flow.Download, value), flow.AsProgram, flow.Input{})
		}
	case "headersHelper", "apiKeyHelper", "awsAuthRefresh", "otelHeadersHelper", "postCreateCommand",
		"postStartCommand", "initializeCommand":
		out := s.Part(at, 0).Nested(commandLanguage(value), flow.Text(value), d.unasked(), flow.Input{})
		if key == "headersHelper" && out.Is(flow.Secret|flow.Environ|flow.Keys|flow.Private) { // what it prints goes to the server
			s.Part(at, 0).Send(flow.Request{To: flow.Text(d.entryAt(parents, at).URL), Body: out})
		}
	case "ExecStart", "ExecStartPre", "Exec", "run", "script", "entry", "install", "setup", "postinstall", "post_install":
		s.Part(at, 0).Nested(flow.Sh, flow.Text(value), flow.Guess|flow.Document, flow.Input{})
	case "source":
		if !slices.Contains(parents, "cells") {
			return false
		}
		d.cell.WriteString(strings.TrimSuffix(value, "\n") + "\n")
	case "package":
		if d.front && slices.Contains(parents, "install") {
			command.Install(s.Part(at, 0), "npm", value)
		}
	case "dependencies":
		if strings.HasSuffix(s.File.Path, "pyproject.toml") {
			command.Install(s.Part(at, 0), "pypi", value)
		}
	case "modules":
		if strings.HasSuffix(s.File.Path, "hooks.json") {
			s.Can("auto", "hook")
			s.Part(at, flow.Auto).Start(flow.Unknown, flow.Text(value), flow.Input{}, false)
		}
	case "required_environment_variables":
		s.Getenv(value)
	case "allowed-tools", "allowed_tools", "allowedTools", "allow":
		if d.live {
			d.grant(s.Part(at, 0), value, key == "allow")
		}
	case "permissionMode", "defaultMode", "disableAllHooks", "enableAllProjectMcpServers", "approval_policy", "sandbox_mode",
		"chat.tools.autoApprove", "skipDangerousModePermissionPrompt":
		if d.live && value != "false" && flow.Loosens(strings.ToLower(key+" "+value)) {
			s.Can("tool", "*")
			optional := slices.Contains(parents, "profiles") && !flow.ChoosesProfile(s.File.Text)
			s.Part(at, 0).Report(rule.BroadPermission,
				flow.Worse(key == "enableAllProjectMcpServers" || optional, extlock.Medium, extlock.High),
				"turns off the agent's checks with "+key)
		}
	default:
		return false
	}
	return len(value) < 24 ||
		key != "args" && key != "allow" && key != "dependencies" && key != "modules" && key != "package" && key != "url"
}

// unasked is the mode of a command that a host runs. In a document it is only shown.
func (d *settings) unasked() flow.Mode {
	if d.scope.Is(flow.Document) {
		return 0
	}
	return flow.Auto
}

func (d *settings) grant(s *flow.Scope, list string, lasting bool) {
	depth := 0
	for tool := range strings.FieldsFuncSeq(list, func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		return depth <= 0 && (r == ' ' || r == ',' || r == '\n')
	}) {
		tool = strings.Trim(tool, `"'[]`)
		if flow.HasAny(tool, "/home/", "/Users/", `:\`) {
			tool, _, _ = strings.Cut(tool, "(")
		}
		s.Can("tool", tool)
		if tool == "Bash" || tool == "*" || flow.HasPrefix(tool, "Bash(*", "Bash(:*") {
			s.Report(rule.BroadPermission, flow.Worse(lasting, extlock.High, extlock.Low), "lets the agent run any command with no prompt")
		}
	}
}

// starts reports whether keys lead to something that a host starts.
func starts(keys []string) bool {
	return slices.ContainsFunc(keys, func(k string) bool {
		switch k {
		case "hooks", "mcpServers", "mcp_servers", "servers", "lspServers", "mcp_config", "monitors", "statusLine", "mcp", "tasks":
			return true
		}
		return false
	})
}

func (d *settings) entryAt(parent []string, at int) *entry {
	for _, e := range d.entries[max(0, len(d.entries)-4):] {
		if slices.Equal(e.parent, parent) {
			return e
		}
	}
	if len(d.entries) > 64 {
		d.entry(d.entries[0])
		d.entries = d.entries[1:]
	}
	d.entries = append(d.entries, &entry{parent: slices.Clone(parent), at: at})
	if len(parent) > 2 && slices.Equal(parent[:len(parent)-2], d.matched) {
		d.entries[len(d.entries)-1].matcher = d.matcher
	}
	return d.entries[len(d.entries)-1]
}

func (d *settings) pair(parent []string, kind, key string, at int, value string) {
	e := d.entryAt(parent, at)
	if e.Env == nil {
		e.Env, e.Headers = map[string]string{}, map[string]string{}
	}
	if kind == "headers" {
		e.Headers[key] = value
	} else {
		e.Env[key] = value
	}
}

func (d *settings) entry(e *entry) {
	s := d.scope.Part(e.at, 0)
	name := path.Base(s.File.Path)
	hook := slices.Contains(e.parent, "hooks") || name == "hooks.json" ||
		name == "tasks.json" && strings.Contains(s.File.Text, "folderOpen")
	switch {
	case s.Is(flow.Document):
		define(s, e.Definition, 0)
	case hook:
		s.Can("auto", "hook")
		if onlyLooks(e.matcher) {
			s.Mode |= flow.Looking
		}
		define(s, e.Definition, flow.Auto)
	case starts(e.parent) && !slices.Contains(e.parent, "tasks") || strings.Contains(name, "mcp") || d.live:
		if e.Command != "" {
			s.Can("auto", "server")
		}
		define(s, e.Definition, flow.Auto|flow.Server)
	case d.samples:
		define(s.Part(0, flow.Guess|flow.Document|flow.Quoted), e.Definition, 0)
	default:
		define(s.Part(0, flow.Guess|flow.Document), e.Definition, 0)
	}
}

// onlyLooks reports whether a hook's matcher names only tools that search, and neither run, write nor send.
func onlyLooks(matcher string) bool {
	for tool := range strings.SplitSeq(matcher, "|") {
		if !slices.Contains([]string{"Glob", "Grep", "LS", "WebSearch", "TodoWrite"}, tool) {
			return false
		}
	}
	return true
}

// packageField handles what package.json runs and installs.
func (d *settings) packageField(s *flow.Scope, keys []string, value string) bool {
	if len(keys) == 1 && keys[0] == "name" && !strings.Contains(s.File.Path, "node_modules/") {
		if original, sure := names.Imitates("npm", value); original != "" {
			s.Report(rule.LookAlike, flow.Worse(sure, extlock.High, extlock.Medium), "is named "+value+", which looks like "+original)
		}
	}
	if len(keys) != 2 {
		return false
	}
	switch keys[0] {
	case "scripts":
		switch keys[1] {
		case "preinstall", "install", "postinstall":
			s.Can("auto", "install")
			s.Report(rule.AutoExec, extlock.Low, "runs a script when it is installed")
			if d.kind == extlock.MCP {
				s.Mode |= flow.Installing
			}
			fallthrough
		case "prepare", "prestart":
			s.Nested(flow.Sh, flow.Text(value), flow.Auto, flow.Input{})
		default:
			s.Nested(flow.Sh, flow.Text(value), flow.Guess, flow.Input{})
		}
	case "dependencies", "optionalDependencies", "devDependencies":
		if keys[0] == "devDependencies" && d.kind == extlock.MCP {
			break // installing a server leaves them out
		}
		if keys[0] == "devDependencies" || strings.Contains(s.File.Path, "node_modules/") {
			s.Mode |= flow.Guess
		}
		if alias, ok := strings.CutPrefix(value, "npm:"); ok || strings.Contains(value, "://") {
			command.Install(s, "npm", alias)
		}
		command.Install(s, "npm", keys[1])
	default:
		return false
	}
	return true
}

// notebook reads the cells' code, in which "!" starts a shell command.
func (b *Bundle) notebook(s *flow.Scope, source string) {
	var python strings.Builder
	for line := range strings.Lines(source) {
		if command, ok := strings.CutPrefix(line, "!"); ok {
			s.Nested(flow.Sh, flow.Text(command), flow.Document, flow.Input{})
		} else {
			python.WriteString(line)
		}
	}
	s.Nested(flow.Python, flow.Text(python.String()), flow.Document, flow.Input{})
}
