package hookcheck

import (
	"context"
	"path/filepath"

	"mvdan.cc/sh/v3/shell"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
)

// Starting is [Judge] for the plugin or skill in a folder, as a command of its own
// is about to start. If the command is to go through extlock run, it returns the key for that.
func Starting(ctx context.Context, options scope.Options, dir, command string) (key string, err error) {
	call := &hook.Call{Host: hook.ClaudeCode, Cwd: options.Cwd}
	s, err := open(options, call)
	if err != nil {
		return "", err
	}
	defer s.Close()
	c := &checker{Shared: s.Shared, usual: s, event: &event{call: call}}
	allowed, refused := c.starting(ctx, dir)
	if refused != nil {
		s.Log(withCall(s.Event("refused", refused.reason), call))
		return "", &extlock.Refusal{Reason: report.Redacted("not started: "+refused.reason+refused.steps(), s.Secrets()...)}
	}
	argv, _ := shell.Fields(command, func(string) string { return "" }) // what is no plain list of words is no server
	for _, plugin := range allowed {
		if plugin.PinnedServerFor(argv) != nil {
			return plugin.Key.String(), nil
		}
	}
	return "", nil
}

// starting judges what is in a folder, once for each lock that it answers to.
// A folder that no host lists was named on the host's command line, or is the host's own.
func (c *checker) starting(ctx context.Context, dir string) (allowed []*extension.Extension, refused *refusal) {
	resolved := store.Real(dir)
	refs := survey.Filter(c.refs(ctx), func(ref *extension.Ref) bool {
		sameName := filepath.Base(ref.Path) == filepath.Base(dir) || filepath.Base(ref.Path) == filepath.Base(resolved)
		return sameName && !ref.IsDefined() && !ref.Absent && store.Real(ref.Path) == resolved
	})
	for _, ref := range refs {
		ext, refused := c.loadable(ctx, *ref)
		if refused != nil {
			return nil, refused
		}
		allowed = append(allowed, ext)
	}
	if len(refs) > 0 {
		return allowed, nil
	}
	for _, ref := range c.earlierVersion(ctx, dir) {
		if _, refused := c.loadable(ctx, *ref); refused != nil {
			const advice = "restart it, or type /reload-plugins"
			return nil, refuse("this session started with another version of %s than the lock has; %s", ref.Title(), advice)
		}
	}
	return nil, nil
}

// earlierVersion returns the plugins of which dir is another version in Claude
// Code's cache. A session keeps the version that it started with.
func (c *checker) earlierVersion(ctx context.Context, dir string) (refs []*extension.Ref) {
	plugin := filepath.Dir(dir)
	id := filepath.Base(plugin) + "@" + filepath.Base(filepath.Dir(plugin))
	for _, ref := range c.refs(ctx) {
		if ref.Name == id && ref.ClaudeCache && ref.Entry != nil {
			earlier := *ref
			earlier.Path, earlier.PartItems = dir, nil
			refs = append(refs, &earlier)
		}
	}
	return refs
}
