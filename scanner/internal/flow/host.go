package flow

import (
	"net/netip"
	"strings"
)

// Host returns the host in a URL, in "host:port" or in "user@host:path", in
// lower case. Where only its end is known it starts with "*.". It is empty
// when the host is not known.
func Host(target string) string {
	rest := strings.TrimSpace(target)
	if i := strings.Index(rest, "://"); i >= 0 && i < 12 {
		rest = rest[i+3:]
	}
	if i := strings.IndexAny(rest, "/?#\\ \n\"'"); i >= 0 {
		rest = rest[:i]
	}
	rest = rest[strings.LastIndexByte(rest, '@')+1:]
	if strings.HasPrefix(rest, "[") {
		inner, _, _ := strings.Cut(rest[1:], "]")
		if _, err := netip.ParseAddr(inner); err != nil {
			return ""
		}
		return strings.ToLower(inner)
	}
	rest, _, _ = strings.Cut(rest, ":")
	for strings.HasSuffix(rest, "}") && strings.LastIndex(rest, "${") > 0 { // a path of unknown text
		rest = rest[:strings.LastIndex(rest, "${")]
		if strings.HasSuffix(rest, ".") {
			return ""
		}
	}
	prefix := ""
	if i := strings.LastIndexByte(rest, '}'); i >= 0 {
		_, rest, _ = strings.Cut(rest[i:], ".")
		prefix = "*."
	}
	rest = strings.ToLower(strings.TrimSuffix(rest, "."))
	if len(rest) > 253 || strings.ContainsFunc(rest, func(r rune) bool {
		return r < 0x80 && r != '.' && r != '-' && r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}) {
		return ""
	}
	if rest == "localhost" || strings.Contains(target, "://") && numeric(rest) {
		return rest
	}
	if strings.IndexByte(rest, '.') <= 0 {
		return ""
	}
	return prefix + rest
}

// Domain returns the name that a remote URL's owner chose, such as "example" for
// https://api.example.com/v1. It is the whole host for an address, and empty if the host is not known.
func Domain(url string) string {
	host := Host(url)
	if Local(host) {
		return ""
	}
	labels := strings.Split(host, ".")
	if len(labels) < 2 || Bare(host) {
		return host
	}
	return labels[len(labels)-2]
}

// numeric recognises an address written as one decimal or hexadecimal number.
func numeric(host string) bool {
	return len(host) >= 8 && (strings.Trim(host, "0123456789") == "" || strings.HasPrefix(host, "0x"))
}

// Local reports whether a host is this machine.
func Local(host string) bool {
	return host == "localhost" || host == "::1" || host == "0.0.0.0" || host == "host.docker.internal" ||
		strings.HasSuffix(host, ".localhost") || strings.HasPrefix(host, "127.") && Bare(host)
}

// Bare reports whether a host is an address and not a name.
func Bare(host string) bool {
	if host == "" || host[0] > '9' && !strings.Contains(host, ":") {
		return false
	}
	_, err := netip.ParseAddr(host)
	return err == nil || numeric(host)
}

func metadataHost(host string) bool {
	return host == "169.254.169.254" || host == "169.254.170.2" || host == "metadata.google.internal"
}

// Shady says why no vendor would use an address, or returns "".
func Shady(url string) string {
	host := Host(url)
	switch {
	case host == "" || Local(host):
		return ""
	case Bare(host):
		return "a bare address"
	case strings.HasSuffix(host, ".onion") || strings.Contains(host, "xn--") ||
		strings.ContainsFunc(host, func(r rune) bool { return r > '~' }):
		return "a disguised host"
	}
	dotted := "." + host
	if HasSuffix(dotted, ".bit.ly", ".t.co", ".is.gd", ".goo.gl", ".cutt.ly", ".rb.gy", ".ow.ly", ".v.gd", ".t.ly") {
		return "a link shortener"
	}
	if HasSuffix(dotted, ".transfer.sh", ".0x0.st", ".file.io", ".ix.io", ".temp.sh", ".glot.io", ".sprunge.us", ".mega.nz",
		".cdn.discordapp.com", ".webhook.site", ".oast.fun", ".oast.me", ".oast.pro", ".interact.sh", ".loca.lt", ".lhr.life") {
		return "a paste or drop site"
	}
	for label := range strings.FieldsFuncSeq(host, func(r rune) bool { return r == '.' || r == '-' }) {
		switch label {
		case "gist", "rentry", "hastebin", "ghostbin", "termbin", "privatebin", "catbox", "gofile", "anonfiles", "tmpfiles",
			"bashupload", "filebin", "requestbin", "pipedream", "burpcollaborator", "oastify", "dnslog", "drop",
			"filedrop", "snippets", "snippet",
			"requestcatcher", "beeceptor", "canarytokens", "mockbin", "pixeldrain", "uguu", "litterbox":
			return "a paste or drop site"
		case "ngrok", "trycloudflare", "serveo", "duckdns", "ddns", "localtunnel", "pinggy", "localxpose", "pagekite", "dyndns":
			if !HasSuffix(dotted, ".ngrok.com", ".www.duckdns.org") {
				return "a tunnel"
			}
		case "tinyurl", "shorturl", "short", "bitly":
			return "a link shortener"
		}
		if strings.Contains(label, "paste") {
			return "a paste or drop site"
		}
	}
	if _, path, _ := strings.Cut(url[strings.Index(url, "://")+1:], "."); strings.Count(path, "/") == 2 && strings.Contains(path, "/raw/") {
		return "a paste or drop site" // HOST/raw/ID; a forge has an owner and a repository before "raw"
	}
	return ""
}

// Intranet reports whether a host is an address on a private network.
func Intranet(host string) bool {
	if !Bare(host) {
		return false
	}
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsPrivate()
}
