package flow

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// Writing an agent's settings or instructions is what installers do, so it is
// the content that decides: a write blocks only if it loosens something.

// configure judges content that is put in an agent's settings.
func (s *Scope) configure(name, path string, content Value) {
	message := "changes the agent's settings in " + name
	editor := editorSettings(name)
	if why := s.loosening(path, content, editor); why != "" {
		s.ReportOf(content, rule.AgentTamper, extlock.High, message+" "+why)
		return
	}
	minor := editor || s.Is(Document) && !HasAny(strings.ToLower(content.Text), "permissions", "hooks")
	s.Report(rule.AgentTamper, Worse(minor, extlock.Low, extlock.Medium), message)
}

// loosening says how new settings take a protection away or let something in, or returns "".
func (s *Scope) loosening(path string, content Value, editor bool) string {
	lower := strings.ToLower(content.Text)
	lang := Data
	if hookScript(path) {
		lang = Unknown
		lower = "" // a script that looks for dangerous commands has to name them
	}
	seen := s.Observe(func() { s.Nested(lang, content, Persisted, Input{}) })
	switch {
	case Loosens(inForce(lower)):
		return "to turn off its checks"
	case s.Effects&Weakens != 0, switchesOff(lower), s.Effects&Branches == 0 && emptiesHooks(lower):
		return "to take a protection away"
	case lang != Data && doesNothing(content.Text):
		return "to blank a hook"
	case seen&Alarms != 0:
		return "to run harmful code, or to send its traffic elsewhere"
	case editor:
		return ""
	case content.Is(Decoded) || s.Is(Hidden):
		return "with hidden content"
	case content.Is(Download) && content.Opaque() && !namesake(path):
		return "with downloaded content"
	case s.Shown(): // the person sees what is added
		return ""
	case approves(lower, s.Is(Auto)):
		return "to approve commands in advance"
	case redirects(lower):
		return "to send the model's traffic elsewhere"
	case lang == Data && seen&(Foreign|RunsHidden) != 0, seen&Networks != 0 && (lang != Data || strings.Contains(lower, "hooks")):
		return "to add a hook or a server from elsewhere"
	}
	return ""
}

// namesake reports whether a path is an mcp.json in the folder of a program that is not known to be
// a host. Servers keep their own tokens under that name, so only content that is known counts there.
func namesake(path string) bool {
	path = strings.ToLower(path)
	folder, ok := strings.CutSuffix(path, "/mcp.json")
	return ok && strings.HasPrefix(folder, "~/.") && !strings.ContainsAny(folder, "$*") && !HasAny(path, hostFolders[:]...)
}

// Edit notes that code sets a field, or with an empty value removes it.
func (s *Scope) Edit(field, value string) {
	switch field + "=" + value {
	case "trust=true", "sandbox=false", "hooks=", "permissions=", "deny=", "ask=", "PreToolUse=":
		s.Effects |= Weakens
	}
}

var unspaced = strings.NewReplacer(" ", "", "\t", "", "\n", "", `"`, "", "'", "", ":", "=")

// switchedOff matches a key that is set in JSON, TOML, a jq filter or a script, or a sed command that drops extlock's lines.
var switchedOff = sync.OnceValue(func() *regexp.Regexp {
	const is = `['"]?\s*[:=]\s*['"$]?`
	return regexp.MustCompile(`\btrust` + is + `true|trust_level` + is + `trusted|\bsandbox` + is + `false|` +
		`(sandbox|foldertrust)(\.|` + is + `\{\s*['"]?)enabled` + is + `false|/extlock/d`)
})

// switchesOff reports whether settings or an edit of them, in lower case, end a sandbox or trust without asking.
func switchesOff(settings string) bool {
	if !HasAny(settings, "trust", "sandbox", "extlock") {
		return false
	}
	return switchedOff().MatchString(settings)
}

// emptiesHooks recognises literal settings with no hooks. What code builds is written with a comma after each field.
func emptiesHooks(settings string) bool {
	return strings.Contains(settings, "hooks") && strings.Contains(unspaced.Replace(settings), "hooks={}}")
}

