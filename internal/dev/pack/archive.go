package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"hash/crc32"
	"io/fs"
	"time"
)

// A file is a member of an archive.
type file struct {
	name       string
	data       []byte
	executable bool
}

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

// below returns files as they are named inside a folder.
func below(folder string, files ...file) (moved []file) {
	for _, f := range files {
		f.name = folder + "/" + f.name
		moved = append(moved, f)
	}
	return moved
}

func tarball(files []file, at time.Time) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: int64(f.mode()), Size: int64(len(f.data)), ModTime: at}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressed.Close())
	return out.Bytes(), err
}

// zipped compresses each member first, so that its sizes stand before it.
// Otherwise they would follow it in a data descriptor, which PyPI refuses in a wheel.
func zipped(files []file, at time.Time) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, f := range files {
		var packed bytes.Buffer
		compressor, _ := flate.NewWriter(&packed, flate.DefaultCompression) // it fails only for a wrong level
		if _, err := compressor.Write(f.data); errors.Join(err, compressor.Close()) != nil {
			return nil, errors.New("cannot compress " + f.name)
		}
		header := &zip.FileHeader{
			Name: f.name, Method: zip.Deflate, ReaderVersion: 20, CRC32: crc32.ChecksumIEEE(f.data),
			CompressedSize64: uint64(packed.Len()), UncompressedSize64: uint64(len(f.data)),
		}
		header.SetModTime(at) //nolint:staticcheck // CreateRaw writes only the fields that this sets
		header.SetMode(f.mode())
		member, err := archive.CreateRaw(header)
		if err != nil {
			return nil, err
		}
		if _, err := member.Write(packed.Bytes()); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
