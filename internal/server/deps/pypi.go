package deps

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	pep440 "github.com/aquasecurity/go-pep440-version"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/environ"
	"github.com/extlock/extlock/internal/syntax/pkgname"
	"github.com/extlock/extlock/internal/tree"
)

// A tree is resolved for the oldest Python 3 from oldestPython on that its top
// packages allow, so that the lock does not depend on the one that is installed.
const (
	oldestPython = 10 // the oldest that the MCP SDK supports
	newestPython = 20
)

// requirement turns a launcher's spec into a PEP 508 one, and returns its name.
func requirement(spec string) (name, line string, err error) {
	line = strings.TrimSuffix(strings.TrimSpace(spec), "@latest")
	end := strings.IndexAny(line+" ", " [<>=!~;(@")
	name = pkgname.Python(line[:end])
	file := slices.Contains([]string{".whl", ".gz", ".zip", ".py"}, path.Ext(line))
	if name == "" || file || strings.ContainsAny(line[:1], "-.") ||
		strings.ContainsAny(line, ":/\\$#\r\n") || strings.Contains(line, " -") {
		return "", "", unpinnable(spec, "is %s", notARelease)
	}
	return name, strings.Replace(line, "@", "==", 1), nil
}

// pythonWanted reads "3.12", "python3.12", "3.12.4" or ">=3.11".
func pythonWanted(request string) (minor int, orLater bool, err error) {
	rest, orLater := strings.CutPrefix(request, ">=")
	rest, ok := strings.CutPrefix(strings.TrimLeft(rest, "cpython@-="), "3.")
	rest, _, _ = strings.Cut(rest, ".")
	if minor, err = strconv.Atoi(rest); err != nil || !ok {
		return 0, false, fmt.Errorf("cannot lock for Python %q: name a version, as in 3.12 or >=3.11", request)
	}
	return minor, orLater, nil
}

func resolvePyPI(ctx context.Context, o Options, r Request) (Tree, error) {
	work, err := o.scratch()
	if err != nil {
		return Tree{}, err
	}
	defer os.RemoveAll(work)
	s := &solver{Options: o, Request: r, work: work, fetcher: o.newFetcher(r.Before), sources: map[string]*pythonSource{}}
	defer s.fetcher.close()
	for _, spec := range r.Specs {
		if err := s.want(ctx, spec); err != nil {
			return Tree{}, err
		}
	}
	if err := s.wantLocked(ctx); err != nil {
		return Tree{}, err
	}
	for {
		releases, python, failure := s.solve(ctx)
		switch {
		case failure == nil:
			return s.tree(releases, python)
		case !said(failure, "URL dependenc") && !said(failure, noWheels):
			return Tree{}, fmt.Errorf("cannot resolve %s: %w", s.tops[0], failure)
		}
		if added, err := s.addSdist(ctx, failure); err != nil {
			return Tree{}, err
		} else if !added {
			return Tree{}, unpinnable(s.tops[0],
				"needs a package that has no wheel, or that an index's release names by address:\n%v", failure)
		}
	}
}

func (s *solver) want(ctx context.Context, spec string) error {
	address, extras := pkgname.PythonAddress(spec)
	if address == "" {
		name, line, err := requirement(spec)
		s.tops, s.requirements = append(s.tops, name), append(s.requirements, line)
		return err
	}
	p, err := s.standInFor(ctx, address, "")
	if err == nil {
		s.tops, s.requirements = append(s.tops, p.name), append(s.requirements, p.name+extras+" @ "+p.standIn)
	}
	return err
}

// wantLocked asks for each package of a lock as it is there.
func (s *solver) wantLocked(ctx context.Context) error {
	for _, p := range s.locked {
		if p.From != "" { // all of them first, since one may depend on another
			if _, err := s.fetcher.confirmed(ctx, p); err != nil {
				return err
			}
		}
	}
	for _, p := range s.locked {
		line := p.Name + "==" + p.Version
		if p.From != "" {
			source, err := s.standInFor(ctx, p.From, "")
			if err != nil {
				return err
			}
			if fromAddress(p) {
				line = source.name + " @ " + source.standIn
			}
		}
		if p.Marker != "" {
			line += " ; " + p.Marker
		}
		s.tops, s.requirements = append(s.tops, p.Name), append(s.requirements, line)
	}
	return nil
}

