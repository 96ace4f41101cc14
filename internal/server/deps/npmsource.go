package deps

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/pkgname"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
)

// A nodeSource is a source that stands in an npm tree.
type nodeSource struct {
	*source
	manifest manifest
	address  string // as it was asked for
	standIn  string // the spec of its stand-in
}

// A sourceNeeded says that a package depends on a repository or an address.
type sourceNeeded struct{ by, name, spec string }

func (e *sourceNeeded) Error() string { return e.Unwrap().Error() }

// Unwrap gives the refusal for a source that cannot be locked.
func (e *sourceNeeded) Unwrap() error {
	return unpinnable(e.by, "depends on %s@%s, %s", e.name, e.spec, notARelease)
}

// refusedSource returns the dependency that npm has refused to fetch, if err names one.
func refusedSource(by string, err error) *sourceNeeded {
	found := regexp.MustCompile(`Refusing to fetch "(@?[^@"]+)@([^"]+)"`).FindStringSubmatch(fmt.Sprint(err))
	if found == nil {
		return nil
	}
	return &sourceNeeded{by, found[1], found[2]}
}

// nodeSource fetches a source, and writes its stand-in into the work folder.
func (f *fetcher) nodeSource(ctx context.Context, work, address, parent string) (*nodeSource, error) {
	s, err := f.get(ctx, address, parent)
	if err != nil {
		return nil, err
	}
	n := &nodeSource{source: s, address: address}
	data := s.read("package.json")
	if n.manifest, err = parseManifest(data); err != nil || n.manifest.Name == "" {
		return nil, unpinnable(s.from, "has no package.json with a name")
	}
	// The stand-in has no scripts, and nothing bundled that would make npm unpack it.
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(text.Decode(data), &fields) // parseManifest has read it
	shown := map[string]json.RawMessage{"version": json.RawMessage(`"0.0.0"`)}
	for key := range strings.FieldsSeq("name version dependencies optionalDependencies peerDependencies peerDependenciesMeta") {
		if fields[key] != nil {
			shown[key] = fields[key]
		}
	}
	data, _ = json.Marshal(shown) // all of it has been parsed
	tarball, err := asTarball(tree.New([]tree.Entry{tree.Bytes("package.json", data)}))
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(work, "source-*.tgz")
	if err != nil {
		return nil, err
	}
	file.Close()
	n.standIn = "file:" + filepath.ToSlash(file.Name())
	return n, os.WriteFile(file.Name(), tarball, 0o600)
}

// gives reports whether a dependency's spec names this source. npm may have respelled the one that it refused.
func (n *nodeSource) gives(spec string) bool {
	return n != nil && sameAddress(pkgname.NPMAddress(spec), n.address)
}

// describe completes the line of a package that comes from this source.
func (n *nodeSource) describe(p *extlock.Package) {
	n.lend(p)
	m := n.manifest
	_, gyp := n.files.Lookup("binding.gyp")
	p.Integrity, p.OS, p.CPU, p.LibC, p.Scripts = "", m.OS, m.CPU, m.LibC, len(m.installSteps(gyp)) > 0
	p.Build = n.artifact.Pin.Type == extlock.SourceGit && m.Scripts.Prepare != ""
}

// parentOf returns the reference of what asks for a dependency: a source that lists it, or else the registry.
func (s *npmSolver) parentOf(needed *sourceNeeded) string {
	for _, name := range slices.Sorted(maps.Keys(s.sources)) {
		m := s.sources[name].manifest
		if cmp.Or(m.Dependencies[needed.name], m.OptionalDependencies[needed.name]) != "" {
			return s.sources[name].from
		}
	}
	name, _ := pkgname.CutVersion(strings.TrimPrefix(needed.by, "npm:"))
	if pkgname.NPMAddress(needed.by) != "" {
		name = needed.name // any name leads to the default registry
	}
	return "npm:" + name
}
