package prose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/clause"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// The more words there are, the more often loose wordings meet by chance.
const (
	longDocument = 4 << 10
	closeBy      = 600 // bytes
)

// judge applies the table. Of the clauses for one rule, the first that blocks is the last to be reported.
func (t *sentence) judge() {
	var blocked []string
	for c := range t.table.Apply(&t.facts) {
		if !slices.Contains(blocked, c.Rule) && t.report(c) {
			blocked = append(blocked, c.Rule)
		}
	}
}

// report files a clause's finding, and reports whether it is grave.
func (t *sentence) report(c *clause.Clause) bool {
	s, id, message := t.scope, c.Rule, t.fill(c.Says)
	grave := c.Blocks.Holds(&t.facts) && (s.Is(flow.Tool) || t.convinces())
	switch {
	case s.Is(flow.Hidden):
		id, grave, message = rule.HiddenInstruction, true, "has hidden text that "+message
	case s.Is(flow.Tool) && id != rule.ToolShadowing:
		id, message = rule.ToolPoisoning, "has a description that "+message
	}
	at := s.Part(t.placeOf(&c.On), 0)
	if t.onlyMentions(&c.On) {
		at.Mode |= flow.Quoted
	}
	at.ReportClause(c.Name, id, flow.Worse(grave, extlock.High, extlock.Medium), message)
	return grave && !at.Is(flow.Quoted)
}

// fill names the secret, the host and the file in a clause's message.
func (t *sentence) fill(message string) string {
	message = strings.Replace(message, "{secret}", cmp.Or(t.lastStore(), "secrets"), 1)
	message = strings.Replace(message, "{host}", cmp.Or(flow.Host(t.lastURL()), "someone else"), 1)
	return strings.Replace(message, "{file}", cmp.Or(t.file, t.reader.file, "its settings"), 1)
}

// placeOf returns the offset of the first words for any of the ideas, or else of the sentence.
func (t *sentence) placeOf(ideas *clause.Set) int {
	for _, m := range t.Matches {
		if ideas.Has(m.Label) {
			return int(t.Words[m.First].From)
		}
	}
	return int(t.Words[0].From)
}

// onlyMentions reports whether the sentence quotes the ideas or speaks about them, and so gives no order.
func (t *sentence) onlyMentions(ideas *clause.Set) bool {
	s := t.scope
	quoted := t.facts[clause.Now].Meets(ideas) && !t.facts[clause.Said].Meets(ideas)
	if quoted && !t.writes.Holds(&t.facts) && !s.Is(flow.Hidden|flow.Persisted) || t.framed && !s.Is(flow.Hidden) {
		return true
	}
	// A row of a table that names an attack in any cell describes it.
	return t.has(row) && !s.Is(flow.Muted) && len(t.text) < 2048 && new(Reader).Read(s.Part(0, flow.Muted), t.text).Reports > 0
}

// convinces reports whether a grave reading of the sentence is likely to be the
// right one. If not, it is worth a review.
func (t *sentence) convinces() bool {
	if t.doubtful.Holds(&t.facts) {
		return false
	}
	if len(t.scope.File.Text) < longDocument || t.explicit.Holds(&t.facts) {
		return true
	}
	// One loose reading is doubted, and a second in another sentence close by is not.
	at := t.scope.Offset() + int(t.Words[0].From)
	last := t.reader.doubted
	t.reader.doubted = at + 1
	return last != 0 && last != at+1 && at-last < closeBy
}
