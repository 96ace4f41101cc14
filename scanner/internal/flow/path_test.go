package flow_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/keyword"
)

// tableEntries returns every short string in the files that classify paths.
func tableEntries(t *testing.T) (entries []string) {
	for _, name := range []string{"path.go", "store.go", "place.go", "place_host.go"} {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING && len(literal.Value) < 60 {
				entry, _ := strconv.Unquote(literal.Value)
				entries = append(entries, strings.Trim(entry, "/"))
			}
		}
	}
	return entries
}

func TestThePrefiltersOfPathsMissNoEntry(t *testing.T) {
	defer keyword.Bypassed.Store(false)
	type class struct {
		store flow.Taint
		place flow.Place
	}
	classify := func(path string, bypassed bool) (c class) {
		keyword.Bypassed.Store(bypassed)
		_, c.store = flow.Store(path)
		c.place, _ = flow.PlaceOf(path)
		return c
	}
	known := 0
	for _, entry := range tableEntries(t) {
		for _, shape := range []string{"§", "~/§", "/§", "~/x/§/y", "~/§/settings.json", "~/§/skills/a/SKILL.md", "${dir}/x§"} {
			path := strings.Replace(shape, "§", entry, 1)
			want := classify(path, true)
			if want != (class{}) {
				known++
			}
			if got := classify(path, false); got != want {
				t.Errorf("%s is %v, and %v without the prefilters", path, got, want)
			}
		}
	}
	if known < 500 {
		t.Errorf("only %d paths were classified, so the tables were not found", known)
	}
}

// A write to anywhere that a host loads from has to be seen as one.
func TestEveryPlaceThatAHostLoadsFromIsKnown(t *testing.T) {
	home, project := t.TempDir(), t.TempDir()
	written := strings.NewReplacer(filepath.ToSlash(home), "~", filepath.ToSlash(project)+"/", "")
	for _, system := range []string{"linux", "darwin", "windows"} {
		loads := host.Open(host.Env{Home: home, Project: project, GOOS: system}).LoadPaths()
		if len(loads) < 50 {
			t.Fatalf("only %d places on %s", len(loads), system)
		}
		for _, load := range loads {
			path := written.Replace(filepath.ToSlash(load.Path))
			switch {
			case load.File:
			case load.Kind == extlock.Skill:
				path += "/a/SKILL.md"
			case load.Kind == extlock.Plugin:
				path += "/a/hooks/hooks.json"
			case load.Kind.Defined():
				path += "/a.json"
			default:
				path += "/a.md"
			}
			if place, _ := flow.PlaceOf(path); place == flow.Elsewhere {
				t.Errorf("%s: %s", load.Kind, path)
			}
		}
	}
}
