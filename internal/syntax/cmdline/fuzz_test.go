package cmdline

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/extlock/extlock"
)

// wordsOf returns the arguments of each command that the walker finds in a script.
func wordsOf(script string) (commands [][]string) {
	w := newWalker(func(_ *walker, c command) stream {
		commands = append(commands, c.argv)
		return stream{}
	})
	w.script(script)
	return commands
}

// literalWords returns the words of a script that is one command, made only of text and quotes.
func literalWords(script string) ([]*syntax.Word, bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil, false
	}
	literal := true
	syntax.Walk(file.Stmts[0], func(n syntax.Node) bool {
		switch n.(type) {
		case nil, *syntax.Stmt, *syntax.CallExpr, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			literal = false
		}
		return literal
	})
	if !literal {
		return nil, false
	}
	return file.Stmts[0].Cmd.(*syntax.CallExpr).Args, true
}

// readOtherwise matches a home folder, a Windows path and a sequence, which the walker reads
// its own way on purpose, and the escapes on which the library differs from bash.
var readOtherwise = regexp.MustCompile(`~|:\\|\.\.|\\c|\\[0-7]{1,2}[89]|\\[4-7][0-7]{2}`)

// FuzzWords holds the removal of quotes and escapes to the shell library's own
// expansion, and reads back any text that the library has quoted.
func FuzzWords(f *testing.F) {
	for _, seed := range []string{`a\ b "c\"d" 'e'f`, `$'\x41\n\101\u00e9' "" ''`, "a\\\nb", `a{b,c}d`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.ContainsAny(text, unknown+hidden) || len(text) > 200 {
			return
		}
		if quoted, err := syntax.Quote(text, syntax.LangBash); err == nil {
			if got := wordsOf("x " + quoted); !reflect.DeepEqual(got, [][]string{{"x", text}}) {
				t.Fatalf("%s is read as %q", quoted, got)
			}
		}
		if readOtherwise.MatchString(text) {
			return
		}
		words, ok := literalWords("x " + text)
		if !ok {
			return
		}
		want, err := expand.Fields(nil, words...)
		if got := wordsOf("x " + text); err == nil && !reflect.DeepEqual(got, [][]string{want}) {
			t.Fatalf("%q is read as %q, and by the library as %q", text, got, want)
		}
	})
}

// The wanted values are what bash prints.
func TestShortEscapes(t *testing.T) {
	for word, want := range map[string]string{
		`$'\56claude'`: ".claude", `$'\456a\568'`: ".a.8", `$'\u2e\"\?\e'`: ".\"?\x1b", `$'a\0b'c`: "ac", `$'a\cJb\\cJ'`: "a\nb\\cJ",
		`"$(printf '\56a')"`: ".a", `"$(echo -e '\0056a\\056')"`: `.a\056`, `"$(printf %b '\0141')"`: "a",
	} {
		effects, err := Effects("touch "+word, "/p", "/h")
		if err != nil || len(effects) != 1 || effects[0].File.Path != "/p/"+want {
			t.Errorf("%s gives %+v, %v; want %q", word, effects, err, want)
		}
	}
}

// FuzzWrapped checks that a command runs the same code when it is pinned, or started through env.
func FuzzWrapped(f *testing.F) {
	for _, c := range launches {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, line string) {
		argv := fields(line)
		if len(argv) == 0 || len(argv) > maxNesting/2 || !only(argv[0], letters+digits+"/.") {
			return
		}
		want := Parse(extlock.Definition{Command: argv[0], Args: argv[1:]})
		for _, wrapper := range [][]string{{"extlock", "run", "--id", "k", "--"}, {"env"}} {
			got := Parse(extlock.Definition{Command: wrapper[0], Args: slices.Concat(wrapper[1:], argv)})
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%q inside %s\ngot  %+v\nwant %+v", argv, wrapper[0], got, want)
			}
		}
	})
}
