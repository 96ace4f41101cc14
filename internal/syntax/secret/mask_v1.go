package secret

// This file and rules_v1.go are part of version 1 of the lock format. Any change
// to what they put in Masked.JSON turns recorded definitions into drift.

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Prefix is a folder that differs between machines, and the name that stands for it.
type Prefix struct{ Path, Placeholder string }

// A Literal is a credential that is written out in a definition.
type Literal struct {
	Where string // "env.API_KEY", "args[3]"
	Value string
}

// Masked is a definition without its credentials.
type Masked struct {
	// JSON is the canonical form, to be hashed. It may hold any value that could
	// not be told from a host, path or command, so it is never shown or stored.
	JSON []byte
	// Shown is JSON for people. Variables and headers are lists of names, and
	// whatever else might be a credential is [Hidden].
	Shown []byte
	// Secrets are the masked values, less those that only ask to be filled in.
	Secrets []Literal
}

// Hidden stands for a credential in [Masked.Shown].
const Hidden = "<secret>"

// MaskV1 returns the canonical form of a server's or hook's definition.
//
// The form is JSON without spaces, with keys in byte order (of duplicates, the
// last), numbers as written, and only ", \ and control characters escaped. In
// string values a credential becomes «*», a prefix becomes «Placeholder», and a
// « of the text itself is doubled, so that no text can pass for either.
func MaskV1(raw json.RawMessage, prefixes []Prefix) (Masked, error) {
	return maskWith(raw, prefixes, nil)
}

