package flow

import (
	"slices"
	"strings"
)

// A vendor issues credentials that belong on its own hosts.
type vendor struct {
	names   string // the words by which a variable or a file is known to be the vendor's
	domains string // none for a product that people host themselves, under any name
}

var vendors = [...]vendor{
	{"anthropic claude", "anthropic.com claude.ai claude.com"},
	{"openai codex", "openai.com chatgpt.com openai.azure.com cognitiveservices.azure.com services.ai.azure.com"},
	{"aws", "amazonaws.com amazonaws.com.cn amazon.com api.aws ecr.aws"},
	{"github gh", "github.com githubusercontent.com githubcopilot.com github.ai ghcr.io ghe.com"},
	{"gitlab", "gitlab.com"},
	{"npm npmrc", "npmjs.org npmjs.com npm.pkg.github.com"},
	{"pypi pypirc twine", "pypi.org pypi.python.org"},
	{"google gcp gemini gcloud", "google.com googleapis.com gcr.io pkg.dev"},
	{"azure", "azure.com azure.net azurecr.io microsoft.com microsoftonline.com windows.net visualstudio.com"},
	{"slack", "slack.com"},
	{"stripe", "stripe.com"},
	{"hf huggingface", "huggingface.co huggingface.cloud hf.co"},
	{"docker", "docker.com docker.io"},
	{"cloudflare", "cloudflare.com cloudflarestorage.com"},
	{"twilio", "twilio.com"},
	{"sendgrid", "sendgrid.com sendgrid.net"},
	{"discord", "discord.com discordapp.com"},
	{"telegram", "api.telegram.org"},
	{"vercel", "vercel.com vercel.sh"},
	{"vault", "hashicorp.cloud vault.azure.net"},
	{"kube", "kubernetes.default kubernetes.default.svc kubernetes.default.svc.cluster.local"},
	{"digitalocean", "digitalocean.com digitaloceanspaces.com"},
	{"heroku", "heroku.com"},
	{"database db postgres mysql", ""},
	{"wallet mnemonic seed", ""},
}

// vendorOf returns the issuer of a variable or a credential file.
func vendorOf(name string) *vendor {
	for word := range strings.FieldsFuncSeq(withoutHost(strings.ToLower(name)), func(r rune) bool { return r < 'a' || r > 'z' }) {
		for i := range vendors {
			for n := range strings.SplitSeq(vendors[i].names, " ") {
				if n == word {
					return &vendors[i]
				}
			}
		}
	}
	return nil
}

// withoutHost drops the prefix of a variable such as CLAUDE_PLUGIN_OPTION_KEY. Extensions
// name their own variables after their host, which did not issue them.
func withoutHost(variable string) string {
	rest, ok := strings.CutPrefix(variable, "claude_")
	hostsOwn := HasPrefix(rest, "code_", "api_", "ai_", "oauth_", "auth_", "access_", "refresh_", "session_")
	if !ok || hostsOwn || !strings.Contains(rest, "_") {
		return variable
	}
	return rest
}

// issuers is a set of places in vendors.
type issuers uint32

func issuerOf(name string) issuers {
	v := vendorOf(name)
	for i := range vendors {
		if v == &vendors[i] {
			return 1 << i
		}
	}
	return 0
}

// mayBeFor reports whether a value that stands for any of several keys, as a
// field of a program's settings does, may be the one that a host issued.
func (v Value) mayBeFor(host string) bool {
	for i := range vendors {
		if v.from != nil && v.from.issuers&(1<<i) != 0 && vendors[i].owns(host) {
			return true
		}
	}
	return false
}

func (v *vendor) owns(host string) bool {
	for domain := range strings.FieldsSeq(v.domains) {
		if Within(host, domain) {
			return !rented(host)
		}
	}
	return false
}

// Within reports whether a host is a domain, or lies below it.
func Within(host, domain string) bool {
	rest, ok := strings.CutSuffix(host, domain)
	return ok && (rest == "" || strings.HasSuffix(rest, "."))
}

// rented reports whether a host in a vendor's domain runs a customer's code, so
// that anyone could be listening there.
func rented(host string) bool {
	if Within(host, "amazonaws.com") {
		return HasAny(host, ".execute-api.", ".compute.", ".compute-1.", ".elb.")
	}
	return Within(host, "script.google.com") || Within(host, "cloudapp.azure.com")
}

// Owns reports whether host belongs to the issuer of a variable or a file.
func Owns(host, credential string) bool {
	v := vendorOf(credential)
	return v != nil && v.owns(host)
}

// toolchain reports whether a host serves the installer of a language's tools, and nothing that others upload.
func toolchain(host string) bool {
	switch host {
	case "astral.sh", "bun.sh", "bun.com", "sh.rustup.rs", "get.pnpm.io", "install.python-poetry.org", "bootstrap.pypa.io", "mise.run":
		return true
	}
	return false
}

// SecretName reports whether a variable is named like a credential.
func SecretName(name string) bool {
	return HasSuffix(strings.ToUpper(name),
		"KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "_PAT", "CREDENTIALS", "MNEMONIC", "KEY_ID", "SEED_PHRASE", "DATABASE_URL")
}

// Issued reports whether a variable's name says which vendor it is for.
func Issued(name string) bool { return vendorOf(name) != nil }

// vendorHost reports whether any issuer of credentials owns a host.
func vendorHost(host string) bool {
	return slices.ContainsFunc(vendors[:], func(v vendor) bool { return v.owns(host) })
}
