package confedit

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"github.com/titanous/json5"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still override these
	_ = flag.Set("rapid.checks", "1500")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

var samples = map[Syntax][]string{
	JSON: {
		`{}`, `{"a":{"b":[1,2,{}]},"c":[]}`, "{\n  \"a\": {},\n  \"b\": [\n    1,\n    {\"c\": [ ]}\n  ],\n  \"c\": {\n  }\n}\n",
		"// top\n{\n\t\"a\": [1, /* x */ 2,], // one\n\t\"b\": { // none\n\t},\n\t\"c\": { \"d\": 1 /* y */ },\n\t// end\n}",
		"{ \"a\": [\n 1,\n 2],\n  \"b\": [ /* z */ ]\n, \"c\": \"é\" }\n",
	},
	JSON5: {"{a: {b: 'x', c: [1, 0x10,],}, // one\n  $d: {\n    e: null\n  },\n}\n"},
	TOML: {
		"", "# only\n", "a = 1", "a = [\n  1, # one\n  2\n]\nb = { c = [], d = {} }\n\n[c]\n\n[d.e]\nf.g = 'x' # two\n",
		"# top\n\n[[a]]\nb = \"\"\"\n[x]\n\"\"\"\n[a.c]\n# three\n[b]\nc = [{ d = 1 }]\n\n[[a]]\n  b = 2\n  [[a.c]]\n\n\n",
	},
	YAML: {
		"", "---\n# only\n", "a: 1", "a: {}\nb: [] # none\nc:\n  d: [1, {e: 'it''s'}]\n\n  # one\n  f: >\n    text\n\n    more\n# end\n",
		"a:\n- b: 1\n  c:\n    - x\n      y\n- - 1\n- {}\n-\n  d:\nb:   \"é\"   # two\n", "{a: [1,\n  2], b: { }}\n",
	},
}

// decode reads doc with a library that knows nothing of this package.
func decode(t *rapid.T, doc []byte, s Syntax) any {
	var v any = map[string]any{}
	var err error
	switch s {
	case JSON:
		if doc, err = hujson.Standardize(slices.Clone(doc)); err == nil {
			err = json.Unmarshal(doc, &v)
		}
	case JSON5:
		err = json5.Unmarshal(doc, &v)
	case TOML:
		err = toml.Unmarshal(doc, &v)
	case YAML:
		err = yaml.Unmarshal(doc, &v)
	}
	if v == nil {
		v = map[string]any{}
	}
	if err != nil {
		t.Fatalf("%v in %q", err, doc)
	}
	raw, _ := json.Marshal(v)
	return fromJSON(raw)
}

func fromJSON(raw []byte) (v any) {
	_ = json.Unmarshal(raw, &v) // a failure shows as a difference
	return v
}

var keys = rapid.SampledFrom([]string{"a", "b", "c", "on", "x.y", "é \"", "1"})

func values(depth int) *rapid.Generator[any] {
	all := []*rapid.Generator[any]{
		rapid.SampledFrom([]any{1, -2.5, true, "", "x", "no", "- a: #b", "l1\nl2\\", "--", "-y"}), rapid.StringN(0, 4, -1).AsAny(),
	}
	if depth > 0 {
		all = append(all, rapid.SliceOfN(values(depth-1), 0, 3).AsAny(), rapid.MapOfN(keys, values(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(all...)
}

type place struct {
	pointer []string
	n       *node
}

func places(n *node, pointer []string) []place {
	all := []place{{pointer, n}}
	for i, m := range n.members {
		if n.kind == array {
			m.key = fmt.Sprint(i)
		}
		all = append(all, places(m.value, append(slices.Clip(pointer), m.key))...)
	}
	return all
}

func TestEditsKeepTheRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Syntax(rapid.IntRange(0, 3).Draw(t, "syntax"))
		var doc []byte
		ends := rapid.SampledFrom([][]string{{"\n"}, {"\r\n"}, {"\n", "\r\n"}}).Draw(t, "ends")
		for line := range strings.Lines(rapid.SampledFrom(samples[s]).Draw(t, "doc")) {
			doc = append(doc, strings.Replace(line, "\n", rapid.SampledFrom(ends).Draw(t, "end"), 1)...)
		}
		for range 4 {
			d, err := open(doc, s)
			if err != nil {
				t.Fatal(err)
			}
			all := places(d.root, nil)
			i := rapid.IntRange(0, len(all)-1).Draw(t, "place")
			at := all[i]
			value, _ := json.Marshal(values(3).Draw(t, "value"))
			tableOnly := at.n.table != nil &&
				(at.n.kind == array || at.n.table.header != nil && strings.HasPrefix(d.text[at.n.table.header.start:], "[["))
			if tableOnly {
				value = []byte(`{"v":` + string(value) + "}")
			}
			var next []byte
			switch op := rapid.IntRange(0, 2).Draw(t, "op"); {
			case op == 0 && i > 0:
				next, err = Delete(doc, s, at.pointer)
			case op == 1 && i > 0 || at.n.kind == scalar:
				next, err = Set(doc, s, at.pointer, value)
			default:
				key, then := "new"+fmt.Sprint(len(doc)), "new"+fmt.Sprint(len(doc))
				if at.n.kind == array {
					key, then = "-", fmt.Sprint(len(at.n.members))
				} else if at.n.index(key) >= 0 {
					continue
				}
				if next, err = Set(doc, s, append(slices.Clip(at.pointer), key), value); err != nil {
					break
				}
				pointer := append(slices.Clip(at.pointer), then)
				if got, _ := Get(next, s, pointer); !reflect.DeepEqual(fromJSON(got), fromJSON(value)) {
					t.Fatalf("set %s, got %s", value, got)
				}
				if back, err := Delete(next, s, pointer); err != nil || string(back) != string(doc) {
					t.Fatalf("%v\nbefore %q\nset    %q\nafter  %q", err, doc, next, back)
				}
			}
			if err != nil {
				t.Fatalf("%v\nvalue %s in %q", err, value, doc)
			}
			if got, _ := Get(next, s, nil); !reflect.DeepEqual(fromJSON(got), decode(t, next, s)) {
				t.Fatalf("%q is read as %s", next, got)
			}
			doc = next
		}
	})
}
