package lockfile

import (
	"encoding"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/extlock/extlock"
)

// Bytes returns the lock as it is written to disk. It fails for an entry that
// [Parse] would refuse.
func (l *Lock) Bytes() ([]byte, error) {
	out := fmt.Appendf(nil, "# Written by extlock. Review it, and do not edit it.\nversion = %d\n", l.Version())
	for _, e := range l.Entries() {
		var err error
		if out, err = e.appendTo(out); err != nil {
			return nil, fmt.Errorf("%s: %w", e.Key, err)
		}
	}
	return append(out, "\n[end]\n"...), nil
}

// appendTo writes TOML by hand, since the bytes are part of the format and
// must not move with a library's taste.
func (e Entry) appendTo(out []byte) ([]byte, error) {
	if err := e.check(); err != nil {
		return nil, err
	}
	w := writer{out: append(out, "\n[[extension]]\n"...)}
	w.field("key", e.Key.String())
	w.field("name", e.Name)
	w.field("reference", e.Reference)
	w.field("skill", e.Skill)
	p := e.Pin
	if e.Sourced() {
		w.line("pin = " + inline("type", string(p.Type), "source", p.Source, "url", p.URL, "version", p.Version,
			"revision", p.Revision, "path", p.Path, "via", p.Via))
	}
	w.field("fingerprint", e.Fingerprint())
	w.list("links", len(e.Links), func(i int) string { return quote(e.Links[i].String()) })
	w.field("definition", e.Definition)
	w.field("coverage", string(e.Coverage))
	w.list("uncovered", len(e.Uncovered), func(i int) string { return quote(e.Uncovered[i]) })
	w.sandbox(e.Sandbox)
	w.list("signers", len(e.Signers), func(i int) string {
		s := e.Signers[i]
		return inline("issuer", s.Issuer, "identity", s.Identity, "repository", s.Repository,
			"workflow", s.Workflow, "key", s.Key, "root", s.Root)
	})
	w.list("waived", len(e.Waived), func(i int) string {
		return inline("rule", e.Waived[i].Rule, "severity", string(e.Waived[i].Severity))
	})
	w.findings(e.Findings)
	w.list("capabilities", len(e.Capabilities), func(i int) string { return quote(string(e.Capabilities[i])) })
	w.list("tools", len(e.Tools), func(i int) string { return w.text(e.Tools[i]) })
	w.code(e.Code)
	w.list("installed", len(e.Installed), func(i int) string { return quote(e.Installed[i].line()) })
	w.list("files", len(e.Files), func(i int) string { return quote(e.Files[i].line()) })
	for _, name := range slices.Sorted(maps.Keys(e.Servers)) {
		w.line("[[extension.server]]")
		w.field("name", name)
		w.code(e.Servers[name])
	}
	return w.out, w.err
}

type writer struct {
	out []byte
	err error
}

func (w *writer) line(s string) { w.out = append(append(w.out, s...), '\n') }

func (w *writer) field(name, value string) {
	if value != "" {
		w.line(name + " = " + quote(value))
	}
}

func (w *writer) list(name string, n int, item func(int) string) {
	if n == 0 {
		return
	}
	w.line(name + " = [")
	for i := range n {
		w.line("  " + item(i) + ",")
	}
	w.line("]")
}

// findings writes an empty list too, since no list means that nothing was recorded.
func (w *writer) findings(all *Findings) {
	if all == nil {
		return
	}
	var lines []string
	for _, in := range all.places() {
		for _, f := range *in.list {
			if f.Rule == "" || !f.Severity.Valid() {
				w.err = errBadFinding
			}
			lines = append(lines, inline("rule", f.Rule, "severity", string(f.Severity), "in", in.word))
		}
	}
	if lines == nil {
		w.line("findings = []")
	}
	w.list("findings", len(lines), func(i int) string { return lines[i] })
}

// sandbox writes an empty list too, since no list means that the server is not confined.
func (w *writer) sandbox(grants *extlock.Grants) {
	if grants == nil {
		return
	}
	lines := grants.Lines()
	if len(lines) == 0 {
		w.line("sandbox = []")
	}
	w.list("sandbox", len(lines), func(i int) string { return quote(lines[i]) })
}

func (w *writer) code(c Code) {
	w.field("image", c.Image)
	w.list("packages", len(c.Packages), func(i int) string { return w.text(c.Packages[i]) })
}

func (w *writer) text(v encoding.TextMarshaler) string {
	text, err := v.MarshalText()
	if err != nil {
		w.err = err
	}
	return quote(string(text))
}

// inline writes a table from pairs of name and value, without the empty ones.
func inline(pairs ...string) string {
	var fields []string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			fields = append(fields, pairs[i]+" = "+quote(pairs[i+1]))
		}
	}
	return "{ " + strings.Join(fields, ", ") + " }"
}

// quote writes a TOML string in which a reviewer can see every character. One
// with double quotes, as JSON has, is left unescaped where it can be.
func quote(s string) string {
	if strings.Contains(s, `"`) && !strings.Contains(s, "'") && !strings.ContainsFunc(s, hidden) && utf8.ValidString(s) {
		return "'" + s + "'"
	}
	var b strings.Builder
	b.Grow(len(s) + 2)
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case hidden(r) && r > 0xffff:
			fmt.Fprintf(&b, `\U%08X`, r)
		case hidden(r):
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}

// hidden has its own ranges, since Unicode's tables change with Go's version.
func hidden(r rune) bool {
	return unicode.IsControl(r) || r == 0xad || r == 0x61c || r == 0xfeff ||
		0x200b <= r && r <= 0x200f || 0x2028 <= r && r <= 0x202e || 0x2060 <= r && r <= 0x206f ||
		0xe0000 <= r && r <= 0xe01ef
}