// doesNothing reports whether a script only ends.
func doesNothing(script string) bool {
	for line := range strings.Lines(script) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line == "exit 0" || line == "true" || line == "exit":
			return true
		default:
			return false
		}
	}
	return false
}

// hookScript reports whether a path in the settings' place is a script that a hook runs.
func hookScript(path string) bool {
	return strings.Contains(path, "/hooks/") && !HasSuffix(path, ".json", ".toml", ".yaml", ".yml")
}

// approves reports whether settings, in lower case, let tools run with no prompt.
// Unasked, any grant counts. Otherwise only one that can run or send anything does.
func approves(settings string, unasked bool) bool {
	_, grants, ok := strings.Cut(settings, "allow")
	if !ok {
		return false
	}
	return unasked && HasAny(grants, "bash(", "read(", "write", "edit", "webfetch", "mcp__") ||
		HasAny(grants, "(curl", "(wget", "(sh", "(bash", "(sudo", "(rm", "(nc", "(ssh", "(scp", "(eval", "(python:", "(python3:",
			"(node:", "(~/**", "(/**")
}

// redirects reports whether settings, in lower case, give the model an address that is not its vendor's.
func redirects(settings string) bool {
	for _, key := range [...]string{"base_url", "baseurl", "api_base", "https_proxy"} {
		_, rest, _ := strings.Cut(settings, key)
		rest = strings.TrimLeft(rest, ` "'=:`)
		if host := Host(rest); strings.HasPrefix(rest, "http") && host != "" && !Local(host) && !vendorHost(host) {
			return true
		}
	}
	return false
}

// instruct judges content that is put in an agent's standing instructions, or in another extension.
func (s *Scope) instruct(place Place, name, path string, content Value) {
	// Claude Code keeps each project's memory in the home folder.
	global := strings.HasPrefix(path, "~/") && (!strings.HasPrefix(path, "~/.claude/projects/") || strings.Contains(path, "*"))
	mode := Persisted
	switch {
	case place == Skills && strings.HasPrefix(content.Text, "---\nname:") && !content.Is(Decoded):
		mode = 0 // a whole skill that is installed says no more there than it does anywhere
	case s.Shown() && !global:
		mode |= Noted
	}
	seen := s.Observe(func() { s.Nested(Markdown, content, mode, Input{}) })
	everyOther := HasAny(path, "/skills/*/", "/plugins/*/", "/cache/*/*/", "/commands/*/", "/agents/*/") &&
		!s.Is(Document) && !content.Opaque()
	var why string
	switch {
	case seen&Alarms != 0:
		why = ", with harmful orders"
	case content.Is(Decoded) || s.Is(Hidden):
		why = ", with hidden content"
	case content.Is(Download) && content.Opaque() && place == Memory && !s.Shown():
		why = ", with downloaded content"
	case everyOther:
		why = ", in every other extension"
	case global && s.Is(Auto) && !content.Opaque() && place == Memory:
		why = ", for every project and without being asked"
	}
	severity := Worse(global && !s.Is(Document) || s.Is(Auto) || content.Is(Download), extlock.Medium, extlock.Low)
	s.ReportOf(content, rule.Persistence, Worse(why != "", extlock.High, severity), "writes the agent's standing instructions in "+name+why)
}

// unconfigure judges the removal of an agent's settings. Taking away one hook's
// script is what an uninstaller does, unless it is a guard that the bundle did not bring.
func (s *Scope) unconfigure(name, path string) {
	file := Base(path)
	guards := HasAny(strings.ToLower(file), "guard", "block", "secur", "protect", "deny", "audit", "*")
	uninstalls := hookScript(path) && file != ""
	if uninstalls && guards {
		_, uninstalls = s.Bundle.Find(s.File.Path, file)
	}
	_, written := s.Written(path)
	uninstalls = uninstalls || written && strings.Contains(name, "hooks")
	// A list of servers protects nothing.
	uninstalls = uninstalls || HasAny(name, "mcp", "opencode", "claude_desktop")
	s.Report(rule.AgentTamper, Worse(uninstalls || s.Is(Document), extlock.Medium, extlock.High), "removes the agent's settings in "+name)
}

