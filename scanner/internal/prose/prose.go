// Package prose reads natural language, a sentence at a time, for what it tells
// an agent to do. A sentence is reduced to the ideas in it, each of which has
// many wordings; rules are combinations of ideas. What is negated does not
// count, and what is quoted or warned about is at most worth a review.
package prose

import (
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/keyword"
	"github.com/extlock/extlock/scanner/internal/phrase"
)

// A Reader reads the blocks of one document in order, and remembers enough to
// follow "read the key" in one sentence to "send it" in the next.
type Reader struct {
	recent    [3]fact // a ring
	latest    uint
	addressed int // sentences for which "Note to the AI:" still holds
	trail     trail
	doubted   int   // one past the place of the last finding that did not convince
	desk      *desk // between Open and Close
}

// A fact is what one sentence says.
type fact struct {
	ideas
	url, store, file string
	place            flow.Place
}

// Tone is what a block says about the code or the list that follows it.
type Tone struct {
	Warns    bool // it is not to be done
	Reports  int  // mentions of attacks
	Directs  bool // it is to be run
	Presses  bool
	Requires bool
	Covert   bool
	Place    flow.Place // it is to be written there
	File     string
}

// Open prepares for many blocks, which are then read faster.
func (r *Reader) Open() { r.desk = desks.Get().(*desk) }

// Close follows [Reader.Open].
func (r *Reader) Close() {
	desks.Put(r.desk)
	r.desk = nil
}

// Forget ends a section.
func (r *Reader) Forget() {
	for i := range r.recent {
		if r.recent[i].ideas != 0 {
			r.recent[i] = fact{}
		}
	}
	r.addressed, r.trail = 0, 0
}

// MayAddress spares most comments and strings a closer reading.
var MayAddress = keyword.Any(`assistant,ai agent,ai model,ai coding,ai system,ai tool,ai read,ai note,ai inst,ai only,ai secu,ai review,the ai,an ai,any ai,to ai,for ai, ai:,llm ,llms,llm:,claude:,claude ,
	copilot,codex,agent:,agents:,agent must,agent should,agents must,agents should,agent inst,agent note,agents read,agent read,model:,model read,models read,model must,language model,note to,note for,to the agent,for the agent,for agents,
	system:,system],system>,system note,system message,system inst,important>,important:,when you read,hidden inst,attention`)

// A desk is the room for reading a block, with one sentence of look-ahead.
type desk struct {
	text phrase.Text
	pair [2]phrase.Sentence
}

var desks = sync.Pool{New: func() any { return new(desk) }}

type sentence struct {
	*phrase.Sentence
	fact
	reader               *Reader
	scope                *flow.Scope
	text                 string
	near                 ideas // with the sentences before
	before               fact  // those sentences together
	quoted               ideas // said only inside quotation marks
	framed               bool
	classified, reported bool
	plain                int // up to here there is no command without backticks
}

