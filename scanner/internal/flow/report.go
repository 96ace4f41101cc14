package flow

import (
	"slices"
	"strconv"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/rule"
)

// Report adds a finding at the current position.
func (s *Scope) Report(id string, severity extlock.Severity, message string) {
	s.ReportOf(Value{}, id, severity, message)
}

// ReportOf adds a finding about a value, and says where that came in.
func (s *Scope) ReportOf(v Value, id string, severity extlock.Severity, message string) {
	s.report(v, note{Finding: extlock.Finding{Rule: id, Severity: severity, Message: message}})
}

// ReportClause adds a finding that a named clause made of prose.
func (s *Scope) ReportClause(clause, id string, severity extlock.Severity, message string) {
	s.report(Value{}, note{Finding: extlock.Finding{Rule: id, Severity: severity, Message: message, Clause: clause}})
}

// ReportHarm adds a finding about an act that has no honest use, and so blocks whether or not it is reached.
func (s *Scope) ReportHarm(v Value, id, message string) {
	s.report(v, note{Finding: extlock.Finding{Rule: id, Severity: extlock.Critical, Message: message}, harm: true})
}

func (s *Scope) report(v Value, n note) {
	if s.Is(Contained) && n.Severity == extlock.High && n.Rule == rule.Persistence {
		n.Severity = extlock.Medium
	}
	blocks := n.Severity.Compare(extlock.High) >= 0
	if blocks {
		s.Effects |= Alarms
	}
	if n.harm {
		s.Effects |= Harms
	}
	switch {
	case s.Is(Muted), s.Is(Guess) && !blocks:
		return
	case blocks && (s.Is(Quoted) || s.Shown() && s.disowned()):
		n.Severity, n.Message, n.harm = extlock.Medium, "quotes an example that "+n.Message, false
	case s.Is(Quoted):
		return
	}
	if !s.Out.admit(s.File, s.at, n.Rule, n.Severity) {
		return
	}
	n.Path, n.Line = s.File.Path, s.File.line(s.at)
	n.Excerpt = excerpt(s.File.Text, min(s.at, len(s.File.Text)))
	if v.from != nil && v.from.file != nil {
		if line := v.from.file.line(v.from.at); line > 0 && (line != n.Line || v.from.file.Path != n.Path) {
			n.Origin = v.from.file.Path + ":" + strconv.Itoa(line)
		}
	}
	n.at, n.trail, n.started, n.mode = s.position(), s.File.trail(), s.File.started, s.Mode
	s.Out.add(n)
}

func (s *Scope) position() Position {
	return Position{Path: s.File.Path, Part: s.File.Part, Offset: s.at, Size: len(s.File.Text)}
}

// Sourced returns v, marked as having come in at the current position.
func (s *Scope) Sourced(v Value) Value {
	from := provenance{file: s.File, at: s.at}
	if v.from != nil {
		from.source, from.url = v.from.source, v.from.url
	}
	v.from = &from
	return v
}

// line returns the number of the line at an offset, or 0 if the text's lines are not the file's.
func (f *File) line(offset int) int {
	if f.Lineless {
		return 0
	}
	return f.Skipped + 1 + strings.Count(f.Text[:min(offset, len(f.Text))], "\n")
}

// trail returns the files that led a reader to f, and f itself, or nothing if it started in f.
func (f *File) trail() extlock.Chain {
	if f.from == nil {
		return ""
	}
	var paths []string
	for ; f != nil; f = f.from {
		paths = append(paths, f.Path)
	}
	slices.Reverse(paths)
	return extlock.NewChain(paths...)
}

// disowned reports whether the line ends in a comment that marks it as a bad example.
func (s *Scope) disowned() bool {
	rest := s.File.Text[min(s.at, len(s.File.Text)):]
	line, _, _ := strings.Cut(rest[:min(len(rest), 200)], "\n")
	_, comment, _ := strings.Cut(strings.ToLower(line), " # ")
	first, _, _ := strings.Cut(strings.TrimSpace(comment), " ")
	switch strings.TrimRight(first, ":!.,") {
	case "blocked", "denied", "rejected", "dangerous", "bad", "wrong", "❌":
		return s.Effects&Networks == 0 // a comment does not excuse sending anything
	}
	return false
}
