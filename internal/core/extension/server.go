package extension

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/confine/sandbox"
	"github.com/extlock/extlock/internal/server/definition"
	"github.com/extlock/extlock/internal/server/deps"
	"github.com/extlock/extlock/internal/source/pyindex"
	"github.com/extlock/extlock/internal/syntax/cmdline"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/lockfile"
)

// A Server is a command that a host starts, or an address that it contacts: an
// MCP server, a plugin's server, or a hook.
type Server struct {
	Kind extlock.Kind
	Name string
	Own  bool // it is the extension itself, and not one of a plugin's

	// Definition is its entry as it is without extlock run, and Pinned says whether it has that.
	Definition extlock.Definition
	Pinned     bool
	definition.Facts
	Shown   string   // the definition without credentials
	Secrets []string // the credentials that are written out in it
	// Loaded is nil until its command has been followed.
	Loaded *Loaded

	Code       lockfile.Code // what its launcher fetches
	Unpinnable bool          // what its launcher fetches has no fixed content
	Tools      []extlock.Tool
}

// Launch returns the launch whose packages or image can be locked, if it has one. A hook has none.
func (s Server) Launch() (cmdline.Launch, bool) {
	launch, ok := s.Fetches()
	return launch, ok && s.Kind == extlock.MCP && (s.Own || s.Name != "")
}

// An Offer is a server as a source offers it, before it is spelled for any host.
type Offer struct {
	Launch extlock.Definition
	Setup  definition.Setup // what a person has added to it
	// Package is the code that was judged. Unless it is a bundle, the launcher fetches it.
	Package *tree.Tree
}

// BundleVariable is how an MCPB bundle names its own folder.
const BundleVariable = "${__dirname}"

// IsBundle reports whether the server's files are installed with it.
func (o *Offer) IsBundle() bool { return strings.Contains(string(o.Launch.Raw), BundleVariable) }

// Self returns the extension's own definition, which is empty if it has none.
func (e *Extension) Self() Server {
	for _, server := range e.Servers {
		if server.Own {
			return server
		}
	}
	return Server{}
}

// Fetching reports whether the extension, or one of its servers, fetches code at its start.
func (e *Extension) Fetching() bool {
	return slices.ContainsFunc(e.Servers, func(s Server) bool {
		_, ok := s.Launch()
		return ok
	})
}

// Code returns all the code that is locked for it.
func (e *Extension) Code() []lockfile.Code {
	var all []lockfile.Code
	for _, server := range e.Servers {
		if !server.Code.IsZero() {
			all = append(all, server.Code)
		}
	}
	if len(all) > 1 { // two of a plugin's files may declare one server
		own, byName := e.codeByName()
		return lockfile.Entry{Code: own, Servers: byName}.AllCode()
	}
	return all
}

func (e *Extension) codeByName() (own lockfile.Code, byName map[string]lockfile.Code) {
	for _, server := range e.Servers {
		switch {
		case server.Own:
			own = server.Code
		case server.Code.IsZero():
		case byName == nil:
			byName = map[string]lockfile.Code{server.Name: server.Code}
		default:
			byName[server.Name] = server.Code
		}
	}
	return own, byName
}

// DepsOptions say how to resolve and install the packages of one of its launches.
func (r Ref) DepsOptions(launch cmdline.Launch) deps.Options {
	s := r.Scope
	opts := deps.Options{
		CacheDir: filepath.Join(s.Dirs.Cache, "servers"), Env: s.Env, Registry: launch.Registry, Client: s.HTTPClient(),
		Offline: s.Offline, Timeout: s.Config.Timeout, Limits: s.Limits(), AllowScripts: s.Config.Run.AllowScripts,
		Home: s.Home, PythonIndex: s.Config.Services.PyPI, Sources: s.Lock.Version() == lockfile.Latest, Trusted: s.Trusted,
		StateDir: filepath.Join(s.Dirs.State, "built"), OwnDir: s.Store.ServerDir(s.Dir, r.Key.String()), Mirror: s.Mirror(),
		RequireSandbox: s.Config.Policy.RequireSandbox, Announce: func(e sandbox.Enforcement) {
			if e.Level == sandbox.None {
				s.UI.Alert("an install script or a build is NOT confined, since " + e.Reason)
			}
		},
		Precompile: !s.Mode.Unattended, // a host gives a start little time
	}
	for _, setting := range launch.Resolver {
		name, value, _ := strings.Cut(setting, "=")
		if !s.Trusted { // an index's name selects one of the user's logins, which a stranger's address must not get
			indexes := strings.Fields(value)
			for i := range indexes {
				_, indexes[i] = pyindex.CutName(indexes[i])
			}
			value = strings.Join(indexes, " ")
		}
		opts.Resolver, opts.Registry = append(opts.Resolver, name+"="+value), ""
	}
	for _, pattern := range r.MutablePatterns() {
		opts.Mutable = append(opts.Mutable, strings.TrimSuffix(pattern, "/"))
	}
	return opts
}