// noWheels is what uv says of a release that has only a source distribution.
const noWheels = "usable wheels"

// A solver has uv resolve one request for all platforms.
type solver struct {
	Options
	Request
	work         string
	tops         []string // the names that were asked for
	requirements []string // and their lines
	fetcher      *fetcher
	sources      map[string]*pythonSource // by release
}

func (s *solver) tree(releases []release, python string) (t Tree, err error) {
	listed := map[string][]remoteWheel{}
	for _, rel := range releases {
		p := extlock.Package{
			Type: extlock.SourcePyPI, Name: rel.Name, Version: rel.Version, Marker: rel.Marker, Top: slices.Contains(s.tops, rel.Name),
		}
		if p.Top {
			p.Python = python
		}
		if source := s.sources[p.String()]; source != nil {
			source.lend(&p)
			p.Build = !source.isWheel
			t.Packages = append(t.Packages, p)
			continue
		}
		wheels := slices.DeleteFunc(rel.Wheels, func(w remoteWheel) bool { return w.Hashes.SHA256 == "" })
		if len(wheels) == 0 {
			return Tree{}, unpinnable(p.String(), "has no wheel with a SHA-256 in an index")
		}
		for _, w := range wheels {
			p.Wheels = append(p.Wheels, w.Hashes.SHA256)
		}
		if wheels[0].Uploaded.IsZero() {
			t.Undated = append(t.Undated, p.Name)
		}
		slices.Sort(p.Wheels)
		p.Wheels = slices.Compact(p.Wheels)
		t.Packages, listed[p.String()] = append(t.Packages, p), wheels
	}
	t.Findings, t.sources = s.fetcher.findings(), s.sources
	t.files = func(ctx context.Context, p extlock.Package) (fs.FS, error) {
		if p.From != "" {
			return s.sources[p.String()].files, nil
		}
		b, _, err := s.openBuild(ctx, p, commonWheel(listed[p.String()]))
		return b.Files, err
	}
	t.builds = func(ctx context.Context, p extlock.Package, visit func(Build)) (int, error) {
		locked := func(w remoteWheel) bool { return slices.Contains(p.Wheels, w.Hashes.SHA256) }
		wheels := slices.DeleteFunc(slices.Clone(listed[p.String()]), func(w remoteWheel) bool { return !locked(w) })
		return s.visitWheels(ctx, p, t.Packages, wheels, visit)
	}
	return t, nil
}

// universal resolves for all platforms, and for one Python and the later ones.
func (s *solver) universal(ctx context.Context, minor int, requirements []string, args ...string) ([]release, error) {
	args = append(args, "--universal", fmt.Sprintf("--python-version=3.%d", minor), "--fork-strategy=requires-python",
		"--resolution="+cmp.Or(environ.Get(s.Resolver, "UV_RESOLUTION"), "highest"))
	if sdists := s.standInDir(true); exists(sdists) {
		args = append(args, "--find-links="+sdists)
	}
	if !s.Before.IsZero() {
		args = append(args, "--exclude-newer="+s.Before.UTC().Format(time.RFC3339))
	}
	return s.compile(ctx, s.work, requirements, args...)
}

// oldestThatSolves resolves for the first Python from minor to last that has a solution.
func (s *solver) oldestThatSolves(ctx context.Context, minor, last int, requirements []string, args ...string) ([]release, int, error) {
	for ; ; minor++ {
		releases, err := s.universal(ctx, minor, requirements, args...)
		// Only a failure that names a Python, or a wheel's tags, can end with a later one.
		if minor >= last || !said(err, "No solution") || !said(err, "Python") && !said(err, " tag") {
			return releases, minor, err
		}
	}
}

