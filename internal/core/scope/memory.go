package scope

import (
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/state/store"
)

// Memory returns what the user's state holds about the scope. Its maps must not be changed.
func (s *Scope) Memory() store.Memory {
	s.memoryMu.Lock()
	defer s.memoryMu.Unlock()
	return s.memory
}

// Remember changes what is remembered of the scope. [Scope.SaveMemory] writes it.
func (s *Scope) Remember(change func(*store.Memory)) {
	s.memoryMu.Lock()
	defer s.memoryMu.Unlock()
	change(&s.memory)
}

// SaveMemory writes what is remembered of the scope.
func (s *Scope) SaveMemory() error { return s.Store.Remember(s.Memory()) }

// LastInstalled returns the fingerprint that extlock last put in a place, or "".
func (s *Scope) LastInstalled(key extlock.Key) string {
	s.memoryMu.Lock()
	defer s.memoryMu.Unlock()
	return s.memory.Installed[key.String()]
}

// SetInstalled remembers which bytes extlock put in a place. An empty fingerprint forgets them.
func (s *Scope) SetInstalled(key extlock.Key, fingerprint string) {
	s.Remember(func(m *store.Memory) { m.Installed = withValue(m.Installed, key, fingerprint) })
}

// SetRefuted remembers that these bytes are not what their claimed source has.
func (s *Scope) SetRefuted(key extlock.Key, fingerprint string) {
	s.Remember(func(m *store.Memory) { m.Refuted = withValue(m.Refuted, key, fingerprint) })
}

func withValue(byKey map[string]string, key extlock.Key, value string) map[string]string {
	if value == "" {
		delete(byKey, key.String())
		return byKey
	}
	if byKey == nil {
		byKey = map[string]string{}
	}
	byKey[key.String()] = value
	return byKey
}

// LastQuarantined returns the ID of what was last moved from a path to the quarantine, or "".
func (s *Shared) LastQuarantined(path string) string {
	all, _ := s.quarantined() // a quarantine that cannot be read has nothing to offer
	from := store.Real(path)
	for _, aside := range slices.Backward(all) {
		if aside.From == from {
			return aside.ID
		}
	}
	return ""
}
