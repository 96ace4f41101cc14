package extlock_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/extlock/extlock"
)

func TestToolLine(t *testing.T) {
	tool, err := extlock.NewTool(extlock.ServerTool,
		[]byte(`{ "x": [1.0, null, true, {}], "name": "a\u0020b", "description": "<\u00e9>\n\u202e\udb40\udc41" }`))
	if err != nil {
		t.Fatal(err)
	}
	const canonical = `{"description":"<é>\n\u202e\udb40\udc41","name":"a b","x":[1.0,null,true,{}]}`
	want := fmt.Sprintf(`tool "a b" sha256:%x %s`, sha256.Sum256([]byte(canonical)), canonical)
	if line, err := tool.MarshalText(); string(line) != want {
		t.Fatalf("got %s, %v\nwant %s", line, err, want)
	}
	var back extlock.Tool
	if err := back.UnmarshalText([]byte(strings.TrimSuffix(want, " "+canonical))); err != nil || back.Compare(tool) != 0 {
		t.Errorf("without its text: %v, %v", back, err)
	}
	for _, edit := range [][2]string{
		{"<é>", "harmless"}, {`tool "a b"`, `tool "c"`}, {"tool", "hook"}, {"1.0,", "1.0, "}, {" sha256", "sha256"},
	} {
		if line := strings.Replace(want, edit[0], edit[1], 1); back.UnmarshalText([]byte(line)) == nil {
			t.Errorf("accepted %s", line)
		}
	}
}

func TestNewToolRefusesAmbiguousJSON(t *testing.T) {
	for _, raw := range []string{
		``, `"a"`, `{"Name":"a"}`, `{"name":1}`, `{"name":"a","n\u0061me":"b"}`, `{"name":"a","x":[{"k":1,"k":2}]}`, `{"name":"a"} 1`,
	} {
		if _, err := extlock.NewTool(extlock.ServerTool, []byte(raw)); err == nil {
			t.Errorf("accepted %s", raw)
		}
	}
}

func FuzzTool(f *testing.F) {
	f.Add([]byte(`{"name":"a\ud800","b":[1e9,"\t"]}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		_ = new(extlock.Tool).UnmarshalText(raw) // must not panic
		tool, err := extlock.NewTool(extlock.ServerPrompt, raw)
		if err != nil {
			return
		}
		var back extlock.Tool
		line, err := tool.MarshalText()
		if err != nil || back.UnmarshalText(line) != nil || back != tool || strings.ContainsAny(string(line), "\n\r\x1b") {
			t.Fatalf("%q gave %q, %v", raw, line, err)
		}
	})
}
