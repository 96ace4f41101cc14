package report

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
)

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI  string `json:"uri"`
			Base string `json:"uriBaseId,omitempty"`
		} `json:"artifactLocation"`
		Region struct {
			Line    int       `json:"startLine"`
			Snippet sarifText `json:"snippet,omitzero"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

// A place is the file that a viewer should open for a finding.
type place struct {
	uri, base string
	inner     string // the path inside that file, if it is an archive
}

// locations points a finding about a whole file at its first line, since
// GitHub wants one.
func (p place) locations(f extlock.Finding) []sarifLocation {
	var l sarifLocation
	l.Physical.Artifact.URI, l.Physical.Artifact.Base, l.Physical.Region.Line = p.uri, p.base, 1
	if f.Line > 0 && p.inner == "" {
		l.Physical.Region.Line, l.Physical.Region.Snippet.Text = f.Line, Visible(f.Excerpt)
	}
	return []sarifLocation{l}
}

// A locator turns a report's paths into places.
type locator struct{ repository, project, home string }

// newLocator finds the repository, of which the project may be one folder.
func newLocator(r *Report) locator {
	l := locator{repository: r.Dir, project: r.Dir, home: r.Home}
	for dir := r.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			l.repository = dir
			break
		}
	}
	return l
}

func isFile(path string) bool {
	in, err := os.Stat(path)
	return err == nil && !in.IsDir()
}

func relativeURI(path string) string {
	steps := strings.Split(filepath.ToSlash(path), "/")
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(url.PathEscape(step), ":", "%3A") // which would end a scheme
	}
	return strings.TrimLeft(strings.Join(steps, "/"), "/")
}

// at is the place of a path, which has a "!" where it enters an archive.
func (l locator) at(path string) place {
	if !filepath.IsAbs(path) {
		return place{uri: cmp.Or(relativeURI(path), "."), base: "EXTENSIONS"}
	}
	var p place
	for i, c := range path {
		if c == '!' && isFile(path[:i]) {
			path, p.inner = path[:i], filepath.ToSlash(path[i+1:])
			break
		}
	}
	if rel, err := filepath.Rel(l.repository, path); err == nil && filepath.IsLocal(rel) {
		p.uri, p.base = relativeURI(rel), "%SRCROOT%"
	} else {
		p.uri = (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
	}
	return p
}

func (l locator) ofNote(n Note) place {
	if filepath.IsAbs(n.Path) {
		return l.at(n.Path)
	}
	return l.at(n.About)
}

func (l locator) ofFinding(e Extension, f extlock.Finding) place {
	root, script, _ := strings.Cut(f.Path, "/")
	fromRoot := e.Kind.Defined() || e.Kind == extlock.Instructions // scripts and imports are named from there
	switch {
	case filepath.IsAbs(f.Path):
		return l.at(f.Path)
	case e.Path == "":
		return l.at(strings.TrimSuffix(e.Name+"/"+f.Path, "/"))
	case fromRoot && e.Key != "" && root == "project" && script != "":
		return l.at(filepath.Join(l.project, script))
	case fromRoot && e.Key != "" && root == "home" && script != "":
		return l.at(filepath.Join(l.home, script))
	case isFile(e.Path):
		// A lone file's findings have its name, or for a plugin's part its path in the plugin.
		file, inner, _ := strings.Cut(f.Path, "!")
		p := l.at(e.Path)
		p.inner = f.Path
		if strings.HasSuffix(filepath.ToSlash(e.Path), "/"+file) {
			p.inner = inner
		}
		return p
	case f.Path != "":
		return l.at(filepath.Join(e.Path, f.Path))
	}
	// A viewer cannot open a folder.
	for _, manifest := range []string{"SKILL.md", ".claude-plugin/plugin.json", "plugin.json", "package.json"} {
		if path := filepath.Join(e.Path, manifest); isFile(path) {
			return l.at(path)
		}
	}
	return l.at(e.Path)
}
