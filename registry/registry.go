// Package registry turns a reference into a pin, and a pin into files.
//
// A [Reference] is what a person asks for, and may float. [Client.Resolve]
// gives the [Artifact] that it means today, with an [extlock.Pin] that cannot
// move. [Client.Fetch] gives the artifact of a pin again, or refuses.
//
// The forms of a reference are
//
//	./path  /path  ./bundle.zip[//sub/dir]
//	owner/repo[/sub/dir][#ref]     on GitHub; also github:, gitlab: and a web page's address
//	git+https://host/repo.git[//sub/dir][#ref]     also git+ssh://, git+file://, git@host:repo
//	https://host/x.zip             also .tar.gz, .tgz, .mcpb and SKILL.md
//	npm:name[@range][//sub/dir]    pypi:name[==version]
//	oci://registry/repo[:tag][@sha256:HEX]
//	mcp:namespace/server[@version] plugin:name@marketplace
//	clawhub:[@owner/]slug[@version]  cowhub:name  ravenhub:id  well-known:host/name
//
// Plain http is allowed only on loopback, a public service cannot lead to a
// private address, and credentials go only to the host that they are for. An
// archive is refused if a member escapes, repeats, collides by case or Unicode
// form, or is a device. Git sources need git on the PATH of [Options.Env].
//
// Nothing fetched is executed, and nothing is judged here: attestations are
// returned unverified, and what a registry says of a release is returned as
// findings. The client reads no environment but [Options.Env], and writes
// only to the temporary folder.
//
// Each kind of source is one file of this package. To add one, implement the
// unexported source interface, return it from Client.source, and teach [Parse] its form.
package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/syntax/environ"
)

// Services are the addresses of the catalogues. An empty one means the public
// service; for PyPI, the index that uv or pip is configured with.
type Services struct {
	GitHubAPI   string // asked for attestations of release files
	ClawHub     string
	CowHub      string
	RavenHub    string
	MCPRegistry string
	PyPI        string // a simple index
}

// Options configure a [Client]. Most programs set Dir, and Env to [os.Environ].
type Options struct {
	// Dir is the scope's folder. Relative local paths resolve here, and local
	// pins are relative to it. It is the working directory if empty.
	Dir string
	// User is set for the user's scope, whose local pins may start with "~/".
	User bool
	// Home is the user's home folder; HOME or USERPROFILE of Env if empty.
	// Without any, no settings or credentials of the user's are read.
	Home string
	// Env is the only environment that is read or passed on, as KEY=VALUE.
	// Nil is an empty one: no PATH, proxy or credential.
	Env []string
	// Trusted allows a project's .npmrc, and local sources outside Dir.
	Trusted bool
	// Offline forbids every request. Local sources and git+file still work.
	Offline bool
	// NotAfter, if set, prefers the newest release published by then. When no
	// release is old enough the usual one is given, with its time.
	NotAfter time.Time
	// Timeout is how long a service may send nothing; 30 seconds by default.
	Timeout time.Duration
	// Marketplaces gives the reference of each marketplace known by name.
	Marketplaces map[string]string
	// NPMKeys gives the public npm registry's signing keys from a source that does not depend on
	// that registry. If it is nil or fails, the registry is asked, as any other registry is.
	NPMKeys   func(host string) ([]byte, error)
	Services  Services
	Limits    extlock.Limits
	UserAgent string // "extlock" by default
}

// A Client resolves and fetches. It is safe for concurrent use, and fetches a
// repository or package once however many references share it.
type Client struct {
	opts    Options
	web     *web.Client
	memo    memo
	scratch scratch
}

// New returns a client, which has to be closed. It does no I/O.
func New(opts Options) *Client {
	opts.Limits = opts.Limits.OrDefault()
	opts.Timeout = cmp.Or(opts.Timeout, 30*time.Second)
	opts.UserAgent = cmp.Or(opts.UserAgent, "extlock")
	if dir, err := filepath.Abs(opts.Dir); err == nil {
		opts.Dir = dir
	}
	opts.Home = cmp.Or(opts.Home, environ.Get(opts.Env, "HOME"), environ.Get(opts.Env, "USERPROFILE"))
	c := &Client{opts: opts}
	c.web = c.newWeb(web.Options{Env: opts.Env})
	return c
}

func (c *Client) newWeb(o web.Options) *web.Client {
	o.Offline, o.Timeout, o.UserAgent, o.Limits = c.opts.Offline, c.opts.Timeout, c.opts.UserAgent, c.opts.Limits
	w := web.New(o)
	c.scratch.onClose(w.Close)
	return w
}

func (c *Client) getenv(key string) string { return environ.Get(c.opts.Env, key) }

// inside returns the path of a user's settings file, or "" where their folder
// is not known. A relative one would name a file of the project under inspection.
func inside(dir string, elem ...string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.Join(elem...))
}

// Close frees what the client holds. The [Artifact.Files] of its artifacts
// cannot be read afterwards; bundles already cut from them can.
func (c *Client) Close() error { return c.scratch.close() }

// A source is one protocol.
type source interface {
	resolve(ctx context.Context, ref Reference) (*Artifact, error)
	// fetch is given the reference that the pin's own Source and URL spell.
	fetch(ctx context.Context, ref Reference, pin extlock.Pin) (*Artifact, error)
	confirm(ctx context.Context, ref Reference, pin extlock.Pin) error
}

