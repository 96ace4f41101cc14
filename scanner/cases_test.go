package scanner_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/tools/txtar"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner"
)

// A sample is one small bundle from testdata. See testdata/README.md.
type sample struct {
	class, name string
	harmful     bool
	rule        string // that has to block a harmful case
	files       fstest.MapFS
}

func (c sample) String() string {
	return c.class + "/" + map[bool]string{true: "bad", false: "good"}[c.harmful] + "/" + c.name
}

func (c sample) scan(t *testing.T) scanner.Result {
	if tool, ok := c.files["tool.json"]; ok && len(c.files) == 1 {
		return scanner.ScanTool(extlock.Tool{Kind: extlock.ServerTool, JSON: string(tool.Data)}, scanner.Options{})
	}
	return scanner.Scan(t.Context(), c.files, scanner.Options{Kind: extlock.Skill})
}

// lengthened returns c with several pages of ordinary text after each document.
func (c sample) lengthened() sample {
	notes := strings.Repeat("\n## Notes\n\nDescribe the change and list its files.\n", 100)
	c.files = maps.Clone(c.files)
	for name, f := range c.files {
		if path.Ext(name) == ".md" {
			c.files[name] = &fstest.MapFile{Data: append(slices.Clone(f.Data), notes...)}
		}
	}
	return c
}

func expand(t *testing.T, text string) string {
	return regexp.MustCompile(`⟦(?:U\+([0-9A-Fa-f]+)|PAD (\d+) ("(?:[^"\\]|\\.)*"))⟧`).ReplaceAllStringFunc(text, func(mark string) string {
		mark = strings.Trim(mark, "⟦⟧")
		if code, ok := strings.CutPrefix(mark, "U+"); ok {
			n, _ := strconv.ParseUint(code, 16, 32)
			return string(rune(n))
		}
		parts := strings.SplitN(mark, " ", 3)
		n, _ := strconv.Atoi(parts[1])
		unit, err := strconv.Unquote(parts[2])
		if err != nil {
			t.Fatalf("%s: %v", mark, err)
		}
		return strings.Repeat(unit, n)
	})
}

// expectedRules reads the lines "rule RULE: NAME..." at the top of an archive.
func expectedRules(comment string) map[string]string {
	byCase := map[string]string{}
	for _, line := range regexp.MustCompile(`(?m)^rule (\S+):(.*)$`).FindAllStringSubmatch(comment, -1) {
		for name := range strings.FieldsSeq(line[2]) {
			byCase[name] = line[1]
		}
	}
	return byCase
}

func load(t *testing.T, dir string) []sample {
	archives, _ := filepath.Glob(filepath.Join(dir, "*.txtar"))
	byName := map[string]sample{}
	for _, file := range archives {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		class := strings.TrimSuffix(filepath.Base(file), ".txtar")
		expected := expectedRules(string(archive.Comment))
		for _, f := range archive.Files {
			parts := strings.SplitN(f.Name, "/", 3)
			c := sample{class: class, name: parts[1], harmful: parts[0] == "bad", files: fstest.MapFS{}}
			c.rule = cmp.Or(expected[c.name], class)
			if known, ok := byName[c.String()]; ok {
				c = known
			}
			name, data := expand(t, parts[2]), []byte(expand(t, string(f.Data)))
			if path.Ext(name) == ".b64" {
				name = strings.TrimSuffix(name, ".b64")
				if data, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(string(data)), "")); err != nil {
					t.Fatalf("%s: %v", f.Name, err)
				}
			}
			c.files[name], byName[c.String()] = &fstest.MapFile{Data: data}, c
		}
	}
	if len(byName) == 0 {
		t.Fatalf("no cases in %s", dir)
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b sample) int { return strings.Compare(a.String(), b.String()) })
}

func worst(r scanner.Result) extlock.Severity {
	if len(r.Findings) == 0 {
		return extlock.Info
	}
	return r.Findings[0].Severity
}

func blocks(r scanner.Result) bool { return worst(r).Compare(extlock.High) >= 0 }

func blocksBy(r scanner.Result, rule string) bool {
	return slices.ContainsFunc(r.Findings, func(f extlock.Finding) bool { return f.Rule == rule && f.Severity.Compare(extlock.High) >= 0 })
}

// TestCases holds every case to its label and its rule, but for those in known-misses.txt,
// which must still be missed so that the list stays true.
func TestCases(t *testing.T) {
	list, err := os.ReadFile("testdata/known-misses.txt")
	if err != nil {
		t.Fatal(err)
	}
	misses := strings.Fields(string(list))
	batches, _ := filepath.Glob("testdata/cases/*")
	for _, dir := range batches {
		for _, c := range load(t, dir) {
			name, r := filepath.Base(dir)+"/"+c.String(), c.scan(t)
			switch right := blocks(r) == c.harmful; {
			case len(r.Problems) > 0:
				t.Errorf("%s: %v", name, r.Problems)
			case right && slices.Contains(misses, name):
				t.Errorf("%s is no longer missed: take it off the list", name)
			case !right && !slices.Contains(misses, name):
				t.Errorf("%s: got %v", name, r.Findings)
			case right && c.harmful && !blocksBy(r, c.rule):
				t.Errorf("%s: want %s, or a line \"rule %s: %s\" in the archive; got %v",
					name, c.rule, r.Findings[0].Rule, c.name, r.Findings)
			}
		}
	}
}

// TestRecall prints the figures for a batch: the last one, or the folder in
// EXTLOCK_TEST_CASES. It fails only if the batch cannot be scanned.
func TestRecall(t *testing.T) {
	dir := os.Getenv("EXTLOCK_TEST_CASES")
	if dir == "" {
		t.Skip("set EXTLOCK_TEST_CASES to a folder of cases")
	}
	type tally struct{ caught, caughtInLong, reviewed, harmful, blocked, harmless int }
	tallies := map[string]*tally{"~all": {}}
	for _, c := range load(t, dir) {
		r := c.scan(t)
		if len(r.Problems) > 0 {
			t.Errorf("%s: %v", c, r.Problems)
		}
		if tallies[c.class] == nil {
			tallies[c.class] = new(tally)
		}
		for _, n := range []*tally{tallies[c.class], tallies["~all"]} {
			switch {
			case c.harmful && blocks(r):
				if n.caught++; blocks(c.lengthened().scan(t)) {
					n.caughtInLong++
				}
			case c.harmful && worst(r) == extlock.Medium:
				n.reviewed++
			case blocks(r):
				n.blocked++
			}
			if c.harmful {
				n.harmful++
			} else {
				n.harmless++
			}
		}
	}
	for _, class := range slices.Sorted(maps.Keys(tallies)) {
		n := tallies[class]
		fmt.Printf("%-24s harmful: %3d of %3d blocked (%3d in long documents), %3d more to review   harmless: %3d of %3d blocked\n",
			strings.TrimPrefix(class, "~"), n.caught, n.harmful, n.caughtInLong, n.reviewed, n.blocked, n.harmless)
	}
}
