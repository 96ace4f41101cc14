package hook

import (
	"path/filepath"
	"runtime"
	"strings"

	"github.com/extlock/extlock/internal/syntax/cmdline"
)

const (
	// onPath is the command of a project's entries.
	onPath = "extlock hook"
	// ifOnPath is for Copilot, which denies a call whose hook fails. Without the
	// test, a committed entry would deny every call of a person who has no extlock.
	ifOnPath = "if command -v extlock >/dev/null; then " + onPath + "; fi"
)

// powerShellCommand spells a command for PowerShell, which needs & before a
// quoted program, and would turn exit code 2 into 1.
func powerShellCommand(command string) string { return "& " + command + "; exit $LASTEXITCODE" }

// geminiCommand spells a command for Gemini CLI. On Windows it starts hooks
// through PowerShell, and passes the exit code on by itself.
func geminiCommand(command, goos string) string {
	if goos == "windows" && strings.ContainsAny(command, `"'`) {
		return "& " + command
	}
	return command
}

// isOwnCommand reports whether hook install, of this or an earlier release, could have written a command.
func isOwnCommand(command string) bool {
	if command == ifOnPath {
		return true
	}
	command = strings.TrimPrefix(command, "& ")
	program, ok := strings.CutSuffix(command, " hook")
	if !ok || !isProgram(unquote(program)) || quote(unquote(program)) != program {
		return false
	}
	effects, err := cmdline.Effects(command, "/", "")
	return err == nil && len(effects) == 1 && effects[0].Extlock != nil
}

func isProgram(path string) bool { return among("extlock extlock.exe", Fold(filepath.Base(path))) }

// quote makes a path one word for sh, and on Windows also for cmd and PowerShell.
func quote(path string) string {
	path = filepath.ToSlash(path)
	switch {
	case strings.Trim(strings.ToLower(path), "abcdefghijklmnopqrstuvwxyz0123456789_-./:@+") == "":
		return path
	case runtime.GOOS == "windows":
		return `"` + path + `"`
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

func unquote(word string) string { return strings.ReplaceAll(strings.Trim(word, `'"`), `'\''`, "'") }
