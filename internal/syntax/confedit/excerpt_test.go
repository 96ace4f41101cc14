package confedit

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAnEditOfAnExcerptIsThatOfTheWhole(t *testing.T) {
	filler := `["` + strings.Repeat(`}]\"\\ //`, wholeUpTo/8) + `", -1.5e3, null, {"servers": 1}]`
	for name, doc := range map[string]string{
		"compact": `{"history":FILLER,"mcp":{"servers":{"a":{"command":"x"}}}}`,
		"indented": "{\n    \"mcp\": {\n        \"n\": 1,\n        \"servers\": {\n            \"a\": {\n" +
			"                \"command\": \"x\"\n            }\n        }\n    },\n    \"history\": FILLER\n}\n",
		"windows": "\ufeff{\r\n\t\"history\": FILLER,\r\n\t\"mcp\": {\"servers\": {\"a\": {\r\n\t\t\"command\": \"x\"\r\n\t}}}\r\n}\r\n",
		"comments": "// {\n{ /* \"mcp\": { */ \"h\": [FILLER, /* ] */], // }\n" +
			"\"mcp\" /* a */ : {\"servers\": {\"a\": {\"command\": \"x\"},},},}",
		"duplicate": `{"mcp": {"servers": {"a": {"command": "first"}}}, "h": FILLER, "m\u0063p": {"servers": {"a": {"command": "x"}}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			fill := filler
			if name == "compact" {
				fill = strings.NewReplacer(", ", ",", ": ", ":").Replace(filler)
			}
			whole := []byte(strings.Replace(doc, "FILLER", fill, 1))
			x, ok := Cut(whole, JSON, []string{"mcp", "servers"})
			if !ok || len(x.Text) > 200 {
				t.Fatal("there is no short excerpt")
			}
			pointer, value := []string{"mcp", "servers", "a", "args"}, json.RawMessage(`["run", {"b": 1}]`)
			want, err := Set(whole, JSON, pointer, value)
			if err != nil {
				t.Fatal(err)
			}
			if x.Text, err = Set(x.Text, JSON, pointer, value); err != nil || !x.Holds(x.Text) {
				t.Fatalf("%v: %s", err, x.Text)
			}
			if got := x.Whole(); string(got) != string(want) {
				t.Errorf("got  %q\nwant %q", strings.Replace(string(got), fill, "", 1), strings.Replace(string(want), fill, "", 1))
			}
			if outside, err := Set(x.Text, JSON, []string{"mcp", "other"}, value); err != nil || x.Holds(outside) {
				t.Errorf("an edit outside the value was not told apart: %v", err)
			}
		})
	}
}

func TestNoExcerpt(t *testing.T) {
	filler := `"` + strings.Repeat("x", wholeUpTo) + `"`
	for _, doc := range []string{
		`{"a": {}}`, `{"h": FILLER}`, `[FILLER]`, `{"a": {}, "h": [FILLER`, `{"a": {}, "h": FILLER`, `{"a": {}, "h": ['x', FILLER]}`,
	} {
		if _, ok := Cut([]byte(strings.Replace(doc, "FILLER", filler, 1)), JSON, []string{"a"}); ok {
			t.Errorf("%s has an excerpt", doc)
		}
	}
}
