package cmdline

import (
	"slices"
	"strings"
)

// A grammar says how a program reads its options. Lists of names are separated by spaces.
type grammar struct {
	values   string // options that take one value
	lists    string // options that take every word up to the next option
	attached string // short options whose value, if any, is joined to them
	ordered  bool   // the first operand ends the options
}

type option struct{ name, value string }

// arguments are a command line as a grammar reads it.
type arguments struct {
	options  []option
	operands []string // with those after "--"
	dashes   int      // how many operands came before "--"; -1 without one
}

// among reports whether word is one of the space-separated words in list.
func among(list, word string) bool {
	for w := range strings.SplitSeq(list, " ") {
		if w == word && w != "" {
			return true
		}
	}
	return false
}

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' }

func (g grammar) parse(args []string) arguments {
	a := arguments{dashes: -1}
	for len(args) > 0 {
		word := args[0]
		switch {
		case word == "--":
			a.dashes, a.operands = len(a.operands), append(a.operands, args[1:]...)
			return a
		case !isOption(word) && g.ordered:
			a.operands = args
			return a
		case !isOption(word):
			a.operands, args = append(a.operands, word), args[1:]
		default:
			args = g.option(&a, word, args[1:])
		}
	}
	return a
}

// option reads word, and returns what is left of rest.
func (g grammar) option(a *arguments, word string, rest []string) []string {
	name, value, joined := strings.Cut(word, "=")
	if word[1] != '-' && !among(g.values, name) && !among(g.lists, name) { // -abc
		for i := 1; i < len(word); i++ {
			name, value = "-"+word[i:i+1], strings.TrimPrefix(word[i+1:], "=")
			joined = i+1 < len(word)
			if among(g.values, name) || among(g.lists, name) || among(g.attached, name) || !joined || word[i+1] == '=' {
				break
			}
			a.options = append(a.options, option{name: name})
		}
	}
	switch {
	case joined || len(rest) == 0:
	case among(g.values, name):
		value, rest = rest[0], rest[1:]
	case among(g.lists, name):
		for ; len(rest) > 0 && !isOption(rest[0]); rest = rest[1:] {
			a.options = append(a.options, option{name, rest[0]})
		}
		return rest
	}
	a.options = append(a.options, option{name, value})
	return rest
}

func (a arguments) has(names string) bool {
	return slices.ContainsFunc(a.options, func(o option) bool { return among(names, o.name) })
}

func (a arguments) all(names string) (values []string) {
	for _, o := range a.options {
		if among(names, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}

// value returns the last value of an option, or "".
func (a arguments) value(names string) string {
	values := a.all(names)
	return at(values, len(values)-1)
}

// at returns words[i], or "" if there is none.
func at(words []string, i int) string {
	if i < 0 || i >= len(words) {
		return ""
	}
	return words[i]
}

// from returns words[i:], or nil if that is empty.
func from(words []string, i int) []string {
	if i >= len(words) {
		return nil
	}
	return words[i:]
}

func hasPrefix(s, prefixes string) bool {
	for p := range strings.SplitSeq(prefixes, " ") {
		if strings.HasPrefix(s, p) {
			return true
		}
	}
	return false
}

func hasSuffix(s, suffixes string) bool {
	for p := range strings.SplitSeq(suffixes, " ") {
		if strings.HasSuffix(s, p) {
			return true
		}
	}
	return false
}

// base is the last element of a path with either kind of slash.
func base(name string) string {
	name = strings.TrimRight(strings.ReplaceAll(name, "${/}", "/"), `/\`)
	return name[strings.LastIndexAny(name, `/\`)+1:]
}

// program is the name by which a command is known: "npx" for C:\node\NPX.CMD.
func program(word string) string {
	name := strings.ToLower(base(word))
	if hasSuffix(name, ".exe .cmd .bat .ps1") {
		return name[:len(name)-4]
	}
	return name
}

func isAbs(name string) bool {
	return hasPrefix(name, `/ \\`) || len(name) > 2 && name[1] == ':' && (name[2] == '/' || name[2] == '\\')
}

// isPath reports whether a word that could also be a name is written as a path.
func isPath(word string) bool {
	return word == "." || word == ".." || isAbs(word) || hasPrefix(word, `./ ../ .\ ..\ ~/ ~\`)
}

// fields splits at spaces outside quotes. A backslash is an ordinary character, as on Windows.
func fields(line string) (words []string) {
	var word strings.Builder
	var quote rune
	open := false
	for _, c := range line + " " {
		switch {
		case c == quote && quote != 0:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, open = c, true
		case quote != 0 || !strings.ContainsRune(" \t\r\n", c):
			word.WriteRune(c)
			open = true
		case open:
			words, open = append(words, word.String()), false
			word.Reset()
		}
	}
	if open {
		words = append(words, strings.TrimSuffix(word.String(), " "))
	}
	return words
}
