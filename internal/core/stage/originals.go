package stage

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/confedit"
)

// What a change does about the hosts' files as they were before protect.
type originalsPlan int

const (
	keepOriginals originalsPlan = iota + 1
	dropOriginals
)

// KeepOriginals has the commit save each host's file that it is the first to alter, for [Change.BackToOriginals].
func (c *Change) KeepOriginals() { c.originals = keepOriginals }

// BackToOriginals gives each file its saved bytes, if the edits so far leave it with the same values.
func (c *Change) BackToOriginals() error {
	c.originals = dropOriginals
	originals, err := c.scope.Store.Originals(c.scope.Dir)
	for _, path := range slices.Sorted(maps.Keys(originals)) {
		if c.settings[store.Real(path)] == nil { // it holds nothing of extlock's any more
			continue
		}
		err = cmp.Or(err, c.EditSettings(path, func(doc []byte, syntax confedit.Syntax) ([]byte, error) {
			if confedit.Same(doc, originals[path], syntax) {
				return originals[path], nil
			}
			return doc, nil
		}))
	}
	return err
}

func (c *Change) stageOriginals() error {
	s := c.scope
	switch c.originals {
	case dropOriginals:
		return s.Tx().PutOriginals(nil)
	case keepOriginals:
		originals, err := s.Store.Originals(s.Dir)
		had := len(originals)
		for _, file := range c.settings {
			if _, kept := originals[file.path]; !kept && !bytes.Equal(file.text(), file.read) {
				originals[file.path] = file.read
			}
		}
		if err != nil || len(originals) == had {
			return err
		}
		return s.Tx().PutOriginals(originals)
	}
	return nil
}
