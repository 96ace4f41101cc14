package review

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/verify"
)

// An Answer is the key that a person presses.
type Answer rune

// The answers.
const (
	Accept   Answer = 'a'
	Waive    Answer = 'w'
	Signer   Answer = 't'
	Patch    Answer = 'p'
	Restore  Answer = 'r'
	Mine     Answer = 'm'
	SetAside Answer = 'x'
	OneByOne Answer = 'o'
	Skip     Answer = 's'
	Quit     Answer = 'q' // skip the rest, and carry out what is decided
)

// An Offer is an answer, and what it would do.
type Offer struct {
	Answer Answer
	Label  string
}

// A Person decides, at a terminal.
type Person interface {
	// Show writes a heading, unless it is empty, and then a report, unless it is nil.
	Show(heading string, r *report.Report) error
	// Choose returns one of the offers' answers, or [ErrAbandoned].
	Choose(offers []Offer) (Answer, error)
	// Reason asks why findings are acceptable. Former is the default. An empty reason waives nothing.
	Reason(former string) (string, error)
}

// ErrAbandoned says that a person wants none of the answers carried out.
var ErrAbandoned = errors.New("nothing was changed")

type walk struct {
	scope  *scope.Scope
	person Person
	// at counts the questions so far, and total those that there will be.
	at, total int
	quit      bool
}

// Walk has a person decide on each matter, riskiest first. Those with nothing new
// come last, and together. It passes over a matter that no answer would help.
func Walk(s *scope.Scope, person Person, matters []*Matter) error {
	risks := map[*Matter][]int{}
	var single, plain []*Matter
	for _, m := range matters {
		m.Answer, risks[m] = Skip, m.risk()
		switch {
		case m.Vouched():
			m.Answer = Accept
		case len(m.ways()) == 0:
		case slices.Max(risks[m]) == 0:
			plain = append(plain, m)
		default:
			single = append(single, m)
		}
	}
	slices.SortStableFunc(single, func(a, b *Matter) int { return slices.Compare(risks[b], risks[a]) })
	if len(plain) == 1 {
		single, plain = append(single, plain...), nil
	}
	w := &walk{scope: s, person: person, total: len(single) + min(len(plain), 1)}
	err := w.each(single)
	if err == nil && len(plain) > 0 && !w.quit {
		err = w.together(plain)
	}
	for _, m := range matters {
		if err != nil || m.Answer != Accept {
			m.withdrawWaivers()
		}
		if err != nil {
			m.Answer = Skip
		}
	}
	if errors.Is(err, ErrAbandoned) {
		return nil
	}
	return err
}

// ways returns the offers that would settle a matter.
func (m *Matter) ways() (offers []Offer) {
	switch {
	case m.row().Absent:
		offers = []Offer{{Accept, "accept, and forget it"}}
	case m.allowed():
		offers = []Offer{{Accept, "accept"}}
	case m.Needed() != nil && m.renewable():
		offers = []Offer{{Accept, "accept, and waive again"}}
	case m.Needed() != nil:
		offers = []Offer{{Waive, "waive with a reason"}}
	case m.newSigner() != "":
		offers = []Offer{{Signer, "trust the new signer"}}
	}
	labels := map[Answer]string{Restore: "restore", Mine: "my own", SetAside: "set aside"}
	for _, other := range m.Others {
		offers = append(offers, Offer{other, labels[other]})
	}
	return offers
}

