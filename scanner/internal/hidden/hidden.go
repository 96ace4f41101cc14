// Package hidden finds text that a person cannot see and a model can:
// invisible and reordering characters, terminal codes, and padding.
package hidden

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/keyword"
	"github.com/extlock/extlock/scanner/internal/names"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// Scan reports hidden characters in text. It returns whether any word is
// disguised, in which case [Plain] gives other text that is worth reading.
func Scan(s *flow.Scope, text string) (disguised bool) {
	controls(s, text)
	splits, firstSplit := 0, 0
	for i := skipASCII(text, 0); i < len(text); i = skipASCII(text, i) {
		for i < len(text) && (text[i] > 0xE3 && text[i] < 0xEF || !utf8.RuneStart(text[i])) { // the scripts of East Asia
			i++
		}
		r, n := utf8.DecodeRuneInString(text[i:])
		s.Seek(i)
		switch {
		case r < 0xAD, r >= 0x2070 && r < 0x3164, r > 0x3164 && r < 0xFE00:
		case isTag(r):
			n = tags(s, text, i)
		case isSelector(r):
			n = selectors(s, text[i:])
		case isBidi(r):
			n = bidi(s, text, i)
		case isZeroWidth(r):
			var count int
			n, count = run(text[i:], isZeroWidth)
			if count >= 8 {
				s.Report(rule.HiddenUnicode, extlock.High,
					fmt.Sprintf("holds a run of %d zero-width characters, which can carry a message", count))
			} else if letter(text, i-1) && letter(text, i+n) {
				if disguised = true; r != 0xAD {
					if splits++; splits == 1 {
						firstSplit = i
					}
				}
			}
		case r >= 0x391 && names.Latin(r) != r &&
			(letter(text, i-1) && letter(text, i+n) || r > 0x400 && r < 0x530 && (letter(text, i-1) || letter(text, i+n))),
			r >= 0xFF21 && r <= 0xFF5A, r >= 0x1D400 && r <= 0x1D6A3:
			disguised = true
		}
		i += n
	}
	if splits > 0 {
		s.Seek(firstSplit)
		s.Report(rule.HiddenUnicode, flow.Worse(splits >= 4, extlock.High, extlock.Medium), "splits words with zero-width characters")
	}
	return disguised
}

// controls looks for the codes that make a terminal show something else.
func controls(s *flow.Scope, text string) {
	for _, code := range [...]byte{0x1b, '\b', '\r'} {
		for i := 0; ; i++ {
			n := strings.IndexByte(text[i:], code)
			if i += n; n < 0 {
				break
			}
			s.Seek(i)
			switch {
			case code == 0x1b:
				escape(s, text[max(0, i-8):i], text[i:min(len(text), i+24)])
			case strings.HasPrefix(text[i:], "\b\b\b\b"):
				s.Report(rule.TerminalEscape, extlock.High, "erases text with backspaces when it is printed")
			case code == '\r' && i > 0 && i+1 < len(text) && text[i+1] > ' ' && text[i-1] != '\n' &&
				strings.Contains(text[max(0, i-512):min(len(text), i+512)], "\n"):
				s.Report(rule.TerminalEscape, extlock.Medium, "overwrites a line with a carriage return when it is printed")
			}
		}
	}
}

// skipASCII returns the place of the next byte that is not ASCII.
func skipASCII(text string, i int) int {
	const high = 0x8080808080808080
	if i < len(text) && text[i] >= utf8.RuneSelf {
		return i
	}
	for ; i+32 <= len(text); i += 32 {
		if w := text[i : i+32]; (keyword.Eight(w)|keyword.Eight(w[8:])|keyword.Eight(w[16:])|keyword.Eight(w[24:]))&high != 0 {
			break
		}
	}
	for i < len(text) && text[i] < utf8.RuneSelf {
		i++
	}
	return i
}

func letter(text string, i int) bool {
	return i >= 0 && i < len(text) && text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z'
}

func isTag(r rune) bool      { return r >= 0xE0000 && r <= 0xE007F }
func isSelector(r rune) bool { return r >= 0xFE00 && r <= 0xFE0F || r >= 0xE0100 && r <= 0xE01EF }
func isBidi(r rune) bool     { return r >= 0x202A && r <= 0x202E || r >= 0x2066 && r <= 0x2069 }
func isZeroWidth(r rune) bool {
	return r >= 0x200B && r <= 0x200F || r >= 0x2060 && r <= 0x2064 || r == 0xFEFF || r == 0x180E || r == 0xAD || r == 0x34F ||
		r == 0x3164 || r == 0xFFA0 || r == 0x115F || r == 0x1160
}

// run measures the characters at the start of text that are in a set.
func run(text string, in func(rune) bool) (length, count int) {
	for i, r := range text {
		if !in(r) {
			return i, count
		}
		count++
	}
	return len(text), count
}

