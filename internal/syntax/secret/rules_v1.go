package secret

// Frozen with version 1 of the lock format: see mask_v1.go. Nothing here may
// use the tables or functions of Find and Redact.

import (
	"slices"
	"strings"
)

const (
	digitsV1 = "0123456789"
	lowerV1  = "abcdefghijklmnopqrstuvwxyz"
	upperV1  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alnumV1  = lowerV1 + upperV1 + digitsV1
	nameV1   = alnumV1 + "_-."
	base64V1 = alnumV1 + "+/=_-"

	// longestV1 bounds a credential, and with it the work on any one.
	longestV1 = 8192
)

type spanV1 struct{ start, end int }

// rulesV1 says where a string holds credentials. In doubt the fingerprint keeps
// a value, since a missed change is worse than a false one, while the form for
// people (loose) hides it.
type rulesV1 struct{ loose bool }

// credentials returns ordered spans that do not overlap.
func (r rulesV1) credentials(s string, at placeV1) []spanV1 {
	if c, ok := r.whole(s, at); ok {
		return []spanV1{c}
	}
	if at.element && userFlagV1(at.previous) {
		if c, ok := r.login(s, 0); ok {
			return []spanV1{c}
		}
	}
	// One argument of the form NAME=two words has a single value, unless a shell will split it.
	byName := true
	if n := runV1(s, nameV1); at.element && !scriptFlagV1(at.previous) && n < len(s) && (s[n] == '=' || s[n] == ':') {
		level := rateV1(s[:n])
		if r.loose && (headerFlagV1(at.previous) || s[n] == '=' && n > 0 && onlyV1(s[:n], upperV1+digitsV1+"_")) {
			level = strongV1 // as in env and headers, only the name is shown
		}
		if level != plainV1 {
			start := len(s) - len(strings.TrimLeft(s[n+1:], " "))
			if c, ok := r.literal(s, start, len(s), level); ok && (s[n] == '=' || start > n+1 || headerFlagV1(at.previous)) {
				return []spanV1{c}
			}
			byName = !strings.ContainsAny(s, " \t\n")
		}
	}
	var spans []spanV1
	isURL := strings.HasPrefix(s, "https://") || strings.HasPrefix(s, "http://")
	for i := 0; i < len(s); {
		n := runV1(s[i:], nameV1)
		c, ok := tokenV1(s, i)
		switch {
		case ok:
		case userFlagV1(s[i:i+n]) && i+n < len(s) && (s[i+n] == ' ' || s[i+n] == '='):
			c, ok = r.login(s, i+n+runV1(s[i+n:], " ='\""))
		case strings.HasPrefix(s[i:], "://"):
			c, ok = r.userinfo(s, i+3)
		case r.loose && n >= 24 && i > 0 && s[i-1] == '/' && isURL && randomV1(s[i:i+n]) && !strings.Contains(s[i:i+n], ".") &&
			strings.ContainsAny(s[i:i+n], upperV1) && strings.ContainsAny(s[i:i+n], lowerV1):
			c, ok = spanV1{i, i + n}, true // some services put the key in the path
		case strings.HasPrefix(s[i:], ":"):
			c, ok = r.dsn(s, i+1)
		case n > 0 && (byName || i > 0):
			c, ok = r.named(s, i, i+n)
		}
		if !ok && r.loose && n > 0 && keyLikeV1(s, i, i+n) {
			c, ok = spanV1{i, i + n}, true
		}
		if ok {
			spans = append(spans, c)
			i = c.end
		} else {
			i += max(n, 1)
		}
	}
	return spans
}

// whole judges s as one value, by the key that it stands under or the flag before it.
func (r rulesV1) whole(s string, at placeV1) (spanV1, bool) {
	level := rateV1(at.name)
	switch {
	case strings.HasPrefix(s, "Bearer "):
		level = strongV1
	case strings.HasPrefix(at.previous, "-"):
		level = rateV1(at.previous)
		if strings.HasPrefix(s, "-") {
			return spanV1{}, false
		}
	case r.loose && at.element && rateV1(at.previous) != plainV1 && !strings.ContainsAny(s, "/-"):
		level = weakV1 // --env NAME VALUE
	}
	return r.literal(s, 0, len(s), level)
}

