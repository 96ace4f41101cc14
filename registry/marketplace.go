package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/agent/manifest"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/syntax/conf"
	"github.com/extlock/extlock/internal/tree"
)

type pluginSource struct{ *Client }

// A listing is one plugin's entry in a marketplace.
type listing struct {
	entry  *conf.Value
	list   *conf.Value // the whole file that holds it
	market string      // the marketplace's own name
	root   string      // metadata.pluginRoot
}

// str returns the string at a path of keys, or "".
func str(v *conf.Value, keys ...string) string { return v.Get(keys...).Str() }

// findListing looks for a plugin in each of the lists that are there.
func (c *Client) findListing(files *tree.Tree, lists []string, plugin string) (listing, error) {
	var names []string
	var isMarketplace bool
	for _, file := range lists {
		data, err := c.readText(files, file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return listing{}, err
		}
		list, err := conf.Parse(data, conf.JSON)
		if err != nil {
			return listing{}, fmt.Errorf("the marketplace's %s is not valid: %w", file, err)
		}
		isMarketplace = true
		var found []listing
		for _, entry := range list.Get("plugins").List() {
			names = append(names, str(entry, "name"))
			if str(entry, "name") == plugin {
				found = append(found, listing{entry, list, str(list, "name"), str(list, "metadata", "pluginRoot")})
			}
		}
		if len(found) > 1 {
			return listing{}, failf(ErrAmbiguous, "the marketplace lists it %d times", len(found))
		} else if len(found) == 1 {
			return found[0], nil
		}
	}
	if !isMarketplace {
		return listing{}, failf(ErrNotFound, "the marketplace has no %s", lists[0])
	}
	return listing{}, failf(ErrNotFound, "the marketplace does not list it; it has %s", some(names))
}

// folder returns the plugin's place inside its marketplace, if it lies there.
func (l listing) folder() (folder string, inside bool, err error) {
	folder, inside = manifest.ListedFolder(l.entry, l.root)
	if !inside {
		return "", false, nil
	}
	clean, err := cleanFolder(folder)
	if err != nil || strings.HasPrefix(folder, "/") || strings.Contains(folder, ":") {
		return "", true, refuse(extlock.RuleUnsafePath, "its source %q is not a folder inside the marketplace", redact(folder))
	}
	return clean, true, nil
}

// elsewhere returns the source of a plugin that lies outside its marketplace,
// which was served by the host from.
func (c *Client) elsewhere(ctx context.Context, l listing, from string) (ref Reference, err error) {
	source := l.entry.Get("source")
	switch kind := str(source, "source"); kind {
	case "github", "url", "git", "git-subdir":
		ref, err = parse(gitSpelling(cmp.Or(str(source, "url"), str(source, "repo"))))
		if err == nil && ref.typ != extlock.SourceGit {
			err = errors.New("it is not a git repository")
		}
		if sha := str(source, "sha"); err == nil && sha != "" && !isCommit(strings.ToLower(sha)) {
			err = errors.New("its sha is not a whole commit id")
		}
		version := cmp.Or(strings.ToLower(str(source, "sha")), str(source, "ref"), ref.version)
		if err == nil {
			ref, err = ref.inRepository(ref.path+"/"+str(source, "path"), version, version != "")
		}
		if err == nil && from != "" && strings.HasPrefix(ref.url, "file:") {
			return ref, failf(ErrNotAllowed, "a marketplace on %s points to a repository on this machine", from)
		}
	case "npm":
		ref, err = c.listedNPM(ctx, str(source, "package"), str(source, "version"), str(source, "registry"))
	case "archive":
		ref, err = parseDownload(str(source, "url"))
		if str(source, "sha256") != "" {
			ref.digest = "sha256:" + strings.ToLower(str(source, "sha256"))
		}
	case "command":
		return ref, refuse(extlock.RuleUnpinnable, "its source is a command, which may give other files at every start")
	default:
		return ref, refuse(extlock.RuleUnpinnable, "its source is of the unknown kind %q", kind)
	}
	if err != nil {
		return ref, failf(ErrReference, "the marketplace's source for it: %v", err)
	}
	ref.from = from
	return ref, nil
}

// listedNPM returns a catalogue's npm package. Naming the default registry
// means "npm", so the user's mirror applies.
func (c *Client) listedNPM(ctx context.Context, pkg, version, registry string) (Reference, error) {
	if version != "" {
		pkg += "@" + version
	}
	ref, err := parseNPM(pkg)
	if err != nil || registry == "" {
		return ref, err
	}
	if !web.Loopback(hostOf(registry)) {
		standard, err := c.npmDefault(ctx)
		if err != nil || standard == strings.TrimRight(registry, "/") {
			return ref, err
		}
	}
	return ref.atRegistry(registry)
}

