package manifest

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/conf"
)

// Hooks reads a table of events that stands at the given place in its file.
// An event lists handlers, or groups that each hold a matcher and handlers.
// Each handler is one part, whose Raw is its group with it alone inside.
//
// Item is EVENT/DIGEST, where DIGEST is of the matcher and what the handler
// runs, so that it does not depend on the other hooks or on their order.
func Hooks(v *conf.Value, at ...string) (parts []Part, errs []error) {
	if !v.Absent() && !v.Is(conf.Object) {
		return nil, []error{v.Errorf("expected a table of hook events")}
	}
	for _, event := range v.Fields() {
		add := func(handler, raw *conf.Value, steps ...string) {
			def, err := Handler(handler)
			if err != nil {
				errs = append(errs, fmt.Errorf("%w (hook %q)", err, event.Key))
				return
			}
			def.Raw = raw.JSON()
			item := event.Key + "/" + hookDigest(raw.Get("matcher").Str(), def, handler)
			parts = append(parts, Part{extlock.Hook, event.Key, "", item, def, slices.Concat(at, []string{event.Key}, steps), handler})
		}
		// Some hosts keep switches and state beside the events.
		if event.Value.First("hooks", "command") != nil {
			errs = append(errs, event.Value.Errorf("the hooks of %q are not in a list", event.Key))
		}
		for i, group := range event.Value.List() {
			switch handlers := group.Get("hooks"); {
			case event.Key == "disabled" && group.Is(conf.String):
			case handlers == nil:
				add(group, group, strconv.Itoa(i))
			case !handlers.Is(conf.Array):
				errs = append(errs, handlers.Errorf("the hooks of %q are not in a list", event.Key))
			default:
				for j, handler := range handlers.Items {
					alone := &conf.Value{Type: conf.Array, Items: []*conf.Value{handler}}
					add(handler, group.With("hooks", alone), strconv.Itoa(i), "hooks", strconv.Itoa(j))
				}
			}
		}
	}
	slices.SortStableFunc(parts, func(a, b Part) int {
		return cmp.Or(cmp.Compare(a.Item, b.Item), slices.Compare(a.Definition.Raw, b.Definition.Raw))
	})
	taken := map[string]int{}
	for i := range parts {
		parts[i].Item = unique(taken, parts[i].Item)
	}
	return parts, errs
}

// Handler reads something that a host runs: a command line, an array of words,
// or an object with a command, a URL or a prompt.
func Handler(v *conf.Value) (*extlock.Definition, error) {
	def := &extlock.Definition{Raw: v.JSON()}
	words := v.Strings()
	if v.Is(conf.String) {
		def.Scripts = words
		return def, nil
	} else if len(words) > 0 {
		def.Command, def.Args = words[0], words[1:]
		return def, nil
	}
	r := reader{v: v}
	def.Env, def.Cwd, def.URL, def.Headers = r.table("env"), r.text("cwd"), r.text("url"), r.table("headers")
	def.PassEnv = r.names("allowedEnvVars")
	for _, key := range []string{"command", "bash", "powershell", "linux", "osx", "windows", "commandWindows"} {
		switch script := r.text(key); {
		case key == "command" && v.Get("args").Is(conf.Array): // started with no shell
			def.Command, def.Args = script, r.list("args")
		case script != "":
			def.Scripts = append(def.Scripts, script)
		}
	}
	if def.Command == "" && def.Scripts == nil && v.Get("exec") != nil { // Copilot's way to start it with no shell
		def.Command, def.Args = r.text("exec"), r.list("args")
	}
	if kind := r.text("type"); r.err == nil && def.Command == "" && def.Scripts == nil && def.URL == "" &&
		v.Get("prompt") == nil && (kind == "" || kind == "command") {
		return nil, v.Errorf("the entry has no command")
	}
	return def, r.err
}

// variable matches what may differ in one hook between machines, or when a
// credential is rotated: the folders of an absolute path, a URL's user and
// query, the word after a secret's name, and any long run of token characters.
// The fingerprint still covers them. This is part of the lock's format.
var variable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|[\s"'=])(?:[a-z]:)?[/\\][^\s"']*[/\\]|://[^\s/]*@|\?[^\s"']*|` +
		`(?:token|key|secret|password|passwd|bearer|basic)["']?[=:\s]+["']?[^\s"']+|[\w+=-]{20,}`)
})

func hookDigest(matcher string, def *extlock.Definition, handler *conf.Value) string {
	h := sha256.New() // of ASCII: what %q leaves as it is depends on Go's version of Unicode
	fmt.Fprintf(h, "%+q", matcher)
	direct := strings.Join(append([]string{def.Command}, def.Args...), " ")
	for _, s := range append([]string{direct, def.URL, handler.Get("prompt").Str()}, def.Scripts...) {
		fmt.Fprintf(h, "%+q", variable().ReplaceAllString(s, " "))
	}
	return hex.EncodeToString(h.Sum(nil)[:4])
}

// commands returns a reader for a table of named processes that a plugin
// starts, such as language servers. They count as hooks.
func commands(noun string) func(*conf.Value, ...string) ([]Part, []error) {
	return func(v *conf.Value, at ...string) ([]Part, []error) {
		return entries(v, noun, at, func(name string, entry *conf.Value) (Part, error) {
			def, err := Handler(entry)
			return Part{Kind: extlock.Hook, Name: name, Item: noun + "/" + name, Definition: def}, err
		})
	}
}
