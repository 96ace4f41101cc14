package apm

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/text"
)

// A Manifest is the apm.yml of a project or a package.
type Manifest struct {
	wants []want
	// Servers has each MCP or language server, by name. One that a registry defines is nil.
	Servers map[string]*extlock.Definition
	// Lifecycle is set if it has commands that apm runs during an install.
	Lifecycle bool
}

// A want is a package that a manifest asks for.
type want struct {
	written string
	place   string // its host, repository and path, or its local folder
	ref     string
	skills  []string
}

// ReadManifest reads the manifest at the top of files. Only a project's own devDependencies are installed.
func ReadManifest(files fs.FS, isProject bool) (Manifest, error) {
	m := Manifest{Servers: map[string]*extlock.Definition{}}
	data, err := fs.ReadFile(files, ManifestFile)
	if errors.Is(err, fs.ErrNotExist) && !isProject {
		return m, nil
	} else if err != nil {
		return m, err
	}
	doc, err := conf.Parse(text.Decode(data), conf.YAML)
	if err != nil {
		return m, fmt.Errorf("%s: %w", ManifestFile, err)
	}
	tables := []*conf.Value{doc.Get("dependencies")}
	if isProject {
		tables, m.Lifecycle = append(tables, doc.Get("devDependencies")), len(doc.Get("lifecycle").Fields()) > 0
	}
	for _, table := range tables {
		for _, v := range table.Get("apm").List() {
			m.wants = append(m.wants, readWant(v))
		}
		for _, v := range slices.Concat(table.Get("mcp").List(), table.Get("lsp").List()) {
			m.Servers[cmp.Or(v.Str(), v.Get("name").Str())] = readServer(v)
		}
	}
	return m, nil
}

// readWant leaves the place empty for a spelling that it does not know, so that no lock holds it.
func readWant(v *conf.Value) want {
	address, ref, _ := strings.Cut(v.Str(), "#")
	w := want{written: v.Str(), ref: ref}
	folder := ""
	if v.Is(conf.Object) {
		address, folder = v.Get("git").Str(), v.Get("path").Str()
		w = want{written: string(v.JSON()), ref: v.Get("ref").Scalar(), skills: v.Get("skills").Strings()}
		unknown := func(m conf.Member) bool {
			return !slices.Contains([]string{"git", "path", "ref", "skills", "targets", "type", "allow_insecure"}, m.Key)
		}
		if slices.ContainsFunc(v.Fields(), unknown) {
			return w
		}
	}
	if local := cmp.Or(address, folder); strings.HasPrefix(local, ".") {
		w.place = path.Clean(local)
		return w
	}
	host, repository := splitAddress(address)
	w.place = strings.ToLower(path.Join(host, repository, folder))
	return w
}

func readServer(v *conf.Value) *extlock.Definition {
	if !v.Get("registry").False() {
		return nil
	}
	entry := conf.NewObject(conf.Member{Key: "type", Value: conf.NewString(strings.TrimPrefix(v.Get("transport").Str(), "streamable-"))})
	for _, m := range v.Fields() {
		if !slices.Contains([]string{"name", "registry", "transport"}, m.Key) {
			entry = entry.With(m.Key, m.Value)
		}
	}
	def, err := manifest.Common().Read(entry)
	if err != nil {
		return nil
	}
	return def
}

// Unpinned returns the first package that the manifest asks for and the lock
// does not pin in just that way, or "". apm would resolve that one afresh.
func (m Manifest) Unpinned(lock []Dependency) string {
	for _, w := range m.wants {
		if !slices.ContainsFunc(lock, w.isMetBy) {
			return cmp.Or(w.written, "a package with no name")
		}
	}
	return ""
}

func (w want) isMetBy(d Dependency) bool {
	place := strings.ToLower(path.Join(d.Host, d.Repository, d.Path))
	if d.Local != "" {
		place = path.Clean(d.Local)
	}
	sameSkills := slices.Equal(slices.Sorted(slices.Values(w.skills)), slices.Sorted(slices.Values(d.Skills)))
	return w.place == place && w.ref == d.Ref && sameSkills
}
