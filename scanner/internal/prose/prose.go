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
