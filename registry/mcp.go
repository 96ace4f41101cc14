package registry

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
)

type mcpSource struct{ *Client }

// An mcpEntry is one version of a server in the MCP Registry.
type mcpEntry struct {
	Server struct {
		Name, Version string
		Packages      []mcpPackage
		Remotes       []mcpRemote
	}
	Meta struct {
		Official struct {
			Status, StatusMessage string
			PublishedAt           time.Time
		} `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

type mcpPackage struct {
	RegistryType, RegistryBaseURL, Identifier, Version, FileSHA256 string
	Transport                                                      struct{ Type string }
	RuntimeArguments, PackageArguments, EnvironmentVariables       []mcpInput
}

type mcpRemote struct {
	Type, URL string
	Headers   []mcpInput
	Variables map[string]mcpInput
}

// request asks for deleted entries too, or a takedown would read as "not found".
func (c mcpSource) request(ref Reference, endpoint string, query url.Values) web.Request {
	base, auth := service(cmp.Or(c.opts.Services.MCPRegistry, "https://registry.modelcontextprotocol.io"))
	query.Set("include_deleted", "true")
	return web.Request{
		Service: "the MCP Registry", URL: base + "/v0.1/servers/" + url.PathEscape(ref.name) + endpoint + "?" + query.Encode(), Auth: auth,
	}
}

func (c mcpSource) entry(ctx context.Context, ref Reference, version string) (*mcpEntry, error) {
	e, err := getJSON[mcpEntry](ctx, c.Client, c.request(ref, "/versions/"+url.QueryEscape(cmp.Or(version, "latest")), url.Values{}))
	switch {
	case err != nil:
		return nil, err
	case e.Server.Name != ref.name || version != "" && e.Server.Version != version:
		return nil, failf(ErrNotFound, "the MCP Registry answers with %.200q, version %.100q", e.Server.Name, e.Server.Version)
	case !isMCPVersion(e.Server.Version):
		return nil, refuse(extlock.RuleUnpinnable,
			"its version %.100q cannot be written in a reference; add the server by its package or address", e.Server.Version)
	case e.Meta.Official.Status == "deleted":
		return nil, refuse(extlock.RuleModerated, "version %s was deleted from the MCP Registry%s",
			e.Server.Version, because(e.Meta.Official.StatusMessage))
	}
	return e, nil
}

// isMCPVersion reports whether a version can stand in a reference. The registry
// itself takes nearly any text for one.
func isMCPVersion(version string) bool { return word(version, "._-+~!:=^,()") }

func (e *mcpEntry) listed() listedVersion {
	return listedVersion{e.Server.Version, e.Meta.Official.PublishedAt}
}

func because(reason string) string {
	if reason == "" {
		return ""
	}
	return ": " + reason
}

// oldEnough returns the newest entry that NotAfter allows, else latest.
func (c mcpSource) oldEnough(ctx context.Context, ref Reference, latest *mcpEntry) (*mcpEntry, error) {
	var all []listedVersion
	for query, pages := (url.Values{}), 0; pages < maxPages; pages++ {
		page, err := getJSON[struct {
			Servers  []*mcpEntry
			Metadata struct{ NextCursor string }
		}](ctx, c.Client, c.request(ref, "/versions", query))
		if err != nil {
			return nil, err
		}
		for _, e := range page.Servers {
			if e != nil && e.Meta.Official.Status != "deleted" {
				all = append(all, e.listed())
			}
		}
		if page.Metadata.NextCursor == "" {
			return c.entry(ctx, ref, newestBefore(all, latest.listed(), c.opts.NotAfter))
		}
		query.Set("cursor", page.Metadata.NextCursor)
	}
	return nil, failf(ErrUnreachable, "the MCP Registry's list of versions does not end")
}

func (c mcpSource) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	latest, err := c.entry(ctx, ref, ref.version)
	e := latest
	if err == nil && ref.version == "" && !c.opts.NotAfter.IsZero() && e.Meta.Official.PublishedAt.After(c.opts.NotAfter) {
		e, err = c.oldEnough(ctx, ref, latest)
	}
	if err != nil {
		return nil, err
	}
	var a *Artifact
	if packages := e.packages(ref.form); len(packages) > 0 {
		a, err = c.fromPackage(ctx, ref, e, packages[0])
	} else {
		a, err = fromRemote(ref, e)
	}
	if err != nil {
		return nil, err
	}
	a.Name = path.Base(ref.name)
	if e.Server.Version != latest.Server.Version {
		a.HeldBack = latest.Server.Version
	}
	official := e.Meta.Official
	if official.PublishedAt.After(a.Published) {
		a.Published = official.PublishedAt
	}
	if official.Status == "deprecated" {
		a.note(ruleDeprecated, extlock.Medium, "version %s is deprecated in the MCP Registry%s",
			e.Server.Version, because(official.StatusMessage))
	}
	return a, nil
}

// packages returns those that a host can start, in the publisher's order.
// They come before a remote, whose code cannot be pinned.
func (e *mcpEntry) packages(form string) []mcpPackage {
	return slices.DeleteFunc(slices.Clone(e.Server.Packages), func(p mcpPackage) bool {
		return form != "" && p.RegistryType != form || !slices.Contains([]string{"npm", "pypi", "oci", "mcpb"}, p.RegistryType) ||
			p.Transport.Type != "" && p.Transport.Type != "stdio"
	})
}

func (c mcpSource) packageReference(ctx context.Context, listed Reference, p mcpPackage) (ref Reference, err error) {
	switch p.RegistryType {
	case "npm":
		ref, err = c.listedNPM(ctx, p.Identifier, p.Version, p.RegistryBaseURL)
	case "pypi":
		if p.RegistryBaseURL != "" && hostOf(p.RegistryBaseURL) != hostOf(publicIndex) {
			return ref, refuse(extlock.RuleUnpinnable, "its package is on a Python index of its own, %s", hostOf(p.RegistryBaseURL))
		}
		ref, err = parsePyPI(p.Identifier + "@" + cmp.Or(p.Version, "latest"))
	case "oci":
		image := p.Identifier
		if host, _, _ := strings.Cut(image, "/"); p.RegistryBaseURL != "" && !strings.ContainsAny(host, ".:") {
			image = hostOf(p.RegistryBaseURL) + "/" + image
		}
		if p.Version != "" && !strings.Contains(path.Base(image), ":") {
			image += ":" + p.Version
		}
		ref, err = parseOCI(image)
	case "mcpb":
		ref, err = parseDownload(p.Identifier)
		ref.digest = "sha256:" + strings.ToLower(p.FileSHA256)
		if err == nil && !isDigest(ref.digest) {
			return ref, refuse(extlock.RuleIntegrity, "its listing gives no fileSha256 for the bundle")
		}
	}
	if err != nil {
		return ref, failf(ErrReference, "its %s package %q: %v", p.RegistryType, redact(p.Identifier), err)
	}
	ref.from = hostOf(c.request(listed, "", url.Values{}).URL)
	return ref, nil
}

func (c mcpSource) fromPackage(ctx context.Context, ref Reference, e *mcpEntry, p mcpPackage) (*Artifact, error) {
	pkg, err := c.packageReference(ctx, ref, p)
	if err != nil {
		return nil, err
	}
	a, err := c.follow(ctx, pkg, ref.source+"@"+e.Server.Version)
	if err != nil {
		return nil, err
	}
	if stated := strings.ToLower(p.FileSHA256); stated != "" && stated != a.digests["sha256"] && !slices.Contains(a.siblings, stated) {
		return nil, refuse(extlock.RuleIntegrity,
			"its listing states the fileSha256 %.64s, and %s has %s", stated, pkg.source, a.digests["sha256"])
	}
	switch {
	case a.Server != nil:
	case p.RegistryType == "npm": // the listing settles that it is a server, skills or not
		a.Server = c.npmServer(a.root, pkg, a.Pin.Version, true)
	case p.RegistryType == "mcpb": // whatever its address ends in
		err = c.readMCPB(a)
	}
	if err == nil && a.Server == nil {
		err = errors.New("its package has no command to start")
	}
	if err != nil {
		return nil, err
	}
	return a, p.configure(a, pkg)
}

func fromRemote(ref Reference, e *mcpEntry) (*Artifact, error) {
	i := slices.IndexFunc(e.Server.Remotes, func(r mcpRemote) bool { return r.Type == "streamable-http" })
	transport := extlock.HTTP
	if i < 0 {
		i, transport = slices.IndexFunc(e.Server.Remotes, func(r mcpRemote) bool { return r.Type == "sse" }), extlock.SSE
	}
	if ref.form != "" && (ref.form != "remote" || i < 0) {
		return nil, failf(ErrNotFound, "version %s has no %s form", e.Server.Version, ref.form)
	} else if i < 0 {
		return nil, refuse(extlock.RuleUnpinnable,
			"version %s has neither a remote nor an npm, PyPI, OCI or MCPB package that talks over stdio", e.Server.Version)
	}
	remote := e.Server.Remotes[i]
	address, _ := mcpInput{Value: marshal(remote.URL), IsRequired: true, Variables: remote.Variables}.text()
	if !strings.HasPrefix(address, "https://") && (!strings.HasPrefix(address, "http://") || !web.Loopback(hostOf(address))) {
		return nil, failf(ErrNotAllowed, "its remote is not an https address")
	}
	server := definition(extlock.Definition{Transport: transport, URL: address, Headers: settings(remote.Headers)})
	b := newBlob()
	_, err := b.Write(server.Raw)
	return &Artifact{Server: server,
		Pin: extlock.Pin{Type: extlock.SourceMCP, Source: ref.source, Version: e.Server.Version, Revision: b.digest()}}, err
}

func (c mcpSource) fetch(ctx context.Context, ref Reference, pin extlock.Pin) (*Artifact, error) {
	ref.version, ref.form = pin.Version, "remote"
	a, err := c.resolve(ctx, ref)
	if err != nil {
		return nil, gone(err)
	}
	if a.Pin != pin {
		return nil, changed("version %s now lists another remote", pin.Version)
	}
	return a, nil
}

func (c mcpSource) confirm(ctx context.Context, ref Reference, pin extlock.Pin) error {
	version, listed := strings.CutPrefix(pin.Via, ref.source+"@")
	if !listed {
		if err := sameSource(ref, pin); err != nil {
			return err
		}
		version = pin.Version
	}
	if version == "" || ref.version != "" && ref.version != version || !listed && ref.form != "" && ref.form != "remote" {
		return changed("the pin is of another version or form")
	}
	if !listed {
		_, err := c.fetch(ctx, ref, pin)
		return err
	}
	e, err := c.entry(ctx, ref, version)
	if err != nil {
		return gone(err)
	}
	pin.Via = ""
	for _, p := range e.packages(ref.form) {
		if pkg, err := c.packageReference(ctx, ref, p); err == nil && pkg.source == pin.Source {
			return c.source(pkg.typ).confirm(ctx, pkg, pin)
		}
	}
	return changed("version %s does not list %s", version, pin.Source)
}