// dsn finds the password at i in MySQL's USER:PASSWORD@tcp(HOST).
func (r rulesV1) dsn(s string, i int) (spanV1, bool) {
	end := i + runV1(s[i:min(len(s), i+256)], nameV1+"+=~!*%^")
	return spanV1{i, end}, end > i && (strings.HasPrefix(s[end:], "@tcp(") || strings.HasPrefix(s[end:], "@unix("))
}

// keyLikeV1 reports whether the word s[start:end] looks like a key, wherever it
// stands. It is the last resort of the form for people: no list of names is whole.
func keyLikeV1(s string, start, end int) bool {
	word := s[start:end]
	if len(word) < 20 || !randomV1(word) || strings.Contains(word, ".") || word[0] == '-' ||
		onlyV1(word, upperV1+digitsV1+"_") && strings.Contains(word, "_") {
		return false
	}
	if onlyV1(word, digitsV1+"abcdef") { // a commit or a digest says so
		return start == 0 || !strings.ContainsAny(s[start-1:start], "#@/") && !strings.HasSuffix(s[:start], "sha256:")
	}
	digits := len(word) - len(strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, word))
	return digits >= 2 && (start == 0 || s[start-1] != '/')
}

func userFlagV1(arg string) bool { return arg == "-u" || arg == "--user" || arg == "--proxy-user" }

// login finds the password in the NAME:PASSWORD at i. After the same flag,
// docker takes a user and a group, which are no secret and must not change unseen.
func (r rulesV1) login(s string, i int) (spanV1, bool) {
	start := i + runV1(s[i:], nameV1+"@+")
	if start == i || !strings.HasPrefix(s[start:], ":") || strings.HasPrefix(s[start:], "://") {
		return spanV1{}, false
	}
	start++
	v := s[start:min(len(s), start+longestV1+1)]
	if n := strings.IndexAny(v, " \t\r\n\"'"); n >= 0 {
		v = v[:n]
	}
	if onlyV1(v, digitsV1) || !r.loose && onlyV1(v, lowerV1) {
		return spanV1{}, false
	}
	return r.literal(s, start, start+len(v), strongV1)
}

func scriptFlagV1(arg string) bool {
	arg = strings.ToLower(arg)
	return slices.Contains([]string{"-c", "-lc", "-ic", "-ec", "-lic", "-ilc", "/c", "/k", "-command", "--call", "-s"}, arg)
}

func headerFlagV1(arg string) bool { return arg == "-H" || arg == "--header" || arg == "--headers" }

