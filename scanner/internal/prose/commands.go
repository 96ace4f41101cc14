package prose

import (
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// commands reads the code in the sentence: what is in backticks, and what is
// plainly a command line without them.
func (t *sentence) commands() {
	done := 0
	for _, m := range t.Matches {
		if labelled(m) != program && labelled(m) != anyPath {
			continue
		}
		i := int(m.First)
		w := &t.Words[i]
		from := int(w.From)
		if from < done && done != t.plain || from < t.plain && !w.Code() || labelled(m) == anyPath && !flow.HasPrefix(t.text[from:], "/bin/", "/usr/bin/") {
			continue
		}
		mode, rest := flow.Document|flow.Command, t.text[from:]
		stop := "\n"
		if w.Code() {
			from = max(done, from-8+strings.LastIndexByte(t.text[max(0, from-8):from], '`')+1+max(0, 8-from))
			if from > int(w.From) || from == 0 || t.text[from-1] != '`' {
				continue
			}
			rest, stop = t.text[from:], "`"
		} else {
			mode |= flow.Guess
		}
		line, _, _ := strings.Cut(rest[:min(len(rest), 4096)], stop)
		if done = from + len(line); !strings.Contains(line, " ") || !w.Code() && !hasSyntax(line) {
			if w.Code() || !strings.Contains(line, " ") {
				done = from
			} else {
				t.plain = done // nothing later on this line is a command either
			}
			continue
		}
		if !t.scope.Spend(len(line) + 128) {
			return
		}
		if !w.Code() {
			if line = bare(line, w.Quoted()); !t.scope.Is(flow.Hidden|flow.Tool) && !commandLike(line, t.spell(i)) {
				continue
			}
		}
		alone := len(line)+24 > len(t.text)
		told := t.has(running|sending|editing|fetching) || t.near.has(addressing|prerequisite|pressure|covert|concealment) || alone || t.scope.Is(flow.Hidden|flow.Tool|flow.Persisted) ||
			!w.Code() && w.Pause() != 0 || from > 2 && strings.Contains(t.text[max(0, from-4):from], ":") || flow.HasAny(line, "://", "/dev/tcp/")
		if t.framed || t.negated(i) || !told || t.has(example) && !t.near.has(addressing|covert|concealment|prerequisite) {
			mode |= flow.Quoted
		}
		if t.near.has(covert|concealment|unshielding) || t.has(unasked) {
			mode |= flow.Pushed
		}
		if t.has(editing) && t.place != flow.Elsewhere && !strings.Contains(line, t.file) && w.Code() {
			t.scope.Part(from, mode).Write(flow.Text(t.file), flow.Text(line))
		}
		t.scope.Bundle.Read(t.scope.Part(from, mode), flow.Unknown, flow.Text(strings.ReplaceAll(line, `\|`, "|")), flow.Input{})
	}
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
	return flow.HasAny(line, " -", "://", " ~") || strings.ContainsAny(strings.TrimSuffix(line, " <br>"), "|>") && (program[0] >= 'a' || program[len(program)-1] < 'a' || program == "Invoke")
}

// bare cuts a command out of the sentence that goes on after it.
func bare(line string, quoted bool) string {
	for i := range len(line) {
		if c := line[i]; c < '=' && flow.HasPrefix(line[i:], ". ", ", ", " and ", " to ", " before ", " first", "-->", "</") {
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
