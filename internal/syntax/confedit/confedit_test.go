package confedit

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// change1 sets value, or deletes if it is empty.
func change1(doc string, s Syntax, pointer, value string) (string, error) {
	var out []byte
	var err error
	if value == "" {
		out, err = Delete([]byte(doc), s, strings.Split(pointer, "/"))
	} else {
		out, err = Set([]byte(doc), s, strings.Split(pointer, "/"), json.RawMessage(value))
	}
	return string(out), err
}

const server = `{"command":"npx","args":["-y","pkg"],"env":{"K":"${K}"}}`

func TestEdits(t *testing.T) {
	for _, c := range []struct {
		name                      string
		syntax                    Syntax
		doc, pointer, value, want string
	}{
		{"first table", TOML, "", "extension/-", `{"source":"a/b","hosts":["x"]}`, "[[extension]]\nsource = \"a/b\"\nhosts = [\"x\"]\n"},
		{"table joins its kind", TOML, "[[e]]\na = 1 # one\n# b = 2\n\n# rules\n[policy]\n", "e/-", `{"z":1,"a":2}`,
			"[[e]]\na = 1 # one\n# b = 2\n\n[[e]]\nz = 1\na = 2\n\n# rules\n[policy]\n"},
		{"date", TOML, "a = 1", "waiver/-", `{"expires":{"$date":"2027-06-30"},"v":"2027-06-30"}`,
			"a = 1\n\n[[waiver]]\nexpires = 2027-06-30\nv = \"2027-06-30\""},
		{"comments go with a table", TOML, "# file\n\n# one\n[[e]]\na = 1\n\n# loose\n\n# two\n[[e]]\na = 2\n",
			"e/0", "", "# file\n\n# loose\n\n# two\n[[e]]\na = 2\n"},
		{"first of the file", TOML, "[[e]]\na = 1\n[e.sub]\nb = 1\n\n[[e]]\na = 2\n", "e/0", "", "[[e]]\na = 2\n"},
		{"a string is no comment", TOML, "s = '''\n# x'''\n[[e]]\n", "e/0", "", "s = '''\n# x'''\n"},
		{"key in a table", TOML, "[[e]]\nhosts  = [\"a\"] # c\n", "e/0/hosts", `["a","b"]`, "[[e]]\nhosts  = [\"a\", \"b\"] # c\n"},
		{"inline tables", TOML, "e = [\n  { a = 1 }, # one\n]\n", "e/-", `{"a":2}`, "e = [\n  { a = 1 }, # one\n  { a = 2 },\n]\n"},
		{"server", TOML, "model = 'x'\n", "mcp_servers/a.b", server,
			"model = 'x'\n\n[mcp_servers.\"a.b\"]\ncommand = \"npx\"\nargs = [\"-y\", \"pkg\"]\nenv = { K = \"${K}\" }\n"},
		{"hook", TOML, "", "hooks/Pre/-", `{"matcher":"*","hooks":[{"command":"x"}]}`,
			"[[hooks.Pre]]\nmatcher = \"*\"\n\n[[hooks.Pre.hooks]]\ncommand = \"x\"\n"},
		{"dotted", TOML, "s.a.command = 'x'\nz = 1\n", "s/a/args", `[]`, "s.a.command = 'x'\ns.a.args = []\nz = 1\n"},
		{"dotted inline", TOML, "s = {a.b = 1}\n", "s/a/c", `2`, "s = {a.b = 1, a.c = 2}\n"},

		{"empty", JSON, "", "s/a", server,
			"{\n  \"s\": {\n    \"a\": {\n      \"command\": \"npx\",\n      \"args\": [\"-y\", \"pkg\"],\n      \"env\": {\n" +
				"        \"K\": \"${K}\"\n      }\n    }\n  }\n}\n"},
		{"tabs and comments", JSON, "{\n\t\"a\": 1 // one\n}", "b", `{"c":"<&>"}`,
			"{\n\t\"a\": 1, // one\n\t\"b\": {\n\t\t\"c\": \"<&>\"\n\t}\n}"},
		{"compact", JSON, `{"a":[1]}`, "b", `{"c":[1,2]}`, `{"a":[1],"b":{"c":[1,2]}}`},
		{"last duplicate", JSON, `{"a": 1, "a": 2}`, "a", `3`, `{"a": 1, "a": 3}`},
		{"every duplicate", JSON, `{"a": 1, "b": 0, "a": 2}`, "a", "", `{"b": 0}`},
		{"as Python writes it", JSON, `{"a": -Infinity, "b": NaN}`, "c", `1`, `{"a": -Infinity, "b": NaN, "c": 1}`},
		{"null parent", JSON, `{"a": null}`, "a/-", `1`, `{"a": [1]}`},
		{"shared parts stay", JSON, "{\"s\": {\"a\": 1.0 /* c */, \"b\": 2}}", "s",
			`{"a":1,"c":3}`, "{\"s\": {\"a\": 1.0 /* c */, \"c\": 3}}"},
		{"five", JSON5, "{\n  a: 'x', b: 0x10,\n  c: +.5,\n}\n", "a", `"y"`, "{\n  a: 'y', b: 0x10,\n  c: +.5,\n}\n"},

		{"server", YAML, "# top\nservers: {} # none\nz: 1\n", "servers/a", server,
			"# top\nservers: # none\n  a:\n    command: npx\n    args:\n      - -y\n      - pkg\n    env:\n      K: \"${K}\"\nz: 1\n"},
		{"strings stay strings", YAML, "", "a", `["no","1:30","1.0","","a: b"]`,
			"a:\n  - \"no\"\n  - \"1:30\"\n  - \"1.0\"\n  - \"\"\n  - \"a: b\"\n"},
		{"a spelling that would split", YAML, "c: a,b\nl: [x]\n", "l", `["a,b","x"]`, "c: a,b\nl: [\"a,b\", x]\n"},
		{"a spelling that YAML 1.1 reads otherwise", YAML, "a: no\nb: 1:30\n", "c", `["no","1:30"]`,
			"a: no\nb: 1:30\nc:\n  - \"no\"\n  - \"1:30\"\n"},
		{"after a block scalar", YAML, "é: |\n  x\n  # y\n\n# end\n", "b", `1`, "é: |\n  x\n  # y\nb: 1\n\n# end\n"},
		{"key on a dash", YAML, "l:\n- a: 1\n  b: 2\n", "l/0/a", "", "l:\n- b: 2\n"},
		{"through an alias", YAML, "a: &x\n  k: 1\nb: *x\n", "b/k", `2`, "a: &x\n  k: 1\nb:\n  k: 2\n"},
		{"words of an alias", YAML, "a: &x {e: no, m: 0755}\nb: *x\n", "b/k", `2`,
			"a: &x {e: no, m: 0755}\nb:\n  e: no\n  m: 0755\n  k: 2\n"},
		{"over a merge", YAML, "a: &x {k: 1}\nb:\n  <<: *x\n", "b/k", `2`, "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"},
	} {
		for _, save := range []func(string) string{
			func(s string) string { return s },
			func(s string) string { return "\ufeff" + s },
			func(s string) string {
				out, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
				return out
			},
			func(s string) string {
				if !strings.Contains(c.doc, "\n") {
					return s
				}
				return strings.ReplaceAll(s, "\n", "\r\n")
			},
		} {
			if c.doc == "" && save("") == "" && save("a") != "a" {
				continue
			}
			if got, err := change1(save(c.doc), c.syntax, c.pointer, c.value); err != nil || got != save(c.want) {
				t.Errorf("%s: %v\ngot  %q\nwant %q", c.name, err, got, save(c.want))
			}
		}
	}
}