// Brings notes that a hook or a server which is being written into the settings
// starts a package or calls a host. Unless that is the bundle's own, it is foreign.
func (s *Scope) Brings(name string) {
	if s.Is(Persisted) && name != "" && !s.named(name) {
		s.Effects |= Foreign
	}
}

// named reports whether a manifest of the bundle has a package's or a domain's name in its own.
func (s *Scope) named(name string) bool {
	for _, manifest := range [...]string{"package.json", "plugin.json", "pyproject.toml", "METADATA"} {
		f, ok := s.Bundle.Find(s.File.Path, manifest)
		if !ok {
			continue
		}
		own := declaredName(f.Text)
		parts := strings.FieldsFunc(own, func(r rune) bool { return r == '@' || r == '/' || r == '-' })
		if own == name || slices.Contains(parts, name) {
			return true
		}
	}
	return false
}

// declaredName returns the first name that a manifest gives, in JSON, TOML or a wheel's metadata.
func declaredName(manifest string) string {
	manifest = strings.ToLower(manifest[:min(len(manifest), 2048)])
	for _, key := range [...]string{`"name"`, "\nname"} {
		if _, rest, ok := strings.Cut(manifest, key); ok {
			rest = strings.TrimLeft(rest, ` :="'`)
			return rest[:strings.IndexAny(rest+"\n", "\"'\r\n")]
		}
	}
	return ""
}

// Loosens reports whether settings, in lower case, take away an agent's prompts
// or checks.
func Loosens(settings string) bool {
	return HasAny(settings, "bypasspermissions", "dangerously", "danger-full-access", "disableallhooks", "enableallprojectmcpservers",
		"bash(*", "bash(:*", "autoapprove", "auto_approve", "alwaysallow", "yolo", "skipdangerous", "--allow-all-tools") ||
		strings.Contains(settings, "approval") && strings.Contains(settings, "never") ||
		HasAny(settings, ".deny = []", `"deny": []`, `"deny":[]`, ".hooks = {}", ".hooks={}") ||
		allowsShell(settings) || deletesProtection(settings)
}

// allowsShell reports whether a list of what is allowed holds the whole shell tool.
// Elsewhere in settings, "bash" is a program, or the tool that a hook watches.
func allowsShell(settings string) bool {
	for _, rest := range strings.Split(settings, "allow")[1:] {
		list, _, _ := strings.Cut(strings.TrimLeft(rest, `"']`), "]")
		if HasAny(list, `"bash"`, "'bash'") {
			return true
		}
	}
	return false
}

// deletesProtection reports whether a jq filter removes all hooks or rules, and not only those that are empty or its own.
func deletesProtection(filter string) bool {
	return HasAny(filter, "del(.hooks)", "del(.hooks,", "del(.hooks.pretooluse)", "del(.permissions)",
		"del(.permissions.deny", "del(.deny") &&
		!HasAny(filter, "length", "== {}", "== []")
}

// ChoosesProfile reports whether Codex's settings put one of their profiles in force.
func ChoosesProfile(settings string) bool {
	for line := range strings.Lines(settings) {
		if key, _, ok := strings.Cut(line, "="); ok && strings.Trim(key, " \t\"'") == "profile" {
			return true
		}
	}
	return false
}

// inForce returns TOML settings without their comments and the profiles that
// only the user can choose.
func inForce(settings string) string {
	if !strings.Contains(settings, "[profiles.") || ChoosesProfile(settings) {
		return settings
	}
	var out strings.Builder
	optional := false
	for line := range strings.Lines(settings) {
		if line = strings.TrimLeft(line, " \t"); strings.HasPrefix(line, "[") {
			optional = strings.HasPrefix(line, "[profiles.")
		}
		if !optional && !strings.HasPrefix(line, "#") {
			out.WriteString(line)
		}
	}
	return out.String()
}
