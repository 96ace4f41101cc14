package workspace

import (
	"net/http"
	"path/filepath"
	"sync"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/advisory"
	"github.com/extlock/extlock/internal/source/gitcmd"
	"github.com/extlock/extlock/internal/source/gitform"
	"github.com/extlock/extlock/internal/source/trustroot"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/registry"
	"github.com/extlock/extlock/verify/signature"
)

// network holds the clients that a command shares, each made on first use.
type network struct {
	mu      sync.Mutex
	clients map[clientKey]*registry.Client
	web     *web.Client
	root    func() ([]byte, error)
	gitform gitform.Reader
	osv     advisory.Silence
	// offline is set by commands that promise to make no request.
	offline bool
}

type clientKey struct {
	scope   extlock.Scope
	trusted bool
}

func (n *network) close() {
	for _, c := range n.clients {
		c.Close()
	}
}

func (w *Workspace) offline() bool { return w.opts.Offline || w.network.offline }

func (w *Workspace) userAgent() string { return "extlock/" + w.opts.Version }

// client fetches what a scope's files ask for.
func (w *Workspace) client(s *scope) *registry.Client { return w.clientFor(s, s.trusted) }

func (w *Workspace) clientFor(s *scope, trusted bool) *registry.Client {
	n := &w.network
	n.mu.Lock()
	defer n.mu.Unlock()
	key := clientKey{s.kind, trusted}
	if n.clients[key] != nil {
		return n.clients[key]
	}
	services := s.cfg.Services
	opts := registry.Options{
		Dir: s.dir, User: s.kind == extlock.User, Home: w.opts.Home, Env: w.opts.Env, Trusted: trusted,
		Offline: w.offline(), Timeout: s.cfg.Timeout, Marketplaces: w.machine.Marketplaces(),
		Limits: s.cfg.Limits, UserAgent: w.userAgent(),
		Services: registry.Services{GitHubAPI: services.GitHubAPI, ClawHub: services.ClawHub, CowHub: services.CowHub,
			RavenHub: services.RavenHub, MCPRegistry: services.MCPRegistry, PyPI: services.PyPI},
	}
	if age := s.cfg.Policy.MinReleaseAge; age > 0 {
		opts.NotAfter = w.now.Add(-age)
	}
	if n.clients == nil {
		n.clients = map[clientKey]*registry.Client{}
	}
	n.clients[key] = registry.New(opts)
	return n.clients[key]
}

// httpClient is for the libraries that make their own requests.
func (w *Workspace) httpClient() *http.Client {
	n, cfg := &w.network, w.user.cfg
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.web == nil {
		n.web = web.New(web.Options{Env: w.opts.Env, Offline: w.offline(), Timeout: cfg.Timeout, UserAgent: w.userAgent(), Limits: cfg.Limits})
	}
	return &http.Client{Transport: n.web.Transport()}
}

// withRoot adds Sigstore's trusted root, which is fetched only if it is needed.
func (w *Workspace) withRoot(trust signature.Trust) signature.Trust {
	trust.Now = w.now
	trust.TrustedRoot = func() ([]byte, error) {
		n, cfg, client := &w.network, w.user.cfg, w.httpClient()
		n.mu.Lock()
		if n.root == nil {
			n.root = trustroot.Source(trustroot.Options{File: cfg.TrustedRoot, CacheDir: filepath.Join(w.dirs.Cache, "sigstore"),
				Mirror: cfg.Services.SigstoreTUF, Offline: w.offline(), Client: client})
		}
		n.mu.Unlock()
		return n.root()
	}
	return trust
}

// git runs in the folder of the command's scope.
func (w *Workspace) git() gitcmd.Git { return gitcmd.Git{Env: w.opts.Env, Dir: w.scope.dir} }
