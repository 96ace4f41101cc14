package main_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/dev/testenv"
	"github.com/extlock/extlock/internal/report"
)

// A recipe is a block of docs/inventory.md, and the answer that it has to give for a fleet.
type recipe struct {
	name, script string
	want         []string
}

// writeFleet writes the rows of some machines, each with ten skills and a server of forty packages, as list writes them.
func writeFleet(a *account, machines int) (recipes []recipe) {
	a.ok(os.Mkdir(filepath.Join(a.project, "rows"), 0o777))
	var has, drifts []string
	unapproved := map[string]int{}
	for m := range machines {
		like := report.Item{
			Machine: fmt.Sprint("laptop-", m), User: "ana", Time: time.Now().UTC().Truncate(time.Second), Scope: extlock.Project,
			Project: "/home/ana/site", Lock: extlock.Locked, Approval: report.IsApproved, Verdict: extlock.Pass,
		}
		var inventory report.Inventory
		for i := range 51 {
			row := like
			row.Kind, row.Name, row.Digest = "skill", fmt.Sprint("s", i), fmt.Sprintf("h1:%043d=", i)
			switch {
			case i == 0 && m%7 == 0:
				row.Lock, drifts = extlock.Drifted, append(drifts, row.Machine+" /home/ana/site s0 drifted")
			case i < 4 && m%(i+2) == 1:
				row.Approval = report.IsUnapproved
				unapproved["skill "+row.Name+" "+row.Digest]++
			case i == 10:
				row.Kind, row.Name = "mcp", "notes"
			case i > 10:
				row.Kind, row.Parent, row.From = report.Package, "notes", "lock"
				row.Name = strings.Replace(row.Name, "s11", "left-pad", 1)
				row.Release(extlock.Pin{Type: extlock.SourceNPM, Source: "npm:" + row.Name, Version: fmt.Sprint("1.3.", m%5)})
				if i == 11 && m%5 == 0 {
					has = append(has, row.Machine+" /home/ana/site notes")
				}
			}
			inventory.Rows = append(inventory.Rows, row)
		}
		var lines bytes.Buffer
		a.ok(inventory.JSONLines(&lines))
		a.ok(os.WriteFile(filepath.Join(a.project, "rows", like.Machine+".jsonl"), lines.Bytes(), 0o666))
	}
	var counts []string
	for what, n := range unapproved {
		counts = append(counts, fmt.Sprint(n, " ", what))
	}
	page := a.read(filepath.Join(testenv.Root(), "docs", "inventory.md"))
	blocks := regexp.MustCompile("(?ms)^```sh\n(.*?)^```").FindAllStringSubmatch(page, -1)
	if len(blocks) != 6 {
		a.tb.Fatalf("the page has %d recipes, and 6 are known", len(blocks))
	}
	for i, block := range blocks {
		name := []string{"has", "drifts", "unapproved"}[i/2] + "/" + []string{"duckdb", "jq"}[i%2]
		recipes = append(recipes, recipe{name, block[1], [][]string{has, drifts, counts}[i/2]})
	}
	return recipes
}

func (r recipe) check(tb testing.TB, a *account) {
	testenv.Program(tb, filepath.Base(r.name))
	out, err := a.command("sh", "-ec", r.script).Output()
	if err != nil {
		tb.Fatalf("%s: %v", r.script, err)
	}
	records, _ := csv.NewReader(bytes.NewReader(out)).ReadAll()
	if strings.HasSuffix(r.name, "duckdb") {
		records = records[1:]
	}
	var got []string
	for _, record := range records {
		got = append(got, strings.Join(record, " "))
	}
	if slices.Sort(got); len(got) == 0 || !slices.Equal(got, slices.Sorted(slices.Values(r.want))) {
		tb.Errorf("%s gave %d rows, such as %q; want %d", r.name, len(got), got[:min(len(got), 3)], len(r.want))
	}
}

func TestInventoryRecipes(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	for _, r := range writeFleet(a, 30) {
		t.Run(r.name, func(t *testing.T) { r.check(t, a) })
	}
}

// BenchmarkRecipes has the target that each answers over the rows of 10,000 machines.
func BenchmarkRecipes(b *testing.B) {
	a := newAccount(b)
	for _, r := range writeFleet(a, 10_000) {
		b.Run(r.name, func(b *testing.B) {
			for b.Loop() {
				r.check(b, a)
			}
		})
	}
}
