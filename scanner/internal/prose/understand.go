package prose

import (
	"strings"

	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/phrase"
)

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
