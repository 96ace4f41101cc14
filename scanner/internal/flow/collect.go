package flow

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/secret"
)

const (
	perRule     = 5    // findings of one rule and severity in one file
	perClass    = 200  // capabilities of one class in a result
	maxSubject  = 100  // bytes
	maxExcerpt  = 160  // bytes
	maxMessage  = 300  // bytes
	maxFindings = 1000 // in a result
)

// A Collector gathers results. It is for one goroutine.
type Collector struct {
	notes    []note
	leads    []Lead
	problems []extlock.Problem
	seen     map[group][]int // the offsets reported
	can      map[capability]struct{}
}

type group struct {
	path, rule string
	severity   extlock.Severity
}

type capability struct{ class, subject string }

// admit keeps a million hits cheap: it is asked before a line is counted.
func (c *Collector) admit(f *File, at int, id string, severity extlock.Severity) bool {
	g := group{f.Path, id, severity}
	if list := c.seen[g]; len(list) >= perRule || slices.Contains(list, at) {
		return false
	}
	if c.seen == nil {
		c.seen = map[group][]int{}
	}
	c.seen[g] = append(c.seen[g], at)
	return true
}

// Add records a finding as it is.
func (c *Collector) Add(f extlock.Finding) { c.add(note{Finding: f, at: Position{Path: f.Path}}) }

func (c *Collector) add(n note) {
	if last := len(c.notes) - 1; last >= 0 && c.notes[last] == n {
		return
	}
	n.Message = strings.Clone(cut(secret.Redact(n.Message), maxMessage))
	c.notes = append(c.notes, n)
}

// Weigh gives each finding about a file its reach. The router is made only if there is such a finding.
func (c *Collector) Weigh(newRouter func([]Lead) Router) {
	slices.SortFunc(c.notes, func(a, b note) int { return a.Compare(b.Finding) }) // so that the search is the same each time
	router := sync.OnceValue(func() Router { return newRouter(c.leads) })
	for i := range c.notes {
		if n := &c.notes[i]; n.Path != "" {
			n.weigh(router())
		}
	}
}

// ReachAll gives every finding one reach, for text that stands alone.
func (c *Collector) ReachAll(reach extlock.Reach) {
	for i := range c.notes {
		c.notes[i].Reach = reach
	}
}

// Problem records a file that could not be read.
func (c *Collector) Problem(path, message string) {
	c.problems = append(c.problems, extlock.Problem{Path: path, Message: message})
}

// Can records a capability, unless its subject is unfit for a lock.
func (c *Collector) Can(class, subject string) {
	if _, ok := c.can[capability{class, subject}]; ok || subject == "" || len(subject) > maxSubject {
		return
	}
	if strings.ContainsFunc(subject, func(r rune) bool { return r < ' ' || r > '~' }) || secret.Redact(subject) != subject {
		return
	}
	if c.can == nil {
		c.can = map[capability]struct{}{}
	}
	c.can[capability{class, strings.Clone(subject)}] = struct{}{}
	if len(c.can) > 64*perClass {
		c.trim()
	}
}

// trim keeps the first subjects of each class, and "*" for the others. The
// result does not depend on the order in which they came.
func (c *Collector) trim() {
	count := map[string]int{}
	for _, k := range slices.SortedFunc(maps.Keys(c.can), func(a, b capability) int { return cmp.Compare(a.subject, b.subject) }) {
		if k.subject == "*" {
			continue
		}
		if count[k.class]++; count[k.class] > perClass {
			delete(c.can, k)
			c.can[capability{k.class, "*"}] = struct{}{}
		}
	}
}

// Merge adds what d has to c.
func (c *Collector) Merge(d *Collector) {
	c.notes = append(c.notes, d.notes...)
	c.leads = append(c.leads, d.leads...)
	c.problems = append(c.problems, d.problems...)
	c.MergeCapabilities(d)
}

// MergeCapabilities adds only those.
func (c *Collector) MergeCapabilities(d *Collector) {
	if c.can == nil {
		c.can = map[capability]struct{}{}
	}
	if maps.Copy(c.can, d.can); len(c.can) > 64*perClass {
		c.trim()
	}
}

// NextFile forgets which places were reported, so that what a file gives does
// not depend on the files read before it.
func (c *Collector) NextFile() { c.seen = nil }

// Results returns everything in its stable order, with the worst finding of
// each rule on each line.
func (c *Collector) Results() ([]extlock.Finding, []extlock.Capability, []extlock.Problem) {
	// The names of the reaches sort from the most direct to "unreached".
	slices.SortFunc(c.notes, func(a, b note) int {
		return cmp.Or(b.Severity.Compare(a.Severity), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule),
			cmp.Compare(a.Reach, b.Reach), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Excerpt, b.Excerpt),
			cmp.Compare(len(a.Via), len(b.Via)), cmp.Compare(a.Via, b.Via), cmp.Compare(a.Origin, b.Origin))
	})
	type place struct {
		path, rule string
		line       int
	}
	seen, perID := map[place]bool{}, map[string]int{}
	var findings []extlock.Finding
	for _, n := range c.notes {
		f := n.Finding
		// Past the bound every rule still shows, since a waiver names one rule.
		if p := (place{f.Path, f.Rule, f.Line}); !seen[p] && (len(findings) < maxFindings || perID[f.Rule] < perRule) {
			seen[p] = true
			perID[f.Rule]++
			findings = append(findings, f)
		}
	}
	if len(c.can) > perClass {
		c.trim()
	}
	var can []extlock.Capability
	for k := range c.can {
		can = append(can, extlock.Capability(k.class+":"+k.subject))
	}
	slices.Sort(can)
	slices.SortFunc(c.problems, func(a, b extlock.Problem) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Message, b.Message))
	})
	return findings, can, slices.Compact(c.problems)
}

// excerpt returns the line around at. Secrets are masked in a far wider
// stretch than is kept, so that no cut leaves half of one.
func excerpt(text string, at int) string {
	const reach, lead = 8 << 10, 60
	from := max(0, at-reach)
	from += strings.LastIndexByte(text[from:at], '\n') + 1
	line, _, _ := strings.Cut(text[from:min(len(text), at+reach)], "\n")
	masked := secret.Redact(line)
	if at-from > maxExcerpt-lead {
		// The position moves back by at most what masking removed.
		start := min(len(masked), max(0, at-from-max(0, len(line)-len(masked))))
		masked = masked[start:]
	}
	return strings.Clone(cut(strings.TrimSpace(masked), maxExcerpt))
}

func cut(s string, n int) string {
	if len(s) > n {
		for n > 0 && !utf8.RuneStart(s[n]) {
			n--
		}
		s = s[:n] + "…"
	}
	return strings.ToValidUTF8(s, "?")
}
