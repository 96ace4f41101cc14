package hookcheck

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/guarded"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/syntax/text"
)

// texts returns a file before and after a write, and whether that could be worked out.
func (c *checker) texts(w fileWrite) (before, after string, known bool) {
	before, writtenEarlier := c.written[w.realPath()]
	if !writtenEarlier {
		data, err := text.ReadFile(w.Path, extlock.Limits{})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", "", false
		}
		before = string(data)
	}
	after, known = w.After(before)
	copies := w.Op == cmdline.OpWrite && !w.Link && !w.Append && (w.Program == "cp" || w.Program == "mv")
	if !known && copies && filepath.IsAbs(w.Source) && !c.writesTo(w.Source) {
		data, err := text.ReadFile(w.Source, extlock.Limits{})
		return before, string(data), err == nil
	}
	return before, after, known
}

// inSettings lets a write through that leaves a file's servers, hooks, plugins and marketplaces as they are.
func (c *checker) inSettings(place host.LoadPath, w fileWrite) *refusal {
	before, after, known := c.texts(w)
	if w.Op == cmdline.OpMode && len(hook.Entries([]byte(before))) > 0 {
		return refuse("%s registers extlock's hook, so only a person may change who can read it", w.Path)
	}
	if !known {
		return refuse("%s may hold servers or hooks, and what this would leave in it cannot be worked out", w.Path).
			instead("Read the file, then make an exact edit with your file tool. " +
				"That passes if it leaves servers, hooks and plugins as they are, and loosens no check.")
	}
	var serverKeys []string
	for _, custom := range c.Project.Config.Hosts {
		serverKeys = append(serverKeys, cmp.Or(custom.ServersKey, "mcpServers"))
	}
	if refused := c.loosens(w, before, after); refused != nil {
		return refused
	}
	file := place.Path
	if !place.File {
		file = w.Path
	}
	changed, err := hook.SettingsChange(file, before, after, serverKeys...)
	if err != nil {
		return refuse("%s may hold servers or hooks, and could not be read after this: %v", w.Path, err).
			instead("Send an edit that leaves the file valid.")
	}
	if changed != "" {
		s := c.Of(place.Scope)
		return refuse("this would change %s in %s", text.Cut(changed, 200), w.Path).
			then("Add a server or plugin", s.Command("add REFERENCE")).
			then("Or edit the file by hand, then approve it", s.Command("lock"))
	}
	if change := hook.MayUnload(place.Path, before, after); change != "" {
		return refuse("%s registers extlock's hook, and its host ignores the whole file if it does not accept %s",
			w.Path, text.Cut(change, 200))
	}
	c.pending[w.realPath()] = after
	return nil
}

// loosens refuses a write that gives a file a risky setting, or another value of one.
func (c *checker) loosens(w fileWrite, before, after string) *refusal {
	return firstRefusal(c.guarded().Holding(w.forms), func(hit guarded.Hit) *refusal {
		return firstRefusal(hit.Loosened(before, after), func(setting host.Setting) *refusal {
			return refuse("this would change %s in %s, which %s", text.Cut(setting.Name, 200), w.Path, setting.Effect).
				then("Edit the file by hand, then approve it", c.Of(hit.Scope).Command("accept", setting.Name))
		})
	})
}
