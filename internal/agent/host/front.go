package host

import (
	"bytes"
	"strings"

	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/syntax/text"
)

// frontMatter returns as much of a file's front matter as an inventory uses.
func (v *view) frontMatter(at keyedPath) *conf.Value {
	front, err := once(v.fronts, v.real(at.abs), func() (*conf.Value, error) {
		data, err := text.ReadRaw(at.abs, v.env.Limits)
		if front, ok := plainFront(data); ok {
			return front, err
		}
		return manifest.FrontMatter(data), err
	})
	v.fail(at, err)
	return front
}

// plainFront spares the YAML parser, which would be a third of the time of an
// inventory, for the usual front matter: it starts with a simple name, has a
// description, and cannot spell a server, a hook or an origin. Of the
// description, only that there is one is kept.
func plainFront(data []byte) (*conf.Value, bool) {
	rest, ok := bytes.CutPrefix(data, []byte("---\nname: "))
	end := bytes.Index(rest, []byte("\n---\n"))
	if !ok || end < 0 {
		return nil, false
	}
	name, others, _ := strings.Cut(string(rest[:end]), "\n")
	description, ok := strings.CutPrefix(others, "description: ")
	if description = strings.TrimLeft(description, "\"'>|- \n"); !ok || description == "" || description[0] < 'A' || description[0] > 'Z' ||
		name == "" || name[0] < 'a' || len(name) > 64 || name == "null" ||
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return nil, false
	}
	for _, s := range []string{"hooks", "mcpServers", "mcp_servers", "mcp-servers", "github-repo", "local-path", "\nname", `\`, "!!"} {
		if strings.Contains(others, s) {
			return nil, false
		}
	}
	return &conf.Value{Type: conf.Object, Members: []conf.Member{
		{Key: "name", Value: conf.NewString(strings.Clone(name))}, {Key: "description", Value: conf.NewString("present")},
	}}, true
}
