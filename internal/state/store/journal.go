package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

type phase string

const (
	staging  phase = "staging"  // nothing has been touched: discard
	applying phase = "applying" // finish the steps
	undoing  phase = "undoing"  // a step failed: take them back
	undone   phase = "undone"   // they are taken back: dispose of what was staged
	clearing phase = "clearing" // they are done: dispose of what they replaced
)

// journalVersion is absent from the first release's journal, whose steps do not say what they expect.
const journalVersion = 2

type journal struct {
	Version int               `json:"version"`
	Phase   phase             `json:"phase"`
	Stages  map[string]string `json:"stages"` // each root's stage folder
	Steps   []step            `json:"steps,omitempty"`
	// Record names the record in the history that the steps are added to. With no Heading, they take its change back.
	Record  string   `json:"record,omitempty"`
	Heading *Heading `json:"heading,omitempty"`
}

// A RolledBackError says that a change was not made, and why.
type RolledBackError struct {
	Cause error
	// Stuck are the places that could not be taken back, because another
	// program had written to them already.
	Stuck []string
	Kept  []Aside
}

func (e *RolledBackError) Unwrap() error { return e.Cause }

func (e *RolledBackError) Error() string {
	message := e.Cause.Error()
	if len(e.Stuck) == 0 {
		message += "; nothing was changed"
	}
	for _, path := range e.Stuck {
		message += "\n" + path + " could not be taken back, since another program has written to it"
	}
	for _, aside := range e.Kept {
		message += fmt.Sprintf("\n%s, %s, is kept in %s", aside.From, aside.Reason, aside.Path)
	}
	if _, changed := errors.AsType[*ChangedError](e.Cause); changed {
		message += "\nRun the command again."
	}
	return message
}

func (tx *Tx) record(p phase) error {
	next := tx.journal
	next.Version, next.Phase = journalVersion, p
	if err := writeJSON(tx.store.journalFile(tx.dir), next); err != nil {
		return tx.store.stateError(err)
	}
	tx.journal = next
	return nil
}

// forward makes the steps that are left, or takes all of them back.
func (tx *Tx) forward() ([]Aside, error) {
	if cause := tx.applyAll(); cause != nil {
		if err := tx.record(undoing); err != nil {
			return nil, errors.Join(cause, err)
		}
		return nil, tx.backward(cause)
	}
	// Should this fail, repeating the steps does no harm.
	_ = tx.record(clearing)
	return tx.clear()
}

func (tx *Tx) applyAll() error {
	for _, s := range tx.journal.Steps {
		if err := s.check(tx.roots[s.Root]); err != nil {
			return err
		}
	}
	for _, s := range tx.journal.Steps {
		err := s.apply(tx.roots[s.Root])
		if _, changed := errors.AsType[*ChangedError](err); changed {
			return err
		} else if err != nil {
			return fmt.Errorf("cannot replace %s: %w", s.Path(), withoutPath(err))
		}
	}
	return nil
}

// backward takes every step back. If that works, its error is a [RolledBackError].
func (tx *Tx) backward(cause error) error {
	result := &RolledBackError{Cause: cause}
	for _, s := range slices.Backward(tx.journal.Steps) {
		err := s.undo(tx.roots[s.Root])
		if _, changed := errors.AsType[*ChangedError](err); changed {
			result.Stuck = append(result.Stuck, s.Path())
		} else if err != nil {
			return errors.Join(cause, fmt.Errorf("cannot put %s back: %w", s.Path(), err))
		}
	}
	err := tx.record(undone)
	if err == nil {
		result.Kept, err = tx.clear()
	}
	if err != nil {
		return errors.Join(cause, err)
	}
	return result
}

// clear sets aside what must not be deleted, keeps the rest for undo, and then ends the transaction.
func (tx *Tx) clear() ([]Aside, error) {
	var asides []Aside
	for _, s := range tx.journal.Steps {
		for _, left := range s.leftovers(tx.roots[s.Root], tx.journal.Phase == undone) {
			aside, err := tx.store.setAside(s.abs(left.name), Aside{From: s.Path(), Reason: left.reason, Copy: s.File})
			if err != nil {
				return asides, err
			}
			asides = append(asides, aside)
		}
	}
	if tx.journal.Phase != undone {
		if err := tx.remember(); err != nil {
			return asides, err
		}
	}
	return asides, tx.finish()
}

// finish deletes the stage folders, and then the journal. A folder that cannot
// be deleted is left for a later run, since the change does not depend on it.
func (tx *Tx) finish() error {
	for dir, stage := range tx.journal.Stages {
		root, err := tx.root(dir)
		if err == nil {
			err = root.RemoveAll(stage)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			if err := tx.store.deleteLater(tx.dir, filepath.Join(dir, stage), err); err != nil {
				return err
			}
		}
	}
	if err := os.Remove(tx.store.journalFile(tx.dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	tx.journal = journal{}
	return nil
}

// withoutPath returns the cause of a file error. Its own path is a staged one,
// which means nothing to a person.
func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	if failed, ok := errors.AsType[*os.LinkError](err); ok {
		return failed.Err
	}
	return err
}
