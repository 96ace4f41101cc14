package clause

import (
	"slices"
	"strings"
	"testing"
)

func TestApply(t *testing.T) {
	table, err := Parse(`
group either a b
term both
  when a b
clause first
  when both !before:c
clause second
  when c near:either
`, []string{"a", "b", "c"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		now, before []Fact
		want        []string
	}{
		{[]Fact{0}, []Fact{1}, nil},
		{[]Fact{0, 1}, nil, []string{"first"}},
		{[]Fact{0, 1}, []Fact{2}, nil},
		{[]Fact{2}, []Fact{1}, []string{"second"}},
		{[]Fact{0, 1, 2}, nil, []string{"first", "second"}},
	} {
		var facts Facts
		for _, f := range c.before {
			facts[Before].Add(f)
			facts[Near].Add(f)
		}
		for _, f := range c.now {
			facts.Add(f)
		}
		var got []string
		for fired := range table.Apply(&facts) {
			got = append(got, fired.Name)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%v after %v: got %v", c.now, c.before, got)
		}
	}
}

func TestAFaultyTableIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"term t\n  when a typo\n":     `line 2: "typo" is not defined`,
		"term t\n  when a t\n":        `"t" is not defined`,
		"term t\n  when a far:a\n":    `"far" is no scope`,
		"clause c\n  when near:a a\n": "does not start with a fact of the present sentence",
		"clause c\n  when !a\n":       "does not start with a fact of the present sentence",
		"term a\n":                    "a is defined twice",
		"term t\n  blocks a\n":        `has no field "blocks"`,
		"rule r\n":                    "starts no entry",
	} {
		if _, err := Parse(text, []string{"a"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
