package registry

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/tree"
)

const discoverySchema = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"

type wellKnownSource struct{ *Client }

type skillIndex struct {
	Schema string `json:"$schema"`
	Skills []indexEntry
	at     *url.URL
}

type indexEntry struct {
	Name, Type, URL, Digest string
	Files                   []string // in an index without a schema
}

func (c wellKnownSource) index(ctx context.Context, site string) (*skillIndex, error) {
	return once(ctx, &c.memo, "well-known "+site, func() (*skillIndex, error) {
		var index skillIndex
		req := web.Request{Service: "the skill index", URL: site + ".well-known/agent-skills/index.json"}
		reply, err := c.web.JSON(ctx, req, &index)
		if errors.Is(err, ErrNotFound) {
			req.URL = site + ".well-known/skills/index.json"
			reply, err = c.web.JSON(ctx, req, &index)
		}
		if err != nil {
			return nil, err
		}
		index.at = reply.URL
		if index.Schema != "" && index.Schema != discoverySchema {
			return nil, fmt.Errorf("the skill index has a format that this version does not know: %.200s", index.Schema)
		}
		return &index, nil
	})
}

func (c wellKnownSource) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	index, err := c.index(ctx, ref.market)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, e := range index.Skills {
		if index.Schema != "" && e.Type != "skill-md" && e.Type != "archive" {
			continue
		}
		names = append(names, e.Name)
		if e.Name != ref.name {
			continue
		}
		a := &Artifact{Name: ref.name, origin: hostOf(ref.market), Pin: extlock.Pin{Type: ref.typ, Source: ref.source}}
		if index.Schema == "" {
			return a, c.readFiles(ctx, a, index, e)
		}
		return a, c.readEntry(ctx, a, index, e)
	}
	return nil, failf(ErrNotFound, "the skill index does not list it; it has %s", some(names))
}

// some lists the first few names.
func some(names []string) string {
	const most = 20
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func (c wellKnownSource) get(ctx context.Context, a *Artifact, index *skillIndex, address string) (download, error) {
	u, err := index.at.Parse(address)
	if err != nil {
		return download{}, failf(ErrUnreachable, "the skill index gives an address that is not valid")
	}
	// A redirect may have led from a private site to a public index.
	from := a.origin
	if index.at.Hostname() != from && !c.web.Public(ctx, from) {
		from = index.at.Hostname()
	}
	return c.download(ctx, c.web, web.Request{Service: "the skill's server", URL: u.String(), From: from}, "")
}

func (c wellKnownSource) readEntry(ctx context.Context, a *Artifact, index *skillIndex, e indexEntry) error {
	if !isDigest(strings.ToLower(e.Digest)) {
		return refuse(extlock.RuleIntegrity, "the skill index gives no sha256 digest for it")
	}
	d, err := c.get(ctx, a, index, e.URL)
	if err != nil {
		return err
	}
	if err := d.expect(e.Digest, "the skill index"); err != nil {
		return err
	}
	a.Pin.Revision, a.digests = d.digest(), d.digests()
	if e.Type == "skill-md" {
		a.root = tree.New([]tree.Entry{d.spool.Entry(skillFile)})
		return nil
	}
	t, err := c.unpack(ctx, d.blob)
	if err == nil {
		a.root, _ = unwrap(t)
	}
	return err
}

// readFiles reads the first format, which lists loose files and no digests.
func (c wellKnownSource) readFiles(ctx context.Context, a *Artifact, index *skillIndex, e indexEntry) error {
	limits := c.opts.Limits
	if len(e.Files) > limits.Entries {
		return refuse(extlock.RuleLimit, "it lists more than the limit of %d files (limits.entries)", limits.Entries)
	}
	var entries []tree.Entry
	var size int64
	sums := map[string]string{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(e.Files))) {
		if !fs.ValidPath(name) || name == "." || strings.Contains(name, `\`) {
			return &extlock.Refusal{Rule: extlock.RuleUnsafePath, Path: name, Reason: "would lie outside the skill's folder"}
		}
		d, err := c.get(ctx, a, index, (&url.URL{Path: "./" + e.Name + "/" + name}).String())
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		size += d.spool.Size()
		if size > limits.BundleBytes {
			return refuse(extlock.RuleLimit, "its files pass the limit of %s (limits.bundle_bytes)", tree.Size(limits.BundleBytes))
		}
		entries, sums[name] = append(entries, d.spool.Entry(name)), d.digests()["sha256"]
	}
	a.root, a.Pin.Revision = tree.New(entries), listDigest(sums)
	return nil
}

// fetch asks the index again. An address kept in the pin could be on any host,
// so a forged one would pass for the site's.
func (c wellKnownSource) fetch(ctx context.Context, ref Reference, pin extlock.Pin) (*Artifact, error) {
	a, err := c.resolve(ctx, ref)
	if err != nil {
		return nil, gone(err)
	}
	if a.Pin.Revision != pin.Revision {
		return nil, changed("it now has the digest %s, and was pinned as %s", a.Pin.Revision, pin.Revision)
	}
	return a, nil
}

func (wellKnownSource) confirm(_ context.Context, ref Reference, pin extlock.Pin) error {
	return sameSource(ref, pin)
}
