package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

// Text writes the report for a person.
func Text(w io.Writer, r *Report, style Style) error {
	r = r.clean()
	t := newTerm(w, r, style)
	if r.Command == "audit" {
		t.audit(r)
		return t.out.Flush()
	}
	if r.Protection != nil {
		t.protection(r)
		return t.out.Flush()
	}
	groups := group(r.Extensions)
	// What is about to be approved is shown whole; a long list only where it matters.
	whole := style.Verbose || r.Command == "check" || r.Command == "add" || r.Command == "catalog approve" ||
		r.Command == "scan" && len(groups) == 1
	var skipped []*family
	for _, g := range groups {
		switch passes := g.verdict() == extlock.Pass; {
		case style.Agreed || passes && style.Quiet && g.Action != Outdated:
		case g.Shown && !style.Card:
			t.afterDecision(g)
		case !whole && !style.Card && !g.eventful() && g.onlyKnown():
		case passes && !whole && g.Action == Skipped && len(g.Findings) == 1 && len(g.Changes)+len(g.Next) == 0 && len(groups) > 1:
			skipped = append(skipped, g)
		case !passes || whole || style.Card || g.eventful():
			t.extension(g, whole)
		}
	}
	t.skipped(skipped)
	t.rest(r)
	t.uncovered(r, groups)
	if !style.Preview && (!style.Quiet || !r.Verdict.Allowed()) {
		t.line("%s", summary(r))
	}
	return t.out.Flush()
}

// afterDecision writes what is left to do about an extension that a person has decided on.
func (t *term) afterDecision(f *family) {
	if f.Action != "" && f.Action != Outdated && (len(f.Next) > 0 || !f.Verdict.Allowed()) {
		left := *f.Extension
		left.Diff, left.Changes = nil, nil
		left.Findings = slices.DeleteFunc(slices.Clone(f.Findings), func(j verify.Judgement) bool {
			return j.Verdict.Allowed() && (j.Rule != verify.RuleNote || j.Path != "")
		})
		t.extension(&family{Extension: &left}, false)
	}
}

// skipped gives all that were skipped for one reason a line together.
func (t *term) skipped(list []*family) {
	names := map[string][]string{}
	for _, f := range list {
		names[f.Findings[0].Message] = append(names[f.Findings[0].Message], f.Name)
	}
	for _, why := range slices.Sorted(maps.Keys(names)) {
		t.line("%s %s  %s", mark(extlock.Pass), t.some(slices.Compact(names[why]), 8), painted{faint, "skipped: " + why})
	}
}

func (t *term) extension(f *family, whole bool) {
	var places []string
	for _, p := range append([]string{f.Path}, f.copies...) {
		if p != "" {
			places = append(places, t.short(p))
		}
	}
	where := strings.Join(places, ", ")
	if f.State != "active" && f.State != "" {
		where += " (" + f.State + ")"
	}
	sign, head := mark(f.verdict()), tint(f.verdict(), headline(*f.Extension, t.dryRun))
	if f.Action == Outdated && f.verdict() == extlock.Pass {
		sign, head.color = painted{yellow, "↑"}, yellow
	}
	t.line("%s %s  %s  %s", sign, painted{bold, strings.TrimSpace(string(f.Kind) + " " + f.Name)}, painted{faint, where}, head)
	if whole {
		t.facts(f)
	}
	if f.Diff != nil { // what is being approved comes before a long list of files
		t.diff(f.Diff)
		t.findings(*f.Extension, whole, "    ")
		t.changes(f.Changes)
	} else {
		t.changes(f.Changes)
		t.findings(*f.Extension, whole, "    ")
	}
	for _, p := range f.parts {
		p.Findings = slices.DeleteFunc(p.Findings, func(j verify.Judgement) bool {
			return j.Verdict == extlock.Pass || settled(j) || repeats(j, *f.Extension)
		})
		if len(p.Findings) > 0 {
			t.line("    %s %s %s", mark(p.Verdict), p.Kind, p.Name)
			t.findings(p, false, "      ")
		}
	}
	t.patches(f.Patches)
	t.waivers(*f.Extension)
	t.steps(f.Next)
}

func (t *term) field(name string, value any) {
	if fmt.Sprint(value) != "" {
		t.line("    %s  \t%s", painted{faint, fmt.Sprintf("%-11s", name)}, value)
	}
}

// facts says what an extension is and what it can do.
func (t *term) facts(f *family) {
	t.field("about", clip(f.Description, 160))
	t.field("from", strings.TrimSpace(source(f.Pin)+"  "+Version(f.Pin)))
	if f.Claim != nil {
		t.field("claimed", claimed(f.Claim))
	}
	if f.Digest == "" {
		return
	}
	if f.Files > 0 && !f.Kind.Defined() {
		t.field("fingerprint", f.Digest+"  "+plural(f.Files, "file"))
	} else {
		t.field("fingerprint", f.Digest)
	}
	t.field("definition", clip(f.Definition, 400))
	t.field("coverage", f.Coverage)
	t.field("not locked", strings.Join(f.Uncovered, "; "))
	if len(f.Packages) > 0 {
		t.field("tree", plural(len(f.Packages), "package"))
	}
	t.field("image", f.Image)
	t.field("sandbox", GrantsText(f.Sandbox))
	signature := string(f.Signature.Status)
	if len(f.Signature.Signers) > 0 {
		signature += ", by " + signers(f.Signature.Signers)
	}
	if f.Signature.Registry {
		signature += "; the registry's own signature verified"
	}
	t.field("signature", signature)
	t.field("approved", f.Approval.words())
	t.capabilities("can", f.Capabilities)
	var parts []string
	for _, p := range f.parts {
		parts = append(parts, string(p.Kind)+" "+p.Name)
	}
	t.field("holds", t.some(parts, 12))
}

