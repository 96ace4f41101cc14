package deps

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/extlock/extlock/internal/server/confined"
	"github.com/extlock/extlock/internal/syntax/environ"
)

// confinedTo returns options under which npm and uv, and the scripts that they run, can write only some
// folders and read only one more. The network stays open, since builds download what they need.
func (o Options) confinedTo(ctx context.Context, read string, write ...string) Options {
	home := o.Home
	if home == "" {
		home = environ.Get(o.Env, "HOME")
	}
	policy := confined.Policy(home, o.Env)
	policy.Read, policy.Write, policy.OpenNetwork, policy.Required = []string{read}, write, true, o.RequireSandbox
	policy.Announce = o.Announce
	var runtimes []string
	runtimes, o.Env = confined.Runtimes(ctx, o.Env, write[0], home)
	policy.Code = append(policy.Code, runtimes...)
	o.confinement = policy
	return o
}

// MayWrite returns the test of what a confined server may write in its own copy of a tree:
// anything that no package has put there, and what it may change of the rest.
func MayWrite(o Options, dir string) func(name string) bool {
	shipped := sync.OnceValue(func() map[string]bool {
		names := map[string]bool{shippedFile: true}
		list, _ := os.ReadFile(filepath.Join(dir, shippedFile)) // without it, nothing may be written
		for name := range strings.SplitSeq(string(list), "\n") {
			for ; name != "." && name != "" && !names[name]; name = path.Dir(name) {
				names[name] = true
			}
		}
		return names
	})
	return func(name string) bool {
		return !shipped()[name] && len(shipped()) > 1 || name != shippedFile && mutableSet(o.Mutable).mayChange(name)
	}
}
