package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/extlock/extlock"
)

// GitHub refuses a comment of more than 65,536 characters. This many bytes
// leave room for a line that a workflow adds.
const maxComment = 65_000

// maxLine keeps one long line from taking the room of those after it.
const maxLine = 2000

// A passage is a title and some fenced lines, of which the last may be cut.
// An extension's text only ever stands in a fence or a code span, where
// Markdown, HTML, mentions and addresses are all plain text.
type passage struct {
	title    string // Markdown
	language string
	lines    []string // each already visible
	room     int      // for the lines, their fence, and the words on what was cut
}

// Markdown writes the report so that it fits a pull request's comment.
func Markdown(w io.Writer, r *Report, style Style) error {
	r = r.clean()
	var all, views, patches []*passage
	if rest := viewLines(r, style, func(t *term) { t.rest(r) }); len(rest) > 0 {
		all = append(all, &passage{lines: rest})
		views = append(views, all[0])
	}
	families := group(r.Extensions)
	slices.SortStableFunc(families, func(a, b *family) int { return b.verdict().Compare(a.verdict()) })
	whole := style.Verbose || len(families) == 1 && r.Command != "verify" && r.Command != "diff"
	// Every extension is named before any is given room for details, so that
	// one of them cannot crowd the others out.
	left, unnamed := maxComment-1000, 0
	for _, f := range families {
		if f.verdict() == extlock.Pass && (style.Quiet && f.Action != Outdated || !whole && !f.eventful()) {
			continue
		}
		view := &passage{title: strings.TrimSpace(fmt.Sprintf("#### %s %s %s %s", mark(f.verdict()).text,
			kindNoun(f.Kind), codeSpan(f.Name), headline(*f.Extension, r.DryRun)))}
		if len(view.title)+cutWords > left {
			unnamed++
			continue
		}
		left -= len(view.title) + cutWords
		patch := &passage{language: "diff", lines: patchLines(f.Patches)}
		f.Patches = nil
		view.lines = viewLines(r, style, func(t *term) { t.extension(f, whole) })
		for _, path := range slices.Backward(append([]string{f.Path}, f.copies...)) {
			view.lines[0] = ""
			if path != "" {
				view.lines = slices.Insert(view.lines, 1, Visible(Short(path, r.Dir, r.Home)))
			}
		}
		view.lines = view.lines[1:] // the title says what the first line does
		all, views, patches = append(all, view, patch), append(views, view), append(patches, patch)
	}
	share(patches, share(views, left))

	var out strings.Builder
	fmt.Fprintf(&out, "### %s extlock %s: %s\n", mark(r.Verdict).text, r.Command, summary(r))
	for _, p := range all {
		p.write(&out)
	}
	if unnamed > 0 {
		fmt.Fprintf(&out, "\n**%s did not fit.** Run `extlock %s` to see everything.\n", plural(unnamed, "more extension"), r.Command)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// viewLines returns what the text view says, for another medium to frame.
func viewLines(r *Report, style Style, show func(*term)) []string {
	var buf strings.Builder
	t := newTerm(&buf, r, Style{Verbose: style.Verbose, Quiet: style.Quiet})
	show(t)
	t.out.Flush()
	var lines []string
	for line := range strings.Lines(buf.String()) {
		for range 2 {
			line = strings.TrimPrefix(line, "  ")
		}
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func patchLines(patches []Patch) []string {
	var lines []string
	for _, p := range patches {
		if p.Omitted != "" {
			lines = append(lines, Visible("diff "+p.Path+" ("+p.Omitted+")"))
			continue
		}
		lines = append(lines, Visible("diff "+p.Path))
		for _, line := range p.lines() {
			lines = append(lines, Visible(line))
		}
	}
	return lines
}

// cutWords is the most that an extension's two passages say beyond their room.
const cutWords = 100

// share gives each passage what it needs or else an equal part of the room,
// and returns what is left.
func share(passages []*passage, room int) int {
	for _, p := range passages {
		for i, line := range p.lines {
			if runes := []rune(line); len(runes) > maxLine {
				p.lines[i] = fmt.Sprintf("%s… (%s did not fit)", string(runes[:maxLine]), plural(len(runes)-maxLine, "more character"))
			}
		}
		p.room = len(p.fenced(p.lines))
	}
	slices.SortStableFunc(passages, func(a, b *passage) int { return a.room - b.room })
	for i, p := range passages {
		p.room = min(p.room, room/(len(passages)-i))
		room -= p.room
	}
	return room
}

func (p *passage) fenced(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	body := strings.Join(lines, "\n")
	fence := backticks(body, 3)
	return "\n" + fence + p.language + "\n" + body + "\n" + fence + "\n"
}

func (p *passage) write(out *strings.Builder) {
	if p.title != "" {
		out.WriteString("\n" + p.title + "\n")
	}
	n, size, fence := 0, len(p.language)+3, 3
	for ; n < len(p.lines); n++ {
		size, fence = size+len(p.lines[n])+1, len(backticks(p.lines[n], fence))
		if size+2*fence > p.room {
			break
		}
	}
	out.WriteString(p.fenced(p.lines[:n]))
	if n < len(p.lines) {
		fmt.Fprintf(out, "\n**%s did not fit.**\n", plural(len(p.lines)-n, "more line"))
	}
}

// backticks returns a run of them that is longer than any in s.
func backticks(s string, least int) string {
	run := 0
	for _, c := range []byte(s) {
		run++
		if c != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func codeSpan(s string) string {
	// Renderers stop looking for the end of a span whose run is very long.
	s = clip(Visible(s), 64)
	run := backticks(s, 1)
	if len(run) > 1 || s == "" {
		s = " " + s + " "
	}
	return run + s + run
}
