package host

import (
	"github.com/extlock/extlock/internal/syntax/conf"
)

// Claude Code starts every server, shell hook and shell call through the program
// that one variable names. That is the only place where a plugin can be checked before it runs.

const prefixVariable = "CLAUDE_CODE_SHELL_PREFIX"

// A ShellPrefix is the user's setting of that variable.
type ShellPrefix struct {
	Script string // where extlock's script belongs
	Now    string // what the settings or the environment name now
	// Set and Unset make the settings name the script, and stop that.
	Set, Unset Edit
}

// ClaudeShellPrefix returns the user's setting, and how to change it.
func (m *Machine) ClaudeShellPrefix() ShellPrefix {
	v, done := m.view()
	defer done()
	settings, script := v.claudeDir().join("settings.json"), claudeShellScript(v)
	p := ShellPrefix{Script: script, Now: v.hint(settings).Get("env", prefixVariable).Str()}
	if p.Now == "" && v.env.Getenv(prefixVariable) != script {
		p.Now = v.env.Getenv(prefixVariable)
	}
	p.Set = Edit{settings.abs, func(doc []byte) ([]byte, error) { return setVariable(doc, prefixVariable, script) }}
	p.Unset = Edit{settings.abs, func(doc []byte) ([]byte, error) {
		if old, _ := conf.Parse(doc, conf.JSONC); old.Get("env", prefixVariable).Str() != script {
			return doc, nil
		}
		return setVariable(doc, prefixVariable, "")
	}}
	return p
}

func claudeShellScript(v *view) string { return ownFolder(v.claudeDir()).join("shell").abs }
