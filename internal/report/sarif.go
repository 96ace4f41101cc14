package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/report/rules"
	"github.com/extlock/extlock/verify"
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name           string      `json:"name"`
			Version        string      `json:"version,omitempty"`
			InformationURI string      `json:"informationUri"`
			Rules          []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`
	Properties  struct {
		Command string          `json:"command"`
		Verdict extlock.Verdict `json:"verdict"`
	} `json:"properties"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID         string    `json:"id"`
	Short      sarifText `json:"shortDescription"`
	Full       sarifText `json:"fullDescription,omitzero"`
	Help       sarifText `json:"help"`
	Properties struct {
		Tags     []string `json:"tags"`
		Severity string   `json:"security-severity,omitempty"`
	} `json:"properties"`
}

type sarifInvocation struct {
	Successful    bool                `json:"executionSuccessful"`
	Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
}

type sarifNotification struct {
	Level     string          `json:"level"`
	Message   sarifText       `json:"message"`
	Locations []sarifLocation `json:"locations"`
}

type sarifResult struct {
	RuleID       string          `json:"ruleId"`
	RuleIndex    int             `json:"ruleIndex"`
	Level        string          `json:"level"`
	Message      sarifText       `json:"message"`
	Locations    []sarifLocation `json:"locations"`
	Fingerprints struct {
		// Line is the only one that GitHub reads.
		Line string `json:"primaryLocationLineHash"`
	} `json:"partialFingerprints"`
	Suppressions []sarifSuppression `json:"suppressions,omitempty"`
	Properties   struct {
		Severity extlock.Severity `json:"severity"`
		Verdict  extlock.Verdict  `json:"verdict"`
		Reach    extlock.Reach    `json:"reach,omitempty"`
		Via      extlock.Chain    `json:"via,omitempty"`
	} `json:"properties"`
}

type sarifSuppression struct {
	Kind          string `json:"kind"`
	Justification string `json:"justification"`
}

// SARIF writes the findings in SARIF 2.1.0, for code scanning.
func SARIF(w io.Writer, r *Report, style Style) error {
	r = r.clean()
	s := sarifBuilder{locator: newLocator(r), quiet: style.Quiet, results: []sarifResult{}, repeats: map[string]int{}}
	for _, problem := range r.Problems {
		s.notify(s.at(problem.Path), problem.Message)
	}
	for _, n := range r.Notes {
		s.add(s.ofNote(n), Short(n.About, r.Dir, r.Home), n.Judgement)
	}
	var ofParent map[extlock.Finding]bool
	for _, e := range r.Extensions {
		if e.Parent == "" {
			ofParent = map[extlock.Finding]bool{}
		}
		for _, j := range e.Findings {
			// A part repeats what its plugin's own scan found in it.
			at, same := s.ofFinding(e, j.Finding), j.Finding
			same.Path = at.uri + at.inner
			if e.Parent == "" {
				ofParent[same] = true
			} else if ofParent[same] {
				continue
			}
			s.add(at, string(e.Kind)+" "+e.Name, j)
		}
	}

	run := sarifRun{
		Results: s.results, Invocations: []sarifInvocation{{Successful: s.notifications == nil, Notifications: s.notifications}},
	}
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.InformationURI = "extlock", style.Version, "https://github.com/extlock/extlock"
	driver.Rules = s.rules()
	run.Properties.Command, run.Properties.Verdict = r.Command, r.Verdict
	return encode(w, sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}, "  ")
}

type sarifBuilder struct {
	locator
	quiet         bool
	results       []sarifResult
	notifications []sarifNotification
	repeats       map[string]int
}

// sarifMessage keeps text from being read as a placeholder or a link.
func sarifMessage(s string) sarifText {
	return sarifText{strings.NewReplacer("{", "{{", "}", "}}", "](", "] (").Replace(Visible(s))}
}

func (s *sarifBuilder) notify(at place, message string) {
	s.notifications = append(s.notifications, sarifNotification{
		Level: "error", Message: sarifMessage(message), Locations: at.locations(extlock.Finding{}),
	})
}

func (s *sarifBuilder) add(at place, subject string, j verify.Judgement) {
	if s.quiet && j.Verdict == extlock.Pass {
		return
	}
	message := subject + ": " + j.Message
	if at.inner != "" {
		message = strings.TrimSuffix(fmt.Sprintf("%s, %s:%d", subject, at.inner, j.Line), ":0") + ": " + j.Message
	}
	result := sarifResult{RuleID: j.Rule, Level: "note", Message: sarifMessage(message), Locations: at.locations(j.Finding)}
	result.Properties.Severity, result.Properties.Verdict = j.Severity, j.Verdict
	result.Properties.Reach, result.Properties.Via = j.Reach, j.Via
	switch j.Verdict {
	case extlock.Block:
		result.Level = "error"
	case extlock.Review:
		result.Level = "warning"
	case extlock.Incomplete:
		result.Level = "warning"
		s.notify(at, message)
	}
	if j.Waiver != "" {
		result.Suppressions = []sarifSuppression{{Kind: "external", Justification: Visible(j.Waiver)}}
	}
	// Neither the line's number nor the checkout's folder counts, so an alert outlives a move of either.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{j.Rule, at.uri, at.inner, subject, cmp.Or(j.Excerpt, j.Message)}))
	id := fmt.Sprintf("%x", sum[:8])
	s.repeats[id]++
	result.Fingerprints.Line = fmt.Sprintf("%s:%d", id, s.repeats[id])
	s.results = append(s.results, result)
}

// rules describes the rules that have results, and points those at them.
// GitHub ranks an alert by its rule alone, so a rule is as severe as the worst
// that it found here, and not the worst that it could.
func (s *sarifBuilder) rules() []sarifRule {
	worst := map[string]extlock.Severity{}
	for _, r := range s.results {
		if severity, ok := worst[r.RuleID]; !ok || r.Properties.Severity.Compare(severity) > 0 {
			worst[r.RuleID] = r.Properties.Severity
		}
	}
	scores := map[extlock.Severity]string{extlock.Low: "2.0", extlock.Medium: "5.5", extlock.High: "8.0", extlock.Critical: "9.5"}
	ids, known := slices.Sorted(maps.Keys(worst)), rules.All()
	described := make([]sarifRule, len(ids))
	for i, id := range ids {
		rule := extlock.Rule{Title: id}
		if at := slices.IndexFunc(known, func(r extlock.Rule) bool { return r.ID == id }); at >= 0 {
			rule = known[at]
		}
		d := sarifRule{
			ID: id, Short: sarifMessage(rule.Title), Full: sarifMessage(rule.Why), Help: sarifMessage(cmp.Or(rule.Advice, rule.Title)),
		}
		d.Properties.Tags, d.Properties.Severity = append([]string{"security"}, rule.OWASP...), scores[worst[id]]
		described[i] = d
	}
	for i, r := range s.results {
		s.results[i].RuleIndex, _ = slices.BinarySearch(ids, r.RuleID)
	}
	return described
}