func (w *walk) each(matters []*Matter) error {
	for _, m := range matters {
		if w.quit {
			break
		}
		w.at++
		if err := w.ask(m); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) heading(format string, args ...any) string {
	return fmt.Sprintf("%d of %d: ", w.at, w.total) + fmt.Sprintf(format, args...)
}

func (w *walk) ask(m *Matter) error {
	for shown := ""; ; {
		m.markShown()
		card, cut := m.card()
		if now := m.state(); now != shown {
			if err := w.person.Show(w.heading("%s %s%s", m.row().Name, m.What, m.history()), card); err != nil {
				return err
			}
			shown = now
		}
		offers := m.ways()
		if cut {
			offers = append(offers, Offer{Patch, "patch, and all details"})
		} else if m.Patches != nil {
			offers = append(offers, Offer{Patch, "patch"})
		}
		answer, err := w.choose(offers)
		switch {
		case err != nil:
		case answer == Patch:
			err = w.showPatches(m)
		case answer == Waive || answer == Signer || answer == Accept && !m.allowed():
			var settled bool
			if settled, err = w.lift(m, answer); settled {
				m.Answer = Accept
				return nil
			}
		default:
			m.Answer = answer
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// choose adds the answers that every question has. It turns [Quit] into [Skip].
func (w *walk) choose(offers []Offer) (Answer, error) {
	offers = append(offers, Offer{Skip, "skip"})
	if w.at < w.total {
		offers = append(offers, Offer{Quit, "skip the rest"})
	}
	answer, err := w.person.Choose(offers)
	if w.quit = answer == Quit; w.quit {
		answer = Skip
	}
	return answer, err
}

// lift takes away what blocks a matter. It reports whether that has made it allowed, as it was shown.
func (w *walk) lift(m *Matter, answer Answer) (settled bool, err error) {
	shown, reason := m.row().Fingerprint, ""
	switch answer {
	case Signer:
		signer := m.newSigner()
		for _, row := range m.Rows {
			row.ApprovedSigners = []string{signer}
		}
		return m.allowed(), nil
	case Waive:
		if reason, err = w.person.Reason(m.formerReason()); reason == "" || err != nil {
			return false, err
		}
	}
	m.Waive(reason)
	return m.allowed() && m.row().Fingerprint == shown, nil
}

// Waive puts the waivers in force that a matter needs, until the command ends. With no reason, each keeps its former one.
func (m *Matter) Waive(reason string) {
	s, needed := m.row().Scope, m.Needed()
	for i, w := range needed {
		former, had := m.lapsed(m.blockers()[slices.IndexFunc(m.blockers(), func(j verify.Judgement) bool {
			return j.Rule == w.Rule && cmp.Or(j.Digest, m.row().Fingerprint) == w.Digest
		})])
		if had {
			m.Lapsed = append(m.Lapsed, former)
		}
		needed[i].Reason, needed[i].Expires = cmp.Or(reason, former.Reason), s.Now.Add(report.WaiverLife)
	}
	m.Waivers, s.Config.Policy.Waivers = append(m.Waivers, needed...), slices.Concat(s.Config.Policy.Waivers, needed)
	if m.Again != nil && needed != nil {
		m.Again()
	}
}

func (m *Matter) withdrawWaivers() {
	policy := &m.row().Scope.Config.Policy
	for _, w := range m.Waivers {
		if i := slices.Index(policy.Waivers, w); i >= 0 {
			policy.Waivers = slices.Delete(slices.Clone(policy.Waivers), i, i+1)
		}
	}
	m.Waivers, m.Lapsed = nil, nil
}

// history says what was decided before about the findings that block a matter, on a line of its own.
func (m *Matter) history() string {
	switch reason := m.formerReason(); {
	case reason == "" || m.Needed() == nil:
		return ""
	case m.renewable():
		return "\nWaived before, in files that have not changed: " + reason
	}
	return "\nWaived before, but in other files than these"
}

// state changes whenever a matter has to be shown again.
func (m *Matter) state() string { return fmt.Sprint(m.row().Fingerprint, m.blockers()) }

func (w *walk) together(matters []*Matter) error {
	w.at++
	var names []string
	for _, m := range matters {
		names = append(names, m.row().Name+" ("+m.extent()+")")
		m.markShown()
	}
	heading := w.heading("%d have changed, with no new capability, finding or signer\n%s", len(matters), strings.Join(names, ", "))
	err := w.person.Show(heading, nil)
	for err == nil {
		var answer Answer
		switch answer, err = w.choose([]Offer{{Accept, "accept all"}, {OneByOne, "one by one"}, {Patch, "patch"}}); {
		case err != nil:
		case answer == Patch:
			err = w.showPatches(matters...)
		case answer == OneByOne:
			w.at, w.total = w.at-1, w.total-1+len(matters)
			return w.each(matters)
		default:
			for _, m := range matters {
				m.Answer = answer
			}
			return nil
		}
	}
	return err
}

// extent says in a few words how much has changed.
func (m *Matter) extent() string {
	line := m.row().Lines()[0]
	switch n := len(line.Changes); {
	case n == 0 && line.Diff != nil && line.Diff.Packages.Added != nil:
		return report.Plural(len(line.Diff.Packages.Added), "package")
	default:
		return report.Plural(n, "file")
	}
}

// showPatches shows whatever a card had no room for, and the lines that changed.
func (w *walk) showPatches(matters ...*Matter) error {
	for _, m := range matters {
		row, r := m.row(), w.scope.NewReport()
		line := report.Extension{Kind: row.Key.Kind, Name: row.Name, Path: row.Path, Verdict: row.Judge().Verdict}
		if _, cut := m.card(); cut || len(matters) > 1 {
			r = m.whole()
		} else {
			r.Add(line)
		}
		if m.Patches != nil {
			r.Extensions[0].Patches = m.Patches()
		}
		r.Secrets = w.scope.Secrets()
		if err := w.person.Show("", r); err != nil {
			return err
		}
	}
	return nil
}

func (m *Matter) markShown() {
	for _, row := range m.Rows {
		row.Shown = true
	}
}
