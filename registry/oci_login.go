package registry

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

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/extlock/extlock/internal/source/gitcmd"
	"github.com/extlock/extlock/internal/syntax/text"
)

type dockerConfig struct {
	Auths       map[string]authn.AuthConfig
	CredHelpers map[string]string
	CredsStore  string
}

// dockerLogin finds a registry's credentials as Docker does. The library's own
// keychain would read, and pass to helpers, the environment of the process.
func (c *Client) dockerLogin(ctx context.Context, host string) (authn.Authenticator, error) {
	return once(ctx, &c.memo, "docker login "+host, func() (authn.Authenticator, error) {
		cfg, err := c.dockerConfig()
		if err != nil {
			return nil, err
		}
		server := host
		if isDockerHub(host) {
			server = authn.DefaultAuthKey
		}
		if helper := cmp.Or(cfg.CredHelpers[server], cfg.CredHelpers[host], cfg.CredsStore); helper != "" {
			if auth := c.askHelper(ctx, helper, server); auth != nil {
				return auth, nil
			}
		}
		for _, key := range slices.Sorted(maps.Keys(cfg.Auths)) {
			at, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
			auth := cfg.Auths[key]
			if (at == host || isDockerHub(at) && isDockerHub(host)) && auth.Password+auth.IdentityToken+auth.RegistryToken != "" {
				return authn.FromConfig(auth), nil
			}
		}
		return authn.Anonymous, nil
	})
}

func (c *Client) dockerConfig() (cfg dockerConfig, err error) {
	files := []string{
		inside(cmp.Or(c.getenv("DOCKER_CONFIG"), inside(c.opts.Home, ".docker")), "config.json"), c.getenv("REGISTRY_AUTH_FILE"),
	}
	if dir := c.getenv("XDG_RUNTIME_DIR"); dir != "" {
		files = append(files, filepath.Join(dir, "containers", "auth.json"))
	}
	for _, file := range files {
		data, err := text.ReadFile(file, c.opts.Limits)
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
func (c *Client) askHelper(ctx context.Context, helper, server string) authn.Authenticator {
	if !word(helper, "._-") {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	cmd, err := gitcmd.Program(ctx, c.opts.Env, "docker-credential-"+helper, "get")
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
