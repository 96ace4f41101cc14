// Package secret recognises credentials, for three purposes that pull in
// different directions. [Find] reports only what is almost surely a live
// credential. [Redact] hides whatever might be one. [MaskV1] and [MaskV2] decide
// what a fingerprint ignores, and so use no table of the others and never change.
package secret

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"sync"
)

// A Match is a credential at data[Start:End].
type Match struct {
	Start, End int
	Kind       string // for people: "GitHub token"
}

// A shape is an issuer's prefix and the length of what follows it.
type shape struct {
	prefix, kind string
	min, max     int
	extra        string // characters of the body besides letters and digits
}

// minToken is the least length of any shape, prefix included.
const minToken = 20

// endless is for a body that could hold its own prefix. With a bound, an overlong run would be read again from each.
const endless = 1 << 30

// Where one prefix begins another, the longer stands first.
var shapes = [...]shape{
	{"ghp_", "GitHub token", 30, 255, ""},
	{"gho_", "GitHub token", 30, 255, ""},
	{"ghu_", "GitHub token", 30, 255, ""},
	{"ghs_", "GitHub token", 30, 255, ""},
	{"ghr_", "GitHub token", 30, 255, ""},
	{"github_pat_", "GitHub token", 22, endless, "_"},
	{"glpat-", "GitLab token", 20, endless, "_-"},
	{"glsa_", "Grafana token", 32, 64, "_"},
	{"gsk_", "Groq key", 48, 64, ""},
	{"sk-ant-", "Anthropic key", 20, endless, "_-"},
	{"sk-proj-", "OpenAI key", 20, endless, "_-"},
	{"sk-svcacct-", "OpenAI key", 20, endless, "_-"},
	{"sk-admin-", "OpenAI key", 20, endless, "_-"},
	{"sk-or-v1-", "OpenRouter key", 32, 255, ""},
	{"sk-", "API key", 20, 255, ""},
	{"sk_live_", "Stripe key", 20, 255, ""},
	{"rk_live_", "Stripe key", 20, 255, ""},
	{"sbp_", "Supabase token", 40, 64, ""},
	{"shpat_", "Shopify token", 32, 64, ""},
	{"sntrys_", "Sentry token", 40, endless, "_+/="},
	{"sntryu_", "Sentry token", 40, 255, ""},
	{"xoxb-", "Slack token", 20, endless, "-"},
	{"xoxp-", "Slack token", 20, endless, "-"},
	{"xoxa-", "Slack token", 20, endless, "-"},
	{"xapp-", "Slack token", 20, endless, "-"},
	{"xai-", "xAI key", 60, 255, ""},
	{"AKIA", "AWS access key", 16, 16, ""},
	{"ASIA", "AWS access key", 16, 16, ""},
	{"AIza", "Google API key", 35, 35, "_-"},
	{"GOCSPX-", "Google client secret", 24, 64, "_-"},
	{"ya29.", "Google access token", 40, endless, "_-."},
	{"npm_", "npm token", 36, 64, ""},
	{"ntn_", "Notion token", 40, 64, ""},
	{"nvapi-", "NVIDIA key", 40, endless, "_-"},
	{"pypi-AgE", "PyPI token", 40, endless, "_-"},
	{"pplx-", "Perplexity key", 40, 64, ""},
	{"hf_", "Hugging Face token", 30, 64, ""},
	{"lin_api_", "Linear key", 32, 64, ""},
	{"dop_v1_", "DigitalOcean token", 64, 64, ""},
	{"dckr_pat_", "Docker token", 24, 64, "_-"},
	{"figd_", "Figma token", 32, 64, "_-"},
	{"tvly-", "Tavily key", 28, 64, "-"},
	{"eyJ", "JSON Web Token", 40, endless, "_-."},
}

// Find returns, in order, the tokens of a known shape and the private keys in
// data, leaving out those that are plainly examples.
func Find(data []byte) []Match {
	return slices.DeleteFunc(known(data), func(m Match) bool { return !looksReal(string(data[m.Start:m.End]), m.Kind) })
}