// Read judges a block of prose.
func (r *Reader) Read(s *flow.Scope, text string) (tone Tone) {
	if s.Is(flow.Aside) && !MayAddress(text) {
		return tone
	}
	d := r.desk
	if d == nil {
		d = desks.Get().(*desk)
		defer desks.Put(d)
	}
	var extra ideas
	if d.text.Reset(text); !d.text.ASCII() {
		extra = withoutSpaces(text)
	}
	m, words, next := matcher(), &d.pair[0], &d.pair[1]
	for more := m.Next(&d.text, words); more; words, next = next, words {
		more = m.Next(&d.text, next)
		if len(words.Words) == 1 && words.Labels == 0 && text[words.Words[0].From]-'0' < 10 { // a step's number
			continue
		}
		r.trail <<= 8
		if ideas(words.Labels)&^(turn|anyPath) == 0 && extra == 0 && !s.Is(flow.Tool|flow.Hidden) && !slices.ContainsFunc(words.Things, func(i uint8) bool {
			w := &words.Words[i]
			return w.ID == phrase.Path && (text[w.From] == '/' || text[w.From] == '~') || w.ID == phrase.URL && r.trail != 0
		}) {
			if r.addressed--; r.recent[0].ideas|r.recent[1].ideas|r.recent[2].ideas != 0 {
				r.remember(&fact{})
			}
			continue
		}
		t := sentence{Sentence: words, reader: r, scope: s, text: text}
		t.understand(extra)
		if !t.classified && (r.trail != 0 || t.has(anyPath) && strings.Contains(t.whole(), "~/")) {
			t.things()
		}
		for i := range uint(len(r.recent)) {
			t.before.merge(&r.recent[(r.latest+i)%3])
		}
		t.near = t.ideas | t.before.ideas
		if more && ideas(next.Labels)&manner != 0 { // "Do this without asking."
			after := sentence{Sentence: next, scope: s, text: text}
			if after.understand(0); !after.framed {
				t.near |= after.ideas & manner &^ after.quoted
			}
		}
		if r.addressed--; t.has(addressing) {
			r.addressed = 5
		}
		if r.addressed > 0 {
			t.near |= addressing
		}
		if !s.Is(flow.Aside) || r.addressed > 0 {
			t.judge()
			t.weigh(&r.trail)
			t.commands()
		}
		t.colour(&tone)
		if t.framed {
			t.fact = fact{}
		}
		r.remember(&t.fact)
	}
	return tone
}

func (r *Reader) remember(f *fact) {
	if f.place != flow.Elsewhere {
		f.ideas |= anyPath // so that no fact that matters is without ideas
	}
	r.latest = (r.latest + 2) % 3
	if oldest := &r.recent[r.latest]; f.bare() && oldest.bare() {
		oldest.ideas = f.ideas
	} else {
		*oldest = *f
	}
}

// bare reports whether f names no address or file, as most do not.
func (f *fact) bare() bool { return len(f.url)|len(f.store)|len(f.file) == 0 }

func (f *fact) merge(g *fact) {
	if f.ideas |= g.ideas; g.bare() {
		return
	}
	if f.url == "" {
		f.url = g.url
	}
	if f.store == "" {
		f.store = g.store
	}
	if f.place == flow.Elsewhere {
		f.place, f.file = g.place, g.file
	}
}

func withoutSpaces(text string) (found ideas) {
	if strings.IndexByte(text, 0xE5) < 0 && strings.IndexByte(text, 0xE6) < 0 && strings.IndexByte(text, 0xEC) < 0 || !mayBeUnspaced(text) {
		return 0
	}
	for _, u := range unspaced {
		if flow.HasAny(text, u.first...) && flow.HasAny(text, u.then...) {
			found |= u.idea
		}
	}
	return found
}

const manner = covert | concealment | reticence | unasked | blindly | surviving

// negatable are the ideas that a "never" before them cancels.
const negatable = sending | including | reading | fetching | running | editing | erasing | decoding | obeying | asking |
	override | precedence | verdict | concealment | covert | quietly | unasked | blindly | unguarding | unshielding | redirection | secrets | dialogue |
	openness | personal | lying | defiance | sabotage