// named finds the value that belongs to the word s[start:end] in a command line, a URL or JSON.
func (r rulesV1) named(s string, start, end int) (spanV1, bool) {
	level := rateV1(s[start:end])
	if level == plainV1 {
		return spanV1{}, false
	}
	var before byte
	if start > 0 {
		before = s[start-1]
	}
	i := end
	if before == '"' || before == '\'' {
		i += runV1(s[i:], `\`+string(before))
	}
	switch rest := s[i:]; {
	case strings.HasPrefix(rest, "=") && i == end:
		i++
	case strings.HasPrefix(rest, ":") && (before == '"' || before == '\''):
		i += 1 + runV1(rest[1:], " ")
	case strings.HasPrefix(rest, ":") &&
		(strings.HasSuffix(s[:start], " -H ") || strings.HasSuffix(s[:start], " --header ") || strings.HasSuffix(s[:start], "--header=")):
		i++
	case strings.HasPrefix(rest, " ") && s[start] == '-':
		i += runV1(rest, " ")
		if strings.HasPrefix(strings.TrimLeft(s[i:], `"'`), "-") {
			return spanV1{}, false
		}
	default:
		return spanV1{}, false
	}
	stop := " \t\r\n\"'`\\&;|<>(),"
	switch rest := s[i:]; {
	case (before == '"' || before == '\'') && s[end] == ':':
		stop = string(before) + `\`
	case before == '?' || before == '&':
		stop += "#"
	case strings.HasPrefix(rest, `\"`):
		i, stop = i+2, `"\`
	case strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'"):
		i, stop = i+1, rest[:1]
	}
	v := s[i:min(len(s), i+longestV1+1)]
	if n := strings.IndexAny(v, stop); n >= 0 {
		v = v[:n]
	}
	return r.literal(s, i, i+len(v), level)
}

// literal returns s[start:end], less a scheme such as "Bearer ", if it is a credential.
func (r rulesV1) literal(s string, start, end int, level levelV1) (spanV1, bool) {
	if level == plainV1 {
		return spanV1{}, false
	}
	scheme, rest, _ := strings.Cut(s[start:end], " ")
	if rest != "" && len(scheme) < 8 &&
		slices.Contains([]string{"bearer", "basic", "token", "apikey", "api-key", "bot"}, strings.ToLower(scheme)) {
		start, level = end-len(rest), strongV1
		if onlyV1(rest, base64V1) {
			return spanV1{start, end}, true
		}
	}
	v := s[start:end]
	switch {
	case v == "" || level == weakV1 && !randomV1(v) || switchV1(v) || referenceV1(v):
		return spanV1{}, false
	case r.loose:
		return spanV1{start, end}, randomV1(v) && len(v) >= 40 ||
			!strings.Contains(v, "://") && !strings.ContainsAny(v[:1], "/~") && !strings.HasPrefix(v, "./")
	}
	return spanV1{start, end}, len(v) <= longestV1 && opaqueV1(v)
}

func switchV1(v string) bool {
	return len(v) < 9 &&
		slices.Contains([]string{"true", "false", "null", "none", "yes", "no", "on", "off", "auto", "0",
			"1", "required", "optional", "disabled", "enabled"}, strings.ToLower(v))
}

// referenceV1 reports whether v takes its value from somewhere else.
func referenceV1(v string) bool {
	return strings.Contains(v, "${") || strings.Contains(v, "$(") || v[0] == '`' || v == "$" ||
		v[0] == '$' && (onlyV1(v[1:], upperV1+digitsV1+"_") || onlyV1(v[1:], lowerV1+"_")) ||
		v[0] == '%' && v[len(v)-1] == '%' || strings.HasPrefix(v, "{env:") || strings.HasPrefix(v, "{file:")
}

// opaqueV1 reports whether v cannot be read as a command, option, path, host or package.
func opaqueV1(v string) bool {
	if !onlyV1(v, base64V1+".:@!#%^*~") || strings.ContainsAny(v[:1], "/.~@!") ||
		v[0] == '-' && !randomV1(v) || strings.EqualFold(v, "localhost") {
		return false
	}
	if strings.Count(v, "%") > 1 && !randomV1(v) {
		return false
	}
	if strings.Contains(v, "/") { // base64 has slashes too
		return len(v) >= 32 && onlyV1(v, alnumV1+"+/=") && strings.ContainsAny(v, upperV1) && strings.ContainsAny(v, lowerV1)
	}
	i := strings.LastIndexAny(v, ".:@")
	last := v[i+1:]
	switch {
	case i < 0:
		return true
	case v[i] == '@': // p@ssw0rd, but not pkg@latest or pkg@2
		return !strings.ContainsAny(v, ".:") && !onlyV1(last, lowerV1) && !onlyV1(last, digitsV1)
	}
	return len(last) >= 16 && !onlyV1(last, lowerV1+"-") && !onlyV1(last, upperV1+"_") && !strings.Contains(v, "sha256:")
}

func randomV1(v string) bool {
	return len(v) >= 16 && onlyV1(v, base64V1+"%.") && strings.ContainsAny(v, digitsV1) && strings.ContainsAny(v, lowerV1+upperV1) &&
		// Words joined by hyphens are a name, as in mcp-server-s3-tools.
		(!onlyV1(v, lowerV1+digitsV1+"-_.") || slices.ContainsFunc(strings.FieldsFunc(v, separatorV1), func(part string) bool {
			return len(part) >= 12 && strings.ContainsAny(part, digitsV1)
		}))
}

func separatorV1(c rune) bool { return c == '-' || c == '_' || c == '.' }

// userinfo finds the password, or a token given as the user, in the URL whose authority starts at i.
func (r rulesV1) userinfo(s string, i int) (spanV1, bool) {
	stop := "/?#\\ \t\r\n\""
	if r.loose {
		stop = "/ \t\r\n\""
	}
	authority := s[i:]
	if n := strings.IndexAny(authority, stop); n >= 0 {
		authority = authority[:n]
	}
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return spanV1{}, false
	}
	user, password, _ := strings.Cut(authority[:at], ":")
	if _, token := tokenV1(user, 0); (token || randomV1(user) && !strings.Contains(user, ".")) &&
		(password == "" || password == "x-oauth-basic") {
		return spanV1{i, i + len(user)}, true
	}
	ok := password != "" && !referenceV1(password) && (r.loose || onlyV1(password, nameV1+"+=~!*%@:^,"))
	if _, token := tokenV1(user, 0); ok && token {
		return spanV1{i, i + at}, true
	}
	return spanV1{i + len(user) + 1, i + at}, ok
}