// known returns everything that has the shape of a token or a private key.
func known(data []byte) []Match {
	var found []Match
	at := 0
	for _, key := range privateKeys(data) {
		found = append(tokens(found, data[:key.Start], at), key)
		at = key.End
	}
	return tokens(found, data, at)
}

// leads has, for each value of a token's first three bytes, a bit for each
// shape whose prefix agrees.
var leads = sync.OnceValue(func() *[3][256]uint64 {
	const _ = uint64(1) << (len(shapes) - 1) // each must have its bit
	t := new([3][256]uint64)
	for i := range shapes {
		for n := range t {
			t[n][shapes[i].prefix[n]] |= 1 << i
		}
	}
	return t
})

// tokens takes eight places at a time, and compares prefixes only where a token has room.
func tokens(found []Match, data []byte, at int) []Match {
	lead := leads()
	for at = skipWords(data, at); at+minToken <= len(data); at = skipWords(data, at) {
		w, from := (*[10]byte)(data[at:at+10:at+10]), at
		starts := func(i int) uint64 { return lead[0][w[i]] & lead[1][w[i+1]] & lead[2][w[i+2]] }
		at += 8
		if starts(0)|starts(1)|starts(2)|starts(3)|starts(4)|starts(5)|starts(6)|starts(7) == 0 {
			continue
		}
		for i := range 8 {
			candidates := starts(i)
			if candidates == 0 || !startsWord(data, from+i) {
				continue
			}
			if end, kind := tokenAt(data, from+i, candidates); end > 0 {
				found, at = append(found, Match{from + i, end, kind}), end
				break
			}
		}
	}
	return found
}

// skipWords passes over ordinary text. A token that starts in the next eight
// bytes covers bytes 7 to 19, so a blank, a quote or a bracket there rules out all eight.
func skipWords(data []byte, at int) int {
	const ones = 0x0101010101010101
	for ; at >= 0 && at < len(data)-minToken; at += 8 {
		rest := data[at : at+minToken : at+minToken]
		a, b := binary.LittleEndian.Uint64(rest[7:15]), binary.LittleEndian.Uint64(rest[minToken-8:minToken])
		if ((a-'+'*ones)|a|(b-'+'*ones)|b)&(0x80*ones) == 0 {
			break
		}
	}
	return at
}

// startsWord also allows for a token behind an escape, such as \n or %20.
func startsWord(data []byte, i int) bool {
	return i == 0 || !alnum(data[i-1]) || i > 1 && data[i-2] == '\\' || i > 2 && data[i-3] == '%'
}

func tokenAt(data []byte, at int, candidates uint64) (end int, kind string) {
	rest := data[at:]
	for ; candidates != 0; candidates &= candidates - 1 {
		s := &shapes[bits.TrailingZeros64(candidates)]
		n := len(s.prefix)
		if len(rest) < n+s.min || string(rest[:n]) != s.prefix {
			continue
		}
		// A short prefix occurs by chance inside names and encoded data.
		if n == 3 && at > 0 && strings.IndexByte("_-.+", data[at-1]) >= 0 {
			continue
		}
		for n < len(rest) && n <= len(s.prefix)+s.max && (alnum(rest[n]) || strings.IndexByte(s.extra, rest[n]) >= 0) {
			n++
		}
		for rest[n-1] == '.' {
			n--
		}
		body := rest[min(len(s.prefix), n):n]
		switch {
		case len(body) < s.min || len(body) > s.max:
		case s.prefix == "eyJ" && (!bytes.Contains(body, []byte(".eyJ")) || bytes.Count(body, []byte(".")) < 2):
		case s.kind == "AWS access key" && bytes.ContainsAny(body, "abcdefghijklmnopqrstuvwxyz"):
		default:
			return at + n, s.kind
		}
	}
	return 0, ""
}

const (
	keyLabel = "PRIVATE KEY"
	keyKind  = "private key"
)

