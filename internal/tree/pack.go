package tree

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"io"
)

// WriteTar writes the tree as an archive. The same files always give the same bytes.
func (t *Tree) WriteTar(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	archive := tar.NewWriter(buffered)
	for _, e := range t.Entries() {
		h := &tar.Header{Name: "./" + e.Path, Size: e.Size, Mode: 0o644}
		if e.Exec {
			h.Mode = 0o755
		}
		if e.Link != "" {
			h.Typeflag, h.Linkname = tar.TypeSymlink, e.Link
		}
		err := archive.WriteHeader(h)
		if err == nil && e.Link == "" {
			err = e.CopyTo(archive)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), buffered.Flush())
}

// Pack returns the tree as a gzipped tar.
func (t *Tree) Pack() (*Spool, error) {
	archive := new(Spool)
	z := gzip.NewWriter(archive)
	return archive, errors.Join(t.WriteTar(z), z.Close())
}