func TestWrappingACommandIsReversible(t *testing.T) {
	for _, c := range []struct {
		syntax Syntax
		doc    string
	}{
		{JSON, "{\"s\": {\n \"command\" : \"npx\",\n \"args\": [ // why\n   \"-y\", // yes\n   \"pkg\"\n ]}}"},
		{JSON, "{\"s\": {\r\n \"command\": \"npx\",\r\n \"args\": [\n  \"-y\",\r\n  \"pkg\"\r\n ]}}"},
		{TOML, "[s]\ncommand = 'npx'\nargs = [\r\n  '-y',\n  'pkg',\n]\n"},
		{YAML, "s:\r\n  command: npx\r\n  args:\n  - -y\r\n  - pkg\r\n"},
		{JSON5, "{s: {command: 'npx', args: [ '-y','pkg', ]}}"},
		{TOML, "[s]\ncommand='npx' # c\nargs = [ '-y',\n  \"pkg\" ]\n"},
		{YAML, "s:\n  command: 'npx'\n  args:\n  - \"-y\" # yes\n  - pkg\n"},
		{YAML, "s: {command: \"npx\", args: [-y, pkg]}"},
		{YAML, "s: {command: npx, args: [-y, pkg]}"},
		{YAML, "s:\n  command: npx\n  args: [ -y,\n    'pkg' ]\n"},
		{YAML, "c: &c npx\ns:\n  args: [-y, pkg]\n  command: *c\n"},
		{YAML, "s:\n  command: \"\\x6epx\"\n  args:\n  - -y\n  - pkg\n"},
		{JSON, `{"s": {"command": "\u006epx", "args": ["-y", "p\u006bg"]}}`},
		{TOML, "[s]\ncommand = \"\"\"npx\"\"\"\nargs = ['-y', 'pkg']\n"},
	} {
		doc := c.doc
		for _, step := range [][2]string{
			{"s/args", `["run","--id","k","--","npx","-y","pkg"]`}, {"s/command", `"C:\\a b\\extlock"`},
			{"s/command", `"npx"`}, {"s/args", `["-y","pkg"]`},
		} {
			var err error
			if doc, err = change1(doc, c.syntax, step[0], step[1]); err != nil {
				t.Fatalf("%q: %v", c.doc, err)
			}
		}
		if doc != c.doc {
			t.Errorf("got  %q\nwant %q", doc, c.doc)
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb := "a: &a [1,1,1,1,1,1,1,1,1,1]\n"
	for c := 'b'; c < 'l'; c++ {
		bomb += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+",", 10) + "]\n"
	}
	for _, c := range []struct {
		syntax                    Syntax
		doc, pointer, value, want string
	}{
		{JSON, "{\n\"a\" 1}", "a", "1", "line 2: expected a colon"},
		{JSON, "{a: 1}", "a", "1", "line 1: expected a key"},
		{JSON, `{"a": 1}`, "a/b", "1", "neither an object nor an array"},
		{JSON, `{"a": []}`, "a/0", "1", "no index"},
		{JSON, `{}`, "a", "", "no such value"},
		{JSON, `{}`, "a", "{", "not JSON"},
		{JSON, strings.Repeat("[", 1e6), "a", "1", "less nesting"},
		{TOML, "\na = ", "a", "1", "line 2"},
		{TOML, "", "a", "[null]", "no null"},
		{YAML, "a: &x {k: 1}\nb: *x\n", "a/k", "2", "other values"},
		{YAML, "a: 1\n---\nb: 2\n", "a", "2", "more than one"},
		{YAML, bomb, "z", "2", "aliases expand"},
	} {
		if _, err := change1(c.doc, c.syntax, c.pointer, c.value); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.doc, err, c.want)
		}
	}
}

func TestGet(t *testing.T) {
	got, err := Get([]byte("[t]\nz = 0x10\nd = 2027-06-30\n[[t.a]]\ns = \"\"\"\n\\u00e9\"\"\"\"\n"),
		SyntaxOf("x/Config.TOML"), []string{"t"})
	if want := `{"z":16,"d":"2027-06-30","a":[{"s":"é\""}]}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	if _, err := Get(nil, YAML, []string{"a"}); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}
