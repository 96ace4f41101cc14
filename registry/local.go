package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
)

func isLocal(s string) bool {
	drive := len(s) > 2 && s[1] == ':' && (s[2] == '/' || s[2] == '\\') && word(s[:1], "")
	return drive || s == "~" || strings.HasPrefix(s, "~/") || strings.HasPrefix(s, `~\`) || strings.ContainsAny(s[:1], `./\`)
}

func parseLocal(s string) (ref Reference, err error) {
	ref = Reference{typ: extlock.SourceLocal, text: s}
	p := strings.ReplaceAll(s, `\`, "/")
	if strings.HasPrefix(p, "//") {
		// Merely looking at one makes Windows log in to its host.
		return Reference{}, errors.New("a network share is not a local path")
	}
	if file, sub, ok := strings.Cut(p, "//"); ok && archiveStem(file) != "" {
		p = file
		ref.path, err = cleanFolder(sub)
	}
	switch p[0] {
	case '.':
		ref.source = dotted(path.Clean(p))
	case '~':
		ref.source = strings.TrimSuffix("~/"+path.Clean("."+p[1:]), "/.")
	default:
		root := strings.Index(p, "/") // after any drive
		ref.source = p[:root] + path.Clean(p[root:])
	}
	return ref, err
}

// dotted marks a clean relative path as a path.
func dotted(p string) string {
	if p == "." || p == ".." || strings.HasPrefix(p, "../") {
		return p
	}
	return "./" + p
}

// onDisk returns the absolute path that a local source names.
func (c *Client) onDisk(source string) string {
	switch p := filepath.FromSlash(source); source[0] {
	case '.':
		return filepath.Join(c.opts.Dir, p)
	case '~':
		return filepath.Join(c.opts.Home, p[1:])
	default:
		if !filepath.IsAbs(p) { // a drive where there are none, or none on Windows
			return filepath.Join(filepath.VolumeName(c.opts.Dir)+string(filepath.Separator), p)
		}
		return p
	}
}

// below returns the slash path of p inside dir.
func below(dir, p string) (string, bool) {
	rel, err := filepath.Rel(dir, p)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

// Portable respells a local path, or a local marketplace, as its pin will name
// it: the form to write down, and to match policy against. Any other reference
// is returned as it is.
func (c *Client) Portable(ref Reference) Reference {
	if ref.catalog != nil {
		inner := c.Portable(*ref.catalog)
		ref.catalog, ref.market, ref.text = &inner, inner.text, "plugin:"+ref.name+"@"+inner.text
	}
	if ref.typ != extlock.SourceLocal {
		return ref
	}
	abs := c.onDisk(ref.source)
	rel, inside := below(c.opts.Dir, abs)
	switch home, atHome := below(c.opts.Home, abs); {
	case !inside && c.opts.User && atHome:
		ref.source = strings.TrimSuffix("~/"+home, "/.")
	case !inside && c.opts.User || rel == "": // no relative path leads to another drive
		ref.source = filepath.ToSlash(abs)
	default:
		ref.source = dotted(rel)
	}
	ref.text = ref.source
	if ref.path != "" {
		ref.text += "//" + ref.path
	}
	return ref
}

// reach returns the real path of p, if the project may use it.
func (c *Client) reach(p string) (string, error) {
	outside := failf(ErrUntrusted, "it lies outside the project; run \"extlock trust\" or pass --trust")
	confined := !c.opts.Trusted && !c.opts.User
	dir, _ := filepath.EvalSymlinks(c.opts.Dir) // if this fails, nothing lies inside
	resolved, err := filepath.EvalSymlinks(p)
	if err != nil {
		if _, inside := below(c.opts.Dir, p); confined && !inside {
			return "", outside
		}
		if errors.Is(err, fs.ErrNotExist) {
			return "", failf(ErrNotFound, "there is no such file or folder")
		}
		return "", err
	}
	if _, inside := below(dir, resolved); confined && !inside {
		return "", outside
	}
	return resolved, nil
}

type localSource struct{ *Client }

func (c localSource) resolve(ctx context.Context, ref Reference) (*Artifact, error) {
	ref = c.Portable(ref)
	if !c.opts.User && ref.source[0] != '.' {
		return nil, failf(ErrReference, "no relative path leads there from the project; copy it in")
	}
	given := c.onDisk(ref.source)
	file, err := c.reach(given)
	if err != nil {
		return nil, err
	}
	in, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	a := &Artifact{Pin: extlock.Pin{Type: extlock.SourceLocal, Source: ref.source, Path: ref.path}, Name: filepath.Base(given)}
	if in.IsDir() {
		a.folder = file
		return a, nil
	}
	b, err := once(ctx, &c.memo, "file "+file, func() (*blob, error) { return c.readFile(file) })
	if err != nil {
		return nil, err
	}
	if err := c.take(ctx, a, b, filepath.ToSlash(given)); err != nil {
		return nil, err
	}
	c.localBundle(a, given+bundleSuffix)
	return a, nil
}

func (c localSource) readFile(name string) (*blob, error) {
	limits := c.opts.Limits
	limits.FileBytes = limits.BundleBytes // it may be an archive
	t, err := tree.Dir(name, limits, nil)
	if err != nil {
		return nil, err
	}
	b := newBlob()
	for _, e := range t.Entries() {
		if e.Special {
			return nil, t.Check()
		}
		if err := e.CopyTo(b); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// localBundle picks up the Sigstore bundle beside a file.
func (c localSource) localBundle(a *Artifact, name string) {
	file, err := c.reach(name)
	if errors.Is(err, ErrNotFound) {
		return
	}
	var data []byte
	if err == nil {
		data, err = text.ReadFile(file, c.opts.Limits)
	}
	if err != nil {
		a.problem("cannot read the signature %s: %v", filepath.Base(name), err)
		return
	}
	a.Attestations = append(a.Attestations, extlock.Attestation{Format: extlock.DetachedBundle, Data: data, Digests: a.digests})
}

func (c localSource) fetch(ctx context.Context, ref Reference, pin extlock.Pin) (*Artifact, error) {
	if !c.opts.User && c.Portable(ref).source != pin.Source {
		return nil, changed("a project's pin must be the shortest relative path to its source")
	}
	a, err := c.resolve(ctx, ref)
	if err != nil {
		return nil, err
	}
	if a.Pin.Revision != pin.Revision {
		return nil, changed("it is now %s, and was pinned as %s", cmp.Or(a.Pin.Revision, "a folder"), cmp.Or(pin.Revision, "a folder"))
	}
	return a, nil
}

func (c localSource) confirm(ctx context.Context, ref Reference, pin extlock.Pin) error {
	return c.sameArchive(ctx, c.Portable(ref), pin)
}

// listFolder lists a folder that may hold many bundles and much else, so the
// limits on one bundle's size do not apply yet.
func (c *Client) listFolder(root, sub string) (*tree.Tree, error) {
	limits := c.opts.Limits
	limits.BundleBytes, limits.FileBytes, limits.Entries = math.MaxInt64, math.MaxInt64, limits.Entries*listingFactor
	limits.PathDepth *= listingFactor
	return c.walk(root, sub, limits, func(name string, dir bool) bool {
		return isGitDir(name) || dir && path.Base(name) == "node_modules"
	})
}

// listingFactor is how many times a bundle's entries a whole source may have.
const listingFactor = 10

func (c *Client) cutFolder(root, sub string) (*tree.Tree, error) {
	t, err := c.walk(root, sub, c.opts.Limits, func(name string, _ bool) bool { return isGitDir(name) })
	if err != nil {
		return nil, err
	}
	return t, t.Check()
}

func (c *Client) walk(root, sub string, limits extlock.Limits, skip func(string, bool) bool) (*tree.Tree, error) {
	dir, err := c.reach(filepath.Join(root, filepath.FromSlash(sub)))
	if err != nil {
		return nil, fmt.Errorf("folder %q: %w", sub, err)
	}
	return tree.Dir(dir, limits, skip)
}

func isGitDir(name string) bool { return strings.EqualFold(path.Base(name), ".git") }
