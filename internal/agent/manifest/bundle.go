// Package manifest reads what extensions say about themselves: front matter,
// the plugin manifests of every host, and entries for servers and hooks.
package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
)

// A Bundle is a folder that is a skill or a plugin.
type Bundle struct {
	Dir  string
	Kind extlock.Kind
	// Name and Description are the bundle's own text, and empty when it has
	// none that can be read.
	Name, Description string

	// Unread is the skill's file in Dir, as long as the two have not been read from it.
	Unread string
}

// Described returns a bundle from [Locate] with its name and description. Fsys
// holds it at Dir.
func (b Bundle) Described(fsys fs.FS) Bundle {
	if b.Unread == "" {
		return b
	}
	data, _ := readFile(fsys, path.Join(b.Dir, b.Unread)) // still a skill, with no name
	front := FrontMatter(data)
	return Bundle{Dir: b.Dir, Kind: b.Kind, Name: Name(front.Get("name")), Description: strings.TrimSpace(front.Get("description").Str())}
}

// A format is one host's plugin manifest.
type format struct {
	path   string
	syntax conf.Syntax
	// claims tells a manifest from another file of that name. Where it is nil
	// the name is enough, and a file that does not parse still makes a plugin.
	claims func(*conf.Value) bool
}

var formats = []format{
	{path: ClaudeManifest, syntax: conf.JSONC},
	{path: ".codex-plugin/plugin.json", syntax: conf.JSONC},
	{path: ".cursor-plugin/plugin.json", syntax: conf.JSONC},
	{path: ".github/plugin/plugin.json", syntax: conf.JSONC},
	{path: ".plugin/plugin.json", syntax: conf.JSONC},
	{path: "gemini-extension.json", syntax: conf.JSONC},
	{path: "openclaw.plugin.json", syntax: conf.JSON5},
	{path: "raven-plugin.toml", syntax: conf.TOML},
	{"plugin.json", conf.JSONC, named},
	{"plugin.yaml", conf.YAML, named},
	{"plugin.yml", conf.YAML, named},
	{"manifest.json", conf.JSON, func(v *conf.Value) bool {
		return v.First("manifest_version", "mcpb_version", "dxt_version") != nil && v.Get("server").Is(conf.Object)
	}},
	{"package.json", conf.JSON, func(v *conf.Value) bool { return v.Get("openclaw", "extensions") != nil }},
}

func named(v *conf.Value) bool { return v.First("name", "id").Str() != "" }

// A document is a manifest that was found; value is nil if it has an error.
type document struct {
	path  string
	value *conf.Value
	err   error
}

// manifests reads the plugin manifests of dir, whose entries are given.
func manifests(fsys fs.FS, dir string, entries []fs.DirEntry) []document {
	var found []document
	for _, f := range formats {
		top, _, _ := strings.Cut(f.path, "/")
		if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == top }) {
			continue
		}
		v, err := parseFile(fsys, path.Join(dir, f.path), f.syntax)
		if !missing(err) && (f.claims == nil || f.claims(v)) {
			found = append(found, document{f.path, v, err})
		}
	}
	return found
}

// Identify reports whether dir itself is a plugin, by any host's manifest, or
// a skill. A folder that is both is a plugin.
func Identify(fsys fs.FS, dir string) (Bundle, bool) {
	dir = path.Clean(dir)
	entries, _ := fs.ReadDir(fsys, dir) // a folder that cannot be listed is no bundle
	b, ok := identify(fsys, dir, entries)
	return b.Described(fsys), ok
}

func identify(fsys fs.FS, dir string, entries []fs.DirEntry) (Bundle, bool) {
	if docs := manifests(fsys, dir, entries); len(docs) > 0 && !holdsManifest(dir) {
		b := Bundle{Dir: dir, Kind: extlock.Plugin}
		for _, d := range docs {
			v, id := d.value, d.value.First("name", "id")
			switch d.path {
			case "raven-plugin.toml":
				v = v.Get("plugin")
				id = v.Get("id")
			case "openclaw.plugin.json", "plugin.yaml", "plugin.yml":
				id = v.First("id", "name")
			}
			b.Name = cmp.Or(b.Name, Name(id))
			b.Description = cmp.Or(b.Description, strings.TrimSpace(v.Get("description").Str()))
		}
		return b, true
	}
	file := SkillFile(entries)
	if file == "" {
		return Bundle{}, false
	}
	return Bundle{Dir: dir, Kind: extlock.Skill, Unread: file}, true
}

// holdsManifest reports whether dir is where a plugin keeps its plugin.json.
func holdsManifest(dir string) bool {
	base := path.Base(dir)
	return base[0] == '.' && strings.HasSuffix(base, "plugin") || strings.HasSuffix("/"+dir, "/.github/plugin")
}

// Find returns every skill and plugin at any depth, nested ones too, sorted by
// Dir. It follows no link to a folder, and skips node_modules and .git.
func Find(fsys fs.FS) []Bundle {
	found := Locate(fsys)
	for i, b := range found {
		found[i] = b.Described(fsys)
	}
	return found
}

