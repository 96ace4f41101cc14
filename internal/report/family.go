package report

import (
	"fmt"
	"slices"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/verify"
)

// A family is an extension with its parts, and the places of its identical copies.
type family struct {
	*Extension
	parts  []Extension
	copies []string
}

func group(extensions []Extension) []*family {
	var groups []*family
	var last *family
	seen := map[string]*family{}
	for i, e := range extensions {
		if e.Parent != "" {
			if last != nil {
				last.parts = append(last.parts, e)
			}
			continue
		}
		id := ""
		if e.Reference != "" { // only what has a source has copies
			id = fmt.Sprint(e.Kind, e.Name, e.Digest, e.Reference, e.Lock, e.Action, e.Scope, e.State, e.Findings, e.Changes)
		}
		if twin := seen[id]; twin != nil && (e.Digest != "" || e.Action == Removed) && e.Path != "" && e.Reference != "" {
			twin.copies, last = append(twin.copies, e.Path), nil
			continue
		}
		last = &family{Extension: &extensions[i]}
		groups, seen[id] = append(groups, last), last
	}
	return groups
}

func (f *family) verdict() extlock.Verdict {
	v := f.Verdict
	for _, p := range f.parts {
		v = v.Worst(p.Verdict)
	}
	return v
}

// settled reports whether a finding was decided on when its extension was locked, and still passes.
func settled(j verify.Judgement) bool { return j.Known && j.Verdict.Allowed() }

// onlyKnown reports whether it has findings to review, and all of them are settled.
func (f *family) onlyKnown() bool {
	open := func(j verify.Judgement) bool { return j.Verdict != extlock.Pass && !settled(j) }
	return f.verdict() == extlock.Review && !slices.ContainsFunc(f.Findings, open) &&
		!slices.ContainsFunc(f.parts, func(p Extension) bool { return slices.ContainsFunc(p.Findings, open) })
}

// eventful reports whether something happened to it, or has to be said.
func (f *family) eventful() bool {
	return f.Action != "" || f.Diff != nil || len(f.Changes) > 0 || slices.ContainsFunc(f.Findings, remark)
}

// remark reports whether a finding that passes is still shown, since it says
// what was not checked, or what its author has to mend.
func remark(j verify.Judgement) bool {
	return j.Rule == verify.RuleNote && !j.Known ||
		j.Rule == verify.RuleMutable || j.Rule == verify.RuleLockUpgrade || j.Rule == "skill-format"
}

func headline(e Extension, dryRun bool) string {
	switch {
	case e.Action == Locked && e.Verdict == extlock.Incomplete:
		return "only partly locked"
	case e.Action != "" && e.Verdict == extlock.Incomplete:
		return e.Action.said(dryRun) + ", and not fully checked"
	case e.Action != "":
		return e.Action.said(dryRun)
	case e.Diff != nil:
		return ""
	case e.Lock == extlock.Drifted:
		return "differs from the lock"
	case e.Verdict == extlock.Incomplete:
		return "not fully checked"
	case e.Lock == extlock.Editable || e.Lock == extlock.Generated:
		return string(e.Lock)
	}
	return ""
}
