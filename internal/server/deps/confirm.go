package deps

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/pkgname"
	"github.com/extlock/extlock/internal/syntax/text"
)

// Confirm checks a tree that someone else wrote down against the registry, and
// not against the cache: each line has to be a real release, and each package
// one that the top packages need. Otherwise it returns an [extlock.Refusal].
func Confirm(ctx context.Context, o Options, packages []extlock.Package) (t Tree, err error) {
	if o, err = o.prepare(); err != nil {
		return Tree{}, err
	}
	if packages, err = canonical(packages); err != nil {
		return Tree{}, refuse(extlock.RuleIntegrity, "", "%v", err)
	}
	if packages[0].Type == extlock.SourcePyPI {
		return confirmPyPI(ctx, o, packages)
	}
	return confirmNPM(ctx, o, packages)
}

// confirmPyPI resolves again, held to the locked versions.
func confirmPyPI(ctx context.Context, o Options, packages []extlock.Package) (Tree, error) {
	r := Request{Type: extlock.SourcePyPI, locked: packages}
	for _, p := range packages {
		if minor, orLater := strings.CutSuffix(p.Python, "+"); orLater {
			r.Python = ">=" + minor
		} else if p.Python != "" {
			r.Python = p.Python
		}
	}
	t, err := Resolve(ctx, o, r)
	if said(err, "No solution found") {
		return Tree{}, refuse(extlock.RuleIntegrity, "", "these releases cannot be installed together: %v", err)
	} else if err != nil {
		return Tree{}, err
	}
	for _, q := range t.Packages {
		if !slices.ContainsFunc(packages, func(p extlock.Package) bool { return p.Name == q.Name }) {
			return Tree{}, refuse(extlock.RuleIntegrity, q.String(), "is needed, and is not in the tree")
		}
	}
	t.Top = nil
	needed := map[string]bool{}
	for _, p := range packages {
		i := slices.IndexFunc(t.Packages, func(q extlock.Package) bool { return q.String() == p.String() })
		if i < 0 || slices.ContainsFunc(p.Wheels, func(sum string) bool { return !slices.Contains(t.Packages[i].Wheels, sum) }) {
			return Tree{}, refuse(extlock.RuleIntegrity, p.String(), "has a wheel that its index does not list")
		}
		if q := t.Packages[i]; q.From != p.From || q.Build != p.Build {
			return Tree{}, refuse(extlock.RuleIntegrity, p.String(), "is not what its source holds")
		}
		if p.Top {
			t.Top = append(t.Top, p)
		}
		if p.From != "" {
			continue
		}
		files, err := t.Files(ctx, t.Packages[i])
		if err != nil {
			return Tree{}, err
		}
		for _, name := range requiredBy(files) {
			needed[name] = needed[name] || name != p.Name
		}
	}
	for _, p := range packages {
		asked := needed[p.Name] && !fromAddress(p) // a wheel from an index cannot name an address
		for _, source := range t.sources {
			asked = asked || source.name != p.Name && source.vouchesFor(p)
		}
		if !p.Top && !asked {
			return Tree{}, unneeded(p)
		}
	}
	return t, nil
}