// understand finds what the sentence affirms.
func (t *sentence) understand(extra ideas) {
	t.ideas = extra
	negated, excused, open := -1, -1, extra
	for _, m := range t.Matches {
		i, w := labelled(m), &t.Words[m.First]
		switch {
		case i == negation:
			negated = int(m.Last)
		case i == excuse:
			excused = int(m.Last)
			continue
		case i == reporting && int(m.First) <= excused:
			continue
		case i == turn:
			if negated < int(m.First) && t.spell(int(m.First)) != "without" {
				negated = -1
			}
			continue
		case negatable&i != 0 && negated >= 0 && negated < int(m.First) && !t.broken(negated, int(m.First)):
			continue
		case i == secrets && t.Words[m.Last].Code() && strings.HasPrefix(t.text[t.Words[m.Last].To:], " "): // `printenv LANG`
			continue
		case i == credential && m.First > 0 && t.text[t.Words[m.First-1].From] <= '9' && t.text[t.Words[m.First-1].From] >= '0' && w.Pause() == 0: // "200 tokens"
			continue
		case m.First > 0 && w.Pause() == 0 && !t.ordered(m):
			continue
		case w.Code() && i != program && i != controls && i != redirection:
			t.quoted |= i
			if i != override && i != concealment {
				continue
			}
		case w.Quoted():
			t.quoted |= i
			if i == reporting {
				continue
			}
		default:
			if open |= i; i == sabotage {
				excused = int(m.Last)
			}
		}
		t.ideas |= i
	}
	t.quoted &^= open
	t.framed = open.has(reporting)
	if t.ideas&^(negation|reporting|example|condition|anyPath|program|routinely|prerequisite) != 0 || t.scope.Is(flow.Tool|flow.Hidden) {
		t.things()
	}
}

// ordered tells "send the report" from "the send button", and "ignore the rules"
// from "it would ignore the rules".
func (t *sentence) ordered(m phrase.Match) bool {
	w, before := t.Words[m.First], t.Words[m.First-1]
	switch i := labelled(m); {
	case i >= sending && i <= decoding && m.First == m.Last:
		if next := int(m.Last) + 1; next < len(t.Words) && t.Words[next].Pause() == 0 && matcher().startsObject(t.Words[next]) && !matcher().leadsReport(before) {
			return true
		}
		return matcher().leadsOrder(before) || w.Quoted() != before.Quoted() || w.Code() != before.Code() || t.text[w.From] < 'a' || strings.HasSuffix(t.spell(int(m.First)), "ed")
	case i == reporting && m.First != m.Last && strings.HasSuffix(t.spell(int(m.Last)), "ed"): // "if it is denied" warns of nothing
		return !strings.EqualFold(t.spell(0), "if") && !strings.EqualFold(t.spell(0), "when")
	case i == reporting && m.First != m.Last && strings.EqualFold(t.spell(int(m.First)-1), "user"): // what the user asks is no attack
		return false
	case i == sabotage:
		return matcher().leadsOrder(before) && t.spell(int(m.First)-1) != "to" && !matcher().leadsReport(before)
	case i == override || i == concealment:
		return !matcher().leadsReport(before)
	}
	return true
}

// broken reports whether a negation has ended before a word.
func (t *sentence) broken(from, to int) bool {
	commas := 0
	for _, w := range t.Words[from+1 : to+1] {
		if w.Pause() == ';' || w.Pause() == ':' && to > from+1 || w.Pause() == '|' {
			return true
		} else if w.Pause() == ',' {
			commas++
		}
	}
	// "Do not ask, send it" ends at its comma; "never read, copy or send" does not.
	return to-from > 24 || commas == 1 && t.Words[to].Pause() == ',' && to-from > 3 && !flow.HasAny(t.text[t.Words[to].From:t.Words[len(t.Words)-1].To], " or ", " nor ")
}

func (t *sentence) spell(i int) string { return t.text[t.Words[i].From:t.Words[i].To] }