// marketplace returns the reference of the marketplace that ref names.
func (c pluginSource) marketplace(ref Reference) (market Reference, err error) {
	if ref.catalog != nil {
		market = *ref.catalog
	} else if spelling, known := c.opts.Marketplaces[ref.market]; !known {
		return market,
			failf(ErrNotFound, "no marketplace is known as %q; write its source instead, as in plugin:%s@owner/repo", ref.market, ref.name)
	} else if market, err = Parse(spelling); err != nil {
		return market, err
	}
	if market.typ == Marketplace {
		return market, failf(ErrReference, "a plugin is not a marketplace")
	}
	// A path to the list means the folder that it describes.
	for _, file := range manifest.CatalogFiles() {
		if dir, ok := strings.CutSuffix(market.source, "/"+file); ok && market.typ == extlock.SourceLocal {
			market.source = cmp.Or(dir, "/")
			break
		}
		if market.typ == extlock.SourceGit && strings.HasSuffix("/"+market.page+market.path, "/"+file) {
			market.page, market.path = strings.TrimSuffix(strings.TrimSuffix(market.page, file),
				"/"), strings.TrimSuffix(strings.TrimSuffix(market.path, file), "/")
			break
		}
	}
	return market, nil
}

// find fetches the marketplace and finds the plugin's entry. Lone is set when
// the marketplace is only its list.
func (c pluginSource) find(ctx context.Context, ref Reference) (a *Artifact, l listing, lone bool, err error) {
	market, err := c.marketplace(ref)
	if err != nil {
		return nil, l, false, err
	}
	if a, err = c.Client.resolve(ctx, market); err != nil {
		return nil, l, false, fmt.Errorf("the marketplace %s: %w", market, err)
	}
	lists := manifest.CatalogFiles()
	if all := a.files.Entries(); len(all) == 1 && !strings.Contains(all[0].Path, "/") {
		lists, lone = []string{all[0].Path}, true
	}
	l, err = c.findListing(a.files, lists, ref.name)
	return a, l, lone, err
}

func (c pluginSource) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	a, l, lone, err := c.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	via := c.Portable(ref).text
	switch folder, inside, err := l.folder(); {
	case err != nil:
		return nil, err
	case inside && lone:
		return nil, failf(ErrNotFound, "its source is a folder, and this marketplace is only a list; name the marketplace's repository")
	case inside:
		a.Pin.Path, a.Pin.Via = path.Join(a.Pin.Path, folder), via
	default:
		source, err := c.elsewhere(ctx, l, a.origin)
		if err != nil {
			return nil, err
		}
		if a, err = c.follow(ctx, source, via); err != nil {
			return nil, err
		}
	}
	a.Name, a.Server, a.Select = ref.name, nil, ""
	l.describe(a)
	return a, nil
}

func (l listing) describe(a *Artifact) {
	a.Listing, a.Catalog = l.entry.JSON(), l.list.JSON()
	if inline := manifest.Inline(l.entry); inline != nil {
		a.Inline = inline.Raw
	}
}

// restoreEntry finds the entry of a plugin that was fetched by its pin: in the
// pinned source itself, or else in the marketplace as it is today. If there is
// none, a fingerprint that covered inline fields will not match.
func (c *Client) restoreEntry(ctx context.Context, a *Artifact) {
	ref, err := parse(a.Pin.Via)
	if err != nil || ref.typ != Marketplace {
		return
	}
	a.Name, a.Server = ref.name, nil
	plugins := pluginSource{c}
	market, err := plugins.marketplace(ref)
	known := err == nil
	if known && c.Portable(market).source != a.Pin.Source || a.root == nil {
		if _, l, _, err := plugins.find(ctx, ref); err == nil {
			l.describe(a)
		}
		return
	}
	for dir := cmp.Or(a.Pin.Path, "."); ; dir = path.Dir(dir) {
		if l, err := c.findListing(a.root.Sub(dir), manifest.CatalogFiles(), ref.name); err == nil && (known || l.market == ref.market) {
			l.describe(a)
			return
		}
		if dir == "." {
			return
		}
	}
}

func (pluginSource) fetch(context.Context, Reference, extlock.Pin) (*Artifact, error) {
	return nil, failf(ErrReference, "a plugin is pinned to its source, not to its marketplace")
}

func (c pluginSource) confirm(ctx context.Context, ref Reference, pin extlock.Pin) error {
	if pin.Via != c.Portable(ref).text {
		return changed("the pin does not come through this marketplace")
	}
	a, l, _, err := c.find(ctx, ref)
	if err != nil {
		return err
	}
	folder, inside, err := l.folder()
	if err != nil {
		return err
	}
	if !inside {
		source, err := c.elsewhere(ctx, l, a.origin)
		if err != nil {
			return err
		}
		return c.confirmListed(ctx, source, pin)
	}
	pin.Via = ""
	if err := sameSource(Reference{typ: a.Pin.Type, source: a.Pin.Source, path: path.Join(a.Pin.Path, folder)}, pin); err != nil {
		return err
	}
	market, err := c.marketplace(ref)
	if err != nil {
		return err
	}
	return c.source(market.typ).confirm(ctx, market, pin)
}