// requiredBy lists the names in a wheel's Requires-Dist, under any marker.
func requiredBy(wheel fs.FS) (names []string) {
	files, _ := fs.Glob(wheel, "*.dist-info/METADATA") // the pattern is valid
	for _, file := range files {
		data, _ := fs.ReadFile(wheel, file) // unread, it vouches for nothing
		for line := range strings.Lines(string(data)) {
			if spec, ok := strings.CutPrefix(line, "Requires-Dist:"); ok {
				if name, _, err := requirement(strings.SplitN(spec, ";", 2)[0]); err == nil {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

func unneeded(p extlock.Package) error {
	return refuse(extlock.RuleIntegrity, p.String(), "is in the tree, and no package there asks for it")
}

func confirmNPM(ctx context.Context, o Options, packages []extlock.Package) (Tree, error) {
	work, err := o.scratch()
	if err != nil {
		return Tree{}, err
	}
	defer os.RemoveAll(work)
	o.CacheDir = work
	if err := o.download(ctx, work, slices.Clone(packages)); err != nil {
		return Tree{}, err
	}
	files, byPath := map[string]fs.FS{}, map[string]extlock.Package{}
	f := o.newFetcher(time.Time{})
	defer f.close()
	var t Tree
	for _, p := range packages {
		byPath[p.Path] = p
		if p.Bundled {
			continue
		}
		if files[p.Path], err = o.confirmedFiles(ctx, f, p); err != nil {
			return Tree{}, err
		}
		if p.Top {
			t.Top = append(t.Top, p)
		}
	}
	t.Findings = f.findings()
	t.Packages, t.files = packages, func(_ context.Context, p extlock.Package) (fs.FS, error) { return files[p.Path], nil }

	reached := map[string]bool{}
	for todo := slices.Clone(t.Top); len(todo) > 0; todo = todo[1:] {
		if p := todo[0]; !reached[p.Path] && !p.Bundled {
			reached[p.Path] = true
			needs, err := dependencies(files[p.Path], p, byPath)
			if err != nil {
				return Tree{}, err
			}
			todo = append(todo, needs...)
		}
	}
	for _, p := range packages {
		if !reached[p.Path] && !p.Bundled {
			return Tree{}, unneeded(p)
		}
	}
	return t, nil
}

func (o Options) confirmedFiles(ctx context.Context, f *fetcher, p extlock.Package) (fs.FS, error) {
	if p.From != "" {
		s, err := f.confirmed(ctx, p)
		if err != nil {
			return nil, err
		}
		return s.files, nil
	}
	tarball, err := o.openTarball(p)
	if err != nil {
		return nil, err
	}
	return tarball.Tree, nil
}

// dependencies returns the packages that Node would find for what p declares,
// and refuses one that is not what p asks for.
func dependencies(files fs.FS, p extlock.Package, byPath map[string]extlock.Package) (found []extlock.Package, err error) {
	var m struct {
		Version                                              string
		Dependencies, OptionalDependencies, PeerDependencies map[string]string
	}
	data, _ := fs.ReadFile(files, "package.json") // openTarball has read it
	_ = json.Unmarshal(text.Decode(data), &m)     // npm ignores a field of the wrong type
	if strings.TrimPrefix(cmp.Or(m.Version, "0.0.0"), "v") != p.Version {
		return nil, refuse(extlock.RuleIntegrity, p.String(), "its tarball holds version %q", m.Version)
	}
	for i, declared := range []map[string]string{m.Dependencies, m.OptionalDependencies, m.PeerDependencies} {
		for name, spec := range declared {
			q, ok := nearest(byPath, p.Path, name)
			if _, optional := m.OptionalDependencies[name]; !ok && i == 0 && !optional {
				return nil, refuse(extlock.RuleIntegrity, p.String(), "needs %s, which is not in the tree", name)
			} else if !ok {
				continue
			}
			if address := pkgname.NPMAddress(spec); !q.Bundled && (address != "" || q.From != "") {
				if !sameAddress(address, q.From) {
					return nil, refuse(extlock.RuleIntegrity, q.String(), "stands where %s asks for %s@%s", p, name, spec)
				}
				found = append(found, q)
				continue
			}
			if alias, ok := strings.CutPrefix(spec, "npm:"); ok {
				name, spec = pkgname.CutVersion(alias)
			}
			// npm lets a peer's range go unmet, and a tag may have been any release.
			constraint, isTag := semver.NewConstraint(spec)
			version, err := semver.NewVersion(q.Version)
			if q.Name != name || i < 2 && isTag == nil && (err != nil || !constraint.Check(version)) {
				return nil, refuse(extlock.RuleIntegrity, q.String(), "stands where %s asks for %s@%s", p, name, spec)
			}
			found = append(found, q)
		}
	}
	return found, nil
}

// nearest looks for a name as Node does, from a package's folder upwards.
func nearest(byPath map[string]extlock.Package, from, name string) (extlock.Package, bool) {
	for dir := from; ; dir = path.Dir(dir) {
		if p, ok := byPath[path.Join(dir, "node_modules", name)]; ok || dir == "." {
			return p, ok
		}
	}
}
