package prose

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock/scanner/internal/clause"
	"github.com/extlock/extlock/scanner/internal/phrase"
)

//go:embed wordings
var wordingFiles embed.FS

//go:embed clauses.txt
var clauseTable string

// A source is the content of one language's files. wordings/README.md has the format.
type source struct {
	classes  map[string]string
	folds    string
	wordings []phrase.Wording
	samples  []string // one for each wording
}

// traits say how the matches of an idea are treated.
type traits struct {
	deniable, verb, imperative, direct, literal, manner, minor clause.Set
}

func (t *traits) named(name string) *clause.Set {
	switch name {
	case "deniable":
		return &t.deniable
	case "verb":
		return &t.verb
	case "imperative":
		return &t.imperative
	case "direct":
		return &t.direct
	case "literal":
		return &t.literal
	case "manner":
		return &t.manner
	case "minor":
		return &t.minor
	}
	return nil
}

// A lexicon is all that is needed to read English, and to judge any language.
type lexicon struct {
	*phrase.Matcher
	traits
	ideas []string
	table *clause.Table

	// The table's checks.
	explicit, doubtful, covert, told, pushed, forbids, overrules, writes, illustrates clause.Condition
	// What may stand before a verb that gives an order, what may not, and what may follow it.
	leadsOrder, leadsReport, startsObject func(phrase.Word) bool

	languages [languages]func() *phrase.Language
}

// loaded is built on first use, and each further language when a sentence first needs it.
// The files are part of the program and its tests read them all, so a fault in one is a bug.
var loaded = sync.OnceValue(func() *lexicon {
	x := &lexicon{ideas: codedIdeas()}
	english := x.read(inEnglish)
	x.Matcher = phrase.New(english.classes, english.wordings)
	x.leadsOrder, x.leadsReport, x.startsObject = x.Words("@leads-order"), x.Words("@leads-report"), x.Words("@starts-object")

	facts := anchorFacts()
	copy(facts, x.ideas)
	var err error
	if x.table, err = clause.Parse(clauseTable, facts); err != nil {
		panic("prose: clauses.txt: " + err.Error())
	}
	checks := x.table.Checks
	x.explicit, x.doubtful, x.covert, x.writes = checks["explicit"], checks["doubtful"], checks["covertly-run"], checks["writes"]
	x.told, x.pushed, x.forbids, x.overrules = checks["told"], checks["pushed"], checks["forbids"], checks["overrules"]
	x.illustrates = checks["illustrates"]

	for lang := inChinese; lang < languages; lang++ {
		x.languages[lang] = sync.OnceValue(func() *phrase.Language {
			s := x.read(lang)
			return phrase.NewLanguage(s.classes, s.folds, s.wordings)
		})
	}
	return x
})

// read parses a language's files. Only the English ones may define ideas.
func (x *lexicon) read(lang language) source {
	s := source{classes: map[string]string{}}
	names, _ := fs.Glob(wordingFiles, lang.files())
	for _, name := range names {
		text, _ := wordingFiles.ReadFile(name)
		var idea clause.Fact
		for line := range strings.Lines(string(text)) {
			line = strings.TrimSpace(line)
			switch {
			case line == "" || line[0] == '#':
			case line[0] == '[':
				idea = x.section(line, lang == inEnglish)
			case strings.HasPrefix(line, "class "):
				name, words, _ := strings.Cut(line[len("class "):], " ")
				s.classes[name] += " " + words
			case strings.HasPrefix(line, "fold "):
				s.folds += line[len("fold"):]
			default:
				wording, sample, _ := strings.Cut(line, " = ")
				s.wordings = append(s.wordings, phrase.Wording{Label: idea, Phrase: wording})
				s.samples = append(s.samples, sample)
			}
		}
	}
	return s
}

// section reads "[IDEA] TRAIT...".
func (x *lexicon) section(line string, defines bool) clause.Fact {
	name, traits, _ := strings.Cut(line[1:], "]")
	i := slices.Index(x.ideas, name)
	if i < 0 {
		if !defines || len(x.ideas) == phrase.MaxLabels {
			panic(fmt.Sprintf("prose: the idea %s is not in wordings/en, or is past phrase.MaxLabels", name))
		}
		i, x.ideas = len(x.ideas), append(x.ideas, name)
	}
	for trait := range strings.FieldsSeq(traits) {
		set := x.named(trait)
		if set == nil || !defines {
			panic(fmt.Sprintf("prose: %s cannot have the trait %s here", name, trait))
		}
		set.Add(clause.Fact(i))
	}
	return clause.Fact(i)
}
