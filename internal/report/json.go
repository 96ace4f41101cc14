package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON writes the report for programs.
func JSON(w io.Writer, r *Report, _ Style) error { return encode(w, r.clean(), "  ") }

// WriteJSON writes any other result for programs.
func WriteJSON[T any](w io.Writer, v T) error { return encode(w, Redacted(v), "  ") }

// encode also escapes the invisible characters that JSON lets stand, since
// the output often ends up on a terminal.
func encode(w io.Writer, v any, indent string) error {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	if err := enc.Encode(v); err != nil {
		return err
	}
	for data := buf.Bytes(); ; {
		i := firstInvisible(data)
		if i < 0 {
			_, err := w.Write(data)
			return err
		}
		r := bytes.Runes(data[i:min(i+4, len(data))])[0]
		out := data[:i:i]
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
		if _, err := w.Write(out); err != nil {
			return err
		}
		data = data[i+len(string(r)):]
	}
}

// firstInvisible looks only past ASCII's printable characters: JSON has escaped those before them.
func firstInvisible(data []byte) int {
	for i, c := range data {
		if c > '~' && utf8.RuneStart(c) {
			if r, _ := utf8.DecodeRune(data[i:]); invisible(r) {
				return i
			}
		}
	}
	return -1
}
