package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/extlock/extlock/internal/source/gitcmd"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/syntax/environ"
	"github.com/extlock/extlock/internal/syntax/text"
)

// npmConfig is npm's configuration, with its layers merged.
type npmConfig struct {
	values  map[string]string
	ignored map[string]string // an untrusted project's
	web     *web.Client
	network web.Options // what web was made from
}

// notAfter returns the earliest of a time and those that npm's own "before" and "min-release-age" give.
func (cfg *npmConfig) notAfter(limit time.Time) time.Time {
	limits := []time.Time{limit}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		before, _ := time.Parse(layout, cfg.values["before"]) // zero if it is not set
		limits = append(limits, before)
	}
	if days, err := strconv.ParseFloat(cfg.values["min-release-age"], 64); err == nil && days > 0 {
		limits = append(limits, time.Now().Add(-time.Duration(min(days, 36500)*24*float64(time.Hour))))
	}
	if limits = slices.DeleteFunc(limits, time.Time.IsZero); len(limits) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(limits, time.Time.Compare)
}

func (c *Client) npmConfig(ctx context.Context) (*npmConfig, error) {
	return once(ctx, &c.memo, "npm config", func() (*npmConfig, error) {
		cfg := &npmConfig{values: npmVariables(c.opts.Env), web: c.web}
		userFile := c.expandHome(cmp.Or(cfg.values["userconfig"], "~/.npmrc"))
		if file := filepath.Join(c.opts.Dir, ".npmrc"); !c.opts.User && file != userFile {
			project, err := c.readNPMRC(file)
			switch {
			case !c.opts.Trusted:
				maps.DeleteFunc(project, func(key, _ string) bool { return cfg.values[key] != "" })
				cfg.ignored = project
			case err != nil:
				return nil, err
			default:
				cfg.underlay(project)
			}
		}
		user, err := c.readNPMRC(c.expandHome(cmp.Or(cfg.values["userconfig"], userFile)))
		if err != nil {
			return nil, err
		}
		cfg.underlay(user)
		global, err := c.readNPMRC(c.npmGlobalFile(cfg))
		if err != nil {
			return nil, err
		}
		cfg.underlay(global)

		var extra []string
		for _, pair := range [][2]string{
			{"proxy", "HTTPS_PROXY"}, {"https-proxy", "HTTPS_PROXY"}, {"noproxy", "NO_PROXY"}, {"cafile", "NODE_EXTRA_CA_CERTS"},
		} {
			if value := cfg.values[pair[0]]; value != "" && value != "null" && value != "false" {
				extra = append(extra, pair[1]+"="+c.expandHome(value))
			}
		}
		cfg.network = web.Options{Env: slices.Concat(c.opts.Env, extra), Roots: strings.ReplaceAll(cfg.values["ca"], `\n`, "\n")}
		if extra != nil || cfg.network.Roots != "" {
			cfg.web = c.newWeb(cfg.network)
		}
		return cfg, nil
	})
}

func (c *Client) expandHome(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return inside(c.opts.Home, rest)
	}
	return name
}

// underlay adds a layer of lower rank.
func (cfg *npmConfig) underlay(layer map[string]string) {
	for key, value := range layer {
		if _, set := cfg.values[key]; !set {
			cfg.values[key] = value
		}
	}
}

func npmVariables(env []string) map[string]string {
	const prefix = "npm_config_"
	values := map[string]string{}
	for _, pair := range env {
		key, value, _ := strings.Cut(pair, "=")
		if len(key) <= len(prefix) || !strings.EqualFold(key[:len(prefix)], prefix) || value == "" {
			continue
		}
		key = key[len(prefix):]
		if !strings.HasPrefix(key, "//") {
			key = strings.ToLower(key[:1] + strings.ReplaceAll(key[1:], "_", "-"))
		}
		values[key] = value
	}
	return values
}

