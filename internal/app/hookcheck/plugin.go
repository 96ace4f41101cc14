package hookcheck

import (
	"context"
	"path/filepath"

	"github.com/extlock/extlock/internal/agent/hook"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/core/survey"
	"github.com/extlock/extlock/internal/report"
	"github.com/extlock/extlock/internal/state/store"
)

// Starting is [Judge] for the plugin or skill in a folder, as its hook or server is about to start.
// It returns why that must not happen, in words for a person, or "".
func Starting(ctx context.Context, options scope.Options, dir string) string {
	call := &hook.Call{Host: hook.ClaudeCode, Cwd: options.Cwd}
	s, err := open(options, call)
	if err != nil {
		return err.Error()
	}
	defer s.Close()
	c := &checker{Shared: s.Shared, usual: s, event: &event{call: call}}
	refused := c.starting(ctx, dir)
	if refused == nil {
		return ""
	}
	s.Log(withCall(s.Event("refused", refused.reason), call))
	return report.Redacted("not started: "+refused.reason+refused.steps(), s.Secrets()...)
}

// starting judges the plugin or skill in a folder, whose hook or server is about to start.
// A folder that no host lists was named on the host's command line, or is the host's own.
func (c *checker) starting(ctx context.Context, dir string) *refusal {
	resolved := store.Real(dir)
	refs := survey.Filter(c.refs(ctx), func(ref *extension.Ref) bool {
		sameName := filepath.Base(ref.Path) == filepath.Base(dir) || filepath.Base(ref.Path) == filepath.Base(resolved)
		return sameName && !ref.IsDefined() && !ref.Absent && store.Real(ref.Path) == resolved
	})
	judge := func(ref *extension.Ref) *refusal {
		_, refused := c.loadable(ctx, *ref)
		return refused
	}
	if len(refs) > 0 {
		return firstRefusal(refs, judge)
	}
	return firstRefusal(c.earlierVersion(ctx, dir), func(ref *extension.Ref) *refusal {
		if judge(ref) == nil {
			return nil
		}
		return refuse("this session started with another version of %s than the lock has; restart it, or type /reload-plugins", ref.Title())
	})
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
