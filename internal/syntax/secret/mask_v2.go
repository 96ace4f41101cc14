package secret

import (
	"encoding/json"
	"slices"
	"strings"
)

// This file is part of version 2 of the lock format. Any change to what it puts
// in Masked.JSON turns recorded definitions into drift.

// MaskV2 is [MaskV1] with more credentials masked: a password in an address
// whatever its characters, one with a slash under a name that says "password",
// and one that only its program gives away. A whole number has one spelling.
func MaskV2(raw json.RawMessage, prefixes []Prefix) (Masked, error) {
	return maskWith(raw, prefixes, new(rulesV2))
}

// rulesV2 holds what version 2 adds. Through a nil pointer it adds nothing.
type rulesV2 struct{}

// number writes 60.0 as 60, as a host does when it saves the file again.
func (r *rulesV2) number(n json.Number, loose bool) string {
	whole, fraction, found := strings.Cut(string(n), ".")
	if r != nil && !loose && found && strings.Trim(fraction, "0") == "" {
		return whole
	}
	return string(n)
}

// add joins the spans of version 1 with those of version 2, in order and without overlaps.
func (r *rulesV2) add(spans []spanV1, s string, at placeV1, loose bool) []spanV1 {
	if r == nil {
		return spans
	}
	spans = slices.Concat(spans, addressPasswordsV2(s, at, loose), namedPasswordV2(s, at), programPasswordsV2(s, at))
	slices.SortFunc(spans, func(a, b spanV1) int { return a.start - b.start })
	var joined []spanV1
	for _, span := range spans {
		if last := len(joined) - 1; last >= 0 && span.start <= joined[last].end {
			joined[last].end = max(joined[last].end, span.end)
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}

// inertV2 are the characters that no shell gives a meaning to inside a word.
const inertV2 = alnumV1 + "+/=_-.~!*%^,:?#"

// addressPasswordsV2 finds the password in each SCHEME://USER:PASSWORD@HOST,
// USER:PASSWORD@tcp(HOST) and jdbc:oracle:thin:USER/PASSWORD@HOST.
func addressPasswordsV2(s string, at placeV1, loose bool) (spans []spanV1) {
	for _, form := range []struct{ before, separator string }{{"://", ":"}, {":thin:", "/"}, {"", ":"}} {
		for i := 0; i < len(s); {
			found := strings.Index(s[i:], form.before)
			if found < 0 {
				break
			}
			i += found + len(form.before)
			start := i + runV1(s[i:], nameV1+"%+")
			rest, ok := strings.CutPrefix(s[start:], form.separator)
			// In a fingerprint it ends at the first @, so that no host can be hidden inside it.
			rest = rest[:min(len(rest), 256)]
			password, host, closed := strings.Cut(rest, "@")
			if closed && loose {
				end := len(password) + restOfPasswordV2(host)
				password, host = rest[:end], rest[end+1:]
			}
			ok = ok && closed && password != "" && !referenceV1(password) && !strings.ContainsAny(password, " \t\r\n")
			switch form.before {
			case "":
				ok = ok && (strings.HasPrefix(host, "tcp(") || strings.HasPrefix(host, "unix("))
			case "://":
				ok = ok && !portV2(s[:i], password, loose)
			}
			// An address that is a whole argument or value meets no shell.
			alone := runV1(s, alnumV1+"+:.-")+2 >= i && !scriptFlagV1(at.previous) && !strings.ContainsAny(s, " \t\r\n`")
			if ok && (loose || onlyV1(password, inertV2) || alone && (at.element || len(at.path) > 1)) {
				spans = append(spans, spanV1{start + 1, start + 1 + len(password)})
			}
			if form.before == "" {
				break
			}
		}
	}
	return spans
}

// restOfPasswordV2 takes what follows an @ in an address, and returns how far the
// last @ of the login lies behind that one. A password may hold both @ and /.
func restOfPasswordV2(s string) (length int) {
	if end := strings.IndexAny(s, " \t\r\n\"'`<>"); end >= 0 {
		s = s[:end]
	}
	for {
		between, _, more := strings.Cut(s[length:], "@")
		if !more || hostAndPathV2(between) {
			return length
		}
		length += len(between) + 1
	}
}

// hostAndPathV2 reports whether the text between two @ reads as a host and what may follow one.
func hostAndPathV2(s string) bool {
	end := strings.IndexAny(s, "/?#:(")
	if end < 0 {
		return false
	}
	host, rest := s[:end], s[end:]
	dot := strings.LastIndexByte(host, '.')
	suffix := host[dot+1:]
	domain := dot > 0 && len(suffix) > 1 && onlyV1(suffix, lowerV1)
	numeric := host != "" && onlyV1(host, digitsV1+".") && (dot > 0 || len(host) > 7)
	wellKnown := slices.Contains([]string{"localhost", "tcp", "unix"}, host) || strings.HasPrefix(s, "[") || strings.HasPrefix(s, "${")
	port := rest[0] == ':' && portV2("", rest[1:], false)
	_, query, _ := strings.Cut(rest, "?")
	ownAt := strings.Contains(query, "=") || strings.HasSuffix(rest, "/") || strings.Contains(rest, "://")
	return domain || numeric || wellKnown || port || ownAt
}

// portV2 reports whether what follows the colon may be a port and a path, as in
// http://localhost:4873/@acme/tools. The form for people doubts that only for the web's schemes.
func portV2(scheme, text string, loose bool) bool {
	digits := runV1(text, digitsV1)
	web := slices.ContainsFunc([]string{"http://", "https://", "ws://", "wss://", "ssh://", "oci://", "docker://"}, func(s string) bool {
		return strings.HasSuffix(strings.ToLower(scheme), s)
	})
	return digits > 0 && digits <= 5 && digits < len(text) && strings.ContainsAny(text[digits:digits+1], `/?#\`) && (web || !loose)
}

// namedPasswordV2 finds a value under a name for a password, which version 1
// kept because a slash or a sign made it look like a path or a command.
func namedPasswordV2(s string, at placeV1) []spanV1 {
	name, start := at.name, 0
	n := runV1(s, nameV1)
	if at.element && strings.HasPrefix(at.previous, "--") && !strings.HasPrefix(s, "-") {
		name = at.previous
	} else if at.element && !scriptFlagV1(at.previous) && strings.HasPrefix(s[n:], "=") {
		name, start = s[:n], n+1
	}
	value, lower := s[start:], strings.ToLower(name)
	saysPassword := strings.HasSuffix(lower, "password") || strings.HasSuffix(lower, "passwd") || strings.HasSuffix(lower, "pass")
	mixed := strings.ContainsAny(value, digitsV1) && strings.ContainsAny(value, upperV1) && strings.ContainsAny(value, lowerV1)
	if !saysPassword || rateV1(name) != strongV1 || !mixed || !onlyV1(value, inertV2+"&$@") || placeV2(value) {
		return nil
	}
	return []spanV1{{start, len(s)}}
}

// placeV2 reports whether a value names a place, or takes its text from one.
func placeV2(value string) bool {
	return value == "" || strings.ContainsAny(value[:1], "/.~-") || strings.Contains(value, ":/") || referenceV1(value)
}

// passwordFlagV2 returns the flag by which a program takes a password, and
// whether the password is joined to it.
func passwordFlagV2(program string) (flag string, joined bool) {
	switch strings.TrimSuffix(program[strings.LastIndexAny(program, `/\`)+1:], ".exe") {
	case "mysql", "mysqladmin", "mysqldump", "mariadb", "mariadb-dump":
		return "-p", true
	case "sshpass", "mongo", "mongosh", "cqlsh":
		return "-p", false
	case "redis-cli", "valkey-cli":
		return "-a", false
	case "zip", "unzip", "sqlcmd", "ipmitool":
		return "-P", false
	}
	return "", false
}

// programPasswordsV2 finds a password among a command's words, in a list or in a line for a shell.
func programPasswordsV2(s string, at placeV1) (spans []spanV1) {
	if span, ok := passwordAfterV2(at.argv, s); ok {
		return []spanV1{span}
	}
	var argv []string
	for i := 0; i < len(s); {
		length := strings.IndexAny(s[i:], " \t\r\n;|&")
		if length < 0 {
			length = len(s) - i
		}
		word := s[i : i+length]
		if span, ok := passwordAfterV2(argv, word); ok {
			spans = append(spans, spanV1{i + span.start, i + span.end})
		}
		if word != "" {
			argv = append(argv, word)
		}
		i += length + 1
		if i <= len(s) && s[i-1] != ' ' && s[i-1] != '\t' {
			argv = nil
		}
	}
	return spans
}

// passwordAfterV2 judges the word that follows argv. Only the flag's first use
// counts, since a later one may belong to a command that the program starts.
func passwordAfterV2(argv []string, word string) (spanV1, bool) {
	if len(argv) == 0 {
		return spanV1{}, false
	}
	flag, joined := passwordFlagV2(argv[0])
	if flag == "" {
		return spanV1{}, false
	}
	first := slices.IndexFunc(argv, func(w string) bool { return strings.HasPrefix(w, flag) })
	span := spanV1{0, len(word)}
	switch {
	case strings.Contains(argv[0], "sshpass") && (len(argv) > 2 || len(argv) == 2 && first != 1):
		return span, false // its own flag comes first
	case first < 0 && strings.HasPrefix(word, flag):
		span.start = len(flag)
	case joined || first != len(argv)-1 || argv[first] != flag:
		return span, false
	}
	if value := word[span.start:]; len(value) > 2 && strings.ContainsAny(value[:1], `'"`) && value[0] == value[len(value)-1] {
		span = spanV1{span.start + 1, span.end - 1}
	}
	value := word[span.start:span.end]
	return span, !placeV2(value) && onlyV1(value, inertV2+"@")
}
