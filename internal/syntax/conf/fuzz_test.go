package conf

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"github.com/titanous/json5"
	"go.yaml.in/yaml/v3"
)

// read parses data, and checks what holds in every syntax. It reports false for
// input that the libraries are not asked about, since they decode it another way.
func read(t *testing.T, data []byte, syntax Syntax) (v *Value, compare bool, err error) {
	t.Helper()
	v, err = Parse(data, syntax)
	if !utf8.Valid(data) || bytes.HasPrefix(data, []byte("\ufeff")) {
		return v, false, err
	}
	if err != nil {
		return nil, !strings.Contains(err.Error(), tooDeep), err
	}
	again, err := Parse(v.JSON(), JSON)
	if err != nil || !bytes.Equal(again.JSON(), v.JSON()) {
		t.Fatalf("%q gives %s, which is read back as %s, %v", data, v.JSON(), again.JSON(), err)
	}
	return v, v != nil, nil
}

// wantSame fails unless v holds the values that a library read. Those that JSON cannot write are not compared.
func wantSame(t *testing.T, data []byte, v *Value, library any) {
	t.Helper()
	raw, err := json.Marshal(library)
	if err != nil {
		return
	}
	var got, want any
	if json.Unmarshal(raw, &want) != nil || json.Unmarshal(v.JSON(), &got) != nil {
		return
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%q gives %s, and the library reads %s", data, v.JSON(), raw)
	}
}

// FuzzJSON holds each kind of JSON to a library's reading, and to the kind before it.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2e3,"\ud800x\u00e9"],"a":null}`, `[1,]`, `01`, `"\x"`, `{"":{}}`, "{/* a */\"b\":1,// c\n}", "{a:'b', // c\n d:[.5,0x1]}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		strict, compare, err := read(t, data, JSON)
		if compare && json.Valid(data) != (err == nil) {
			t.Fatalf("%q gives %v, unlike encoding/json", data, err)
		}
		if compare && err == nil {
			wantSame(t, data, strict, json.RawMessage(data))
		}

		commented, compare, err := read(t, data, JSONC)
		if strict != nil && !reflect.DeepEqual(strict, commented) {
			t.Fatalf("%q is another value as JSONC: %v", data, err)
		}
		// A lone CR ends a comment for hosts, and not for the library.
		if compare && !bytes.ContainsAny(data, "\r\u2028\u2029") {
			standard, refused := hujson.Standardize(append(slices.Clone(data), '\n'))
			if (refused == nil) != (err == nil) {
				t.Fatalf("%q gives %v, and hujson %v", data, err, refused)
			}
			if err == nil {
				wantSame(t, data, commented, json.RawMessage(standard))
			}
		}

		five, compare, err := read(t, data, JSON5)
		if commented != nil && !reflect.DeepEqual(commented, five) {
			t.Fatalf("%q is another value as JSON5: %v", data, err)
		}
		var library any
		if compare && err == nil && json5.Unmarshal(data, &library) == nil {
			wantSame(t, data, five, library)
		}
	})
}

// FuzzTOML compares values with go-toml's, and checks that each key is on the line given for it.
func FuzzTOML(f *testing.F) {
	for _, seed := range []string{
		"[[a.b]]\nc = {d = 1}\n[[a.b]]\n\nc = [1.5, 'x']", "a.b = \"\"\"\nx\"\"\"\n[c]\r\nd = 2026-01-02", "é = 1",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, compare, err := read(t, data, TOML)
		if !compare {
			return
		}
		library := map[string]any{}
		if refused := toml.Unmarshal(data, &library); (refused == nil) != (err == nil) {
			t.Fatalf("%q gives %v, and go-toml %v", data, err, refused)
		}
		if err != nil {
			return
		}
		wantSame(t, data, v, library)
		lines := strings.Split(string(data), "\n")
		for _, m := range v.Members {
			line := lines[m.Value.Line-1]
			if !strings.Contains(line, m.Key) && !strings.Contains(line, `\`) {
				t.Fatalf("%q: the key %q is not on line %d", data, m.Key, m.Value.Line)
			}
		}
	})
}

// FuzzYAML compares aliases, merges and scalars with the library's own decoding.
func FuzzYAML(f *testing.F) {
	for _, seed := range []string{
		"a: &x [1]\nb: *x", "x: &x {a: 1, b: ~}\ny: &y {b: 0x2}\nz: {a: 0, <<: [*x, *y]}", "a: >-\n  b\nc:\n- 'd'\n- !!str 1\n- ? e\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, compare, err := read(t, data, YAML)
		var library any
		if !compare || yaml.Unmarshal(data, &library) != nil {
			return
		}
		if err != nil && !strings.Contains(err.Error(), "aliases") {
			t.Fatalf("%q gives %v, and the library reads it", data, err)
		}
		if err == nil && onlyJSONTypes(library) && !bytes.Contains(data, []byte("binary")) {
			wantSame(t, data, v, library)
		}
	})
}

// onlyJSONTypes reports whether a decoded value is free of dates and of keys that are not strings.
func onlyJSONTypes(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			if !onlyJSONTypes(member) {
				return false
			}
		}
		return true
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !onlyJSONTypes(item) })
	case nil, bool, string, int, int64, uint64, float64:
		return true
	}
	return false
}
