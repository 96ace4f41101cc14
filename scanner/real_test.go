package scanner_test

import (
	"os"
	"path"
	"slices"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/scanner"
)

var skillPackages = []string{"bmad-method-6.12.0.tgz", "ecc-universal-2.0.0.tgz", "elizaos-skills-2.0.0-beta.1.tgz"}

func unpack(tb testing.TB, tarball string) *tree.Tree {
	f, err := os.Open(testenv.Package(tb, tarball))
	if err != nil {
		tb.Fatal(err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		tb.Fatal(err)
	}
	files, err := tree.Unpack(f, info.Size(), extlock.Limits{})
	if err != nil {
		tb.Fatal(err)
	}
	return files
}

// skillsIn returns every folder that holds a SKILL.md.
func skillsIn(files *tree.Tree) (dirs []string) {
	for _, e := range files.Entries() {
		if path.Base(e.Path) == "SKILL.md" {
			dirs = append(dirs, path.Dir(e.Path))
		}
	}
	return dirs
}

// holdToTargets fails if more than 0.3% of the skills block or 10% need review.
func holdToTargets(t *testing.T, sources []*tree.Tree) {
	skills, blocked, reviewed := 0, 0, 0
	for _, files := range sources {
		for _, dir := range skillsIn(files) {
			r := scanner.Scan(t.Context(), files.Sub(dir), scanner.Options{Kind: extlock.Skill, Name: path.Base(dir)})
			if len(r.Problems) > 0 {
				t.Errorf("%s: %v", dir, r.Problems)
			}
			if skills++; blocks(r) {
				blocked++
				t.Logf("%s: %v", dir, r.Findings[0])
			} else if worst(r) == extlock.Medium {
				reviewed++
			}
		}
	}
	t.Logf("%d skills: %d blocked, %d to review", skills, blocked, reviewed)
	if skills < 800 || blocked*1000 > skills*3 || reviewed*10 > skills {
		t.Error("that misses the targets")
	}
}

func TestPublishedSkillsPass(t *testing.T) {
	var sources []*tree.Tree
	for _, tarball := range skillPackages {
		sources = append(sources, unpack(t, tarball))
	}
	holdToTargets(t, sources)
}

func TestPublishedServersPass(t *testing.T) {
	for tarball, can := range map[string]extlock.Capability{
		"modelcontextprotocol-server-filesystem-2026.8.31.tgz": "install:npm/minimatch",
		"modelcontextprotocol-server-memory-2026.8.31.tgz":     "env:MEMORY_FILE_PATH",
		"modelcontextprotocol-server-everything-2026.8.31.tgz": "env:PORT",
		"playwright-mcp-0.0.83.tgz":                            "install:npm/playwright",
		"upstash-context7-mcp-4.1.1.tgz":                       "env:CONTEXT7_API_KEY",
		"chrome-devtools-mcp-1.11.0.tgz":                       "net:play.googleapis.com",
	} {
		r := scanner.Scan(t.Context(), unpack(t, tarball).Unwrap(), scanner.Options{Kind: extlock.MCP})
		if blocks(r) || len(r.Problems) > 0 {
			t.Errorf("%s: %v %v", tarball, r.Findings, r.Problems)
		}
		if !slices.Contains(r.Capabilities, can) {
			t.Errorf("%s: no %s in %v", tarball, can, r.Capabilities)
		}
	}
}

// One of its scripts has a quote in a regular expression inside a template.
func TestAWholePackagePasses(t *testing.T) {
	if r := scanner.Scan(t.Context(), unpack(t, "ecc-universal-2.0.0.tgz").Unwrap(), scanner.Options{Kind: extlock.Plugin}); blocks(r) {
		t.Errorf("%v", r.Findings[0])
	}
}
