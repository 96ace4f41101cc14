package registry

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/tree"
)

type npmSource struct{ *Client }

// A packument lists a package's releases. Fields whose type varies among real
// packages are kept raw.
type packument struct {
	Tags     map[string]string `json:"dist-tags"`
	Time     map[string]json.RawMessage
	Versions map[string]npmRelease
}

type npmRelease struct {
	Deprecated json.RawMessage
	Dist       struct {
		Tarball, Integrity, Shasum string
		Signatures                 json.RawMessage
		Attestations               struct{ URL string }
	}
}

func (r npmRelease) deprecation() string {
	if s := scalar(r.Deprecated); s != "false" {
		return s
	}
	return ""
}

func (p *packument) published(version string) time.Time {
	t, _ := time.Parse(time.RFC3339, scalar(p.Time[version]))
	return t
}

// exactVersion returns spec as a version, if it is one.
func exactVersion(spec string) (string, bool) {
	v, err := semver.StrictNewVersion(strings.TrimLeft(spec, "=v "))
	if err != nil {
		return "", false
	}
	version, _, _ := strings.Cut(v.String(), "+")
	return version, true
}

// pick chooses as npm does, given --before. It ignores "engines", since a lock
// must not depend on the Node.js of one machine.
func (p *packument) pick(spec string, notAfter time.Time) (string, bool) {
	fits := func(version string) bool {
		_, exists := p.Versions[version]
		return exists && (notAfter.IsZero() || !p.published(version).After(notAfter))
	}
	if version, ok := exactVersion(spec); ok {
		return version, fits(version)
	}
	allowed, isRange := parseRange(spec)
	if !isRange {
		tagged, ok := p.Tags[spec]
		if !ok || fits(tagged) {
			return tagged, ok
		}
		if allowed, ok = parseRange("<=" + tagged); !ok || notAfter.IsZero() {
			return "", false
		}
	}
	latest := p.Tags["latest"]
	if v, err := semver.NewVersion(latest); err == nil && fits(latest) && p.Versions[latest].deprecation() == "" &&
		(spec == "" || spec == "*" || allowed.allows(v)) {
		return latest, true
	}
	var best *semver.Version
	for _, version := range slices.Sorted(maps.Keys(p.Versions)) {
		v, err := semver.NewVersion(version)
		if err != nil || !fits(version) || !allowed.allows(v) {
			continue
		}
		if best == nil {
			best = v
		}
		old, was := p.Versions[version].deprecation() != "", p.Versions[best.Original()].deprecation() != ""
		if was && !old || was == old && v.GreaterThan(best) {
			best = v
		}
	}
	if best == nil {
		return "", false
	}
	return best.Original(), true
}

func (c npmSource) packument(ctx context.Context, ref Reference) (*npmRegistry, *packument, error) {
	r, err := c.npmRegistry(ctx, ref)
	if err != nil {
		return nil, nil, err
	}
	req := r.request(r.base + "/" + strings.Replace(ref.name, "/", "%2f", 1))
	p, err := once(ctx, &c.memo, "packument "+req.URL+" "+req.From, func() (*packument, error) {
		p := new(packument)
		_, err := r.web.JSON(ctx, req, p)
		return p, err
	})
	return r, p, err
}

func (c npmSource) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	r, p, err := c.packument(ctx, ref)
	if err != nil {
		return nil, err
	}
	newest, ok := p.pick(ref.version, time.Time{})
	if !ok {
		return nil,
			failf(ErrNotFound, "the npm registry has no version that matches %q (latest is %q)", cmp.Or(ref.version, "*"), p.Tags["latest"])
	}
	version, ok := p.pick(ref.version, r.notAfter(c.opts.NotAfter))
	if !ok {
		version = newest
	}
	a, err := c.release(ctx, r, p, ref, version, "")
	if err == nil && version != newest {
		a.HeldBack = newest
	}
	return a, err
}

func (c npmSource) fetch(ctx context.Context, ref Reference, pin extlock.Pin) (*Artifact, error) {
	if !strings.HasPrefix(pin.Revision, "sha512-") {
		return nil, changed("the pin has no sha512 integrity")
	}
	r, p, err := c.packument(ctx, ref)
	if err != nil {
		return nil, err // a private package is "not found" to a stranger
	}
	if _, ok := p.Versions[pin.Version]; !ok {
		return nil, changed("the npm registry no longer has version %s", pin.Version)
	}
	a, err := c.release(ctx, r, p, ref, pin.Version, pin.Revision)
	return a, gone(err)
}

