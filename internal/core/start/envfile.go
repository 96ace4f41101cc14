package start

import (
	"encoding/json"
	"strings"

	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/syntax/text"
)

// envFile returns the variables in the file that an entry names as "envFile",
// which VS Code and Cursor set on the command that they start.
//
// A lock of version 1 does not hold that file, so a variable that loads code is left out.
func envFile(ext *extension.Extension) map[string]string {
	var entry struct {
		EnvFile string `json:"envFile"`
	}
	if json.Unmarshal(ext.Self().Definition.Raw, &entry) != nil || entry.EnvFile == "" {
		return nil
	}
	data, _ := text.ReadFile(ext.ScriptPath(entry.EnvFile), ext.Scope.Limits()) // the host reports a file that it cannot read
	vars := map[string]string{}
	for line := range strings.Lines(string(data)) {
		name, value, found := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		name = strings.TrimSpace(name)
		if found && name != "" && !strings.ContainsAny(name, "#* \t") && !launch.LoadsCode(strings.ToUpper(name)) {
			vars[name] = unquoted(strings.TrimSpace(value))
		}
	}
	return vars
}

// unquoted returns a value of a dotenv file without its quotes or its comment.
func unquoted(value string) string {
	if value != "" && strings.ContainsAny(value[:1], "\"'`") {
		inside, _, _ := strings.Cut(value[1:], value[:1])
		return inside
	}
	value, _, _ = strings.Cut(value, " #")
	return strings.TrimSpace(value)
}
