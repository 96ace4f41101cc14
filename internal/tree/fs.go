package tree

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

var (
	errNotRegular = errors.New("not a regular file")
	errResized    = errors.New("changed size while it was read")
)

func pathError(op, name string, err error) error { return &fs.PathError{Op: op, Path: name, Err: err} }

// Open implements [fs.FS]. It follows links that stay inside the tree.
func (t *Tree) Open(name string) (fs.File, error) {
	in, err := t.find("open", name, true)
	switch {
	case err != nil:
		return nil, err
	case in.dir:
		return &openDir{info: in, rest: t.list(in.entry.Path)}, nil
	case in.entry.Open == nil:
		return nil, pathError("open", name, errNotRegular)
	}
	r, err := in.entry.Open()
	if err != nil {
		return nil, err
	}
	return &openFile{ReadCloser: r, info: in}, nil
}

// Stat implements [fs.StatFS].
func (t *Tree) Stat(name string) (fs.FileInfo, error) { return orNil(t.find("stat", name, true)) }

// Lstat implements [fs.ReadLinkFS].
func (t *Tree) Lstat(name string) (fs.FileInfo, error) { return orNil(t.find("lstat", name, false)) }

func orNil(in info, err error) (fs.FileInfo, error) {
	if err != nil {
		return nil, err
	}
	return in, nil
}

// ReadLink implements [fs.ReadLinkFS].
func (t *Tree) ReadLink(name string) (string, error) {
	in, err := t.find("readlink", name, false)
	if err == nil && in.entry.Link == "" {
		err = pathError("readlink", name, fs.ErrInvalid)
	}
	return in.entry.Link, err
}

// ReadDir implements [fs.ReadDirFS].
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	in, err := t.find("readdir", name, true)
	if err != nil {
		return nil, err
	}
	if !in.dir {
		return nil, pathError("readdir", name, fs.ErrInvalid)
	}
	return t.list(in.entry.Path), nil
}

func (t *Tree) find(op, name string, follow bool) (info, error) {
	if !fs.ValidPath(name) {
		return info{}, pathError(op, name, fs.ErrInvalid)
	}
	if e, ok := t.Lookup(name); ok && (e.Link == "" || !follow) {
		return info{name: path.Base(name), entry: e}, nil
	}
	target, err := t.resolve(name, follow, ".")
	if err != nil {
		return info{}, pathError(op, name, fs.ErrNotExist)
	}
	if e, ok := t.Lookup(target); ok {
		return info{name: path.Base(name), entry: e}, nil
	}
	if target != "." && len(t.below(target)) == 0 {
		return info{}, pathError(op, name, fs.ErrNotExist)
	}
	return info{name: path.Base(name), entry: Entry{Path: target}, dir: true}, nil
}

func (t *Tree) list(dir string) []fs.DirEntry {
	prefix := dir + "/"
	if dir == "." {
		prefix = ""
	}
	var list []fs.DirEntry
	for rest := t.below(dir); len(rest) > 0; {
		name, _, nested := strings.Cut(rest[0].Path[len(prefix):], "/")
		if nested {
			list = append(list, info{name: name, dir: true})
			rest = rest[len(t.below(prefix+name)):]
		} else {
			list = append(list, info{name: name, entry: rest[0]})
			rest = rest[1:]
		}
	}
	slices.SortFunc(list, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return list
}

// info is both an [fs.FileInfo] and an [fs.DirEntry].
type info struct {
	name  string
	entry Entry
	dir   bool
}

func (i info) Name() string               { return i.name }
func (i info) Size() int64                { return i.entry.Size }
func (i info) ModTime() time.Time         { return time.Time{} }
func (i info) IsDir() bool                { return i.dir }
func (i info) Sys() any                   { return nil }
func (i info) Type() fs.FileMode          { return i.Mode().Type() }
func (i info) Info() (fs.FileInfo, error) { return i, nil }

func (i info) Mode() fs.FileMode {
	switch {
	case i.dir:
		return fs.ModeDir | 0o755
	case i.entry.Link != "":
		return fs.ModeSymlink | 0o777
	case i.entry.Special:
		return fs.ModeIrregular
	case i.entry.Exec:
		return 0o755
	}
	return 0o644
}

type openFile struct {
	io.ReadCloser
	info info
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f.info, nil }

type openDir struct {
	info info
	rest []fs.DirEntry
}

func (d *openDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *openDir) Close() error               { return nil }
func (d *openDir) Read([]byte) (int, error) {
	return 0, pathError("read", d.info.name, errNotRegular)
}

func (d *openDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.rest) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.rest) {
		n = len(d.rest)
	}
	list := d.rest[:n:n]
	d.rest = d.rest[n:]
	return list, nil
}
