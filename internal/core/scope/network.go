package scope

import (
	"context"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/extlock/extlock/internal/source/advisory"
	"github.com/extlock/extlock/internal/source/gitform"
	"github.com/extlock/extlock/internal/source/opinion"
	"github.com/extlock/extlock/internal/source/trustroot"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/state/config"
	"github.com/extlock/extlock/internal/tree"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify/signature"
)

// network holds the clients that a command shares. Each is made on first use.
type network struct {
	mu          sync.Mutex
	clients     map[clientKey]*registry.Client
	web         *web.Client
	trustedRoot func() ([]byte, error)
	gitform     gitform.Reader
	osv         advisory.Silence
	opinion     *opinion.Reader
	mirrors     sync.Map // by address
}

type clientKey struct {
	scope   *Scope
	trusted bool
}

func (n *network) close() {
	for _, client := range n.clients {
		client.Close()
	}
	if n.opinion != nil {
		n.opinion.Client.Close()
	}
}

func (s *Shared) userAgent() string { return "extlock/" + s.Version }

// Client fetches what the scope's files ask for.
func (s *Scope) Client() *registry.Client { return s.ClientTrusting(s.Trusted) }

// ClientTrusting is [Scope.Client] as if the scope were trusted, or were not.
func (s *Scope) ClientTrusting(trusted bool) *registry.Client {
	n := &s.network
	n.mu.Lock()
	defer n.mu.Unlock()
	key := clientKey{s, trusted}
	if n.clients[key] != nil {
		return n.clients[key]
	}
	services := s.Config.Services
	opts := registry.Options{
		Dir: s.Dir, User: s.IsUser(), Home: s.Home, Env: s.Env, Trusted: trusted,
		Offline: s.Offline, Timeout: s.Config.Timeout, Limits: s.Limits(), UserAgent: s.userAgent(),
		Marketplaces: s.Machine.Marketplaces(), NPMKeys: s.npmKeys,
		Services: registry.Services{
			GitHubAPI: services.GitHubAPI, ClawHub: services.ClawHub, CowHub: services.CowHub,
			RavenHub: services.RavenHub, MCPRegistry: services.MCPRegistry, PyPI: services.PyPI,
		},
	}
	if !s.Mode.AnyRelease {
		opts.NotAfter = s.NewestRelease()
	}
	if n.clients == nil {
		n.clients = map[clientKey]*registry.Client{}
	}
	n.clients[key] = registry.New(opts)
	return n.clients[key]
}

// NewestRelease returns the latest time of release that policy allows, or zero for any.
func (s *Scope) NewestRelease() time.Time {
	if age := s.Config.Policy.MinReleaseAge; age > 0 {
		return s.Now.Add(-age)
	}
	return time.Time{}
}

// HTTPClient is for the libraries that make their own requests.
func (s *Shared) HTTPClient() *http.Client { return &http.Client{Transport: s.webClient().Transport()} }

func (s *Shared) webClient() *web.Client {
	n, settings := &s.network, s.User.Config
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.web == nil {
		n.web = web.New(web.Options{
			Env: s.Env, Offline: s.Offline, Timeout: settings.Timeout, UserAgent: s.userAgent(), Limits: settings.Limits,
		})
	}
	return n.web
}

// WithTrustedRoot adds Sigstore's trusted root, which is fetched only if it is needed.
func (s *Shared) WithTrustedRoot(trust signature.Trust) signature.Trust {
	trust.Now = s.Now
	trust.TrustedRoot = func() ([]byte, error) {
		n, opts := &s.network, s.sigstoreOptions()
		n.mu.Lock()
		if n.trustedRoot == nil {
			n.trustedRoot = trustroot.Source(opts)
		}
		n.mu.Unlock()
		return n.trustedRoot()
	}
	return trust
}

func (s *Shared) npmKeys(host string) ([]byte, error) {
	return trustroot.NPMKeys(s.sigstoreOptions(), host)
}

func (s *Shared) sigstoreOptions() trustroot.Options {
	settings := s.User.Config
	return trustroot.Options{
		File: settings.TrustedRoot, CacheDir: filepath.Join(s.Dirs.Cache, "sigstore"),
		Mirror: settings.Services.SigstoreTUF, Offline: s.Offline, Client: s.HTTPClient(),
	}
}

// AdvisoryOptions say how to ask OSV.
func (s *Scope) AdvisoryOptions() advisory.Options {
	wait := s.User.Config.Timeout
	// A command that can go on without an answer waits less, unless the user has set a time-out.
	if s.Config.Advisories != config.AdvisoriesRequire && !s.User.Config.IsSet("timeout") {
		wait = 10 * time.Second
	}
	return advisory.Options{
		URL: s.Config.Services.OSV, Archives: s.Config.OSVArchives, Client: s.HTTPClient(),
		Limits: s.Limits(), Wait: wait, Silence: &s.network.osv,
	}
}

// InGitForm returns the files of a folder as git would commit them.
func (s *Shared) InGitForm(ctx context.Context, dir string, files *tree.Tree) (*tree.Tree, error) {
	return s.network.gitform.Apply(ctx, dir, files)
}