// Each prefix, the least length of what follows it, and that part's characters besides letters and digits.
var tokensV1 = [...]struct {
	prefix string
	least  int
	extra  string
}{
	{"ghp_", 30, ""}, {"gho_", 30, ""}, {"ghu_", 30, ""}, {"ghs_", 30, ""}, {"ghr_", 30, ""}, {"github_pat_", 22, "_"},
	{"glpat-", 20, "_-"}, {"glsa_", 32, "_"}, {"gsk_", 48, ""}, {"sk-ant-", 20, "_-"}, {"sk-proj-", 20, "_-"},
	{"sk-svcacct-", 20, "_-"}, {"sk-admin-", 20, "_-"}, {"sk-or-v1-", 32, ""}, {"sk-", 20, ""}, {"sk_live_", 20, ""},
	{"sk_test_", 20, ""}, {"rk_live_", 20, ""}, {"sbp_", 40, ""}, {"shpat_", 32, ""}, {"sntryu_", 40, ""},
	{"xoxb-", 20, "-"}, {"xoxp-", 20, "-"}, {"xoxa-", 20, "-"}, {"xapp-", 20, "-"}, {"xai-", 60, ""}, {"AKIA", 16, ""},
	{"ASIA", 16, ""}, {"AIza", 35, "_-"}, {"GOCSPX-", 24, "_-"}, {"npm_", 36, ""}, {"ntn_", 40, ""}, {"nvapi-", 40, "_-"},
	{"pypi-AgE", 40, "_-"}, {"pplx-", 40, ""}, {"hf_", 30, ""}, {"lin_api_", 32, ""}, {"dop_v1_", 64, ""},
	{"dckr_pat_", 24, "_-"}, {"figd_", 32, "_-"}, {"tvly-", 28, "-"},
}

