package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

// summary counts extensions by the one thing that matters most about each.
func summary(r *Report) string {
	counts := map[string]int{}
	var actions []string
	for _, e := range r.Extensions {
		if e.Parent != "" {
			continue
		}
		class := classOf(e, r.Command)
		if counts[class]++; counts[class] == 1 && class == string(e.Action) {
			actions = append(actions, class)
		}
	}
	counts["not checked"] += len(r.Problems)
	var parts []string
	for _, class := range append(actions, "match", "passed", "editable", "generated", "to review", "drifted", "missing", "not in the lock", "blocked", "not checked") {
		if counts[class] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[class], class))
		}
	}
	switch {
	case parts != nil:
		return strings.Join(parts, ", ")
	case r.Command == "diff":
		return "no changes"
	case !r.Verdict.Allowed():
		return "refused"
	}
	return "no extensions"
}

func classOf(e Extension, command string) string {
	switch {
	case e.Verdict == extlock.Block && e.Lock == extlock.Drifted:
		return "drifted"
	case e.Verdict == extlock.Block && e.Lock == extlock.Missing:
		return "missing"
	case e.Verdict == extlock.Block && slices.ContainsFunc(e.Findings, func(j verify.Judgement) bool { return j.Rule == verify.RuleUnlocked }):
		return "not in the lock"
	case e.Verdict == extlock.Block:
		return "blocked"
	case e.Verdict == extlock.Incomplete:
		return "not checked"
	case e.Action != "":
		return string(e.Action)
	case e.Verdict == extlock.Review:
		return "to review"
	case e.Lock == extlock.Editable || e.Lock == extlock.Generated:
		return string(e.Lock)
	case e.Lock == extlock.Locked && command != "audit":
		return "match"
	}
	return "passed"
}
