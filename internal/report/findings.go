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

func (t *term) findings(e Extension, whole bool, indent string) {
	folded := 0
	for _, j := range e.Findings {
		listed := slices.ContainsFunc(e.Changes, func(c extlock.Change) bool { return c.Path == j.Path })
		switch {
		case listed &&
			slices.Contains([]string{verify.RuleDrift, verify.RuleMode, verify.RuleLineEndings, verify.RuleBytecodeCache}, j.Rule):
		case j.Rule == verify.RuleNewCapability && e.Diff != nil:
		case j.Verdict != extlock.Pass || remark(j) || t.style.Verbose ||
			whole && (j.Waiver != "" || j.Rule == verify.RuleSignatureUntrusted):
			j.Message = strings.TrimPrefix(j.Message, e.Name+": ") // a source that failed is its own name
			t.finding(j, indent)
		default:
			folded++
		}
	}
	if folded > 0 && whole {
		t.line(indent+"%s", painted{faint, plural(folded, "minor finding") + " (--verbose lists them)"})
	}
}

func (t *term) finding(j verify.Judgement, indent string) {
	place := j.Path
	if j.Line > 0 {
		place += fmt.Sprintf(":%d", j.Line)
	}
	if place != "" {
		place = t.short(place) + ": "
	}
	message, output, _ := strings.Cut(strings.TrimSpace(j.Message), "\n") // another program's, after the first line
	waived := ""
	if j.Waiver != "" {
		waived = "(waived: " + j.Waiver + ")"
	}
	t.line(indent+"%s  %s%s %s %s", tint(j.Verdict, fmt.Sprintf("%-8s", j.Severity)), place, message,
		painted{faint, "[" + j.Rule + "]"}, painted{faint, waived})
	for line := range strings.Lines(output) {
		t.line(indent+"          | %s", painted{faint, strings.TrimRight(line, "\r\n")})
	}
	if j.Excerpt != "" {
		t.line(indent+"          %s", painted{faint, j.Excerpt})
	}
	for _, line := range trace(j.Finding) {
		t.line(indent+"          %s", painted{faint, line})
	}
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
	t.line("  If you have read it and want it anyway, add to extlock.toml:")
	for _, w := range waivers {
		t.line("    [[waiver]]\n    rule = \"%s\"\n    digest = \"%s\"\n    reason = \"why this is acceptable\"\n    expires = %s",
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
