package command

import (
	"bytes"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/server/launch"
	"github.com/extlock/extlock/internal/syntax/text"
)

const pluginsAreChecked = "plugins are checked as they start, in every project, through "

// gatePlugins has Claude Code ask extlock before it starts a plugin's hook or server, or stop
// that. The setting names a path of this machine, so it is the user's in either scope.
func (g *registrar) gatePlugins(done *RegisteredHost) error {
	s := g.scope
	prefix := s.Machine.ClaudeShellPrefix()
	was, err := text.ReadIfPresent(prefix.Script, s.Limits())
	if err != nil {
		return err
	}
	isOn := prefix.Now == prefix.Script
	leave := func(todo string) { done.Left = append(done.Left, todo) }
	switch {
	case g.Uninstall && !isOn && was == nil:
		return nil
	case g.Uninstall && !s.IsUser():
		leave("plugins are still checked as they start, in every project; to end that: extlock hook uninstall --global")
		return nil
	case g.Uninstall:
		done.Action = report.Removed
		if err := g.change.EditUserFiles(prefix.Unset); err != nil {
			return err
		}
		return g.change.PutUserProgram(prefix.Script, nil, was)
	}
	plugins, direct := claudePlugins(s.Machine.Inventory(extlock.User).Items, g.survey.Refs)
	bash, _ := launch.Find(s.Env, "bash") // its absence is reported below
	switch {
	case plugins == 0 && !isOn && !g.ForLaterPlugins:
		return nil
	case runtime.GOOS == "windows" || bash == "":
		leave("the hooks and servers of an edited plugin still start, since checking them needs bash on Linux or macOS")
		return nil
	case prefix.Now != "" && !isOn:
		leave("the hooks and servers of an edited plugin still start, since CLAUDE_CODE_SHELL_PREFIX names another program")
		return nil
	}
	done.ChecksPlugins = true
	if script := hook.ShellPrefix(bash, g.Program, filepath.Join(s.Dirs.Cache, "python")); !isOn || !bytes.Equal(script, was) {
		done.Action = report.Installed
		leave(pluginsAreChecked + s.Short(prefix.Script))
		if err := g.change.PutUserProgram(prefix.Script, script, was); err != nil {
			return err
		}
	}
	if len(direct) > 0 {
		leave("Claude Code starts a hook that has args unchecked, as in " + strings.Join(report.Few(direct, 3), ", "))
	}
	return g.change.EditUserFiles(prefix.Set)
}

// claudePlugins counts Claude Code's plugins, and names those with a hook that it starts without a shell.
func claudePlugins(users []host.Item, refs []*extension.Ref) (count int, direct []string) {
	items := users
	for _, ref := range refs {
		items = append(append(items, ref.Item), ref.PartItems...)
	}
	for _, item := range items {
		switch {
		case !slices.Contains(item.Hosts, hook.ClaudeCode):
		case item.Key.Kind == extlock.Plugin:
			count++
		case item.Key.Kind == extlock.Hook && item.Parent != nil && item.Definition != nil && item.Definition.Command != "":
			direct = append(direct, item.ParentName)
		}
	}
	return count, slices.Compact(slices.Sorted(slices.Values(direct)))
}
