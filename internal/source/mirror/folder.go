package mirror

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/extlock/extlock"
	"github.com/extlock/extlock/internal/source/web"
	"github.com/extlock/extlock/internal/syntax/text"
	"github.com/extlock/extlock/internal/tree"
)

// A folder is the path of a mirror on disk.
type folder string

func itemPath(key string) string { return filepath.Join("items", key+".json") }
func blobPath(f File) string     { return filepath.Join("blobs", "sha256", f.SHA256) }

func (d folder) List(_ context.Context, key string) (files []File, err error) {
	data, err := text.ReadFile(filepath.Join(string(d), itemPath(key)), extlock.Limits{})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, web.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	malformed := json.Unmarshal(data, &files) != nil
	for _, f := range files {
		malformed = malformed || len(f.SHA256) != 64 || strings.Trim(f.SHA256, "0123456789abcdef") != ""
	}
	if malformed {
		return nil, &extlock.Refusal{Rule: extlock.RuleIntegrity, Reason: itemPath(key) + " is no list of files"}
	}
	return files, nil
}

func (d folder) Read(_ context.Context, f File) (io.ReadCloser, error) {
	path := filepath.Join(string(d), blobPath(f))
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // to open a FIFO would hang
		return nil, fmt.Errorf("%w: %s", web.ErrNotFound, blobPath(f))
	}
	return os.Open(path)
}

// Has reads the file, so that a push mends one that is damaged.
func (d folder) Has(ctx context.Context, f File) (bool, error) {
	content, err := d.Read(ctx, f)
	if err == nil {
		defer content.Close()
		err = copyChecked(io.Discard, content, f)
	}
	return err == nil, nil // what cannot be read is written again, which reports a fault
}

func (d folder) Write(_ context.Context, f File, content tree.Entry) error {
	return d.replace(blobPath(f), content)
}

func (d folder) Name(_ context.Context, key, _ string, files []File) error {
	data, err := json.MarshalIndent(files, "", "  ")
	if err != nil {
		return err
	}
	return d.replace(itemPath(key), tree.Bytes(key, append(data, '\n')))
}

// replace writes a file whole or not at all. Others may write to a shared mirror, so no link may lead out of it.
func (d folder) replace(name string, content tree.Entry) error {
	if err := os.MkdirAll(string(d), 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	part := ".part-" + rand.Text()
	file, err := root.Create(part)
	if err != nil {
		return err
	}
	if err = errors.Join(content.CopyTo(file), file.Close()); err == nil {
		err = root.Rename(part, name)
	}
	if err != nil {
		_ = root.Remove(part)
	}
	return err
}
