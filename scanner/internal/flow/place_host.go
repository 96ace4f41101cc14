package flow

import "strings"

// hostFolders are where the hosts keep what they load, in lower case. A test
// holds the list to the places that extlock's inventory knows.
var hostFolders = [...]string{
	"/.claude/", "/.codex/", "/.gemini/", "/.cursor/", "/.openclaw/", "/.nanobot/", "/.windsurf/", "/.continue/", "/.copilot/",
	"/.agents/", "/.agent/", "/.vscode/", "/.github/", "/.opencode/", "/.goose/", "/.hermes/", "/.raven/", "/.atomic-agent/",
	"/.openagents/", "/.codeium/windsurf/", "/.zed/", "/.cow/", "/.pi/", "/~/cow/", "/code/user/", "/code - insiders/user/",
	"/.config/agents/", "/.config/opencode/", "/.config/goose/", "/.config/zed/", "/roaming/zed/", "/goose/config/", "/claude/",
}

// hostWords returns a word of each folder for the prefilter, which also meets paths with backslashes.
func hostWords() string {
	var words []string
	for _, dir := range hostFolders {
		parts := strings.Split(strings.Trim(dir, "/"), "/")
		if word := parts[len(parts)-1]; len(word) >= 4 {
			words = append(words, word)
		} else {
			words = append(words, word+"/", word+`\`)
		}
	}
	return strings.Join(words, ",")
}

// placeInHost classifies a path, in lower case and between slashes, that may lie in a host's folder.
func placeInHost(path string) (Place, string) {
	for _, dir := range hostFolders {
		_, rest, ok := strings.Cut(path, dir)
		if !ok || rest == "" || hostState(dir, rest) || !hostOwns(dir, rest) {
			continue
		}
		dir = strings.Trim(dir, "/")
		first := dir + "/" + rest[:strings.IndexByte(rest, '/')]
		switch {
		case HasPrefix(rest, "settings", "config.", "hooks", "permissions", "cli-config", "policies", "trusted",
			"tasks.json", "mcp-config", "lsp-config.json", "lsp.json", "sandbox.json", "cli.json", "copilot/settings"),
			dir == ".codex" && strings.HasPrefix(rest, "rules"), strings.HasSuffix(dir, "/user") && strings.HasPrefix(rest, "profiles/"):
			return Settings, first
		case HasPrefix(rest, "rules/", "memory/", "memories/", "instructions/"), strings.Contains(rest, "/memory/"),
			HasSuffix("/"+rest, "/user.md/", "/tools.md/", "/bootstrap.md/", "/rule.md/") && !holdsExtensions(rest):
			return Memory, dir + " memory"
		case holdsExtensions(rest) && (HasSuffix(rest, ".md/", "hooks.json/") || strings.Contains(rest, "/*/")):
			return Skills, first
		}
	}
	return Elsewhere, ""
}

// hostOwns reports whether a path is the host's, in the two folders whose names other things share.
func hostOwns(dir, rest string) bool {
	switch dir {
	case "/.github/":
		return HasPrefix(rest, "hooks/", "instructions/", "agents/", "prompts/", "skills/", "extensions/", "lsp.json", "copilot/settings")
	case "/claude/":
		return HasPrefix(rest, "claude extensions/")
	}
	return true
}

// holdsExtensions reports whether a path in a host's folder lies where it keeps skills, commands or plugins.
func holdsExtensions(rest string) bool {
	rest = strings.TrimPrefix(strings.TrimPrefix(rest, "workspace/"), "system/")
	folder, _, _ := strings.Cut(strings.TrimPrefix(rest, ".openclaw/"), "/")
	switch strings.TrimSuffix(folder, "s") {
	case "skill", "command", "agent", "subagent", "plugin", "prompt", "workflow", "extension", "tool", "hook", "git",
		"skills-cursor", "installed-plugin", "claude extension", "output-style":
		return true
	}
	return false
}

// hostState reports whether a path in a host's folder holds a lock, a log or a
// hook's own data. No host loads those, whatever they are named after.
func hostState(dir, path string) bool {
	if HasAny(path, ".lock/", ".lock.", ".log/", ".jsonl/", ".pid/") {
		return true
	}
	listsHooks := strings.HasSuffix(path, "/hooks.json/") || dir == "/.github/" || dir == "/.copilot/" // Copilot loads any name
	return strings.HasPrefix(path, "hooks/") && HasSuffix(path, ".json/", ".txt/", ".db/") && !listsHooks
}

// editorSettings reports whether settings, by the name that [PlaceOf] gives, are mostly an editor's and not its agent's.
func editorSettings(name string) bool {
	return HasAny(name, ".vscode", "/user/", "zed/", "devcontainer.json")
}
