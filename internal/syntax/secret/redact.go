package secret

import (
	"slices"
	"strings"
)

// Redacted stands where [Redact] has removed something.
const Redacted = "[redacted]"

// window bounds how much is read to judge one name or value, which keeps Redact linear.
const window = 256

// Redact replaces each credential in s, which may be any text. It hides only
// literal values, so that no command can use it to drop out of a diff. Valid
// JSON stays valid.
func Redact(s string) string {
	var spans []Match
	if len(s) >= minToken {
		spans = known([]byte(s))
	}
	var current command
	for i := 0; i < len(s); i++ {
		var m Match
		switch c := s[i]; {
		case c == ':' && strings.HasPrefix(s[i:], "://"):
			m = userinfo(s, i+3)
		case c == '=' || c == ':':
			m = assigned(s, i)
		case c == '-' && (i == 0 || !tokenByte[s[i-1]]):
			if m = current.password(s, i); m.End == 0 {
				m = flagged(s, i)
			}
		case c == 'B' && strings.HasPrefix(s[i:], "Bearer "):
			m = value(s, i+len("Bearer "), strong, prose)
		}
		if m.End > m.Start {
			spans = append(spans, m)
			i = m.End - 1
		}
	}
	if len(spans) == 0 {
		return s
	}
	slices.SortFunc(spans, func(a, b Match) int { return a.Start - b.Start })
	var b strings.Builder
	at := 0
	for _, m := range spans {
		if m.Start >= at {
			b.WriteString(s[at:m.Start])
			b.WriteString(Redacted)
		}
		at = max(at, m.End)
	}
	b.WriteString(s[at:])
	return b.String()
}

// userinfo finds the password, or a token given as the user, in the URL whose authority starts at i.
func userinfo(s string, i int) Match {
	authority := s[i:]
	if n := strings.IndexAny(authority, "/ \t\r\n\"`<>\\"); n >= 0 {
		authority = authority[:n]
	}
	// A lock of version 1 may hide a password only as far as its first @.
	if rest, ok := strings.CutPrefix(s[i+len(authority):], Hidden+"@"); ok && strings.HasSuffix(authority, ":") {
		start := len(s) - len(rest)
		return Match{Start: start, End: start + restOfPasswordV2(rest[:min(len(rest), window)]) - 1}
	}
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return slashedPassword(s, i)
	}
	if strings.Contains(authority[:at], ":") {
		at += restOfPasswordV2(s[i+at+1 : min(len(s), i+at+window)])
	}
	user, password, _ := strings.Cut(s[i:i+at], ":")
	switch {
	case random(user):
		return Match{Start: i, End: i + at}
	case password == "" || reference(password) || placeholder(password) || strings.Contains(password, "$("):
		return Match{}
	case strings.ContainsAny(password, "?#") && strings.Trim(password[:strings.IndexAny(password, "?#")], digits) == "":
		return Match{} // host:8080?to=a@b
	}
	return Match{Start: i + len(user) + 1, End: i + at}
}

// slashedPassword finds a password whose slash seems to end the authority that starts at i.
func slashedPassword(s string, i int) Match {
	address := s[i:min(len(s), i+window)]
	if n := strings.IndexAny(address, " \t\r\n\"`<>\\"); n >= 0 {
		address = address[:n]
	}
	login, _, closed := strings.Cut(address, "@")
	user, password, _ := strings.Cut(login, ":")
	if !closed || password == "" || strings.ContainsAny(user, "/?#[$") || reference(password) ||
		strings.Contains(password, "$(") || portV2(s[:i], password, true) {
		return Match{}
	}
	// An image's tag is followed by its digest.
	if strings.HasPrefix(address[len(login):], "@sha256:") {
		return Match{}
	}
	return Match{Start: i + len(user) + 1, End: i + len(login) + restOfPasswordV2(address[len(login)+1:])}
}

// A setting is the kind of text around a value, which says how much it takes to believe in it.
type setting int

const (
	explicit setting = iota // NAME=value, or a value in quotes
	argument                // --name value
	prose                   // name: value and name = value, which sentences and code also have
)

// assigned finds the value after the = or : at i.
func assigned(s string, i int) Match {
	end := i
	for end > 0 && i-end < 32 && (s[end-1] == ' ' || s[end-1] == '\t') {
		end--
	}
	spaced := end < i
	for end > 0 && i-end < 36 && strings.IndexByte(`"'\]`, s[end-1]) >= 0 {
		end--
	}
	start := end
	for start > 0 && end-start < 64 && tokenByte[s[start-1]] {
		start--
	}
	name := s[start:end]
	level := rate(name)
	if level == plain {
		return Match{}
	}
	var before byte
	if start > 0 {
		before = s[start-1]
	}
	if s[i] == ':' && strings.IndexByte("/#{", before) >= 0 { // an image's tag, an extension's key, ${NAME:-x}
		if !strings.HasPrefix(s[i:], ":-") || before != '{' {
			return Match{}
		}
		return value(s, i+2, level, prose)
	}
	if (before == '?' || before == '&') && level == weak {
		level = strong
	}
	j := i + 1
	for j < len(s) && j-i < 32 && (s[j] == ' ' || s[j] == '\t') {
		j++
	}
	if s[i] == ':' || spaced || j > i+1 {
		return value(s, j, level, prose)
	}
	return value(s, j, level, explicit)
}

