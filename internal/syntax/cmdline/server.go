package cmdline

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// entry is a server in the form that most hosts share.
type entry struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// server reads what follows "mcp".
func (r *request) server() {
	g := grammar{values: "-s --scope -t --transport --type --url --command --arg --bearer-token-env-var --timeout --description --tools " +
		"--include-tools --exclude-tools --client-id --callback-port --oauth-client-id --oauth-client-secret " +
		"--oauth-client-registration --oauth-resource"}
	pairs := "-e --env -H --header"
	if r.Installer == "claude" {
		g.lists = pairs
	} else {
		g.values += " " + pairs
	}
	switch {
	case r.sub("enable"):
		r.begin(VerbEnable, extlock.MCP, g)
	case r.sub("add-from-claude-desktop"):
		r.begin(VerbAddServer, extlock.MCP, g)
		r.Uncertain = "it copies whatever servers Claude Desktop has"
	case r.sub("add-json set"):
		r.begin(VerbAddServer, extlock.MCP, g)
		if len(r.a.operands) > 0 {
			r.defineJSON(r.a.operands[0], at(r.a.operands, 1))
		}
	case r.sub("add"):
		r.begin(VerbAddServer, extlock.MCP, g)
		if r.Installer == "codex" && len(r.a.operands) > 1 && (r.a.dashes < 0 || r.a.dashes > 1) { // its options end at the command
			r.args = slices.Insert(slices.Clone(r.args), r.commandAt(), "--")
			r.begin(VerbAddServer, extlock.MCP, g)
		}
		r.define(at(r.a.operands, 0), r.serverCommand(g))
	}
	scope := r.a.value("-s --scope")
	r.Global = scope != "project" && (scope != "" || r.Installer != "gemini")
}

// commandAt returns the index of the operand after the server's name, which may be the same word.
func (r *request) commandAt() int {
	after := slices.Index(r.args, r.a.operands[0]) + 1
	return after + slices.Index(r.args[after:], r.a.operands[1])
}

// serverCommand returns the words after the server's name. Without "--", options that the installer does not know are the server's.
func (r *request) serverCommand(g grammar) []string {
	if r.a.dashes == 0 || r.a.dashes == 1 || len(r.a.operands) < 2 {
		return from(r.a.operands, 1)
	}
	var words []string
	for rest := r.args[r.commandAt():]; len(rest) > 0; {
		if rest[0] == "--" {
			return append(words, rest[1:]...)
		}
		if name, _, _ := strings.Cut(rest[0], "="); among(g.values, name) || among(g.lists, name) || among("--trust --web", name) {
			rest = g.option(new(arguments), rest[0], rest[1:])
		} else {
			words, rest = append(words, rest[0]), rest[1:]
		}
	}
	return words
}

func pairs(words []string, separators string) (m map[string]string) {
	for _, word := range words {
		if i := strings.IndexAny(word, separators); i > 0 {
			if m == nil {
				m = map[string]string{}
			}
			m[word[:i]] = strings.TrimSpace(word[i+1:])
		}
	}
	return m
}

// define builds a server from options, and words that are a command or a URL.
func (r *request) define(name string, words []string) {
	r.Verb, r.Kind = VerbAddServer, extlock.MCP
	a := r.a
	e := entry{Type: a.value("-t --transport --type"), Command: a.value("--command"),
		Args: a.all("--arg"), Cwd: a.value("--cwd"), URL: a.value("--url"),
		Env: pairs(a.all("-e --env"), "="), Headers: pairs(a.all("-H --header"), ":=")}
	if r.Installer == "apm" { // its -t names hosts
		e.Type = a.value("--transport")
	}
	stdio := e.Type == "stdio" || e.Type == "" && r.Installer == "gemini" // which takes even a URL for a command
	if e.URL == "" && !stdio && hasPrefix(at(words, 0), "http:// https:// ws:// wss://") {
		e.URL = words[0]
	} else if len(words) > 0 {
		e.Command, e.Args = words[0], from(words, 1)
	}
	if e.URL != "" && e.Type == "" {
		e.Type = "http"
	}
	r.Name = name
	if e.Command == "" && e.URL == "" {
		if r.Installer == "apm" && name != "" { // a name in the MCP Registry
			r.add("mcp:" + name)
		}
		return
	}
	raw, _ := json.Marshal(e) // only strings
	r.defineJSON(name, strings.ReplaceAll(string(raw), `\u0000`, unknown))
}

func (r *request) defineJSON(name, text string) {
	if strings.Contains(name+text, unknown) {
		r.Uncertain = "only the shell knows the values of its variables"
	}
	var e struct {
		entry
		Name, Transport string
	}
	r.Verb, r.Kind, r.Name, text = VerbAddServer, extlock.MCP, name, plain(text)
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		r.Uncertain = cmp.Or(r.Uncertain, "its definition cannot be read: "+err.Error())
		return
	}
	// The decoder takes "Command" for "command", and no host does.
	var fields map[string]json.RawMessage
	_ = json.Unmarshal([]byte(text), &fields) // it has just been read
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		for _, own := range strings.Fields("type command args env cwd url headers name transport") {
			if key != own && strings.EqualFold(key, own) {
				r.Uncertain = cmp.Or(r.Uncertain, "its definition spells the key "+own+" in another case")
			}
		}
	}
	def := &extlock.Definition{
		Raw: json.RawMessage(text), Transport: extlock.Stdio, Command: e.Command, Args: e.Args,
		Env: e.Env, Cwd: e.Cwd, URL: e.URL, Headers: e.Headers,
	}
	switch kind := cmp.Or(e.Type, e.Transport); {
	case kind == "sse" || kind == "ws":
		def.Transport = extlock.Transport(kind)
	case e.URL != "" && (e.Command == "" || strings.Contains(kind, "http")):
		def.Transport = extlock.HTTP
	}
	r.Name, r.Definition = cmp.Or(name, e.Name), def
}

// editor reads --add-mcp, and the links that make an editor add a server.
func (r *request) editor() {
	r.Global, r.Hosts = true, []string{"vscode"}
	if r.Installer == "cursor" {
		r.Hosts = []string{"cursor"}
	}
	r.a = grammar{values: "--add-mcp"}.parse(r.args)
	servers := r.a.all("--add-mcp")
	for _, text := range servers {
		r.defineJSON("", text)
	}
	if len(servers) > 1 {
		r.Uncertain = "it adds several servers at once"
	}
	for _, word := range r.a.operands {
		switch address, query, _ := strings.Cut(word, "?"); {
		case !strings.HasSuffix(address, "mcp/install"):
		case strings.HasPrefix(address, "cursor:"):
			values, _ := url.ParseQuery(query) // what is broken is left out, and then cannot be read
			config, _ := base64.StdEncoding.DecodeString(strings.ReplaceAll(values.Get("config"), " ", "+"))
			r.Hosts = []string{"cursor"}
			r.defineJSON(values.Get("name"), string(config))
		case strings.HasPrefix(address, "vscode"):
			config, _ := url.PathUnescape(query)
			r.defineJSON("", config)
		}
	}
}