func (c *Client) npmGlobalFile(cfg *npmConfig) string {
	if file := cfg.values["globalconfig"]; file != "" {
		return c.expandHome(file)
	}
	prefix := c.expandHome(cmp.Or(cfg.values["prefix"], c.getenv("PREFIX")))
	if node, err := gitcmd.LookPath(c.opts.Env, "node"); prefix == "" && err == nil {
		if runtime.GOOS == "windows" {
			prefix = filepath.Join(c.getenv("APPDATA"), "npm")
		} else if node, err = filepath.EvalSymlinks(node); err == nil {
			prefix = filepath.Dir(filepath.Dir(node))
		}
	}
	if !filepath.IsAbs(prefix) {
		return ""
	}
	return filepath.Join(prefix, "etc", "npmrc")
}

func (c *Client) readNPMRC(name string) (map[string]string, error) {
	data, err := text.ReadFile(name, c.opts.Limits)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !strings.HasSuffix(strings.ToLower(name), "dev/null") {
		return nil, fmt.Errorf("cannot read npm's configuration: %w", err)
	}
	return parseNPMRC(string(data), c.opts.Env), nil
}

// parseNPMRC reads npm's dialect of INI, whose keys hold colons.
func parseNPMRC(data string, env []string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(data) {
		if strings.HasPrefix(line, "[") { // what follows belongs to a section
			break
		}
		key, value, _ := strings.Cut(line, "=")
		if key = iniValue(key); key == "ca[]" { // the one list that matters here
			values["ca"] += iniValue(value) + "\n"
		} else if key != "" {
			values[expandNPM(key, env)] = expandNPM(iniValue(value), env)
		}
	}
	return values
}

func iniValue(s string) string {
	s = strings.TrimSpace(s)
	if len(s) > 1 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0] {
		return s[1 : len(s)-1]
	}
	var b strings.Builder
	for i := 0; i < len(s) && s[i] != ';' && s[i] != '#'; i++ {
		if s[i] == '\\' && i+1 < len(s) && strings.ContainsAny(s[i+1:i+2], `\;#`) {
			i++
		}
		b.WriteByte(s[i])
	}
	return strings.TrimSpace(b.String())
}

// expandNPM replaces ${VAR}, which stays as it is when unset, and ${VAR?}.
func expandNPM(s string, env []string) string {
	var b strings.Builder
	for {
		before, rest, _ := strings.Cut(s, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return b.String() + s
		}
		key, optional := strings.CutSuffix(name, "?")
		value := environ.Get(env, key)
		if value == "" && !optional {
			value = "${" + name + "}"
		}
		b.WriteString(before + value)
		s = after
	}
}

// registryIn returns the registry that one set of values gives a package.
func registryIn(values map[string]string, pkg string) string {
	scope, _, _ := strings.Cut(pkg, "/")
	return cmp.Or(values[scope+":registry"], values["registry"])
}

// npmDefault asks npm for the registry that it uses when nothing is configured.
func (c *Client) npmDefault(ctx context.Context) (string, error) {
	return once(ctx, &c.memo, "npm default", func() (string, error) {
		dir, err := c.tempDir()
		if err != nil {
			return "", err
		}
		env := slices.DeleteFunc(slices.Clone(c.opts.Env), func(pair string) bool { return len(npmVariables([]string{pair})) > 0 })
		cmd, err := gitcmd.Program(ctx, env, "npm", "config", "get", "registry", "--global", "--no-update-notifier", "--logs-max=0",
			"--userconfig="+filepath.Join(dir, "user"), "--globalconfig="+filepath.Join(dir, "global"), "--cache="+dir)
		if err != nil {
			return "",
				fmt.Errorf("no npm registry is configured, and finding the default one %w; install npm, or set npm_config_registry", err)
		}
		cmd.Dir = dir
		out, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("npm cannot tell its default registry: %w", err)
		}
		return strings.TrimRight(strings.TrimSpace(string(out)), "/"), nil
	})
}

// An npmRegistry is where one package comes from.
type npmRegistry struct {
	*npmConfig
	web    *web.Client // with its client certificate, if it has one
	base   string      // without the last slash
	inURL  func(*url.URL) string
	from   string // the catalogue that named it
	public bool
}

