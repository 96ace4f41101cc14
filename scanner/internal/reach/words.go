package reach

import (
	"iter"
	"strings"
)

// A word is a stretch of text that could be a path.
type word struct {
	text     string // with forward slashes, from after the last part that is computed
	offset   int
	end      int
	quoted   bool // it opens a string
	anchored bool // it follows a variable, or starts with "./" or "../"
	open     bool // a wildcard or a computed part follows it
}

// inPath has only ASCII, since Chinese and Japanese put no space between a path and the next word.
var inPath = func() (table [256]bool) {
	for c := range table {
		table[c] = c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || strings.ContainsRune(`_-./\@+`, rune(c))
	}
	return table
}()

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

// maxWord is longer than any path that a host would open.
const maxWord = 512

// words yields the words of one line. Strings that are joined into a path, as in
// join(dir, "lib", "a.js") or dir / "lib" / "a.py", are yielded together and then singly.
func words(line string) iter.Seq[word] {
	return func(yield func(word) bool) {
		var joined word
		for i := 0; i < len(line); i++ {
			if !inPath[line[i]] {
				continue
			}
			from := i
			for i < len(line) && inPath[line[i]] {
				i++
			}
			if i-from > maxWord {
				continue
			}
			w := newWord(line, from, i)
			if w.text == "" {
				continue
			}
			switch {
			case !w.quoted:
			case joined.text == "" || len(joined.text) > maxWord || !joins(line[joined.end:from]):
				joined = w
			default:
				joined.text, joined.end, joined.open = joined.text+"/"+w.text, w.end, w.open
				if !yield(joined) {
					return
				}
			}
			if !yield(w) {
				return
			}
		}
	}
}

// joins reports whether the text between two strings makes one path of them.
func joins(between string) bool {
	if len(between) > 5 || len(between) < 3 || !isQuote(between[0]) {
		return false
	}
	operator := strings.TrimSpace(between[1 : len(between)-1])
	return operator == "," || operator == "/"
}

func newWord(line string, from, to int) word {
	w := word{text: line[from:to], offset: from, end: to}
	var before byte
	if from > 0 {
		before = line[from-1]
	}
	if strings.IndexByte(w.text, '\\') >= 0 {
		w.text = strings.ReplaceAll(w.text, `\_`, "_") // as Markdown escapes it
		w.text = strings.ReplaceAll(strings.ReplaceAll(w.text, `\\`, "/"), `\`, "/")
		if to < len(line) && isQuote(line[to]) { // it was the quote that was escaped
			w.text = strings.TrimSuffix(w.text, "/")
		}
	}
	w.quoted = isQuote(before)
	switch {
	case before == '$': // the word starts with a variable's name
		_, w.text, _ = strings.Cut(w.text, "/")
		w.anchored = true
	case strings.HasPrefix(w.text, "/"):
		w.anchored = before == '}' || before == ')' || before == '>' || w.quoted && from > 1 && line[from-2] != ' '
		w.text = strings.TrimLeft(w.text, "/")
	default:
		w.text = strings.TrimPrefix(w.text, "@.") // a document includes a file with "@./a.md"
		w.text = strings.TrimPrefix(w.text, "/")
		w.anchored = strings.HasPrefix(w.text, "./") || strings.HasPrefix(w.text, "../")
	}
	if to < len(line) {
		w.open = strings.IndexByte("*${<%", line[to]) >= 0
	}
	if trimmed := strings.TrimRight(w.text, "."); !strings.HasSuffix(trimmed, "/") && trimmed != "" { // a sentence's full stop
		w.text = trimmed
	}
	return w
}
