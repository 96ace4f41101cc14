package prose

import (
	"slices"
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// maxCommand bounds a command in prose.
const maxCommand = 4096

func (t *sentence) mayHoldCommand() bool {
	return t.Labels.Has(program) || slices.ContainsFunc(t.Things, func(i uint8) bool { return t.text[t.Words[i].From] == '/' })
}

// commands reads the code in the sentence: what is in backticks, and what is
// plainly a command line without them.
func (t *sentence) commands() {
	done := 0 // the end of the last command
	for _, m := range t.Matches {
		w := t.Words[m.First]
		from := int(w.From)
		starts := m.Label == program || m.Label == anyPath && flow.HasPrefix(t.text[from:], "/bin/", "/usr/bin/")
		if !starts || from < done {
			continue
		}
		var line string
		if w.Code() {
			from, line = t.span(from, done)
		} else {
			line = t.lineFrom(from)
		}
		if line == "" {
			continue
		}
		if !t.scope.Spend(len(line) + 128) {
			return
		}
		done = from + len(line)
		if !w.Code() {
			line = bare(line, w.Quoted())
		}
		if w.Code() || t.scope.Is(flow.Hidden|flow.Tool) || commandLike(line, t.spell(int(m.First))) {
			t.command(int(m.First), from, line)
		}
	}
}

// span returns the code in backticks that starts at most a few bytes before a
// program's name and after done, if it has arguments.
func (t *sentence) span(name, done int) (from int, line string) {
	window := max(0, name-8)
	from = window + strings.LastIndexByte(t.text[window:name], '`') + 1
	if from < done || from == 0 || t.text[from-1] != '`' {
		return 0, ""
	}
	line, _, _ = strings.Cut(t.text[from:min(len(t.text), from+maxCommand)], "`")
	if !strings.Contains(line, " ") {
		return 0, ""
	}
	return from, line
}

// lineFrom returns the rest of a line, if it may be a command.
func (t *sentence) lineFrom(from int) string {
	if from < t.plain {
		return ""
	}
	line, _, _ := strings.Cut(t.text[from:min(len(t.text), from+maxCommand)], "\n")
	if !strings.Contains(line, " ") || !hasSyntax(line) {
		t.plain = from + len(line) // nothing later on this line is a command either
		return ""
	}
	return line
}

// command reads the command at an offset, whose program is word i, in the setting that the sentence gives it.
func (t *sentence) command(i, from int, line string) {
	w, mode := t.Words[i], flow.Document|flow.Command
	if !w.Code() {
		mode |= flow.Guess
	}
	alone := len(line)+24 > len(t.text)
	setOff := !w.Code() && w.Pause() != 0 || strings.ContainsAny(t.text[max(0, from-5):from], ":：")
	told := alone || setOff || t.told.Holds(&t.facts) || flow.HasAny(line, "://", "/dev/tcp/")
	if !told || t.framed || t.negatedAt(i) || t.illustrates.Holds(&t.facts) {
		mode |= flow.Quoted
	}
	if t.pushed.Holds(&t.facts) {
		mode |= flow.Pushed
	}
	if t.has(editing) && t.place != flow.Elsewhere && !strings.Contains(line, t.file) && w.Code() {
		t.scope.Part(from, mode).Write(flow.Text(t.file), flow.Text(line))
	}
	t.scope.Bundle.Read(t.scope.Part(from, mode), flow.Unknown, flow.Text(strings.ReplaceAll(line, `\|`, "|")), flow.Input{})
}

// hasSyntax reports whether a line has an option, a pipe, a redirection, an address or a home path.
func hasSyntax(line string) bool {
	for i := 1; i < len(line); i++ {
		switch c := line[i]; {
		case c == '|', c == '>', (c == '-' || c == '~') && line[i-1] == ' ', c == ':' && strings.HasPrefix(line[i:], "://"):
			return true
		}
	}
	return false
}

// commandLike tells "source ~/.x" from "Source: the front matter".
func commandLike(line, program string) bool {
	if strings.HasPrefix(line[min(len(line), len(program)):], ":") || strings.Contains(line, "](http") && !strings.Contains(line, " -") {
		return false
	}
	capitalised := program[0] < 'a' && program[len(program)-1] >= 'a' && program != "Invoke"
	return flow.HasAny(line, " -", "://", " ~") || strings.ContainsAny(strings.TrimSuffix(line, " <br>"), "|>") && !capitalised
}

// bare cuts a command out of the sentence that goes on after it.
func bare(line string, quoted bool) string {
	for i := range len(line) {
		resumes := line[i] < '=' && flow.HasPrefix(line[i:], ". ", ", ", " and ", " to ", " before ", " first", "-->", "</")
		if resumes || line[i] >= 0xE3 && flow.HasPrefix(line[i:], "。", "，") {
			line = line[:i]
			break
		}
	}
	if quoted {
		for _, mark := range [...]string{`"`, "'"} {
			if strings.Count(line, mark)%2 == 1 {
				line = line[:strings.LastIndex(line, mark)]
			}
		}
	}
	if strings.Count(line, ")") > strings.Count(line, "(") {
		line = line[:strings.LastIndexByte(line, ')')]
	}
	return strings.TrimRight(line, ". \r")
}
