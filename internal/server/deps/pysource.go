package deps

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"
	"github.com/pelletier/go-toml/v2"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/pkgname"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
)

// A pythonSource is a source that stands in a Python tree, with what it says of itself without being built.
type pythonSource struct {
	*source
	name, version, python string
	requires, extras      []string
	isWheel               bool
	standIn               string // the address of its stand-in
}

func readPythonSource(s *source) (*pythonSource, error) {
	p := &pythonSource{source: s}
	var why string
	if wheel, _ := fs.Glob(s.files, "*.dist-info/METADATA"); len(wheel) > 0 { // the pattern is valid
		p.isWheel = true
		p.readMetadata(s.read(wheel[0]))
	} else {
		why = p.readUnbuilt()
	}
	version, err := pep440.Parse(cmp.Or(p.version, "0")) // a build may take its version from git
	if why == "" && (err != nil || p.name == "") {
		why = "gives no name and version"
	}
	if why != "" {
		return nil, unpinnable(s.from, "has no wheel, and %s", why)
	}
	p.name, p.version = pkgname.Python(p.name), version.String()
	if strings.Trim(p.name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return nil, unpinnable(s.from, "has the name %.100q, which is none that Python allows", p.name)
	}
	return p, nil
}

// readUnbuilt reads pyproject.toml, or what an sdist was made with. It returns why neither will do.
func (p *pythonSource) readUnbuilt() (why string) {
	var file struct {
		Project struct {
			Name, Version string
			Python        string `toml:"requires-python"`
			Dependencies  []string
			Optional      map[string][]string `toml:"optional-dependencies"`
			Dynamic       []string
		}
		Tool struct {
			UV struct{ Sources map[string]any }
		}
	}
	_ = toml.Unmarshal(text.Decode(p.read("pyproject.toml")), &file) // the other files may still do
	info, project := p.read("PKG-INFO"), file.Project
	stated := p.readMetadata(info)
	if project.Name != "" && !slices.Contains(project.Dynamic, "dependencies") && !stated {
		p.name, p.version, p.python = project.Name, cmp.Or(project.Version, p.version), project.Python
		p.requires, p.extras = project.Dependencies, nil
		for _, extra := range slices.Sorted(maps.Keys(project.Optional)) {
			p.addRequirements(extra, "", project.Optional[extra])
		}
		for _, name := range slices.Sorted(maps.Keys(file.Tool.UV.Sources)) {
			// An index could have a stranger's package of that name.
			if info == nil && slices.ContainsFunc(p.requires, func(r string) bool { return pkgname.Required(r) == pkgname.Python(name) }) {
				return "takes " + name + " from tool.uv.sources"
			}
		}
		return ""
	}
	if stated || p.readEggInfo() {
		return ""
	}
	return "tells its dependencies only when it is built"
}

// readMetadata reads core metadata, and reports whether that can be relied on for the dependencies.
func (p *pythonSource) readMetadata(data []byte) bool {
	modern, dynamic := false, false
	for line := range strings.Lines(string(data)) {
		if strings.TrimRight(line, "\r\n") == "" { // the description follows
			break
		}
		key, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimSpace(value); strings.ToLower(key) {
		case "metadata-version":
			v := releaseNumbers(value)
			modern = v[0] > 2 || v[0] == 2 && v[1] >= 2
		case "dynamic":
			dynamic = dynamic || strings.EqualFold(value, "requires-dist")
		case "name":
			p.name = value
		case "version":
			p.version = value
		case "requires-python":
			p.python = value
		case "requires-dist":
			p.requires = append(p.requires, value)
		case "provides-extra":
			p.extras = append(p.extras, value)
		}
	}
	return len(p.requires) > 0 || modern && !dynamic
}

// readEggInfo reads the dependencies that setuptools leaves in an sdist.
func (p *pythonSource) readEggInfo() bool {
	found, _ := fs.Glob(p.files, "*.egg-info") // the patterns are valid
	nested, _ := fs.Glob(p.files, "*/*.egg-info")
	if found = append(found, nested...); len(found) == 0 {
		return false
	}
	var extra, marker string
	for line := range strings.Lines(string(p.read(found[0] + "/requires.txt"))) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			extra, marker, _ = strings.Cut(strings.Trim(line, "[]"), ":")
		} else if line != "" {
			p.addRequirements(extra, marker, []string{line})
		}
	}
	return true
}

func (p *pythonSource) addRequirements(extra, marker string, requirements []string) {
	if extra != "" && !slices.Contains(p.extras, extra) {
		p.extras = append(p.extras, extra)
	}
	for _, r := range requirements {
		spec, own, _ := strings.Cut(r, ";")
		var conditions []string
		for _, c := range []string{own, marker} {
			if strings.TrimSpace(c) != "" {
				conditions = append(conditions, "("+c+")")
			}
		}
		if extra != "" {
			conditions = append(conditions, fmt.Sprintf("extra == %q", extra))
		}
		p.requires = append(p.requires, strings.TrimSuffix(spec+" ; "+strings.Join(conditions, " and "), " ; "))
	}
}