// Locate is [Find] without reading any skill's file.
func Locate(fsys fs.FS) []Bundle {
	var found []Bundle
	walk(fsys, ".", func(dir string, entries []fs.DirEntry) bool {
		if b, ok := identify(fsys, dir, entries); ok {
			found = append(found, b)
		}
		return true
	})
	slices.SortFunc(found, func(a, b Bundle) int { return cmp.Compare(a.Dir, b.Dir) })
	return found
}

// walk visits folders until visit returns false.
func walk(fsys fs.FS, dir string, visit func(dir string, entries []fs.DirEntry) bool) bool {
	entries, _ := fs.ReadDir(fsys, dir) // whoever fingerprints the folder reports this
	if !visit(dir, entries) {
		return false
	}
	for _, e := range entries {
		if e.IsDir() && e.Name() != "node_modules" && e.Name() != ".git" && !walk(fsys, path.Join(dir, e.Name()), visit) {
			return false
		}
	}
	return true
}

// SkillFile returns the name of the SKILL.md, in any letter case, among a
// folder's entries, or "".
func SkillFile(entries []fs.DirEntry) string {
	name := ""
	for _, e := range entries {
		if strings.EqualFold(e.Name(), "SKILL.md") && !e.IsDir() && name != "SKILL.md" {
			name = e.Name()
		}
	}
	return name
}

// Name returns v as a name: one line of text, or "".
func Name(v *conf.Value) string {
	name := strings.TrimSpace(v.Scalar())
	if len(name) > 255 || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return ""
	}
	return name
}

// FrontMatter returns the YAML at the top of a Markdown file, with the file's
// line numbers, or nil. Where the whole is not valid YAML, hosts still use
// what they can, so each top-level key that can be read alone is kept.
func FrontMatter(data []byte) *conf.Value {
	whole, blocks := frontBlocks(data)
	if whole == nil {
		return nil
	}
	if v, err := conf.Parse(whole, conf.YAML); err == nil {
		return v
	}
	return salvage(blocks)
}

// SkillName returns the name in the file of the skill in a folder. It parses that
// key alone, and not even that where it repeats the folder's name, as most do.
func SkillName(data []byte, folder string) string {
	_, blocks := frontBlocks(data)
	blocks = slices.DeleteFunc(blocks, func(b []byte) bool { return !bytes.HasPrefix(bytes.TrimLeft(b, `"'`), []byte("name")) })
	if len(blocks) == 1 && string(blocks[0]) == "name: "+folder+"\n" && !strings.ContainsAny(folder, ` "'`) {
		return folder
	}
	return Name(salvage(blocks).Get("name"))
}

// frontBlocks returns the front matter, and the lines of each top-level key in it.
func frontBlocks(data []byte) (whole []byte, blocks [][]byte) {
	if !bytes.HasPrefix(data, []byte("---")) {
		data = text.Decode(data)
	}
	start, end := 0, 0
	for line := range bytes.Lines(data) {
		fence := string(bytes.TrimRight(line, " \t\r\n")) == "---"
		switch {
		case end == 0 && !fence:
			return nil, nil
		case end > 0 && (fence || !bytes.ContainsAny(line[:1], " \t\r\n-#")):
			blocks, start = append(blocks, data[start:end]), end
		}
		if end > 0 && fence {
			return data[:end], blocks
		}
		end += len(line)
	}
	return nil, nil
}

func salvage(blocks [][]byte) *conf.Value {
	var members []conf.Member
	for _, block := range blocks {
		v, err := conf.Parse(block, conf.YAML)
		if key, rest, _ := strings.Cut(string(block), ":"); err != nil && key == "description" {
			v = v.With(key, conf.NewString(strings.TrimSpace(rest))) // most often it holds a colon
		}
		members = append(members, v.Fields()...)
	}
	return conf.NewObject(members...)
}

// readFile neither opens a FIFO nor reads past the limit for a settings file.
func readFile(fsys fs.FS, name string) ([]byte, error) {
	in, err := fs.Stat(fsys, name)
	switch limit := (extlock.Limits{}).OrDefault().ReplyBytes; {
	case err != nil:
		return nil, err
	case !in.Mode().IsRegular():
		return nil, errors.New("is not a regular file")
	case in.Size() > limit:
		return nil, fmt.Errorf("is larger than the limit of %s", tree.Size(limit))
	}
	return fs.ReadFile(fsys, name)
}

func parseFile(fsys fs.FS, name string, syntax conf.Syntax) (*conf.Value, error) {
	data, err := readFile(fsys, name)
	if err != nil {
		return nil, err
	}
	v, err := conf.Parse(data, syntax)
	if err != nil {
		return nil, err
	}
	return v, nil
}

// IsPlugin reports whether the top of fsys, whose entries are given, has a plugin manifest.
func IsPlugin(fsys fs.FS, entries []fs.DirEntry) bool { return len(manifests(fsys, ".", entries)) > 0 }

// Version returns the version that a plugin's manifest states, or "".
func Version(fsys fs.FS) (version string) {
	entries, _ := fs.ReadDir(fsys, ".") // whoever fingerprints the folder reports this
	for _, d := range manifests(fsys, ".", entries) {
		version = cmp.Or(version, Name(d.value.Get("version")))
	}
	return version
}