// solve returns the releases, and says for which Pythons they are.
func (s *solver) solve(ctx context.Context) (releases []release, python string, err error) {
	minor, orLater := oldestPython, true
	if s.Python != "" {
		if minor, orLater, err = pythonWanted(s.Python); err != nil {
			return nil, "", err
		}
	}
	if !orLater {
		releases, err = s.universal(ctx, minor, s.requirements)
		if err == nil {
			err = s.noneNewer(ctx, minor, newest(releases, s.tops[0]))
		}
		return releases, fmt.Sprintf("3.%d", minor), err
	}
	// The first package is settled first, or an old Python would hold it back.
	// uv gives one release of it for each range of Pythons.
	candidates, minor, err := s.oldestThatSolves(ctx, minor, newestPython, s.requirements[:1], "--no-deps")
	if err != nil {
		return nil, "", err
	}
	main := newest(candidates, s.tops[0])
	if err := s.noneNewer(ctx, minor, main); err != nil {
		return nil, "", err
	}
	requirements := s.requirements
	if main != "" && !strings.Contains(requirements[0], ";") {
		requirements = append(slices.Clone(requirements), s.tops[0]+"=="+main)
	}
	releases, minor, err = s.oldestThatSolves(ctx, minor, newestPython, requirements)
	return releases, fmt.Sprintf("3.%d+", minor), err
}

// noneNewer fails if uv has passed over a newer release of the first package
// for want of a wheel. uvx would build and run that one.
func (s *solver) noneNewer(ctx context.Context, minor int, version string) error {
	if version == "" || strings.Contains(s.requirements[0], "==") || strings.Contains(s.requirements[0], "@") {
		return nil
	}
	_, err := s.universal(ctx, minor, []string{s.requirements[0], s.tops[0] + ">" + version}, "--no-deps")
	if said(err, noWheels) {
		return err
	}
	return ctx.Err()
}

// newest returns the highest version of a package among releases, or "".
func newest(releases []release, name string) (version string) {
	var highest pep440.Version
	for _, r := range releases {
		if v, err := pep440.Parse(r.Version); err == nil && r.Name == name && (version == "" || v.GreaterThan(highest)) {
			version, highest = r.Version, v
		}
	}
	return version
}

// commonWheel returns the same wheel on every machine: a pure one, or else the last by name.
func commonWheel(wheels []remoteWheel) remoteWheel {
	rank := func(w remoteWheel) string { return fmt.Sprint(strings.HasSuffix(w.name(), "-none-any.whl"), w.name()) }
	return slices.MaxFunc(wheels, func(a, b remoteWheel) int { return cmp.Compare(rank(a), rank(b)) })
}

// otherWheelBytes bounds what is downloaded of a release to scan the wheels of other machines.
const otherWheelBytes = 64 << 20

// visitWheels visits the common wheel, the one that this machine would run, and
// as many of the others as otherWheelBytes allows. It returns how many are left.
func (o Options) visitWheels(
	ctx context.Context, p extlock.Package, all []extlock.Package, wheels []remoteWheel, visit func(Build),
) (left int, err error) {
	always := []remoteWheel{commonWheel(wheels)}
	if len(wheels) > 1 {
		if own, found := o.ownWheel(ctx, all, wheels); found && own != always[0] {
			always = append(always, own)
		}
	}
	others := slices.DeleteFunc(slices.Clone(wheels), func(w remoteWheel) bool { return slices.Contains(always, w) })
	var spent int64
	for i, w := range slices.Concat(always, others) {
		if i >= len(always) && spent > otherWheelBytes {
			return len(wheels) - i, nil
		}
		b, size, err := o.openBuild(ctx, p, w)
		if err != nil {
			return 0, err
		}
		visit(b)
		spent += size
	}
	return 0, nil
}

// ownWheel returns the wheel that this machine would run. One with no fitting Python runs none.
func (o Options) ownWheel(ctx context.Context, all []extlock.Package, wheels []remoteWheel) (remoteWheel, bool) {
	python, err := o.findPython(ctx, all)
	if err != nil {
		return remoteWheel{}, false
	}
	tags, err := o.wheelTags(ctx, python)
	if err != nil {
		return remoteWheel{}, false
	}
	return tags.best(wheels)
}

func (o Options) openBuild(ctx context.Context, p extlock.Package, w remoteWheel) (b Build, size int64, err error) {
	archive, err := o.fetchWheel(ctx, p, w)
	if err != nil {
		return b, 0, err
	}
	files, err := tree.Unpack(archive, archive.Size(), o.Limits)
	if err != nil {
		return b, 0, fmt.Errorf("%s: %w", p, err)
	}
	return Build{Revision: "sha256:" + w.Hashes.SHA256, Files: files}, archive.Size(), nil
}