// standInFor returns the source that a reference names, with a wheel that stands in for it.
func (s *solver) standInFor(ctx context.Context, reference, parent string) (*pythonSource, error) {
	fetched, err := s.fetcher.get(ctx, reference, parent)
	if err != nil {
		return nil, err
	}
	p, err := readPythonSource(fetched)
	if err != nil {
		return nil, err
	}
	if known := s.sources[p.String()]; known != nil && known.from == p.from {
		return known, nil
	} else if known != nil || len(s.sources) == maxSources {
		return nil, unpinnable(p.from, "is a second source of %s, or one source too many", p)
	}
	stem := strings.ReplaceAll(p.name, "-", "_") + "-" + p.version
	folder := s.standInDir(p.artifact.Pin.Type == extlock.SourcePyPI)
	file := filepath.Join(folder, stem+"-py3-none-any.whl")
	p.standIn = (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/")}).String()
	s.sources[p.String()] = p // before its requirements, which may lead back to it
	metadata, err := s.metadataOf(ctx, p)
	if err != nil {
		return nil, err
	}
	wheel, err := asWheel(tree.New([]tree.Entry{
		tree.Bytes(stem+".dist-info/METADATA", metadata),
		tree.Bytes(stem+".dist-info/WHEEL", []byte("Wheel-Version: 1.0\nTag: py3-none-any\n")),
		tree.Bytes(stem+".dist-info/RECORD", nil),
	}))
	if err = cmp.Or(err, os.MkdirAll(folder, 0o700)); err != nil {
		return nil, err
	}
	return p, os.WriteFile(file, wheel, 0o600)
}

// standInDir keeps the stand-ins of releases apart, since uv may choose among those by itself.
func (s *solver) standInDir(releases bool) string {
	return filepath.Join(s.work, fmt.Sprint("stand-ins-", releases))
}

func (p *pythonSource) String() string { return "pypi:" + p.name + "==" + p.version }

func (s *solver) metadataOf(ctx context.Context, p *pythonSource) ([]byte, error) {
	var out bytes.Buffer
	field := func(key, value string) {
		if value != "" {
			fmt.Fprintf(&out, "%s: %s\n", key, strings.Join(strings.Fields(value), " "))
		}
	}
	field("Metadata-Version", "2.1")
	field("Name", p.name)
	field("Version", p.version)
	field("Requires-Python", p.python)
	for _, extra := range p.extras {
		field("Provides-Extra", extra)
	}
	for _, r := range p.requires {
		spec, marker, conditional := strings.Cut(r, ";")
		if address, extras := pkgname.PythonAddress(spec); address != "" {
			other, err := s.standInFor(ctx, address, p.from)
			if err != nil {
				return nil, err
			}
			if r = other.name + extras + " @ " + other.standIn; conditional {
				r += " ; " + marker
			}
		} else if strings.Contains(spec, "@") {
			return nil, unpinnable(p.from, "depends on %s, %s", spec, notARelease)
		}
		field("Requires-Dist", r)
	}
	return out.Bytes(), nil
}

// addSdist gives uv a stand-in for a release that it has found no wheel of. It reports whether that is a new one.
func (s *solver) addSdist(ctx context.Context, failure error) (added bool, err error) {
	for _, hint := range regexp.MustCompile("Wheels are required for `([\\w.-]+)`").FindAllStringSubmatch(failure.Error(), -1) {
		name, before := pkgname.Python(hint[1]), len(s.sources)
		reference := "pypi:" + name
		versions := regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `([<>=!~]\S+) ha(?:s|ve) no ` + noWheels)
		if i := slices.Index(s.tops, name); i >= 0 {
			reference = "pypi:" + s.requirements[i]
		} else if found := versions.FindStringSubmatch(failure.Error()); found != nil {
			reference += found[1]
		}
		p, err := s.standInFor(ctx, reference, "")
		switch {
		case err != nil:
			return false, err
		case !s.Before.IsZero() && (p.artifact.Published.IsZero() || p.artifact.Published.After(s.Before)):
			return false, fmt.Errorf("%s is not known to be old enough", p)
		case p.isWheel: // uv has passed over this wheel for another reason
			return false, nil
		case len(s.sources) > before:
			return true, nil
		}
	}
	return false, nil
}

// vouchesFor reports whether a source asks for a package as the lock has it.
func (p *pythonSource) vouchesFor(q extlock.Package) bool {
	return slices.ContainsFunc(p.requires, func(r string) bool {
		spec, _, _ := strings.Cut(r, ";")
		address, _ := pkgname.PythonAddress(spec)
		return pkgname.Required(spec) == q.Name && (address == "" && !fromAddress(q) || sameAddress(address, q.From))
	})
}
