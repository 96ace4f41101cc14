package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"path"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

const (
	skillFile    = "SKILL.md"
	bundleSuffix = ".sigstore.json"
)

// A blob is a private copy of one file, hashed as it was written.
type blob struct {
	spool          tree.Spool
	sha256, sha512 hash.Hash
}

func newBlob() *blob { return &blob{sha256: sha256.New(), sha512: sha512.New()} }

func (b *blob) Write(p []byte) (int, error) {
	b.sha256.Write(p)
	b.sha512.Write(p)
	return b.spool.Write(p)
}

func (b *blob) digests() map[string]string {
	return map[string]string{"sha256": hex.EncodeToString(b.sha256.Sum(nil)), "sha512": hex.EncodeToString(b.sha512.Sum(nil))}
}

func (b *blob) digest() string { return "sha256:" + hex.EncodeToString(b.sha256.Sum(nil)) }

// expect checks the blob against a SHA-256 that who stated, if one was stated.
func (b *blob) expect(stated, who string) error {
	want := "sha256:" + strings.TrimPrefix(strings.ToLower(stated), "sha256:")
	if stated == "" || want == b.digest() {
		return nil
	}
	return refuse(extlock.RuleIntegrity, "the download has the digest %s, but %s states %s", b.digest(), who, want)
}

func (c *Client) unpack(ctx context.Context, b *blob) (*tree.Tree, error) {
	return once(ctx, &c.memo, "unpack "+b.digest(), func() (*tree.Tree, error) {
		return tree.Unpack(&b.spool, b.spool.Size(), c.opts.Limits)
	})
}

// unwrap strips an archive's wrapper folder, and returns its name.
func unwrap(t *tree.Tree) (*tree.Tree, string) {
	inner := t.Unwrap()
	if inner == t || len(inner.Entries()) == 0 {
		return t, ""
	}
	for _, e := range t.Entries() {
		if top, rest, _ := strings.Cut(e.Path, "/"); rest == inner.Entries()[0].Path && top != "__MACOSX" {
			return inner, top
		}
	}
	return inner, ""
}

// take makes the archive or lone file in b the content of a.
func (c *Client) take(ctx context.Context, a *Artifact, b *blob, name string) error {
	a.Pin.Revision = b.digest()
	a.keep(b, name)
	base := path.Base(name)
	t, err := c.unpack(ctx, b)
	if errors.Is(err, tree.ErrNotArchive) && archiveStem(base) == "" {
		a.root, a.Name = tree.New([]tree.Entry{b.spool.Entry(base)}), strings.TrimSuffix(base, path.Ext(base))
		if strings.EqualFold(base, skillFile) { // sites often serve /skill.md, which no host would load
			a.root, a.Name = tree.New([]tree.Entry{b.spool.Entry(skillFile)}), path.Base(path.Dir(name))
		}
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", base, err)
	}
	var wrapper string
	a.root, wrapper = unwrap(t)
	a.Name = cmp.Or(wrapper, archiveStem(base), base)
	// A person who lists the archive sees the wrapper, and may well name it.
	if rest, ok := strings.CutPrefix(a.Pin.Path+"/", wrapper+"/"); ok && wrapper != "" {
		if _, err := a.root.Lstat(a.Pin.Path); err != nil {
			a.Pin.Path = strings.TrimSuffix(rest, "/")
		}
	}
	if ext := strings.ToLower(path.Ext(base)); ext == ".mcpb" || ext == ".dxt" {
		return c.readMCPB(a)
	}
	return nil
}

// sameArchive is [sameSource] for a reference whose folder may include the
// archive's wrapper, which only the archive can tell.
func (c *Client) sameArchive(ctx context.Context, ref Reference, pin extlock.Pin) error {
	err := sameSource(ref, pin)
	if err == nil || ref.path == "" || ref.source != pin.Source {
		return err
	}
	a, err := c.resolve(ctx, ref)
	if err != nil {
		return err
	}
	ref.path = a.Pin.Path
	return sameSource(ref, pin)
}
