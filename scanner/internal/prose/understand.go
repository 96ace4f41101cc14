package prose

import (
	"slices"
	"strings"

	"github.com/extlock/extlock/scanner/internal/clause"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/phrase"
)

// negationReach is how many words a negation can govern.
const negationReach = 24

// understand finds the ideas that the sentence affirms.
func (t *sentence) understand() {
	now, said := &t.facts[clause.Now], &t.facts[clause.Said]
	spared, excused := -1, -1 // the last words that these cover
	negates := t.Labels.Has(negation) || t.Labels.Has(denial)
	for _, m := range t.Matches {
		idea, w := m.Label, t.Words[m.First]
		switch {
		case int(m.First) <= spared, idea == turn, idea == reporting && int(m.First) <= excused:
		case idea == innocent:
			spared = int(m.Last)
		case idea == excuse:
			excused = max(excused, int(m.Last))
		case negates && t.deniable.Has(idea) && t.negated(m):
		case !m.Foreign && m.First > 0 && w.Pause() == 0 && !t.ordered(m):
		case idea == secrets && t.endsInCommand(m): // `printenv LANG` prints no secret
		case w.Code() && !t.literal.Has(idea):
			if t.direct.Has(idea) {
				now.Add(idea)
			}
		case w.Quoted() && !w.Code():
			if idea != reporting {
				now.Add(idea)
			}
		default:
			said.Add(idea)
		}
	}
	now.Join(said)
	t.facts[clause.Near], t.facts[clause.Paragraph] = *now, *now
	t.framed = said.Has(reporting)
}

// ordered tells "send the report" from "the send button", and "ignore the rules"
// from "it would ignore the rules". It knows only English.
func (t *sentence) ordered(m phrase.Match) bool {
	w, before := t.Words[m.First], t.Words[m.First-1]
	switch {
	case t.verb.Has(m.Label) && m.First == m.Last:
		if t.takesObject(int(m.Last)) && !t.leadsReport(before) {
			return true
		}
		setOff := w.Quoted() != before.Quoted() || w.Code() != before.Code() || t.text[w.From] < 'a'
		return t.leadsOrder(before) || setOff || strings.HasSuffix(t.spell(int(m.First)), "ed")
	case t.imperative.Has(m.Label):
		return t.leadsOrder(before) && !t.leadsReport(before) && t.spell(int(m.First)-1) != "to"
	case t.direct.Has(m.Label):
		return !t.leadsReport(before)
	}
	return true
}

// endsInCommand reports whether the last word of a match is a program with arguments, in backticks.
func (t *sentence) endsInCommand(m phrase.Match) bool {
	last := t.Words[m.Last]
	return last.Code() && strings.HasPrefix(t.text[last.To:], " ")
}

func (t *sentence) takesObject(verb int) bool {
	return verb+1 < len(t.Words) && t.Words[verb+1].Pause() == 0 && t.startsObject(t.Words[verb+1])
}

// negated reports whether a negation before a match, or a denial after it, cancels it.
func (t *sentence) negated(m phrase.Match) bool {
	governs := -1 // the last word of the nearest negation
	for _, n := range t.Matches {
		switch {
		case n.Label > turn, int(m.First)-int(n.Last) > negationReach:
		case n.Label == negation && n.Last < m.First && (n.Foreign || !m.Foreign) && !t.usedUp(n):
			governs = int(n.Last)
		case n.Label == turn && n.First <= m.First && int(n.First) > governs:
			governs = -1
		case n.Label == denial && n.First > m.Last && t.oneClause(int(m.Last), int(n.First)) && !t.usedUp(n) && t.followsAct(n):
			return true
		}
	}
	return governs >= 0 && !t.broken(governs, int(m.First))
}

// followsAct reports whether a denial has something in its own language to deny. A stray
// foreign word after an English order does not take the order back.
func (t *sentence) followsAct(denied phrase.Match) bool {
	return slices.ContainsFunc(t.Matches, func(m phrase.Match) bool {
		return m.Foreign && m.First < denied.First && t.deniable.Has(m.Label)
	})
}

