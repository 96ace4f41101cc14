// Package opinion asks a language model of the user's choice to read an
// extension's prose.
//
// The model gets no tools, and text with its credentials redacted. That text may
// try to steer the model, so a reply is trusted with little: it can only add
// findings, each has to quote words that are really there, and none of the
// model's own words reach a report.
package opinion

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/syntax/secret"
)

// Rule is the rule of every finding.
const Rule = "second-opinion"

// Rules describes the findings that [Reader.Read] reports.
func Rules() []extlock.Rule {
	return []extlock.Rule{{
		ID: Rule, Severity: extlock.Medium, Title: "A language model objects to a passage",
		Why:    "With --second-opinion, the model that you chose read the prose and quoted these words. Models err both ways.",
		Advice: "Read the passage and the text around it.",
		OWASP:  []string{"AST01", "MCP03", "MCP06"},
	}}
}

// A Reader asks one model. It is safe for concurrent use.
type Reader struct {
	URL    string // of a chat-completions endpoint, or of the API that has one
	Model  string
	Key    string // sent to URL's host alone, as a bearer token; may be empty
	Cache  string // a folder for answers; empty for none
	Client *web.Client
}

const (
	// maxSent bounds what is sent for one extension, and so the bill.
	maxSent = 1 << 20
	// A shorter quote would be found in any text.
	minQuote = 12
	// maxExcerpt is the length of the scanner's excerpts.
	maxExcerpt = 160
)

// Read returns the model's findings in the documents. With the documents of an
// approved version, it sends only what has changed. An error means that not
// everything was read; the findings that come with it still hold.
func (r *Reader) Read(ctx context.Context, documents, approved []Document) ([]extlock.Finding, error) {
	all, size := passagesOf(documents, approved)
	if size > maxSent {
		return nil, fmt.Errorf("second opinion: %d KiB of prose is past the limit of %d KiB for one extension", size>>10, maxSent>>10)
	}
	var findings []extlock.Finding
	for _, p := range all {
		objections, err := r.objections(ctx, p.text)
		if err != nil {
			return findings, fmt.Errorf("second opinion on %s: %w", p.document.Path, err)
		}
		for _, o := range objections {
			if f, ok := p.finding(o); ok && !slices.Contains(findings, f) {
				findings = append(findings, f)
			}
		}
	}
	return findings, nil
}

// objections returns what the model says of a text, or said before.
func (r *Reader) objections(ctx context.Context, text string) ([]objection, error) {
	name := r.cacheFile(text)
	if kept, ok := readCache(name); ok {
		return kept, nil
	}
	objections, err := r.ask(ctx, text)
	if err == nil {
		writeCache(name, objections)
	}
	return objections, err
}

// finding checks that an objection quotes the passage. Only blanks may differ, since models wrap lines anew.
func (p passage) finding(o objection) (extlock.Finding, bool) {
	words := strings.Fields(o.Quote)
	quote := strings.Join(words, " ")
	if len(quote) < minQuote || len(quote) > len(p.text) {
		return extlock.Finding{}, false
	}
	for i, word := range words {
		words[i] = regexp.QuoteMeta(word)
	}
	pattern, err := regexp.Compile(strings.Join(words, `[\s\pZ]+`))
	if err != nil || !pattern.MatchString(p.text) {
		return extlock.Finding{}, false
	}
	f := extlock.Finding{Rule: Rule, Severity: extlock.Medium, Path: p.document.Path, Message: "a model reads this as " + describe(o.Kind)}
	// The original has no match for a quote that spans a redaction, and then the line stays unknown.
	if at := pattern.FindStringIndex(p.document.Text); at != nil && !p.document.Lineless {
		f.Line = 1 + strings.Count(p.document.Text[:at[0]], "\n")
	}
	f.Excerpt = secret.Redact(quote)
	if len(f.Excerpt) > maxExcerpt {
		f.Excerpt = strings.ToValidUTF8(f.Excerpt[:maxExcerpt], "") + "…"
	}
	return f, true
}
