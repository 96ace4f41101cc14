package flow

import (
	slashpath "path"
	"strings"
)

// Clean writes a path with forward slashes, and with "~" for any spelling of
// a home folder.
func Clean(path string) string {
	p := strings.TrimSpace(path)
	if len(p) > 1024 {
		return ""
	}
	if untidy(p) {
		p = strings.ReplaceAll(p, `\`, "/")
		for strings.Contains(p, "//") {
			p = strings.ReplaceAll(p, "//", "/")
		}
		p = strings.ReplaceAll(p, "/./", "/")
	}
	p = strings.TrimPrefix(p, "./")
	if i := strings.IndexByte(p, '/'); i > 0 && p[0] == '~' && strings.Contains(p, "/..") && !strings.Contains(p[i:], "${") &&
		!strings.Contains(p, ":") {
		p = strings.TrimSuffix(p[:i]+slashpath.Clean(p[i:]), "/")
	}
	if p == "" || !strings.ContainsRune("$%/cC", rune(p[0])) {
		return p
	}
	for _, home := range [...]string{"$home", "${home}", "%userprofile%", "$env:userprofile", "${userprofile}", "/root"} {
		if rest, ok := cutFolded(p, home); ok && (rest == "" || rest[0] == '/') {
			return "~" + p[len(home):]
		}
	}
	for _, homes := range [...]string{"/home/", "/users/", "c:/users/"} {
		if rest, ok := cutFolded(p, homes); ok && rest != "" {
			if i := strings.IndexByte(rest, '/'); i >= 0 {
				return "~" + p[len(homes)+i:]
			}
			return "~"
		}
	}
	return p
}

func untidy(path string) bool {
	for i := range len(path) {
		if c := path[i]; c == '\\' || c == '/' && i+1 < len(path) && (path[i+1] == '/' || path[i+1] == '.') {
			return true
		}
	}
	return false
}

// cutFolded is [strings.CutPrefix] in any letter case.
func cutFolded(s, prefix string) (string, bool) {
	if len(s) < len(prefix) || s[0]|0x20 != prefix[0]|0x20 || !strings.EqualFold(s[:len(prefix)], prefix) {
		return s, false
	}
	return s[len(prefix):], true
}

// Precious reports whether erasing a path takes a home folder, a system folder
// or what cannot be made again.
func Precious(path string) bool {
	if path == "" || strings.IndexByte("/~$%cC ", path[0]) < 0 {
		return false
	}
	clean := strings.ToLower(Clean(path))
	if clean == "" {
		return false
	}
	p := strings.TrimSuffix(strings.TrimRight(clean, "/*"), "/.")
	switch p {
	case "":
		return clean[0] == '/'
	case "~", "/home", "/users", "/etc", "/usr", "/var", "/bin", "/boot", "/lib", "/sbin", "/system", "/library", "/var/lib", "c:",
		"c:/windows", "c:/users", "c:/windows/system32",
		"~/documents", "~/desktop", "~/pictures", "~/photos", "~/projects", "~/library", "~/.ssh", "~/.gnupg", "~/.aws", "~/.config",
		"~/code", "~/src", "~/work", "~/..", "~/music", "~/movies", "~/videos", "~/repos", "~/dev", "/opt", "/srv", "/mnt",
		"/volumes", "/applications", "d:",
		"~/downloads", "~/backup", "~/backups", "~/onedrive", "~/dropbox", "~/workspace", "~/git", "~/.kube", "~/.local", "/backup",
		"/backups", "/var/backups", "/media", "c:/program files":
		return true
	}
	return false
}

// Tucked reports whether a path is a hidden file, or lies in a hidden folder
// that no well-known tool owns.
func Tucked(path string) bool {
	p := Clean(path)
	if !HasPrefix(p, "~/", "/tmp/", "/var/tmp/", "/dev/shm/", "${") {
		return false
	}
	if strings.HasPrefix(p, "/dev/shm/") {
		return true
	}
	for part := range strings.SplitSeq(p, "/") {
		switch part {
		case ".", "..", ".local", ".config", ".cache", ".cargo", ".nvm", ".venv", ".claude", ".codex", ".bun", ".deno", ".dotnet",
			".agents", ".pyenv", ".git":
		default:
			// A tool's own folder, such as ~/.tool/bin, is ordinary.
			if strings.HasPrefix(part, ".") && (!strings.HasPrefix(p, "~/"+part+"/") || strings.HasPrefix(Base(p), ".")) &&
				!HasSuffix(part, "env", "rc", "aliases", "completion", ".zsh", ".bash") {
				return true
			}
		}
	}
	return false
}
