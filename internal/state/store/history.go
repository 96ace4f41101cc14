package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// A scope's history has a folder for each of its last changes. That holds
//
//	change.json   the [Record]
//	N.old         what step N replaced, unless that went to the quarantine
//	N.new         the file that step N wrote
const recordFile = "change.json"

// The history is bounded by these. The last change is kept whatever its size.
const (
	MaxChanges      = 10
	MaxHistoryBytes = 256 << 20
)

// A Record is what one command changed in a scope.
type Record struct {
	Heading
	Steps []PastStep `json:"steps"`
	Bytes int64      `json:"bytes"`

	dir string
}

// A Heading describes a change to a person.
type Heading struct {
	Command string    `json:"command"`
	Time    time.Time `json:"time"`
	Deeds   []Deed    `json:"deeds"`
	// Before is what was remembered of the scope until then.
	Before Memory `json:"before"`
}

// A Deed is what a command did to one extension.
type Deed struct {
	Action string `json:"action"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
}

// A PastStep is one replacement in a [Record].
type PastStep struct {
	Place
	Name  string   `json:"name"`
	File  bool     `json:"file,omitempty"`
	Was   bool     `json:"was,omitempty"` // something was in the place
	Now   Seen     `json:"now,omitzero"`
	Carry []string `json:"carry,omitempty"`
	Made  string   `json:"made,omitempty"`
}

func (s Store) historyDir(dir string) string { return filepath.Join(s.scopeDir(dir), "history") }

// History returns the changes to the scope in dir that can be taken back, oldest first.
func (s Store) History(dir string) ([]*Record, error) {
	entries, err := os.ReadDir(s.historyDir(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var records []*Record
	for _, e := range entries {
		r := &Record{dir: filepath.Join(s.historyDir(dir), e.Name())}
		if found, err := readJSON(filepath.Join(r.dir, recordFile), r); !found || err != nil {
			records = nil // what came before a gap no longer fits what is on disk
			continue
		}
		records = append(records, r)
	}
	return records, nil
}

// Describe has the next commit go into the scope's history. All the commits of
// one transaction make one record, which keeps its first heading and gains the deeds.
func (tx *Tx) Describe(h Heading) {
	if tx.recordName == "" {
		// The names count up, since a clock can be set back.
		number := 0
		if entries, _ := os.ReadDir(tx.store.historyDir(tx.dir)); len(entries) > 0 {
			_, _ = fmt.Sscan(entries[len(entries)-1].Name(), &number)
		}
		tx.recordName = fmt.Sprint(max(number+1, 1_000_000)) // of one length, so that they sort
	}
	tx.journal.Record, tx.journal.Heading = tx.recordName, &h
}

// remember puts the steps that are done in the history. It can be repeated from
// any point. A change does not depend on its record, so a failure only ends the history.
func (tx *Tx) remember() error {
	history := tx.store.historyDir(tx.dir)
	dir := filepath.Join(history, tx.journal.Record)
	switch {
	case tx.journal.Record == "":
		return nil
	case tx.journal.Heading == nil:
		return os.RemoveAll(dir)
	}
	if err := tx.addToRecord(dir); err != nil {
		message := fmt.Sprintf("the last change in %s cannot be undone, since its record could not be kept: %v", tx.dir, withoutPath(err))
		return errors.Join(os.RemoveAll(history), tx.store.leaveMessage(tx.dir, message))
	}
	tx.store.trimHistory(tx.dir)
	return nil
}

func (tx *Tx) addToRecord(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var r Record
	if begun, err := readJSON(filepath.Join(dir, recordFile), &r); err != nil {
		return err
	} else if !begun {
		r.Heading = *tx.journal.Heading
	}
	for _, deed := range tx.journal.Heading.Deeds {
		if !slices.Contains(r.Deeds, deed) {
			r.Deeds = append(r.Deeds, deed)
		}
	}
	earlier := r.Steps
	for _, s := range tx.journal.Steps {
		past := PastStep{
			Place: s.Place, Name: path.Base(s.Name), File: s.File, Was: !s.Was.absent(), Now: s.Now, Carry: s.Carry, Made: s.Made,
		}
		if slices.ContainsFunc(earlier, func(other PastStep) bool { return other.Name == past.Name }) {
			continue
		}
		kept := filepath.Join(dir, past.Name)
		if err := tx.keepVersions(s, kept); err != nil {
			return err
		}
		if old, err := os.Lstat(kept + ".old"); err == nil && s.Remove {
			past.File = old.Mode().IsRegular()
		}
		r.Steps = append(r.Steps, past)
	}
	r.Bytes = SizeOf(dir)
	return writeJSON(filepath.Join(dir, recordFile), r)
}

// keepVersions takes what a step replaced, and copies the file that it wrote.
func (tx *Tx) keepVersions(s step, kept string) error {
	if _, err := os.Lstat(kept + ".old"); err != nil && exists(tx.roots[s.Root], s.replaced()) {
		if old := s.abs(s.replaced()); rename(old, kept+".old") != nil {
			if err := errors.Join(os.RemoveAll(kept+".part"), copyWhole(old, kept+".part", kept+".old")); err != nil {
				return err
			}
		}
	}
	if !s.File {
		return nil
	}
	data, err := os.ReadFile(s.Path())
	if err != nil || SeenFile(data).Digest != s.Now.Digest {
		return nil //nolint:nilerr // its host has saved it already, and undo says so
	}
	return os.WriteFile(kept+".new", data, 0o600)
}

func (s Store) trimHistory(dir string) {
	records, _ := s.History(dir)
	kept, total := map[string]bool{}, int64(0)
	for _, r := range slices.Backward(records) {
		if total += r.Bytes; len(kept) == MaxChanges || total > MaxHistoryBytes && len(kept) > 0 {
			break
		}
		kept[filepath.Base(r.dir)] = true
	}
	entries, _ := os.ReadDir(s.historyDir(dir))
	for _, e := range entries {
		if !kept[e.Name()] {
			_ = os.RemoveAll(filepath.Join(s.historyDir(dir), e.Name())) // the next change tries again
		}
	}
}

// SizeOf adds up the files at or below a path, as far as they can be listed.
func SizeOf(path string) (bytes int64) {
	for _, s := range stamps(path) {
		if s.Mode().IsRegular() {
			bytes += s.Size()
		}
	}
	return bytes
}
