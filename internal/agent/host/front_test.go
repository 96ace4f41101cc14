package host

import (
	"testing"

	"github.com/extlock/extlock/internal/agent/manifest"
)

func TestPlainFrontLeavesTheRestToYAML(t *testing.T) {
	for more, want := range map[string]bool{
		"":                                     true,
		"license: MIT\n":                       true,
		"name: other\n":                        false,
		"hooks: {Stop: [x]}\n":                 false,
		`"h\x6foks": {Stop: [x]}` + "\n":       false,
		"!!binary aG9va3M=: {Stop: [x]}\n":     false,
		"mcpServers: [{a: {command: x}}]\n":    false,
		"metadata: {github-repo: acme/repo}\n": false,
	} {
		data := []byte("---\nname: a-1\ndescription: >-\n  Text.\n" + more + "---\nBody about hooks.\n")
		front, ok := plainFront(data)
		if ok != want || ok && front.Get("name").Str() != manifest.FrontMatter(data).Get("name").Str() {
			t.Errorf("%q gives %s, %v", more, front.JSON(), ok)
		}
	}
}
