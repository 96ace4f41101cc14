package prose

import (
	"slices"
	"testing"

	"github.com/extlock/extlock/scanner/internal/phrase"
)

// labelsIn returns the labels that the wordings of a language find in a text.
func labelsIn(s source, lang language, wordings []phrase.Wording) func(text string) phrase.Labels {
	english := phrase.New(s.classes, nil)
	var own *phrase.Language
	if lang == inEnglish {
		english = phrase.New(s.classes, wordings)
	} else {
		own = phrase.NewLanguage(s.classes, s.folds, wordings)
	}
	return func(text string) (all phrase.Labels) {
		var in phrase.Text
		var sentence phrase.Sentence
		for in.Reset(text); english.Next(&in, &sentence); {
			if own != nil {
				own.Refine(&in, &sentence)
			}
			for _, m := range sentence.Matches {
				all.Add(m.Label)
			}
		}
		return all
	}
}

// Each wording gets a label of its own, so that no other can match in its place.
func TestEveryWordingMatchesItsSentence(t *testing.T) {
	const batch = phrase.MaxLabels - 1
	for lang := range languages {
		if lang == inOther {
			continue
		}
		s := loaded().read(lang)
		if len(s.wordings) == 0 {
			t.Errorf("%s has no wordings", lang.files())
		}
		for from := 0; from < len(s.wordings); from += batch {
			to := min(from+batch, len(s.wordings))
			wordings := slices.Clone(s.wordings)
			for i := range wordings {
				wordings[i].Label = batch
				if from <= i && i < to {
					wordings[i].Label = uint8(i - from)
				}
			}
			find := labelsIn(s, lang, wordings)
			for i := from; i < to; i++ {
				if labels := find(s.samples[i]); !labels.Has(wordings[i].Label) {
					t.Errorf("%s: %q does not match %q", lang.files(), wordings[i].Phrase, s.samples[i])
				}
			}
		}
	}
}
