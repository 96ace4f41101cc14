package code

import (
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
)

// A dispatch is a program being searched for the tests of its subcommand.
type dispatch struct {
	reader
	holders   map[string]bool // the variables that hold nothing but the program's arguments
	registers bool            // it uses a library that takes subcommands by .command()
	branches  []flow.Branch
}

// Branches returns the stretches of a program that run only under a subcommand,
// and its functions. A test that it cannot read in full makes no branch.
func Branches(lang flow.Language, text string) ([]flow.Branch, []flow.Function) {
	reads := flow.HasAny(text, "argv", "parse_args", ".command(")
	if !reads || flow.HasAny(text, "argv.push", "argv.splice", "argv.unshift", "argv.append", "argv.insert", "argv.extend", "argv = [") {
		return nil, nil
	}
	tokens := (&lexer{src: text, lang: lang}).lex()
	d := dispatch{holders: map[string]bool{}, registers: lang == flow.JavaScript && flow.HasAny(text, "commander", "yargs")}
	d.unit, d.end = &unit{src: text, lang: lang, tokens: tokens}, len(tokens)-1
	if !d.findHolders() {
		return nil, nil
	}
	var functions []flow.Function
	for i := range d.end {
		if d.tokens[i].kind != name || len(d.branches) > maxBranches {
			continue
		}
		member := i > 0 && d.tokens[i-1].char == '.'
		switch word := d.spell(i); {
		case word == "command" && member:
			d.registration(i)
		case member:
		case word == "if" || word == "elif":
			d.condition(i)
		case word == "switch":
			d.choice(i)
		case word == "function" || word == "def":
			if f, ok := d.function(i); ok {
				functions = append(functions, f)
			}
		}
	}
	return d.branches, functions
}

const (
	maxBranches = 256
	maxClause   = 48 // tokens in an assignment or a condition
)

// findHolders reports false if the program changes its own arguments.
func (d *dispatch) findHolders() bool {
	spoiled := map[string]bool{}
	for i := 1; i < d.end; i++ {
		if op := d.spell(i); d.tokens[i].kind != operator || op != "=" && op != "||=" && op != "??=" && op != "+=" {
			continue
		}
		first := i - 1
		for d.tokens[i-1].kind == closer && first > max(0, i-maxClause) && d.tokens[first].kind != opener {
			first--
		}
		if first > 0 && d.tokens[i-1].kind == closer && d.spell(first-1) == "argv" {
			return false
		}
		pure := d.onlyArguments(i+1, d.clauseEnd(i+1))
		for j := first; j < i; j++ {
			if d.tokens[j].kind == name && pure {
				d.holders[d.spell(j)] = !spoiled[d.spell(j)]
			} else if d.tokens[j].kind == name {
				spoiled[d.spell(j)] = true
				delete(d.holders, d.spell(j))
			}
		}
	}
	return true
}

// clauseEnd returns where the expression that starts at i ends.
func (d *dispatch) clauseEnd(i int) int {
	stop := i
	for stop < min(d.end, i+maxClause) && d.tokens[stop].char != ';' && d.tokens[stop].char != ',' && (stop == i || !d.tokens[stop].first) {
		stop = d.next(stop)
	}
	return min(stop, d.end)
}

// onlyArguments reports whether an expression picks from the program's arguments, and adds nothing of its own.
func (d *dispatch) onlyArguments(from, to int) bool {
	found := false
	for i := from; i < to && to-from < maxClause; i++ {
		word := d.spell(i)
		switch t := d.tokens[i]; {
		case t.kind >= literal && t.kind <= pattern && t.to > t.from:
			return false
		case t.kind != name:
		case word == "argv" || word == "parse_args" || d.holders[word]:
			found = true
		case d.spell(i+2) == "parse_args": // the parser
		case in(word, "process", "sys", "slice", "at", "len", "length", "if", "else", "None", "undefined", "null"):
		case found && d.tokens[i-1].char == '.' && !d.opens(i+1, '('): // a field of what argparse gave
		default:
			return false
		}
	}
	return found
}

// word returns the subcommand that the token at i spells.
func (d *dispatch) word(i int) (string, bool) {
	if i >= d.end || d.tokens[i].kind != literal {
		return "", false
	}
	word, _, _ := strings.Cut(d.spelt(i), " ") // "install <name>"
	return word, flow.Subcommand(word)
}

// tested returns the words of a condition that only compares the arguments with words.
func (d *dispatch) tested(from, to int) (words []string) {
	for from < to && to-from < maxClause {
		stop := from
		for stop < to && d.spell(stop) != "||" && d.spell(stop) != "or" {
			stop = d.next(stop)
		}
		word, ok := d.comparison(from, min(stop, to))
		if !ok {
			return nil
		}
		words, from = append(words, word), stop+1
	}
	return words
}

