package data

import (
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"
)

// FuzzWalk checks that every value has a place in the text, and that no string
// which a JSON parser finds is lost or changed.
func FuzzWalk(f *testing.F) {
	for _, seed := range []string{
		`{"hooks": {"Stop": [{"command": "a \"b\" \u00e9\ud83d\ude00\n"}, 1, true, ["c"]]}}`,
		`["\f", "\ud800\u0063url"]`,
		"a:\n  - b: 'c'\n    d: |\n      e\n  - [f, {g: h}]\n# i\n",
		"[a.b]\nc = \"\"\"\nd\"\"\"\n[[e]]\nf = ['g']\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var values []string
		Walk(text, func(keys []string, offset int, value string) {
			if offset < 0 || offset > len(text) || len(keys) > 2*maxDepth {
				t.Fatalf("%q is at %d, under %d keys", value, offset, len(keys))
			}
			values = append(values, value)
		})
		var parsed any
		if !utf8.ValidString(text) || json.Unmarshal([]byte(text), &parsed) != nil {
			return
		}
		for _, want := range stringsIn(parsed) {
			if !slices.Contains(values, want) {
				t.Fatalf("%q is not among %q", want, values)
			}
		}
	})
}

func TestEscapesOfYAMLAndTOML(t *testing.T) {
	var got string
	Walk(`a: "\x63\u0075\U00000072l"`, func(_ []string, _ int, value string) { got = value })
	if got != "curl" {
		t.Errorf("got %q", got)
	}
}

func stringsIn(parsed any) (all []string) {
	switch v := parsed.(type) {
	case string:
		return []string{v}
	case []any:
		for _, item := range v {
			all = append(all, stringsIn(item)...)
		}
	case map[string]any:
		for _, item := range v {
			all = append(all, stringsIn(item)...)
		}
	}
	return all
}
