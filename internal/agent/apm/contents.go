package apm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/tree"
)

// OwnFolder holds what a package or a project wrote for apm.
const OwnFolder = ".apm"

// skillSources is a note in apm's copy of a plugin. Where it is, the skills below [OwnFolder] are spare copies.
const skillSources = OwnFolder + "/.plugin-skill-sources.json"

// A Part is one extension that apm deploys. Its name is the one that a host will know it by.
type Part struct {
	Kind       extlock.Kind
	Name, Path string
}

// NameAt returns the name of a part of this kind whose folder or file is at a path. Each host has its own suffixes for a file.
func (p Part) NameAt(deployed string) string {
	if p.Kind == extlock.Skill {
		return filepath.Base(deployed)
	}
	return strings.TrimSuffix(manifest.PromptName(filepath.Base(deployed)), ".instructions")
}

func fileOf(kind extlock.Kind, file string) Part {
	return Part{kind, Part{Kind: kind}.NameAt(file), file}
}

// Contents returns what apm would deploy from a package's files, whichever hosts it installs for.
func (d Dependency) Contents(files *tree.Tree) ([]Part, error) {
	entries, _ := fs.ReadDir(files, ".") // it fails only if there are no files
	isPlugin := manifest.IsPlugin(files, entries)
	declared, problems := manifest.Parts(files)
	var parts []Part
	for _, p := range declared {
		switch {
		case p.Kind == extlock.Skill && p.Path == ".":
			parts = append(parts, Part{p.Kind, path.Base(d.String()), p.Path})
		case p.Kind == extlock.Skill:
			parts = append(parts, Part{p.Kind, path.Base(p.Path), p.Path})
		case isPlugin && p.Kind == extlock.Prompt:
			parts = append(parts, fileOf(p.Kind, p.Path))
		case isPlugin:
			parts = append(parts, Part{p.Kind, p.Name, p.Path})
		}
	}
	if isPlugin && len(problems) > 0 {
		return nil, problems[0]
	}
	for _, e := range files.Entries() {
		found, err := partsIn(e)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.Path, err)
		}
		parts = append(parts, found...)
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(b.Kind, a.Kind) }) // skills first, since most can be said of them
	return slices.DeleteFunc(parts, func(p Part) bool { return p.Kind == extlock.Skill && !d.chooses(p) }), nil
}

func (d Dependency) chooses(skill Part) bool {
	return len(d.Skills) == 0 || skill.Path == "." || slices.ContainsFunc(d.Skills, func(s string) bool {
		return s == "*" || path.Base(s) == skill.Name
	})
}

// partsIn returns what a file is to apm, by the place that it has in its package.
func partsIn(e tree.Entry) ([]Part, error) {
	dir, name := path.Dir(e.Path), path.Base(e.Path)
	below := func(folder string) bool { return strings.HasPrefix(e.Path, OwnFolder+"/"+folder+"/") }
	switch {
	case e.Link != "":
	case name == "SKILL.md" && path.Dir(dir) == OwnFolder+"/skills":
		return []Part{{extlock.Skill, path.Base(dir), dir}}, nil
	case dir == "." && (strings.HasSuffix(name, ".prompt.md") || strings.HasSuffix(name, ".agent.md")),
		path.Ext(name) == ".md" && (below("prompts") || below("agents")):
		return []Part{fileOf(extlock.Prompt, e.Path)}, nil
	case strings.HasSuffix(name, ".instructions.md") && (dir == "." || below("instructions")):
		return []Part{fileOf(extlock.Instructions, e.Path)}, nil
	case below("extensions"):
		return nil, errors.New("is code for Copilot's canvas, which no lock holds")
	case path.Ext(name) == ".json" && (dir == "hooks" || dir == OwnFolder+"/hooks"):
		return hooksIn(e)
	}
	return nil, nil
}

func hooksIn(e tree.Entry) (parts []Part, err error) {
	data, err := e.ReadAll()
	if err != nil {
		return nil, err
	}
	doc, err := conf.Parse(data, conf.JSONC)
	if events := doc.Get("hooks"); events != nil {
		doc = events
	}
	for _, event := range doc.Fields() {
		if len(event.Value.List()) > 0 {
			parts = append(parts, Part{extlock.Hook, event.Key, e.Path})
		}
	}
	return parts, err
}

