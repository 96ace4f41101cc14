package deps

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/tree"
)

// archivePath returns where the archive with a SHA-256 or SHA-512 in hex is kept.
func (o Options) archivePath(sum string) string { return filepath.Join(o.CacheDir, "archives", sum) }

// load returns a private copy of a cached archive, or nil if the cache has no
// file with that digest.
func (o Options) load(sum string) *tree.Spool {
	f, size, err := openRegular(o.archivePath(sum))
	if err != nil {
		return nil
	}
	defer f.Close()
	h, spool := sha256.New(), new(tree.Spool)
	if len(sum) == 2*sha512.Size {
		h = sha512.New()
	}
	if _, err := io.CopyN(io.MultiWriter(h, spool), f, min(size, o.Limits.BundleBytes)); err != nil ||
		hex.EncodeToString(h.Sum(nil)) != sum {
		return nil
	}
	return spool
}

// keep moves a file from a scratch folder into the cache.
func (o Options) keep(file, sum string) error {
	if err := os.MkdirAll(filepath.Dir(o.archivePath(sum)), 0o700); err != nil {
		return err
	}
	return os.Rename(file, o.archivePath(sum))
}

// integrityHex returns the digest in a "sha512-" integrity.
func integrityHex(integrity string) string {
	raw, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(integrity, "sha512-")) // a bad one names no archive
	return hex.EncodeToString(raw)
}

// A budget applies the limits to one archive's members.
type budget struct {
	extlock.Limits
	p extlock.Package
}

func (b *budget) spend(name string, size int64) error {
	where := b.p.String() + "!" + name
	b.Entries--
	b.BundleBytes -= size
	switch {
	case size < 0 || size > b.FileBytes:
		return refuse(extlock.RuleLimit, where, "is larger than the limit of %s for one file (limits.file_bytes)", tree.Size(b.FileBytes))
	case b.BundleBytes < 0:
		return refuse(extlock.RuleLimit, where, "takes the package past its limit (limits.bundle_bytes)")
	case b.Entries < 0:
		return refuse(extlock.RuleLimit, where, "takes the package past its limit (limits.entries)")
	case strings.Count(name, "/") > b.PathDepth:
		return refuse(extlock.RuleLimit, where, "is deeper than the limit of %d folders (limits.path_depth)", b.PathDepth)
	case strings.HasPrefix(name, "/") || slices.Contains(strings.Split(name, "/"), "..") || strings.Contains(name, `\`):
		return refuse(extlock.RuleUnsafePath, where, "would be unpacked outside its package's folder")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return refuse(extlock.RuleUnsafePath, where, "has a name with control characters, or one that is not UTF-8")
	}
	return nil
}

// A tarball is an npm package's files, as npm would unpack them: the first
// folder dropped, links ignored, and the last of two members of one name kept.
// Popular packages repeat members, which tree.Unpack refuses.
type tarball struct {
	*tree.Tree
	list     []byte // the lines that its h1: is the hash of
	manifest manifest
}

func unpackTarball(archive *tree.Spool, p extlock.Package, limits extlock.Limits) (*tarball, error) {
	broken := func(err error) error { return fmt.Errorf("cannot unpack %s: %w", p, err) }
	z, err := gzip.NewReader(bufio.NewReaderSize(io.NewSectionReader(archive, 0, archive.Size()), 64<<10))
	if err != nil {
		return nil, broken(err)
	}
	spool, b, buf := new(tree.Spool), budget{limits, p}, make([]byte, 64<<10)
	entries, sums := map[string]tree.Entry{}, map[string][]byte{}
	// Headers inflate too, and no member is charged for them.
	r := tar.NewReader(io.LimitReader(z, limits.BundleBytes+int64(limits.Entries+16)<<12))
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // spend names the member
			return nil, broken(err)
		}
		if err := b.spend(h.Name, h.Size); err != nil {
			return nil, err
		}
		_, name, _ := strings.Cut(h.Name, "/")
		if name = path.Clean(strings.TrimLeft(name, "/")); h.Typeflag != tar.TypeReg || name == "." {
			continue
		}
		start, sum := spool.Size(), sha256.New()
		if _, err := io.CopyBuffer(io.MultiWriter(spool, sum), r, buf); err != nil {
			return nil, broken(err)
		}
		open := func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(spool, start, h.Size)), nil }
		entries[name], sums[name] = tree.Entry{Path: name, Size: h.Size, Exec: h.Mode&0o100 != 0, Open: open}, sum.Sum(nil)
	}
	t := &tarball{Tree: tree.New(slices.Collect(maps.Values(entries)))}
	for _, e := range t.Entries() {
		t.list = fmt.Appendf(t.list, "%x  %s\n", sums[e.Path], e.Path)
	}
	return t, nil
}

// h1 returns the digest of a file list, which is that of dirhash.Hash1.
func h1(list []byte) string {
	sum := sha256.Sum256(list)
	return "h1:" + base64.StdEncoding.EncodeToString(sum[:])
}

// openTarball unpacks a package from the cache. It returns [fs.ErrNotExist] if
// the cache has no sound copy.
func (o Options) openTarball(p extlock.Package) (*tarball, error) {
	archive := o.load(integrityHex(p.Integrity))
	if archive == nil {
		return nil, fmt.Errorf("the tarball of %s is not in the cache: %w", p, fs.ErrNotExist)
	}
	t, err := unpackTarball(archive, p, o.Limits)
	if err != nil {
		return nil, err
	}
	if p.Digest != "" && h1(t.list) != p.Digest {
		return nil, refuse(extlock.RuleIntegrity, p.String(), "unpacks to %s, where the lock has %s", h1(t.list), p.Digest)
	}
	data, _ := fs.ReadFile(t, "package.json") // parseManifest reports its absence
	if t.manifest, err = parseManifest(data); err != nil {
		return nil, fmt.Errorf("%s: %w", p, err)
	}
	return t, nil
}

// nameMark is the file which says that a tarball is that of a package's name.
func (o Options) nameMark(p extlock.Package) string {
	return fmt.Sprintf("%s.%.8x", o.archivePath(integrityHex(p.Integrity)), sha256.Sum256([]byte(p.Name)))
}

// hasTarball reports whether the cache has a package's tarball. Policy goes by
// name, so a lock must not get one package's cached bytes under the name of another:
// either the registry has served them for this name, or they give it themselves.
func (o Options) hasTarball(p extlock.Package) bool {
	if !strings.HasPrefix(p.Integrity, "sha512-") {
		return false
	}
	if exists(o.nameMark(p)) {
		return o.load(integrityHex(p.Integrity)) != nil
	}
	t, err := o.openTarball(p)
	return err == nil && strings.EqualFold(t.manifest.Name, p.Name)
}
