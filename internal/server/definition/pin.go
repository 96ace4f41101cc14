package definition

import (
	"bytes"
	"errors"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/confedit"
)

// An Entry is a server's place in a settings file, and how its host reads it.
type Entry struct {
	Syntax     confedit.Syntax
	Pointer    []string
	Definition extlock.Definition
}

// Pin returns doc with the entry starting through program. It tries the undoing
// as well, and notes in the entry whatever that would not give back byte for byte.
func (e Entry) Pin(doc []byte, program string, key extlock.Key) ([]byte, error) {
	w := wrapping(key, e.Definition)
	pinned, err := e.respell(doc, w.line(program), "")
	if err != nil {
		return nil, err
	}
	after := e
	if after.Definition, err = Starting(e.Definition, w.line(program)); err != nil {
		return nil, err
	}
	undone, err := after.respell(pinned, w.Argv, w.empty)
	if err != nil || bytes.Equal(undone, doc) {
		return pinned, err
	}
	command, args := e.fields()
	w.commandAs = e.lostSource(doc, undone, command)
	w.argsAs = e.lostSource(doc, undone, args)
	return e.respell(doc, w.line(program), "")
}

// fields returns the pointers to the entry's command and arguments. The second
// is nil where the command is a list that includes the arguments.
func (e Entry) fields() (command, args []string) {
	s, _ := spellingOf(e.Definition) // the edit before this has reported any fault
	if s.args != nil {
		args = slices.Concat(e.Pointer, s.args)
	}
	return slices.Concat(e.Pointer, s.command), args
}

// lostSource returns how a field is written in doc, unless undone has it the same way.
func (e Entry) lostSource(doc, undone []byte, field []string) string {
	before, _ := confedit.Source(doc, e.Syntax, field) // both documents have just been read
	after, _ := confedit.Source(undone, e.Syntax, field)
	if before == after {
		return ""
	}
	return before
}

var errNotPinned = errors.New("it does not start through extlock run")

// Repin returns doc with another program and key in an entry that is pinned already.
func (e Entry) Repin(doc []byte, program string, key extlock.Key) ([]byte, error) {
	w, ok := Unwrap(e.Definition)
	if !ok {
		return nil, errNotPinned
	}
	w.ID = key.String()
	return e.respell(doc, w.line(program), "")
}

// Unpin returns doc with the values that a pinned entry had before. [Entry.Restore] completes it.
func (e Entry) Unpin(doc []byte) ([]byte, error) {
	w, ok := Unwrap(e.Definition)
	if !ok {
		return nil, errNotPinned
	}
	return e.respell(doc, w.Argv, w.empty)
}

// Restore writes the fields of an entry that has been unpinned as they were
// written before. It is a step of its own because a YAML alias can come back
// only once the entry that it refers to has been unpinned too.
func (e Entry) Restore(doc []byte) []byte {
	w, _ := Unwrap(e.Definition)
	command, args := e.fields()
	if w.argsAs != "" {
		doc = confedit.Restore(doc, e.Syntax, args, w.argsAs)
	}
	if w.commandAs != "" {
		doc = confedit.Restore(doc, e.Syntax, command, w.commandAs)
	}
	return doc
}
