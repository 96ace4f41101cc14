package evidence

import (
	"context"

	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/source/opinion"
	"github.com/extlock/extlock/internal/tree"
)

// WithOpinion returns an extension with a model's findings in the prose that it
// holds, if a second opinion was asked for. What is also in approved, which may
// be nil, is not sent.
func WithOpinion(ctx context.Context, ext *extension.Extension, approved *tree.Tree) *extension.Extension {
	d := extend(ext)
	d.askOpinion(ctx, approved)
	return d.Extension
}

func (d draft) askOpinion(ctx context.Context, approved *tree.Tree) {
	files := d.Tree
	if d.Offer != nil {
		files = d.Offer.Package
	}
	if !d.Scope.SecondOpinion || files == nil {
		return
	}
	documents, err := opinion.Documents(files)
	if d.fail(err) {
		return
	}
	var before []opinion.Document
	if approved != nil {
		before, _ = opinion.Documents(approved) // without them, everything is sent
	}
	findings, err := d.Scope.OpinionReader().Read(ctx, documents, before)
	d.Findings = append(d.Findings, findings...)
	d.fail(err)
}
