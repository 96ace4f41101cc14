package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

// A repeated is a finding, and the others that say the same of other places.
type repeated struct {
	verify.Judgement
	others []verify.Judgement
}

// gather puts findings that say the same together, in the order of the first of each.
func gather(findings []verify.Judgement) (list []repeated) {
	type saying struct {
		rule, message, waiver string
		severity              extlock.Severity
		verdict               extlock.Verdict
	}
	first := map[saying]int{}
	for _, j := range findings {
		key := saying{j.Rule, j.Message, j.Waiver, j.Severity, j.Verdict}
		if i, seen := first[key]; seen && j.Path != "" && list[i].Path != "" {
			list[i].others = append(list[i].others, j)
			continue
		}
		first[key], list = len(list), append(list, repeated{Judgement: j})
	}
	return list
}

// repeats reports whether a part's finding is one that its plugin's own scan has found in it too.
func repeats(j verify.Judgement, plugin Extension) bool {
	return slices.ContainsFunc(plugin.Findings, func(o verify.Judgement) bool {
		return o.Rule == j.Rule && o.Line == j.Line && o.Message == j.Message
	})
}

// listedAsChange reports whether a finding only repeats a line of the changed files, or of the diff.
func listedAsChange(e Extension, j verify.Judgement) bool {
	switch j.Rule {
	case verify.RuleDrift, verify.RuleMode, verify.RuleLineEndings, verify.RuleBytecodeCache:
		return slices.ContainsFunc(e.Changes, func(c extlock.Change) bool { return c.Path == j.Path })
	}
	return j.Rule == verify.RuleNewCapability && e.Diff != nil
}

func (t *term) findings(e Extension, whole bool, indent string) {
	var shown []verify.Judgement
	folded, known := 0, 0
	for _, j := range e.Findings {
		j.Message = strings.TrimPrefix(j.Message, e.Name+": ") // a source that failed is its own name
		switch {
		case listedAsChange(e, j):
		case t.style.Verbose:
			t.finding(repeated{Judgement: j}, indent)
		case settled(j) && j.Rule != verify.RuleNote:
			known++
		case j.Verdict != extlock.Pass || remark(j) || whole && (j.Waiver != "" || j.Rule == verify.RuleSignatureUntrusted):
			shown = append(shown, j)
		default:
			folded++
		}
	}
	for _, r := range gather(shown) {
		t.finding(r, indent)
	}
	if known > 0 {
		t.line(indent+"%s", painted{faint, plural(known, "finding") + " from when it was locked (--verbose lists them)"})
	}
	if folded > 0 && whole {
		t.line(indent+"%s", painted{faint, plural(folded, "minor finding") + " (--verbose lists them)"})
	}
}

// placeOf returns a finding's file and line, or "".
func placeOf(f extlock.Finding, short func(string) string) string {
	switch {
	case f.Line > 0:
		return fmt.Sprintf("%s:%d", short(f.Path), f.Line)
	case f.Path != "":
		return short(f.Path)
	}
	return ""
}

func (t *term) finding(r repeated, indent string) {
	place := placeOf(r.Finding, t.short)
	if place != "" {
		place += ": "
	}
	message, output, _ := strings.Cut(strings.TrimSpace(r.Message), "\n") // another program's, after the first line
	waived := ""
	if r.Waiver != "" {
		waived = "(waived: " + r.Waiver + ")"
	}
	t.line(indent+"%s  \t%s%s %s %s", tint(r.Verdict, fmt.Sprintf("%-8s", r.Severity)), place, message,
		painted{faint, "[" + r.Rule + "]"}, painted{faint, waived})
	detail := func(line string) { t.line(indent+"          \t%s", painted{faint, line}) }
	for line := range strings.Lines(output) {
		t.line(indent+"          | \t%s", painted{faint, strings.TrimRight(line, "\r\n")})
	}
	if r.Excerpt != "" {
		detail(r.Excerpt)
	}
	for _, line := range trace(r.Finding) {
		detail(line)
	}
	distinct, places := r.elsewhere(t.short)
	for _, other := range distinct {
		detail("also " + placeOf(other.Finding, t.short) + ": " + other.Excerpt)
	}
	if places != nil {
		detail("also in " + t.some(places, 3))
	}
}

// elsewhere returns the other findings whose text has to be shown, and the places of the rest.
// A waiver would cover every place, so where it blocks, a harmless line must not stand for one that reads otherwise.
func (r repeated) elsewhere(short func(string) string) (distinct []verify.Judgement, places []string) {
	excerpts := map[string]bool{"": true, r.Excerpt: true}
	for _, other := range r.others {
		if r.Verdict == extlock.Block && !excerpts[other.Excerpt] {
			excerpts[other.Excerpt], distinct = true, append(distinct, other)
		} else {
			places = append(places, placeOf(other.Finding, short))
		}
	}
	return distinct, places
}

// trace says where a finding's value came from, and how the host gets to its file.
func trace(f extlock.Finding) (lines []string) {
	if f.Origin != "" {
		lines = append(lines, "the value comes from "+f.Origin)
	}
	switch {
	case f.Reach == extlock.Unreached:
		lines = append(lines, "nothing that the host runs or reads leads here")
	case len(f.Via.Paths()) < 2: // the host loads the file itself
	case f.Reach == extlock.ReachAuto:
		lines = append(lines, "the host runs it: "+f.Via.String())
	default:
		lines = append(lines, "the agent is led to it: "+f.Via.String())
	}
	return lines
}

// waivers prints the tables that would let an extension through, when waivers
// are all that it needs.
func (t *term) waivers(e Extension) {
	waivers := Waivable(e)
	if t.style.Preview || len(waivers) == 0 {
		return
	}
	if t.canAsk {
		command := CommandLine("accept", e.Name)
		if e.Scope == extlock.User {
			command += " --global"
		}
		t.steps([]Step{{Why: "If you have read it and want it anyway", Command: command}})
		return
	}
	t.line("  If you have read it and want it anyway, add to extlock.toml:")
	for _, w := range waivers {
		t.verbatim("    [[waiver]]\n    rule = \"%s\"\n    digest = \"%s\"\n    reason = \"why this is acceptable\"\n    expires = %s",
			w.Rule, w.Digest, t.now.Add(WaiverLife).Format(time.DateOnly))
	}
}

// Waivable returns the rules and digests to waive so that e is no longer
// blocked, or nothing if waivers would not be enough.
func Waivable(e Extension) []verify.Waiver {
	var waivers []verify.Waiver
	for _, j := range e.Findings {
		switch w := (verify.Waiver{Rule: j.Rule, Digest: cmp.Or(j.Digest, e.Digest)}); {
		case j.Verdict != extlock.Block:
		case !j.Waivable || e.Parent != "" || e.NoWaivers:
			return nil
		case !slices.Contains(waivers, w):
			waivers = append(waivers, w)
		}
	}
	return waivers
}
