package cmdline

import (
	"regexp"
	"strconv"
	"strings"
)

// Bash has three sets of escapes. The shell library's decoder takes 8 and 9 for
// octal digits, and strconv's needs every digit, so either would miss a path
// that is spelled as $'\56claude'.
const commonEscapes = `\\[abeEfnrtv\\'"?]|\\x[[:xdigit:]]{1,2}|\\u[[:xdigit:]]{1,4}|\\U[[:xdigit:]]{1,8}`

var (
	formatEscape = regexp.MustCompile(commonEscapes + `|\\[0-7]{1,3}`)
	echoEscape   = regexp.MustCompile(commonEscapes + `|\\0?[0-7]{1,3}`)
	quotedEscape = regexp.MustCompile(commonEscapes + `|\\[0-7]{1,3}|\\c[@-Za-z]`)
)

// escaped returns what one escape stands for.
func escaped(escape string) string {
	kind, rest := escape[1], escape[2:]
	if i := strings.IndexByte(`abeEfnrtv\'"?`, kind); i >= 0 {
		return "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"[i : i+1]
	}
	hex, _ := strconv.ParseUint(rest, 16, 32) // the patterns have checked the digits
	switch kind {
	case 'c':
		return string([]byte{rest[0] & 0x1f})
	case 'x':
		return string([]byte{byte(hex)})
	case 'u', 'U':
		return string(rune(hex))
	}
	octal, _ := strconv.ParseUint(escape[1:], 8, 16)
	return string([]byte{byte(octal)})
}

// printed leaves out a NUL, as the shell does that reads what was printed.
func printed(escape string) string { return plain(escaped(escape)) }

// formatEscapes reads escapes as printf does in its format.
func formatEscapes(s string) string { return formatEscape.ReplaceAllStringFunc(s, printed) }

// echoEscapes reads escapes as echo -e and printf's %b do, where a 0 may come before an octal number.
func echoEscapes(s string) string { return echoEscape.ReplaceAllStringFunc(s, printed) }

// dollarQuoted reads the inside of $'...', which ends at a NUL.
func dollarQuoted(s string) string {
	text, _, _ := strings.Cut(quotedEscape.ReplaceAllStringFunc(s, escaped), "\x00")
	return text
}
