package stage

import (
	"errors"
	"slices"

	"github.com/extlock/extlock/internal/syntax/confedit"
)

// A tableEdit is an edit that stays inside the value at a pointer. With no pointer it may touch anything.
type tableEdit struct {
	edit  Edit
	table []string
}

// A draft is the text of a settings file. Edits that follow each other in one
// table share an excerpt, since a host may keep megabytes of history beside it.
type draft struct {
	whole   []byte // out of date while there is an excerpt
	excerpt *confedit.Excerpt
	table   []string
}

// text returns nil for no file.
func (d *draft) text() []byte {
	if d.excerpt != nil {
		*d = draft{whole: d.excerpt.Whole()}
	}
	return d.whole
}

// apply changes nothing if it fails.
func (d *draft) apply(e tableEdit, syntax confedit.Syntax) error {
	if d.excerpt == nil || !slices.Equal(d.table, e.table) {
		d.excerpt, _ = confedit.Cut(d.text(), syntax, e.table)
		d.table = e.table
	}
	if d.excerpt == nil {
		doc, err := e.edit(d.whole, syntax)
		if err == nil {
			d.whole = doc
		}
		return err
	}
	doc, err := e.edit(d.excerpt.Text, syntax)
	if err != nil {
		return err
	}
	if !d.excerpt.Holds(doc) {
		return errors.New("the edit would change other values too")
	}
	d.excerpt.Text = doc
	return nil
}
