package extension

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/lockfile"
)

// Links returns the links by which further hosts reach a skill's folder: those in its entry, and those that are here now.
func (r Ref) Links() []extlock.Key {
	if r.Key.Kind != extlock.Skill || r.Scope.Lock.Version() < lockfile.Latest {
		return nil
	}
	var links []extlock.Key
	own := r.Key
	if r.Entry != nil {
		links, own = slices.Clone(r.Entry.Links), r.Entry.Key
	}
	for _, key := range r.Aliases {
		if key == own || path.Base(key.Path) != path.Base(own.Path) || slices.Contains(links, key) {
			continue
		}
		if info, err := r.lstat(key); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			links = append(links, key)
		}
	}
	slices.SortFunc(links, func(a, b extlock.Key) int { return strings.Compare(a.String(), b.String()) })
	return links
}

// MissingLinks returns the links in its entry in whose place there is nothing.
func (r Ref) MissingLinks() (missing []extlock.Key) {
	if r.Entry == nil {
		return nil
	}
	for _, key := range r.Entry.Links {
		if _, err := r.lstat(key); os.IsNotExist(err) {
			missing = append(missing, key)
		}
	}
	return missing
}

// lstat fails for a key that no host of the scope loads from.
func (r Ref) lstat(key extlock.Key) (fs.FileInfo, error) {
	if _, err := r.Scope.Locate(key); err != nil {
		return nil, err
	}
	return os.Lstat(r.Scope.PathOf(key))
}
