package stage

import (
	"os"
	"path"
	"path/filepath"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/state/store"
)

// Link makes a relative link to an extension's folder. Like [Tidy] it acts at once, since it replaces nothing.
func Link(s *scope.Scope, link, to extlock.Key) error {
	located, err := s.Locate(link)
	if err != nil {
		return err
	}
	place, err := s.WritePlace(located.Base, s.PathOf(link))
	if err != nil {
		return err
	}
	target, err := filepath.Rel(filepath.Dir(place.Path()), store.Real(s.PathOf(to)))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(place.Root, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(place.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(place.Rel), 0o777); err != nil {
		return err
	}
	return root.Symlink(target, place.Rel)
}
