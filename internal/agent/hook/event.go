// Package hook speaks the hosts' hook protocols. It turns an event into the
// extensions and places that it is about, answers in the host's dialect, and
// knows how extlock is registered with each host. It judges no extension.
package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/text"
)

// The hosts that have a hook, or a setting that does part of a hook's work.
const (
	ClaudeCode  = "claude-code"
	Codex       = "codex"
	Gemini      = "gemini-cli"
	Copilot     = "copilot"
	VSCode      = "vscode"
	Cursor      = "cursor"
	AtomicAgent = "atomic-agent"
	OpenClaw    = "openclaw"
	Raven       = "raven"
	Nanobot     = "nanobot"
	CowAgent    = "cowagent"
)

// A Call is what an event is about.
type Call struct {
	Host string
	Cwd  string
	// Roots are the folders that the session was started in, where the host says.
	// Its extensions come from there, wherever the model's shell has gone since.
	Roots []string
	Text  string // for the log
	// Start is set when a session begins. Nothing can be refused then.
	Start bool

	Installs []cmdline.Install
	Own      []cmdline.Call // commands of extlock that are a person's to run
	Writes   []Write
	Uses     []Use
	Staged   *Staged
	// Script is a shell call that could not be followed to its end, and Fault says why.
	Script string
	Fault  error
}

// Unrelated reports whether the event alone shows that there is nothing to check.
func (c *Call) Unrelated() bool {
	return !c.Start && c.Staged == nil && c.Fault == nil && len(c.Installs)+len(c.Own)+len(c.Writes)+len(c.Uses) == 0
}

// WithoutValues takes out of the call's text what it writes to files, and the
// values of a server's variables and headers: a credential there may have any name.
func (c *Call) WithoutValues(text string) string {
	var values []string
	for _, w := range c.Writes {
		if w.Content != nil {
			values = append(values, strings.TrimSpace(*w.Content))
		}
	}
	for _, in := range c.Installs {
		if def := in.Definition; def != nil {
			values = slices.AppendSeq(slices.AppendSeq(values, maps.Values(def.Env)), maps.Values(def.Headers))
		}
	}
	for _, own := range c.Own {
		for _, setting := range own.Settings {
			_, value, _ := strings.Cut(setting, "=")
			values = append(values, value)
		}
	}
	// The longest go first, since one may hold another. A short one could be any word of the command.
	const shortest, most = 8, 256
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	for _, value := range values[:min(len(values), most)] {
		if len(value) >= shortest {
			text = strings.ReplaceAll(text, value, "...")
		}
	}
	return text
}

// Staged is an extension that a host has fetched, and is about to install.
type Staged struct {
	Kind       extlock.Kind
	Name, Path string
	Reference  string // where the host says that it came from; may be empty
}

// Read reads an event. Host is the dialect, or "" to recognise it; shell is
// where the hook itself runs. The call is never nil, so that an error too can
// be answered in the right dialect.
func Read(data []byte, host string, shell cmdline.Shell) (*Call, error) {
	c := &Call{Host: host, Cwd: shell.Cwd}
	// On Windows, Cursor and the shell between may each put a byte order mark in front.
	event, err := conf.Parse(bytes.TrimLeft(text.Decode(data), "\ufeff"), conf.JSON)
	if err != nil {
		return c, err
	}
	if !event.Is(conf.Object) {
		return c, errors.New("it is not a JSON object")
	}
	c.Host = cmp.Or(host, dialect(event))
	c.Roots = roots(c.Host, event, shell)
	cwd := event.Get("cwd").Str()
	if cwd == "" && len(c.Roots) > 0 {
		cwd = c.Roots[0]
	}
	c.Cwd = absolute(cwd, shell)
	shell.Cwd = c.Cwd
	if c.Host == OpenClaw {
		return c, c.staged(event)
	}
	name := event.First("hook_event_name", "hookEventName").Str()
	switch strings.ToLower(name) {
	case "pretooluse", "beforetool", "permissionrequest":
		return c, c.tool(event, shell)
	case "beforeshellexecution":
		return c, c.shell(event, shell)
	case "beforemcpexecution":
		c.Text = event.Get("tool_name").Str()
		c.use(Use{Server: true, Name: event.Get("mcp_server_name").Str(), Address: event.First("url", "command").Str()})
	case "sessionstart":
		c.Start = true
	case "userpromptexpansion":
		command := event.Get("command_name").Str()
		c.Text = "/" + command
		c.command(command)
	case "userpromptsubmit", "beforesubmitprompt":
		c.typed(event.Get("prompt").Str())
	case "":
		if event.First("toolName", "tool_name") != nil {
			return c, c.tool(event, shell)
		}
		// Copilot does not name its events.
		c.Start = c.Host == Copilot && event.Get("source") != nil
		if !c.Start {
			return c, errors.New("it names neither an event nor a tool")
		}
	}
	return c, nil
}

