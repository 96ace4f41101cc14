// Package confined knows what every confined program needs and must not have:
// its runtime, the system's certificates, and none of the user's credentials.
// Servers, probes and builds all start their policy here.
package confined

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/extlock/extlock/internal/confine/sandbox"
	"github.com/extlock/extlock/internal/syntax/environ"
)

// credentialStores are relative to the home folder. The agents' own folders hold their keys and their conversations.
const credentialStores = `.ssh
.gnupg
.aws
.azure
.kube
.docker
.netrc
.git-credentials
.npmrc
.yarnrc.yml
.pypirc
.pgpass
.my.cnf
.vault-token
.password-store
.terraform.d
.mcp-auth
.cargo/credentials.toml
.bash_history
.zsh_history
.config/gh
.config/gcloud
.config/op
.config/git/credentials
.config/google-chrome
.config/chromium
.config/BraveSoftware
.config/microsoft-edge
.mozilla
.local/share/keyrings
.local/share/kwalletd
.claude
.claude.json
.codex
.gemini
.copilot
.cursor/mcp.json
.config/Claude
.nanobot/config.json
.nanobot/auth
.atomic-agent/.env
.atomic-agent/config.json
.openagents/daemon.yaml
.openagents/env
.openclaw/openclaw.json
.openclaw/credentials
.hermes/.env
.cow
cow/.env
.raven/config.json
.raven/oauth
.raven/credentials
Library/Keychains
Library/Cookies
Library/Application Support/Claude
Library/Application Support/Google/Chrome
Library/Application Support/Firefox`

// systemSecrets matter only to root, since nobody else can read them anyway.
const systemSecrets = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private /etc/ssh /etc/sudoers /etc/sudoers.d"

// CredentialStores returns the places that a grant of the folder around them leaves out.
func CredentialStores(home string) []string {
	stores := strings.Fields(systemSecrets)
	for name := range strings.SplitSeq(credentialStores, "\n") {
		stores = append(stores, filepath.Join(home, name))
	}
	return stores
}

// Policy returns one that grants nothing. Env is extlock's own, and has the proxy that the gate is to use.
func Policy(home string, env []string) *sandbox.Policy {
	either := func(name string) string {
		return cmp.Or(environ.Get(env, name), environ.Get(env, strings.ToLower(name)))
	}
	proxies := httpproxy.Config{HTTPSProxy: cmp.Or(either("HTTPS_PROXY"), either("ALL_PROXY")), NoProxy: either("NO_PROXY")}
	p := &sandbox.Policy{Home: home, Closed: CredentialStores(home), Proxy: proxies.ProxyFunc()}
	for name := range strings.FieldsSeq("SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE") {
		if path := environ.Get(env, name); filepath.IsAbs(path) {
			p.Code = append(p.Code, path)
		}
	}
	return p
}

// Runtime returns a program's file and the installation that it belongs to. Keep are folders that hold more than an installation.
func Runtime(program string, keep ...string) []string {
	paths := []string{program}
	// A virtual environment's interpreter is a link, and its packages are found by the link's path.
	if venv := filepath.Dir(filepath.Dir(program)); exists(filepath.Join(venv, "pyvenv.cfg")) {
		paths = append(paths, venv)
		if python := filepath.Join(venv, "bin", "python"); python != program {
			paths = append(paths, Runtime(python, keep...)...)
		}
	}
	file, err := filepath.EvalSymlinks(program)
	if err != nil {
		return paths
	}
	installation := ""
	if before, _, inPackage := strings.Cut(file, "/node_modules/"); inPackage {
		installation = before + "/node_modules"
	} else if filepath.Base(filepath.Dir(file)) == "bin" {
		installation = filepath.Dir(filepath.Dir(file))
	}
	holdsMore := filepath.Base(installation) == ".local"
	for _, folder := range keep {
		rest, err := filepath.Rel(installation, folder)
		holdsMore = holdsMore || err == nil && filepath.IsLocal(rest)
	}
	switch {
	case installation == "":
	case holdsMore:
		paths = append(paths, filepath.Join(installation, "lib"))
	default:
		paths = append(paths, installation)
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