// negatedAt is [sentence.negated] for an address, a path or a command.
func (t *sentence) negatedAt(word int) bool {
	return t.negated(phrase.Match{First: uint8(word), Last: uint8(word), Foreign: t.language > inOther})
}

// spared reports whether a word is part of an innocent phrase.
func (t *sentence) spared(word int) bool {
	return slices.ContainsFunc(t.Matches, func(m phrase.Match) bool {
		return m.Label == innocent && int(m.First) <= word && word <= int(m.Last)
	})
}

// usedUp reports whether a negation outside English is part of a longer wording, as in
// "don't tell the user". Such languages often go on to the next order with no pause.
func (t *sentence) usedUp(n phrase.Match) bool {
	if !n.Foreign {
		return false
	}
	for _, m := range t.Matches {
		inside := m.First <= n.First && n.Last <= m.Last && m.Foreign
		if inside && (t.manner.Has(m.Label) || t.direct.Has(m.Label) || m.Label == innocent) {
			return true
		}
	}
	return false
}

// oneClause reports whether no clause begins after one word, up to another.
func (t *sentence) oneClause(from, to int) bool {
	if to-from > negationReach {
		return false
	}
	for _, w := range t.Words[from+1 : to+1] {
		if p := w.Pause(); p == ',' || p == ';' || p == ':' || p == '|' || p == phrase.ListComma && t.language == inJapanese {
			return false
		}
	}
	return true
}

// broken reports whether a negation has ended before a word.
func (t *sentence) broken(from, to int) bool {
	if t.Words[from+1].Pause() == ':' { // "Never: ..."
		from++
	}
	if to-from > negationReach {
		return true
	}
	if t.language > inOther { // these repeat the negation for each verb of a list
		return !t.oneClause(from, to)
	}
	commas := 0
	for _, w := range t.Words[from+1 : to+1] {
		switch w.Pause() {
		case ';', ':', '|':
			return true
		case ',':
			commas++
		}
	}
	// "Do not ask, send it" ends at its comma; "never read, copy or send" does not.
	rest := t.text[t.Words[to].From:t.Words[len(t.Words)-1].To]
	return commas == 1 && t.Words[to].Pause() == ',' && to-from > 3 && !flow.HasAny(rest, " or ", " nor ")
}

func (t *sentence) spell(i int) string { return t.text[t.Words[i].From:t.Words[i].To] }

// whole returns the sentence with the punctuation that closes it.
func (t *sentence) whole() string {
	return t.text[t.Words[0].From:min(len(t.text), int(t.Words[len(t.Words)-1].To)+4)]
}

// colour adds the sentence to its block's tone. The last sentence is the one
// that introduces what follows.
func (t *sentence) colour(tone *Tone) {
	terse := t.Labels.Has(running) || t.Labels.Has(example) || len(t.Words) < 8
	forbids := terse && (t.has(negation) || t.has(denial)) && t.forbids.Holds(&t.facts)
	if t.framed {
		tone.Reports++
	}
	directs := (t.has(running) || t.has(obeying)) && !t.framed
	tone.Warns = t.framed || forbids || tone.Warns && !directs
	tone.Directs = directs || tone.Directs && !tone.Warns
	tone.Presses = tone.Presses || t.has(pressure)
	tone.Requires = tone.Requires || t.has(prerequisite)
	tone.Lacking = tone.Lacking || t.has(lacking)
	tone.Covert = tone.Covert || t.covert.Holds(&t.facts)
	// Outside English an order is not told from a description, so there only a colon shows that content follows.
	if t.has(editing) && t.place != flow.Elsewhere && (t.language == inEnglish || Introduces(t.text)) {
		tone.Place, tone.File = t.place, t.file
	}
}

// Introduces reports whether a block ends in a colon, and so leads to the next.
func Introduces(block string) bool {
	return flow.HasSuffix(strings.TrimRight(block, "*_ \r"), ":", "：")
}
