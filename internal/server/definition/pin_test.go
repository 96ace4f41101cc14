package definition

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/confedit"
)

// spelledEntries are documents with a server under the key s, by the name of their file.
var spelledEntries = map[string][]string{
	"a.yaml": {
		"b: &b\n  command: srv\n  args: [a]\n  env: {K: v}\ns: *b # why\nz: 1\n",
		"b: &b {command: srv}\ns:\n  *b # why\n",
		"s:\r  command: >-\r    srv\r  args:\rz: 1\r",
		"b: &b {command: srv, args: [a]}\ns:\n  <<: *b\n  env: {K: v}\n",
		"b: &b {command: srv, args: []}\ns:\n  <<: *b\n",
		"b: &b {command: srv}\ns: {<<: *b, env: {K: v}}\n",
		"b: &b {command: srv, args: [a]}\ns: { args: [b], <<: [*b] }\n",
		"b: &b {s: {command: srv}}\n<<: *b\n",
		"{b: &b {command: srv}, s: *b}",
		"l: &l [a, b]\nc: &c srv\ns:\n  command: *c\n  args: *l # shared\n",
		"l: &l []\ns: {command: srv, args: *l}\n",
		"s:\n  command: srv\n  args:\n",
		"s:\n  args:   # none yet\n  command: srv",
		"s:\n  command: srv\n  args: ~\n",
		"s:\n  command: srv\n  args: Null # none\n",
		"s:\n  command: srv\n  args: [] # none\n  # more\n",
		"s:\n  command: srv\n  args: [ ]\n",
		"s:\n  command: srv\n  args:\n    []\n",
		"s:\n  command: srv\n  args: [\n    # none\n  ]\n",
		"s:\n  command: srv\n  args: &none !!seq []\n",
		"s:\n  args: &none\n  command: srv\n",
		"s: {command: srv, args: }\n",
		"s: {command: srv, args}\n",
		"s: {args: , command: srv}\n",
		"s:\n  command: >- # folded\n    srv\n  args:\n  - |-\n    a\n    b\n",
		"s:\n  command: |-\n    srv\n",
		"s:\n  command: my\n    srv\n",
		"s:\n  command: # which\n    'srv'\n",
		"s:\n  command: !!str srv\n",
		"s:\n  command: \"s\\\n    rv\"\n  args: ['it''s']\n",
		"s:\n  name: 'srv'\n  command: srv\n  args: [\"srv\", run, --]\n",
		"s:\n  command: /opt/a,b\n  args: [x]\n",
	},
	"a.json": {
		`{"s": {"command": "srv", "args": [ ]}}`,
		"{\"s\": {\n  \"command\": \"srv\",\n  \"args\": [\n    // none\n  ]\n}}",
		"{\"s\": {\n  \"command\": \"srv\",\n  \"args\": [\n  ]\n}}",
		`{"s":{"name":"s\u0072v","command":"srv","args":["\u0073rv"]}}`,
		`{"s": {"command": "a", "command": "\/srv", "args": null,}}`,
		`{"s": {"command": [ "srv" , "a" ]}}`,
	},
	"a.json5": {"{s: {command: 's\\\nrv', args: [/* none */]}}"},
	"a.toml": {
		"[s]\ncommand = \"\"\"\nsrv\"\"\"\nargs = [ ]\n",
		"[s]\ncommand = '''srv''' # c\n",
		"[s]\ncommand = \"\"\"s\\\n  rv\"\"\"\nargs = [\n  # none\n]\n",
		"[s]\ncommand = 'C:\\bin\\srv'\nargs = ['''a\nb''']\n[s.env]\nK = 'v'\n",
		"s = {command='srv', env.K='v'}\n",
		"s = {env.K='v', command='srv', args=['a'], env.L='w'}\n",
		"s.command = \"\\u0073rv\"\n",
	},
}

// entryIn reads the server under the key s as a host would.
func entryIn(doc []byte, file string) (Entry, bool) {
	root, _ := conf.Parse(doc, conf.SyntaxOf(file))
	s := root.Get("s")
	argv := slices.Concat(s.Get("command").Strings(), s.Get("args").Strings())
	if len(argv) == 0 {
		return Entry{}, false
	}
	def := extlock.Definition{Command: argv[0], Args: argv[1:], Raw: s.JSON()}
	return Entry{Syntax: confedit.SyntaxOf(file), Pointer: []string{"s"}, Definition: def}, true
}

// pinAndUndo returns doc after both. It reports false if there is no server, or the pin was refused.
func pinAndUndo(t *testing.T, file, doc string, meanwhile *strings.Replacer) (string, bool) {
	t.Helper()
	before, ok := entryIn([]byte(doc), file)
	if !ok {
		return "", false
	}
	pinned, err := before.Pin([]byte(doc), "extlock", extlock.Key{Kind: extlock.MCP, Root: "project", Path: file, Item: "s"})
	if err != nil {
		t.Log(err)
		return "", false
	}
	pinned = []byte(meanwhile.Replace(string(pinned)))
	after, _ := entryIn(pinned, file)
	if w, ok := Unwrap(after.Definition); !ok || !slices.Equal(w.Argv, Argv(before.Definition)) {
		t.Fatalf("%q was pinned as %q", doc, pinned)
	}
	undone, err := after.Unpin(pinned)
	if err != nil {
		t.Fatalf("%q was pinned as %q: %v", doc, pinned, err)
	}
	return string(after.Restore(undone)), true
}

func TestUndoGivesTheBytesBack(t *testing.T) {
	for file, docs := range spelledEntries {
		for _, doc := range docs {
			for _, saved := range []string{doc, "\ufeff" + strings.ReplaceAll(doc, "\n", "\r\n")} {
				if got, _ := pinAndUndo(t, file, saved, strings.NewReplacer()); got != saved {
					t.Errorf("got  %q\nwant %q", got, saved)
				}
			}
		}
	}
}

func TestUndoKeepsLaterEdits(t *testing.T) {
	const alias = "b: &b {command: srv, cwd: here}\ns: *b\n"
	for _, c := range []struct{ doc, old, edit, want string }{
		{alias, "  cwd: here", "  cwd: there", "b: &b {command: srv, cwd: here}\ns:\n  command: srv\n  cwd: there\n"},
		{alias, "  command: extlock", "  command: extlock # mine",
			"b: &b {command: srv, cwd: here}\ns:\n  command: srv # mine\n  cwd: here\n"},
		{alias, "b: &b", "top: 1\nb: &b", "top: 1\n" + alias},
		{"s:\n  cwd: here\n  command: >-\n    srv\n  args:\n", "here", "there", "s:\n  cwd: there\n  command: >-\n    srv\n  args:\n"},
	} {
		if got, _ := pinAndUndo(t, "a.yaml", c.doc, strings.NewReplacer(c.old, c.edit)); got != c.want {
			t.Errorf("got  %q\nwant %q", got, c.want)
		}
	}
}

func FuzzPinAndUndo(f *testing.F) {
	for file, docs := range spelledEntries {
		for _, doc := range docs {
			f.Add(file, doc)
		}
	}
	f.Fuzz(func(t *testing.T, file, doc string) {
		if !utf8.ValidString(doc) || strings.Contains(doc, "\r") { // a note keeps no mixture of line ends
			return
		}
		if got, ok := pinAndUndo(t, file, doc, strings.NewReplacer()); ok && got != doc {
			t.Errorf("got  %q\nwant %q", got, doc)
		}
	})
}
