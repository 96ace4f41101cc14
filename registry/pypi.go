package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	pep440 "github.com/aquasecurity/go-pep440-version"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/pkgname"
	"github.com/extlock/extlock/internal/tree"
)

type pypiSource struct{ *Client }

// A pythonRelease is the files of one version.
type pythonRelease struct {
	version pep440.Version
	files   []pythonFile // the best to scan first
}

// A pythonRange is a PEP 440 specifier that [Parse] has accepted.
type pythonRange string

func (r pythonRange) allows(v pep440.Version) bool {
	specifiers, err := pep440.NewSpecifiers(string(r))
	return r == "" || err == nil && specifiers.Check(v)
}

func (r pythonRange) exact() bool {
	return strings.HasPrefix(string(r), "==") && !strings.ContainsAny(string(r), "*,")
}

func (r pythonRange) namesPrerelease() bool {
	return slices.ContainsFunc(strings.Split(string(r), ","), func(clause string) bool {
		v, err := pep440.Parse(strings.TrimLeft(clause, "=<>~"))
		return err == nil && v.IsPreRelease()
	})
}

// fileVersion reads the version out of a wheel's or an sdist's name.
func fileVersion(pkg, file string) (pep440.Version, bool) {
	stem, wheel := strings.CutSuffix(file, ".whl")
	if !wheel {
		stem = archiveStem(file)
	}
	for i, r := range stem {
		if r == '-' && pkgname.Python(stem[:i]) == pkg {
			version := stem[i+1:]
			if wheel {
				version, _, _ = strings.Cut(version, "-")
			}
			v, err := pep440.Parse(version)
			return v, err == nil
		}
	}
	return pep440.Version{}, false
}

// rank orders a release's files the same way on every machine: what every
// platform installs, then a common platform's wheel, then the source.
func (f pythonFile) rank() int {
	switch name := f.Filename; {
	case strings.HasSuffix(name, "-none-any.whl") && !strings.HasSuffix(name, "-py2-none-any.whl"):
		return 0
	case strings.HasSuffix(name, "x86_64.whl") && strings.Contains(name, "manylinux"):
		return 1
	case strings.HasSuffix(name, ".whl"):
		return 2
	}
	return 3
}

// releases returns them from newest to oldest.
func (p *project) releases(pkg string) (all []pythonRelease) {
	files := slices.SortedFunc(slices.Values(p.Files), func(a, b pythonFile) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.Filename, a.Filename))
	})
	for _, f := range files {
		v, ok := fileVersion(pkg, f.Filename)
		if !ok {
			continue
		}
		i, found := slices.BinarySearchFunc(all, v, func(r pythonRelease, v pep440.Version) int { return v.Compare(r.version) })
		if !found {
			all = slices.Insert(all, i, pythonRelease{version: v})
		}
		all[i].files = append(all[i].files, f)
	}
	return all
}

// pickPython chooses as installers do: a prerelease only if it is asked for or
// nothing else fits, and a yanked file only for an exact version.
func pickPython(all []pythonRelease, spec pythonRange, notAfter time.Time) (pythonRelease, pythonFile, bool) {
	for _, allow := range []struct{ previews, yanked bool }{{spec.namesPrerelease(), false}, {true, false}, {true, spec.exact()}} {
		for _, r := range all {
			if !spec.allows(r.version) || r.version.IsPreRelease() && !allow.previews {
				continue
			}
			for _, f := range r.files {
				if (allow.yanked || !f.yanked()) && (notAfter.IsZero() || !f.Uploaded.After(notAfter)) {
					return r, f, true
				}
			}
		}
	}
	return pythonRelease{}, pythonFile{}, false
}

func (c pypiSource) releases(ctx context.Context, ref Reference) (*project, []pythonRelease, error) {
	p, err := c.project(ctx, ref.name)
	if err != nil {
		return nil, nil, err
	}
	if p.Status.Status == "quarantined" {
		return nil, nil, refuse(extlock.RuleModerated, "the Python index has quarantined it%s", because(p.Status.Reason))
	}
	return p, p.releases(ref.name), nil
}

func (c pypiSource) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	p, all, err := c.releases(ctx, ref)
	if err != nil {
		return nil, err
	}
	spec := pythonRange(ref.version)
	newest, file, ok := pickPython(all, spec, time.Time{})
	if !ok {
		return nil, failf(ErrNotFound, "the Python index has no release that matches %q and is not yanked", cmp.Or(ref.version, "*"))
	}
	release := newest
	if r, f, ok := pickPython(all, spec, c.opts.NotAfter); ok {
		release, file = r, f
	}
	a, err := c.read(ctx, ref, p, release, file)
	if err == nil && release.version.Compare(newest.version) < 0 {
		a.HeldBack = newest.version.String()
	}
	return a, err
}

// pinned returns the files that may be the pin's: the one with its digest, or
// those for which the index states none.
func (c pypiSource) pinned(ctx context.Context, ref Reference, pin extlock.Pin) (*project, pythonRelease, []pythonFile, error) {
	p, all, err := c.releases(ctx, ref)
	if err != nil {
		return nil, pythonRelease{}, nil, err
	}
	for _, r := range all {
		if v, err := pep440.Parse(pin.Version); err != nil || v.Compare(r.version) != 0 {
			continue
		}
		if files := slices.DeleteFunc(slices.Clone(r.files), func(f pythonFile) bool {
			return f.Hashes.SHA256 != "" && "sha256:"+strings.ToLower(f.Hashes.SHA256) != pin.Revision
		}); len(files) > 0 {
			return p, r, files, nil
		}
	}
	return nil, pythonRelease{}, nil, errNoFile(pin)
}