func claimed(c *Claim) string {
	return strings.Join(strings.Fields(c.Reference+" "+c.Version+" (says "+c.Installer+")"), " ")
}

// capabilities writes one line for each class.
func (t *term) capabilities(label string, list []extlock.Capability) {
	for len(list) > 0 {
		class := list[0].Class()
		var subjects []string
		for ; len(list) > 0 && list[0].Class() == class; list = list[1:] {
			subjects = append(subjects, string(list[0]))
		}
		t.field(label, t.some(subjects, 12))
		label = ""
	}
}

// some joins the first few names, unless all were asked for.
func (t *term) some(names []string, most int) string {
	if !t.style.Verbose {
		names = Few(names, most)
	}
	return strings.Join(names, ", ")
}

func (t *term) diff(d *Diff) {
	for _, p := range []struct {
		name string
		*Pair
	}{{"source", d.Source}, {"version", d.Version}, {"signer", d.Signer}, {"definition", d.Definition}, {"sandbox", d.Sandbox}} {
		if p.Pair != nil {
			t.field(p.name, orNone(p.Old)+" → "+orNone(p.New))
		}
	}
	t.field("can now", strings.Join(d.Capabilities.Added, ", "))
	t.field("no longer", t.some(d.Capabilities.Removed, 12))
	t.field("now found", strings.Join(d.Findings.Added, ", "))
	t.field("now waived", strings.Join(d.Waived.Added, ", "))
	packages, folded := d.Packages, 0
	if first := len(packages.Removed) == 0 && len(packages.Added) > 12; first && !t.style.Verbose { // a whole tree would bury the rest
		packages.Added = slices.DeleteFunc(slices.Clone(packages.Added), func(line string) bool {
			words := strings.Fields(line)
			return words[0] != "oci" && !slices.Contains(words, "top") && !slices.Contains(words, "scripts")
		})
		folded = len(d.Packages.Added) - len(packages.Added)
	}
	for _, s := range []struct {
		name string
		Sets
	}{{"package", packages}, {"tool", d.Tools}, {"grant", d.Grants}} {
		for _, line := range s.Removed {
			t.field(s.name, "- "+t.brief(s.name, line))
		}
		for _, line := range s.Added {
			t.field(s.name, "+ "+t.brief(s.name, line))
		}
		if s.name == "package" && folded > 0 {
			t.field(s.name, fmt.Sprintf("+ %d more (--verbose lists them)", folded))
		}
	}
}

// brief leaves out of a package's line the digests, which say nothing to a person.
func (t *term) brief(name, line string) string {
	if name != "package" || t.style.Verbose {
		return line
	}
	return strings.Join(slices.DeleteFunc(strings.Fields(line), func(word string) bool {
		return strings.HasPrefix(word, "sha512-") || strings.HasPrefix(word, "sha256=") || strings.HasPrefix(word, "h1:")
	}), " ")
}

func orNone(s string) string {
	if s == "" {
		return "none"
	}
	return s
}

func (t *term) changes(changes []extlock.Change) {
	const most = 8
	for i, c := range changes {
		if i == most && len(changes) > most+1 && t.style.Card && !t.style.Verbose {
			t.line("    and %d more files", len(changes)-most)
			break
		}
		detail := ""
		if c.Detail != "" {
			detail = "(" + c.Detail + ")"
		}
		t.line("    %-8s  \t%s  %s", c.Type, c.Path, painted{faint, detail})
	}
}

// steps writes commands in a column if the terminal has room for that. One that does not fit beside its reason goes below it.
func (t *term) steps(steps []Step) {
	fits := func(why, command int) bool { return t.style.Width == 0 || len("  :  ")+why+command <= t.style.Width }
	why, command := 0, 0
	for _, s := range steps {
		why, command = max(why, len(s.Why)), max(command, cells(s.Command))
	}
	if !fits(why, command) {
		why = 0
	}
	for _, s := range steps {
		if fits(len(s.Why), cells(s.Command)) {
			t.verbatim("  %s  %s", fmt.Sprintf("%-*s", why+1, s.Why+":"), painted{bold, s.Command})
		} else {
			t.line("  %s:", s.Why)
			t.verbatim("    %s", painted{bold, s.Command})
		}
	}
}

// rest writes what is not about one extension.
func (t *term) rest(r *Report) {
	notes := slices.DeleteFunc(slices.Clone(r.Notes), func(n Note) bool { return n.Verdict == extlock.Pass && t.style.Quiet })
	for len(notes) > 0 {
		about, worst, rest := notes[0].About, extlock.Pass, []Note(nil)
		for _, n := range notes {
			if n.About == about {
				worst = worst.Worst(n.Verdict)
			}
		}
		t.line("%s %s", mark(worst), painted{bold, t.short(about)})
		for _, n := range notes {
			if n.About != about {
				rest = append(rest, n)
				continue
			}
			t.finding(repeated{Judgement: n.Judgement}, "    ")
			t.steps(n.Next)
		}
		notes = rest
	}
	for _, p := range r.Problems {
		t.line("%s %s  %s", mark(extlock.Incomplete), painted{bold, t.short(p.Path)}, p.Message)
	}
	for _, m := range r.SetAside {
		before, between := m.words()
		t.line("%s %s %s %s", before, t.short(m.From), between, t.short(m.To))
	}
}
