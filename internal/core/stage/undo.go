package stage

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/confedit"
	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/internal/syntax/text"
)

// Did notes what the change does to an extension, for undo to say.
func (c *Change) Did(action report.Action, kind extlock.Kind, name string) {
	if action != "" && action != report.Skipped && action != report.Outdated {
		c.deeds = append(c.deeds, store.Deed{Action: string(action), Kind: string(kind), Name: secret.Redact(name)})
	}
}

// describe has the change go into the scope's history, if it changes a file or
// approves other code that only this machine's record holds.
func (c *Change) describe() error {
	s := c.scope
	before, err := s.Store.Recall(s.Dir)
	if s.Tx().Staged() || len(c.deeds) > 0 && !reflect.DeepEqual(before.Held, s.Memory().Held) {
		before.Trusted = before.Trusted && !c.madeTrusted
		s.Tx().Describe(store.Heading{Command: s.Mode.Command, Time: s.Now.UTC(), Deeds: c.deeds, Before: before})
	}
	return err
}

// A Reversal is how one change in a scope's history is taken back.
type Reversal struct {
	Record *store.Record
	Places []Reverted

	scope *scope.Scope
}

// Reverted is what becomes of one place.
type Reverted struct {
	Path   string        `json:"path"`
	Action report.Action `json:"action"` // restored or removed
	// ChangedSince is set where someone else has written too. In a settings file that stays, and a folder is set aside.
	ChangedSince bool `json:"changed_since"`
	File         bool `json:"file"`

	last     store.PastStep
	former   string // where what it held is kept, or ""
	now, doc []byte // a file as it is, and as it will be
}

// Reverse works out how to take a change back, and writes nothing.
func Reverse(s *scope.Scope, record *store.Record) (*Reversal, error) {
	steps := map[string][]store.PastStep{}
	for _, step := range record.Steps {
		steps[step.Path()] = append(steps[step.Path()], step)
	}
	r := &Reversal{Record: record, scope: s}
	for _, step := range slices.Backward(record.Steps) { // a folder comes back before what was taken out of it earlier
		if own := steps[step.Path()]; own != nil {
			place, err := r.revert(own)
			if err != nil {
				return nil, err
			}
			r.Places, steps[step.Path()] = append(r.Places, place), nil
		}
	}
	return r, nil
}

// revert plans for one place, from all the steps that changed it.
func (r *Reversal) revert(steps []store.PastStep) (p Reverted, err error) {
	last := steps[len(steps)-1]
	p = Reverted{Path: last.Path(), Action: report.Restored, ChangedSince: last.ChangedSince(), File: last.File, last: last}
	if parent := filepath.Dir(p.Path); store.Real(parent) != parent {
		return p, fmt.Errorf("%s now leads through a link to %s", parent, store.Real(parent))
	}
	if p.former, err = r.scope.Store.Former(r.Record, steps[0]); err != nil {
		return p, err
	}
	gone := p.former == ""
	if p.File {
		err = r.revertFile(&p, steps)
		gone = p.doc == nil
	}
	if gone {
		p.Action = report.Removed
	}
	return p, err
}

func (r *Reversal) revertFile(p *Reverted, steps []store.PastStep) (err error) {
	if p.now, err = text.ReadIfPresent(p.Path, extlock.Limits{}); err != nil {
		return err
	}
	p.doc = p.now
	for _, step := range slices.Backward(steps) {
		before, after, err := r.versions(step)
		switch {
		case err != nil:
			return err
		case p.doc == nil || bytes.Equal(p.doc, after) || bytes.Equal(p.doc, before):
			p.doc = before
		case p.Path == store.Real(r.scope.LockPath()):
			return fmt.Errorf("%s has been changed since, by git or by hand", p.Path)
		default:
			if p.doc, err = confedit.Revert(p.doc, confedit.SyntaxOf(p.Path), before, after); err != nil {
				return fmt.Errorf("%s has been changed since: %w", p.Path, err)
			}
		}
	}
	return nil
}

// versions returns a file as it was before a step and after it. Nil is no file.
func (r *Reversal) versions(step store.PastStep) (before, after []byte, err error) {
	former, err := r.scope.Store.Former(r.Record, step)
	if err == nil && former != "" {
		before, err = text.ReadRaw(former, extlock.Limits{})
	}
	if err == nil {
		after, err = r.Record.Written(step)
	}
	return before, after, err
}

// Commit takes the change back, whole or not at all, and returns what it set aside.
func (r *Reversal) Commit() ([]report.Move, error) {
	s := r.scope
	memory, err := s.Store.Recall(s.Dir)
	for i := 0; err == nil && i < len(r.Places); i++ {
		err = r.Places[i].stage(s.Tx())
	}
	if err != nil {
		return nil, &store.RolledBackError{Cause: err}
	}
	asides, err := s.Tx().CommitUndo(r.Record)
	if err != nil {
		return nil, err
	}
	before := r.Record.Before
	before.Dir, before.Launchers = s.Dir, memory.Launchers
	// Trust that a person has given or ended since then holds, unless the lock that it was about is gone.
	if _, noLock := os.Stat(s.LockPath()); noLock == nil {
		before.Trusted, before.HadLock = memory.Trusted, true
	} else {
		before.Trusted = before.Trusted && memory.Trusted
	}
	return moves(asides), s.Store.Remember(before)
}

func (p Reverted) stage(tx *store.Tx) error {
	old := store.Replace{Was: store.SeenFile(p.now)}
	switch {
	case !p.File:
		return tx.PutBack(p.last, p.former)
	case p.doc == nil && p.now == nil:
		return nil
	case p.doc == nil:
		return tx.Remove(p.last.Place, old)
	}
	perm := fs.FileMode(0o600)
	if former, err := os.Stat(p.former); err == nil {
		perm = former.Mode().Perm()
	}
	return tx.PutFile(p.last.Place, p.doc, perm, old)
}
