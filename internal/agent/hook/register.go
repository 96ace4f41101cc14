package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/confedit"
)

// timeout is how long hosts are told to wait.
const timeout = Deadline + 10*time.Second

// A Registration is how one host is made to ask extlock.
type Registration struct {
	Host string
	// Kind is that of the keys which the place holds: Hook for a file of hooks,
	// MCP for other settings, Plugin for a folder.
	Kind extlock.Kind
	// Project is a path in the project, or "" where the host reads none.
	Project string
	// Root and User are the user's place, as in a key.
	Root, User string
	// Left is what a person still has to do or know.
	Left string

	events []string
	entry  func(event, command string) any
	// versioned files start with "version": 1.
	versioned bool
	// set and unset edit a file of kind MCP.
	set   func(e *editor, program string) error
	unset func(e *editor)
}

// Registrations returns one for each host that has any.
func Registrations() []Registration {
	type handler struct {
		Type       string `json:"type,omitempty"`
		Command    string `json:"command,omitempty"`
		Windows    string `json:"commandWindows,omitempty"`
		Bash       string `json:"bash,omitempty"`
		PowerShell string `json:"powershell,omitempty"`
		Matcher    string `json:"matcher,omitempty"`
		Timeout    int64  `json:"timeout,omitempty"`
		TimeoutSec int64  `json:"timeoutSec,omitempty"`
	}
	seconds := int64(timeout / time.Second)
	group := func(h handler) any {
		h.Type = "command"
		return map[string][]handler{"hooks": {h}}
	}
	grouped := func(_, command string) any { return group(handler{Command: command, Timeout: seconds}) }
	copilot := Registration{Host: Copilot, Kind: extlock.Hook, Project: ".github/hooks/extlock.json",
		Root: "copilot", User: "hooks/extlock.json",
		events: []string{"preToolUse", "sessionStart"}, versioned: true,
		entry: func(event, command string) any {
			h := handler{Type: "command", Bash: command, PowerShell: powerShellCommand(command), TimeoutSec: seconds}
			if event == "preToolUse" && command == onPath {
				h.Bash = ifOnPath
			}
			return h
		}}
	vscode := copilot
	vscode.Host = VSCode
	return []Registration{
		{Host: ClaudeCode, Kind: extlock.Hook, Project: ".claude/settings.json", Root: "claude-code", User: "settings.json",
			events: []string{"PreToolUse", "UserPromptExpansion", "SessionStart"}, entry: grouped},
		{Host: Codex, Kind: extlock.Hook, Project: ".codex/hooks.json", Root: "codex", User: "hooks.json",
			events: []string{"PreToolUse", "UserPromptSubmit", "SessionStart"},
			entry: func(_, command string) any {
				return group(handler{Command: command, Windows: powerShellCommand(command), Timeout: seconds})
			},
			Left: "Codex skips a hook until you trust it: start codex, type /hooks, and trust extlock's entries"},
		{Host: Gemini, Kind: extlock.Hook, Project: ".gemini/settings.json", Root: "gemini-cli", User: "settings.json",
			events: []string{"BeforeTool", "SessionStart"},
			entry: func(_, command string) any {
				return group(handler{Command: geminiCommand(command, runtime.GOOS), Timeout: timeout.Milliseconds()})
			},
			Left: "Gemini CLI runs hooks only in a folder that you have trusted"},
		copilot, vscode,
		{Host: Cursor, Kind: extlock.Hook, Project: ".cursor/hooks.json", Root: "cursor", User: "hooks.json",
			events:    []string{"beforeShellExecution", "beforeMCPExecution", "preToolUse", "beforeSubmitPrompt", "sessionStart"},
			versioned: true,
			entry: func(event, command string) any {
				h := handler{Command: command, Timeout: seconds}
				if event == "preToolUse" { // the other tools have events of their own
					h.Matcher = "Write|Edit|StrReplace|Delete|Task"
				}
				return h
			}},
		{Host: AtomicAgent, Kind: extlock.Hook, Root: "atomic-agent", User: "hooks.json",
			events: []string{"PreToolUse"}, entry: grouped,
			Left: "builds of Atomic Agent that have no hooks ignore this file; start those with: extlock guard -- atomic-agent"},
		{Host: OpenClaw, Kind: extlock.MCP, Root: "openclaw", User: "openclaw.json", set: setOpenClaw, unset: unsetOpenClaw,
			Left: "OpenClaw's policy sees installs, and not what its model writes; " +
				"for that, start it with: extlock guard -- openclaw gateway"},
		{Host: Raven, Kind: extlock.Plugin, Root: "raven", User: "plugins/" + RavenGate,
			Left: "Raven's router takes skills from its hub without a tool call: set skillForge.router.hub.endpoint to null"},
		{Host: Nanobot, Kind: extlock.MCP, Root: "nanobot", User: "config.json", set: setNanobot, unset: unsetNanobot,
			Left: "deny patterns cover only nanobot's shell tool; " +
				"for its web page and file tools, start it with: extlock guard -- nanobot gateway"},
		{Host: CowAgent, Kind: extlock.MCP, User: "config.json", set: setCowAgent, unset: unsetCowAgent,
			Left: "with the allow-list, a local server starts only once it is pinned; " +
				"for skills CowAgent has no hook, so start it with: extlock guard -- python app.py"},
	}
}

// ErrTaken is the cause when the one setting that a host has holds something of the user's.
var ErrTaken = errors.New("was left as it is")

// Add returns a settings file with extlock registered in it, once. Program is
// an absolute path, or a name for the host to find on PATH.
func (r Registration) Add(file string, doc []byte, program string) ([]byte, error) {
	if len(bytes.TrimSpace(doc)) == 0 {
		doc = []byte("{}\n")
	}
	e := &editor{doc: doc, syntax: confedit.SyntaxOf(file)}
	if r.set != nil {
		err := r.set(e, program)
		return e.doc, errors.Join(e.err, err)
	}
	if r.versioned && e.get("version") == nil {
		e.set(1, "version")
	}
	for _, event := range r.events {
		want, _ := json.Marshal(r.entry(event, quote(program)+" hook")) // only strings and numbers
		parsed, _ := conf.Parse(want, conf.JSON)
		if !slices.ContainsFunc(e.get("hooks", event).List(), func(v *conf.Value) bool { return canonical(v) == canonical(parsed) }) {
			e.dropHooks(event) // the program has moved
			e.add(parsed.JSON(), "hooks", event)
		}
	}
	return e.doc, e.err
}

// Remove is the reverse of [Registration.Add]. It returns nil for a file of
// hooks that held nothing else.
func (r Registration) Remove(file string, doc []byte) ([]byte, error) {
	e := &editor{doc: doc, syntax: confedit.SyntaxOf(file)}
	if r.unset != nil {
		r.unset(e)
		return e.doc, e.err
	}
	for _, event := range e.get("hooks").Fields() {
		e.dropHooks(event.Key)
	}
	if rest := strings.Join(strings.Fields(string(e.doc)), ""); !bytes.Equal(doc, e.doc) && (rest == "{}" || rest == `{"version":1}`) {
		return nil, e.err
	}
	return e.doc, e.err
}

// Entries returns extlock's own among the hooks in a settings file.
func Entries(doc []byte) []manifest.Part {
	v, _ := conf.Parse(doc, conf.JSON5) // a file that cannot be read has none
	parts, _ := manifest.Hooks(v.Get("hooks"), "hooks")
	return slices.DeleteFunc(parts, func(p manifest.Part) bool {
		return len(p.Definition.Scripts) == 0 || !isOwnCommand(p.Definition.Scripts[0])
	})
}
