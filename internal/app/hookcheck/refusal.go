package hookcheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/extlock/extlock/internal/core/explain"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/verify"
)

// A refusal is why a call may not go ahead, and what a person can do about it.
type refusal struct {
	reason string
	next   []report.Step
	about  *extension.Extension // nil if it is about no extension
	// retry says how the model may ask again, where only the form of the call is at fault.
	retry string
}

func refuse(format string, args ...any) *refusal {
	return &refusal{reason: fmt.Sprintf(format, args...)}
}

func (r *refusal) then(why, command string) *refusal {
	return r.thenStep(report.Step{Why: why, Command: command})
}

func (r *refusal) thenStep(step report.Step) *refusal {
	r.next = append(r.next, step)
	return r
}

func (r *refusal) thenTrust() *refusal {
	return r.then("Read extlock.toml and extlock.lock, then", "extlock trust")
}

func (r *refusal) instead(retry string) *refusal {
	r.retry = retry
	return r
}

// steps lists the next steps, each on a new line.
func (r *refusal) steps() string {
	var lines strings.Builder
	for _, step := range r.next {
		fmt.Fprintf(&lines, "\n%s: %s", step.Why, report.Visible(step.Command))
	}
	return lines.String()
}

func (r *refusal) forModel() string {
	advice := r.retry
	if advice == "" {
		if len(r.next) == 0 {
			r.then("Make the change by hand, then see what needs approval", "extlock audit")
		}
		advice = "Do not try another way. Tell the person that you work for, and ask them to decide, in a terminal of their own." +
			r.steps()
	}
	return "refused: " + report.Visible(r.reason) + ".\n" + advice
}

// firstRefusal judges each element until one is refused.
func firstRefusal[T any](list []T, judge func(T) *refusal) *refusal {
	for _, element := range list {
		if refused := judge(element); refused != nil {
			return refused
		}
	}
	return nil
}

// verdict asks the gate, and returns nil if it allows the row's extension.
func verdict(row *explain.Row) *refusal {
	result := row.Judge()
	if result.Allowed() {
		return nil
	}
	lines := row.Lines()
	var causes []string
	for _, line := range lines {
		for _, finding := range line.Findings {
			cause := strings.TrimSpace(finding.Path + " " + finding.Message)
			if !finding.Verdict.Allowed() && !slices.Contains(causes, cause) {
				causes = append(causes, cause)
			}
		}
	}
	refused := &refusal{reason: row.Title() + ": " + text.Cut(strings.Join(report.Few(causes, 3), "; "), 600), about: row.Extension}
	if row.Entry != nil && result.Found(verify.RuleUntrusted) {
		return refused.thenTrust()
	}
	refused.next = lines[0].Next
	return refused
}
