package store

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Former returns where what a step replaced is kept, or "" if its place was empty.
func (s Store) Former(r *Record, step PastStep) (string, error) {
	own := filepath.Join(r.dir, step.Name+".old")
	if _, err := os.Lstat(own); err == nil {
		return own, nil
	}
	if !step.Was {
		return "", nil
	}
	asides, err := s.Asides()
	if err != nil {
		return "", err
	}
	for _, aside := range asides {
		if aside.From == step.Path() && !aside.Time.Before(r.Time.Truncate(time.Second)) {
			return aside.Path, nil
		}
	}
	return "", fmt.Errorf("what was in %s was set aside, and is no longer in the quarantine", step.Path())
}

// Written returns the file that a step wrote, or nil if it removed the file.
func (r *Record) Written(step PastStep) ([]byte, error) {
	if step.Now.absent() {
		return nil, nil
	}
	data, err := os.ReadFile(filepath.Join(r.dir, step.Name+".new"))
	if err != nil {
		return nil, fmt.Errorf("there is no record of what was written to %s", step.Path())
	}
	return data, nil
}

// ChangedSince reports whether a step's place holds something that the step did not put there.
func (p PastStep) ChangedSince() bool {
	_, err := os.Lstat(p.Path())
	return err == nil && !p.Now.isAt(p.Path())
}

// PutBack stages a copy of the folder, file or link at former in a step's place,
// or for "" the removal of what is there. What is mutable goes along, and any other later work is set aside.
func (tx *Tx) PutBack(p PastStep, former string) error {
	s := step{Place: p.Place, Replace: Replace{Was: p.Now, Carry: p.Carry}, Remove: former == "", Now: Unread()}
	left := func(name string) bool {
		_, absent := os.Lstat(filepath.Join(p.Path(), name))
		_, free := os.Lstat(filepath.Join(former, name))
		return absent == nil && (s.Remove || free == nil)
	}
	switch _, err := os.Lstat(p.Path()); {
	case err != nil && s.Remove:
		return nil
	case err != nil:
		s.Was = Seen{}
	case p.ChangedSince():
		s.Was, s.Keep = Unread(), "changed after the change that was undone"
	case slices.ContainsFunc(p.Carry, left):
		s.Keep = "held mutable files when a change was undone"
	}
	if s.Remove {
		return tx.Remove(s.Place, s.Replace)
	}
	if seen, err := look(former, append([]string{".git"}, p.Carry...)); err == nil {
		s.Now = seen
	}
	return tx.stage(s, func(_ *os.Root, name string) error { return copyWhole(former, s.abs(name)+".part", s.abs(name)) })
}

// CommitUndo is [Tx.Commit] for the steps that take a record's change back. The record goes with them.
func (tx *Tx) CommitUndo(r *Record) ([]Aside, error) {
	tx.journal.Record, tx.journal.Heading = filepath.Base(r.dir), nil
	asides, err := tx.Commit()
	if err != nil {
		return asides, err
	}
	for _, step := range slices.Backward(r.Steps) {
		for dir := filepath.Dir(step.Path()); step.Made != ""; dir = filepath.Dir(dir) {
			if _, made := Within(step.Made, dir); !made || !removeIfEmpty(dir) {
				break
			}
		}
	}
	return asides, nil
}

// removeIfEmpty reports whether a folder is gone.
func removeIfEmpty(dir string) bool {
	in, err := os.Lstat(dir)
	return err != nil || in.Mode().Type() == fs.ModeDir && os.Remove(dir) == nil
}

// firstAbsent returns the highest folder that has to be made before something can be put at path, or "".
func firstAbsent(path string) (absent string) {
	for dir := filepath.Dir(path); dir != absent; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			break
		}
		absent = dir
	}
	return absent
}
