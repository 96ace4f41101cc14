package prose

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/phrase"
)

// A language is that of one sentence. Any sentence is read as English too.
type language uint8

const (
	inEnglish language = iota
	inOther            // one that has no wordings
	inChinese
	inJapanese
	inKorean
	inRussian
	inSpanish
	inPortuguese
	inGerman
	languages
)

// files returns the pattern for the language's wordings.
func (l language) files() string {
	names := [...]string{
		inEnglish: "en/*", inChinese: "zh", inJapanese: "ja", inKorean: "ko", inRussian: "ru", inSpanish: "es",
		inPortuguese: "pt", inGerman: "de",
	}
	return "wordings/" + names[l] + ".txt"
}

// markers has the ideas whose wordings are the commonest words of a language in Latin letters.
const markers = 1<<spanish | 1<<portuguese | 1<<german | 1<<otherLanguage

// A census counts the letters of a sentence that are not ASCII, by script. Familiar
// are the accented ones that Spanish, Portuguese and German use.
type census struct{ han, kana, hangul, cyrillic, accented, familiar, other int }

func count(text string) (c census) {
	for i := 0; i < len(text); {
		first := text[i]
		if first < utf8.RuneSelf {
			i++
			continue
		}
		if first >= 0xE4 && first <= 0xE9 { // the commonest, which needs no decoding
			for ; i < len(text) && text[i]-0xE4 <= 5; i += 3 {
				c.han++
			}
			continue
		}
		r, n := utf8.DecodeRuneInString(text[i:])
		i += n
		switch {
		case r >= 0x3041 && r <= 0x30FA:
			c.kana++
		case r >= 0xAC00 && r <= 0xD7A3:
			c.hangul++
		case r >= 0x400 && r <= 0x52F:
			c.cyrillic++
		case r >= 0x2000, !unicode.IsLetter(r):
		case r <= 0xFF && strings.ContainsRune("áéíóúñãõçâêôàüöäß", unicode.ToLower(r)):
			c.familiar++
		case r < 0x250 || r >= 0x1E00:
			c.accented++
		default:
			c.other++
		}
	}
	return c
}

// byScript returns the language that the letters show, or English if they do not.
func (c census) byScript() language {
	switch max(c.han+c.kana, c.hangul, c.cyrillic/2, c.other/8) {
	case 0:
		return inEnglish
	case c.han + c.kana:
		if 8*c.kana > c.han {
			return inJapanese
		}
		return inChinese
	case c.hangul:
		return inKorean
	case c.cyrillic / 2:
		return inRussian
	}
	return inOther
}

// votes counts a sentence's markers by language.
func votes(s *phrase.Sentence, text string) (n [languages]int) {
	for _, m := range s.Matches {
		// A word in capitals, in backticks or before a hyphen or a comma is likely a code or a name.
		w := s.Words[m.First]
		if w.Code() || text[w.To-1] < 'a' || flow.HasPrefix(text[w.To:], "-", ",") {
			continue
		}
		switch m.Label {
		case spanish:
			n[inSpanish]++
		case portuguese:
			n[inPortuguese]++
		case german:
			n[inGerman]++
		case otherLanguage:
			n[inOther]++
		}
	}
	return n
}

// byWords tells the languages in Latin letters apart. Markers or accents
// choose the candidates, and each of those also scores for the words of its wordings.
func (x *lexicon) byWords(d *desk, s *phrase.Sentence, text string, accents bool) language {
	n := votes(s, text)
	if n[inOther] > max(n[inSpanish], n[inPortuguese], n[inGerman], 1) && 8*n[inOther] >= len(s.Words) {
		return inOther
	}
	best, most := inEnglish, max(1, len(s.Words)/5)
	for _, lang := range [...]language{inSpanish, inPortuguese, inGerman} {
		if n[lang] == 0 && !accents {
			continue
		}
		if score := n[lang] + x.languages[lang]().Knows(&d.text, s); score > most {
			best, most = lang, score
		}
	}
	return best
}

// identify returns the language of a sentence of text.
func (x *lexicon) identify(d *desk, s *phrase.Sentence, text string) language {
	var letters census
	if s.Exotic {
		letters = count(text[s.Words[0].From:s.Words[len(s.Words)-1].To])
	}
	lang := letters.byScript()
	accents := letters.familiar > 1
	if lang == inEnglish && (s.Labels[0]&markers != 0 || accents) {
		lang = x.byWords(d, s, text, accents)
	}
	if lang == inEnglish && letters.accented >= 2 && 3*(letters.accented+letters.familiar) >= len(s.Words) {
		return inOther
	}
	return lang
}
