package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

// audit writes the summary, then each host's extensions, worst first.
func (t *term) audit(r *Report) {
	if !t.style.Quiet {
		t.inventory(r)
	}
	sections := map[string][]*family{}
	for _, f := range group(r.Extensions) {
		title := hostsTitle(f.Hosts) + ", " + string(f.Scope)
		sections[title] = append(sections[title], f)
	}
	for _, list := range sections {
		slices.SortStableFunc(list, func(a, b *family) int { return b.verdict().Compare(a.verdict()) })
	}
	titles := slices.SortedFunc(maps.Keys(sections), func(a, b string) int {
		return cmp.Or(sections[b][0].verdict().Compare(sections[a][0].verdict()), strings.Compare(a, b))
	})
	for i, title := range titles {
		if !t.style.Quiet || sections[title][0].verdict() != extlock.Pass {
			if i > 0 || !t.style.Quiet {
				t.line("")
			}
			t.line("%s", painted{bold, title})
			t.section(sections[title])
		}
	}
	if len(r.Notes)+len(r.Problems) > 0 && !t.style.Quiet {
		t.line("")
	}
	t.rest(r)
	if steps := adoptionSteps(r); len(steps) > 0 && !t.style.Quiet && !r.Unsigned {
		t.line("")
		t.steps(steps)
	}
}

// hostsTitle names the hosts of a folder, which for a shared one are many.
func hostsTitle(hosts []string) string {
	if len(hosts) > 3 {
		return strings.Join(hosts[:2], " + ") + " + " + plural(len(hosts)-2, "other host")
	}
	return strings.Join(hosts, " + ")
}

func (t *term) inventory(r *Report) {
	if len(r.Extensions) == 0 {
		t.line("%s No agent here loads any extension.", mark(r.Verdict))
		return
	}
	t.line("%s %s", mark(r.Verdict), painted{bold, summary(r)})
	t.line("  %s", kindCounts(r.Extensions))
	if n := count(r, verify.RuleNoOrigin); n > 0 {
		t.line("  %s of no known origin", plural(n, "extension"))
	}
}

// count returns how many extensions have a finding of a rule.
func count(r *Report, rule string) (n int) {
	for _, e := range r.Extensions {
		if slices.ContainsFunc(e.Findings, func(j verify.Judgement) bool { return j.Rule == rule }) {
			n++
		}
	}
	return n
}

func (t *term) section(list []*family) {
	passing := map[extlock.Kind][]string{}
	var lost, known []string
	for _, f := range list {
		if !t.style.Verbose && f.onlyLost() { // the lock's own note says the rest
			lost = append(lost, f.Name)
			continue
		}
		if !t.style.Verbose && f.onlyKnown() {
			known = append(known, f.Name)
			continue
		}
		if f.verdict() != extlock.Pass || t.style.Verbose || !t.style.Quiet && slices.ContainsFunc(f.Findings, remark) {
			t.extension(f, t.style.Verbose)
			continue
		}
		name := f.Name
		switch {
		case f.State != "active":
			name += " (" + f.State + ")"
		case !f.Pin.IsZero():
			name += " (from " + f.Pin.Source + ")"
		case f.Claim != nil && f.Claim.Reference != "" && f.Claim.Reference != "plugin:"+f.Name:
			name += " (from " + t.short(f.Claim.Reference) + ", by the record of " + f.Claim.Installer + ")"
		}
		passing[f.Kind] = append(passing[f.Kind], name)
	}
	if lost != nil {
		t.line("%s %s  %s", mark(extlock.Block), t.some(lost, 8), tint(extlock.Block, "their lock is gone"))
	}
	if known != nil {
		t.line("%s %s  %s", mark(extlock.Review), t.some(known, 8), painted{faint, "only findings from when they were locked"})
	}
	for _, kind := range kinds() {
		if names := passing[kind]; names != nil && !t.style.Quiet {
			t.line("%s %s  %s", mark(extlock.Pass), painted{faint, plural(len(names), kindNoun(kind)) + ":"},
				t.some(slices.Compact(names), 8))
		}
	}
}

// onlyLost reports whether all that is wrong with it is that its lock has vanished.
func (f *family) onlyLost() bool {
	other := func(j verify.Judgement) bool { return j.Verdict != extlock.Pass && j.Rule != verify.RuleLockLost }
	return f.Verdict == extlock.Block && !slices.ContainsFunc(f.Findings, other) &&
		!slices.ContainsFunc(f.parts, func(p Extension) bool { return p.Verdict != extlock.Pass })
}

// adoptionSteps names the command that locks what is not locked yet.
func adoptionSteps(r *Report) []Step {
	var steps []Step
	for _, s := range [][2]string{{string(extlock.Project), ""}, {string(extlock.User), " --global"}} {
		n, floats := 0, false
		for _, e := range r.Extensions {
			if string(e.Scope) == s[0] && e.Lock == extlock.Unlocked && e.Parent == "" && e.Kind != extlock.Instructions {
				n++
				floats = floats || e.Kind == extlock.MCP && slices.ContainsFunc(e.Runs, func(ref string) bool {
					return !strings.Contains(ref, "://") || strings.HasPrefix(ref, "oci:")
				})
			}
		}
		if n > 0 {
			steps = append(steps, Step{Why: "Lock " + plural(n, s[0]+" extension") + " against change", Command: "extlock lock" + s[1]})
		}
		if floats {
			steps = append(steps, Step{Why: "Then have hosts run only the locked servers", Command: "extlock pin" + s[1]})
		}
	}
	return steps
}
