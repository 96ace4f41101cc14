package report

import (
	"fmt"
	"strings"
)

// CommandLine returns a call of extlock that can be pasted into a shell. Verb
// is extlock's own text, and each word is quoted.
func CommandLine(verb string, words ...string) string {
	line := "extlock " + verb
	for _, word := range words {
		line += " " + ShellWord(word)
	}
	return line
}

// ShellWord quotes a word of a suggested command, which may be an extension's
// own text.
func ShellWord(s string) string {
	plain := func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_-./:@+=,#", r)
	}
	if s != "" && s[0] != '#' && !strings.ContainsFunc(s, func(r rune) bool { return !plain(r) }) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Few returns the first of a list, and then how many more there are.
func Few(list []string, most int) []string {
	if len(list) <= most {
		return list
	}
	return append(list[:most:most], fmt.Sprintf("and %d more", len(list)-most))
}

// Plural is such as "1 file" or "2 files".
func Plural(n int, noun string) string { return plural(n, noun) }