// OwnFiles returns those of a project's files that apm deploys as if they were a package.
func OwnFiles(project string, limits extlock.Limits) (*tree.Tree, error) {
	own, err := tree.Dir(filepath.Join(project, OwnFolder), limits, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return tree.New(nil), nil
	} else if err != nil {
		return nil, err
	}
	entries := slices.Clone(own.Entries())
	for i := range entries {
		entries[i].Path = OwnFolder + "/" + entries[i].Path
	}
	return tree.New(entries), nil
}

// NotFrom returns the first file in apm's copy of a package whose content is nowhere in the package's source, or "".
// apm moves files about in its copy, and writes a manifest and two notes of its own.
func NotFrom(source, copied *tree.Tree) (string, error) {
	known := map[[sha256.Size]byte]bool{}
	for _, files := range []*tree.Tree{source, copied} {
		for _, e := range files.Entries() {
			if e.Link != "" || e.Special || e.Path == ManifestFile || e.Path == skillSources || Omits(e.Path) {
				continue
			}
			content, err := e.ReadAll()
			if err != nil {
				return "", err
			}
			if sum := sha256.Sum256(content); files == source {
				known[sum] = true
			} else if !known[sum] {
				return e.Path, nil
			}
		}
	}
	return "", nil
}

// WithoutSpares returns apm's copy of a package without the skills that it does not install from.
func WithoutSpares(copied *tree.Tree) *tree.Tree {
	_, hasSpares := copied.Lookup(skillSources)
	return copied.Filter(func(e tree.Entry) bool { return !hasSpares || !strings.HasPrefix(e.Path, OwnFolder+"/skills/") })
}

// Omits reports whether apm leaves a file out of its copy of a skill.
func Omits(name string) bool {
	return path.Base(name) == ".apm-pin" || path.Ext(name) == ".pyc" || slices.Contains(strings.Split(name, "/"), "__pycache__")
}

var markdownLink = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\[[^\]]+\]\()([^)#?]+)([^)]*\))`) })

// replaceLinks gives each Markdown link the target that f returns.
func replaceLinks(content []byte, f func(target string) string) []byte {
	return markdownLink().ReplaceAllFunc(content, func(link []byte) []byte {
		m := markdownLink().FindSubmatch(link)
		return slices.Concat(m[1], []byte(f(string(m[2]))), m[3])
	})
}

// Skill returns a skill's files as apm writes them to a folder, from which up leads to apm's lock.
// A link in Markdown to another file of the package is made to lead into apm's copy of the package.
func (d Dependency) Skill(files *tree.Tree, skill Part, up string) (*tree.Tree, error) {
	var entries []tree.Entry
	for _, e := range files.Sub(skill.Path).Entries() {
		if e.Link != "" || e.Special || Omits(e.Path) {
			continue
		}
		if path.Ext(e.Path) == ".md" {
			content, err := e.ReadAll()
			if err != nil {
				return nil, err
			}
			dir := path.Dir(e.Path)
			rewritten := tree.Bytes(e.Path, replaceLinks(content, func(target string) string {
				inPackage := path.Join(skill.Path, dir, target)
				if _, exists := files.Lookup(inPackage); !exists || skill.Path == "." || strings.HasPrefix(inPackage, skill.Path+"/") {
					return target
				}
				return path.Join(strings.Repeat("../", strings.Count(e.Path, "/")), up, d.Folder(), inPackage)
			}))
			rewritten.Exec = e.Exec
			e = rewritten
		}
		entries = append(entries, e)
	}
	return tree.New(entries), nil
}

// SameButForLinks reports whether a copy of a Markdown file differs from its source only in the links that apm rewrites.
func SameButForLinks(source, copied []byte) bool {
	lastName := func(target string) string {
		if strings.Contains(target, "../") {
			return "../" + path.Base(target)
		}
		return target
	}
	return bytes.Equal(replaceLinks(source, lastName), replaceLinks(copied, lastName))
}
