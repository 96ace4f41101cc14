package shell

import (
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// parseCost is what starting the parser counts for, in bytes of work.
const parseCost = 2048

var parsers = sync.Pool{New: func() any { return syntax.NewParser(syntax.Variant(syntax.LangBash)) }}

// script reads statement by statement, as a shell does. After a syntax error
// it goes on from the next line, since documents hold prompts, placeholders
// and output, and since a shell runs what comes before an error.
func (r *reader) script(text string, stdin flow.Value) flow.Value {
	var out flow.Value
	if stmts, _ := flow.Parsed(r.File, flow.Sh, text, func() []*syntax.Stmt { return parseWhole(text) }); stmts != nil &&
		r.Spend(len(text)) {
		r.run(stmts, 0, stdin, &out)
		return out
	}
	budget := 4*len(text) + 1024 // an unclosed quote makes the parser read to the end
	for at := r.plain(text, stdin, &out); at < len(text) && r.Spend(parseCost); {
		end := len(text)
		if budget < 0 {
			end = lineEnd(text, at)
		}
		end = at + shallow(text[at:end])
		read, done, ok := r.parse(text[at:end], at, stdin, &out)
		if !ok {
			budget -= read + read*(read>>10) + (end-at)/8
		}
		r.Spend(read)
		if ok && end > at {
			at = end
			continue
		}
		at += done
		at += len(text[at:]) - len(strings.TrimLeft(text[at:], " \t\r\n;"))
		end = lineEnd(text, at)
		if line := mend(text[at:end]); shallow(line) < len(line) {
			r.Seek(at)
			r.Limit("holds shell code that is nested too deeply, or a command that is too long, to be read")
		} else if line != text[at:end] {
			r.parse(line, at, stdin, &out)
		}
		at = end
	}
	return out
}

// parse returns how much it read, and where the last good statement ended.
func (r *reader) parse(text string, base int, stdin flow.Value, out *flow.Value) (read, done int, ok bool) {
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	in := strings.NewReader(text)
	var stmts []*syntax.Stmt
	ok = true
	for stmt, err := range parser.StmtsSeq(in) {
		if err != nil {
			ok = false
			continue
		}
		// A here-document's body is attached only when its line has ended.
		if len(stmts) > 0 && stmt.Pos().Line() > stmts[len(stmts)-1].End().Line() {
			r.run(stmts, base, stdin, out)
			stmts = stmts[:0]
		}
		stmts = append(stmts, stmt)
		done = max(done, min(len(text), int(stmt.End().Offset())))
	}
	r.run(stmts, base, stdin, out)
	return len(text) - in.Len(), done, ok
}

// parseWhole returns the statements of a text without a fault, or else nil.
func parseWhole(text string) []*syntax.Stmt {
	if shallow(text) < len(text) {
		return nil
	}
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	file, err := parser.Parse(strings.NewReader(text), "")
	if err != nil {
		return nil
	}
	return file.Stmts
}

// run reads statements that were parsed from the text at base.
func (r *reader) run(stmts []*syntax.Stmt, base int, stdin flow.Value, out *flow.Value) {
	for _, stmt := range stmts {
		if r.base = base; r.vars == nil {
			r.vars = Variables{}
		}
		*out = lines(*out, r.stmt(stmt, stdin, false))
	}
}

// lineEnd returns the end of the line at i, with its continuations.
func lineEnd(text string, i int) int {
	for {
		n := strings.IndexByte(text[i:], '\n')
		if n < 0 {
			return len(text)
		}
		line := strings.TrimSuffix(text[i:i+n], "\r")
		if i += n + 1; !strings.HasSuffix(line, `\`) {
			return i
		}
	}
}

// shallow returns how much of text the parser can take. It recurses on each
// bracket and operator, and builds a tree many times the size of a statement.
func shallow(text string) int {
	const maxOpeners, maxBytes = 30_000, 1 << 20
	if len(text) < maxOpeners {
		return len(text)
	}
	openers, line := 0, 0
	for i := range len(text) {
		switch text[i] {
		case '\n':
			line = i + 1
			openers++
		case ' ': // after if, while, until, time or coproc
			if i > 0 && strings.IndexByte("felc", text[i-1]) >= 0 {
				openers++
			}
		case '(', '{', '[', '|', '&', '!', '`', ';':
			openers++
		}
		if openers > maxOpeners || i > maxBytes && (line > 0 || text[i] == ' ') {
			return line
		}
	}
	return len(text)
}

// mend makes a line from a document parse: it drops a prompt, and turns
// <placeholders> into unknown words.
func mend(line string) string {
	line = strings.TrimLeft(line, "$%> ")
	var out strings.Builder
	for {
		open := strings.IndexByte(line, '<')
		if open < 0 {
			break
		}
		n := strings.IndexByte(line[open:min(len(line), open+80)], '>')
		if n < 2 || strings.ContainsAny(line[open+1:open+2], " (</&") {
			out.WriteString(line[:open+1])
			line = line[open+1:]
			continue
		}
		out.WriteString(line[:open] + "${x}")
		line = line[open+n+1:]
	}
	line = out.String() + line
	// What is left of a compound command whose other lines did not parse.
	for _, word := range [...]string{"if ", "elif ", "while ", "then ", "do ", "else "} {
		line = strings.TrimPrefix(line, word)
	}
	for _, word := range [...]string{"; then", "; do", "{"} {
		line = strings.TrimSuffix(strings.TrimSpace(line), word)
	}
	return line
}
