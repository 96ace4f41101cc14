package workspace

import (
	"path/filepath"
	"slices"

	"github.com/extlock/extlock"
)

// An index finds a survey's subjects for the commands that look one up for
// each declaration, of which there may be thousands.
type index struct {
	subjects []*subject
	byKey    map[extlock.Key]*subject // the first that has it
	byWord   map[string][]int
}

func newIndex(subjects []*subject) *index {
	x := &index{subjects: slices.Clone(subjects), byKey: map[extlock.Key]*subject{}, byWord: map[string][]int{}}
	for i, u := range slices.Backward(subjects) {
		for _, key := range u.keys() {
			x.byKey[key] = u
		}
		words := []string{u.Name, filepath.Base(u.Path)}
		if u.entry != nil {
			words = append(words, u.entry.Pin.Source)
		}
		for _, word := range words {
			x.byWord[word] = append(x.byWord[word], i)
		}
	}
	return x
}

// called returns, in the survey's order, the subjects that have one of the
// words as their name, the last name in their path, or their locked source.
func (x *index) called(words ...string) []*subject {
	var at []int
	for _, word := range words {
		at = append(at, x.byWord[word]...)
	}
	slices.Sort(at)
	var found []*subject
	for _, i := range slices.Compact(at) {
		found = append(found, x.subjects[i])
	}
	return found
}
