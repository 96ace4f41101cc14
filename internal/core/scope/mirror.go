package scope

import (
	"github.com/extlock/extlock/internal/source/mirror"
)

// OpenMirror opens a repository, or the folder at an absolute path.
func (s *Scope) OpenMirror(address string) (*mirror.Mirror, error) {
	return mirror.Open(address, s.ociUser(), s.webClient())
}

// Mirror returns the one that the settings name, or nil.
func (s *Scope) Mirror() *mirror.Mirror {
	address := s.Config.Mirror
	if address == "" || s.Offline && mirror.IsRepository(address) {
		return nil
	}
	opened, ok := s.network.mirrors.Load(address)
	if !ok {
		m, _ := s.OpenMirror(address) // the settings have been checked
		opened, _ = s.network.mirrors.LoadOrStore(address, m)
	}
	return opened.(*mirror.Mirror)
}