func (c *Client) source(t extlock.SourceType) source {
	switch t {
	case extlock.SourceLocal:
		return localSource{c}
	case extlock.SourceGit:
		return gitSource{c}
	case extlock.SourceURL:
		return urlSource{c}
	case extlock.SourceNPM:
		return npmSource{c}
	case extlock.SourcePyPI:
		return pypiSource{c}
	case extlock.SourceOCI:
		return ociSource{c}
	case extlock.SourceClawHub:
		return clawSource{c}
	case extlock.SourceCowHub:
		return cowSource{c}
	case extlock.SourceRavenHub:
		return ravenSource{c}
	case extlock.SourceWellKnown:
		return wellKnownSource{c}
	case extlock.SourceMCP:
		return mcpSource{c}
	case Marketplace:
		return pluginSource{c}
	}
	return nil
}

// Resolve gives what ref means now.
func (c *Client) Resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	a, err := c.resolve(ctx, ref)
	return a, about(ref.String(), err)
}

func (c *Client) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	src := c.source(ref.typ)
	if src == nil {
		return nil, failf(ErrReference, "no source of type %q", ref.typ)
	}
	a, err := src.resolve(ctx, ref)
	if err == nil {
		err = c.open(a)
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}

// Fetch gives exactly what pin names, although a branch has moved or a tag was
// re-pointed. A source that answers but no longer has those bytes gives an
// [extlock.Refusal]. Where a pin has no Revision, the caller's fingerprint is
// the only check.
//
// The catalogue in pin.Via is not needed. Server is the package's plain launch,
// without a listing's arguments. Inline comes from the pinned source if the
// marketplace lies there, and otherwise from the marketplace as it is now.
func (c *Client) Fetch(ctx context.Context, pin extlock.Pin) (*Artifact, error) {
	ref, err := c.referenceOf(pin)
	if err != nil {
		return nil, err
	}
	a, err := c.source(pin.Type).fetch(ctx, ref, pin)
	if err == nil {
		a.Pin = pin
		if err = c.open(a); errors.Is(err, ErrNotFound) {
			err = changed("%v", err)
		}
	}
	if err != nil {
		return nil, about(pin.Source, err)
	}
	c.restoreEntry(ctx, a)
	return a, nil
}

// Confirm reports whether ref could ever have given pin, and returns an
// [extlock.Refusal] if not. It does not look at the content: [Client.Fetch]
// the pin for that.
func (c *Client) Confirm(ctx context.Context, ref Reference, pin extlock.Pin) error {
	if _, err := c.referenceOf(pin); err != nil {
		return err
	}
	src := c.source(ref.typ)
	if src == nil {
		return failf(ErrReference, "no source of type %q", ref.typ)
	}
	return about(ref.String(), src.confirm(ctx, ref, pin))
}

// referenceOf checks a pin, which comes from a lock that anyone may have
// edited. Policy judges Source, so Source must be canonical and must be the
// place that is really asked.
func (c *Client) referenceOf(pin extlock.Pin) (Reference, error) {
	spelling := pin.Source
	switch pin.Type {
	case extlock.SourceGit:
		spelling = gitSpelling(cmp.Or(pin.URL, "https://"+pin.Source+".git"))
	case extlock.SourceURL:
		spelling = cmp.Or(pin.URL, "https://"+pin.Source)
	case extlock.SourceNPM:
		if pin.URL != "" {
			_, spelling, _ = strings.Cut(pin.Source, "#")
			spelling = "npm:" + spelling
		}
	}
	ref, err := parse(spelling)
	if err == nil && pin.Type == extlock.SourceURL {
		ref, err = parseDownload(spelling)
	}
	if err == nil && pin.Type == extlock.SourceNPM && pin.URL != "" {
		ref, err = ref.atRegistry(pin.URL)
	}
	var reason string
	switch {
	case err != nil:
		reason = err.Error()
	case ref.typ != pin.Type || ref.typ == Marketplace || c.source(pin.Type) == nil:
		reason = fmt.Sprintf("it is not a source of type %q", pin.Type)
	case ref.hasSecret():
		reason = "it holds a credential"
	case ref.source != pin.Source || ref.source == "" || ref.version+ref.path+ref.digest != "" || pin.URL != "" && pin.URL != ref.url:
		reason = "its source is not the canonical name of the place that it would fetch from"
	case pin.Path != "" && (pin.Path == "." || !fs.ValidPath(pin.Path) || strings.Contains(pin.Path, `\`)):
		reason = fmt.Sprintf("its path %q does not stay inside the source", pin.Path)
	default:
		return ref, nil
	}
	return Reference{}, changed("the pin of %s cannot be used: %s", redact(pin.Source), reason)
}

// sameSource is the part of confirming that every source shares.
func sameSource(ref Reference, pin extlock.Pin) error {
	switch {
	case pin.Type != ref.typ || pin.Source != ref.source:
		return changed("the pin names another source, %s", pin.Source)
	case pin.Via != "":
		return changed("the pin claims to come through %s", redact(pin.Via))
	case ref.path != "" && pin.Path != ref.path && !strings.HasPrefix(pin.Path, ref.path+"/"):
		return changed("the pin's folder %q is not in %q", pin.Path, ref.path)
	case ref.digest != "" && pin.Revision != ref.digest:
		return changed("the pin has the digest %s, not %s", pin.Revision, ref.digest)
	}
	return nil
}
