package report

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/extlock/extlock/internal/syntax/secret"
	"github.com/extlock/extlock/internal/syntax/text"
)

// MaxPatched is the size of the largest file whose lines are compared.
const MaxPatched = 1 << 20

// A Patch is how one file's content changed.
type Patch struct {
	Path string `json:"path"`
	// Hunks is a unified diff, without its two lines of file names.
	Hunks string `json:"hunks,omitempty"`
	// Omitted says why there are no hunks.
	Omitted string `json:"omitted,omitempty"`
}

// NewPatch compares two contents of a file.
func NewPatch(path string, old, next []byte) Patch {
	p := Patch{Path: path}
	a, b := text.Decode(old), text.Decode(next)
	unix := func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) }
	windows := func(data []byte) bool { return bytes.Count(data, []byte("\r\n")) == bytes.Count(data, []byte("\n")) }
	switch {
	case bytes.IndexByte(a, 0) >= 0 || bytes.IndexByte(b, 0) >= 0:
		p.Omitted = fmt.Sprintf("binary, %d → %d bytes", len(old), len(next))
	case len(old)+len(next) == 0:
		p.Omitted = "empty"
	case bytes.Equal(old, next):
		p.Omitted = "the same text, as a link on one side only"
	case bytes.Equal(unix(a), unix(b)):
		p.Omitted = "only its line endings or encoding changed"
	case windows(a) && windows(b):
		p.Hunks = hunks(string(unix(a)), string(unix(b)))
	default:
		p.Hunks = hunks(string(a), string(b))
	}
	if p.Hunks == "" && p.Omitted == "" {
		p.Omitted = "only a credential changed"
	}
	return p
}

func hunks(old, next string) string {
	_, body, _ := strings.Cut(udiff.Unified("", "", masked(old), masked(next)), "+++ \n")
	var out strings.Builder
	for line := range strings.Lines(body) {
		shown, _, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\x00")
		out.WriteString(shown + "\n")
	}
	return out.String()
}

// masked redacts a whole file, since a hunk may hold too little of a key to
// know it by. A line that lost something keeps its own text after a NUL, so
// that one credential in place of another still counts as a change.
func masked(content string) string {
	plain, lines := strings.Split(content, "\n"), strings.Split(secret.Redact(content), "\n")
	for i := range lines {
		if len(lines) == len(plain) && lines[i] != plain[i] {
			lines[i] += "\x00" + plain[i]
		}
	}
	return strings.Join(lines, "\n")
}

// lines returns the hunks with their indentation kept, for [Visible].
func (p Patch) lines() []string {
	return strings.FieldsFunc(strings.ReplaceAll(p.Hunks, "\t", "    "), func(r rune) bool { return r == '\n' })
}

func (t *term) patches(patches []Patch) {
	for _, p := range patches {
		t.line("\n    %s  %s", painted{bold, p.Path}, painted{faint, p.Omitted})
		for _, line := range p.lines() {
			switch line[0] {
			case '+':
				t.verbatim("    %s", painted{green, line})
			case '-':
				t.verbatim("    %s", painted{red, line})
			case ' ':
				t.verbatim("    %s", line)
			default:
				t.verbatim("    %s", painted{faint, line})
			}
		}
	}
	if len(patches) > 0 {
		t.line("")
	}
}