func (c npmSource) confirm(ctx context.Context, ref Reference, pin extlock.Pin) error {
	if err := sameSource(ref, pin); err != nil {
		return err
	}
	v, err := semver.NewVersion(pin.Version)
	if err != nil {
		return changed("the pin's version %q is not a version", pin.Version)
	}
	// A tag, "latest" included, may once have pointed at any release.
	if allowed, isRange := parseRange(ref.version); isRange && ref.version != "" && ref.version != "*" && !allowed.allows(v) {
		return changed("the pin's version %s does not match %s", pin.Version, ref.version)
	}
	_, p, err := c.packument(ctx, ref)
	if err != nil {
		return err
	}
	release, ok := p.Versions[pin.Version]
	if !ok {
		return changed("the npm registry has no version %s", pin.Version)
	}
	if stated := release.Dist.Integrity; strings.Contains(stated, "sha512-") && !slices.Contains(strings.Fields(stated), pin.Revision) {
		return changed("the npm registry states another integrity for version %s", pin.Version)
	}
	return nil
}

func (c npmSource) release(ctx context.Context, r *npmRegistry, p *packument, ref Reference, version, pinned string) (*Artifact, error) {
	if !word(version, ".+-") {
		return nil, failf(ErrNotFound, "the npm registry gives %q as a version", version)
	}
	release := p.Versions[version]
	d, err := c.download(ctx, r.web, r.request(c.tarballAddress(ctx, r, release.Dist.Tarball)), "npm")
	if err != nil {
		return nil, err
	}
	integrity := d.integrity()
	if pinned != "" && integrity != pinned {
		return nil, changed("version %s now has the integrity %s, and was pinned as %s", version, integrity, pinned)
	}
	if err := checkIntegrity(d.blob, release.Dist.Integrity, release.Dist.Shasum); err != nil {
		return nil, err
	}
	a := &Artifact{Name: path.Base(ref.name), Published: p.published(version), origin: hostOf(r.base),
		Pin: extlock.Pin{Type: extlock.SourceNPM, Source: ref.source, URL: ref.url, Version: version, Revision: integrity, Path: ref.path}}
	if err := c.takeTarball(ctx, a, d.blob); err != nil {
		return nil, err
	}
	if why := release.deprecation(); why != "" {
		a.note(ruleDeprecated, extlock.Medium, "%s@%s is deprecated: %s", ref.name, version, why)
	}
	if ref.path == "" {
		a.Server = c.npmServer(a.root, ref, version, false)
		if a.Server == nil {
			a.Command = c.npmServer(a.root, ref, version, true)
		}
	}
	c.attest(ctx, a, r, ref.name+"@"+version, release)
	return a, nil
}

// takeTarball makes an npm package the content of a.
func (c *Client) takeTarball(ctx context.Context, a *Artifact, b *blob) error {
	t, err := once(ctx, &c.memo, "unpack npm "+b.integrity(), func() (*tree.Tree, error) {
		return tree.UnpackNPM(&b.spool, b.spool.Size(), c.opts.Limits)
	})
	if err == nil {
		a.root = stripFirst(t)
		a.keep(b, "package.tgz")
	}
	return err
}

// tarballAddress moves an address of the default registry to the configured
// one, as npm does for mirrors that pass packuments on unchanged.
func (c npmSource) tarballAddress(ctx context.Context, r *npmRegistry, address string) string {
	u, err := url.Parse(address)
	base, baseErr := url.Parse(r.base)
	if err != nil || baseErr != nil || u.Host == base.Host && u.Scheme == base.Scheme {
		return address
	}
	if u.Host == base.Host { // a registry behind a proxy that ends TLS
		u.Scheme = base.Scheme
		return u.String()
	}
	if standard, err := c.npmDefault(ctx); err == nil && strings.HasPrefix(address, standard+"/") {
		return r.base + address[len(standard):]
	}
	return address
}

// checkIntegrity compares with the strongest hash that the registry states.
func checkIntegrity(b *blob, integrity, shasum string) error {
	stated := strings.Fields(integrity)
	if sum, err := hex.DecodeString(shasum); err == nil && len(sum) > 0 {
		stated = append(stated, "sha1-"+base64.StdEncoding.EncodeToString(sum))
	}
	for _, algorithm := range []struct {
		prefix string
		hash   hash.Hash
	}{{"sha512-", b.sha512}, {"sha384-", sha512.New384()}, {"sha256-", b.sha256}, {"sha1-", sha1.New()}} {
		i := slices.IndexFunc(stated, func(s string) bool { return strings.HasPrefix(s, algorithm.prefix) })
		if i < 0 {
			continue
		}
		if algorithm.hash != b.sha512 && algorithm.hash != b.sha256 {
			if err := b.spool.Entry("").CopyTo(algorithm.hash); err != nil {
				return err
			}
		}
		found := algorithm.prefix + base64.StdEncoding.EncodeToString(algorithm.hash.Sum(nil))
		if slices.ContainsFunc(stated, func(s string) bool { return s == found || strings.HasPrefix(s, found+"?") }) {
			return nil
		}
		return refuse(extlock.RuleIntegrity, "the tarball has the integrity %s, but the npm registry states %s", found, stated[i])
	}
	return nil
}

