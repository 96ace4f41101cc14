package evidence

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/host"
	"github.com/extlock/extlock/internal/core/extension"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/lockfile"
	"github.com/extlock/extlock/registry"
)

// A Want is a reference as a person typed it, and which part of it they mean.
type Want struct {
	Reference string
	Skills    []string
	Name      string
	Kind      extlock.Kind
	definition.Setup
}

// A Request asks a source for some of what it holds.
type Request struct {
	Reference registry.Reference
	Skills    []string // by name or folder; "*" for all
	Name      string
	Kind      extlock.Kind
	Setup     definition.Setup
	Form      Form // for a plugin of a marketplace
	// Locked are the entries whose folders it prefers.
	Locked []lockfile.Entry
	// Decl is the table that it was read from, if any.
	Decl *scope.Declaration

	Enabled bool // it is for a plugin that the project's settings enable
	Typed   bool // a person typed it, so it does not come from the project's files
	// PreferApproved takes an older release where policy requires approval, and the newest has none.
	PreferApproved bool
	Adding         bool // what it selects is to be installed side by side
}

// Declared returns the request of a table in extlock.toml.
func Declared(d scope.Declaration) Request {
	request := Request{
		Reference: d.Reference, Name: d.Name, Kind: d.Kind, Setup: d.Setup(), Form: Standalone, Decl: &d, PreferApproved: true,
	}
	if d.Skill != "" {
		request.Skills = []string{d.Skill}
	}
	return request
}

// Request reads what was typed. Its paths start at the working directory.
func (w Want) Request(s *scope.Scope) (Request, error) {
	if w.Kind != "" && !slices.Contains([]extlock.Kind{extlock.Skill, extlock.Plugin, extlock.MCP}, w.Kind) {
		return Request{}, scope.Usagef("--kind is %q; use skill, plugin or mcp", w.Kind)
	}
	if w.Name != "" && (len(w.Skills) > 1 || slices.Contains(w.Skills, "*")) {
		return Request{}, scope.Usagef("--name cannot name several skills; add them one at a time")
	}
	reference, err := parseTyped(s, w.Reference)
	if err != nil {
		return Request{}, scope.Usage(err)
	}
	return Request{Reference: s.Client().Portable(reference), Skills: w.Skills, Name: w.Name, Kind: w.Kind, Setup: w.Setup, Typed: true},
		nil
}

func parseTyped(s *scope.Scope, typed string) (registry.Reference, error) {
	reference, err := registry.Parse(typed)
	_, absent := os.Stat(filepath.Join(s.Cwd, typed))
	onDisk := absent == nil && typed != "" && !strings.HasPrefix(typed, "-")
	switch {
	case err != nil && onDisk:
		return registry.Parse(filepath.Join(s.Cwd, typed))
	case err != nil:
	case reference.Type() == extlock.SourceLocal:
		file, folder, nested := strings.Cut(typed, "//")
		if nested {
			return registry.Parse(s.Abs(file) + "//" + folder)
		}
		return registry.Parse(s.Abs(file))
	case onDisk && !strings.Contains(typed, ":"):
		// A cloned repository must not stand in for one on GitHub by having a folder of its name.
		err = fmt.Errorf("%s is both a path here and a repository; write ./%[1]s or github:%[1]s", typed)
	}
	return reference, err
}

// client lets a person name a local source anywhere, whether or not the project is trusted.
func (r Request) client(s *scope.Scope) *registry.Client {
	spelled := r.Reference.String()
	localMarketplace := r.Reference.Type() == registry.Marketplace && strings.Contains(spelled, "@.")
	local := r.Reference.Type() == extlock.SourceLocal || strings.Contains(spelled, "file://") || localMarketplace
	return s.ClientTrusting(s.Trusted || r.Typed && local)
}

// Unresolved returns a candidate of which only the request is known.
func Unresolved(s *scope.Scope, request Request) *extension.Extension {
	key := extlock.Key{Kind: request.Kind}
	if request.Enabled {
		key.Root, key.Path = scope.EnabledRoot, request.Name
	}
	ref := extension.NewRef(s, host.Item{Key: key, Name: cmp.Or(request.Name, request.Reference.String())})
	ref.Decl = request.Decl
	ext := extension.New(ref)
	ext.Reference = request.Reference.String()
	return ext
}
