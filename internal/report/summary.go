package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

// summary counts extensions by the one thing that matters most about each. The
// copies that share a row count once.
func summary(r *Report) string {
	counts := map[string]int{}
	var actions []string
	for _, f := range group(r.Extensions) {
		whole := *f.Extension
		whole.Verdict = f.verdict()
		if f.onlyKnown() {
			whole.Verdict = extlock.Pass
		}
		class := classOf(whole, r)
		counts[class]++
		if counts[class] == 1 && class == f.Action.said(r.DryRun) {
			actions = append(actions, class)
		}
	}
	var parts []string
	for _, class := range append(actions, "match", "up to date", "unchanged", "passed", "editable", "generated",
		"to review", "drifted", "missing", "not in the lock", "blocked", "not checked") {
		if counts[class] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[class], class))
		}
	}
	if n := len(r.Problems); n > 0 {
		parts = append(parts, plural(n, "place")+" not read")
	}
	uncounted := func(n Note) bool { return n.Verdict == extlock.Pass || n.Verdict.Allowed() && r.Command != "audit" }
	if n := len(slices.DeleteFunc(slices.Clone(r.Notes), uncounted)); n > 0 && parts != nil {
		parts = append(parts, plural(n, "finding")+" about hosts or locks")
	}
	switch {
	case parts != nil:
		return strings.Join(parts, ", ")
	case r.Command == "diff":
		return "no changes"
	case !r.Verdict.Allowed():
		return "refused"
	case r.Command == "accept":
		return "nothing to decide"
	case r.Command == "pin":
		return "no servers"
	}
	return "no extensions"
}

func classOf(e Extension, r *Report) string {
	switch {
	case e.Verdict == extlock.Block && e.Lock == extlock.Drifted:
		return "drifted"
	case e.Verdict == extlock.Block && e.Lock == extlock.Missing:
		return "missing"
	case e.Verdict == extlock.Block && slices.ContainsFunc(e.Findings, func(j verify.Judgement) bool {
		return j.Rule == verify.RuleUnlocked
	}):
		return "not in the lock"
	case e.Verdict == extlock.Block:
		return "blocked"
	case e.Verdict == extlock.Incomplete:
		return "not checked"
	case e.Action != "":
		return e.Action.said(r.DryRun)
	case e.Verdict == extlock.Review:
		return "to review"
	case e.Lock == extlock.Editable || e.Lock == extlock.Generated:
		return string(e.Lock)
	case r.Command == "update" || r.Command == "mirror push":
		return "up to date"
	case r.Command == "pin":
		return "unchanged"
	case e.Lock == extlock.Locked && r.Command != "audit":
		return "match"
	}
	return "passed"
}

// kinds lists them in the order in which they are shown.
func kinds() []extlock.Kind {
	return []extlock.Kind{extlock.Skill, extlock.Plugin, extlock.MCP, extlock.Hook, extlock.Settings, extlock.Prompt, extlock.Instructions}
}

// kindCounts is such as "3 skills, 1 server".
func kindCounts(extensions []Extension) string {
	counts := map[extlock.Kind]int{}
	for _, e := range extensions {
		counts[e.Kind]++
	}
	var parts []string
	for _, k := range kinds() {
		if counts[k] > 0 {
			parts = append(parts, plural(counts[k], kindNoun(k)))
		}
	}
	return strings.Join(parts, ", ")
}

func kindNoun(k extlock.Kind) string {
	switch k {
	case extlock.MCP:
		return "server"
	case extlock.Settings:
		return "setting"
	case extlock.Instructions:
		return "instruction file"
	}
	return string(k)
}
