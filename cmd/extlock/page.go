package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/report"
)

// A page is the text of a command whose result is no report.
type page []string

// add appends a line. Nothing in it can act on a terminal.
func (p *page) add(format string, args ...any) {
	*p = append(*p, report.Visible(fmt.Sprintf(format, args...)))
}

func (a *app) write(out io.Writer, p page) error {
	if len(p) == 0 {
		return nil
	}
	_, err := fmt.Fprintln(out, report.Wrap(strings.Join(p, "\n"), columns(out)))
	return err
}

// most is how many names a line lists.
func (a *app) most() int {
	if a.verbose {
		return math.MaxInt32
	}
	return 6
}

// groups are names under labels, in the order in which the labels first came.
type groups []group

type group struct {
	label string
	names []string
}

func (g *groups) add(label, name string) {
	i := slices.IndexFunc(*g, func(other group) bool { return other.label == label })
	if i < 0 {
		i, *g = len(*g), append(*g, group{label: label})
	}
	if !slices.Contains((*g)[i].names, name) {
		(*g)[i].names = append((*g)[i].names, name)
	}
}

// addTo gives each label a line, with at most so many of its names.
func (g groups) addTo(p *page, most int) {
	for _, each := range g {
		p.add("  %s %s", each.label, strings.Join(report.Few(each.names, most), ", "))
	}
}
