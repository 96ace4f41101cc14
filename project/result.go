package project

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/verify"
)

// A Result is the gate's answer for one extension. Credentials have been taken
// out of its text. Its name and its findings may still hold control characters
// that the extension chose, so escape those before they reach a terminal.
type Result struct {
	Kind extlock.Kind
	// Name is fit to be a folder's name on every system, if the result is allowed and has Files.
	Name string
	Path string // where it is on disk, if it is
	// Decision covers a plugin's skills, servers and hooks too.
	Decision verify.Decision

	Pin          extlock.Pin // zero if its source is not known
	Fingerprint  string
	Signature    extlock.Signature
	Capabilities []extlock.Capability
	Changes      []extlock.Change // against the lock

	// Files are the bytes that were judged, in a private copy. Only [Project.Check]
	// sets them, and they are nil if they could not be fetched. Links are read
	// through [fs.ReadLinkFS]. For a server they are its package or its bundle.
	Files fs.FS
	// Launch is how a server that a source offers is started. It is nil for anything else.
	Launch *extlock.Definition

	report *Report
}

func (r *Result) takeFiles(ext *extension.Extension) {
	if ext.Offer != nil {
		r.Launch = &ext.Offer.Launch
	}
	if files := ext.Handed(); files != nil {
		r.Files = files
	}
}

// Err returns nil if the extension is allowed, and otherwise says why it is not.
func (r Result) Err() error {
	if r.Decision.Verdict.Allowed() {
		return nil
	}
	var causes []string
	for _, finding := range r.Decision.Findings {
		if !finding.Verdict.Allowed() {
			causes = append(causes, strings.TrimSpace(fmt.Sprintf("%s %s [%s]", finding.Path, finding.Message, finding.Rule)))
		}
	}
	title := strings.TrimSpace(string(r.Kind) + " " + r.Name)
	return errors.New(report.Visible(fmt.Sprintf("%s: %s: %s", title, r.Decision.Verdict, strings.Join(report.Few(causes, 3), "; "))))
}

// Results are the answers of one call.
type Results []Result

// Err returns nil if every result is allowed.
func (all Results) Err() error {
	errs := make([]error, len(all))
	for i, result := range all {
		errs[i] = result.Err()
	}
	return errors.Join(errs...)
}

// Report returns the report of the call that gave the results, or nil if there are none.
func (all Results) Report() *Report {
	if len(all) == 0 {
		return nil
	}
	return all[0].report
}

// A Report is all that one call found.
type Report struct {
	// Verdict is the worst of the results', the notes' and the problems'.
	Verdict extlock.Verdict

	whole   *report.Report
	version string
}

func (p *Project) report(whole *report.Report) *Report {
	return &Report{Verdict: whole.Verdict, whole: whole, version: p.options.Version}
}

// Err returns nil if the report's verdict is allowed, and otherwise says why it is not.
func (r *Report) Err() error { return r.Results().Err() }

// Results returns the answer for each extension. After those comes a result
// with no kind for each problem, and for each note that is not allowed, so that
// a report which fails always has a result that fails.
func (r *Report) Results() (results Results) {
	for _, line := range report.Redacted(r.whole.Extensions, r.whole.Secrets...) {
		if line.Parent != "" {
			plugin := &results[len(results)-1].Decision
			plugin.Verdict = plugin.Verdict.Worst(line.Verdict)
			// A finding in one of its files is among the plugin's already.
			for _, finding := range line.Findings {
				if finding.Path == "" {
					finding.Message = fmt.Sprintf("its %s %s %s", line.Kind, line.Name, finding.Message)
					plugin.Findings = append(plugin.Findings, finding)
				}
			}
			slices.SortStableFunc(plugin.Findings, func(a, b verify.Judgement) int { return b.Verdict.Compare(a.Verdict) })
			continue
		}
		results = append(results, Result{
			Kind: line.Kind, Name: line.Name, Path: line.Path, report: r,
			Decision: verify.Decision{Verdict: line.Verdict, Lock: line.Lock, Findings: line.Findings},
			Pin:      line.Pin, Fingerprint: line.Digest, Signature: line.Signature, Capabilities: line.Capabilities, Changes: line.Changes,
		})
	}
	return append(results, r.otherFailures()...)
}

func (r *Report) otherFailures() (results Results) {
	notes := r.Notes()
	for _, problem := range r.Problems() {
		unread := verify.Judgement{Finding: verify.NewFinding(verify.RuleUnchecked, "", problem.Message), Verdict: extlock.Incomplete}
		notes = append(notes, Note{About: problem.Path, Judgement: unread})
	}
	for _, note := range notes {
		if !note.Verdict.Allowed() {
			decision := verify.Decision{Verdict: note.Verdict, Findings: []verify.Judgement{note.Judgement}}
			results = append(results, Result{Name: note.About, Decision: decision, report: r})
		}
	}
	return results
}

// A Note is a finding about a host or a lock, and not about one extension.
type Note struct {
	About string
	verify.Judgement
}

// Notes returns the findings that are about no one extension.
func (r *Report) Notes() (notes []Note) {
	for _, note := range report.Redacted(r.whole.Notes, r.whole.Secrets...) {
		notes = append(notes, Note{About: note.About, Judgement: note.Judgement})
	}
	return notes
}

// Problems returns the places that could not be read.
func (r *Report) Problems() []extlock.Problem {
	return report.Redacted(r.whole.Problems, r.whole.Secrets...)
}

// Style says how to write a report.
type Style struct {
	// Format is text, json, markdown, html, sarif or cyclonedx. Empty means text.
	Format  string
	Color   bool
	Width   int  // the columns to wrap text at; 0 leaves lines whole
	Quiet   bool // only what does not pass
	Verbose bool // nothing folded
}

// Write writes the report as the extlock command does, with every text escaped for the format.
func (r *Report) Write(w io.Writer, style Style) error {
	format := report.FormatNamed(cmp.Or(style.Format, "text"))
	if format == nil {
		return scope.Usagef("there is no format %q; use %s", style.Format, strings.Join(report.FormatNames, ", "))
	}
	return format(w, r.whole, report.Style{
		Color: style.Color, Width: style.Width, Quiet: style.Quiet, Verbose: style.Verbose, Version: r.version,
	})
}