func errNoFile(pin extlock.Pin) error {
	return changed("version %s has no file with the digest %s on the Python index", pin.Version, pin.Revision)
}

func (c pypiSource) fetch(ctx context.Context, ref Reference, pin extlock.Pin) (*Artifact, error) {
	p, release, files, err := c.pinned(ctx, ref, pin)
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		if a, err := c.read(ctx, ref, p, release, f); err != nil || a.Pin.Revision == pin.Revision {
			return a, gone(err)
		}
	}
	return nil, errNoFile(pin)
}

func (c pypiSource) confirm(ctx context.Context, ref Reference, pin extlock.Pin) error {
	if err := sameSource(ref, pin); err != nil {
		return err
	}
	spec := pythonRange(ref.version)
	if v, err := pep440.Parse(pin.Version); err != nil || !spec.allows(v) {
		return changed("the pin's version %s does not match %q", pin.Version, ref.version)
	}
	_, _, _, err := c.pinned(ctx, ref, pin)
	return err
}

func (c pypiSource) read(ctx context.Context, ref Reference, p *project, r pythonRelease, f pythonFile) (*Artifact, error) {
	d, err := c.download(ctx, c.web, p.request(f.URL, ""), "")
	if err != nil {
		return nil, err
	}
	if err := d.expect(f.Hashes.SHA256, "the Python index"); err != nil {
		return nil, err
	}
	version := r.version.String()
	a := &Artifact{Name: ref.name, Published: f.Uploaded,
		origin: hostOf(p.index), Pin: extlock.Pin{
			Type: extlock.SourcePyPI, Source: ref.source, Version: version, Revision: d.digest(), Path: ref.path,
		}}
	if err := c.takeDistribution(ctx, a, d.blob, f.Filename); err != nil {
		return nil, err
	}
	others := 0
	for _, other := range r.files {
		a.siblings = append(a.siblings, strings.ToLower(other.Hashes.SHA256))
		if other.Filename != f.Filename && strings.HasSuffix(other.Filename, ".whl") {
			others++
		}
	}
	if others > 0 {
		a.note(ruleOtherBuilds, extlock.Low, "%s was scanned; the release has %d more wheels", f.Filename, others)
	}
	if f.yanked() {
		a.note(ruleYanked, extlock.Medium, "%s %s was yanked%s", ref.name, version, because(strings.TrimPrefix(scalar(f.Yanked), "true")))
	}
	if status := p.Status.Status; status == "deprecated" || status == "archived" {
		a.note(ruleDeprecated, extlock.Medium, "%s is %s%s", ref.name, status, because(p.Status.Reason))
	}
	if ref.path == "" {
		a.Server = c.pythonServer(a.root, ref, version)
	}
	if f.Provenance != "" {
		data, err := getJSON[json.RawMessage](ctx, c.Client, p.request(f.Provenance, "application/vnd.pypi.integrity.v1+json"))
		if err != nil {
			a.problem("%s has attestations, which cannot be fetched: %v", f.Filename, err)
		} else {
			a.Attestations = []extlock.Attestation{{Format: extlock.PyPIProvenance, Data: *data,
				Subject: f.Filename, Digests: a.digests, Published: f.Uploaded}}
		}
	}
	return a, nil
}

// takeDistribution makes a wheel or an sdist the content of a.
func (c *Client) takeDistribution(ctx context.Context, a *Artifact, b *blob, name string) (err error) {
	if a.root, err = c.unpack(ctx, b); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if !strings.HasSuffix(name, ".whl") {
		a.root, _ = unwrap(a.root)
	}
	a.keep(b, name)
	return nil
}

// pythonServer launches the command that is named after the package, or else
// the one that its entry points offer.
func (c *Client) pythonServer(files *tree.Tree, ref Reference, version string) *extlock.Definition {
	spec := ref.name + ref.extras + "==" + version
	var commands []string
	for _, e := range files.Entries() {
		dir, file := path.Split(e.Path)
		if strings.HasSuffix(dir, ".data/scripts/") {
			commands = append(commands, file)
		}
		if file != "entry_points.txt" || strings.Count(dir, "/") > 2 || !strings.HasSuffix(dir, "-info/") {
			continue
		}
		data, _ := c.readText(files, e.Path) // without it, uvx's own guess stands
		_, scripts, _ := strings.Cut(string(data), "[console_scripts]")
		scripts, _, _ = strings.Cut(scripts, "\n[")
		for line := range strings.Lines(scripts) {
			if name, _, ok := strings.Cut(line, "="); ok {
				commands = append(commands, strings.TrimSpace(name))
			}
		}
	}
	slices.Sort(commands)
	if slices.Contains(commands, ref.name) {
		return launch("uvx", spec)
	}
	if command := serverCommand(commands); command != "" {
		return launch("uvx", "--from", spec, command)
	}
	return launch("uvx", spec)
}
