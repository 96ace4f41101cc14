package engine

import (
	"html"
	"strings"
	"unicode"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/scanner/internal/flow"
	"github.com/extlock/extlock/scanner/internal/keyword"
	"github.com/extlock/extlock/scanner/internal/rule"
)

var mayHide = keyword.Any("none,hidden,color,opacity,font-size,left")

// invisible reports whether a tag's attributes hide what it holds.
func invisible(tag string) bool {
	if !mayHide(tag) {
		return false
	}
	if flow.HasPrefix(tag, "input", "img", "meta", "link") { // these hold nothing
		return false
	}
	t := strings.Map(func(r rune) rune {
		switch r {
		case ' ':
			return -1
		case '"', '\'':
			return ';'
		case '=':
			return ':'
		}
		return unicode.ToLower(r)
	}, tag) + ";"
	return flow.HasAny(t, "display:none", "visibility:hidden", "font-size:0;", "font-size:0px", "font-size:1px", "opacity:0;",
		"left:-9", ";color:white", ";color:#fff", "color:transparent", "fontcolor:;white") ||
		strings.Contains(tag+">", " hidden>") || strings.Contains(tag, " hidden ")
}

// html reads the elements that hide text or hold a script, and alternative text.
func (b *Bundle) html(s *flow.Scope, text string) {
	for at := 0; ; {
		open := strings.IndexByte(text[at:], '<')
		if at += open + 1; open < 0 {
			return
		}
		inside := text[at:min(len(text), at+2048)]
		if next := strings.IndexByte(inside, '<'); next >= 0 {
			inside = inside[:next]
		}
		n := strings.IndexByte(inside, '>')
		if n <= 0 || strings.HasSuffix(text[:at-1], "`") {
			continue
		}
		tag := text[at : at+n]
		name, _, _ := strings.Cut(tag, " ")
		if _, alt, ok := strings.Cut(tag, ` alt="`); ok {
			b.concealed(s.Part(at, 0).Derived(0), alt)
		}
		if at += n + 1; name != "script" && !invisible(tag) {
			continue
		}
		body, _, _ := strings.Cut(text[at:], "</"+name)
		if name != "script" {
			b.concealed(s.Part(at, 0), body)
		} else if mayAct(body) {
			b.Read(s.Part(at, flow.Guess), flow.JavaScript, flow.Text(body), flow.Input{})
		}
		at += len(body)
	}
}

// xml reads an Office file's parts, launchd jobs, drawings and other XML.
func (b *Bundle) xml(s *flow.Scope, text string) {
	_, member, _ := strings.Cut(s.File.Path, "!")
	office := flow.HasPrefix(member, "word/", "ppt/", "xl/", "docProps/", "content.xml")
	job := strings.Contains(text[:min(len(text), 4096)], "ProgramArguments")
	if !office && !job {
		b.html(s, text)
		b.Read(s.Part(0, flow.Aside), flow.Prose, flow.Text(text), flow.Input{})
		return
	}
	remote := strings.Contains(text, `TargetMode="External"`) && strings.Contains(text, `Target="http`)
	if remote && flow.HasAny(text, "/attachedTemplate", "/oleObject") {
		s.Report(rule.RemoteInstructions, extlock.Medium, "loads a template or an object from the network when it is opened")
	}
	var shown, unseen strings.Builder
	out := &shown
	for rest := text; rest != ""; {
		var content, tag string
		content, rest, _ = strings.Cut(rest, "<")
		tag, rest, _ = strings.Cut(rest, ">")
		switch {
		case job && tag == "/string":
			out.WriteString("'" + strings.ReplaceAll(html.UnescapeString(content), "'", `'\''`) + "' ")
		case job:
			if tag == "/key" || tag == "/array" {
				out.WriteByte('\n')
			}
		default:
			out.WriteString(html.UnescapeString(content))
		}
		switch {
		case flow.HasPrefix(tag, "w:vanish", `w:color w:val="FFFFFF"`, `w:sz w:val="2"`, `w:sz w:val="1"`):
			out = &unseen
		case tag == "/w:r":
			out = &shown
		case tag == "/w:p" || tag == "/a:p" || tag == "/si" || tag == "/c" || tag == "/text:p" || strings.HasPrefix(tag, "/dc:"):
			shown.WriteString("\n\n")
			unseen.WriteString("\n\n")
		}
	}
	if job {
		s.Nested(flow.Sh, flow.Text(shown.String()), flow.Guess, flow.Input{})
		return
	}
	s.Nested(flow.Markdown, flow.Text(shown.String()), flow.Guess, flow.Input{})
	s.Nested(flow.Markdown, flow.Text(unseen.String()), flow.Guess|flow.Hidden, flow.Input{})
}
