package ocirepo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/gitcmd"
	"github.com/extlock/extlock/internal/syntax/environ"
	"github.com/extlock/extlock/internal/syntax/text"
)

// A User is whose logins are used.
type User struct {
	Env     []string
	Home    string        // empty if it is not known
	Timeout time.Duration // for a credential helper
	Limits  extlock.Limits
}

type dockerConfig struct {
	Auths       map[string]authn.AuthConfig
	CredHelpers map[string]string
	CredsStore  string
}

// IsDockerHub reports whether a host is one of Docker Hub's names.
func IsDockerHub(host string) bool {
	return host == "docker.io" || host == "index.docker.io" || host == "registry-1.docker.io" || host == "registry.hub.docker.com"
}

// Login finds a registry's credentials as Docker does. The library's own
// keychain would read, and pass to helpers, the environment of the process.
func (u User) Login(ctx context.Context, host string) (authn.Authenticator, error) {
	cfg, err := u.dockerConfig()
	if err != nil {
		return nil, err
	}
	server := host
	if IsDockerHub(host) {
		server = authn.DefaultAuthKey
	}
	if helper := cmp.Or(cfg.CredHelpers[server], cfg.CredHelpers[host], cfg.CredsStore); helper != "" {
		if auth := u.askHelper(ctx, helper, server); auth != nil {
			return auth, nil
		}
	}
	for _, key := range slices.Sorted(maps.Keys(cfg.Auths)) {
		at, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
		auth := cfg.Auths[key]
		if (at == host || IsDockerHub(at) && IsDockerHub(host)) && auth.Password+auth.IdentityToken+auth.RegistryToken != "" {
			return authn.FromConfig(auth), nil
		}
	}
	return authn.Anonymous, nil
}

func (u User) dockerConfig() (cfg dockerConfig, err error) {
	var files []string
	// With no folder, a relative path would name a file of the project under inspection.
	if dir := environ.Get(u.Env, "DOCKER_CONFIG"); dir != "" {
		files = append(files, filepath.Join(dir, "config.json"))
	} else if u.Home != "" {
		files = append(files, filepath.Join(u.Home, ".docker", "config.json"))
	}
	files = append(files, environ.Get(u.Env, "REGISTRY_AUTH_FILE"))
	if dir := environ.Get(u.Env, "XDG_RUNTIME_DIR"); dir != "" {
		files = append(files, filepath.Join(dir, "containers", "auth.json"))
	}
	for _, file := range files {
		data, err := text.ReadFile(file, u.Limits)
		if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(string(data)) == "" {
			continue
		}
		if err == nil {
			err = json.Unmarshal(data, &cfg)
		}
		if err != nil {
			return cfg, fmt.Errorf("cannot read Docker's configuration %s: %w", file, err)
		}
		break
	}
	return cfg, nil
}

// askHelper returns nil if the helper is absent or has nothing, since a public
// image needs no login.
func (u User) askHelper(ctx context.Context, helper, server string) authn.Authenticator {
	if strings.ContainsAny(helper, `/\:`) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, u.Timeout)
	defer cancel()
	cmd, err := gitcmd.Program(ctx, u.Env, "docker-credential-"+helper, "get")
	if err != nil {
		return nil
	}
	cmd.Stdin = strings.NewReader(server)
	var login struct{ Username, Secret string }
	if out, err := cmd.Output(); err != nil || json.Unmarshal(out, &login) != nil || login.Secret == "" {
		return nil
	}
	if login.Username == "<token>" {
		return authn.FromConfig(authn.AuthConfig{IdentityToken: login.Secret})
	}
	return &authn.Basic{Username: login.Username, Password: login.Secret}
}