// privateKeys finds PEM blocks, also when they are cut short or stand in a
// string with their line ends escaped. A block never takes in other text.
func privateKeys(data []byte) []Match {
	var found []Match
	for at := 0; ; {
		label := nextLabel(data, at)
		if label < 0 {
			return found
		}
		from := max(at, label-32)
		at = label + len(keyLabel)
		begin := bytes.LastIndex(data[from:label], []byte("-----BEGIN "))
		dashes := bytes.Index(data[at:min(at+12, len(data))], []byte("-----"))
		if begin < 0 || dashes < 0 {
			continue
		}
		if end := keyEnd(data, at+dashes+5); end > 0 {
			found = append(found, Match{from + begin, end, keyKind})
			at = end
		}
	}
}

// nextLabel searches from the label's V, which is far rarer than its P.
func nextLabel(data []byte, at int) int {
	const head, tail = "PRI", "VATE KEY"
	for at += len(head); at < len(data); at++ {
		i := bytes.Index(data[at:], []byte(tail))
		if i < 0 {
			break
		}
		at += i
		if string(data[at-len(head):at]) == head {
			return at - len(head)
		}
	}
	return -1
}

// keyEnd returns the end of the block whose body starts at i, or 0 if it has none.
func keyEnd(data []byte, i int) (end int) {
	for short := 0; i < len(data) && short < 8; {
		rest := data[i:]
		n := 0
		for n < len(rest) && (alnum(rest[n]) || rest[n] == '+' || rest[n] == '/' || rest[n] == '=') {
			n++
		}
		switch {
		case n >= 16:
			i += n
			end, short = i, 0
		case bytes.HasPrefix(rest, []byte("-----END ")):
			if j := bytes.Index(rest[9:min(60, len(rest))], []byte("-----")); j >= 0 && end > 0 {
				return i + 9 + j + 5
			}
			return end
		case rest[0] == '\\' && len(rest) > 1 && (rest[1] == 'n' || rest[1] == 'r'):
			i += 2
		case n > 0: // the last line, or a header such as Proc-Type
			i += n
			short++
		case strings.IndexByte(" \t\r\n\\:,-", rest[0]) >= 0:
			i++
		default:
			return end
		}
	}
	return end
}

func looksReal(s, kind string) bool {
	var seen [256]bool
	distinct, run := 0, 0
	for i := range len(s) {
		if !seen[s[i]] {
			seen[s[i]] = true
			distinct++
		}
		run++
		if i == 0 || s[i] != s[i-1] && s[i] != s[i-1]+1 {
			run = 1
		}
		if run >= 8 && kind != keyKind { // xxxxxxxx, 12345678; real keys hold runs of zeros
			return false
		}
	}
	if kind == keyKind {
		return distinct >= 28 && !strings.Contains(s, "EXAMPLE")
	}
	// The signature of the token that every JWT tutorial prints.
	if strings.HasSuffix(s, "_adQssw5c") {
		return false
	}
	lower := strings.ToLower(s)
	for _, word := range [...]string{
		"example", "xxxxx", "your", "dummy", "sample", "placeholder", "redacted", "fake", "changeme", "secret", "token",
	} {
		if strings.Contains(lower, word) {
			return false
		}
	}
	body := s[len(s)/4:]
	return distinct >= 12 && (strings.ContainsAny(body, digits) || body != strings.ToLower(body))
}

const digits = "0123456789"

func alnum(c byte) bool { return c-'0' < 10 || (c|0x20)-'a' < 26 }

var tokenByte = [256]bool{
	'-': true, '.': true, '_': true,
	'0': true, true, true, true, true, true, true, true, true, true,
	'A': true, true, true, true, true, true, true, true, true, true, true, true, true,
	true, true, true, true, true, true, true, true, true, true, true, true, true,
	'a': true, true, true, true, true, true, true, true, true, true, true, true, true,
	true, true, true, true, true, true, true, true, true, true, true, true, true,
}
