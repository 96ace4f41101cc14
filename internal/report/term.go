package report

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/extlock/extlock"
)

// A term writes lines for a person. Every argument of a line is made visible,
// so only format strings and painted values can hold an escape sequence.
type term struct {
	out       *bufio.Writer
	style     Style
	dir, home string
	now       time.Time
	dryRun    bool
	// canAsk is set on a terminal for a report on what is on disk, where accept would offer a waiver.
	canAsk bool
}

func newTerm(w io.Writer, r *Report, style Style) *term {
	canAsk := style.Width > 0 && (r.Command == "audit" || r.Command == "verify")
	return &term{out: bufio.NewWriter(w), style: style, dir: r.Dir, home: r.Home, now: r.Now, dryRun: r.DryRun, canAsk: canAsk}
}

type color string

const (
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	bold   color = "1"
	faint  color = "2"
)

type painted struct {
	color color
	text  string
}

// line writes a line, wrapped to the terminal. A tab in the format marks where the rest of a long line starts again.
func (t *term) line(format string, args ...any) {
	text := t.format(format, args)
	if label, rest, ok := strings.Cut(text, "\t"); ok {
		t.write(wrapLine(label, rest, t.style.Width))
	} else {
		t.write(Wrap(text, t.style.Width))
	}
}

// verbatim writes a line that has to stay one, since it is code or will be copied.
func (t *term) verbatim(format string, args ...any) { t.write(t.format(format, args)) }

func (t *term) write(text string) {
	t.out.WriteString(strings.TrimRight(text, " ") + "\n") //nolint:errcheck // Flush reports it
}

func (t *term) format(format string, args []any) string {
	for i, arg := range args {
		switch v := arg.(type) {
		case int:
		case painted:
			args[i] = Visible(v.text)
			if t.style.Color && v.text != "" {
				args[i] = fmt.Sprintf("\x1b[%sm%s\x1b[0m", v.color, args[i])
			}
		default:
			args[i] = Visible(fmt.Sprint(v))
		}
	}
	return strings.TrimRight(fmt.Sprintf(format, args...), " ")
}

func tint(v extlock.Verdict, text string) painted {
	switch v {
	case extlock.Block:
		return painted{red, text}
	case extlock.Pass:
		return painted{green, text}
	}
	return painted{yellow, text}
}

func mark(v extlock.Verdict) painted {
	switch v {
	case extlock.Block:
		return tint(v, "✗")
	case extlock.Incomplete:
		return tint(v, "?")
	case extlock.Review:
		return tint(v, "!")
	}
	return tint(v, "✓")
}

// Short writes a path from the project or the home folder, whichever is nearer.
func Short(path, dir, home string) string {
	if dir == home {
		dir = ""
	}
	best := path
	for _, base := range [][2]string{{home, "~/"}, {dir, ""}} {
		rel, err := filepath.Rel(base[0], path)
		if s := base[1] + filepath.ToSlash(rel); base[0] != "" && err == nil && filepath.IsLocal(rel) && len(s) < len(best) {
			best = s
		}
	}
	return best
}

func (t *term) short(path string) string { return Short(path, t.dir, t.home) }

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// clip shortens s to about n characters, at the end of a word if one is near.
func clip(s string, n int) string {
	s = strings.Join(strings.Fields(s), " ")
	if runes := []rune(s); len(runes) > n {
		kept := string(runes[:n])
		if end := strings.LastIndexByte(kept, ' '); runes[n] != ' ' && end > len(kept)*9/10 {
			kept = kept[:end]
		}
		return kept + "…"
	}
	return s
}