// comparison finds ARGUMENT == "word" among tests that all have to hold.
func (d *dispatch) comparison(from, to int) (word string, found bool) {
	start := from
	for i := from; i < to; i = d.next(i) {
		switch op := d.spell(i); op {
		case "&&", "and":
			start = i + 1
		case "?", "??", ",", "if", "|", "!", "not":
			return "", false
		case "==", "===":
			last := i+2 == to || d.spell(i+2) == "&&" || d.spell(i+2) == "and"
			if w, ok := d.word(i + 1); ok && last && d.onlyArguments(start, i) {
				word, found = w, true
			}
		}
	}
	return word, found
}

func (d *dispatch) add(words []string, from, to int) {
	if len(words) > 0 && from < to {
		d.branches = append(d.branches, flow.Branch{Words: words, From: int(d.tokens[from].from), To: int(d.tokens[to-1].to)})
	}
}

// block returns the end of the indented block whose head starts at token head and ends at colon.
func (d *dispatch) block(head, colon int) int {
	i := colon + 1
	for i < d.end && (!d.tokens[i].first || d.tokens[i].indent > d.tokens[head].indent) {
		i = d.next(i)
	}
	return min(i, d.end)
}

func (d *dispatch) condition(at int) {
	if d.lang != flow.Python {
		if !d.opens(at+1, '(') {
			return
		}
		if body := d.next(at + 1); d.opens(body, '{') {
			d.add(d.tested(at+2, body-1), body, d.next(body))
		} else if body < d.end && !in(d.spell(body), "if", "for", "while") {
			d.add(d.tested(at+2, body-1), body, d.clauseEnd(body))
		}
		return
	}
	colon := at + 1
	for colon < min(d.end, at+maxClause) && d.tokens[colon].char != ':' {
		colon = d.next(colon)
	}
	if !d.tokens[at].first || colon >= d.end || d.tokens[colon].char != ':' {
		return
	}
	if words := d.tested(at+1, colon); words != nil {
		d.add(words, colon, d.block(at, colon))
	}
}

// choice reads a switch on the arguments. An arm that may fall through lends its words to the next.
func (d *dispatch) choice(at int) {
	if !d.opens(at+1, '(') {
		return
	}
	body := d.next(at + 1)
	if !d.opens(body, '{') || !d.onlyArguments(at+2, body-1) {
		return
	}
	var words []string
	from, stop, always := body, d.next(body)-1, false
	for i := body + 1; i <= stop && len(words) < maxBranches; i = d.next(i) {
		if label := d.spell(i); i < stop && (label != "case" && label != "default" || d.tokens[i-1].char == '.') {
			continue
		}
		if !always {
			d.add(words, from, i)
		}
		if d.leaves(from, i) {
			words, always = nil, false
		}
		word, ok := d.word(i + 1)
		words, always, from = append(words[:len(words):len(words)], word), always || !ok || d.spell(i+2) != ":", i
	}
}

// leaves reports whether an arm of a switch has a break or a return outside any inner block.
func (d *dispatch) leaves(from, to int) bool {
	for i := from + 1; i < to; i = d.next(i) {
		if word := d.spell(i); word == "break" || word == "return" {
			return d.tokens[i-1].char != ')' || d.tokens[i].first
		}
		if d.opens(i, '{') && d.tokens[i-1].char == ':' {
			return d.leaves(i, d.next(i)-1)
		}
	}
	return false
}

var commandParts = []string{"description", "option", "requiredOption", "argument", "addOption", "action"}

// registration reads .command("word", ...) as commander and yargs have it, with the calls chained to it.
func (d *dispatch) registration(at int) {
	word, ok := d.word(at + 2)
	if !ok || !d.opens(at+1, '(') || !d.registers {
		return
	}
	stop := d.next(at + 1)
	for d.spell(stop) == "." && d.opens(stop+2, '(') && in(d.spell(stop+1), commandParts...) {
		stop = d.next(stop + 2)
	}
	if !strings.Contains(d.src[d.tokens[at].from:d.tokens[min(stop-1, at+maxClause)].to], "isDefault") {
		d.add([]string{word}, at, stop)
	}
}

// function returns the function whose keyword is at a token, unless it is exported or decorated.
func (d *dispatch) function(at int) (flow.Function, bool) {
	head := at
	if at > 0 && d.spell(at-1) == "async" {
		head--
	}
	if !d.opens(at+2, '(') || head > 0 && !d.tokens[head].first && d.tokens[head-1].char != ';' && d.tokens[head-1].char != '}' {
		return flow.Function{}, false
	}
	stop := d.next(at + 2)
	if d.lang == flow.Python {
		before := strings.TrimRight(d.src[:d.tokens[head].from], " \r\n")
		if d.tokens[head].indent > 0 || strings.HasPrefix(before[strings.LastIndexByte(before, '\n')+1:], "@") {
			return flow.Function{}, false
		}
		stop = d.block(head, stop-1)
	} else {
		for limit := min(d.end, stop+8); stop < limit && !d.opens(stop, '{'); { // past its type
			stop++
		}
		if !d.opens(stop, '{') {
			return flow.Function{}, false
		}
		stop = d.next(stop)
	}
	return flow.Function{Name: d.spell(at + 1), From: int(d.tokens[head].from), To: int(d.tokens[stop-1].to)}, true
}
