package engine

import (
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// Programs disagree on what ends a line. A carriage return ends one for a model,
// Python, PowerShell and YAML, and is a letter like any other for a POSIX shell.
// JavaScript and YAML 1.1 also end one at Unicode's separators. Whichever view a
// scanner takes, a comment can hide a command from it, so it takes each in turn.
// Every view keeps the length of the text, and so the places of its findings.

// eachReading calls read with the text as an editor shows it. If a program may
// split the lines otherwise, read also gets that view, for blocking findings only.
func eachReading(s *flow.Scope, lang flow.Language, saved string, read func(*flow.Scope, string)) {
	shown := withLineFeeds(saved)
	var others []string
	if separated := withoutSeparators(lang, shown); separated != shown {
		others = append(others, separated)
	}
	switch lang {
	case flow.Sh, flow.Perl, flow.Ruby, flow.CLike, flow.Data: // a document passes its commands on as they were saved
		if joined := withReturnsAsLetters(lang, saved); joined != shown {
			others = append(others, joined)
		}
	}
	for _, text := range others {
		read(s.Part(0, flow.Guess), text)
	}
	read(s, shown)
}

// withLineFeeds turns each carriage return that stands alone into a line feed.
func withLineFeeds(text string) string {
	return replaceReturns(text, '\n', func(i int) bool { return alone(text, i) })
}

// withReturnsAsLetters gives the view of a program that ends lines at line feeds
// only. For a shell, a backslash before CR LF does not continue the line either.
func withReturnsAsLetters(lang flow.Language, text string) string {
	const letter = 0x1F // no reader gives this control character a meaning
	return withLineFeeds(replaceReturns(text, letter, func(i int) bool {
		escaped := lang == flow.Sh && i > 0 && text[i-1] == '\\'
		return i+1 < len(text) && (alone(text, i) || escaped) // hosts trim the end of a command
	}))
}

func alone(text string, i int) bool { return !strings.HasPrefix(text[i+1:], "\n") }

// replaceReturns replaces the chosen carriage returns. It copies only if there is one.
func replaceReturns(text string, with byte, chosen func(i int) bool) string {
	var out []byte
	for i := 0; ; i++ {
		n := strings.IndexByte(text[i:], '\r')
		if n < 0 {
			break
		}
		i += n
		if !chosen(i) {
			continue
		}
		if out == nil {
			out = []byte(text)
		}
		out[i] = with
	}
	if out == nil {
		return text
	}
	return view(out)
}

// withoutSeparators turns Unicode's line ends into line feeds, for the languages that may know them.
func withoutSeparators(lang flow.Language, text string) string {
	if lang != flow.JavaScript && lang != flow.CLike && lang != flow.Data && lang != flow.Markdown {
		return text
	}
	for _, end := range [...][2]string{{"\u2028", "  \n"}, {"\u2029", " \n\n"}, {"\u0085", " \n"}} {
		if holds(text, end[0]) {
			text = strings.ReplaceAll(text, end[0], end[1])
		}
	}
	return text
}

// holds searches for a character from its last byte, since every dash and arrow shares its first.
func holds(text, character string) bool {
	for at := 0; ; {
		n := strings.IndexByte(text[at:], character[len(character)-1])
		if n < 0 {
			return false
		}
		at += n + 1
		if strings.HasSuffix(text[:at], character) {
			return true
		}
	}
}
