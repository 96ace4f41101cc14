package evidence

import (
	"context"
	"errors"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/installer"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/registry"
)

// WholeSource returns all the files that a reference means, unchecked, for another installer's way of choosing from them.
func WholeSource(ctx context.Context, s *scope.Scope, reference registry.Reference) (*tree.Tree, error) {
	if denial, allowed := decide.Source(s, reference.Source()); !allowed {
		return nil, errors.New("it " + denial.Message)
	}
	artifact, err := s.Client().Resolve(ctx, reference)
	if err != nil {
		return nil, err
	}
	return tree.From(artifact.Files(), s.Limits())
}

// Arriving returns a locked extension as it would be once another installer has put files in its place.
func Arriving(locked extension.Ref, files *tree.Tree) *extension.Extension {
	d := draft{OfEntry(locked)}
	d.Pin = d.Entry.Pin
	if d.fail(d.setFiles(files)) {
		return d.Extension
	}
	return Compared(d.Extension, *d.Entry)
}

// AsInstalled returns a successor without the files that the skills installer leaves out, if only those tell it from its entry.
func AsInstalled(successor *extension.Extension) *extension.Extension {
	if successor.Decl != nil || successor.Key.Kind != extlock.Skill {
		return successor
	}
	d := extend(successor)
	if d.setFiles(installer.Trimmed(d.Tree, d.Entry.Files)) != nil || d.Fingerprint != d.Entry.Fingerprint() {
		return successor
	}
	return d.Extension
}