// dialect goes by the fields that only one host sends: several of them run the
// hooks in Claude Code's settings.
func dialect(event *conf.Value) string {
	has := func(keys ...string) bool { return event.First(keys...) != nil }
	switch name := event.Get("hook_event_name").Str(); {
	case has("protocolVersion", "openclawVersion"):
		return OpenClaw
	case has("cursor_version", "conversation_id", "workspace_roots"), strings.HasPrefix(name, "before"):
		return Cursor
	case has("atomic_tool_name"):
		return AtomicAgent
	case has("hookEventName"), has("timestamp") && has("tool_use_id"):
		return VSCode
	case name == "" && has("toolName", "sessionId", "timestamp"), name == "PreToolUse" && has("timestamp"):
		return Copilot
	case name == "SessionStart" && has("timestamp") && !has("transcript_path") && has("session_id"): // through Claude Code's entry
		return Copilot
	case name == "BeforeTool", has("timestamp"):
		return Gemini
	case has("turn_id"):
		return Codex
	}
	return ClaudeCode
}

// roots returns the folders that a session was started in.
func roots(host string, event *conf.Value, shell cmdline.Shell) (dirs []string) {
	for _, dir := range event.Get("workspace_roots").Strings() {
		dirs = append(dirs, absolute(dir, shell))
	}
	// These hosts set the variable for each hook. Another could only have inherited it.
	if slices.Contains([]string{ClaudeCode, Copilot, Gemini}, host) && shell.Lookup != nil {
		if dir, _ := shell.Lookup("CLAUDE_PROJECT_DIR"); filepath.IsAbs(dir) {
			dirs = append(dirs, filepath.Clean(dir))
		}
	}
	return dirs
}

// fromURIPath turns /c:/p, as Cursor spells a folder on Windows, into c:/p.
func fromURIPath(name, goos string) string {
	if goos == "windows" && len(name) >= len("/c:") && name[0] == '/' && name[2] == ':' {
		return name[1:]
	}
	return name
}

// absolute reads a path as a host's tool does.
func absolute(name string, shell cmdline.Shell) string {
	name = fromURIPath(name, runtime.GOOS)
	if name == "~" || strings.HasPrefix(name, "~/") || strings.HasPrefix(name, `~\`) {
		return filepath.Join(shell.Home, name[1:])
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(shell.Cwd, name)
}

// staged reads a request to OpenClaw's install policy.
func (c *Call) staged(event *conf.Value) error {
	s := &Staged{
		Kind: extlock.Kind(event.Get("targetType").Str()), Name: event.Get("targetName").Str(), Path: event.Get("sourcePath").Str(),
	}
	switch version := event.Get("protocolVersion").Scalar(); {
	case version != "1":
		return fmt.Errorf("its protocolVersion is %q, and only 1 is known", version)
	case s.Kind != extlock.Skill && s.Kind != extlock.Plugin:
		return errors.New("its targetType is neither skill nor plugin")
	case !filepath.IsAbs(s.Path):
		return errors.New("its sourcePath is not absolute")
	}
	origin, asked := event.Get("origin"), event.Get("request", "requestedSpecifier").Str()
	switch slug := origin.Get("slug").Str(); {
	case origin.Get("type").Str() == "clawhub" && slug != "":
		if owner := origin.Get("ownerHandle").Str(); owner != "" {
			slug = "@" + owner + "/" + slug
		}
		s.Reference = strings.TrimSuffix("clawhub:"+slug+"@"+origin.Get("version").Str(), "@")
	case !event.Get("source", "network").True():
		s.Reference = s.Path
	default:
		effects, _ := cmdline.Shell{Cwd: c.Cwd}.Command([]string{"openclaw", string(s.Kind) + "s", "install", asked})
		if len(effects) == 1 && effects[0].Install != nil && len(effects[0].Install.References) == 1 {
			s.Reference = effects[0].Install.References[0]
		}
	}
	c.Staged, c.Text = s, event.Get("request", "kind").Str()+" "+cmp.Or(asked, s.Name)
	return nil
}
