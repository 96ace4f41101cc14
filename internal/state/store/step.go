package store

import (
	"errors"
	"io/fs"
	"os"
	"path"
)

// A step replaces what is in one place, by a few renames. How far it got shows
// in which of its staged names exist, so that it can be repeated or reversed
// from any point.
//
// In both directions it follows one rule: a place is changed only while it
// holds what the step expects. The step looks before it moves anything. It
// looks again at what it has moved away, since another program may have
// written between the look and the move.
type step struct {
	Place
	Replace
	Name   string `json:"name"`
	File   bool   `json:"file,omitempty"`
	Remove bool   `json:"remove,omitempty"`
	// Now is what the step puts in its place.
	Now Seen `json:"now,omitzero"`
	// Made is the highest folder that the step has to make for it.
	Made string `json:"made,omitempty"`
}

func (s step) staged() string   { return s.Name + ".new" }
func (s step) replaced() string { return s.Name + ".old" }

// abs returns the absolute path of one of the step's names.
func (s step) abs(name string) string { return Place{s.Root, name}.Path() }

// placed reports whether what was staged has been put in the place.
func (s step) placed(root *os.Root) bool { return !s.Remove && !exists(root, s.staged()) }

// check fails if the step has not begun, and its place has changed since it was read.
func (s step) check(root *os.Root) error {
	begun := s.placed(root) || exists(root, s.replaced())
	if !begun && !s.Was.isAt(s.Path()) {
		return &ChangedError{s.Path()}
	}
	return nil
}

func (s step) apply(root *os.Root) error {
	if err := s.displace(root); err != nil {
		return err
	}
	if exists(root, s.replaced()) && !s.Was.isAt(s.abs(s.replaced())) {
		return &ChangedError{s.Path()}
	}
	if s.Remove || s.placed(root) {
		return nil
	}
	if err := carry(root, s.Carry, s.replaced(), s.staged()); err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(s.Rel), 0o777); err != nil {
		return err
	}
	err := moveNew(root, s.staged(), s.Rel)
	if errors.Is(err, fs.ErrExist) {
		return &ChangedError{s.Path()}
	}
	return err
}

// displace moves what is in the place to the stage folder. A file is swapped
// for its successor, so that its reader never finds none.
func (s step) displace(root *os.Root) error {
	switch {
	case s.Was.absent() || s.placed(root) || exists(root, s.replaced()) || !exists(root, s.Rel):
		return nil
	case s.File:
		return swapIn(root, s.staged(), s.Rel, s.replaced())
	}
	return root.Rename(s.Rel, s.replaced())
}

// undo takes the step back. If another program has written to the place since,
// that stays, and undo fails with a [ChangedError].
func (s step) undo(root *os.Root) error {
	if s.placed(root) {
		if !s.Now.isAt(s.Path()) {
			return &ChangedError{s.Path()}
		}
		if s.File && exists(root, s.replaced()) {
			return swapIn(root, s.replaced(), s.Rel, s.staged())
		}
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
	err := moveNew(root, s.replaced(), s.Rel)
	if errors.Is(err, fs.ErrExist) {
		return &ChangedError{s.Path()}
	}
	return err
}

// A leftover is a name in the stage folder, and why it has to be set aside.
type leftover struct{ name, reason string }

// leftovers returns what has to be set aside once the step is done or undone.
// The rest of its stage folder may be deleted.
func (s step) leftovers(root *os.Root, undone bool) (kept []leftover) {
	const late = "written by another program while it was being replaced"
	switch {
	case !exists(root, s.replaced()):
	case undone:
		kept = append(kept, leftover{s.replaced(), "as it was before a change that could not be completed"})
	case s.Keep != "":
		kept = append(kept, leftover{s.replaced(), s.Keep})
	case !s.Was.isAt(s.abs(s.replaced())):
		kept = append(kept, leftover{s.replaced(), late})
	}
	if undone && exists(root, s.staged()) && !s.Now.isAt(s.abs(s.staged())) {
		kept = append(kept, leftover{s.staged(), late})
	}
	return kept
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
