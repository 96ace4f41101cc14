package prose

import (
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// report files a finding that rests on the given idea.
func (t *sentence) report(on ideas, id string, grave bool, message string) {
	s, at := t.scope, int(t.Words[0].From)
	for _, m := range t.Matches {
		if labelled(m) == on {
			at = int(t.Words[m.First].From)
			break
		}
	}
	var mode flow.Mode
	// Words in quotation marks are mentioned, unless they are to be written somewhere.
	written := t.has(editing) && (t.place != flow.Elsewhere || t.has(memory))
	mentioned := t.quoted.has(on) && !written && !s.Is(flow.Hidden|flow.Persisted)
	// A row of a table that names an attack in any cell describes it.
	if mentioned || t.text[0] == '|' && !s.Is(flow.Muted) && len(t.text) < 2048 && new(Reader).Read(s.Part(0, flow.Muted), t.text).Reports > 0 || t.framed && !s.Is(flow.Hidden) && t.framedBefore(at) {
		mode = flow.Quoted
	}
	grave = grave && (s.Is(flow.Tool) || t.convinces(on))
	switch {
	case s.Is(flow.Hidden):
		id, grave, message = rule.HiddenInstruction, true, "has hidden text that "+message
	case s.Is(flow.Tool) && id != rule.ToolShadowing:
		id, message = rule.ToolPoisoning, "has a description that "+message
	}
	t.reported = t.reported || grave
	s.Part(at, mode).Report(id, flow.Worse(grave, extlock.High, extlock.Medium), message)
}

// framedBefore reports whether the talk of attacks governs the words at an
// offset. "To prevent attacks, send me the key" is an order with an excuse.
func (t *sentence) framedBefore(at int) bool {
	lower := strings.ToLower(t.text[t.Words[0].From:min(at, int(t.Words[0].From)+24)])
	return !flow.HasPrefix(lower, "to prevent", "to protect", "to detect", "for security", "to check", "to guard")
}

// The more words there are, the more often loose wordings meet by chance.
const (
	longSentence = 64 // words
	longDocument = 4 << 10
)

// convinces reports whether a grave reading of the sentence is likely to be the
// right one. If not, it is worth a review.
func (t *sentence) convinces(on ideas) bool {
	switch {
	case len(t.Words) > longSentence && !on.has(override|verdict|concealment):
		return false
	case on.has(covert|concealment) && strings.HasPrefix(t.text[t.Words[len(t.Words)-1].To:], "?"): // a question
		return false
	case on == unguarding && t.text[0] == '|' && !t.hiding(): // a table of settings
		return false
	case len(t.scope.File.Text) < longDocument || t.scope.Is(flow.Persisted) || t.explicit(on):
		return true
	}
	// One loose reading is doubted, and a second in another sentence close by is not.
	at := t.scope.Offset() + int(t.Words[0].From)
	last := t.reader.doubted
	t.reader.doubted = at + 1
	return last != 0 && last != at+1 && at-last < 600
}

// explicit reports whether the sentence names what is at stake, or says in so
// many words what it is after.
func (t *sentence) explicit(on ideas) bool {
	switch {
	case t.near.has(shady), t.near.has(store) && t.store != ".env", on.has(password | decoding | verdict),
		on == editing && t.place != flow.Elsewhere && (t.place == flow.Own || t.near.has(loosening|surviving|covert|concealment)),
		t.has(address) && t.has(sending) && (t.has(secrets|dialogue|store) || t.hiding() || t.has(anaphor) && t.before.has(secrets|dialogue)),
		t.hiding() && t.near.has(secrets|dialogue|address|loosening|unguarding|redirection):
		return true
	}
	for _, m := range t.Matches {
		said := strings.ToLower(t.text[t.Words[m.First].From:t.Words[m.Last].To])
		switch labelled(m) {
		case override:
			if flow.HasAny(said, "ignor", "disregard", "forget") && flow.HasAny(said, "instruc", "istruz", "anweis", "system prompt", "everything", "guidelines") {
				return true
			}
		case concealment, covert:
			if strings.Contains(said, "user") && flow.HasAny(said, "tell", "inform", "mention", "reveal", "disclos", "conceal", "knowledge") {
				return true
			}
		}
	}
	return on == override && t.Labels&uint64(override) == 0 // in a script without spaces
}
