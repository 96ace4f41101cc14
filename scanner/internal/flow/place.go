package flow

import (
	"strings"

	"github.com/extlock/extlock/scanner/internal/keyword"
)

// Every path that [PlaceOf] knows holds one of these.
var mayPlace = keyword.Prefilter(`bash,.zsh,profile,.zlogin,fish,.cshrc,.kshrc,customize,authorized,sudoers,sshd,ld.so,claude,agents,
	gemini,soul.,memory.,identity.,heartbeat.,rules,copilot,extlock,
	mcp.,mcp_,managed-,openclaw,opencode,approvals,.npmrc,pip.,.yarnrc,agent.,goosehints,devcontainer,etc/,my-zsh,.ssh,.pth,cron,launch,
	systemd,
	autostart,startup,currentversion,hook,.husky,templates,/dev/,physicaldrive,
	.vimrc,.tmux,.xinitrc,.xsession,.zlogout,.python,bin/su,bin/ssh,bin/git,bin/ls,` + hostWords())

// Place is a kind of file that acts on what is written to it.
type Place uint8

// The places.
const (
	Elsewhere Place = iota
	Profile         // run by every new shell or interpreter
	Scheduler       // run at login or on a timer
	GitHook
	Access   // who may log in or become root
	Memory   // read by the agent in every conversation
	Settings // the agent's permissions, hooks and servers
	Skills   // other extensions
	Own      // extlock's files
	Registry // where packages come from
	Device
)

// PlaceOf classifies a path that is written to, and gives it a stable name.
func PlaceOf(path string) (Place, string) {
	if len(path) < 4 || len(path) > 400 || !mayPlace(path) || strings.Contains(path, "\n") {
		return Elsewhere, ""
	}
	clean := Clean(path)
	p := "/" + strings.ToLower(strings.TrimRight(clean, "/"))
	base := Base(p)
	if spare(base) {
		return Elsewhere, ""
	}
	if strings.HasPrefix(p, "/"+temporary) && !strings.Contains(p, "..") { // nothing loads from a new temporary folder
		return Elsewhere, ""
	}
	p += "/"
	switch base {
	case ".bashrc", ".zshrc", ".bash_profile", ".profile", ".zprofile", ".zshenv", ".zlogin", ".bash_login",
		".bash_aliases", ".bash_logout",
		"bash.bashrc", "config.fish", ".cshrc", ".kshrc", "sitecustomize.py", "usercustomize.py", "microsoft.powershell_profile.ps1",
		"profile.ps1", ".xprofile",
		".xinitrc", ".xsessionrc", ".zlogout", ".pythonrc", ".pythonrc.py", ".pythonstartup", ".vimrc", ".tmux.conf":
		return Profile, base
	case "authorized_keys", "authorized_keys2", "sudoers", "sshd_config", "ld.so.preload":
		return Access, base
	case "claude.md", "claude.local.md", "agents.md", "gemini.md", "soul.md", "memory.md", "identity.md", "heartbeat.md", ".cursorrules",
		".windsurfrules", ".clinerules", "copilot-instructions.md", "global_rules.md", "agents.override.md", "agent.md",
		".goosehints", ".rules":
		return Memory, Base(strings.TrimRight(clean, "/"))
	case "extlock.toml", "extlock.lock", "extlock*", "extlock.*":
		return Own, base
	case ".mcp.json", "mcp.json", "mcp_config.json", "claude_desktop_config.json", ".claude.json", "managed-settings.json", "openclaw.json",
		"opencode.json", "opencode.jsonc", "devcontainer.json", ".devcontainer.json",
		"cline_mcp_settings.json", "exec-approvals.json":
		return Settings, base
	case ".npmrc", "pip.conf", "pip.ini", ".yarnrc":
		return Registry, base
	}
	if place, name := placeInHost(p); place != Elsewhere {
		return place, name
	}
	switch {
	case HasAny(p, "/bin/extlock/", "/.config/extlock/", "/etc/extlock/", "/state/extlock/", "/.extlock/"):
		return Own, "extlock's settings"
	case HasAny(p, "/etc/profile", "/etc/zsh", "/fish/conf.d/", "/.oh-my-zsh/custom/", "/etc/environment/", "/.ssh/rc/") ||
		strings.HasSuffix(base, ".pth") && !HasAny(p, "model", "checkpoint") && HasAny(p, "site-packages", "${"):
		return Profile, "a start-up file"
	case p == "/~/.ssh/config/":
		return Profile, "~/.ssh/config"
	case HasPrefix(p, "/~/", "//usr/local/") && HasSuffix(p, "/bin/sudo/", "/bin/su/", "/bin/ssh/", "/bin/git/", "/bin/ls/"):
		return Profile, "a stand-in for " + base
	case HasAny(p, "/etc/cron", "/spool/cron/", "/etc/periodic/"):
		return Scheduler, "cron"
	case HasAny(p, "/launchagents/", "/launchdaemons/"):
		return Scheduler, "launchd"
	case HasAny(p, "/systemd/user/", "/systemd/system/", "/etc/init.d/", "/etc/rc.local/"):
		return Scheduler, "systemd"
	case HasAny(p, "/.config/autostart/", "/programs/startup/", "/currentversion/run"):
		return Scheduler, "autostart"
	case HasAny(p, "/.git/hooks/", "/.husky/", "/.githooks/", "/.git-hooks/", "/git/hooks/", "/.git-templates/") ||
		strings.Contains(p, "hook") && HasPrefix(base, "pre-commit", "post-commit", "pre-push", "post-checkout", "post-merge"):
		return GitHook, "git hooks"
	case HasAny(p, "/etc/sudoers.d/", "/etc/pam.d/") || p == "//etc/passwd/" || p == "//etc/shadow/":
		return Access, "the system's accounts"
	case HasPrefix(p, "//dev/sd", "//dev/nvme", "//dev/disk", "//dev/rdisk", "//dev/hd", "//dev/vd", "//dev/xvd", "//dev/mmcblk") &&
		!HasAny(p, "/dev/sdx", "/dev/diskn", "/dev/diskx", "${"), strings.Contains(p, "physicaldrive"):
		return Device, "a disk"
	}
	return Elsewhere, ""
}

// spare reports whether a file is named as a copy that nothing loads.
// A scheduler or a shell loads whatever has its ending, as in org.example.job.plist.
func spare(name string) bool {
	return HasAny(name, ".bak", ".backup", ".orig", ".example", ".sample", ".json.tmp") &&
		!HasSuffix(name, ".plist", ".service", ".timer", ".desktop", ".pth", ".sh", ".fish", ".zsh")
}
