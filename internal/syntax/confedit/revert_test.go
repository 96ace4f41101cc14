package confedit

import "testing"

func TestRevert(t *testing.T) {
	for _, c := range []struct {
		name                     string
		syntax                   Syntax
		before, after, now, want string // an empty want means a conflict
	}{
		{"another key", JSON, `{"a": 1}`, `{"a": 2}`, `{"a": 2, "b": 3}`, `{"a": 1, "b": 3}`},
		{"the same key", JSON, `{"a": 1}`, `{"a": 2}`, `{"a": 3}`, ``},
		{"taken back already", JSON, `{"a": 1}`, `{"a": 2}`, `{"b": 0, "a": 1}`, `{"b": 0, "a": 1}`},
		{"a new file", JSON, ``, `{"env": {"A": 1}}`, `{"env": {"A": 1, "B": 2}}`, `{"env": {"B": 2}}`},
		{"an added element", JSON, `{"l": [1]}`, `{"l": [1, 2]}`, `{"l": [0, 1, 2, 3]}`, `{"l": [0, 1, 3]}`},
		{"an added element, edited", JSON, `{"l": [1]}`, `{"l": [1, 2]}`, `{"l": [1, 5]}`, ``},
		{"a removed element", JSON, `{"l": [1, [2]]}`, `{"l": [1]}`, `{"l": [1, 3]}`, `{"l": [1, 3, [2]]}`},
		{"a removed word", JSON, `{"l": ["run", "x"]}`, `{"l": ["x"]}`, `{"l": ["x", "y"]}`, ``},
		{"inside an element", JSON, `{"l": [{"a": 1}]}`, `{"l": [{"a": 2}]}`, `{"l": [{"a": 2, "t": 9}]}`, `{"l": [{"a": 1, "t": 9}]}`},
		{"a comment", TOML, "a = 1\n", "a = 1\n\n[[w]]\nr = 1\n", "# mine\na = 1\n\n[[w]]\nr = 1\n", "# mine\na = 1\n"},
	} {
		got, err := Revert([]byte(c.now), c.syntax, []byte(c.before), []byte(c.after))
		if string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestSame(t *testing.T) {
	if !Same([]byte(`{"a": 1, "b": {"c": []}, "d": 2}`), []byte(`{"d":2,"a":1}`), JSON) || !Same(nil, []byte("{}"), JSON) {
		t.Error("order, spaces and empty values count")
	}
	if Same([]byte(`{"a": 1}`), []byte(`{"a": 2}`), JSON) || Same([]byte(`{`), []byte(`{`), JSON) {
		t.Error("another value, or a broken document, counts as the same")
	}
}
