package extlock

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"
)

// ToolKind is the sort of text that an MCP server puts before a model.
type ToolKind string

// The kinds of [Tool].
const (
	ServerTool         ToolKind = "tool"
	ServerPrompt       ToolKind = "prompt"
	ServerInstructions ToolKind = "instructions"
)

// A Tool is one tool or prompt as an MCP server listed it, or the server's
// instructions. A server that answers clients differently has several of one
// kind and name.
//
// Its text form is one line, with the name as a JSON string:
//
//	tool "read_file" sha256:HEX {"description":"Reads a file.","name":"read_file"}
//	instructions "" sha256:HEX "Call read_file first."
type Tool struct {
	Kind   ToolKind
	Name   string // empty for instructions
	Digest string // "sha256:" and the digest of JSON, in hex
	// JSON is the whole definition, unknown fields included, in canonical form:
	// no spaces, keys in byte order, numbers as written, and in strings only
	// quotes, backslashes, control and invisible characters escaped. It may be
	// left empty, as it should be when it holds a secret. When present it must
	// match Digest, so what a reviewer reads is what is enforced.
	JSON string
}

// NewTool records a definition from the JSON that a server sent: an object
// with a name, or a string for instructions. It refuses an object that
// repeats a key, since clients disagree on what that means.
func NewTool(kind ToolKind, raw []byte) (Tool, error) {
	if !json.Valid(raw) { // which also bounds the depth
		return Tool{}, fmt.Errorf("the %s is not valid JSON", kind)
	}
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	canonical, err := appendCanonical(nil, dec, 0)
	if err != nil {
		return Tool{}, fmt.Errorf("the %s %w", kind, err)
	}
	t := Tool{Kind: kind, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(canonical)), JSON: string(canonical)}
	if kind == ServerInstructions {
		if canonical[0] != '"' {
			return Tool{}, errors.New("the instructions are not a string")
		}
		return t, nil
	}
	var fields map[string]json.RawMessage // a struct would also match "Name"
	if json.Unmarshal(canonical, &fields) != nil || json.Unmarshal(fields["name"], &t.Name) != nil || t.Name == "" {
		return Tool{}, fmt.Errorf("the %s is not an object with a name", kind)
	}
	return t, nil
}

// Compare orders tools by kind, name and digest.
func (t Tool) Compare(u Tool) int {
	return cmp.Or(cmp.Compare(t.Kind, u.Kind), cmp.Compare(t.Name, u.Name), cmp.Compare(t.Digest, u.Digest))
}

// MarshalText implements [encoding.TextMarshaler]. It fails for a tool that
// [Tool.UnmarshalText] would refuse.
func (t Tool) MarshalText() ([]byte, error) {
	sum, ok := strings.CutPrefix(t.Digest, "sha256:")
	switch {
	case t.Kind != ServerTool && t.Kind != ServerPrompt && t.Kind != ServerInstructions:
		return nil, fmt.Errorf("%.100q is not tool, prompt or instructions", t.Kind)
	case (t.Name == "") != (t.Kind == ServerInstructions):
		return nil, fmt.Errorf("%s %.100q: tools and prompts have a name, and instructions have none", t.Kind, t.Name)
	case !ok || !validSHA256(sum):
		return nil, fmt.Errorf("%s %.100q: its digest is not sha256: and 64 hex digits", t.Kind, t.Name)
	}
	line := append(appendJSONString([]byte(t.Kind+" "), t.Name), " "+t.Digest...)
	if t.JSON == "" {
		return line, nil
	}
	if u, err := NewTool(t.Kind, []byte(t.JSON)); err != nil || u != t {
		return nil, fmt.Errorf("%s %.100q: its text is not the canonical JSON that its name and digest stand for", t.Kind, t.Name)
	}
	return append(line, " "+t.JSON...), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler]. It accepts only what
// [Tool.MarshalText] writes.
func (t *Tool) UnmarshalText(text []byte) error {
	malformed := func() error { return fmt.Errorf(`%.100q is not of the form KIND "NAME" DIGEST JSON`, text) }
	kind, rest, _ := strings.Cut(string(text), " ")
	u := Tool{Kind: ToolKind(kind)}
	dec := json.NewDecoder(strings.NewReader(rest))
	if dec.Decode(&u.Name) != nil {
		return malformed()
	}
	u.Digest, u.JSON, _ = strings.Cut(strings.TrimPrefix(rest[dec.InputOffset():], " "), " ")
	again, err := u.MarshalText()
	if err != nil {
		return err
	}
	if !bytes.Equal(again, text) {
		return malformed()
	}
	*t = u
	return nil
}

// appendCanonical appends the decoder's next value.
func appendCanonical(out []byte, dec *json.Decoder, depth int) ([]byte, error) {
	const maxDepth = 200 // each level copies what is below it
	if depth > maxDepth {
		return nil, fmt.Errorf("is nested deeper than %d levels", maxDepth)
	}
	token, err := dec.Token()
	if err != nil {
		return nil, err
	}
	switch token {
	case nil:
		return append(out, "null"...), nil
	case json.Delim('['):
		out = append(out, '[')
		for first := true; dec.More(); first = false {
			if !first {
				out = append(out, ',')
			}
			if out, err = appendCanonical(out, dec, depth+1); err != nil {
				return nil, err
			}
		}
		_, err = dec.Token()
		return append(out, ']'), err
	case json.Delim('{'):
		members := map[string][]byte{}
		for dec.More() {
			if token, err = dec.Token(); err != nil {
				return nil, err
			}
			key, _ := token.(string)
			if members[key] != nil {
				return nil, fmt.Errorf("repeats the key %.100q", key)
			}
			if members[key], err = appendCanonical(nil, dec, depth+1); err != nil {
				return nil, err
			}
		}
		out = append(out, '{')
		for i, key := range slices.Sorted(maps.Keys(members)) {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(append(appendJSONString(out, key), ':'), members[key]...)
		}
		_, err = dec.Token()
		return append(out, '}'), err
	}
	if s, ok := token.(string); ok {
		return appendJSONString(out, s), nil
	}
	return fmt.Append(out, token), nil // a number or a boolean
}

func appendJSONString(out []byte, s string) []byte {
	out = append(out, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r >= ' ' && r <= '~':
			out = append(out, byte(r))
		case unseen(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		default:
			out = append(out, string(r)...)
		}
	}
	return append(out, '"')
}

// unseen reports whether a reader would not see r. The ranges are part of the
// digest, so they are written out and do not follow Unicode's versions.
func unseen(r rune) bool {
	for _, span := range [...][2]rune{
		{0, 0x1f}, {0x7f, 0xa0}, {0xad, 0xad}, {0x34f, 0x34f}, {0x61c, 0x61c}, {0x115f, 0x1160}, {0x17b4, 0x17b5},
		{0x180b, 0x180f}, {0x2000, 0x200f}, {0x2028, 0x202f}, {0x205f, 0x206f}, {0x3164, 0x3164}, {0xe000, 0xf8ff},
		{0xfe00, 0xfe0f}, {0xfeff, 0xfeff}, {0xffa0, 0xffa0}, {0xfff0, 0xffff}, {0x1bca0, 0x1bca3}, {0x1d173, 0x1d17a},
		{0xe0000, 0x10ffff},
	} {
		if r >= span[0] && r <= span[1] {
			return true
		}
	}
	return false
}
