package guard

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/verify"
)

// readRules reads the settings and locks at the start, and notes a lost lock in r.
func (g *Guard) readRules(r *report.Report) error {
	if err := g.ReadSettings(); err != nil {
		return err
	}
	for _, s := range g.scopes {
		err := s.ReadLock()
		if unreadable, ok := errors.AsType[*scope.UsageError](err); ok {
			return &extlock.Refusal{Rule: verify.RuleLockLost, Reason: unreadable.Error()}
		} else if err != nil {
			return err
		}
		explain.NoteLostLock(r, s)
		// Otherwise an agent could delete the lock, and have the next start take what it finds.
		s.Remember(func(m *store.Memory) { m.HadLock = m.HadLock || s.Lock != nil })
		if err := s.SaveMemory(); err != nil {
			return err
		}
	}
	return nil
}

// rereadRules reads the settings and the locks again. Where one is gone or
// broken the last good one stays in force, so harming it gains nothing.
func (g *Guard) rereadRules() (faults []*refusal) {
	keepLast := func(s *scope.Scope, path string, err error) {
		fault := unreadable(s, "", path, fmt.Errorf("%w\nWhat was last read stays in force", err))
		fault.loadsNothing = true
		faults = append(faults, fault)
	}
	if err := g.RereadSettings(g.scopes); err != nil {
		keepLast(g.usual, config.ManifestName, err)
	}
	for _, s := range g.scopes {
		last := s.LockFile
		if err := rereadLock(s); err != nil {
			s.LockFile = last
			keepLast(s, s.LockPath(), err)
		}
	}
	return faults
}

func rereadLock(s *scope.Scope) error {
	had := s.Lock != nil
	// Parsing a large lock is most of a look. A signature is another file, so it is always checked.
	now, err := text.ReadRaw(s.LockPath(), s.Limits())
	if err == nil && had && bytes.Equal(now, s.LockText) && len(s.Config.Policy.LockSigners) == 0 {
		return nil
	}
	switch err := s.ReadLock(); {
	case err != nil:
		return errors.New(scope.Describe(err))
	case s.Lock == nil && had:
		return errors.New("is gone")
	case s.Lock != nil && !had && !s.Trusted:
		return errors.New("has appeared in a project that is not trusted (see: extlock trust)")
	}
	return nil
}

// changedRules returns the locks, settings files and catalogues that differ from last time.
func (g *Guard) changedRules(refs []*extension.Ref) (changed []string) {
	note := func(path string, content []byte) {
		if g.rules[path] != string(content) {
			g.rules[path], changed = string(content), append(changed, path)
		}
	}
	for _, s := range g.scopesOf(refs) {
		note(s.LockPath(), s.LockText)
		note(s.ManifestPath(), s.Layer.Text)
		for _, c := range s.Catalogs {
			note("the catalogue "+c.Source.Name, c.Content())
		}
	}
	return changed
}

// scopesOf returns the guard's own scopes, and the agents' projects that some extensions answer to.
func (g *Guard) scopesOf(refs []*extension.Ref) []*scope.Scope {
	scopes := slices.Clone(g.scopes)
	for _, ref := range refs {
		if !slices.Contains(scopes, ref.Scope) {
			scopes = append(scopes, ref.Scope)
		}
	}
	return scopes
}
