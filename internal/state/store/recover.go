package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// recover finishes or takes back the change of a run that was cut short. It
// follows the same rule as that run did, so nothing written since is replaced.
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
	for _, s := range tx.journal.Steps {
		if err := s.settle(tx.roots[s.Root], tx.journal.Phase); err != nil {
			return err
		}
	}
	if tx.journal.Version == 0 {
		tx.upgradeJournal()
	}
	var kept []Aside
	message := "finished the change of an interrupted run in " + tx.dir
	switch tx.journal.Phase {
	case applying:
		kept, err = tx.forward()
	case undoing:
		err = tx.backward(errors.New("it had failed"))
	case undone:
		message = "took back the change of an interrupted run in " + tx.dir
		kept, err = tx.clear()
	case clearing:
		kept, err = tx.clear()
	default:
		return tx.finish()
	}
	if back, ok := errors.AsType[*RolledBackError](err); ok {
		message, err = fmt.Sprintf("took back the change of an interrupted run in %s: %v", tx.dir, back), nil
	}
	for _, aside := range kept {
		message += fmt.Sprintf("\nWhat was in %s is kept in %s", aside.From, aside.Path)
	}
	if err != nil {
		return err
	}
	return tx.store.leaveMessage(tx.dir, message)
}

// settle ends the swap of a file that was under way, in either direction.
func (s step) settle(root *os.Root, p phase) error {
	if !s.File {
		return nil
	}
	in, out := s.staged(), s.replaced()
	if p == undoing {
		in, out = out, in
	}
	if err := settleSwap(root, in, out); err != nil {
		return err
	}
	// Without an exchange, the file in the place gets a second name first.
	if (p == applying || p == undoing) && exists(root, in) && exists(root, out) && exists(root, s.Rel) {
		return root.Remove(out)
	}
	return nil
}

// upgradeJournal works out what the steps of the first release's journal
// expect. They do not say, so whatever is newer than the journal counts as
// another program's write, and all that they replace is set aside.
func (tx *Tx) upgradeJournal() {
	var written time.Time
	if info, err := os.Stat(tx.store.journalFile(tx.dir)); err == nil {
		written = info.ModTime()
	}
	asWritten := func(path string, except []string) Seen {
		if _, err := os.Lstat(path); err != nil {
			return Seen{}
		}
		seen, err := look(path, except)
		newer := func(s stamp) bool { return !s.IsDir() && s.ModTime().After(written) }
		if err != nil || slices.ContainsFunc(stamps(path), newer) {
			return Seen{Digest: "written since"}
		}
		return seen
	}
	for i := range tx.journal.Steps {
		s := &tx.journal.Steps[i]
		root := tx.roots[s.Root]
		except := append([]string{".git"}, s.Carry...)
		s.Was, s.Now = Unread(), asWritten(s.abs(s.staged()), except)
		switch {
		case s.placed(root):
			s.Now = asWritten(s.Path(), except)
		case !exists(root, s.replaced()):
			s.Was = asWritten(s.Path(), except)
		}
		if tx.journal.Phase == applying {
			s.Keep = cmp.Or(s.Keep, "replaced while finishing an interrupted run")
		}
	}
}

func (s Store) messagesFile(dir string) string {
	return filepath.Join(s.scopeDir(dir), "messages.json")
}

// leaveMessage keeps what a person has to be told. A hook may be the one that
// recovers, and it has nobody to tell.
func (s Store) leaveMessage(dir, message string) error {
	var messages []string
	_, _ = readJSON(s.messagesFile(dir), &messages) // a damaged file has nothing left to say
	return writeJSON(s.messagesFile(dir), append(messages, message))
}

// TakeMessages returns what recovery did in a scope, once.
func (s Store) TakeMessages(dir string) []string {
	var messages []string
	if found, _ := readJSON(s.messagesFile(dir), &messages); found {
		_ = os.Remove(s.messagesFile(dir)) // failing that, they are told again
	}
	return messages
}
