package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
)

type phase string

const (
	staging  phase = "staging"  // nothing has been touched: discard
	applying phase = "applying" // finish the steps
	undoing  phase = "undoing"  // a step failed: take them back
	clearing phase = "clearing" // the steps are done: dispose of what they replaced
)

type journal struct {
	Phase  phase             `json:"phase"`
	Stages map[string]string `json:"stages"` // each root's stage folder
	Steps  []step            `json:"steps,omitempty"`
}

// A step is a few renames. How far it got shows in which of its staged names
// exist, so that it can be repeated or reversed from any point.
type step struct {
	Place
	Replace
	Name   string `json:"name"`
	File   bool   `json:"file,omitempty"`
	Remove bool   `json:"remove,omitempty"`
}

func (s step) staged() string   { return s.Name + ".new" }
func (s step) replaced() string { return s.Name + ".old" }

func exists(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

func (s step) apply(root *os.Root) error {
	if !s.Remove && !exists(root, s.staged()) {
		return nil
	}
	if exists(root, s.Rel) && !exists(root, s.replaced()) {
		// With a second name for the old file, a reader never finds none.
		if !s.File || root.Link(s.Rel, s.replaced()) != nil {
			if err := root.Rename(s.Rel, s.replaced()); err != nil {
				return err
			}
		}
	}
	if s.Remove {
		return nil
	}
	if err := carry(root, s.Carry, s.replaced(), s.staged()); err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(s.Rel), 0o777); err != nil {
		return err
	}
	return root.Rename(s.staged(), s.Rel)
}

func (s step) undo(root *os.Root) error {
	if !s.Remove && !exists(root, s.staged()) {
		if err := root.Rename(s.Rel, s.staged()); err != nil {
			return err
		}
	}
	if !exists(root, s.replaced()) {
		return nil
	}
	if err := carry(root, s.Carry, s.staged(), s.replaced()); err != nil {
		return err
	}
	return root.Rename(s.replaced(), s.Rel)
}

// carry moves each path that is in from and not in to.
func carry(root *os.Root, paths []string, from, to string) error {
	for _, p := range paths {
		source, target := path.Join(from, p), path.Join(to, p)
		if !exists(root, source) || exists(root, target) {
			continue
		}
		if err := root.MkdirAll(path.Dir(target), 0o777); err != nil {
			return err
		}
		if err := root.Rename(source, target); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) record(p phase) error {
	next := tx.journal
	next.Phase = p
	if err := writeJSON(tx.store.journalFile(tx.dir), next); err != nil {
		return fmt.Errorf("cannot write the journal: %w", err)
	}
	tx.journal = next
	return nil
}

func (tx *Tx) recover() error {
	found, err := readJSON(tx.store.journalFile(tx.dir), &tx.journal)
	if !found || err != nil {
		return err
	}
	// A root that was deleted since has nothing left to mend.
	tx.journal.Steps = slices.DeleteFunc(tx.journal.Steps, func(s step) bool {
		root, err := tx.root(s.Root)
		return err != nil || !exists(root, path.Dir(s.Name))
	})
	switch tx.journal.Phase {
	case applying:
		// Time has passed, so what the steps replace may have been edited.
		for i := range tx.journal.Steps {
			s := &tx.journal.Steps[i]
			s.Keep = cmp.Or(s.Keep, "replaced while finishing an interrupted run")
		}
		if _, err = tx.forward(); tx.journal.Phase == "" {
			return nil // finished or taken back: either leaves the scope whole
		}
	case undoing:
		err = tx.backward()
	case clearing:
		_, err = tx.clear()
	default:
		err = tx.finish()
	}
	return err
}

func (tx *Tx) forward() ([]Aside, error) {
	for _, s := range tx.journal.Steps {
		if err := s.apply(tx.roots[s.Root]); err != nil {
			if cause, ok := errors.AsType[*os.LinkError](err); ok {
				err = cause.Err
			}
			err = fmt.Errorf("cannot replace %s: %w", s.Path(), err)
			if recordErr := tx.record(undoing); recordErr != nil {
				return nil, errors.Join(err, recordErr)
			}
			return nil, errors.Join(err, tx.backward())
		}
	}
	// Should this fail, repeating the steps does no harm.
	_ = tx.record(clearing)
	return tx.clear()
}

func (tx *Tx) backward() error {
	for _, s := range slices.Backward(tx.journal.Steps) {
		if err := s.undo(tx.roots[s.Root]); err != nil {
			return fmt.Errorf("cannot put %s back: %w", s.Path(), err)
		}
	}
	if err := tx.record(staging); err != nil {
		return err
	}
	return tx.finish()
}

func (tx *Tx) clear() ([]Aside, error) {
	var asides []Aside
	for _, s := range tx.journal.Steps {
		if s.Keep == "" || !exists(tx.roots[s.Root], s.replaced()) {
			continue
		}
		aside, err := tx.store.setAside(Place{s.Root, s.replaced()}.Path(), Aside{From: s.Path(), Reason: s.Keep, Copy: s.File})
		if err != nil {
			return asides, err
		}
		asides = append(asides, aside)
	}
	return asides, tx.finish()
}

// finish deletes the stage folders, and then the journal.
func (tx *Tx) finish() error {
	for dir, stage := range tx.journal.Stages {
		root, err := tx.root(dir)
		if err == nil {
			err = root.RemoveAll(stage)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.Remove(tx.store.journalFile(tx.dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	tx.journal = journal{}
	return nil
}
