package conf

import (
	"errors"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		syntax   Syntax
		in, want string
	}{
		{JSON, `{"b":1.50,"a":[true,null,"<\u00e9\ud83d\ude00\n"]}`, `{"b":1.50,"a":[true,null,"<é😀\n"]}`},
		{JSON, `{"a":1,"A":2,"\u0061":3}`, `{"a":3,"A":2}`},
		{JSON, "\ufeff{\r\n}\r\n", `{}`},
		{JSON, "\xff\xfe[\x001\x00]\x00", `[1]`},
		{JSON, " \n", `null`},
		{JSONC, "// x\n{/* y */\"a\":\"//\",\"b\":[1,],} // z", `{"a":"//","b":[1]}`},
		{JSONC, "{// x\r\"a\":1}", `{"a":1}`},
		{JSON5, "{$a:'x\\\ny\\x41\\'',c\\u006fmmand:+.5,h:0x10,i:-Infinity,}", `{"$a":"xyA'","command":0.5,"h":16,"i":"-Inf"}`},
		{JSON5, "{// x\u2028a:1}", `{"a":1}`},
		{TOML, "z = 1\nZ = 2026-01-02\n[b.c]\nd = {y = 1.5, x = nan}\n[[a]]\nq = true\np = 'x'\n[[a]]\n",
			`{"z":1,"Z":"2026-01-02","b":{"c":{"d":{"x":"NaN","y":1.5}}},"a":[{"q":true,"p":"x"},{}]}`},
		{YAML, "b: 1\na: [x, ~, true, '2']\nb: 0x10\n", `{"b":16,"a":["x",null,true,"2"]}`},
		{YAML, "x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2}\nz: {a: 0, <<: [*x, *y]}",
			`{"x":{"a":1,"b":1},"y":{"b":2,"c":2},"z":{"b":1,"c":2,"a":0}}`},
	} {
		if v, err := Parse([]byte(c.in), c.syntax); err != nil || string(v.JSON()) != c.want {
			t.Errorf("Parse(%q) = %s, %v; want %s", c.in, v.JSON(), err, c.want)
		}
	}
}

func TestErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for _, n := range "bcdefghijklmnopqrstuvwxyz" {
		bomb += string(n) + "0: &" + string(n) + "0 [*" + string(n-1) + "0, *" + string(n-1) + "0]\n"
	}
	for _, c := range []struct {
		syntax   Syntax
		in, want string
	}{
		{JSON, "{\n\"a\": 1,\n}", "line 3: a trailing comma"},
		{JSON, "{\n// x\n}", "line 2: a comment"},
		{JSON, "{\r\n\"a\": \"C:\\Users\"}", "line 2: a bad escape"},
		{JSON, `{"a": hunter2}`, "line 1: expected a value"},
		{JSON, `{"a": "b`, "ends too early"},
		{JSON, `{} {}`, "text after the end"},
		{JSONC, `{a: 1}`, "double quotes"},
		{JSONC, "{// x\u2028\"a\":1\n}", "line separator"},
		{JSON5, strings.Repeat("[", 1<<20), "nested more than"},
		{TOML, "a = 1\n\na = 2", "line 3"},
		{TOML, "a = " + strings.Repeat("[", 1<<20), "line 1"},
		{TOML, strings.Repeat("a.", 500) + "a = 1", "line 1"},
		{TOML, "é = 1", "U+00E9"},
		{TOML, "a = 1\nb = “high”", "line 2: unexpected character U+201C"},
		{TOML, "'é' =\u00a01", "U+00A0"},
		{TOML, `a = ".\vendor"`, "single quotes"},
		{YAML, "a: 1\nb: c: d", "line 2"},
		{YAML, "a: &a [*a]", "nested more than"},
		{YAML, bomb, "aliases"},
	} {
		_, err := Parse([]byte(c.in), c.syntax)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Parse(%.40q): %.200v; want %s", c.in, err, c.want)
		}
	}
}

func TestLines(t *testing.T) {
	for syntax, in := range map[Syntax]string{
		JSONC: "{\"a\": [{}, /*\n*/\n{\"b\":\n1}]}",
		TOML:  "[[a]]\nb = 0\n[[a]]\nb = 1",
		YAML:  "a:\n- {}\n\n- b: 1",
	} {
		if v, err := Parse([]byte(in), syntax); err != nil || v.Get("a").List()[1].Get("b").Line != 4 {
			t.Errorf("%q: %v", in, err)
		}
	}
}
