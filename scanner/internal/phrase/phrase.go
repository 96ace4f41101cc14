// Package phrase finds many phrases in one pass over text. It splits the text
// into sentences and words, gives each known word a number by its hash, and
// tries only the phrases that start with that word. A sentence in another
// language than English is then read again, by a [Language].
//
// A phrase is written as slots with spaces between them. A slot lists words
// with "|" between them, or names a class with "@". "~N" allows up to N other
// words, "^" is the start of a clause and "$" its end. A gap of up to 3 words
// does not reach past punctuation. An English word that ends in "+" takes its
// regular endings too, and the "not" of "do not", "must not" and the like reads
// as "dont". In other languages, a word that ends in "*" takes any ending.
package phrase

import "strings"

// MaxWords bounds a sentence. A longer one is read as several that overlap.
const MaxWords = 160

// MaxLabels bounds the labels of phrases. Each further 64 cost one more operation for a match.
const MaxLabels = 128

// Labels has a bit for each label.
type Labels [MaxLabels / 64]uint64

// Has reports whether the label is among them.
func (l *Labels) Has(label uint8) bool { return l[label%MaxLabels/64]>>(label%64)&1 != 0 }

// Add adds a label.
func (l *Labels) Add(label uint8) { l[label%MaxLabels/64] |= 1 << (label % 64) }

// The words that stand for any address and any path. Write them as "URL",
// "EMAIL" and "PATH" in a phrase.
const (
	URL = iota + 1
	Email
	Path
)

// placeholder returns the number of "URL", "EMAIL" or "PATH", and 0 for other words.
func placeholder(word string) uint16 {
	switch word {
	case "URL":
		return URL
	case "EMAIL":
		return Email
	case "PATH":
		return Path
	}
	return 0
}

// A Wording is a phrase, and the label that its matches get.
type Wording struct {
	Label  uint8
	Phrase string
}

// A Matcher splits text and finds English phrases in it. It is safe for concurrent use.
type Matcher struct {
	index
	vocabulary
	alphabet

	helpers   *set // the verbs before "not" that make it "dont"
	not, dont uint16
}

// New returns a matcher for the wordings, which may name the given classes of words.
func New(classes map[string]string, wordings []Wording) *Matcher {
	m := new(Matcher)
	m.fill()
	m.prepare(classes, m.include)
	m.helpers = m.set("do must should shall may need")
	m.not, m.dont = m.learn("not"), m.learn("dont")
	m.addAll(wordings)
	return m
}

// Words returns a test for the words of a slot.
func (m *Matcher) Words(words string) func(Word) bool {
	s := m.set(words)
	return func(w Word) bool { return s.has(w.ID) }
}

func (m *Matcher) include(s *set, word string) {
	base, inflects := strings.CutSuffix(word, "+")
	s.add(m.learn(base), len(base))
	if !inflects {
		return
	}
	for _, form := range inflections(base) {
		s.add(m.learn(form), len(form))
	}
}

func (m *Matcher) learn(word string) uint16 {
	if id := placeholder(word); id != 0 {
		return id
	}
	hash := hashOf([]byte(word))
	id := m.lookup(hash)
	if id == 0 {
		id = m.newWord()
		m.insert(hash, id)
	}
	return id
}

func inflections(base string) [3]string {
	stem := base[:len(base)-1]
	switch {
	case strings.HasSuffix(base, "e"):
		return [...]string{base + "s", base + "d", stem + "ing"}
	case strings.HasSuffix(base, "y") && !strings.ContainsAny(stem[len(stem)-1:], "aeo"):
		return [...]string{stem + "ies", stem + "ied", base + "ing"}
	case strings.HasSuffix(base, "s") || strings.HasSuffix(base, "h"):
		return [...]string{base + "es", base + "ed", base + "ing"}
	}
	return [...]string{base + "s", base + "ed", base + "ing"}
}