// flagged finds the value after the flag at i, on a command line or in a JSON array.
func flagged(s string, i int) Match {
	end := i
	for end < len(s) && tokenByte[s[end]] {
		end++
	}
	level := rate(s[i:end])
	if level == plain && s[i:end] != "-u" && s[i:end] != "--user" {
		return Match{}
	}
	at, _ := operand(s, end)
	if at < 0 {
		return Match{}
	}
	if level == plain { // name:password, for a program that is not known
		n := strings.IndexAny(s[at:min(len(s), at+window)], ": \n")
		if n <= 0 || s[at+n] != ':' {
			return Match{}
		}
		return value(s, at+n+1, strong, prose)
	}
	return value(s, at, level, argument)
}

// operand returns the start of the word after a flag that ends at end, or -1.
// Apart is false if the flag's own word goes on.
func operand(s string, end int) (start int, apart bool) {
	rest := s[end:min(len(s), end+window)]
	next := strings.TrimLeft(rest, " \t")
	if after := strings.TrimLeft(rest, `\"'`); len(after) < len(rest) {
		next = strings.TrimLeft(strings.TrimPrefix(after, ","), " \t\r\n")
		if next == after || next == "" || strings.IndexByte(`\"'`, next[0]) < 0 {
			// A quote that opens, as in -p'word', or else one that closes.
			return -1, after == "" || strings.IndexByte(" \t\r\n,]}", after[0]) >= 0
		}
	}
	if len(next) == len(rest) || strings.HasPrefix(strings.TrimLeft(next, `\"'`), "-") {
		return -1, len(next) < len(rest)
	}
	return end + len(rest) - len(next), true
}

// value returns the span of the literal that starts at i, if there is one.
func value(s string, i int, level secrecy, in setting) Match {
	stop := " \t\r\n\"'`\\&;|,<>)]}"
	quoted := false
	if head := s[i:min(len(s), i+2)]; head == `\"` {
		i, quoted, stop = i+2, true, "\"\\\r\n"
	} else if head != "" && (head[0] == '"' || head[0] == '\'') {
		// What follows a closing quote, as in "token:", is no value.
		if len(head) == 1 || strings.IndexByte(",:]}) \t", head[1]) >= 0 {
			return Match{}
		}
		i, quoted, stop = i+1, true, head[:1]+"\"\\\r\n"
	}
	if quoted {
		in = explicit
	}
	for _, scheme := range [...]string{"bearer ", "basic ", "token ", "apikey ", "api-key ", "bot "} {
		if len(s)-i > len(scheme) && strings.EqualFold(s[i:i+len(scheme)], scheme) {
			i, level, in = i+len(scheme), strong, min(in, argument)
			break
		}
	}
	v := s[i:min(len(s), i+window)]
	if n := strings.IndexAny(v, stop); n >= 0 {
		v = v[:n]
	}
	if !literal(v, level, in, quoted) {
		return Match{}
	}
	if rest := s[i+len(v):]; !quoted && rest != "" && (rest[0] == ',' || rest[0] == ')') &&
		strings.Trim(v, "abcdefghijklmnopqrstuvwxyz_") == "" {
		return Match{} // f(token=token)
	}
	if n := strings.IndexAny(s[i:], stop); n >= 0 {
		return Match{Start: i, End: i + n}
	}
	return Match{Start: i, End: len(s)}
}

