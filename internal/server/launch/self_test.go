//go:build unix

package launch

import (
	"errors"
	"slices"
	"testing"
)

func TestLastingPath(t *testing.T) {
	const (
		cellar, opt = "/opt/homebrew/Cellar/extlock/1.2.3/bin/extlock", "/opt/homebrew/opt/extlock/bin/extlock"
		npm         = "/usr/lib/node_modules/extlock/node_modules/@extlock/linux-x64/bin/extlock"
		pnpm        = "/p/.pnpm/@extlock+linux-x64@1.2.3/node_modules/@extlock/linux-x64/bin/extlock"
		hoisted     = "/p/.pnpm/node_modules/@extlock/linux-x64/bin/extlock"
	)
	for _, c := range []struct {
		program, onPath string
		links           []string
		want            string
	}{
		{cellar, "/opt/homebrew/bin/extlock", []string{"/opt/homebrew/bin/extlock", opt}, "/opt/homebrew/bin/extlock"},
		{cellar, "", []string{opt}, opt},
		{cellar, cellar, []string{opt}, opt},
		{npm, "/usr/bin/extlock", nil, npm},
		{pnpm, "/p/bin/extlock", []string{hoisted}, hoisted},
		{pnpm, "/p/bin/extlock", nil, pnpm},
	} {
		isSelf := func(path string) bool { return path == c.program || slices.Contains(c.links, path) }
		if got, err := lasting(c.program, c.onPath, isSelf); got != c.want || err != nil {
			t.Errorf("%+v gives %q, %v", c, got, err)
		}
	}
	for _, cached := range []string{
		"/h/.npm/_npx/5f2a/node_modules/@extlock/linux-x64/bin/extlock", "/h/.cache/uv/archive-v0/Xy/bin/extlock",
		"/h/.cache/pipx/9c1d/bin/extlock", "/h/Library/Caches/pipx/9c1d/bin/extlock",
	} {
		if _, err := lasting(cached, cached, func(string) bool { return true }); !errors.Is(err, ErrInCache) {
			t.Errorf("%s gives %v", cached, err)
		}
	}
}
