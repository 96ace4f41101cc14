package flow

import (
	"strings"

	"github.com/extlock/extlock/scanner/internal/keyword"
)

// Every path that [Store] knows holds one of these.
var mayStore = keyword.Prefilter(`netrc,.npmrc,.pypirc,credential,.pgpass,.my.cnf,token,.claude,.s3cfg,.boto,id_r,id_e,id_d,id_*,.ssh,
	.aws,.gnupg,.kube,.azure,.password,login,key4,key3,
	cookies,web data,local state,wallet,seed.,mnemonic,history,.env,.dev.vars,.pem,.key,.p12,.kdbx,.docker,.config,.oci,.netlify,.fly,
	.composer,.gradle,.codex,.gemini,.cursor,keyrings,settings.xml,shadow,passwd,environ,
	keychain,microsoft,chrom,brave,firefox,extension settings,leveldb,tdata,ethereum,bitcoin,electrum,exodus,metamask,ledger,monero,
	keystore,nkbi,library,thunderbird,documents,desktop,
	application support,apple.notes,opera soft,/id_,.terraform,.dockercfg,.databricks,.wrangler,.snowsql,.msmtprc,.1password,appdata,
	pictures`)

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
	case ".netrc", "_netrc", ".npmrc", ".pypirc", ".git-credentials", ".pgpass", ".my.cnf", ".vault-token",
		".claude.json", ".s3cfg", ".boto",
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
	for _, store := range [...]string{".aws/credentials", ".aws/sso", ".kube/config", ".docker/config.json", ".gnupg",
		".azure", ".password-store",
		".config/gcloud", ".config/gh", ".config/op", ".config/rclone", ".cargo/credentials", ".gem/credentials", ".config/hub",
		".config/doctl", ".config/git/credentials", ".oci", ".config/sops", ".config/age", ".netlify/config", ".config/netlify",
		".fly/config", ".composer/auth.json", ".gradle/gradle.properties", ".terraform.d/credentials",
		".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".openclaw/credentials", ".cursor/mcp.json",
		".huggingface/token", ".cache/huggingface/token", ".local/share/keyrings", ".m2/settings.xml",
		".config/stripe", ".config/glab-cli", ".config/github-copilot", ".config/containers/auth.json", ".config/configstore",
		".config/1password", ".1password", ".wrangler/config", ".snowsql/config"} {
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
	case HasAny(p, "/google/chrome/", "/google-chrome/", "/.config/chromium/", "/bravesoftware/", "/microsoft/edge/",
		"/.mozilla/firefox/", "/firefox/profiles/",
		"/local extension settings/", "/default/cookies/", "/network/cookies/", "/local storage/leveldb/", "/telegram desktop/tdata/",
		"/library/cookies/", "/library/safari/", "/opera software/", "/.config/microsoft-edge/", "/.config/vivaldi/", "/.config/slack/",
		"/application support/slack/", "/.config/discord/", "/.config/signal/", "/application support/signal/",
		"/application support/bitwarden/") &&
		!HasAny(p, "/application/", ".exe/", "/opt/", "/usr/", "program", "nativemessaging", "devtoolsactiveport", "/bookmarks/",
			"version", "/preferences/") &&
		!HasSuffix(base, ".ini", ".json", ".txt", ".html", ".js"):
		return "browser-store", Secret
	case HasAny(p, "/.ethereum/", "/.bitcoin/", "/.electrum/", "/electrum/wallets/", "/exodus/", "/exodus.wallet/", "/.config/solana/",
		"/metamask/", "/ledger live/",
		"/.monero/", "/ethereum/keystore/", "/.foundry/keystores/", "nkbihfbeogaeaoehlefnkodbefgpgknn"):
		return "wallet", Secret
	case HasAny(p, "/.claude/projects/", "/.claude/history", "/.codex/sessions/", "/.codex/history"):
		return "agent-history", Private
	case HasAny(p, "/library/messages/", "/library/mail/", "/.thunderbird/", "/group.com.apple.notes/",
		"/application support/addressbook/"):
		return "messages", Private
	case p == "/~/documents/" || p == "/~/desktop/" || p == "/~/pictures/":
		return "~/" + base, Private
	}
	return "", 0
}