// maskWith is [MaskV1] with what a later version adds, unless that is nil.
func maskWith(raw json.RawMessage, prefixes []Prefix, later *rulesV2) (Masked, error) {
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	var v any
	if err := dec.Decode(&v); err != nil {
		return Masked{}, fmt.Errorf("the definition is not JSON: %w", err)
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return Masked{}, errors.New("the definition is not JSON: text follows its end")
	}
	var usable []Prefix
	for _, p := range prefixes {
		if p.Path = strings.TrimRight(p.Path, `/\`); len(p.Path) > 1 && !strings.HasSuffix(p.Path, ":") {
			usable = append(usable, p)
		}
	}
	slices.SortStableFunc(usable, func(a, b Prefix) int { return len(b.Path) - len(a.Path) })
	hashed, shown := writerV1{prefixes: usable, later: later}, writerV1{prefixes: usable, later: later, rulesV1: rulesV1{loose: true}}
	hashed.value(v, placeV1{})
	shown.value(v, placeV1{})
	return Masked{JSON: hashed.out, Shown: shown.out, Secrets: hashed.secrets}, nil
}

// placeV1 is what surrounds a value.
type placeV1 struct {
	path     []string // "env", ".API_KEY"
	name     string   // the key that it stands under
	element  bool     // it is in an array
	previous string   // the element before it
	argv     []string // the command that it is a word of, up to that word
}

type writerV1 struct {
	rulesV1
	later    *rulesV2
	prefixes []Prefix
	out      []byte
	secrets  []Literal
}

func (w *writerV1) value(v any, at placeV1) {
	if w.loose && holdsValuesV1(at.name) && !at.element {
		v = namesV1(v)
		at.name = ""
	}
	switch v := v.(type) {
	case map[string]any:
		w.out = append(w.out, '{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			if i > 0 {
				w.out = append(w.out, ',')
			}
			w.quote(key)
			w.out = append(w.out, ':')
			inner := placeV1{path: append(at.path, "."+key), name: key}
			if name, ok := v["name"].(string); ok && key == "value" {
				inner.name = name
			}
			if at.name == "env_http_headers" { // its values name variables
				inner.name = ""
			}
			if key == "args" {
				inner.argv = []string{cmp.Or(stringV1(v["command"]), stringV1(v["cmd"]), stringV1(v["path"]))}
			}
			w.value(v[key], inner)
		}
		w.out = append(w.out, '}')
	case []any:
		w.out = append(w.out, '[')
		previous, argv := "", at.argv
		for i, e := range v {
			if i > 0 {
				w.out = append(w.out, ',')
			}
			w.value(e, placeV1{path: append(at.path, "["+strconv.Itoa(i)+"]"), element: true, previous: previous, argv: argv})
			previous, _ = e.(string)
			argv = append(argv, previous)
		}
		w.out = append(w.out, ']')
	case string:
		w.quote(w.mask(v, at))
	case json.Number:
		if w.loose && len(v) > 3 && rateV1(at.name) == strongV1 {
			w.quote(Hidden)
		} else {
			w.out = append(w.out, w.later.number(v, w.loose)...)
		}
	case bool:
		w.out = strconv.AppendBool(w.out, v)
	default:
		w.out = append(w.out, "null"...)
	}
}

func holdsValuesV1(key string) bool {
	key = strings.ToLower(key)
	return key == "env" || key == "envs" || key == "environment" || strings.HasSuffix(key, "headers")
}

// namesV1 reduces variables or headers to their names.
func namesV1(v any) any {
	names := []any{}
	switch v := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			names = append(names, key)
		}
	case []any:
		for _, e := range v {
			if pair, ok := e.(map[string]any); ok {
				e = cmp.Or(stringV1(pair["name"]), stringV1(pair["key"]))
			}
			names = append(names, beforeValueV1(stringV1(e)))
		}
	case string:
		return beforeValueV1(v)
	default:
		return v
	}
	return names
}

func stringV1(v any) string {
	s, _ := v.(string)
	return s
}

func beforeValueV1(s string) string {
	if i := strings.IndexAny(s, "=:"); i >= 0 {
		return s[:i]
	}
	return s
}

func (w *writerV1) mask(s string, at placeV1) string {
	var b strings.Builder
	done := 0
	for _, c := range w.later.add(w.credentials(s, at), s, at, w.loose) {
		w.plain(&b, s, done, c.start)
		done = c.end
		if w.loose {
			b.WriteString(Hidden)
			continue
		}
		b.WriteString("«*»")
		if v := s[c.start:c.end]; !blankV1(v) {
			w.secrets = append(w.secrets, Literal{strings.TrimPrefix(strings.Join(at.path, ""), "."), v})
		}
	}
	w.plain(&b, s, done, len(s))
	return b.String()
}

// plain writes s[i:end], which holds no credential.
func (w *writerV1) plain(b *strings.Builder, s string, i, end int) {
	for i < end {
		p, ok := w.prefixAt(s[:end], i)
		switch {
		case ok && w.loose:
			b.WriteString(p.Placeholder)
			i += len(p.Path)
		case ok:
			b.WriteString("«" + p.Placeholder + "»")
			i += len(p.Path)
		case !w.loose && strings.HasPrefix(s[i:], "«"):
			b.WriteString("««")
			i += len("«")
		default:
			b.WriteByte(s[i])
			i++
		}
	}
}

func (w *writerV1) prefixAt(s string, i int) (Prefix, bool) {
	const delimiters = " \t\r\n\"'`=:;,()|&<>"
	if i > 0 && strings.IndexByte(delimiters, s[i-1]) < 0 && !strings.HasSuffix(s[:i], "file://") && !strings.HasSuffix(s[:i], "file:///") {
		return Prefix{}, false
	}
	for _, p := range w.prefixes {
		end := i + len(p.Path)
		if end > len(s) || end < len(s) && strings.IndexByte(`/\`+delimiters, s[end]) < 0 {
			continue
		}
		if s[i:end] == p.Path {
			return p, true
		}
		// Only on Windows are both slashes, and both cases, the same path.
		if p.Path[0] != '/' && strings.EqualFold(strings.ReplaceAll(s[i:end], `\`, "/"), strings.ReplaceAll(p.Path, `\`, "/")) {
			return p, true
		}
	}
	return Prefix{}, false
}

// quote does not use encoding/json, whose choice of escapes has changed between releases.
func (w *writerV1) quote(s string) {
	w.out = append(w.out, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			w.out = append(w.out, '\\', c)
		case c < ' ':
			w.out = fmt.Appendf(w.out, `\u%04x`, c)
		default:
			w.out = append(w.out, c)
		}
	}
	w.out = append(w.out, '"')
}