// stripFirst drops the first folder of every path. npm does so whatever its
// name, so a second top folder would be installed too.
func stripFirst(t *tree.Tree) *tree.Tree {
	var entries []tree.Entry
	for _, e := range t.Entries() {
		if _, rest, nested := strings.Cut(e.Path, "/"); nested {
			e.Path = rest
			entries = append(entries, e)
		}
	}
	return tree.New(entries)
}

// npmServer returns the launch of a package that is a program. One that also
// holds skills counts only if it says that it is a server, or is listed as one.
func (c *Client) npmServer(files *tree.Tree, ref Reference, version string, listed bool) *extlock.Definition {
	var manifest struct{ Bin, MCPName, Directories json.RawMessage }
	if c.readJSON(files, "package.json", &manifest) != nil || !listed && manifest.MCPName == nil && holdsBundles(files) {
		return nil
	}
	var bins map[string]string
	if json.Unmarshal(manifest.Bin, &bins) != nil && scalar(manifest.Bin) != "" {
		bins = map[string]string{path.Base(ref.name): scalar(manifest.Bin)}
	}
	var directories struct{ Bin string }
	if manifest.Bin == nil && json.Unmarshal(manifest.Directories, &directories) == nil && directories.Bin != "" {
		bins = map[string]string{}
		for _, e := range files.Sub(path.Clean("/" + directories.Bin)[1:]).Entries() {
			if name := path.Base(e.Path); name[0] != '.' {
				bins[name] = e.Path
			}
		}
	}
	args := []string{"-y"}
	if ref.url != "" {
		args = append(args, "--registry", ref.url)
	}
	spec := ref.name + "@" + version
	if len(slices.Compact(slices.Sorted(maps.Values(bins)))) == 1 || bins[path.Base(ref.name)] != "" {
		return launch("npx", append(args, spec)...)
	}
	if command := serverCommand(slices.Sorted(maps.Keys(bins))); command != "" { // npx cannot choose
		return launch("npx", append(args, "--package", spec, command)...)
	}
	return nil
}

// serverCommand picks the server among a package's commands.
func serverCommand(commands []string) string {
	commands = slices.DeleteFunc(commands, func(name string) bool { return !word(name, "._-") })
	if len(commands) == 0 {
		return ""
	}
	return commands[max(0, slices.IndexFunc(commands, func(name string) bool { return strings.Contains(name, "mcp") }))]
}

// attest fetches the registry's signatures and the publisher's attestations.
func (c npmSource) attest(ctx context.Context, a *Artifact, r *npmRegistry, subject string, release npmRelease) {
	var signatures []json.RawMessage
	signed := json.Unmarshal(release.Dist.Signatures, &signatures) == nil && len(signatures) > 0
	if !signed && release.Dist.Attestations.URL == "" {
		return
	}
	get := func(endpoint string) ([]byte, error) {
		req := r.request(r.base + "/-/npm/v1/" + endpoint)
		return once(ctx, &c.memo, req.URL, func() ([]byte, error) {
			var raw json.RawMessage
			_, err := r.web.JSON(ctx, req, &raw)
			return raw, err
		})
	}
	var keys []byte
	var err error
	if r.public && c.opts.NPMKeys != nil {
		keys, _ = once(ctx, &c.memo, "npm keys "+r.base, func() ([]byte, error) { // an error would be tried again for each package
			keys, err := c.opts.NPMKeys(hostOf(r.base))
			if err != nil {
				keys = nil
			}
			return keys, nil
		})
	}
	if keys == nil {
		keys, err = get("keys")
	}
	if err != nil && !errors.Is(err, ErrNotFound) && web.Status(err) != http.StatusBadRequest {
		a.problem("cannot fetch the registry's signing keys: %v", err)
	}
	add := func(format extlock.AttestationFormat, data []byte) {
		a.Attestations = append(a.Attestations,
			extlock.Attestation{Format: format, Data: data, Subject: subject, Digests: a.digests, Keys: keys, Published: a.Published})
	}
	if signed {
		add(extlock.NPMSignatures, release.Dist.Signatures)
	}
	if release.Dist.Attestations.URL == "" {
		return
	}
	switch data, err := get("attestations/" + strings.Replace(subject, "/", "%2f", 1)); {
	case errors.Is(err, ErrNotFound) && !r.public:
		// Most mirrors are like this, and one could as well omit the field.
		a.note(ruleNotMirrored, extlock.Low, "%s has attestations, which this registry does not serve", subject)
	case err != nil:
		a.problem("%s has attestations, which cannot be fetched: %v", subject, err)
	default:
		add(extlock.NPMAttestations, data)
	}
}