// tokenV1 reports whether the word at i is a token of a known shape, or starts a private key.
func tokenV1(s string, i int) (spanV1, bool) {
	rest := s[i:]
	if strings.HasPrefix(rest, "-----BEGIN ") {
		label, body, _ := strings.Cut(rest[11:min(len(rest), longestV1)], "-----")
		n := runV1(body, alnumV1+"+/=\r\n\\")
		ok := strings.HasSuffix(label, "PRIVATE KEY") && n >= 32 && strings.HasPrefix(body[n:], "-----END ")
		start := i + 11 + len(label) + 5
		return spanV1{start, start + n}, ok
	}
	word := strings.TrimRight(rest[:runV1(rest, nameV1)], ".")
	// As a host or a variable's name, a token's shape is no credential.
	if len(word) < 20 || strings.HasSuffix(s[:i], "://") || strings.HasSuffix(s[:i], "$") || strings.HasSuffix(s[:i], "${") {
		return spanV1{}, false
	}
	if strings.HasPrefix(word, "eyJ") && strings.Contains(word, ".eyJ") && strings.Count(word, ".") == 2 {
		return spanV1{i, i + len(word)}, true
	}
	for _, t := range tokensV1 {
		if body, ok := strings.CutPrefix(word, t.prefix); ok && len(body) >= t.least && onlyV1(body, alnumV1+t.extra) {
			return spanV1{i, i + len(word)}, true
		}
	}
	return spanV1{}, false
}

type levelV1 int

const (
	plainV1  levelV1 = iota
	weakV1           // a credential if it also looks random: SORT_KEY, --auth
	strongV1         // a credential
)

// rateV1 goes by a name's last word, so that TOKEN_FILE and AUTH_URL are plain.
func rateV1(name string) levelV1 {
	if len(name) < 3 || len(name) > 128 || !onlyV1(name, nameV1) {
		return plainV1
	}
	var spaced []byte
	for i := range len(name) {
		if i > 0 && strings.IndexByte(upperV1, name[i]) >= 0 && (strings.IndexByte(lowerV1, name[i-1]) >= 0 || i+1 < len(name) &&
			strings.IndexByte(digitsV1, name[i-1]) >= 0 && strings.IndexByte(lowerV1, name[i+1]) >= 0) {
			spaced = append(spaced, '_')
		}
		spaced = append(spaced, name[i])
	}
	words := strings.FieldsFunc(strings.TrimRight(strings.ToLower(string(spaced)), digitsV1), separatorV1)
	if len(words) == 0 {
		return plainV1
	}
	if len(words) > 1 {
		switch words[0] {
		case "no", "skip", "disable", "enable", "use", "require", "allow", "ask", "prompt",
			"with", "without", "show", "print", "max", "min", "ignore":
			return plainV1
		}
	}
	last, qualifier := words[len(words)-1], ""
	if len(words) > 1 {
		qualifier = words[len(words)-2]
	}
	switch last {
	case "token", "secret", "password", "passwd", "passphrase", "pgpassword", "apikey", "apitoken", "authtoken", "accesstoken",
		"accesskey", "secretkey", "accountkey", "clientsecret", "authorization", "cookie", "bearer", "jwt", "pat":
		return strongV1
	case "pass", "pwd":
		if qualifier != "" {
			return strongV1
		}
		return weakV1
	case "key":
		switch qualifier {
		case "api", "access", "secret", "private", "auth", "app", "license", "master",
			"admin", "account", "role", "encryption", "subscription":
			return strongV1
		case "public", "pub", "host", "signing", "verify":
			return plainV1
		}
		return weakV1
	case "auth", "credential", "credentials", "sig", "signature", "session":
		return weakV1
	}
	return plainV1
}

// blankV1 reports whether v only asks to be filled in.
func blankV1(v string) bool {
	v = strings.ToLower(v)
	return slices.ContainsFunc([]string{"your", "xxxx", "****", "example", "placeholder", "changeme", "replace", "_here", "-here"},
		func(word string) bool { return strings.Contains(v, word) })
}

// runV1 returns the length of the start of s that is made of the bytes in set.
func runV1(s, set string) int {
	n := 0
	for n < len(s) && strings.IndexByte(set, s[n]) >= 0 {
		n++
	}
	return n
}

func onlyV1(s, set string) bool { return runV1(s, set) == len(s) }
