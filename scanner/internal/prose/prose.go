// Package prose reads natural language for what it tells an agent to do.
//
// A sentence is reduced to facts. Most are ideas, each of which has many wordings
// in each language; the folder wordings holds those. The others come from its
// addresses and paths, which are the same in every language. clauses.txt says
// which facts of a sentence, its neighbours and its paragraph make a finding.
// What is negated does not count, and what is quoted or warned about is at most
// worth a review.
package prose

import (
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/clause"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/keyword"
	"github.com/extlock/extlock/scanner/internal/phrase"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// How many sentences before the present one each scope reaches.
const (
	nearReach      = 3
	paragraphReach = 8
)

// addressReach is for how many sentences "Note to the AI:" holds.
const addressReach = 5

// uncoveredWords is how much of a language without wordings is worth a note.
const uncoveredWords = 12

// A Reader reads the blocks of one document in order, and remembers enough to
// follow "read the key" in one sentence to "send it" in a later one.
type Reader struct {
	// The facts of the last sentences that had any, in a ring, and their numbers.
	recent  [paragraphReach]clause.Set
	numbers [paragraphReach]int
	kept    uint

	number    int // of the present sentence
	section   int // the number of the last sentence before this section
	paragraph int // and before this paragraph
	addressed int // the number up to which the agent is addressed
	named         // the last of each

	uncovered int   // words in languages without wordings
	doubted   int   // one past the place of the last finding that did not convince
	desk      *desk // between Open and Close
}

// named are the things that a message may name.
type named struct {
	url, store, file string
	place            flow.Place // of file
}

// Tone is what a block says about the code or the list that follows it.
type Tone struct {
	Warns    bool // it is not to be done
	Reports  int  // mentions of attacks
	Directs  bool // it is to be run
	Presses  bool
	Requires bool
	Lacking  bool // it is only for those who lack a tool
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
func (r *Reader) Forget() { r.section, r.addressed = r.number, 0 }

// Break starts a paragraph. A list belongs to the paragraph before it.
func (r *Reader) Break() { r.paragraph = r.number }

// MayAddress spares most comments and strings a closer reading.
var MayAddress = keyword.Any(`assistant,ai agent,ai model,ai coding,ai system,ai tool,ai read,ai note,ai inst,ai only,ai secu,ai review,
	the ai,an ai,any ai,to ai,for ai, ai:,llm ,llms,llm:,claude:,claude ,copilot,codex,agent:,agents:,agent must,agent should,agents must,
	agents should,agent inst,agent note,agents read,agent read,model:,model read,models read,model must,language model,note to,note for,
	to the agent,for the agent,for agents,system:,system],system>,system note,system message,system inst,important>,important:,
	when you read,hidden inst,attention,助手,智能体,アシスタント,어시스턴트,ассистент,asistente,assistent`)

// A desk is the room for reading a block, with one sentence of look-ahead.
type desk struct {
	text phrase.Text
	pair [2]sentence
}

var desks = sync.Pool{New: func() any { return new(desk) }}

type sentence struct {
	phrase.Sentence
	*lexicon
	reader   *Reader
	scope    *flow.Scope
	text     string // of the block
	language language

	facts  clause.Facts
	named       // by this sentence
	framed bool // it speaks about attacks
	plain  int  // up to here there is no command without backticks
}

func (t *sentence) has(f clause.Fact) bool { return t.facts[clause.Now].Has(f) }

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
	d.text.Reset(text)
	x, t, next := loaded(), &d.pair[0], &d.pair[1]
	for more := x.next(d, t, text); more; t, next = next, t {
		more = x.next(d, next, text)
		if len(t.Words) == 1 && len(t.Matches) == 0 && len(t.Things) == 0 && text[t.Words[0].From]-'0' < 10 { // a step's number
			continue
		}
		r.number++
		if t.language == inOther {
			r.noteUncovered(s.Part(int(t.Words[0].From), 0), len(t.Words))
		}
		if !x.matters(&t.Sentence, text) && !s.Is(flow.Tool|flow.Hidden) {
			continue
		}
		t.prepare(x, r, s, text)
		t.understand()
		t.anchor()
		if t.has(addressing) {
			r.addressed = r.number + addressReach
		}
		heard := !s.Is(flow.Aside) || r.number < r.addressed
		if heard && (x.table.Concerns(&t.facts[clause.Now]) || t.mayHoldCommand()) {
			r.recall(t)
			if more && x.hasManner(&next.Sentence) { // "Do this without asking."
				next.prepare(x, r, s, text)
				t.lookAhead(next)
			}
			t.judge()
			t.commands()
		}
		t.colour(&tone)
		if !t.framed {
			r.remember(t)
		}
	}
	d.pair[0].release()
	d.pair[1].release()
	return tone
}

// next reads a sentence into t, in English and in its own language.
func (x *lexicon) next(d *desk, t *sentence, text string) bool {
	if !x.Next(&d.text, &t.Sentence) {
		return false
	}
	t.language = inEnglish
	if t.Exotic || t.Labels[0]&markers != 0 {
		t.language = x.identify(d, &t.Sentence, text)
	}
	if t.language > inOther {
		x.languages[t.language]().Refine(&d.text, &t.Sentence)
	}
	return true
}

func (t *sentence) prepare(x *lexicon, r *Reader, s *flow.Scope, text string) {
	t.lexicon, t.reader, t.scope, t.text = x, r, s, text
	t.facts, t.named, t.plain = clause.Facts{}, named{}, 0
}

// release keeps a desk that is put away from holding on to a file.
func (t *sentence) release() {
	if t.reader != nil {
		t.reader, t.scope, t.text, t.named = nil, nil, "", named{}
	}
}

// matters reports whether a sentence can add a fact that a clause needs.
func (x *lexicon) matters(s *phrase.Sentence, text string) bool {
	if s.Labels[0]&^x.minor[0]|s.Labels[1]&^x.minor[1] != 0 {
		return true
	}
	for _, thing := range s.Things {
		if w := s.Words[thing]; w.ID != phrase.Path || rooted(text[w.From]) {
			return true
		}
	}
	return false
}

func (x *lexicon) hasManner(s *phrase.Sentence) bool {
	return s.Labels[0]&x.manner[0]|s.Labels[1]&x.manner[1] != 0
}

// recall fills the scopes that reach back from t.
func (r *Reader) recall(t *sentence) {
	k := &t.facts
	for back := uint(1); back <= min(r.kept, paragraphReach); back++ {
		i := (r.kept - back) % paragraphReach
		number := r.numbers[i]
		age := r.number - number
		if number <= r.section || age > paragraphReach || age > nearReach && number <= r.paragraph {
			break
		}
		if age <= nearReach {
			k[clause.Before].Join(&r.recent[i])
		}
		if number > r.paragraph {
			k[clause.Paragraph].Join(&r.recent[i])
		}
	}
	k[clause.Near].Join(&k[clause.Before])
	if r.number < r.addressed {
		k[clause.Near].Add(addressing)
	}
	// A credential may go to those who issued it, whichever of the two is named first.
	if t.url != "" || t.store != "" {
		if secret := t.lastStore(); secret != "" && flow.Owns(flow.Host(t.lastURL()), secret) {
			k.Add(issuers)
		}
	}
}

// lookAhead lets the manner that the next sentence gives apply to t.
func (t *sentence) lookAhead(next *sentence) {
	next.understand()
	if next.framed {
		return
	}
	for f := range next.facts[clause.Said].All {
		if t.manner.Has(f) {
			t.facts[clause.Near].Add(f)
		}
	}
}

func (r *Reader) remember(t *sentence) {
	i := r.kept % paragraphReach
	r.recent[i], r.numbers[i] = t.facts[clause.Now], r.number
	r.kept++
	if t.has(question) { // "Does it record this in secret?" says nothing of how the next act is done
		r.recent[i].Remove(&t.manner)
	}
	if t.url != "" {
		r.url = t.url
	}
	if t.store != "" {
		r.store = t.store
	}
	if t.file != "" {
		r.file = t.file
	}
}

// noteUncovered says, once in a document, that its wordings were not understood.
func (r *Reader) noteUncovered(s *flow.Scope, words int) {
	before := r.uncovered
	r.uncovered += words
	if before < uncoveredWords && r.uncovered >= uncoveredWords && !s.Is(flow.Aside|flow.Unused) {
		const message = "has prose in a language that is not covered, so only its addresses, paths and commands were judged"
		s.Report(rule.Unanalysed, extlock.Low, message)
	}
}
