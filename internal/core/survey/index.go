package survey

import (
	"path/filepath"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
)

// An index finds a survey's extensions for the commands that look one up for
// each declaration, of which there may be thousands.
type index struct {
	refs   []*extension.Ref
	byKey  map[extlock.Key]*extension.Ref // the first that has it
	byWord map[string][]int
}

func newIndex(refs []*extension.Ref) *index {
	x := &index{refs: refs, byKey: map[extlock.Key]*extension.Ref{}, byWord: map[string][]int{}}
	for i, ref := range slices.Backward(refs) {
		for _, key := range ref.Keys() {
			x.byKey[key] = ref
		}
		words := []string{ref.Name, filepath.Base(ref.Path)}
		if ref.Entry != nil {
			words = append(words, ref.Entry.Pin.Source)
		}
		for _, word := range words {
			x.byWord[word] = append(x.byWord[word], i)
		}
	}
	return x
}

// called returns, in the survey's order, the extensions that have one of the
// words as their name, the last name in their path, or their locked source.
func (x *index) called(words ...string) []*extension.Ref {
	var positions []int
	for _, word := range words {
		positions = append(positions, x.byWord[word]...)
	}
	slices.Sort(positions)
	var found []*extension.Ref
	for _, i := range slices.Compact(positions) {
		found = append(found, x.refs[i])
	}
	return found
}
