package report

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Wrap breaks each line of s between words, so that it fits a terminal of that
// many columns. With no columns, it returns s.
//
// What is meant to be copied stays in one piece, even if it is too long: a word,
// and a call of extlock that follows a colon.
func Wrap(s string, columns int) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = wrapLine("", line, columns)
	}
	return strings.Join(lines, "\n")
}

// wrapLine returns label and then text. Further lines start below the text's
// first letter, or a little to the right of it if there is no label.
func wrapLine(label, text string, columns int) string {
	if columns <= 0 || cells(label)+cells(text) <= columns {
		return label + text
	}
	indent := cells(label)
	if label == "" {
		indent = len(text) - len(strings.TrimLeft(text, " ")) + 2
	}
	indent = min(indent, columns/3)
	var out strings.Builder
	head := strings.TrimRight(label, " ")
	out.WriteString(head)
	at, previous, text := cells(head), "", label[len(head):]+text
	for text != "" {
		rest := strings.TrimLeft(text, " ")
		gap := text[:len(text)-len(rest)]
		word, _, _ := strings.Cut(rest, " ")
		if strings.HasSuffix(previous, ":") && word == "extlock" {
			word = rest
		}
		// A word that only just fits the terminal, such as a digest, gives up some of the indent.
		size, start := cells(word), indent
		if size <= columns-2 {
			start = min(indent, columns-size)
		}
		if at+len(gap)+size > columns && (previous != "" || label != "" && at+len(gap) > start) {
			gap, at = "\n"+strings.Repeat(" ", start), start
		} else {
			at += len(gap)
		}
		out.WriteString(gap + word)
		at, previous, text = at+size, word, rest[len(word):]
	}
	return out.String()
}

// Fit cuts s, which has no colours, so that it takes at most that many columns.
func Fit(s string, columns int) string {
	if columns <= 0 || cells(s) <= columns {
		return s
	}
	used := 0
	for i, r := range s {
		if used += runeCells(r); used >= columns {
			return s[:i] + "…"
		}
	}
	return s
}

// cells returns how many columns s takes. The sequences that set colours take none.
func cells(s string) (n int) {
	inSequence := false
	for _, r := range s {
		switch {
		case inSequence:
			inSequence = r != 'm'
		case r == '\x1b':
			inSequence = true
		default:
			n += runeCells(r)
		}
	}
	return n
}

func runeCells(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	case unicode.In(r, unicode.Mn, unicode.Me):
		return 0
	}
	return 1
}
