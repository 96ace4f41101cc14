package review

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/decide"
	"github.com/extlock/extlock/internal/core/evidence"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/state/store"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// A finder collects the files of the entries for one place.
type finder struct {
	place     extension.Ref
	installed *extension.Ref // nil if nothing there is worth reading
	commits   []string       // where git may have them
	held      fileSet
}

// edition gathers an entry's own files if withFiles is set, and the top packages that the other entry lacks.
func (f *finder) edition(ctx context.Context, entry, other lockfile.Entry, withFiles bool) evidence.Edition {
	edition := evidence.Edition{Entry: entry}
	if withFiles && len(entry.Files) > 0 {
		edition.Err = f.findFiles(ctx, entry)
		edition.Files = f.held.tree(entry.Files)
	}
	if edition.Err == nil {
		edition.Releases, edition.Err = f.findReleases(ctx, entry, other)
	}
	return edition
}

// findFiles looks for an entry's files, nearest first, until it has them all.
func (f *finder) findFiles(ctx context.Context, entry lockfile.Entry) error {
	s := f.place.Scope
	lacking := func() bool { return len(f.held.lacks(entry.Files)) > 0 }
	if lacking() {
		if cached, err := s.Store.Cached(entry.Fingerprint(), s.Limits()); err == nil {
			f.held.add(cached.Entries()...)
		}
	}
	if lacking() && f.installed != nil {
		f.held.add(evidence.InstalledFiles(ctx, *f.installed, entry.Files)...)
	}
	for _, commit := range f.commits {
		if lacking() {
			f.held.addObjects(ctx, s.Git(), f.objectNames(entry, commit), s.Limits())
		}
	}
	if !lacking() {
		return nil
	}
	if !entry.Sourced() || entry.Key.Kind.Defined() {
		return errors.New("they are not in the cache, on disk or in git, and have no source")
	}
	if err := mayAsk(s, entry.Pin); err != nil {
		return err
	}
	fetched, err := evidence.FilesAt(ctx, s, entry)
	if err != nil {
		return err
	}
	f.held.add(fetched.Entries()...)
	if lacking() {
		return fmt.Errorf("%s has another %s than the lock", entry.Pin.Source, f.held.lacks(entry.Files)[0].Path)
	}
	return nil
}

// mayAsk keeps a lock under review from sending extlock where policy forbids.
func mayAsk(s *scope.Scope, pin extlock.Pin) error {
	if denial, allowed := decide.Source(s, pin.Source); !allowed {
		return fmt.Errorf("its source was not asked: %s", denial.Message)
	}
	return nil
}

// objectNames says where a commit may have the files that are still lacking: in
// the extension's place, or in its local source.
func (f *finder) objectNames(entry lockfile.Entry, commit string) (names []string) {
	s := f.place.Scope
	add := func(file string) {
		if rel, ok := store.Within(s.Dir, file); ok && !strings.Contains(rel, "\n") {
			names = append(names, commit+":./"+rel)
		}
	}
	for _, file := range f.held.lacks(entry.Files) {
		script, inProject := strings.CutPrefix(file.Path, scope.ProjectScripts+"/")
		switch {
		case (entry.Key.Kind.Defined() || entry.Key.Kind == extlock.Instructions) && inProject:
			add(filepath.Join(s.Dir, script))
		case f.place.Path == "":
		case (len(entry.Files) == 1 || entry.Key.Kind == extlock.Instructions) && file.Path == path.Base(entry.Key.Path):
			add(f.place.Path)
		default:
			add(filepath.Join(f.place.Path, file.Path))
		}
		if entry.Pin.Type == extlock.SourceLocal {
			add(filepath.Join(s.Resolve(entry.Pin.Source), entry.Pin.Path, file.Path))
		}
	}
	return names
}

// findReleases gets the top packages of an entry that the other does not have.
// The rest of a tree is compared only by name, version and hash.
func (f *finder) findReleases(ctx context.Context, entry, other lockfile.Entry) (found []evidence.Release, err error) {
	for _, code := range entry.AllCode() {
		fresh := survey.Filter(code.Packages, func(p extlock.Package) bool { return p.Top && !hasTopPackage(other, p) })
		if len(fresh) == 0 {
			continue
		}
		for _, pin := range definition.Pins(lockfile.Code{Packages: fresh}) {
			if err := mayAsk(f.place.Scope, pin); err != nil {
				return nil, err
			}
		}
		confirmed, err := deps.Confirm(ctx, f.place.DepsOptions(evidence.LaunchOf(f.installed)), code.Packages)
		if err != nil {
			return nil, err
		}
		for _, p := range fresh {
			fsys, err := confirmed.Files(ctx, p)
			if err != nil {
				return nil, err
			}
			files, err := tree.From(fsys, f.place.Scope.Limits())
			if err != nil {
				return nil, err
			}
			found = append(found, evidence.Release{Package: p, Files: files})
		}
	}
	return found, nil
}

func hasTopPackage(entry lockfile.Entry, p extlock.Package) bool {
	same := func(q extlock.Package) bool {
		return q.Top && q.String() == p.String() && q.Digest == p.Digest && slices.Equal(q.Wheels, p.Wheels)
	}
	return slices.ContainsFunc(entry.AllCode(), func(code lockfile.Code) bool { return slices.ContainsFunc(code.Packages, same) })
}
