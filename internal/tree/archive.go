package tree

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/extlock/extlock"
)

// ErrNotArchive is returned by [Unpack] for anything but a zip, tar or
// gzipped tar file.
var ErrNotArchive = errors.New("not a zip, tar or tar.gz archive")

// maxLink is the longest link target that Linux stores.
const maxLink = 4096

// IsArchive reports whether a file that starts with head is one for [Unpack].
// A tar file needs 262 bytes to tell.
func IsArchive(head []byte) bool { return isZip(head) || isGzip(head) || isTar(head) }

func isZip(head []byte) bool  { return bytes.HasPrefix(head, []byte("PK\x03\x04")) }
func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b")) }
func isTar(head []byte) bool  { return len(head) >= 262 && string(head[257:262]) == "ustar" }

// Unpack reads an archive, typed by its content, into a private tree. Members
// that escape, repeat, collide or are devices are refused. Links are kept as
// they are, for [Tree.Bundle] to judge.
func Unpack(r io.ReaderAt, size int64, limits extlock.Limits) (*Tree, error) {
	return readArchive(r, size, limits, false)
}

// UnpackNPM is [Unpack], but keeps the last of the members that have one path, as npm does.
func UnpackNPM(r io.ReaderAt, size int64, limits extlock.Limits) (*Tree, error) {
	return readArchive(r, size, limits, true)
}

func readArchive(r io.ReaderAt, size int64, limits extlock.Limits, lastWins bool) (*Tree, error) {
	u := unpacker{budget: newBudget(limits), spool: new(Spool), index: map[string]int{}, lastWins: lastWins}
	stream := bufio.NewReaderSize(io.NewSectionReader(r, 0, size), 64<<10)
	head, _ := stream.Peek(262) // a short file is judged by what it has
	var err error
	switch {
	case isZip(head):
		err = u.zip(r, size)
	case isGzip(head):
		err = u.gzip(stream)
	case isTar(head):
		err = u.tar(stream)
	default:
		return nil, ErrNotArchive
	}
	if _, refused := errors.AsType[*extlock.Refusal](err); refused {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("cannot unpack the archive: %w", err)
	}
	t := New(u.entries)
	if err := t.checkNames(); err != nil {
		return nil, err
	}
	return t, nil
}

type unpacker struct {
	budget   *budget
	spool    *Spool
	entries  []Entry
	index    map[string]int // for hard links
	lastWins bool
}

// memberPath cleans a member's name. Windows tools write backslashes.
func memberPath(name string) (string, error) {
	p := strings.ReplaceAll(name, `\`, "/")
	if absolute(p) || slices.Contains(strings.Split(p, "/"), "..") {
		return "", unsafe(name, "would be unpacked outside the archive's folder")
	}
	return path.Clean(p), nil
}

// add takes one member. A file's content is read from e.Open at once.
func (u *unpacker) add(e Entry, mode fs.FileMode) (err error) {
	name := e.Path
	if e.Path, err = memberPath(name); err != nil {
		return err
	}
	if err := u.budget.spend(e.Path, e.Size); err != nil {
		return err
	}
	switch {
	case mode.IsDir() || e.Size == 0 && strings.HasSuffix(name, `\`):
		return nil
	case e.Path == ".":
		return unsafe(name, "is a member without a name")
	case mode&fs.ModeSymlink != 0:
		if e.Link == "" || len(e.Link) > maxLink {
			return unsafe(name, "is a link without a usable target")
		}
		e.Size, e.Open = 0, nil
	case mode.IsRegular():
		start := u.spool.Size()
		if err := e.CopyTo(u.spool); err != nil {
			return err
		}
		e.Exec, e.Open = mode&0o100 != 0, u.spool.opener(start, e.Size)
	default:
		return unsafe(name, "is a FIFO, socket or device, not a regular file")
	}
	if i, repeated := u.index[e.Path]; repeated && u.lastWins {
		u.entries[i] = e
		return nil
	}
	u.index[e.Path] = len(u.entries)
	u.entries = append(u.entries, e)
	return nil
}

func (u *unpacker) zip(r io.ReaderAt, size int64) error {
	z, err := zip.NewReader(r, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // add names the member
		return err
	}
	for _, f := range z.File {
		e := Entry{Path: f.Name, Size: int64(f.UncompressedSize64), Open: f.Open}
		if f.Flags&1 != 0 {
			return unsafe(f.Name, "is encrypted, so it cannot be checked")
		}
		if f.Mode()&fs.ModeSymlink != 0 && f.UncompressedSize64 <= maxLink {
			target, err := e.ReadAll()
			if err != nil {
				return err
			}
			e.Link = string(target)
		}
		if err := u.add(e, f.Mode()); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) gzip(r io.Reader) error {
	z, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	// Headers and padding inflate too, and no member is charged for them.
	const perEntry = 4 << 10
	limits := u.budget.limits
	inflated := &io.LimitedReader{R: z, N: limits.BundleBytes + int64(limits.Entries+16)*perEntry}
	if err = u.tar(inflated); err == nil {
		_, err = io.Copy(io.Discard, inflated) // the checksum is at the very end
	}
	if inflated.N == 0 {
		return &extlock.Refusal{Rule: extlock.RuleLimit,
			Reason: fmt.Sprintf("the archive inflates past the limit of %s (limits.bundle_bytes)", Size(limits.BundleBytes))}
	}
	return err
}

func (u *unpacker) tar(r io.Reader) error {
	archive := tar.NewReader(r)
	open := func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
	for {
		h, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath): // add names the member
			return err
		}
		switch h.Typeflag {
		case tar.TypeXGlobalHeader:
			err = u.budget.spend("pax header", 0)
		case tar.TypeLink:
			err = u.hardLink(h)
		case tar.TypeSymlink:
			err = u.add(Entry{Path: h.Name, Link: h.Linkname}, fs.ModeSymlink)
		case tar.TypeDir:
			err = u.add(Entry{Path: h.Name}, fs.ModeDir)
		case tar.TypeReg, tar.TypeGNUSparse:
			err = u.add(Entry{Path: h.Name, Size: h.Size, Open: open}, fs.FileMode(h.Mode&0o777))
		default:
			err = u.add(Entry{Path: h.Name}, fs.ModeIrregular)
		}
		if err != nil {
			return err
		}
	}
}

// hardLink adds a second name for an earlier file.
func (u *unpacker) hardLink(h *tar.Header) error {
	target, err := memberPath(h.Linkname)
	i, ok := u.index[target]
	if err != nil || !ok || u.entries[i].Open == nil {
		return unsafe(h.Name, "is a hard link to %s, which is not a file in the archive", h.Linkname)
	}
	e := u.entries[i]
	e.Path = h.Name
	return u.add(e, info{entry: e}.Mode())
}

// Archive is [Unpack] for a file on disk.
func Archive(name string, limits extlock.Limits) (*Tree, error) {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	in, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return Unpack(f, in.Size(), limits)
}
