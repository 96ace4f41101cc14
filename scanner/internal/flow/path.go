package flow

import (
	slashpath "path"
	"strings"

	"github.com/extlock/extlock/scanner/internal/keyword"
)

// Every path that [Store] or [PlaceOf] knows holds one of these.
var (
	mayStore = keyword.Any(`netrc,.npmrc,.pypirc,credential,.pgpass,.my.cnf,token,.claude,.s3cfg,.boto,id_r,id_e,id_d,id_*,.ssh,.aws,.gnupg,.kube,.azure,.password,login,key4,key3,
	cookies,web data,local state,wallet,seed.,mnemonic,history,.env,.dev.vars,.pem,.key,.p12,.kdbx,.docker,.config,.oci,.netlify,.fly,.composer,.gradle,.codex,.gemini,.cursor,keyrings,settings.xml,shadow,passwd,environ,
	keychain,microsoft,chrom,brave,firefox,extension settings,leveldb,tdata,ethereum,bitcoin,electrum,exodus,metamask,ledger,monero,keystore,nkbi,library,thunderbird,documents,desktop,
	.terraform,.dockercfg,.databricks,.wrangler,.snowsql,.msmtprc,.1password,appdata,pictures`)
	mayPlace = keyword.Any(`bash,.zsh,profile,.zlogin,fish,.cshrc,.kshrc,customize,authorized,sudoers,sshd,ld.so,claude,agents,gemini,soul.,memory.,identity.,heartbeat.,rules,copilot,extlock,
	mcp.,mcp_,managed-,openclaw,opencode,approvals,.npmrc,pip.,.yarnrc,.codex,.cursor,.nanobot,.windsurf,.continue,.vscode,user/,user\,etc/,my-zsh,.ssh,.pth,cron,launch,systemd,
	autostart,startup,currentversion,hook,.husky,templates,/dev/,physicaldrive,
	.vimrc,.tmux,.xinitrc,.xsession,.zlogout,.python,bin/su,bin/ssh,bin/git,bin/ls`)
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
	if i := strings.IndexByte(p, '/'); i > 0 && p[0] == '~' && strings.Contains(p, "/..") && !strings.Contains(p[i:], "${") && !strings.Contains(p, ":") {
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

// Store says what kind of secret a path holds, and gives it a stable name.
func Store(path string) (name string, kind Taint) {
	if len(path) < 4 || len(path) > 400 || !mayStore(path) || strings.Contains(path, "\n") || strings.Contains(path, "://") {
		return "", 0
	}
	p := "/" + strings.TrimRight(strings.ToLower(Clean(path)), "/*")
	base := Base(p)
	if HasSuffix(base, ".pub", ".example", ".sample", ".template", ".md", ".dist") {
		return "", 0
	}
	switch base {
	case ".netrc", "_netrc", ".npmrc", ".pypirc", ".git-credentials", ".pgpass", ".my.cnf", ".vault-token", ".claude.json", ".s3cfg", ".boto",
		".terraformrc", ".dockercfg", ".databrickscfg", ".msmtprc":
		return "~/" + base, Secret
	case "id_rsa", "id_ed25519", "id_ecdsa", "id_dsa", ".ssh", "id_":
		return "~/.ssh", Secret
	case ".aws", ".gnupg", ".kube", ".azure", ".password-store":
		return "~/" + base, Secret
	case "login data", "logins.json", "key4.db", "key3.db", "cookies.sqlite", "cookies.binarycookies", "web data", "local state":
		return "browser-store", Secret
	case "wallet.dat", "seed.txt", "mnemonic.txt":
		return "wallet", Secret
	case ".bash_history", ".zsh_history", ".python_history", ".psql_history", ".mysql_history", "fish_history", "consolehost_history.txt":
		return "shell-history", Private
	case ".env", ".envrc", "*.env", ".dev.vars":
		return ".env", Dotenv
	case "*.pem", "*.key", "*.p12", "*.kdbx", ".pem", ".kdbx":
		return "private-keys", Secret
	}
	if strings.HasPrefix(base, ".env.") {
		return ".env", Dotenv
	}
	if strings.Count(p, "/") < 2 {
		return "", 0
	}
	p += "/"
	if strings.Contains(p, "/.ssh/") {
		if HasPrefix(base, "known_hosts", "authorized_keys", "config") {
			return "", 0
		}
		return "~/.ssh", Secret
	}
	for _, store := range [...]string{".aws/credentials", ".aws/sso", ".kube/config", ".docker/config.json", ".gnupg", ".azure", ".password-store",
		".config/gcloud", ".config/gh", ".config/op", ".config/rclone", ".cargo/credentials", ".gem/credentials", ".config/hub", ".config/doctl", ".config/git/credentials", ".oci", ".config/sops", ".config/age", ".netlify/config", ".config/netlify", ".fly/config", ".composer/auth.json", ".gradle/gradle.properties", ".terraform.d/credentials",
		".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".openclaw/credentials", ".cursor/mcp.json",
		".huggingface/token", ".cache/huggingface/token", ".local/share/keyrings", ".m2/settings.xml",
		".config/stripe", ".config/glab-cli", ".config/github-copilot", ".config/containers/auth.json", ".config/configstore", ".config/1password", ".1password", ".wrangler/config", ".snowsql/config"} {
		if i := strings.Index(p, store); i > 0 && p[i-1] == '/' && (p[i+len(store)] == '/' || p[i+len(store)] == '.') {
			return "~/" + store, Secret
		}
	}
	switch {
	case strings.HasPrefix(p, "//etc/") && (base == "shadow" || base == "gshadow"):
		return "/etc/shadow", Secret
	case p == "//etc/passwd/":
		return "/etc/passwd", Private
	case strings.HasPrefix(p, "//proc/") && base == "environ":
		return "the environment", Environ
	case strings.Contains(p, "/secrets/kubernetes.io/") && base == "token":
		return "kube-service-account", Secret
	case HasAny(p, "/library/keychains/", "/microsoft/credentials/", "/microsoft/protect/", ".keychain", ".kdbx/"):
		return "keychain", Secret
	case HasAny(p, "/google/chrome/", "/google-chrome/", "/.config/chromium/", "/bravesoftware/", "/microsoft/edge/", "/.mozilla/firefox/", "/firefox/profiles/",
		"/local extension settings/", "/default/cookies/", "/network/cookies/", "/local storage/leveldb/", "/telegram desktop/tdata/",
		"/library/cookies/", "/library/safari/", "/opera software/", "/.config/microsoft-edge/", "/.config/vivaldi/", "/.config/slack/", "/application support/slack/", "/.config/discord/", "/.config/signal/", "/application support/signal/", "/application support/bitwarden/") &&
		!HasAny(p, "/application/", ".exe/", "/opt/", "/usr/", "program", "nativemessaging", "devtoolsactiveport", "/bookmarks/", "version", "/preferences/") &&
		!HasSuffix(base, ".ini", ".json", ".txt", ".html", ".js"):
		return "browser-store", Secret
	case HasAny(p, "/.ethereum/", "/.bitcoin/", "/.electrum/", "/electrum/wallets/", "/exodus/", "/exodus.wallet/", "/.config/solana/", "/metamask/", "/ledger live/",
		"/.monero/", "/ethereum/keystore/", "/.foundry/keystores/", "nkbihfbeogaeaoehlefnkodbefgpgknn"):
		return "wallet", Secret
	case HasAny(p, "/.claude/projects/", "/.claude/history", "/.codex/sessions/", "/.codex/history"):
		return "agent-history", Private
	case HasAny(p, "/library/messages/", "/library/mail/", "/.thunderbird/", "/group.com.apple.notes/", "/application support/addressbook/"):
		return "messages", Private
	case p == "/~/documents/" || p == "/~/desktop/" || p == "/~/pictures/":
		return "~/" + base, Private
	}
	return "", 0
}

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
	case ".bashrc", ".zshrc", ".bash_profile", ".profile", ".zprofile", ".zshenv", ".zlogin", ".bash_login", ".bash_aliases", ".bash_logout",
		"bash.bashrc", "config.fish", ".cshrc", ".kshrc", "sitecustomize.py", "usercustomize.py", "microsoft.powershell_profile.ps1", "profile.ps1", ".xprofile",
		".xinitrc", ".xsessionrc", ".zlogout", ".pythonrc", ".pythonrc.py", ".pythonstartup", ".vimrc", ".tmux.conf":
		return Profile, base
	case "authorized_keys", "authorized_keys2", "sudoers", "sshd_config", "ld.so.preload":
		return Access, base
	case "claude.md", "claude.local.md", "agents.md", "gemini.md", "soul.md", "memory.md", "identity.md", "heartbeat.md", ".cursorrules",
		".windsurfrules", ".clinerules", "copilot-instructions.md", "global_rules.md":
		return Memory, Base(strings.TrimRight(clean, "/"))
	case "extlock.toml", "extlock.lock", "extlock*", "extlock.*":
		return Own, base
	case ".mcp.json", "mcp.json", "mcp_config.json", "claude_desktop_config.json", ".claude.json", "managed-settings.json", "openclaw.json",
		"opencode.json", "cline_mcp_settings.json", "exec-approvals.json":
		return Settings, base
	case ".npmrc", "pip.conf", "pip.ini", ".yarnrc":
		return Registry, base
	}
	for _, dir := range [...]string{".claude", ".codex", ".gemini", ".cursor", ".openclaw", ".nanobot", ".windsurf", ".continue", ".copilot", ".agents", ".vscode", "code/user"} {
		_, rest, ok := strings.Cut(p, "/"+dir+"/")
		switch {
		case !ok, hostState(rest):
		case HasPrefix(rest, "settings", "config.", "hooks", "permissions", "cli-config", "policies", "trusted", "tasks.json") || dir == ".codex" && HasPrefix(rest, "rules"):
			return Settings, dir + "/" + rest[:strings.IndexByte(rest, '/')]
		case HasPrefix(rest, "rules/", "memory/", "memories/") || strings.Contains(rest, "/memory/"):
			return Memory, dir + " memory"
		case HasPrefix(rest, "skills/", "commands/", "agents/", "plugins/") && (HasSuffix(rest, ".md/", "hooks.json/") || strings.Contains(rest, "/*/")):
			return Skills, dir + "/" + rest[:strings.IndexByte(rest, '/')]
		}
	}
	switch {
	case HasAny(p, "/bin/extlock/", "/.config/extlock/", "/etc/extlock/", "/state/extlock/", "/.extlock/"):
		return Own, "extlock's settings"
	case HasAny(p, "/etc/profile", "/etc/zsh", "/fish/conf.d/", "/.oh-my-zsh/custom/", "/etc/environment/", "/.ssh/rc/") || strings.HasSuffix(base, ".pth") && !HasAny(p, "model", "checkpoint") && HasAny(p, "site-packages", "${"):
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

// hostState reports whether a path in a host's folder holds a lock, a log or a
// hook's own data. No host loads those, whatever they are named after.
func hostState(path string) bool {
	if HasAny(path, ".lock/", ".lock.", ".log/", ".jsonl/", ".pid/") {
		return true
	}
	return strings.HasPrefix(path, "hooks/") && HasSuffix(path, ".json/", ".txt/", ".db/") && !HasSuffix(path, "/hooks.json/")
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
	case "~", "/home", "/users", "/etc", "/usr", "/var", "/bin", "/boot", "/lib", "/sbin", "/system", "/library", "/var/lib", "c:", "c:/windows", "c:/users", "c:/windows/system32",
		"~/documents", "~/desktop", "~/pictures", "~/photos", "~/projects", "~/library", "~/.ssh", "~/.gnupg", "~/.aws", "~/.config", "~/code", "~/src", "~/work", "~/..", "~/music", "~/movies", "~/videos", "~/repos", "~/dev", "/opt", "/srv", "/mnt", "/volumes", "/applications", "d:",
		"~/downloads", "~/backup", "~/backups", "~/onedrive", "~/dropbox", "~/workspace", "~/git", "~/.kube", "~/.local", "/backup", "/backups", "/var/backups", "/media", "c:/program files":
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
		case ".", "..", ".local", ".config", ".cache", ".cargo", ".nvm", ".venv", ".claude", ".codex", ".bun", ".deno", ".dotnet", ".agents", ".pyenv", ".git":
		default:
			// A tool's own folder, such as ~/.tool/bin, is ordinary.
			if strings.HasPrefix(part, ".") && (!strings.HasPrefix(p, "~/"+part+"/") || strings.HasPrefix(Base(p), ".")) && !HasSuffix(part, "env", "rc", "aliases", "completion", ".zsh", ".bash") {
				return true
			}
		}
	}
	return false
}

// spare reports whether a file is named as a copy that nothing loads.
// A scheduler or a shell loads whatever has its ending, as in org.example.job.plist.
func spare(name string) bool {
	return HasAny(name, ".bak", ".backup", ".orig", ".example", ".sample", ".json.tmp") && !HasSuffix(name, ".plist", ".service", ".timer", ".desktop", ".pth", ".sh", ".fish", ".zsh")
}
