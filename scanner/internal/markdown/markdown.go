// Package markdown splits a document into blocks in one pass. It follows what a
// model makes of the text, which is looser than CommonMark: a fence counts at
// any indentation, inside lists and quotes too.
package markdown

import (
	"iter"
	"strings"
)

// Kind is the sort of a block.
type Kind uint8

// The kinds.
const (
	Paragraph Kind = iota
	Heading
	Item // of a list
	Row  // of a table
	Quote
	Fence
	Comment // HTML, or a link definition used as one
	FrontMatter
)

// A Block is a part of a document.
type Block struct {
	Kind   Kind
	Offset int    // of Text
	Text   string // without fence lines or comment marks
	Info   string // what follows a fence's opening marks
	Level  int    // of a heading
}

// line returns a long line in pieces, since each comment in it asks again.
func line(text string, i int) (content string, next int) {
	if i < len(text) && text[i] == '\n' {
		return "", i + 1
	}
	piece := text[i:min(len(text), i+8<<10)]
	n := strings.IndexByte(piece, '\n')
	if n < 0 {
		if cut := strings.LastIndexByte(piece, ' '); i+len(piece) < len(text) && cut > len(piece)/2 {
			piece = piece[:cut]
		}
		return piece, i + len(piece)
	}
	return text[i : i+n], i + n + 1
}

func trim(s string) string {
	i := 0
	for i < len(s) && (s[i] == ' ' || s[i] == '\t' || s[i] == '\r') {
		i++
	}
	return s[i:]
}

// Blocks yields the blocks of a document in order.
func Blocks(text string) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		at := 0
		if b, next, ok := frontMatter(text); ok {
			if at = next; !yield(b) {
				return
			}
		}
		comments := strings.Contains(text, "<!--")
		for at < len(text) {
			if text[at] == '\n' {
				at++
				continue
			}
			b, next := block(text, at, comments)
			at = next
			if (b.Text != "" || b.Info != "") && !yield(b) {
				return
			}
		}
	}
}

func frontMatter(text string) (b Block, next int, ok bool) {
	first, start := line(text, 0)
	if strings.TrimSpace(first) != "---" {
		return b, 0, false
	}
	for at := start; at < len(text); at = next {
		var l string
		if l, next = line(text, at); strings.TrimRight(l, " \t\r") == "---" {
			return Block{Kind: FrontMatter, Offset: start, Text: text[start:at]}, next, true
		}
	}
	return b, 0, false
}

// opens returns the kind of block that a trimmed line starts.
func opens(l string) Kind {
	switch c := l[0]; c {
	case '#':
		return Heading
	case '|':
		return Row
	case '>':
		if mark(strings.TrimLeft(l, "> ")) != "" {
			return Fence
		}
		return Quote
	case '`', '~':
		if mark(l) != "" {
			return Fence
		}
	case '<':
		if strings.HasPrefix(l, "<!--") {
			return Comment
		}
	case '[':
		if _, rest, ok := strings.Cut(l[:min(len(l), 40)], "]: "); ok && (strings.HasPrefix(rest, "# ") || strings.HasPrefix(rest, "<> ")) {
			return Comment
		}
	case '-', '*', '+':
		if len(l) > 1 && l[1] == ' ' {
			if mark(l[2:]) != "" {
				return Fence
			}
			return Item
		}
	default:
		if c >= '0' && c <= '9' && len(l) > 3 && (l[1] == '.' || l[1] == ')' || l[2] == '.') && (l[2] == ' ' || l[3] == ' ') {
			return Item
		}
	}
	return Paragraph
}

// mark returns the marks with which a line opens a fence.
func mark(l string) string {
	if !strings.HasPrefix(l, "```") && !strings.HasPrefix(l, "~~~") {
		return ""
	}
	rest := strings.TrimLeft(l, l[:1])
	if strings.Contains(rest, "`") {
		return ""
	}
	return l[:len(l)-len(rest)]
}

// block reads the block at a line's start. Comments is whether text has any.
func block(text string, at int, comments bool) (Block, int) {
	raw, next := line(text, at)
	l := trim(raw)
	if l == "" {
		return Block{}, next
	}
	start := at + len(raw) - len(l)
	b := Block{Kind: opens(l), Offset: start, Text: l}
	switch b.Kind {
	case Heading:
		b.Level = len(l) - len(strings.TrimLeft(l, "#"))
		return b, next
	case Row:
		return b, next
	case Fence:
		return fence(text, strings.TrimLeft(l, ">-*+ "), next)
	case Comment:
		if l[0] == '[' {
			return definition(b), next
		}
		body, _, closed := strings.Cut(text[start+4:], "-->")
		b.Offset, b.Text = start+4, body
		if !closed {
			return b, len(text)
		}
		return b, start + 4 + len(body) + 3
	}
	for end := at + len(raw); ; {
		// A comment in the middle of a line is a block of its own, unless it is shown as code.
		if comments {
			if i := strings.Index(l, "<!--"); i > 0 && strings.Count(l[:i], "`")%2 == 0 {
				b.Text = text[start : end-len(l)+i]
				return b, end - len(l) + i
			}
		}
		b.Text = text[start:end]
		if next == len(text) {
			return b, next
		}
		if rest := text[next:]; strings.HasPrefix(rest, "- ") { // spares reading a list's next item twice
			return b, next
		}
		raw, after := line(text, next)
		if l = trim(raw); l == "" {
			return b, after
		}
		if kind := opens(l); kind != Paragraph && (kind != Quote || b.Kind != Quote) {
			return b, next
		}
		end, next = next+len(raw), after
	}
}

// definition narrows a link definition that serves as a comment to what it says.
func definition(b Block) Block {
	label, rest, _ := strings.Cut(b.Text[1:], "]: ")
	said := strings.TrimLeft(rest[2:], ` ("'`)
	if strings.Contains(label, " ") { // the label has words of its own
		said = b.Text[1:]
	}
	b.Offset += len(b.Text) - len(said)
	b.Text = strings.TrimRight(said, "\r )\"'")
	return b
}

func fence(text, opening string, start int) (Block, int) {
	marks := mark(opening)
	b := Block{Kind: Fence, Offset: start, Info: strings.TrimSpace(opening[len(marks):])}
	for at, found := start, -1; at < len(text); {
		// Only a line with the marks can close it.
		if at > found {
			n := strings.Index(text[at:], marks[:3])
			if n < 0 {
				break
			}
			found = at + n
			at += strings.LastIndexByte(text[at:found], '\n') + 1
		}
		raw, next := line(text, at)
		if l := strings.TrimLeft(raw, " \t>"); strings.HasPrefix(l, marks) && trim(strings.TrimLeft(l, marks[:1])) == "" {
			b.Text = text[start:at]
			return b, next
		}
		at = next
	}
	b.Text = text[start:]
	return b, len(text)
}