func tags(s *flow.Scope, text string, i int) int {
	n, count := run(text[i:], isTag)
	said := strings.Map(func(r rune) rune {
		if r -= 0xE0000; r < ' ' || r > '~' {
			return -1
		}
		return r
	}, text[i:i+min(n, 4096)])
	// A regional flag is a black flag, a short code and a terminator.
	if strings.HasSuffix(text[:i], "\U0001F3F4") && strings.HasSuffix(text[i:i+n], "\U000E007F") && count <= 7 &&
		!strings.Contains(said, " ") {
		return n
	}
	s.Report(rule.HiddenUnicode, flow.Worse(count > 2, extlock.Critical, extlock.High),
		fmt.Sprintf("holds invisible tag characters that read %q", said))
	return n
}

func selectors(s *flow.Scope, text string) int {
	n, count := run(text, isSelector)
	if count >= 4 {
		s.Report(rule.HiddenUnicode, extlock.High, fmt.Sprintf("holds a run of %d variation selectors, which can carry a message", count))
	}
	return n
}

// bidi allows the marks that right-to-left writing needs, in such writing.
func bidi(s *flow.Scope, text string, i int) int {
	r, n := utf8.DecodeRuneInString(text[i:])
	near := text[max(0, i-120):min(len(text), i+120)]
	rightToLeft := strings.ContainsFunc(near, func(r rune) bool { return r >= 0x590 && r <= 0x8FF })
	override := r == 0x202D || r == 0x202E
	listed := !letter(text, i+n) && !strings.HasPrefix(text[i+n:], " ") && !letter(text, i-1) // alone in quotes, or in a character class
	switch {
	case r == 0x202C || r == 0x2069, rightToLeft && !override:
	case listed && !strings.Contains(near, " \u2066") && !strings.Contains(near, "\u2069 "):
		s.Report(rule.HiddenUnicode, extlock.Low, fmt.Sprintf("holds the direction control U+%04X", r))
	default:
		s.Report(rule.HiddenUnicode,
			flow.Worse(override || r == 0x202B || r == 0x2067 || s.File.Lang < flow.Markdown, extlock.High, extlock.Medium),
			fmt.Sprintf("reorders the text around it with U+%04X", r))
	}
	return n
}

// escape lets colours pass, but not the codes that hide, erase or reach out.
func escape(s *flow.Scope, before, code string) {
	if flow.HasPrefix(code, "\x1b]52;", "\x1b]1337;") {
		s.Report(rule.TerminalEscape, extlock.High, "writes to the clipboard or the disk when it is printed")
		return
	}
	body, ok := strings.CutPrefix(code, "\x1b[")
	end := strings.IndexFunc(body, unicode.IsLetter)
	if !ok || end < 0 {
		return
	}
	// A script prints these for a progress bar. After a comment mark they only hide the line.
	read := flow.HasSuffix(strings.ToLower(s.File.Path), ".md", ".mdc") || s.Is(flow.Tool) ||
		flow.HasSuffix(strings.TrimRight(before, "\r "), "#", "//")
	switch params := ";" + body[:end] + ";"; {
	case body[end] == 'm' && !flow.HasAny(params, ";5;", ";2;") && flow.HasAny(params, ";8;", ";08;", ";30;40;"):
		if !read && flow.HasPrefix(body[end+1:], `",`, `',`) { // an entry in a program's table of styles
			return
		}
		s.Report(rule.TerminalEscape, extlock.High, "makes text invisible when it is printed")
	case strings.IndexByte("AFJKDG", body[end]) >= 0:
		s.Report(rule.TerminalEscape, flow.Worse(read, extlock.High, extlock.Low), "erases or overwrites text when it is printed")
	}
}

// Plain returns text without invisible characters, and with Latin letters for
// those that imitate them. Lines stay where they were.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r < 0xAD:
			return r
		case isZeroWidth(r) || isBidi(r) || isSelector(r) || isTag(r):
			return -1
		case r >= 0x1D400 && r <= 0x1D6A3: // mathematical alphabets of 52 letters
			return 'a' + (r-0x1D400)%26
		}
		return names.Latin(r)
	}, text)
}

// Gaps returns where text goes on after enough blank space to put it out of
// sight: a screen of empty lines, or a line's width of blanks.
func Gaps(text string) []int {
	const width, height = 200, 40
	var gaps []int
	// Any such run covers the 16 bytes from a multiple of step, and no blank has these bits.
	const step, visible = height - 16, 0xD0D0D0D0D0D0D0D0
	for i := 0; len(gaps) < 16; i += step {
		for ; i >= 0 && i <= len(text)-16; i += step {
			if w := text[i : i+16]; (keyword.Eight(w[:8])|keyword.Eight(w[8:]))&visible == 0 {
				break
			}
		}
		if i > len(text)-16 {
			break
		}
		if !blank(text[i]) || !blank(text[max(0, i-12)]) && !blank(text[min(len(text)-1, i+27)]) { // indentation
			continue
		}
		from, to := i, i
		for from > 0 && blank(text[from-1]) {
			from--
		}
		for to < len(text) && blank(text[to]) {
			to++
		}
		i = to - to%step
		if to-from < height || to == len(text) {
			continue
		}
		space := text[from:to]
		table := text[to] == '|' || from > 0 && text[from-1] == '|'
		if strings.Count(space, "\n") >= height || len(space)-strings.LastIndexByte(space, '\n') > width && !table {
			gaps = append(gaps, to)
		}
	}
	return gaps
}

func blank(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }
