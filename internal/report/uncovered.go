package report

import (
	"fmt"
	"slices"
	"strings"
)

// uncovered says in one line which extensions run code that the lock does not hold.
func (t *term) uncovered(r *Report, groups []*family) {
	if !slices.Contains([]string{"lock", "pin", "verify"}, r.Command) || t.style.Quiet || t.style.Verbose {
		return
	}
	var gaps []string
	for _, g := range groups {
		if len(g.Uncovered) == 0 || g.Action == Pruned || g.Action == Unpinned {
			continue
		}
		words := g.Uncovered[0]
		if more := len(g.Uncovered) - 1; more > 0 {
			words += fmt.Sprintf("; and %d more", more)
		}
		gaps = append(gaps, g.Name+" ("+words+")")
	}
	const most = 3
	if len(gaps) > most {
		gaps = append(gaps[:most], fmt.Sprintf("and %d more, which --verbose shows", len(gaps)-most))
	}
	if gaps != nil {
		t.line("Some code is not locked: %s", strings.Join(gaps, ", "))
	}
}
