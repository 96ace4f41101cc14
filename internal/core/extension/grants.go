package extension

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/core/scope"
	"github.com/extlock/extlock/internal/state/store"
)

// DeclaredGrants returns those in extlock.toml, or nil if it has no sandbox there.
func (r Ref) DeclaredGrants() *extlock.Grants {
	if r.Decl == nil || !r.IsServer() {
		return nil
	}
	return r.Decl.Sandbox
}

// Grants returns those that a new entry would have, or nil if it would not be confined. Only extlock sandbox takes a sandbox away.
func (r Ref) Grants() *extlock.Grants {
	if declared := r.DeclaredGrants(); declared != nil || r.Entry == nil {
		return declared
	}
	return r.Entry.Sandbox
}

// GrantsDiffer reports whether extlock.toml and the lock disagree about its sandbox.
func (r Ref) GrantsDiffer() bool {
	declared := r.DeclaredGrants()
	if r.Entry == nil || declared == nil || r.Entry.Sandbox == nil {
		return r.Entry != nil && declared != r.Entry.Sandbox
	}
	return !slices.Equal(declared.Lines(), r.Entry.Sandbox.Lines())
}

// SandboxState returns what this machine keeps about its sandbox.
func (r Ref) SandboxState() store.Sandbox { return r.Scope.Store.Sandbox(r.Scope.Dir, r.Key.String()) }

// Unconfinable says why a sandbox would be of no use to a server, or is empty.
func (s Server) Unconfinable() string {
	if s.Definition.Transport != extlock.Stdio {
		return "is remote, so nothing of it runs here"
	}
	for _, launch := range s.Launches {
		if launch.Launcher == "docker" || launch.Launcher == "podman" {
			return "runs in a container, and reaching the engine would let it do anything; limit it with the engine's own flags"
		}
	}
	if s.Passage != nil {
		for _, hop := range s.Passage.Hops {
			if name := filepath.Base(hop.Program); len(hop.Launch.Packages) == 0 && slices.Contains(ownCredentials, name) {
				return "starts through " + name + ", which needs your own credentials or settings"
			}
		}
	}
	return ""
}

var ownCredentials = strings.Fields("op doppler infisical mise asdf fnm volta direnv")

// GrantPath writes an absolute path as a grant has it, which is the same on every machine where it can be.
func GrantPath(s *scope.Scope, path string) string {
	for _, dir := range []string{s.Dir, store.Real(s.Dir)} {
		if rest, ok := store.Within(dir, path); ok && !s.IsUser() {
			if strings.HasPrefix(rest, "~") || strings.HasPrefix(rest, "$") {
				return "./" + rest
			}
			return rest
		}
	}
	for _, dir := range []string{s.Home, store.Real(s.Home)} {
		if rest, ok := store.Within(dir, path); ok {
			return strings.TrimSuffix("~/"+rest, "/.")
		}
	}
	return filepath.ToSlash(path)
}

// GrantedPath is the reverse of [GrantPath]. In the user's scope, a relative path starts in the folder that the server is started in.
func GrantedPath(s *scope.Scope, grant, startedIn string) string {
	switch {
	case grant == "~" || strings.HasPrefix(grant, "~/"):
		return filepath.Join(s.Home, grant[1:])
	case filepath.IsAbs(grant):
		return filepath.Clean(grant)
	case s.IsUser():
		return filepath.Join(startedIn, grant)
	}
	return filepath.Join(s.Dir, grant)
}
