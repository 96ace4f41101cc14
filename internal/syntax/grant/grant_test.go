package grant_test

import (
	"fmt"
	"testing"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/grant"
)

func TestParseNet(t *testing.T) {
	for text, want := range map[string]string{
		"API.Example.com.": "api.example.com [80 443]", "db.example:5432": "db.example [5432]", "*.example.com": "*.example.com [80 443]",
		"*": "* [80 443]", "*:8443": "* [8443]", "10.0.0.1:5432": "10.0.0.1 [5432]", "[2001:db8::1]:22": "2001:db8::1 [22]",
		"2001:db8::1": "2001:db8::1 [80 443]", "[::1]": "::1 [80 443]", "[::ffff:10.0.0.1]:1": "10.0.0.1 [1]",
		"": "", "a:0": "", "a:": "", "a:65536": "", "https://a.example": "", "a.*.example": "", "*example.com": "", "a b": "",
		"a..example": "", "-a": "", "fe80::1%eth0": "", "bücher.example": "",
	} {
		n, err := grant.ParseNet(text)
		got := fmt.Sprint(n.Name, " ", n.Ports)
		if n.Addr.IsValid() {
			got = fmt.Sprint(n.Addr, " ", n.Ports)
		}
		if err != nil && want != "" || err == nil && got != want {
			t.Errorf("%q gives %s, %v; want %q", text, got, err, want)
		}
	}
}

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		grant, name string
		want        bool
	}{
		{"example.com", "example.com", true}, {"example.com", "a.example.com", false},
		{"*.example.com", "a.b.example.com", true}, {"*.example.com", "example.com", false}, {"*.example.com", "badexample.com", false},
		{"*", "example.com", true}, {"*", "localhost", false}, {"*", "db.internal", false}, {"*", "printer", false},
		{"10.0.0.1", "example.com", false},
	} {
		if n, err := grant.ParseNet(c.grant); err != nil || n.Covers(c.name) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestCheckPaths(t *testing.T) {
	for path, valid := range map[string]bool{
		".": true, "~": true, "~/a b": true, "/srv/data/": true, "../sibling": true,
		"": false, "docs/../../.ssh": false, "~/../other": false, "~other": false, "$HOME": false, "*.md": false, "a\nb": false,
	} {
		if err := grant.Check(extlock.Grants{Write: []string{path}}); (err == nil) != valid {
			t.Errorf("%q: %v", path, err)
		}
	}
}
