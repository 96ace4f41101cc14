package hook

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/syntax/text"
)

// A Use is a skill, command, subagent, workflow or server that is about to be used.
type Use struct {
	Server, Subagent, Workflow bool
	Name                       string
	// Separator is set when Name goes on with it and the name of a tool.
	Separator string
	// Address is a server's URL or command line, where the host gives no name.
	Address string
	// Every is set when the call may reach any of the host's servers, or of its workflows.
	Every bool
}

func (c *Call) use(u Use) {
	if (u.Name+u.Address != "" || u.Every) && !slices.Contains(c.Uses, u) {
		c.Uses = append(c.Uses, u)
	}
}

// command notes the use of a name that follows a slash: a skill, a command, or a server's prompt.
func (c *Call) command(name string) {
	c.use(Use{Name: name})
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok {
		c.use(Use{Server: true, Name: rest, Separator: "__"})
	}
}

// mention matches Codex's $name, which counts inside brackets and quotes too.
var mention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$[\w:-]*\w`) })

// typed finds the skills that a person's prompt calls for: /name at its start,
// and for Codex $name anywhere.
func (c *Call) typed(prompt string) {
	const most = 64
	c.Text = "a typed name" // the prompt is not for the log
	if words := strings.Fields(prompt); len(words) > 0 && words[0][0] == '/' {
		c.use(Use{Name: strings.TrimRight(words[0][1:], ".,;:!?)")})
	}
	if c.Host != Codex || !strings.Contains(prompt, "$") {
		return
	}
	for _, name := range mention().FindAllString(prompt, -1) {
		if len(c.Uses) < most {
			c.use(Use{Name: name[1:]})
		}
	}
}

// Brings returns what a host loads along with an item, with no call of its own:
// the skills that a subagent lists, and the subagent that a skill or command runs in.
func Brings(item host.Item) (uses []Use) {
	if item.Key.Kind.Defined() {
		return nil
	}
	file := item.Path
	if filepath.Ext(file) != ".md" {
		file = filepath.Join(file, "SKILL.md")
	}
	data, _ := text.ReadFile(file, extlock.Limits{}) // the host cannot read that file either
	front := manifest.FrontMatter(data)
	if item.Key.Kind == extlock.Prompt {
		listed := strings.Join(front.Get("skills").Strings(), " ")
		for name := range strings.FieldsSeq(strings.ReplaceAll(listed, ",", " ")) {
			uses = append(uses, Use{Name: name})
		}
	}
	if agent := front.Get("agent").Str(); agent != "" {
		uses = append(uses, Use{Name: agent, Subagent: true})
	}
	return uses
}

// word is a name as it survives in a tool's name, on any host.
func word(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(name))
}

// Names reports whether u could mean an item. Parent is the name of the plugin
// or skill that the item is part of, or "".
func (u Use) Names(item host.Item, parent string) bool {
	plugin, _, _ := strings.Cut(parent, "@")
	switch kind := item.Key.Kind; {
	case u.Server:
		return kind == extlock.MCP && u.namesServer(item, plugin)
	case u.Workflow:
		return kind == extlock.Prompt && filepath.Ext(item.Path) == ".js"
	case kind != extlock.Prompt && (u.Subagent || kind != extlock.Skill && kind != extlock.Plugin):
		return false
	}
	own, _, _ := strings.Cut(item.Name, "@")
	file := filepath.Base(item.Path)
	if item.Key.Kind == extlock.Prompt {
		file, _, _ = strings.Cut(file, ".")
	}
	prefix, rest, qualified := strings.Cut(u.Name, ":")
	if qualified && item.Key.Kind == extlock.Plugin { // whatever it calls its parts
		return word(prefix) == word(own)
	}
	return slices.ContainsFunc([]string{word(own), word(file)}, func(name string) bool {
		return name == word(u.Name) || qualified && name == word(rest) && (plugin == "" || word(plugin) == word(prefix))
	})
}

func (u Use) namesServer(item host.Item, plugin string) bool {
	def := item.Definition
	if u.Every {
		return true
	}
	if u.Name == "" {
		return u.Address == item.Name || def != nil &&
			(u.Address == def.URL || u.Address == def.Command || u.Address == strings.Join(append([]string{def.Command}, def.Args...), " "))
	}
	names := []string{item.Name}
	if plugin != "" {
		names = append(names, plugin+"_"+item.Name, "plugin_"+plugin+"_"+item.Name)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return word(u.Name) == word(name) || u.Separator != "" && strings.HasPrefix(word(u.Name), word(name)+u.Separator)
	})
}