func literal(v string, level secrecy, in setting, quoted bool) bool {
	switch {
	case v == "" || v[0] == '=' || reference(v) || placeholder(v) || located(v):
		return false
	case strings.Contains(v, "$(") || strings.Contains(v, "${") || strings.Contains(v, "`"):
		return false
	case strings.ContainsAny(v, " \t"):
		return level == phrase && len(v) < 80 && !strings.ContainsAny(v, "|;&<>/()")
	case !quoted && strings.ContainsAny(v, "(["): // a call or an index
		return false
	case level == weak:
		return random(v)
	case in == prose:
		return len(v) >= 6 && strings.ContainsAny(v, digits) && strings.Trim(v, digits+".:-") != "" ||
			len(v) >= 20 && !strings.ContainsAny(v, "_.")
	case in == argument:
		return !slices.Contains(strings.Fields(sentenceWords), strings.TrimRight(v, ".:")) &&
			strings.Trim(v, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") != ""
	}
	return true
}

// sentenceWords follow the name of a flag in a sentence.
const sentenceWords = "a an and are argument as auth authentication but by can flag for from has holds if in instead is it " +
	"must needs of on option or requires sets string takes that the to value was when which will with"

func reference(v string) bool {
	switch v[0] {
	case '$':
		return len(v) > 1 && (v[1] == '{' || v[1] == '(' || strings.HasPrefix(v, "$env:") ||
			strings.TrimLeft(v[1:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"+digits) == "" ||
			strings.TrimLeft(v[1:], "abcdefghijklmnopqrstuvwxyz_") == "")
	case '%':
		return len(v) <= 2 || strings.HasSuffix(v, "%")
	}
	return strings.IndexByte("{<[(", v[0]) >= 0 || strings.HasPrefix(v, "«") || strings.HasPrefix(v, "env:")
}

func placeholder(v string) bool {
	v = strings.ToLower(v)
	switch v {
	case "true", "false", "null", "nil", "none", "yes", "no", "on", "off", "0", "1", "required", "optional",
		"token", "password", "pass", "secret", "key", "value", "string", "str", "changeme":
		return true
	}
	return strings.Trim(v, "x*.…-_") == "" || strings.HasPrefix(v, "your") || strings.HasSuffix(v, "...") ||
		strings.HasSuffix(v, "_here") || strings.HasSuffix(v, "-here")
}

// located reports whether v names a place or a digest.
func located(v string) bool {
	for _, p := range [...]string{"./", "../", "~/", `.\`, "h1:", "sha1-", "sha256:", "sha256-", "sha384-", "sha512-", "sha512:"} {
		if strings.HasPrefix(v, p) {
			return true
		}
	}
	if strings.Contains(v, "://") || len(v) >= 2 && v[1] == ':' && (len(v) == 2 || v[2] == '/') {
		return true
	}
	if v[0] == '/' {
		return len(v) < 40 || !random(v) || strings.Count(v, "/") > 3
	}
	dot := strings.LastIndexByte(v, '.')
	ext, _, _ := strings.Cut(v[dot+1:], ":")
	return dot >= 0 && ext != "" && len(ext) <= 12 && strings.Trim(ext, "abcdefghijklmnopqrstuvwxyz_") == ""
}

func random(v string) bool {
	for i := range len(v) {
		if !alnum(v[i]) && strings.IndexByte("_-+/=%", v[i]) < 0 {
			return false
		}
	}
	return len(v) >= 16 && strings.ContainsAny(v, digits) && strings.Trim(v, digits+"-") != ""
}

// secrecy is what a name says about its value.
type secrecy int

const (
	plain  secrecy = iota
	weak           // a secret if it also looks random: SORT_KEY, --auth
	strong         // a secret
	phrase         // a secret that may hold spaces
)

func rate(name string) secrecy {
	name = strings.TrimRightFunc(name, func(c rune) bool { return c == '_' || '0' <= c && c <= '9' })
	if len(name) < 3 {
		return plain
	}
	// Most words are turned away by their last letters.
	switch tail := name[len(name)-3:]; string([]byte{tail[0] | 0x20, tail[1] | 0x20, tail[2] | 0x20}) {
	case "ord", "swd", "ase", "ken", "ret", "ion", "kie", "pat", "pwd", "jwt", "rer",
		"ass", "key", "uth", "ial", "als", "sig", "ure", "nid":
	default:
		return plain
	}
	ends := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(s string) bool {
			return len(name) >= len(s) && strings.EqualFold(name[len(name)-len(s):], s)
		})
	}
	word := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool {
			n := len(name) - len(w)
			return ends(w) && (n == 0 || !alnum(name[n-1]) || name[n] < 'a' && name[n-1] >= 'a')
		})
	}
	switch {
	case strings.HasPrefix(name, "--no-"):
	case ends("password", "passwd", "passphrase"):
		return phrase
	case ends("token", "secret", "authorization", "cookie") || word("pat", "pwd", "jwt", "bearer") ||
		word("pass") && name != "pass" && name != "PASS":
		return strong
	case ends("key"):
		name = strings.TrimRight(name[:len(name)-3], "_-.")
		if ends("api", "access", "secret", "private", "auth", "app", "license", "master",
			"admin", "signing", "encryption", "subscription") {
			return strong
		}
		if !ends("public", "pub") {
			return weak
		}
	case word("auth", "credential", "credentials", "sig", "signature", "session", "sessionid", "pass"):
		return weak
	}
	return plain
}
