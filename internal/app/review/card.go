package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/verify"
)

// A card has room for so many capabilities of a class, packages, and kinds of finding that do not block.
const (
	cardCapabilities = 5
	cardPackages     = 6
	cardFindings     = 3
)

// whole returns all that there is to say of a matter.
func (m *Matter) whole() *report.Report {
	r := explain.NewReport(m.row().Scope, m.Rows...)
	for i := range r.Extensions {
		r.Extensions[i].Next = nil // the keys stand in their place
	}
	return r
}

// card returns as much of a matter as fits a screen, and whether that leaves anything out.
func (m *Matter) card() (r *report.Report, cut bool) {
	r = m.whole()
	for i := range r.Extensions {
		line := &r.Extensions[i]
		findings := fewFindings(line.Findings)
		if left := len(line.Findings) - len(findings); left > 0 {
			message := fmt.Sprintf("has %s more to review; press %c to see all", report.Plural(left, "finding"), Patch)
			note := verify.Judgement{Finding: verify.NewFinding(verify.RuleNote, "", message), Verdict: extlock.Pass}
			findings, cut = append(findings, note), true
		}
		line.Findings = findings
		if line.Parent != "" { // what its plugin leaves out must not show here instead
			line.Findings = slices.DeleteFunc(findings, func(j verify.Judgement) bool { return j.Path != "" && j.Verdict.Allowed() })
		}
		if line.Diff != nil {
			diff := *line.Diff
			diff.Capabilities = report.Sets{Added: fewCapabilities(diff.Capabilities.Added)}
			diff.Packages = fewPackages(diff.Packages)
			cut = cut || !slices.Equal(diff.Capabilities.Added, line.Diff.Capabilities.Added) ||
				len(diff.Packages.Added) != len(line.Diff.Packages.Added)
			line.Diff = &diff
		}
	}
	return r, cut
}

// fewFindings keeps all that block, and of the new ones to review, the first few messages.
func fewFindings(all []verify.Judgement) []verify.Judgement {
	var messages []string
	return slices.DeleteFunc(slices.Clone(all), func(j verify.Judgement) bool {
		if j.Verdict != extlock.Review || j.Known || j.Path == "" || slices.Contains(messages, j.Message) {
			return false
		}
		if len(messages) == cardFindings {
			return true
		}
		messages = append(messages, j.Message)
		return false
	})
}

// fewCapabilities keeps the first few of each class, and counts the rest. The classes that can do most harm come first.
func fewCapabilities(all []string) (few []string) {
	byClass := map[string][]string{}
	classes := []string{"write", "read", "net", "install"}
	for _, capability := range all {
		class := extlock.Capability(capability).Class()
		if byClass[class] = append(byClass[class], capability); !slices.Contains(classes, class) {
			classes = append(classes, class)
		}
	}
	if len(all) <= 3*cardCapabilities {
		return all
	}
	for _, class := range classes {
		few = append(few, report.Few(byClass[class], cardCapabilities)...)
	}
	return few
}

// fewPackages keeps those that a command names and those that have install scripts, if there are many.
func fewPackages(all report.Sets) report.Sets {
	if len(all.Added) <= cardPackages {
		return all
	}
	minor := func(line string) bool {
		words := strings.Fields(line)
		return words[0] != "oci" && !slices.Contains(words, "top") && !slices.Contains(words, "scripts")
	}
	var few report.Sets
	few.Added, few.Removed = slices.DeleteFunc(slices.Clone(all.Added), minor), slices.DeleteFunc(slices.Clone(all.Removed), minor)
	few.Added = append(few.Added, fmt.Sprintf("%d more", len(all.Added)-len(few.Added)))
	return few
}
