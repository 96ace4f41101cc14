package extlock_test

import (
	"fmt"
	"testing"

	"github.com/extlock/extlock"
)

func ExampleParseKey() {
	key, _ := extlock.ParseKey("mcp:project/.mcp.json#docs")
	fmt.Println(key.Kind, key.Root, key.Path, key.Item)
	// Output: mcp project .mcp.json docs
}

func TestKeyKeepsOddNames(t *testing.T) {
	want := extlock.Key{Kind: extlock.Hook, Root: "home", Path: "c# 100%23/é.json", Item: "Stop/a#b"}
	if got, err := extlock.ParseKey(want.String()); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestParseKeyRefuses(t *testing.T) {
	for _, s := range []string{
		"", "skill", "skill:project", "skill:project/", "skill:/etc/x", "tool:project/x", "skill:project/.",
		"skill:project/../x", "skill:project/a/../../x", "skill:project//x", `skill:project/a\..\..\x`,
		"skill:project/x#", "skill:project/%41",
	} {
		if key, err := extlock.ParseKey(s); err == nil {
			t.Errorf("%q gave %+v", s, key)
		}
	}
}

func FuzzParseKey(f *testing.F) {
	f.Add("mcp:project/.mcp.json#docs")
	f.Fuzz(func(t *testing.T, s string) {
		if key, err := extlock.ParseKey(s); err == nil && key.String() != s {
			t.Errorf("%q is written back as %q", s, key)
		}
	})
}