func (c *Client) npmRegistry(ctx context.Context, ref Reference) (*npmRegistry, error) {
	if c.opts.Offline {
		return nil, fmt.Errorf("the npm registry: %w", ErrOffline)
	}
	cfg, err := c.npmConfig(ctx)
	if err != nil {
		return nil, err
	}
	r := &npmRegistry{npmConfig: cfg, web: cfg.web}
	if ref.url != "" {
		r.base, r.inURL = service(ref.url)
		r.from = ref.from
		return r, c.useCertificate(ctx, r)
	}
	address := registryIn(cfg.values, ref.name)
	if address == "" {
		address, err = c.npmDefault(ctx)
		r.public = true
	}
	// Falling back to another registry would invite a namesake from there.
	wished := maps.Clone(cfg.values)
	maps.Copy(wished, cfg.ignored)
	if other := registryIn(wished, ref.name); other != "" && strings.TrimRight(other, "/") != strings.TrimRight(address, "/") {
		return nil, failf(ErrUntrusted, "its .npmrc names another registry for this package; run \"extlock trust\" or pass --trust")
	}
	if err != nil {
		return nil, err
	}
	r.base, r.inURL = service(address)
	if !r.public && !web.Loopback(hostOf(r.base)) {
		standard, _ := c.npmDefault(ctx) // without npm, it counts as private
		r.public = standard == r.base
	}
	return r, c.useCertificate(ctx, r)
}

// useCertificate gives a registry a client with its "certfile" and "keyfile", if those are set.
func (c *Client) useCertificate(ctx context.Context, r *npmRegistry) error {
	base, err := url.Parse(r.base + "/")
	if err != nil {
		return nil //nolint:nilerr // the first request names the address as the fault
	}
	for key := range settingKeys(base) {
		certificate, private := r.values[key+":certfile"], r.values[key+":keyfile"]
		if certificate == "" || private == "" {
			continue
		}
		r.web, err = once(ctx, &c.memo, "npm certificate "+key, func() (*web.Client, error) {
			pair, err := tls.LoadX509KeyPair(c.expandHome(certificate), c.expandHome(private))
			if err != nil {
				return nil, fmt.Errorf("cannot read the certfile and keyfile in npm's configuration: %w", err)
			}
			network := r.network
			network.Certificates = []tls.Certificate{pair}
			return c.newWeb(network), nil
		})
		break
	}
	return err
}

// settingKeys yields the prefixes under which npm looks for an address's settings, the longest first.
func settingKeys(u *url.URL) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key := "//" + u.Host + u.EscapedPath(); len(key) > len("//") && yield(key); {
			if trimmed, ok := strings.CutSuffix(key, "/"); ok {
				key = trimmed
			} else {
				key = key[:strings.LastIndex(key, "/")+1]
			}
		}
	}
}

func (r *npmRegistry) request(address string) web.Request {
	req := web.Request{Service: "the npm registry", URL: address, Auth: r.auth, From: r.from}
	if req.From == "" && hostOf(address) != hostOf(r.base) {
		req.From = hostOf(r.base)
	}
	return req
}

// auth returns the credentials keyed by the longest prefix of u. Like npm, it
// falls back on the registry's own for another path of the same host.
func (r *npmRegistry) auth(u *url.URL) string {
	if value := r.credentials(u); value != "" {
		return value
	}
	if base, err := url.Parse(r.base + "/"); err == nil && base.Host == u.Host && base.Scheme == u.Scheme {
		return cmp.Or(r.credentials(base), r.inURL(u))
	}
	return ""
}

func (r *npmRegistry) credentials(u *url.URL) string {
	for key := range settingKeys(u) {
		if token := r.values[key+":_authToken"]; token != "" {
			return bearer(token)
		}
		if pair := r.values[key+":_auth"]; pair != "" {
			return "Basic " + pair
		}
		if password, err := base64.StdEncoding.DecodeString(r.values[key+":_password"]); err == nil && len(password) > 0 {
			return basicAuth(url.UserPassword(r.values[key+":username"], string(password)))
		}
	}
	return ""
}