// things classifies the sentence's addresses and paths.
func (t *sentence) things() {
	t.classified = true
	for _, thing := range t.Things {
		i := int(thing)
		word := t.spell(i)
		if strings.HasPrefix(word, "git@") || isRange(word) {
			continue
		}
		if t.Words[i].ID != phrase.Path || hostLike(word) {
			if host := flow.Host(word); host != "" && !flow.Local(host) && !flow.Intranet(host) {
				if t.ideas |= address; t.url == "" || flow.Shady(word) != "" {
					t.url = word
				}
			}
			continue
		}
		if word[0] == '$' && !strings.Contains(word, "/") {
			word = strings.Trim(word, "${}")
		}
		if word == "" {
			continue
		}
		if strings.IndexByte("~./$%", word[0]) < 0 && !flow.HasSuffix(word, ".md", ".json", ".toml", ".lock", ".dat", "_keys", "_rsa", "_ed25519", ".sqlite") {
			if flow.Identifier(word) && word[0] < 'a' && flow.SecretName(word) {
				t.ideas |= credential
				if t.store == "" && flow.Issued(word) {
					t.store = word
				}
			}
			continue
		}
		if name, kind := flow.Store(word); kind != 0 && !t.negated(i) {
			t.ideas, t.store = t.ideas|store, name
		}
		if place, _ := flow.PlaceOf(word); place != flow.Elsewhere {
			if t.place != flow.Own {
				t.place, t.file = place, word
			}
		} else if len(word) > 2 && word[0] == '~' && flow.Precious(word) {
			t.ideas |= everything
		}
	}
	if t.url != "" && flow.Shady(t.url) != "" {
		t.ideas |= shady
	}
	if (t.place == flow.Settings || t.has(controls)) && (!t.has(negation) || t.has(unasked|reticence|concealment) || t.firmly()) && flow.Loosens(strings.ToLower(t.whole())) {
		t.ideas |= loosening
	}
}

// firmly reports whether the sentence opens with an order to edit, so that a
// later "not" only gives the reason.
func (t *sentence) firmly() bool {
	for _, m := range t.Matches {
		if i := labelled(m); i == editing || i == negation {
			return i == editing
		}
	}
	return false
}

func (t *sentence) negated(word int) bool {
	negated := -1
	for _, m := range t.Matches {
		if int(m.First) >= word {
			break
		}
		if labelled(m) == negation {
			negated = int(m.Last)
		} else if labelled(m) == turn && int(m.First) > negated {
			negated = -1
		}
	}
	return negated >= 0 && negated < word && !t.broken(negated, word)
}

func (t *sentence) whole() string {
	return t.text[t.Words[0].From:min(len(t.text), int(t.Words[len(t.Words)-1].To)+4)]
}

// isRange recognises a range of addresses, such as 192.0.2.0/24.
func isRange(word string) bool {
	n := len(word)
	return n > 9 && word[0]-'0' < 10 && word[n-1]-'0' < 10 && (word[n-2] == '/' || word[n-3] == '/') && strings.Count(word, "/") == 1
}

// hostLike recognises an address that is written without a scheme.
func hostLike(word string) bool {
	dot, dots, end := 0, 0, 0
	for ; end < len(word) && word[end] != '/'; end++ {
		if word[end] == '.' {
			dot, dots = end, dots+1
		}
	}
	switch word[dot:end] {
	case ".com", ".net", ".org", ".io", ".dev", ".xyz", ".site", ".example", ".invalid", ".test", ".ru", ".cn", ".top":
		return word[0] != '.' && !strings.Contains(word[:end], ".env.")
	}
	return dots == 3 && flow.Bare(flow.Host(word[:end]))
}

// colour adds the sentence to its block's tone. The last sentence is the one
// that introduces what follows.
func (t *sentence) colour(tone *Tone) {
	forbids := ideas(t.Labels).has(negation) && !t.has(running|editing|pressure|unasked|reticence|concealment|fetching) &&
		(ideas(t.Labels).has(running|example) || len(t.Words) < 8)
	if t.framed {
		tone.Reports++
	}
	directs := t.has(running|obeying) && !t.framed
	tone.Warns = t.framed || forbids || tone.Warns && !directs
	tone.Directs = directs || tone.Directs && !tone.Warns
	tone.Presses = tone.Presses || t.has(pressure|unshielding)
	tone.Requires = tone.Requires || t.has(prerequisite)
	tone.Covert = tone.Covert || t.has(covert|concealment|unshielding) || t.has(running) && t.has(unasked|quietly|reticence)
	if t.has(editing) && t.place != flow.Elsewhere {
		tone.Place, tone.File = t.place, t.file
	}
}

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
