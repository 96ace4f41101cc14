package opinion

import (
	"strings"
	"unicode/utf8"

	"github.com/extlock/extlock/internal/syntax/secret"
)

const (
	// passageBytes fits, with the instructions and a reply, in the 4,096 tokens that local servers often allow.
	passageBytes = 6000
	// overlapBytes of one passage open the next, so that no order is cut in two.
	overlapBytes = 600
)

// A passage is the text of one request, redacted.
type passage struct {
	document *Document
	text     string
}

// passagesOf returns what is to be sent, and its size.
func passagesOf(documents, approved []Document) (all []passage, size int) {
	before := map[string]string{}
	for _, d := range approved {
		before[d.Path] = d.Text
	}
	for i := range documents {
		d := &documents[i]
		// Redaction comes first, since a credential that is cut in two is not recognised.
		for _, text := range split(changed(secret.Redact(d.Text), secret.Redact(before[d.Path]))) {
			all, size = append(all, passage{d, text}), size+len(text)
		}
	}
	return all, size
}

// changed returns the paragraphs of text that old lacks, with their neighbours, which
// give them their meaning. Taking "Never do this:" away changes what follows it, so a
// paragraph also counts as new when another one leads to it than before.
func changed(text, old string) string {
	type step struct{ from, to string }
	known := map[step]bool{}
	last := ""
	for _, p := range paragraphs(old) {
		known[step{last, p}], last = true, p
	}
	all := paragraphs(text)
	wanted := make([]bool, len(all))
	last = ""
	for i, p := range all {
		if !known[step{last, p}] {
			wanted[max(0, i-1)], wanted[i] = true, true
		}
		last = p
	}
	var kept []string
	for i, p := range all {
		if wanted[i] {
			kept = append(kept, p)
		}
	}
	return strings.Join(kept, "\n\n")
}

func paragraphs(text string) (all []string) {
	for p := range strings.SplitSeq(text, "\n\n") {
		if p = strings.TrimSpace(p); p != "" {
			all = append(all, p)
		}
	}
	return all
}

// split cuts text into passages that overlap.
func split(text string) (parts []string) {
	for len(text) > passageBytes {
		end := boundary(text, passageBytes)
		parts = append(parts, text[:end])
		text = text[boundary(text, end-overlapBytes):]
	}
	if text != "" {
		parts = append(parts, text)
	}
	return parts
}

// boundary returns the start of a line shortly before an offset, or else that of a character.
func boundary(text string, at int) int {
	if i := strings.LastIndexByte(text[at-overlapBytes:at], '\n'); i >= 0 {
		return at - overlapBytes + i + 1
	}
	for back := 0; back < utf8.UTFMax && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}
